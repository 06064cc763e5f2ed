"""Cases about calls, and what `vet` and `inspect` say of a policy."""

import json

import pytest
from tests.packs.sources import HEAD, write_pack

POLICY = """
facts:
  order: 'last("get_order", id=output["id"])'
  refunded: 'sum(c["arguments"]["amount"] for c in calls if c["name"] == "refund" and not c["error"])'
rules:
  - {id: known, check: trajectory.allowed_tools, with: {tools: [get_order, refund, close_account]}}
  - {id: cap, check: expr, tool: refund, with: {expr: 'output["amount"] <= order["total"] - refunded'}}
  - {id: large, check: expr, tool: refund, on_fail: approval, with: {expr: 'output["amount"] < 90'}}
tests:
  - {call: {name: refund, arguments: {id: 1, amount: 5}}, expect: deny, fails: [cap]}
  - {call: {name: wipe}, expect: deny, fails: [known]}
  - history: {steps: [&lookup {kind: tool, name: get_order, arguments: {id: 1}, result: {total: 100}}]}
    call: {name: refund, arguments: {id: 1, amount: 90}}
    fails: [large]
"""
STRONGER = """
  - history: {steps: [*lookup]}
    call: {name: refund, arguments: {id: 1, amount: 100}}
    expect: approval
  - history: {steps: [*lookup]}
    call: {name: refund, arguments: {id: 2, amount: 5}}
    expect: deny
  - history: {steps: [*lookup, {kind: tool, name: refund, arguments: {id: 1, amount: 60}, result: ok}]}
    call: {name: refund, arguments: {id: 1, amount: 60}}
    expect: deny
  - history:
      - {role: assistant, tool_calls: [{id: a, function: {name: get_order, arguments: '{"id": 1}'}}]}
      - {role: tool, tool_call_id: a, content: '{"total": 100}'}
      - {role: assistant, tool_calls: [{id: b, function: {name: refund, arguments: '{"id": 1, "amount": 60}'}}]}
      - {role: tool, tool_call_id: b, content: 'Error: declined'}
    call: {name: refund, arguments: {id: 1, amount: 60}}
    expect: allow
"""


def vet(cli, *arguments):
    return json.loads(cli("vet", *arguments, "--format", "json").out)


def test_facts_and_call_rules_are_mutated(cli, tmp_path):
    write_pack(tmp_path, HEAD + POLICY)
    assert vet(cli)["unnoticed"] == [
        'cap: "<= order["total"] - refund" changed to <',
        "cap: without refunded",
        "large: denies in place of asking for approval",
        "fact order: without id=output['id']",
        "fact refunded: without c['name'] == 'refund'",
        "fact refunded: without not c['error']",
    ]
    write_pack(tmp_path, HEAD + POLICY + STRONGER)
    assert vet(cli)["warnings"] == []


def test_the_known_tools_that_no_rule_guards_are_named(cli, tmp_path):
    write_pack(tmp_path, HEAD + POLICY + STRONGER, {"tools.json": '[{"name": "refund"}, {"name": "send_email"}]'})
    report = vet(cli, "--tools", "tools.json")
    assert report["unguarded_tools"] == ["close_account", "get_order", "send_email", "wipe"]
    assert report["denied_tools"] == ["send_email", "wipe"]
    assert report["warnings"] == ["No rule names send_email, so every such call would be denied."]
    assert "close_account, get_order" in cli("vet").out


@pytest.mark.parametrize("expected", ["expect: allow", "expect: pass", "fails: []"])
def test_a_case_never_passes_for_a_call_that_would_be_denied(cli, tmp_path, expected):
    rules = "rules: [{id: a, check: expr, tool: refund, severity: warning, with: {expr: 'True'}}]\n"
    write_pack(tmp_path, HEAD + rules + f"tests: [{{call: {{name: refund}}, {expected}}}]")
    assert cli("test").code == 1


def test_inspect_shows_the_rules_as_they_apply_with_their_code(cli, tmp_path):
    parent = HEAD + POLICY.replace("rules:", "checks: {acme.own: own.py}\nrules:")
    write_pack(tmp_path / "desk", parent, {"own.py": "# harmless\rimport re\n"})
    extends = [
        {"pack": "desk", "without": ["known"], "override": {"large": {"severity": "warning"}}},
        {"pack": "engineering/sql-safe", "tool": "run_sql", "at": "$.query"},
    ]
    write_pack(tmp_path, json.dumps({"name": "acme/team", "version": "1", "extends": extends}))
    (tmp_path / "pyproject.toml").write_text("[tool.rulewright.params]\nmax_limit = 7\n")
    rules = {rule["id"]: rule for rule in json.loads(cli("inspect", "--format", "json").out)["rules"]}
    assert "known" not in rules
    assert (rules["large"]["severity"], rules["sql.columns"]["on"]) == ("warning", False)
    assert [rules["sql.limit"][key] for key in ("tool", "at", "on")] == ["run_sql", "$.query", True]
    assert rules["sql.limit"]["with"]["maximum"] == 7
    shown = " ".join(cli("inspect", "--param", "max_limit=9").out.split())
    for part in ("with maximum 9", 'fact order last("get_order"', "own.py of acme/desk", "| import re"):
        assert part in shown
