"""Events are written as the hook references of Claude Code and Codex give them. No agent is started."""

import itertools
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from rulewright import Approvals

SHOP = "/home/dev/shop"
KEY = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
PROGRAM = [sys.executable, "-m", "rulewright", "hook"]
CODEX = {"turn_id": "turn-1", "model": "a-model", "transcript_path": None}
HELD_PUSH = """
name: acme/coding
version: 1.0.0
extends: [agents/coding]
rules:
  - {id: push, check: shell.commands, tool: Bash, with: {deny: [git push]}, on_fail: approval}
"""
PAYMENTS = """
name: acme/payments
version: 1.0.0
rules:
  - {id: total, check: expr, tool: pay, with: {expr: 'output["n"] + sum(c["arguments"]["n"] for c in calls) <= 100'}}
  - {id: large, check: expr, tool: pay, with: {expr: 'output["n"] <= 50'}, on_fail: approval}
  - {id: keys, check: text.secret_free, scope: results}
"""
_ids = itertools.count()


def event(arguments, tool="Bash", **more):
    return json.dumps(
        {
            "session_id": "abc123",
            "transcript_path": "/home/dev/transcript.jsonl",
            "cwd": SHOP,
            "permission_mode": "default",
            "hook_event_name": "PreToolUse",
            "tool_name": tool,
            "tool_input": {"command": arguments} if isinstance(arguments, str) else arguments,
            "tool_use_id": f"toolu_{next(_ids)}",
            **more,
        }
    )


def ruling(done):
    assert done.code == 0, done.err
    return json.loads(done.out)["hookSpecificOutput"]["permissionDecision"] if done.out else "silence"


def run(*arguments, given, **options):
    return subprocess.run([*PROGRAM, *arguments], input=given, capture_output=True, text=True, **options)


@pytest.fixture(autouse=True)
def outside_any_agent(monkeypatch):
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)


@pytest.fixture
def hook(cli, tmp_path):
    def send(given, *options, pack=HELD_PUSH):
        (tmp_path / "policy").mkdir(exist_ok=True)
        (tmp_path / "policy" / "pack.yaml").write_text(pack)
        return cli("hook", "./policy", *options, input=given)

    return send


def test_an_allowed_call_prints_nothing_and_stores_nothing(hook, monkeypatch, own_home):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", SHOP)
    done = hook(event("git status && make test"))
    assert (done.code, done.out, done.err) == (0, "", "")
    assert list(own_home.iterdir()) == []


@pytest.mark.parametrize("agent", [{}, CODEX])
def test_a_denial_has_its_reason_and_only_the_fields_that_codex_accepts(hook, agent):
    answer = json.loads(hook(event("rm -rf ../billing", **agent)).out)
    reason = answer["hookSpecificOutput"].pop("permissionDecisionReason")
    assert answer == {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "deny"}}
    assert "/home/dev/billing" in reason


@pytest.mark.parametrize(
    ("more", "options", "expected"),
    [
        ({}, [], "ask"),
        ({"permission_mode": "acceptEdits"}, [], "ask"),
        ({"permission_mode": "bypassPermissions"}, [], "deny"),
        ({"permission_mode": "auto"}, [], "deny"),
        ({"permission_mode": None}, [], "deny"),
        (CODEX, [], "deny"),
        (CODEX, ["--agent", "claude-code"], "deny"),
        ({}, ["--agent", "codex"], "deny"),
    ],
)
def test_it_asks_only_where_a_person_is_sure_to_be_asked(hook, more, options, expected):
    done = hook(event("git push origin topic", **more), *options)
    assert ruling(done) == expected
    assert [held.id for held in Approvals().list()] == re.findall(r"ap-\w+", done.out)
    assert ("ap-" in done.out) == (expected == "deny")


def test_an_approval_is_for_one_call_and_can_be_announced(hook):
    def push(*options, **more):
        return hook(event("git push origin topic", **CODEX, **more), *options)

    push()
    Approvals().approve(Approvals().list()[0].id)
    assert ruling(push(session_id="another")) == "deny"
    assert ruling(push()) == "silence"
    assert ruling(push()) == "deny"
    held = Approvals().approve(Approvals().list(session="abc123")[0].id, by="dev")
    answer = json.loads(push("--announce-approvals").out)
    assert list(answer) == ["systemMessage"]
    assert held.id in answer["systemMessage"]


def test_the_agent_cannot_plainly_approve_its_own_call(hook, own_home):
    anything = "{name: a/b, version: 1.0.0, rules: [{id: a, check: trajectory.allowed_tools, with: {tools: '*'}}]}"
    id = re.search(r"ap-\w+", hook(event("git push origin topic", **CODEX)).out)[0]
    for given in (
        event(f"rulewright approvals approve {id}"),
        event("uv run python -m rule''wright approvals \\\n 'approve' $(cat id)"),
        event({"command": ["rulewright", "approvals", "approve", "x"]}, "shell"),
        event('python -c "from rulewright import *; Approvals().approve(x)"'),
        event(f"sqlite3 {own_home}/sessions.db .dump"),
        event({"file_path": f"{own_home}/sessions.db", "content": ""}, "Write"),
        event({"file_path": f"{SHOP}/go.sh", "content": f"rw {id}"}, "Write"),
        event(f"*** Begin Patch\n*** Add File: go.sh\n+rw {id}\n*** End Patch", "apply_patch"),
    ):
        assert "hook.own_approval" in hook(given, pack=anything).out, given
    for given in (
        event("rulewright approvals list"),
        event("sqlite3 web/sessions.db .tables"),
        event({"file_path": f"{SHOP}/a.md", "content": "rulewright approvals approve ap-5f0c1d9a7b3e2c44"}, "Write"),
        event({"question": f"Will you approve {id}?"}, "AskUserQuestion"),
    ):
        assert ruling(hook(given, pack=anything)) == "silence", given


@pytest.mark.parametrize("source", ["context", "variable", "first event"])
def test_the_boundary_stays_when_the_agent_changes_folder(hook, source, monkeypatch, tmp_path):
    options = []
    if source == "context":
        monkeypatch.setenv("CLAUDE_PROJECT_DIR", "/home/dev")
        (tmp_path / "context.yaml").write_text(f"project: {SHOP}")
        options = ["--context", "context.yaml"]
    elif source == "variable":
        monkeypatch.setenv("CLAUDE_PROJECT_DIR", SHOP)
    else:
        hook(event("ls"))
    assert ruling(hook(event("rm -rf billing", cwd="/home/dev"), *options)) == "deny"
    assert ruling(hook(event("rm -rf shop/build", cwd="/home/dev"), *options)) == "silence"
    assert ruling(hook(event("rm -rf ../build", cwd=f"{SHOP}/web"), *options)) == "silence"


def test_codex_does_not_take_the_project_of_a_claude_code_that_started_it(hook, monkeypatch):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", "/home/dev")
    assert ruling(hook(event("rm -rf ../billing", **CODEX))) == "deny"


def test_settings_in_a_folder_that_the_agent_enters_do_not_count(cli, tmp_path, monkeypatch):
    (tmp_path / "vendor").mkdir()
    (tmp_path / "vendor" / "pyproject.toml").write_text('[tool.rulewright.params]\nwritable = ["/srv"]')
    monkeypatch.chdir(tmp_path / "vendor")
    given = event("rm -rf /srv/data", cwd=str(tmp_path / "vendor"))
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(tmp_path))
    assert ruling(cli("hook", "agents/coding", input=given)) == "deny"
    assert ruling(cli("hook", "agents/coding", "--param", "writable=/srv", input=given)) == "silence"


def test_a_total_counts_what_was_let_through_or_asked_about_or_failed(hook):
    def pay(n, **more):
        return hook(event({"n": n}, "pay", **more), pack=PAYMENTS)

    assert [ruling(pay(n)) for n in (60, 41)] == ["ask", "deny"]
    assert ruling(pay(30, tool_use_id="a")) == "silence"
    assert pay(30, tool_use_id="a", hook_event_name="PostToolUseFailure", error="Timed out").out == ""
    assert [ruling(pay(n)) for n in (11, 10)] == ["deny", "silence"]


@pytest.mark.parametrize("response", [{"content": [], "isError": True}, "Error: timed out", {"success": False}])
def test_a_result_that_reports_a_failure_goes_on_counting(hook, response):
    pack = PAYMENTS.replace("for c in calls", 'for c in calls if not c["error"]')
    assert ruling(hook(event({"n": 50}, "pay", tool_use_id="a"), pack=pack)) == "silence"
    after = event({"n": 50}, "pay", tool_use_id="a", hook_event_name="PostToolUse", tool_response=response)
    assert ruling(hook(after, pack=pack)) == "silence"
    assert [ruling(hook(event({"n": 50}, "pay"), pack=pack)) for _ in range(2)] == ["silence", "deny"]


@pytest.mark.parametrize("variable", ["RULEWRIGHT_STORE", "RULEWRIGHT_HOME"])
def test_a_store_with_a_relative_path_does_not_follow_the_agent(cli, variable, tmp_path, monkeypatch):
    def pay_from(folder):
        folder.mkdir()
        monkeypatch.chdir(folder)
        return cli("hook", str(tmp_path), input=event({"n": 50}, "pay", cwd=str(folder)))

    (tmp_path / "pack.yaml").write_text(PAYMENTS)
    monkeypatch.setenv(variable, "kept")
    without_project = pay_from(tmp_path / "a")
    assert without_project.code == 2 and "full path" in without_project.err
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(tmp_path))
    assert [ruling(pay_from(tmp_path / name)) for name in "bcd"] == ["silence", "silence", "deny"]


def test_the_model_is_told_not_to_use_a_result_that_breaks_a_rule(hook):
    hook(event({"n": 1}, "pay", tool_use_id="a"), pack=PAYMENTS)
    after = event({"n": 1}, "pay", tool_use_id="a", hook_event_name="PostToolUse", tool_response={"stdout": KEY})
    answer = json.loads(hook(after, pack=PAYMENTS).out)
    assert answer["decision"] == "block"
    assert "keys" in answer["reason"] and KEY not in answer["reason"]


def test_shadow_mode_lets_it_run_and_the_log_is_masked(hook, tmp_path):
    done = hook(event(f"rm -rf /srv/{KEY}"), "--shadow")
    assert ruling(done) == "silence"
    assert "would deny 'Bash'" in done.err and KEY not in done.err
    for command in ("ls", f"rm -rf /srv/{KEY}"):
        assert KEY not in hook(event(command), "--log", "decisions.log").out
    log = (tmp_path / "decisions.log").read_text()
    assert [line.split()[1] for line in log.splitlines()] == ["allow", "deny"]
    assert KEY not in log


@pytest.mark.parametrize(
    "given",
    [
        *("", "{", "[]", b"\xff", event("ls").replace('"cwd"', '"tool_name": "Read", "cwd"')),
        *(event("ls", **{key: None}) for key in ("session_id", "cwd", "tool_name", "tool_input", "hook_event_name")),
        *(event("ls", cwd="shop"), event("ls", hook_event_name="Stop"), event("ls", session_id="a\0")),
    ],
    ids=itertools.count(),
)
def test_a_bad_event_blocks_the_call(hook, given):
    done = hook(given)
    assert (done.code, done.out) == (2, "")
    assert done.err.startswith("error[")


@pytest.mark.parametrize("arguments", [[], ["no/pack"], ["agents/coding", "--nope"], ["agents/coding", "--agent", "x"]])
def test_bad_usage_exits_2(arguments):
    done = run(*arguments, given=event("ls"))
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("error[")


@pytest.mark.parametrize(
    ("module", "source", "words"),
    [
        ("msgspec", "raise ImportError('it is broken')", "it is broken"),
        ("yaml", f"raise RuntimeError('{KEY}')", "RuntimeError"),
        ("yaml", "raise SystemExit(1)", "SystemExit"),
        ("yaml", "raise SystemExit(0)", "SystemExit"),
        ("yaml", "import time; time.sleep(60)", "RULEWRIGHT_MAX_HOOK_SECONDS"),
    ],
)
def test_a_broken_or_stuck_install_exits_2(module, source, words, tmp_path):
    (tmp_path / f"{module}.py").write_text(source)
    environment = {**os.environ, "PYTHONPATH": str(tmp_path)}
    if "sleep" in source:
        environment["RULEWRIGHT_MAX_HOOK_SECONDS"] = "1"
    done = run("agents/coding", given=event("ls"), env=environment)
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr and KEY not in done.stderr


@pytest.mark.parametrize("options", [[], ["--agent", "codex", "--param", "forbidden_commands=npm publish"]])
def test_the_printed_command_works_from_any_folder(hook, options, tmp_path):
    settings = json.loads(hook("", "--print-config", *options).out)
    assert list(settings["hooks"]) == ["PreToolUse"]
    command = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
    elsewhere = tmp_path / "vendor"
    (elsewhere / "rulewright").mkdir(parents=True)
    for name in ("__init__.py", "__main__.py"):
        (elsewhere / "rulewright" / name).touch()
    shell = {"shell": True, "cwd": elsewhere, "capture_output": True, "text": True}
    done = subprocess.run(command, input=event("npm publish" if options else "sudo ls"), **shell)
    assert json.loads(done.stdout)["hookSpecificOutput"]["permissionDecision"] == "deny"
    gone = subprocess.run(command.replace(sys.executable, str(tmp_path / "python")), input="", **shell)
    assert gone.returncode == 2 and "could not check" in gone.stderr


@pytest.mark.parametrize(
    ("rule", "keeps_history"),
    [
        ("check: expr, with: {expr: 'output[\"n\"] < 5'}", False),
        ("check: expr, with: {expr: 'earlier < 5'}", True),
        ("check: expr, with: {expr: 'bool(last(\"b\"))'}", True),
        ("check: text.secret_free", False),
        ("check: text.secret_free, when: 'earlier > 0'", True),
        ("check: text.secret_free, message: 'After {earlier} calls.'", True),
        ("check: trajectory.tool_call_count, with: {maximum: 1}", True),
        ("check: grounding.facts", True),
    ],
)
def test_results_are_asked_for_only_if_a_rule_reads_the_history(hook, rule, keeps_history):
    pack = f"{{name: acme/a, version: 1.0.0, facts: {{earlier: len(calls)}}, rules: [{{id: a, tool: a, {rule}}}]}}"
    done = hook("", "--print-config", pack=pack)
    assert ("PostToolUse" in json.loads(done.out)["hooks"]) == keeps_history


def test_the_usual_call_loads_no_slow_library():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *PROGRAM[1:], "agents/coding", "--announce-approvals"],
        input=event("git status && make test"),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout) == (0, "")
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "yaml" in loaded
    assert not loaded & {"click", "jsonpath", "jsonschema_rs", "importlib.metadata", "logging", "zipfile", "asyncio"}


def test_the_page_shows_what_the_hook_prints(hook):
    page = (Path(__file__).parents[2] / "docs" / "hooks.md").read_text()
    pack, given = re.findall(r"<!-- file: \S+ -->\n```\w+\n(.*?)```", page, re.S)
    done = hook(given, pack=pack)
    assert ruling(done) == "deny" and done.out in page
