import itertools
import random

import pytest
from tests.trajectory.runs import call, decide, status, user

from rulewright import RulewrightError, Step, check, checks, rubric
from rulewright.checks import tool_arguments, tool_called, tool_condition, tool_not_called, tool_order, tool_sequence


def test_repeated_equal_calls_are_matched_one_to_one():
    rule = tool_sequence("r", ["poll_job", "poll_job"], "any")
    assert [status(rule, "poll_job", "poll_job"), status(rule, "poll_job")] == ["pass", "fail"]


@pytest.mark.parametrize("order", ["strict", "in_order", "any"])
def test_a_mismatch_names_the_step_the_tool_the_argument_and_both_values(order):
    wanted = [{"name": "find_room", "arguments": {"floor": 2}}, {"name": "book_room", "arguments": {"hours": 1}}]
    (finding,) = decide(
        tool_sequence("r", wanted, order), call("find_room", floor=2), call("book_room", hours=5)
    ).findings
    assert (finding.where, finding.path) == ("step 1", "/hours")
    assert finding.message == "book_room was called with hours = 5; it must be 1."


def test_each_order_agrees_with_trying_every_assignment():
    pick = random.Random(3)

    def calls(most):
        return [
            (pick.choice("ffg"), dict.fromkeys(pick.sample("abc", pick.randrange(3)), 1))
            for _ in range(pick.randint(1, most))
        ]

    for _ in range(300):
        wanted, made = calls(3), calls(5)
        choices = {
            "strict": [made] * (len(made) == len(wanted)),
            "in_order": itertools.combinations(made, len(wanted)),
            "any": itertools.permutations(made, len(wanted)),
        }
        for order, chosen in choices.items():
            fits = any(
                all(w[0] == m[0] and w[1].keys() <= m[1].keys() for w, m in zip(wanted, each, strict=True))
                for each in chosen
            )
            rule = tool_sequence("r", [{"name": name, "arguments": arguments} for name, arguments in wanted], order)
            assert status(rule, *(call(name, **arguments) for name, arguments in made)) == ("pass" if fits else "fail")


def test_a_sequence_can_forbid_extras_ignore_tools_and_come_from_the_context():
    assert status(tool_sequence("r", ["a"], "any", allow_extra=False), "a", "b") == "fail"
    assert status(tool_sequence("r", ["a"], ignore="think"), "think", "a") == "pass"
    assert status(tool_sequence("r", [{"name": "a", "arguments": {}}], exact_arguments=True), call("a", x=1)) == "fail"
    contexts = [{"want": ["a"]}, {"want": ["b"]}, {"want": 7}, {}]
    found = [status(tool_sequence("r", from_context="want"), "a", context=each) for each in contexts]
    assert found == ["pass", "fail", "abstain", "abstain"]


@pytest.mark.parametrize(
    ("wanted", "got", "equal"),
    [
        (1, 1.0, True),
        (1, True, False),
        (1, "1", False),
        (None, 0, False),
        ([1, 2], [2, 1], False),
        ({"a": 1}, {"a": 1, "b": 2}, True),
    ],
)
def test_arguments_are_compared_as_json_values(wanted, got, equal):
    assert (status(tool_called("r", "f", {"x": wanted}), call("f", x=got)) == "pass") is equal
    assert (status(tool_not_called("r", "f", {"x": wanted}), call("f", x=got)) == "fail") is equal


def test_tools_may_be_one_or_several():
    assert [status(tool_called("r", ["a", "b"]), *made) for made in ("ab", "a")] == ["pass", "fail"]
    assert [status(tool_not_called("r", ["a", "b"]), *made) for made in ("c", "cb")] == ["pass", "fail"]
    assert [status(checks.allowed_tools("r", "a"), *made) for made in ("aa", "ab")] == ["pass", "fail"]
    assert [status(checks.tool_call_count("r", ["a", "b"], 2, 3), *made) for made in ("ac", "ab", "abab")] == [
        "fail",
        "pass",
        "fail",
    ]
    assert [status(tool_order("r", ["a", "b"]), *made) for made in ("acb", "bab", "a")] == ["pass", "fail", "fail"]


def test_a_schema_finding_gives_the_value_but_no_personal_data():
    rule = tool_arguments("r", "pay", {"properties": {"amount": {"maximum": 50}, "note": {"maxLength": 5}}})
    assert status(rule, call("pay", amount=50), call("other", amount=99)) == "pass"
    amount, note = decide(rule, user("Hi"), call("pay", amount=99, note="card 4111 1111 1111 1111")).findings
    assert (amount.where, "amount = 99" in amount.message, "50" in amount.message) == ("step 1", True, True)
    assert "card ****" in note.message
    assert "1111" not in note.message


def test_a_condition_sees_the_arguments_and_only_earlier_results():
    rule = tool_condition("r", "refund", 'any(output["amount"] <= o["total"] for o in results.get("order", []))')
    order = call("order", '{"total": 0.3}')
    assert status(rule, order, call("refund", amount=0.3)) == "pass"
    assert status(rule, call("refund", amount=0.3), order) == "fail"
    for wrong in (call("refund", amount=0.31), call("refund"), call("refund", amount="0.1")):
        assert [each.where for each in decide(rule, order, wrong).findings] == ["step 1"]


@pytest.mark.parametrize(
    "rule",
    [tool_arguments("r", "f", {}), tool_condition("r", "f", "len(output) >= 0"), tool_called("r", "f", {"a": 1})],
)
def test_broken_arguments_fail_and_unlogged_ones_abstain(rule):
    assert status(rule, Step(kind="tool", name="f", arguments='{"a": ')) == "fail"
    assert status(rule, Step(kind="tool", name="f")) == "abstain"


def test_a_result_whose_call_was_not_logged_could_be_any_tools():
    assert status(tool_not_called("r", "refund"), Step(kind="tool", result="ok")) == "abstain"


def test_every_check_abstains_without_a_trace():
    rules = [
        *(make("r", "a") for make in (tool_called, tool_not_called, checks.allowed_tools, checks.user_confirmed)),
        *(make("r", ["a", "b"]) for make in (tool_order, tool_sequence)),
        *(make("r", 1) for make in (checks.latency, checks.token_limit)),
        *(make() for make in (checks.no_loops, checks.no_tool_errors, checks.one_action_per_turn)),
        checks.tool_call_count(maximum=1),
        checks.preceded_by("r", "a", "b"),
        tool_arguments("r", "a", {}),
        tool_condition("r", "a", "len(output) > 0"),
    ]
    assert {check("Hi", rubric("r", rule)).results[0].status for rule in rules} == {"abstain"}


@pytest.mark.parametrize(
    "build",
    [
        lambda: tool_not_called("r", []),
        lambda: tool_order("r", ["a"]),
        lambda: tool_sequence("r"),
        lambda: tool_sequence("r", [], "any"),
        lambda: tool_sequence("r", [{"name": "a", "argumnts": {}}]),
        lambda: tool_arguments("r", "a", {"maximun": 1}),
        lambda: rubric("t", tool_condition("r", "a", "reslts")),
        lambda: checks.tool_call_count("r", "a"),
        lambda: checks.preceded_by("r", "a"),
        lambda: checks.latency("r", 0),
    ],
)
def test_a_rule_that_would_check_nothing_is_refused(build):
    with pytest.raises(RulewrightError):
        build()
