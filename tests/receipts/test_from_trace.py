import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

import pytest

from rulewright import RulewrightError
from rulewright.receipts import fetch_langfuse_trace, verify_log, verify_receipt

ID = "trace 1/a"
ASKED = [{"role": "user", "content": "Refund?"}]
REPLY = {"role": "assistant", "content": "It is guaranteed."}
OBSERVATIONS = [
    {"id": "o1", "type": "TOOL", "name": "find_order", "input": {"id": 7}, "output": {"paid": 5}},
    {"id": "o2", "type": "GENERATION", "name": "answer", "model": "small", "input": ASKED, "output": REPLY},
]
OBSERVATIONS = [
    each | {"traceId": ID, "startTime": f"2026-03-10T09:00:0{second}.000Z", "level": "DEFAULT"}
    for second, each in enumerate(OBSERVATIONS)
]


class Langfuse(BaseHTTPRequestHandler):
    """Version 3 of the public API under /v3, and version 4, which has only pages of observations, under /v4."""

    def do_GET(self):
        url = urlsplit(self.path)
        server, _, path = url.path.partition("/api/public/")
        query = dict(parse_qsl(url.query))
        if self.headers["Authorization"] != "Basic " + base64.b64encode(b"pk-lf-1:sk-lf-2").decode():
            self.answer(401, {"message": "Invalid credentials."})
        elif server[1:].isdecimal():
            self.answer(int(server[1:]), "<html>")
        elif server == "/v3" and path.count("/") == 1 and unquote(path) == f"traces/{ID}":
            trace = {"id": ID, "timestamp": "2026-03-10T09:00:00.000Z", "htmlPath": "/t", "scores": []}
            self.answer(200, trace | {"input": "Refund?", "output": REPLY["content"], "observations": OBSERVATIONS})
        elif server == "/v4" and path == "v2/observations":
            self.answer(200, self.page(query))
        else:
            self.answer(404, {"message": "Not found."})

    def page(self, query):
        number, parts = int(query.get("cursor", 0)), ("input", "output")
        rows = [[OBSERVATIONS[1]], [], [OBSERVATIONS[0]]][number] if query["traceId"] == ID else []
        io = "io" in query["fields"].split(",")
        data = [each | {part: json.dumps(each[part]) if io else None for part in parts} for each in rows]
        return {"data": data, "meta": {"cursor": str(number + 1)} if number < 2 else {}}

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Location", "/v3/elsewhere")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *args):
        pass


@pytest.fixture(scope="module")
def server():
    with HTTPServer(("127.0.0.1", 0), Langfuse) as mock:
        threading.Thread(target=mock.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{mock.server_port}"
        mock.shutdown()


@pytest.fixture(autouse=True)
def credentials(monkeypatch):
    monkeypatch.setenv("LANGFUSE_PUBLIC_KEY", "pk-lf-1")
    monkeypatch.setenv("LANGFUSE_SECRET_KEY", "sk-lf-2")
    monkeypatch.delenv("LANGFUSE_HOST", raising=False)
    monkeypatch.delenv("LANGFUSE_BASE_URL", raising=False)


@pytest.fixture
def chats(tmp_path):
    rows = [
        {"id": f"t{number}", "messages": [*ASKED, {"role": "assistant", "content": reply}]}
        for number, reply in enumerate(["Your return is booked.", "It is guaranteed.", "Yes."])
    ]
    (tmp_path / "chats.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return tmp_path / "chats.jsonl"


def test_a_log_gives_receipts_that_replay_against_it(cli, tmp_path, pack, keys, chats):
    (tmp_path / "facts.json").write_text('{"desk": "returns"}')
    shared = ["--context", "facts.json"]
    made = cli("receipt", "from-trace", pack, chats, "--out", "r.jsonl", "--key", keys.pem, *shared)
    assert made.code == 1 and "3 signed receipts" in made.err
    assert [each.receipt.outcome for each in verify_log("r.jsonl", key=keys.pub)] == ["pass", "fail", "pass"]
    chats.write_text("".join(reversed(chats.read_text().splitlines(keepends=True))))
    replay = ["receipt", "replay", "r.jsonl", "--pack", pack, "--trace", chats, *shared]
    assert cli(*replay).code == 0
    chats.write_text(chats.read_text().replace("guaranteed", "likely"))
    assert "2 confirmed, 1 differs" in cli(*replay).out


def test_one_trace_can_be_chosen(cli, pack, chats):
    made = cli("receipt", "from-trace", pack, chats, "--id", "t0")
    assert made.code == 0 and verify_receipt(json.loads(made.out)).receipt.kind == "trace"


def test_nothing_is_skipped_or_overwritten_in_silence(cli, pack, chats):
    before = chats.read_text()
    for args, words in [
        (["--out", "r.json"], "--id"),
        (["--id", "t9"], "No trace"),
        (["--out", chats], "another name"),
    ]:
        refused = cli("receipt", "from-trace", pack, chats, *args)
        assert refused.code == 2 and words in refused.err
    chats.write_text(before + "{broken\n")
    partly = cli("receipt", "from-trace", pack, chats)
    assert (partly.code, len(partly.out.splitlines())) == (2, 3) and "chats.jsonl:4" in partly.err


@pytest.mark.parametrize("version", ["v3", "v4/"])
def test_a_langfuse_trace_gets_a_receipt(cli, pack, server, version, monkeypatch):
    trace = fetch_langfuse_trace(ID, host=f"{server}/{version}")
    assert (trace.input, trace.output) == ("Refund?", "It is guaranteed.")
    assert [(call.name, call.arguments) for call in trace.tool_calls] == [("find_order", {"id": 7})]
    monkeypatch.setenv("LANGFUSE_HOST", f"{server}/{version}")
    assert cli("receipt", "from-trace", pack, "--langfuse", ID, "--out", "r.json", "--include-content").code == 1
    assert cli("receipt", "replay", "r.json", "--pack", pack).code == 0
    assert "There is no trace" in cli("receipt", "from-trace", pack, "--langfuse", "other").err


def test_langfuse_failures_say_what_to_do_and_show_no_key(server, monkeypatch):
    monkeypatch.setenv("OTHER_KEY", "sk-lf-wrong")
    for options, words in [
        ({}, "no default"),
        ({"host": server.replace("http:", "ftp:")}, "https"),
        ({"host": server.replace("//", "//pk:sk-lf-2@")}, "no credentials"),
        ({"host": f"{server}/v3", "secret_key_ref": "env:OTHER_KEY"}, "401"),
        ({"host": f"{server}/v3", "secret_key_ref": "sk-lf-2"}, "reference"),
        ({"host": f"{server}/429"}, "rate limit"),
        ({"host": f"{server}/302"}, "redirects"),
        ({"host": f"{server}/200"}, "not a JSON object"),
    ]:
        with pytest.raises(RulewrightError, match=words) as refusal:
            fetch_langfuse_trace(ID, **options)
        assert "sk-lf" not in str(refusal.value)
    monkeypatch.setenv("RULEWRIGHT_MAX_LOG_RECORD_BYTES", "100")
    with pytest.raises(RulewrightError, match="over the limit"):
        fetch_langfuse_trace(ID, host=f"{server}/v3")
