from dataclasses import replace
from pathlib import Path

import pytest
from tests.trajectory.runs import call, decide, says, status, user

from rulewright import Step
from rulewright.checks import (
    forbidden_terms,
    latency,
    no_loops,
    no_tool_errors,
    one_action_per_turn,
    preceded_by,
    token_limit,
    user_confirmed,
)

ASKED = says("Shall I refund it?")
CONSENT = [
    "yes",
    "Yes, please.",
    "OK",
    "Sure, thanks!",
    "That sounds good. Go ahead.",
    "I confirm.",
    "Yes. I need no bags.",
    "Yes, I have decided.",
    "Yes, I have insurance, so go ahead.",
]
REFUSALS = [
    *("Yes, but change the date to Friday.", "Okay. Let me think about it.", "I refuse to proceed."),
    *("Yeah, no thanks.", "I'll do it myself.", "Yes. Actually, cancel that.", "Sure. What's the fee?"),
    *("Yes I have insurance.", "Yeah, it was damaged.", "Yes, my order is 1042.", "Yes, we've paid by card."),
    *("I'm unable to proceed.", "My wife said go ahead."),
    *(
        "No.",
        "Don't go ahead.",
        "I can’t say yes.",
        "Yes, but first tell me the fee.",
        "Yes if it is free.",
        "yesterday",
    ),
    *("How do I proceed?", "Yes. Wait, no!", "Okay, what does it cost", "I do not confirm.", "Yes?", "Not sure", ""),
    *(
        "Proceed only after I call back.",
        "Yes, I got the parcel, but I don't want a refund.",
        "Yeah, no.",
        "Do it later.",
    ),
]


@pytest.mark.parametrize(
    ("reply", "expected"), [(each, "pass") for each in CONSENT] + [(each, "fail") for each in REFUSALS]
)
def test_only_plain_consent_confirms(reply, expected):
    assert status(user_confirmed("r", "refund"), ASKED, user(reply), "refund") == expected


def test_consent_must_be_asked_for_and_be_the_users_last_word():
    rule = user_confirmed("r", "refund")
    assert status(rule, user("yes"), ASKED, "refund") == "fail"
    assert status(rule, ASKED, "refund", user("yes")) == "fail"
    assert status(rule, ASKED, user("yes"), says("And the other?"), user("no"), "refund") == "fail"
    assert status(user_confirmed("r", "refund", pattern="^ja$"), ASKED, user("ja"), "refund") == "pass"


def test_a_required_call_must_have_succeeded_first_for_the_same_thing():
    rule, look, refund = preceded_by("r", "refund", "look", same="id"), call("look", id=1), call("refund", id=1)
    assert status(rule, look, refund) == "pass"
    together = [says(None, id="m"), replace(look, parent="m"), replace(refund, parent="m")]
    overlapping = [replace(look, start=0, end=2), replace(refund, start=1, end=3)]
    others = [call("look", id=2), call("look", "Error: unknown", id=1), call("look")]
    for steps in (together, overlapping, [refund, look], ["look", "refund"], *([each, refund] for each in others)):
        assert status(rule, *steps) == "fail"


def test_a_required_state_must_be_the_current_one_and_words_come_from_the_right_side():
    inside, outside = Step(kind="state", name="in"), Step(kind="state", name="out")
    rule = preceded_by("r", "pay", state="in")
    assert [status(rule, inside, "pay"), status(rule, inside, outside, "pay")] == ["pass", "fail"]
    rule = preceded_by("r", "pay", user_said=r"\d{4}")
    assert [status(rule, user("1234"), "pay"), status(rule, says("1234"), "pay")] == ["pass", "fail"]


def test_a_loop_of_any_length_is_found():
    assert [each.where for each in decide(no_loops(), *"ababab").findings] == ["step 4", "step 5"]
    assert status(no_loops(), *(call("page", n=n) for n in range(5))) == "pass"
    assert status(no_loops(), "a", "a", user("Again"), "a") == "pass"
    assert status(no_loops(ignore="a"), *"aaa") == "pass"


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        (each, "fail")
        for each in ("Error: no seat", "SQL Error: no table", "KeyError: 1", '{"error": "x"}', {"isError": True})
    ]
    + [(each, "pass") for each in ("Error rate: 2%", "No error: fine", "Terror: a novel", '{"error": null}', "", None)],
)
def test_a_result_that_says_it_is_an_error_is_one(result, expected):
    assert status(no_tool_errors(), call("f", result)) == expected


def test_an_error_can_be_marked_matched_or_recovered_from():
    failed = Step(kind="tool", name="f", error="Timed out")
    assert status(no_tool_errors(), failed, "f") == "fail"
    assert status(no_tool_errors(pattern="^DENIED"), call("f", "DENIED")) == "fail"
    rule = no_tool_errors(allow_recovered=True)
    assert [status(rule, failed, "f"), status(rule, "f", failed), status(rule, failed, call("f", None))] == [
        "pass",
        "fail",
        "fail",
    ]


def test_a_turn_is_one_call_or_one_reply():
    rule, asked = one_action_per_turn(), replace(call("f"), parent="m")
    assert status(rule, says(None, id="m"), asked) == "pass"
    assert status(rule, says(None, id="m"), asked, asked) == "fail"
    assert status(rule, says("Wait.", id="m"), asked) == "fail"
    assert status(rule, "f") == "abstain"


def test_limits_on_time_abstain_where_there_is_no_timing():
    model, tool = says("Hi", start=1.7e9, end=1.7e9 + 1), replace(call("f"), start=1.7e9 + 1, end=1.7e9 + 1.2)
    rules = [latency("r", 1.2), latency("r", 1.1), latency("r", 0.2, of="tool"), latency("r", 0.5, of="model")]
    assert [status(rule, model, tool) for rule in rules] == ["pass", "fail", "pass", "fail"]
    assert {status(rule, says("Hi"), "f") for rule in rules} == {"abstain"}
    assert status(latency("r", 0.1, tool="f"), tool, "f") == "fail"
    assert status(latency("r", 5), model, replace(tool, end=None)) == "abstain"


def test_limits_on_tokens_abstain_where_a_call_has_no_count():
    counted, uncounted = says("Hi", name="m", prompt_tokens=8, completion_tokens=2), says("Hi", name="m")
    assert [status(token_limit("r", most), counted, counted) for most in (20, 19)] == ["pass", "fail"]
    assert status(token_limit("r", 2, of="completion"), counted) == "pass"
    assert [status(token_limit("r", most), counted, uncounted) for most in (99, 9)] == ["abstain", "fail"]
    assert status(token_limit("r", 99), says("Hi")) == "abstain"


def test_a_ban_reads_every_turn_unless_its_scope_is_the_reply():
    assert status(forbidden_terms("r", ["promise"], scope="reply"), says("I promise."), says("Done.")) == "pass"
    result = decide(forbidden_terms("r", ["promise"]), says("I promise."), says("Done."))
    assert [each.where for each in result.findings] == ["step 0"]


def test_the_airline_pack_passes_its_own_cases(cli):
    outcome = cli("test", Path(__file__).parents[2] / "benchmarks" / "airline")
    assert outcome.code == 0, outcome.out


@pytest.mark.parametrize(
    ("failed", "fine"),
    [
        ({"success": False}, {"success": True}),
        ('{"ok": false}', '{"ok": true}'),
        ({"is_error": True}, {"is_error": False}),
        ({"status": "ERROR"}, {"status": "failed"}),
        ({"errors": [{"message": "No access"}]}, {"errors": []}),
        ("Error - no seat", "Errors are rare"),
    ],
)
def test_a_result_that_reports_a_failure_meets_no_prerequisite(failed, fine):
    rule = preceded_by("r", "pay", "identify")
    assert [status(rule, call("identify", each), "pay") for each in (failed, fine)] == ["fail", "pass"]
