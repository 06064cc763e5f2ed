import asyncio
import contextlib
import itertools
from fractions import Fraction

import pytest

from rulewright import AgentResponse, RulewrightError
from rulewright.testing import MockToolkit, PassRate, statistical


def rated(test, **options):
    """Whether the decorated test passed, and its PassRate."""
    wrapped, passed = statistical(**options)(test), False
    with contextlib.suppress(AssertionError):
        if coroutine := wrapped():
            asyncio.run(coroutine)
        passed = True
    return passed, wrapped.pass_rates[0]


def scripted(outcomes):
    left = iter(outcomes)

    def test():
        assert next(left)

    return test


@pytest.mark.parametrize("threshold", ["0.2", "0.5", "0.6", "1"])
def test_stopping_early_never_changes_the_outcome(threshold):
    for outcomes in itertools.product([True, False], repeat=5):
        expected = Fraction(sum(outcomes), 5) >= Fraction(threshold)
        assert rated(scripted(outcomes), n=5, threshold=float(threshold))[0] is expected


def test_it_stops_as_soon_as_the_outcome_is_certain():
    assert rated(scripted([True] * 10))[1].runs == 9
    assert rated(scripted([False] * 10))[1].runs == 2
    assert rated(scripted([False] * 10), stop_early=False)[1].runs == 10


def test_a_threshold_is_not_raised_by_rounding():
    assert [PassRate(n=100, threshold=k / 100).needed for k in range(1, 101)] == list(range(1, 101))


@pytest.mark.parametrize(("passes", "interval"), [(9, (0.5958, 0.9821)), (10, (0.7225, 1)), (0, (0, 0.2775))])
def test_the_interval_is_wilsons(passes, interval):
    assert PassRate(n=10, threshold=1, runs=10, passes=passes).interval == pytest.approx(interval, abs=1e-4)


def test_failures_are_grouped_by_cause_whatever_their_values():
    numbers = itertools.count(1)

    async def test():
        number = next(numbers)
        if number == 1:
            raise TimeoutError("slow")
        if number == 2:
            pytest.fail("gave up")
        toolkit = MockToolkit().mock("refund")
        result = await toolkit.arun_callable(lambda text, tools: tools["refund"]({"id": "x" * number}), "Go")
        result.assert_tool_called_with("refund", id="A-1")

    passed, rate = rated(test, n=5, stop_early=False)
    assert (passed, sorted(rate.causes.values())) == (False, [1, 1, 3])
    assert "3 x fail tool_called_with" in str(rate) and "1 x TimeoutError: slow" in str(rate)


def test_a_test_that_is_undecided_at_the_token_cap_fails():
    def test():
        MockToolkit().run_callable(lambda text, tools: AgentResponse("Hi", 30, 10), "Go")

    passed, rate = rated(test, max_tokens=100)
    assert (passed, rate.passes, rate.tokens, rate.stop_reason) == (False, 3, 120, "token_budget")


def test_a_cap_with_nothing_to_count_warns():
    with pytest.warns(UserWarning, match="capped nothing"):
        rated(lambda: None, max_tokens=100)


@pytest.mark.parametrize("test", [lambda: False, lambda: asyncio.sleep(0)])
def test_a_returned_failure_is_no_pass(test):
    assert not rated(test)[0]


@pytest.mark.parametrize("leave", [pytest.skip, pytest.xfail, pytest.exit])
def test_leaving_a_test_is_not_a_failed_run(leave):
    with pytest.raises(leave.Exception):
        statistical(lambda: leave("not now"))()


@pytest.mark.parametrize(
    "options", [{"n": 0}, {"n": 2.5}, {"n": True}, {"threshold": 90}, {"threshold": 0}, {"max_tokens": 0}]
)
def test_bad_options_are_refused(options):
    with pytest.raises(RulewrightError, match=next(iter(options))):
        statistical(**options)
