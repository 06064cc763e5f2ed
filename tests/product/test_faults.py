"""Break each thing that a verdict depends on. What passed a moment before must then pass nowhere."""

import os
import signal
import sys
import threading

import pytest
from tests.feeds.server import Publisher
from tests.llm.mock_server import Failure, MockServer, Raw, Reply
from tests.packs.sources import HEAD, write_pack

import rulewright as rw
from rulewright.sandboxes import SQLiteSandbox
from rulewright.sandboxes._isolated import interpreter

ENTRIES = [
    lambda output, rules, **options: rw.check(output, rules, **options).passed,
    lambda output, rules, **options: rw.verify(lambda request: output, "task", rules, **options).passed,
    lambda output, rules, **options: rw.gate(output, rules, **options).decision != "deny",
]
# A person must not be asked to approve what was never checked, either.
ASKS = "on_fail: approval"

PLUGIN = """
from dataclasses import dataclass
from rulewright import Check, hookimpl
from rulewright.llm import Answer, Ruling
from rulewright.sandboxes import Column, Rows, Table

@dataclass(frozen=True, kw_only=True)
class Fine(Check):
    kind = "acme.fine"
    def run(self, subject):
        return []

class Database:
    dialect, digest = "sqlite", "sha256:" + "0" * 64
    def tables(self):
        return [Table("t", (Column("n"),))]
    def query(self, sql, allowed=None):
        return Rows(("n",), [(1,)])

class Notes:
    version, media_types = "1", ("text/plain",)
    def extract(self, artifact, content):
        content.add("page 1", artifact.data.decode())

class Panel:
    def __init__(self, config):
        pass
    def __call__(self, questions):
        return Ruling({each.id: Answer(True) for each in questions})

rulewright_checks = hookimpl(lambda: {"acme.fine": Fine})
rulewright_sandboxes = hookimpl(lambda: {"acme": Database})
rulewright_extractors = hookimpl(lambda: {"acme": Notes})
rulewright_judges = hookimpl(lambda: {"acme": Panel})
"""
NATIVE = f"""
plugins: [plugin.py]
sandbox: {{kind: acme}}
extract: [{{extractor: acme}}]
rules:
  - {{id: fine, check: acme.fine, {ASKS}}}
  - {{id: runs, check: sql.executes, {ASKS}}}
  - {{id: quiet, check: text.forbidden_terms, with: {{terms: [secret]}}, {ASKS}}}
  - {{id: kind, check: judge, with: {{criteria: It is kind.}}, {ASKS}}}
"""


def passes(output, rules, **options):
    return [entry(output, rules, **options) for entry in ENTRIES]


def raises(error):
    def broken(*arguments):
        raise error

    return broken


async def never_awaited(*arguments):
    pass


def never_started(*arguments):
    yield "text"


IN_PROCESS = {
    "crashes": raises(RuntimeError("broken")),
    "exits": raises(SystemExit(0)),
    "stops iterating": raises(StopIteration()),
    "runs out of memory": raises(MemoryError()),
    "times out": raises(TimeoutError()),
    "returns True": lambda *arguments: True,
    "returns text": lambda *arguments: "fine",
    "is a generator": never_started,
    "is async": never_awaited,
}


@pytest.fixture(scope="module")
def native(tmp_path_factory):
    return write_pack(tmp_path_factory.mktemp("native"), HEAD + NATIVE, {"plugin.py": PLUGIN})


@pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")
@pytest.mark.parametrize(
    ("group", "name", "method"),
    [
        ("checks", "acme.fine", "run"),
        ("sandboxes", "acme", "tables"),
        ("sandboxes", "acme", "query"),
        ("extractors", "acme", "extract"),
        ("judges", "acme", "__call__"),
    ],
)
def test_a_faulty_plugin_never_passes(native, monkeypatch, group, name, method):
    rules = rw.load_pack(native, allow_code=True)

    def outcome(fault=""):
        # Other bytes each time, because a good extraction is remembered.
        notes = rw.Artifact.from_bytes(f"All is well. {method} {fault}".encode(), name="notes.txt")
        return passes("SELECT n FROM t", rules, artifact=notes, judge=rw.JudgeConfig(provider="acme"))

    assert outcome() == [True] * 3
    provider, passing = rules.host.load(group, name), []
    for fault, broken in IN_PROCESS.items():
        monkeypatch.setattr(provider, method, broken)
        passing += [fault] * any(outcome(fault))
    assert not passing


@pytest.mark.parametrize("fault", ["1 / 0", "raise SystemExit(0)", "def", "rulewright_checks = hookimpl(lambda: 7)"])
def test_a_pack_whose_plugin_does_not_load_is_refused(tmp_path, fault):
    with pytest.raises(rw.RulewrightError, match="did not load"):
        rw.load_pack(write_pack(tmp_path, HEAD + NATIVE, {"plugin.py": PLUGIN + fault}), allow_code=True)


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGSTOP")
@pytest.mark.parametrize("dies", [False, True], ids=["hangs", "dies"])
def test_a_sandbox_whose_process_is_lost_during_a_query_never_passes(dies):
    rules, query = rw.rule("runs", "sql.executes"), "SELECT random()"  # Its result cannot be remembered.
    with SQLiteSandbox(max_seconds=60 if dies else 0.05) as sandbox:
        for entry in ENTRIES:
            assert entry(query, rules, sandbox=sandbox)
            worker = sandbox._worker._process
            worker.send_signal(signal.SIGSTOP)
            if dies:
                sandbox._worker.ask = killing(worker, sandbox._worker.ask)
            options = {"budget": rw.Budget(max_iterations=1)} if entry is ENTRIES[1] else {}
            assert not entry(query, rules, sandbox=sandbox, **options)


def killing(process, ask):
    def asked(*arguments):
        process.kill()
        return ask(*arguments)

    return asked


def test_a_faulty_judge_server_never_passes(monkeypatch):
    for name in [name for name in os.environ if name.startswith("OPENAI_") or name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    rules, yes = rw.rule("kind", "judge", criteria="It is kind.", on_fail="approval"), '{"kind": {"pass": true}}'
    over = threading.Event()
    faults = [
        Failure(500),
        Raw("<html>Sign in</html>", content_type="text/html"),
        Raw({"choices": []}),
        Raw(chunks=[], drop=True),
        Reply(yes, finish_reason="length"),
        '{"kind": {"pass": "true"}}',
        '{"other": {"pass": true}}',
        f"The text says {yes}",
    ]
    with MockServer(default=yes) as server:

        def outcome(timeout=60):
            return passes("Hi", rules, judge=rw.JudgeConfig("m", base_url=server.url, max_retries=0, timeout=timeout))

        assert outcome() == [True] * 3
        for server.default in faults:
            assert not any(outcome()), server.default
        server.default = lambda body: over.wait() and yes
        assert not any(outcome(timeout=0.02))
        over.set()
    assert not any(outcome())


def test_a_faulty_feed_never_passes():
    publisher = Publisher()
    faults = {
        "fails": lambda request: request.answer(500),
        "hangs up": lambda request: None,
        "sends a page": lambda request: request.answer(200, b"<html>Sign in</html>"),
        "is cut off": lambda request: request.answer(200, publisher.body[:-9], {"Content-Length": len(publisher.body)}),
        "is altered": lambda request: request.answer(200, publisher.body.replace(b"1.27", b"1.28")),
    }

    def outcome(timeout=60):
        known = rw.rule("known", "feed.contains", feed="rates", on_fail="approval")
        return passes("EUR", rw.rubric("r", known, references=[publisher.feed(timeout=timeout)]))

    try:
        assert outcome() == [True] * 3
        for fault, publisher.behave in faults.items():
            assert not any(outcome()), fault
        publisher.behave = lambda request: publisher.dead.wait()
        assert not any(outcome(timeout=0.02))
    finally:
        publisher.die()
    assert not any(outcome())


def isolated(folder, body="return []"):
    source = HEAD + f"checks: {{acme.own: own.py}}\nrules: [{{id: own, check: acme.own, {ASKS}}}]"
    return rw.load_pack(write_pack(folder, source, {"own.py": f"def check(subject, params):\n    {body}"}))


def test_faulty_isolated_code_never_passes(tmp_path):
    assert passes("Hi", isolated(tmp_path)) == [True] * 3
    faults = ["1 / 0", "raise SystemExit(0)", "check(1, 2)", "big = 'a' * 2**27", "import time; time.sleep(99)"]
    for body in [*(f"{fault}; return []" for fault in faults), "return", "return True", "return {}", "return [{}]"]:
        assert not any(passes("Hi", isolated(tmp_path, body))), body
    # Once only, since it takes the whole second that the limit allows.
    assert rw.gate("Hi", isolated(tmp_path, "while True: pass")).decision == "deny"


@pytest.mark.parametrize(
    ("script", "patience"),
    [
        ("pass", 60),
        ("replies.write(bytes(7) + b'\\4junk'); requests.read()", 60),
        ("import time; time.sleep(999)", 0.02),
    ],
    ids=["dies", "answers junk", "freezes"],
)
def test_a_faulty_isolated_worker_never_passes(tmp_path, monkeypatch, script, patience):
    rules = isolated(tmp_path)
    assert passes("Hi", rules) == [True] * 3
    interpreter._pool.close()
    (tmp_path / "faulty_relay.py").write_text(f"def serve(requests, replies):\n    {script}")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(interpreter, "_RELAY", "faulty_relay")
    monkeypatch.setattr(interpreter, "_PATIENCE", patience)
    try:
        assert not any(passes("Hi", rules))
    finally:
        interpreter._pool.close()
