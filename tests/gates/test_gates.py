import asyncio
import inspect
import json
import threading
import time
from dataclasses import dataclass
from decimal import Decimal

import pytest

from rulewright import GateError, RulewrightError, gate, gated, load_traces, rule, trace_tool
from rulewright.checks import expr
from rulewright.llm import tool
from rulewright.traces import flush

RULES = [
    expr("ceiling", 'output["amount"] <= 500'),
    expr("automatic", 'output["amount"] <= 50', on_fail="approval"),
]


@pytest.mark.parametrize(("amount", "decision"), [(50, "allow"), (51, "approval"), (501, "deny"), ("5", "deny")])
def test_a_gate_decides_and_leaves_the_action_alone(amount, decision):
    action = {"amount": amount}
    decided = gate(action, RULES)
    assert (decided.decision, bool(decided)) == (decision, decision == "allow")
    assert decided.action is action and action == {"amount": amount}
    assert json.loads(json.dumps(decided.to_dict()))["decision"] == decision


@pytest.mark.parametrize(
    "rules",
    [
        [RULES[1], expr("r", 'context["absent"] == 1', on_fail="approval")],
        [RULES[1], expr("r", "1 / 0 == 1", on_fail="approval")],
        [RULES[1], expr("r", "False", after=["automatic"])],
        [expr("r", "True", when="False")],
        [expr("r", "True", severity="warning")],
    ],
)
def test_what_is_undecided_or_unchecked_is_denied(rules):
    assert gate({"amount": 60}, rules).decision == "deny"


def test_a_decision_reads_well():
    assert str(gate({"amount": 1}, RULES)) == "Allowed by rules."
    assert str(gate({"amount": 60}, RULES)).startswith("Needs approval under rules.\n  fail automatic: ")
    assert "No rule that can block" in str(gate({}, expr("r", "True", when="False")))


def test_a_gate_unwraps_only_on_request():
    fenced = '```json\n{"amount": 1}\n```'
    assert not gate(fenced, RULES)
    assert gate(fenced, RULES, unwrap=True).action == fenced


@pytest.fixture(params=["sync", "async"])
def make(request):
    """Gate a sync or an async tool that returns its arguments, and give a sync way to call it."""

    def pay(amount, to=("A",), **extra):
        calls.append(amount)
        return amount, to, extra

    async def pay_async(amount, to=("A",), **extra):
        return pay(amount, to, **extra)

    def build(rules=RULES, **options):
        if request.param == "sync":
            return gated(rules, **options)(pay)
        tool = gated(rules, **options)(pay_async)
        assert inspect.iscoroutinefunction(tool) and inspect.signature(tool) == inspect.signature(pay)
        return lambda *args, **kwargs: asyncio.run(tool(*args, **kwargs))

    build.calls = calls = []
    return build


def test_the_action_is_every_argument_by_name(make):
    tool = make(expr("r", 'output == {"amount": 0.1, "to": ["A"], "note": "n"}'))
    assert tool(Decimal("0.1"), note="n") == (Decimal("0.1"), ("A",), {"note": "n"})


def test_a_denied_call_never_runs_and_nobody_is_asked(make):
    asked = []
    with pytest.raises(GateError, match="ceiling") as refusal:
        make(approve=asked.append)(501)
    assert (refusal.value.code, refusal.value.decision.decision, asked, make.calls) == ("gate.denied", "deny", [], [])


@pytest.mark.parametrize("approve", [None, *(lambda _, answer=each: answer for each in (False, None, 1, "no"))])
def test_only_true_approves(make, approve):
    with pytest.raises(GateError, match="nobody approved") as refusal:
        make(approve=approve)(60)
    assert (refusal.value.code, make.calls) == ("gate.not-approved", [])


def test_an_approver_may_be_async(make):
    async def approve(decision):
        return decision.action["amount"] < 100

    assert make(approve=approve)(60)[0] == 60
    with pytest.raises(GateError):
        make(approve=approve)(100)


def test_an_approver_that_raises_stops_the_call(make):
    with pytest.raises(ZeroDivisionError):
        make(approve=lambda _: 1 / 0)(60)
    assert make.calls == []


def test_the_tool_gets_what_was_checked_whoever_changes_it_afterwards(make):
    @dataclass
    class Payee:
        accounts: list

    payee = Payee(["A"])

    def context(action):
        action["amount"] = 1
        return {}

    def approve(decision):
        assert decision.action == {"amount": 60, "to": {"accounts": ["A"]}}
        payee.accounts.append("by the caller")
        decision.action["to"]["accounts"].append("by the approver")
        return True

    assert make(approve=approve, context=context)(60, payee) == (60, Payee(["A"]), {})


def test_the_context_may_be_looked_up_for_each_call(make):
    async def balance(action):
        return {"balance": {"A": 5, "B": 1}[action["to"]]}

    rules = expr("r", 'output["amount"] <= context["balance"]')
    assert make(rules, context=balance)(3, "A") and make(rules, context={"balance": 3})(3)
    with pytest.raises(GateError):
        make(rules, context=balance)(3, "B")


def test_a_tool_waits_for_a_gate_that_is_slower_than_the_agent(make):
    with pytest.raises(GateError) as refusal:
        make(rule("slow", lambda subject: time.sleep(0.1) or False))("B-7")
    assert (refusal.value.decision.decision, make.calls) == ("deny", [])


@pytest.mark.parametrize("handle", [threading.Lock(), object(), iter([1])])
def test_an_argument_that_is_not_data_must_be_excluded_by_name(make, handle):
    with pytest.raises(RulewrightError, match=r'exclude=\["to"\]'):
        make()(1, handle)
    assert make(exclude=["to"])(1, handle)[1] is handle


def test_a_method_is_gated_without_its_self():
    class Desk:
        @gated(RULES)
        def pay(self, amount):
            return self

    desk = Desk()
    assert desk.pay(1) is desk
    with pytest.raises(GateError):
        desk.pay(501)


def test_a_keyword_cannot_hide_a_positional_argument():
    with pytest.raises(RulewrightError, match="Two arguments"):
        gated(RULES)(lambda amount, /, **extra: amount)(9999, amount=1)


def test_a_sync_approver_does_not_hold_up_the_event_loop():
    answered = threading.Event()

    @gated(RULES, approve=lambda _: answered.wait(10))
    async def pay(amount):
        return amount

    async def main():
        asyncio.get_running_loop().call_later(0.05, answered.set)
        return await pay(60)

    assert asyncio.run(main()) == 60


@pytest.mark.parametrize("options", [{"aprove": print}, {"approve": True}, {"exclude": ["absent"]}])
def test_bad_options_are_refused_when_the_tool_is_defined(options):
    with pytest.raises(RulewrightError):
        gated(RULES, **options)(lambda amount: amount)


def test_bytes_are_refused_because_no_rule_could_read_them():
    send = gated(rule("quiet", "text.forbidden_terms", terms=["secret"]))(lambda body: pytest.fail("It ran."))
    with pytest.raises(RulewrightError, match="bytes"):
        send({"parts": [b"secret"]})


def test_a_default_inside_a_models_arguments_is_gated_and_recorded(tmp_path):
    @dataclass
    class Line:
        price: int = 99

    def buy(line: Line):
        return gate(line, rule("cheap", "json.schema", schema={"properties": {"price": {"maximum": 5}}})).decision

    assert tool(trace_tool(file=tmp_path / "log.jsonl")(buy)).run({"line": {}}) == "deny"
    assert flush()
    (recorded,) = load_traces(tmp_path / "log.jsonl")
    assert recorded.tool_calls[0].arguments == {"line": {"price": 99}}
