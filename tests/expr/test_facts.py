"""Facts, `calls`, `last()` and `message`."""

import json
import pickle
import random
import textwrap
from dataclasses import dataclass

import pytest

from rulewright import (
    Check,
    Checker,
    FactUsed,
    Finding,
    RulewrightError,
    Step,
    Trace,
    check,
    gate,
    load_pack,
    rubric,
    rule,
)
from rulewright._core.history import Call, History
from rulewright._core.trace import TraceGap
from rulewright.checks import expr, tool_condition
from rulewright.checks._expressions import evaluation
from rulewright.checks._expressions.isolated import IsolatedCheck

FACTS = {
    "order": 'last("get_order", order_id=output["order_id"])',
    "refunded": 'sum(c["arguments"]["amount"] for c in calls if c["name"] == "refund" and not c["error"] '
    'and c["arguments"]["order_id"] == output["order_id"])',
}
WITHIN = '0 < output["amount"] <= order["total"] - refunded'
MESSAGE = 'The order came to {order["total"]}, and {refunded} has been refunded.'


@pytest.fixture(params=["here", "monty"], autouse=True)
def back_end(request, monkeypatch):
    if request.param == "monty":
        monkeypatch.setattr(evaluation, "_LONGEST_LOCAL_TEXT", -1)
    return request.param


def called(name, result="ok", error=None, **arguments):
    return Step(kind="tool", name=name, arguments=arguments, result=result, error=error)


def lookup(total=100, order_id="A1"):
    return called("get_order", json.dumps({"total": total}), order_id=order_id)


def refund(amount, order_id="A1", **outcome):
    return called("refund", order_id=order_id, amount=amount, **outcome)


def policy(source=WITHIN, **options):
    return rubric("p", expr("r", source, tool="refund", **options), facts=FACTS)


def decide(rules, *steps, amount=30, gaps=(), **arguments):
    arguments = {"order_id": "A1", "amount": amount, **arguments}
    return Checker(rules).call("refund", arguments, history=Trace(steps=steps, gaps=gaps)).verdict.results[-1]


def test_a_running_total_counts_what_ran_or_is_running_for_this_order():
    history = [
        lookup(),
        refund(40.1),
        refund(99, "B2"),
        refund(99, error="declined"),
        refund(99, result='{"error": "declined"}'),
        refund(99, result="Error: refund did not run. It is too much."),
        Step(kind="tool", name="refund", arguments={"order_id": "A1", "amount": 20.2}, answered=False),
    ]
    assert decide(policy(), *history, amount=39.7).status == "pass"
    result = decide(policy(message=MESSAGE), *history, amount=39.71)
    assert (result.status, result.findings[0].message) == ("fail", "The order came to 100, and 60.3 has been refunded.")


def test_last_is_the_latest_success_with_those_arguments():
    failed = called("get_order", "Error: busy", order_id="A1")
    assert decide(policy('order["total"] == 2'), lookup(1), lookup(2), lookup(3, "B2"), failed).status == "pass"
    either = policy('last(["get_order", "mcp__*__find"])["total"] == 7')
    assert decide(either, lookup(), called("mcp__shop__find", {"total": 7})).status == "pass"


@pytest.mark.parametrize(
    "rules",
    [
        policy(message="Too much.", hint="Ask for less."),
        policy("True", when='order["total"] > 5'),
        policy('all(item["ok"] for item in order.get("items", []))'),
        rubric("p", tool_condition("r", "refund", WITHIN), facts=FACTS),
    ],
)
def test_a_missing_lookup_fails_and_says_what_to_call(rules):
    result = decide(rules, lookup(order_id="B2"))
    assert result.status == "fail"
    assert 'get_order with order_id="A1"' in result.findings[0].message
    assert 'Call get_order with order_id="A1" first' in result.findings[0].hint


def test_a_fact_that_is_not_reached_is_not_needed():
    assert decide(policy('output["amount"] < 50 or order["total"] > 50')).status == "pass"


@pytest.mark.parametrize(
    "odd",
    [
        Step(kind="tool", name="", result="paid"),
        Step(kind="tool", name="refund", arguments='{"order_id": "A1", "amount": 9', result="paid"),
        Step(kind="tool", name="refund", result="paid"),
        refund({"$opaque": "Money"}),
        refund(90, order_id={"$opaque": "Id"}),
        refund("90"),
        refund(float("nan")),
        called("refund", amount=90),
    ],
)
@pytest.mark.parametrize("others", [0, 20])
def test_an_earlier_call_that_cannot_be_read_never_shrinks_a_total(odd, others):
    assert decide(policy(), odd, *[refund(1, "B2")] * others, lookup()).status in ("abstain", "error")


def test_what_cannot_be_read_matters_only_where_it_could():
    broken = Step(kind="tool", name="refund", arguments="{", error="not JSON")
    beside = called("refund", order_id="A1", amount=5, db={"$opaque": "Connection"})
    other = Step(kind="tool", name="search", arguments="{", result="ok")
    assert decide(policy(), lookup(), broken, beside, other).status == "pass"
    assert decide(policy('all(c["arguments"] != output for c in calls)'), beside, db=1).status == "abstain"
    assert decide(policy(), lookup(), lookup(1, {"$opaque": "Id"})).status == "abstain"
    assert decide(policy(), lookup(), gaps=(TraceGap("A part was lost.", frozenset(["calls"]), 0),)).status == "abstain"


@pytest.mark.parametrize(
    ("total", "amount", "status"), [("100", 30, "abstain"), (None, 30, "abstain"), (100, "30", "fail")]
)
def test_a_wrong_type_is_blamed_on_whoever_sent_it(total, amount, status):
    assert decide(policy('output["amount"] <= order["total"]'), lookup(total), amount=amount).status == status
    assert decide(policy('order["absent"] == 1'), lookup()).status == "abstain"


def test_a_log_agrees_with_a_plain_count_at_every_call(back_end):
    rng = random.Random(7)
    steps = [lookup(60, "A1"), lookup(60, "B2")]
    spent = {"A1": 0, "B2": 0}
    expected = []
    for turn in range(60 if back_end == "here" else 10):
        steps.append(Step(kind="model", id=f"t{turn}"))
        running = dict(spent)
        for _ in range(rng.choice([1, 1, 3])):
            order = rng.choice(["A1", "B2"])
            step = refund(rng.randrange(1, 6), order, error=rng.choice([None, None, "declined"]))
            step.parent = f"t{turn}"
            running[order] += step.arguments["amount"]  # In its own turn, nobody knows yet that a call failed.
            spent[order] += 0 if step.error else step.arguments["amount"]
            expected.append((len(steps), str(running[order])))
            steps.append(step)
    rules = policy("False", message='{refunded + output["amount"]}')
    (result,) = Checker(rules).trace(Trace(steps=tuple(steps))).results
    assert [(each.step, each.message) for each in result.findings] == expected


def test_a_fact_is_computed_once_and_explains_itself(monkeypatch):
    asked = []
    look_up = evaluation.last_result
    monkeypatch.setattr(evaluation, "last_result", lambda *question: asked.append(1) or look_up(*question))
    rules = rubric(
        "p",
        expr("a", "0 < output <= left", tool="refund", at="$.amount"),
        tool_condition("b", "refund", 'order["total"] > 0 and tool == "refund"', when="left > 0"),
        facts=FACTS | {"left": 'order["total"] - refunded', "unread": "1 / 0"},
    )
    history = Trace(steps=(lookup(5, "B2"), lookup(), refund(0.5)))
    decision = Checker(rules).call("refund", {"order_id": "A1", "amount": 1}, history=history)
    assert decision and len(asked) == 1
    expected = (
        FactUsed("order", {"total": 100}, (1,)),
        FactUsed("refunded", 0.5, (2,)),
        FactUsed("left", 99.5, (1, 2)),
    )
    assert decision.verdict.facts == expected


def test_a_fact_without_a_value_says_why_at_any_gate():
    arguments = {"order_id": "A1", "amount": 1}
    pending = Trace(steps=(refund(1, result=None),))
    for decision in (Checker(policy()).call("refund", arguments), gate(arguments, policy(), trace=pending)):
        (fact,) = decision.verdict.facts
        assert (fact.name, fact.value) == ("order", None)
        assert "no such call has succeeded" in fact.problem


def test_facts_are_masked_like_findings():
    user = {"email": "dana@example.com", "password": "tr0ub4dor", "card": 4111111111111111, "tier": "gold"}
    facts = {"user": 'last("get_user")', "word": 'last("get_user")["password"] + "!"', "api_key": '"plain"'}
    rules = rubric("p", expr("r", "not (user and word and api_key)", tool="refund", message="{word}"), facts=facts)
    verdict = Checker(rules).call("refund", {}, history=Trace(steps=(called("get_user", user),))).verdict
    shown = f"{verdict.facts} {verdict}"
    assert "gold" in shown
    assert not [each for each in ("dana@", "tr0ub4dor", "41111111", "plain") if each in shown]


@pytest.mark.parametrize(
    "source", ['output["amount"] == last("login")["password"]', 'calls[0]["arguments"]["secret"][:] == ""']
)
def test_a_failure_does_not_repeat_a_password_from_an_earlier_call(source):
    login = called("login", {"password": "tr0ub4dor"}, secret="h0rsestaple")
    live = decide(policy(source), login)
    (logged,) = Checker(policy(source)).trace(Trace(steps=(login, refund(1)))).results
    for result in (live, logged):
        assert result.status == "fail"
        assert "tr0ub4dor" not in str(result) and "h0rsestaple" not in str(result)


@pytest.mark.parametrize("others", [0, 20])
def test_an_index_does_not_change_what_a_loop_meets(others):
    source = """not [c for c in calls if c["name"] == "refund" and c["arguments"]["amount"] > 50
                     and c["arguments"]["order_id"] == output["order_id"]]"""
    assert decide(policy(source), *[refund(1)] * others, called("refund", order_id="B2")).status == "abstain"


def test_a_total_follows_a_history_that_grows_and_is_answered_in_place(back_end):
    rng = random.Random(3)
    steps = [lookup()]
    history = History(steps)
    review = Checker(policy("refunded >= 0")).review()
    decided = []
    for _ in range(150 if back_end == "here" else 25):
        counted = [place for place, step in enumerate(steps) if step.name == "refund" and not step.denied]
        total = sum(steps[place].arguments["amount"] for place in counted if not steps[place].error)
        steps.append(Step(kind="tool", name="refund", arguments={"order_id": "A1", "amount": 3}, answered=False))
        verdict = review.placed_call(Call(history, len(steps) - 1, steps[-1]))
        decided.append((verdict, (FactUsed("refunded", total, tuple(counted)),)))
        step = rng.choice(steps[-30:])
        if not step.answered and not step.denied:
            outcome = rng.choice(["paid", "declined", "denied"])
            step.denied = outcome == "denied"
            step.answered = not step.denied
            step.error = "declined" if outcome == "declined" else None
        elif step.error:
            step.error = None
            history.revised.append(next(place for place, each in enumerate(steps) if each is step))
    assert [verdict.facts for verdict, _ in decided] == [expected for _, expected in decided]


def test_a_count_of_calls_goes_on_through_a_log():
    count = 'len([c["arguments"]["amount"] for c in calls if c["name"] == "refund" and not c["error"]])'
    steps = (*[refund(1), refund(1, error="declined")] * 10, called("refund"), refund(1))
    (result,) = Checker(policy(f"{count} < 10")).trace(Trace(steps=steps)).results
    assert [each.step for each in result.findings] == [19, 20, 21]
    assert "Undecided at step 21" in result.findings[-1].message


def test_a_plugins_own_parameter_may_be_named_message():
    @dataclass(frozen=True, kw_only=True)
    class Refuse(Check):
        kind = "acme.refuse"
        message: str

        def run(self, subject):
            yield Finding(self.message)

    assert check("", rule("r", Refuse, message="No {braces")).results[0].findings[0].message == "No {braces"


def test_a_rule_on_a_reply_reads_the_whole_trace():
    rules = expr("r", "str(total) in text and len(calls) == 2", facts={"total": 'last("get_order")["total"]'})
    assert check("It came to 70.", rules, trace=Trace(steps=(lookup(), lookup(70)))).passed
    assert check("It came to 70.", rules).results[0].status == "abstain"


def test_values_keep_names_that_the_history_also_has():
    source = "calls == 1 and tool == 2 and last == 3 and results == 4"
    assert check("", expr("r", source, values={"calls": 1, "tool": 2, "last": 3, "results": 4})).passed


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ('{output["amount"]:.2f} of {most:,} {{is}} { {"a": 1}["a"] }', "30.00 of 1,000 {is} 1"),
        ('Note: {output["note"]}.', "Note: {most} %s second line."),
        ('{output["absent"]}', "This must be true: False."),
        ('{order["total"]}', "This must be true: False."),
        ('{output["note"]:.2f}', "This must be true: False."),
    ],
)
def test_a_message_quotes_values_as_text_or_falls_back(message, shown):
    result = decide(policy("False", message=message, values={"most": 1000}), note="{most} %s\nsecond line")
    assert (result.status, result.findings[0].message) == ("fail", shown)


def test_any_check_takes_a_message_and_bad_input_keeps_its_own():
    schema = rule("r", "json.schema", schema={"required": ["why"]}, tool="refund", message="Say why, to {tool}.")
    assert decide(schema).findings[0].message == "Say why, to refund."
    assert "wrong type" in decide(policy(message=MESSAGE), lookup(), amount="30").findings[0].message


@pytest.mark.parametrize(
    ("facts", "options", "words"),
    [
        ({"a": "b", "b": "c + 1", "c": "a"}, {}, "a -> b -> c -> a"),
        ({"a": "ordr", "order": "1"}, {}, 'In the fact "a": The expression uses the unknown name "ordr". Did you mean'),
        ({"a": "1 +"}, {}, "not valid Python"),
        ({"a": 5}, {}, "not an expression"),
        ({"output": "1"}, {}, "taken"),
        ({"calls": "1"}, {}, "cannot be named"),
        ({"tool": "1"}, {}, "cannot be named"),
        ({"a": "last(get_order)"}, {}, 'write "get_order" in quotes'),
        ({"a": "last()"}, {}, "takes one tool"),
        ({f"f{n}": f"f{n - 1}" if n else "1" for n in range(99)}, {}, "32 deep"),
        ({}, {"when": "order"}, "unknown name"),
        ({}, {"message": "{order}"}, "unknown name"),
        ({}, {"message": "A {1 + } b"}, "In the message"),
        ({}, {"message": "A } b"}, "closes nothing"),
    ],
)
def test_a_bad_fact_or_message_is_refused_with_the_rubric(facts, options, words):
    with pytest.raises(RulewrightError) as refusal:
        rubric("p", expr("r", "True", tool="refund", **options), facts=facts)
    assert words in str(refusal.value)


def test_a_fact_must_be_data_of_a_bounded_size():
    doubled = {f"f{n}": f"[f{n - 1}, f{n - 1}]" if n else '"x" * 99999' for n in range(30)}
    for facts in (doubled, {"f29": "lambda: 1"}):
        assert check("", expr("r", "bool(f29)", facts=facts)).results[0].status == "error"


def test_rules_with_facts_pickle():
    rules = pickle.loads(pickle.dumps(policy(message=MESSAGE, when="refunded >= 0")))
    assert decide(rules, lookup(9)).findings[0].message == "The order came to 9, and 0 has been refunded."


def write_pack(folder, text):
    folder.mkdir()
    (folder / "pack.yaml").write_text(f"name: acme/{folder.name}\nversion: 1.0.0\n{textwrap.dedent(text)}")
    return folder


BASE = """
    params: {share: {type: number, default: 1}}
    facts:
      order: 'last("get_order", order_id=output["order_id"])'
      most: {expr: 'order["total"] * share', values: {share: {param: share}}}
    """


def test_a_pack_reads_its_parents_facts_and_their_parameters(tmp_path):
    write_pack(tmp_path / "base", BASE)
    child = """
    extends: [{pack: ../base, with: {share: 0.5}}]
    rules:
      - {id: r, check: expr, tool: refund, with: {expr: 'output["amount"] <= most'}, message: 'At most {most}.'}
    """
    rules = load_pack(write_pack(tmp_path / "child", child))
    assert decide(rules, lookup(), amount=50).status == "pass"
    assert decide(rules, lookup(), amount=51).findings[0].message == "At most 50.0."


@pytest.mark.parametrize(
    ("child", "words"),
    [
        ("extends: [../base]\nfacts: {most: '1'}", "already"),
        ("facts:\n  a: '1'\n  b: 'c'", "pack.yaml:5"),
        ("extends: [{pack: ../base, with: {share: 1}}, {pack: ../base, with: {share: 2}}]", "different ways"),
        ("description: none", 'unknown name "most"'),
    ],
)
def test_a_pack_with_an_unclear_name_does_not_load(tmp_path, child, words):
    write_pack(tmp_path / "base", BASE)
    rules = "\nrules: [{id: r, check: expr, tool: refund, with: {expr: 'most > 1'}}]"
    with pytest.raises(RulewrightError) as refusal:
        load_pack(write_pack(tmp_path / "child", child + rules))
    assert words in str(refusal.value)


def isolated(body, **options):
    source = "def check(subject, params):\n" + textwrap.indent(textwrap.dedent(body), "    ")
    return rule("r", IsolatedCheck(name="acme.x", source=source), **options)


def test_an_isolated_check_gets_the_history():
    body = """
        total = last("get_order", order_id=subject["json"]["order_id"])["total"]
        return [{"message": f"{subject['tool']} {total} {[call['name'] for call in subject['calls']]}"}]
    """
    rules = isolated(body, tool="refund")
    assert decide(rules, lookup(9.5), refund(1)).findings[0].message == "refund 9.5 ['get_order', 'refund']"
    assert decide(rules).findings[0].label == "lookup"
    assert decide(rules, lookup(), refund({"$opaque": "Money"})).status == "abstain"
    assert check("", isolated('return subject.get("calls", [])')).results[0].status == "abstain"


@pytest.mark.parametrize(
    "body", ['abstain("No rate.")', 'try:\n    abstain("No rate.")\nexcept Exception:\n    return []']
)
def test_an_isolated_check_can_abstain(body):
    result = check("", isolated(body)).results[0]
    assert (result.status, result.findings[0].message) == ("abstain", "No rate.")
