import json
import random
from collections import Counter

import pytest
from tests.evals.logs import CAP, chat, exchange, refunds, write_log
from tests.packs.sources import HEAD, write_pack

from rulewright import Checker, Step, Trace, evaluate
from rulewright.checks import expr, forbidden_terms

REVIEW = expr("review", 'output["amount"] <= 20', tool="refund", on_fail="approval")


def gates(evaluation):
    return [step.gate for row in evaluation.results for step in row.trace.steps if step.kind == "tool"]


def test_eval_says_how_many_calls_each_rule_saw_and_which_were_unguarded(cli, tmp_path):
    rules = [{"id": tool, "check": "expr", "tool": tool, "with": {"expr": "True"}} for tool in ("refund", "cancel")]
    pack = write_pack(tmp_path / "desk", f"{HEAD}rules: {json.dumps(rules)}")
    log = write_log(tmp_path / "log.jsonl", [refunds("a", 5, 6, 7), refunds("b", 900, 900, tool="shop__refund")])
    done = cli("eval", pack, log)
    assert done.code == 0
    assert [line.split()[-1] for line in done.out.splitlines()[:3]] == ["seen", "3", "0"]
    assert "Rules that saw no call: cancel." in done.out
    assert "no blocking rule names: shop__refund (2)." in done.out
    summary = json.loads(cli("eval", pack, log, "--format", "json").out)
    assert ([each["calls"] for each in summary["rules"]], summary["calls"]["unguarded"]) == (
        [3, 0],
        {"shop__refund": 2},
    )


def test_calls_that_a_gate_stopped_are_told_from_those_it_would_have():
    def call(amount, **record):
        return Step(kind="tool", name="refund", arguments={"amount": amount}, **record)

    refusal = "Error: refund did not run. It did not meet these rules."
    steps = (
        *(call(900, denied=True), call(900, result=refusal), call(30, denied=True), call(30, approved=True)),
        *(call(900), call(900, approved=True), call(30), call(5)),
    )
    evaluation = evaluate([Trace(output="Done.", steps=steps)], [CAP, REVIEW])
    assert gates(evaluation) == ["denied", "denied", "held", "approved", "would_deny", "would_deny", "would_hold", None]
    assert "3 calls ran against the rules. A gate would have denied 2 and held 1." in evaluation.notes


def test_a_warning_or_a_rule_on_results_stops_no_call():
    rules = [forbidden_terms("ban", ["ok"], scope="results"), expr("soft", "False", tool="refund", severity="warning")]
    assert gates(evaluate([refunds("a", 5)], rules)) == [None]


@pytest.mark.parametrize("seed", range(3))
def test_what_would_have_been_stopped_is_what_a_shadow_session_decides(seed):
    chance = random.Random(seed)
    rules = [CAP, REVIEW, expr("known", 'output["amount"] != 7 or context["vip"]', tool="refund")]
    session = Checker(rules).session(f"s{seed}", mode="shadow")
    session.add({"role": "user", "content": "Refund me."})
    decisions = []
    for number in range(70):
        decisions.append(session.call("refund", {"amount": chance.choice([5, 7, 30, 900, 900, 900])}, id=f"c{number}"))
        session.result(f"c{number}", "ok")
    evaluation = evaluate([session.trace], rules)
    words = {"allow": None, "deny": "would_deny", "approval": "would_hold"}
    assert gates(evaluation) == [words[each.decision] for each in decisions]
    assert +Counter(evaluation.calls.gated) == Counter(filter(None, gates(evaluation)))


def test_a_call_beyond_the_findings_that_are_kept_is_still_marked():
    log = chat("a", *(exchange(number, "refund", {"amount": 900 + number}) for number in range(60)))
    assert gates(evaluate([log], CAP)) == ["would_deny"] * 60
