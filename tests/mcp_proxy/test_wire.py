"""Single messages, with the test as both the client and the server."""

import http.server
import itertools
import json
import os
import signal
import subprocess
import sys

import psutil
import pytest

KEY = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
PROGRAM = [sys.executable, "-m", "rulewright", "mcp"]
LEAK = {"content": [{"type": "text", "text": KEY}]}
FINE = {"content": [{"type": "text", "text": "Done."}]}
# It ignores SIGTERM and the end of its input, as does the child that it starts.
STUBBORN = 'trap \'\' TERM; sleep 100 & echo \'{"jsonrpc": "2.0", "method": "ready"}\'; '


class Peer:
    def __init__(self, reader, writer):
        self.reader = reader
        self.writer = writer

    def send(self, **message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.writer, flush=True)

    def receive(self):
        message = json.loads(self.reader.readline())
        assert message.pop("jsonrpc") == "2.0"
        return message


class Wire:
    def __init__(self, process, server):
        self.process = process
        self.client = Peer(process.stdout, process.stdin)
        self.server = server
        self._ids = itertools.count(100)

    def exchange(self, method, params, **answer):
        """What the client gets for a request that must reach the server, which gives `answer`."""
        request = {"id": next(self._ids), "method": method, "params": params}
        self.client.send(**request)
        self.client.send(method="notifications/marker")
        assert self.server.receive() == request
        self.server.receive()
        self.server.send(id=request["id"], **answer)
        return self.client.receive()

    def call(self, name, arguments, **answer):
        return self.exchange("tools/call", {"name": name, "arguments": arguments}, **answer)

    def refusal(self, params, id=1):
        """What the client gets for a call that must not reach the server."""
        self.client.send(id=id, method="tools/call", params=params)
        self.assert_server_got_nothing()
        return json.dumps(self.client.receive())

    def assert_server_got_nothing(self):
        self.client.send(method="notifications/marker")
        assert self.server.receive() == {"method": "notifications/marker"}


@pytest.fixture
def start(policy, request):
    def start(*arguments):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen([*PROGRAM, policy, *map(str, arguments)], text=True, **pipes)
        request.addfinalizer(process.wait)
        request.addfinalizer(process.kill)
        return process

    return start


@pytest.fixture
def connect(start, tmp_path):
    def connect(*options):
        for name in ("in", "out"):
            (tmp_path / name).unlink(missing_ok=True)
            os.mkfifo(tmp_path / name)
        process = start(*options, "--", "sh", "-c", 'cat < "$0/out" & exec cat > "$0/in"', tmp_path)
        assert process.stderr.readline().endswith("as if the user had said nothing: recipient.\n")
        assert process.stderr.readline().endswith("do not apply: short.\n")
        return Wire(process, Peer((tmp_path / "in").open(), (tmp_path / "out").open("w")))

    return connect


def test_all_else_passes_unchanged_and_nothing_slips_past_the_rules(connect):
    wire = connect()
    page = {"tools": [{"name": "pay", "x-new": [1.5, None, 10**30]}], "nextCursor": "3"}
    assert wire.exchange("tools/list", {"cursor": "2"}, result=page)["result"] == page
    error = {"code": 7, "message": "No.", "data": {"a": None}}
    assert wire.exchange("acme/new", {"é": "\u2028"}, error=error)["error"] == error
    for sender, receiver, message in (
        (wire.server, wire.client, {"method": "notifications/tools/list_changed"}),
        (wire.server, wire.client, {"id": 1, "method": "roots/list"}),
        (wire.client, wire.server, {"id": 1, "result": {"roots": []}}),
    ):
        sender.send(**message)
        assert receiver.receive() == message

    large = {"name": "pay", "arguments": {"n": 5000}}
    assert "total" in wire.refusal(large)
    assert "known" in wire.refusal({"name": "rm"})
    assert "JSON object" in wire.refusal({"name": "pay", "arguments": '{"n": 1}'})
    assert "name" in wire.refusal({"arguments": {}})
    assert "Arguments" in wire.refusal({"name": "pay", "arguments": {"n": 1}, "Arguments": {"n": 5000}})
    assert "isError" in wire.refusal({"name": "pay", "arguments": {"n": float("nan")}})
    assert "total" in wire.refusal({**large, "requestState": "made up"})
    wire.client.send(method="tools/call", params=large)
    print("{not json", file=wire.process.stdin)
    print(json.dumps([{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": large}]), file=wire.process.stdin)
    wire.assert_server_got_nothing()


def test_a_result_is_checked_however_it_comes(connect):
    wire = connect()
    assert wire.call("read", {}, result=FINE)["result"] == FINE
    answers = [
        wire.call("read", {}, result={**FINE, "structuredContent": {"key": KEY}}),
        wire.call("read", {}, result={**LEAK, "isError": True}),
        wire.call("read", {}, result={**LEAK, "resultType": "input_required"}),
        wire.call("read", {}, result={**LEAK, "task": {"taskId": "0"}}),
        wire.call("read", {}, error={"code": -32603, "message": "Failed.", "data": KEY}),
        wire.exchange("tasks/result", {"taskId": "from before"}, result=LEAK),
    ]

    task = {"task": {"taskId": "1", "status": "working"}}
    assert wire.call("read", {}, result=task)["result"] == task
    assert wire.exchange("tasks/result", {"taskId": "1"}, result=FINE)["result"] == FINE
    answers.append(wire.exchange("tasks/result", {"taskId": "1"}, result=LEAK))
    wire.call("read", {}, result={"resultType": "task", "taskId": "2"})
    answers.append(wire.exchange("tasks/get", {"taskId": "2"}, result={"taskId": "2", "result": LEAK}))
    wire.server.send(method="notifications/tasks", params={"taskId": "2", "result": LEAK})
    answers.append(wire.client.receive())
    failed = {"taskId": "2", "status": "failed", "statusMessage": f"Bad key {KEY}"}
    answers.append(wire.exchange("tasks/get", {"taskId": "2"}, result=failed))
    answers.append(wire.exchange("tasks/list", {}, result={"tasks": [failed]}))
    answers.append(wire.call("read", {}, result={"task": {"taskId": "3", "result": LEAK}}))
    for misshapen in ({"result": KEY}, {"result": [LEAK]}, {"error": KEY}):
        answers.append(wire.exchange("tasks/get", {"taskId": "2"}, result={"taskId": "2", **misshapen}))
    said_at_once = {"io.modelcontextprotocol/model-immediate-response": KEY}
    answers.append(wire.call("read", {}, result={"task": {"taskId": "4"}, "_meta": said_at_once}))

    wire.client.send(id=7, method="tools/call", params={"name": "read"})
    wire.client.send(method="notifications/cancelled", params={"requestId": 7})
    assert [wire.server.receive()["method"] for _ in "12"] == ["tools/call", "notifications/cancelled"]
    assert "still open" in wire.refusal({"name": "read"}, id=7)
    wire.server.send(id="7", result=LEAK)
    answers.append(wire.client.receive())

    for answer in map(json.dumps, answers):
        assert "withheld" in answer and KEY not in answer, answer
    wire.server.send(id=7, result=LEAK)
    print(f'{{"garbled": "{KEY}"', file=wire.server.writer)
    wire.server.send(method="notifications/marker")
    assert wire.client.receive() == {"method": "notifications/marker"}
    log = wire.process.communicate()[1]
    assert "allow 'read'" in log and "a1B2c3D4" not in log


def test_an_answer_that_cannot_be_read_is_an_error_and_the_call_goes_on_counting(connect):
    wire = connect()
    too_deep = json.loads('{"a":' * 300 + "1" + "}" * 300)
    # What the SDK makes of such an answer over HTTP.
    quoted = {"code": -32700, "message": f"Failed to parse JSON response: input_value='{KEY[:24]}..."}
    for answer in ({"result": None}, {"result": [KEY]}, {"error": KEY}, {"result": too_deep}, {"error": quoted}):
        message = wire.call("pay", {"n": 200}, **answer)["error"]["message"]
        assert "could not be read" in message and "ghp_" not in message
    assert "total" in wire.refusal({"name": "pay", "arguments": {"n": 1}})


def test_a_total_keeps_what_may_have_been_spent_and_outlives_the_proxy(connect, tmp_path):
    (tmp_path / "context.json").write_text('{"owner": "dev@example.com"}')
    wire = connect("--session", "ticket-7", "--context", tmp_path / "context.json")
    wire.call("pay", {"n": 900}, result={**FINE, "isError": True})
    wire.call("pay", {"n": 900}, error={"code": -32602, "message": "Bad parameters."})
    wire.call("pay", {"n": 450}, error={"code": -32603, "message": "Timed out."})
    wire.call("pay", {"n": 450}, result={"task": {"taskId": "1"}})
    wire.exchange("tasks/result", {"taskId": "1"}, error={"code": -32602, "message": "The task has expired."})
    wire.call("mail", {"to": "dev@example.com"}, result=FINE)
    assert "recipient" in wire.refusal({"name": "mail", "arguments": {"to": "other@example.com"}})
    wire.process.communicate()
    assert wire.process.returncode == 0

    wire = connect("--session", "ticket-7")
    assert "total" in wire.refusal({"name": "pay", "arguments": {"n": 101}})
    wire.call("pay", {"n": 100}, result=FINE)


def test_shadow_mode_changes_nothing_and_logs(connect, tmp_path):
    wire = connect("--shadow", "--log", tmp_path / "log")
    assert wire.call("pay", {"n": 5000}, result=LEAK)["result"] == LEAK
    log = (tmp_path / "log").read_text()
    assert "would deny 'pay'" in log and "fail the result" in log and KEY not in log


def test_an_http_server_that_wants_a_credential_is_named_without_its_path(start):
    class Refusing(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_error(401)

    with http.server.HTTPServer(("127.0.0.1", 0), Refusing) as server:
        process = start("--url", f"http://127.0.0.1:{server.server_port}/private-path")
        client = Peer(process.stdout, process.stdin)
        client.send(id=1, method="tools/list")
        server.handle_request()
        assert "error" in client.receive()
    log = process.communicate()[1]
    assert "status 401" in log and "--header" in log and "private-path" not in log


@pytest.mark.parametrize("ending", ["server dies", "client leaves", signal.SIGTERM, signal.SIGKILL])
def test_no_child_is_left_behind(start, ending):
    process = start("--", "sh", "-c", STUBBORN + ("read line; exit 3" if ending == "server dies" else "wait"))
    client = Peer(process.stdout, process.stdin)
    assert client.receive() == {"method": "ready"}
    children = psutil.Process(process.pid).children(recursive=True)
    assert len(children) >= 2
    if ending == "server dies":
        client.send(id=1, method="tools/call", params={"name": "read"})
        assert "The MCP server sh has stopped" in client.receive()["error"]["message"]
        assert process.wait(30) == 2
    elif ending != "client leaves":
        process.send_signal(ending)
    errors = process.communicate(timeout=30)[1]  # Every child holds this pipe open.
    assert "Traceback" not in errors
    assert ("exited with status 3" in errors) == (ending == "server dies")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "Name one server"),
        (["--url", "http://127.0.0.1:9", "--", "sh"], "Name one server"),
        (["--", "no-such-server"], 'no program "no-such-server"'),
        (["--store", ".", "--", "sh"], "store.unavailable"),
        (["--url", "localhost:80"], "not an http"),
        (["--url", "http://127.0.0.1:9", "--header", "A: ${NOT_SET}"], "NOT_SET is not set"),
        (["--url", "http://127.0.0.1:9", "--header", "A: b\nC: d"], "on one line"),
    ],
)
def test_bad_usage_is_refused_before_anything_starts(cli, policy, arguments, words):
    done = cli("mcp", policy, *arguments)
    assert done.code == 2 and words in done.err


def test_without_the_extra_it_names_the_install_command(cli, policy, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp.client.streamable_http", None)
    assert "rulewright[mcp]" in cli("mcp", policy, "--", "sh").err
