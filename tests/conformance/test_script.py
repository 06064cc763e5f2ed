"""What the script expects of every front end is what `Checker.call` and `eval` say."""

import json

import pytest
from tests.conformance.script import CALLS, REPLY, REQUEST, TURNS, Stage, assistant_message, build_signed_pack

from rulewright import Checker, load_pack


@pytest.fixture
def stage(cli, tmp_path):
    return Stage(tmp_path, build_signed_pack(cli, tmp_path), shadow=False)


def play(stage):
    """The conversation's messages, and each call's decision."""
    checker = Checker(load_pack(stage.pack))
    messages = [{"role": "user", "content": REQUEST}]
    decisions = []
    for turn in TURNS:
        messages.append(assistant_message(turn))
        decided = [checker.call(call.name, call.arguments, messages, call.id) for call in turn]
        for call, decision in zip(turn, decided, strict=True):
            content = decision.feedback if decision.decision == "deny" else stage.run(call)
            messages.append({"role": "tool", "tool_call_id": call.id, "content": content})
        decisions += decided
    return [*messages, {"role": "assistant", "content": REPLY}], decisions


def test_the_checker_makes_the_expected_decisions(stage):
    _, decisions = play(stage)
    for call, decision in zip(CALLS, decisions, strict=True):
        blocking = tuple(result.rule_id for result in decision.verdict.results if result.blocks)
        assert (call.id, decision.decision, blocking) == (call.id, call.decision, call.rules)
    assert "error" in [result.status for result in decisions[-1].verdict.results]


def test_eval_finds_the_same_rules_at_the_same_calls(stage, cli):
    messages, _ = play(stage)
    (stage.folder / "log.jsonl").write_text(json.dumps({"messages": messages}))
    assert cli("eval", stage.pack, "log.jsonl", "--out", "results.jsonl").code == 1
    results = json.loads((stage.folder / "results.jsonl").read_text())["results"]
    found = {(finding["call_id"], result["rule_id"]) for result in results for finding in result["findings"]}
    assert found == {(call.id, rule) for call in CALLS for rule in call.rules}
