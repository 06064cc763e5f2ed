import pytest
from tests.trajectory.runs import says, user

from rulewright import Checker, Trace
from rulewright.checks import forbidden_terms, pii_free


def verdict(rule, *turns):
    steps = [step for turn in turns for step in (user("Go on."), says(turn))]
    return Checker(rule).trace(Trace(steps=tuple(steps), output=turns[-1]))


@pytest.mark.parametrize(
    ("earlier", "outcome"),
    [('{"answer": "dana@example.com"}', "fail"), ('{"to": "dana@example.com"}', "pass"), ("One moment.", "pass")],
)
def test_a_ban_on_a_field_reads_that_field_in_every_turn(earlier, outcome):
    found = verdict(pii_free(at="$.answer"), earlier, '{"answer": "Bye."}')
    assert found.outcome == outcome
    assert all((each.findings[0].where, each.findings[0].path) == ("step 1", "/answer") for each in found.failures)


@pytest.mark.parametrize(("earlier", "outcome"), [("A refund is guaranteed.", "fail"), ("Sun is guaranteed.", "pass")])
def test_a_ban_with_a_condition_reads_the_turns_that_meet_it(earlier, outcome):
    rule = forbidden_terms("promise", ["guaranteed"], when='"refund" in text')
    assert verdict(rule, earlier, "Bye.").outcome == outcome
