"""`init --tools`, `init --logs` and `case`."""

import json

import pytest
from tests.packs.sources import HEAD, RULES, SIMPLE, write_pack

from rulewright import Checker, load_pack

SCHEMA = {
    "type": "object",
    "properties": {
        "order": {"type": "string", "pattern": r"^#W\d{7}$"},
        "amount": {"type": "number", "exclusiveMinimum": 0},
        "why": {"anyOf": [{"$ref": "#/$defs/Why"}, {"type": "null"}]},
        "days": {"type": "array", "items": {"type": "string", "format": "date"}, "minItems": 1},
        "note": {"type": "string", "nullable": True, "description": "no: 1e+3, or «é»\u2028"},
    },
    "required": ["order", "amount", "why", "days"],
    "$defs": {"Why": {"enum": ["no", "1.5e3"]}},
}
GOOD = {"order": "#W1234567", "amount": 2.5, "why": "1.5e3", "days": ["2026-02-01"]}
DEFINITIONS = {
    "chat": [{"type": "function", "function": {"name": "refund", "parameters": SCHEMA}}, {"name": "ping"}],
    "responses": {
        "model": "m",
        "tools": [
            {"type": "function", "name": "refund", "parameters": SCHEMA},
            {"type": "web_search"},
            {"name": "ping"},
        ],
    },
    "anthropic": [{"name": "refund", "input_schema": SCHEMA}, {"type": "bash_20250124", "name": "ping"}],
    "mcp": {
        "jsonrpc": "2.0",
        "result": {
            "tools": [{"name": "refund", "inputSchema": SCHEMA}, {"name": "ping", "inputSchema": {"type": "object"}}]
        },
    },
}
PRIVATE = ["ann.lee@shop.org", "4111 1111 1111 1111", "hunter2-x", "Zelda", "Quimby", "12 Elm Road"]
POLICY = """
rules:
  - {id: known, check: trajectory.allowed_tools, with: {tools: [get_user, send]}}
  - {id: to, check: expr, tool: send, with: {expr: 'output["to"] == last("get_user")["email"]'}}
"""


def called(number, name, arguments, result):
    call = {"id": f"c{number}", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
    return [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": f"c{number}", "content": result},
    ]


def conversation(id, to):
    user = {"email": PRIVATE[0], "first_name": "Zelda", "address1": PRIVATE[5], "zip": 10}
    messages = [
        {"role": "user", "content": f"I am zelda, a friend of Quimby. My card is {PRIVATE[1]}, my word hunter2-x."},
        *called(1, "get_user", {"password": PRIVATE[2], "by": {PRIVATE[0]: 1}}, str(user)),
        *called(2, "send", {"to": to, "copies": 1}, "sent"),
        {"role": "assistant", "content": "Done."},
    ]
    return {"id": id, "messages": messages}


@pytest.fixture
def log(tmp_path):
    odd = {
        "id": "odd",
        "messages": [*called(1, "made_up", {}, "Error: no such tool"), *called(2, "send", {"to": None}, "")],
    }
    rows = [conversation("good", PRIVATE[0]), conversation("bad", "bob.roe@evil.org"), odd]
    (tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return tmp_path / "log.jsonl"


@pytest.mark.parametrize("shape", DEFINITIONS)
def test_a_policy_is_drafted_from_tool_definitions(cli, tmp_path, shape):
    (tmp_path / "tools.json").write_text(json.dumps(DEFINITIONS[shape]), encoding="utf-8-sig")
    assert "made up" not in cli("init", "acme/agent", "agent", "--tools", "tools.json").err
    assert cli("vet", "agent").code == 0
    checker = Checker(load_pack("./agent"))
    assert checker.call("refund", GOOD) and checker.call("ping", {})
    assert not checker.call("refund", {**GOOD, "amount": "2"})
    assert not checker.call("delete", {})


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[]", "defines no tool"),
        ('["refund"]', "is an object"),
        ('[{"name": "*"}]', "cannot be a tool's name"),
        ('[{"name": "a"}, {"name": "a", "parameters": {"type": "object"}}]', "Two tools"),
        ('[{"name": "a", "parameters": {"type": "text"}}]', "the schema of a"),
        ("[{", "tools.json"),
    ],
)
def test_bad_definitions_are_refused_and_nothing_is_written(cli, tmp_path, text, said):
    (tmp_path / "tools.json").write_text(text)
    done = cli("init", "--tools", "tools.json")
    assert (done.code, said in done.err) == (2, True), done.err
    assert [path.name for path in tmp_path.iterdir()] == ["tools.json"]


def test_a_policy_is_drafted_from_logs_without_their_values(cli, tmp_path, log):
    assert "made_up" in cli("init", "--logs", log).err
    assert cli("vet", "--strict").code == 0
    assert [each for each in PRIVATE if each in (tmp_path / "pack.yaml").read_text()] == []
    checker = Checker(load_pack(tmp_path))
    assert checker.call("send", {"to": "x", "copies": 1.5}) and checker.call("send", {"to": None})
    assert not checker.call("send", {"copies": 1}) and not checker.call("made_up", {})


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--id", "good"], "pass"),
        (["--id", "bad"], "fail"),
        (["--id", "good", "--step", "4"], "allow"),
        (["--id", "bad", "--step", "4"], "deny"),
    ],
)
def test_a_logged_conversation_becomes_a_masked_case_with_the_same_verdict(cli, tmp_path, log, options, expected):
    write_pack(tmp_path, HEAD + POLICY)
    done = cli("case", ".", log, "--mask", "Quimby", *options)
    assert (f"expects {expected}" in done.out, "warning" in done.err) == (True, False), done
    written = (tmp_path / "pack.yaml").read_text().lower()
    assert [each for each in [*PRIVATE, "bob.roe", "zip: 10"] if each.lower() in written] == []
    assert "1 of 1 case passed" in cli("test").out


@pytest.mark.parametrize(
    "source",
    [
        SIMPLE.rstrip(),
        SIMPLE + "\n# About the licence\nlicense: MIT  # Kept\n",
        (HEAD + "tests:\n- output: a\n  name: |\n    one\n  expect: pass\n" + RULES).replace("\n", "\r\n"),
        "\ufeff" + HEAD + "description: «é»\ntests: []" + RULES,
        json.dumps(
            {"name": "a/b", "version": "1", "rules": [{"id": "a", "check": "text.word_count", "with": {"maximum": 3}}]}
        ),
    ],
    ids=range(5),
)
def test_the_rest_of_the_file_stays_as_it_was(cli, tmp_path, log, source):
    (tmp_path / "pack.yaml").write_bytes(source.encode())
    assert cli("case", ".", log, "--id", "good").code == 0
    written = iter((tmp_path / "pack.yaml").read_bytes().decode())
    assert all(character in written for character in source)
    assert "ok    good" in cli("test").out


def test_a_verdict_that_masking_changes_or_that_is_not_yet_met_is_reported(cli, tmp_path, log):
    write_pack(tmp_path, HEAD + "rules: [{id: card, check: text.pii_free, tool: send, with: {types: [card]}}]\n")
    assert "fails for now" in cli("case", ".", log, "--id", "bad", "--expect", "fail", "--print").err
    log.write_text(json.dumps(conversation("card", PRIVATE[1])))
    assert "Masking changed the verdict from fail (card) to pass" in cli("case", ".", log).err


@pytest.mark.parametrize(
    ("options", "said"),
    [([], "--id good"), (["--id", "god"], 'Did you mean "good"'), (["--id", "bad", "--step", "0"], "4 (send)")],
)
def test_a_conversation_or_a_step_that_is_not_there_is_an_error(cli, tmp_path, log, options, said):
    write_pack(tmp_path)
    assert said in cli("case", ".", log, *options).err
    assert (tmp_path / "pack.yaml").read_text() == SIMPLE


def test_a_built_in_pack_takes_no_case(cli, log):
    assert cli("case", "support/reply", log).code == 2


def test_counts_that_are_written_with_a_point_are_read(cli, tmp_path):
    tags = {"type": "array", "minItems": 2.0, "items": {"type": "string", "minLength": 8.0, "maxLength": 9.0}}
    tool = {"name": "tag", "input_schema": {"properties": {"tags": tags}, "required": ["tags"]}}
    (tmp_path / "tools.json").write_text(json.dumps([tool]))
    done = cli("init", "acme/agent", tmp_path / "agent", "--tools", tmp_path / "tools.json")
    assert (done.code, "warning" in done.err) == (0, False)
    assert "3 of 3 cases passed" in cli("test", tmp_path / "agent").out


def test_a_logged_tool_that_takes_free_text_is_not_left_out_in_silence(cli, tmp_path, log):
    steps = [{"kind": "tool", "name": "apply_patch", "arguments": "*** Begin Patch", "result": "Done"}]
    (tmp_path / "more.jsonl").write_text(json.dumps({"steps": steps}))
    done = cli("init", "acme/agent", tmp_path / "agent", "--logs", log, "--logs", tmp_path / "more.jsonl")
    assert '"apply_patch" is left out, because its arguments are not a JSON object' in done.err
