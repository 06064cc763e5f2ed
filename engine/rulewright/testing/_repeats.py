"""`@statistical`: run a test many times, and judge it by how often it passes."""

import functools
import inspect
import sys
import warnings
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, TypeVar, cast, overload

from rulewright._core.errors import RulewrightError
from rulewright._core.trace import Attempt, current_attempt
from rulewright.testing._rates import Causes, PassRate

F = TypeVar("F", bound=Callable[..., Any])


@overload
def statistical(n: F) -> F: ...
@overload
def statistical(
    n: int = 10, threshold: float = 0.9, *, max_tokens: int | None = None, stop_early: bool = True
) -> Callable[[F], F]: ...
def statistical(n: Any = 10, threshold: float = 0.9, *, max_tokens: int | None = None, stop_early: bool = True) -> Any:
    """Run a test several times, and pass it if enough runs pass. The test's `pass_rates` holds its latest `PassRate`.

    Args:
        n: The most runs.
        threshold: The share of the `n` runs that has to pass, from 0 to 1.
        max_tokens: No run begins after this many tokens have been spent. A test that is undecided by then fails.
        stop_early: Stop once the other runs could not change the outcome.

    Example:
        from rulewright import check
        from rulewright.checks import word_count
        from rulewright.testing import statistical

        @statistical(n=10, threshold=0.9)
        def test_the_reply_is_short():
            assert check("It ships today.", word_count(maximum=5))
    """
    if callable(n):
        return statistical()(n)
    _validate(n, threshold, max_tokens)

    def decorate(test: F) -> F:
        if not inspect.isroutine(test) or inspect.isgeneratorfunction(test) or inspect.isasyncgenfunction(test):
            raise RulewrightError("@statistical goes on a test function that does not yield.", code="testing.option")
        latest: list[PassRate] = []

        def trials() -> _Trials:
            return _Trials(PassRate(n=n, threshold=threshold), max_tokens, stop_early, latest)

        def plain(*args: Any, **kwargs: Any) -> None:
            __tracebackhide__ = True
            for trial in trials():
                with trial:
                    _require_no_answer(test(*args, **kwargs))

        async def coroutine(*args: Any, **kwargs: Any) -> None:
            __tracebackhide__ = True
            for trial in trials():
                with trial:
                    _require_no_answer(await test(*args, **kwargs))

        wrapper = functools.wraps(test)(coroutine if inspect.iscoroutinefunction(test) else plain)
        vars(wrapper)["pass_rates"] = latest
        return cast(F, wrapper)

    return decorate


class _Trials:
    """Gives a context for each run, and raises after the last if too few passed."""

    def __init__(self, rate: PassRate, max_tokens: int | None, stop_early: bool, latest: list[PassRate]) -> None:
        self._rate = rate
        self._max_tokens = max_tokens
        self._stop_early = stop_early
        self._latest = latest
        self._causes = Causes()
        self._first_failure: BaseException | None = None

    def __iter__(self) -> Iterator[AbstractContextManager[None]]:
        __tracebackhide__ = True
        rate = self._rate
        while rate.runs < rate.n and rate.stop_reason == "completed":
            if self._stop_early and rate.is_certain:
                rate.stop_reason = "certain"
            elif self._max_tokens is not None and rate.tokens >= self._max_tokens:
                rate.stop_reason = "token_budget"
            else:
                yield self._trial()
        self._latest[:] = [rate]
        if self._max_tokens is not None and not rate.tokens:
            warnings.warn("No run recorded any tokens, so max_tokens capped nothing.", stacklevel=3)
        if not rate.passed:
            raise AssertionError(str(rate)) from self._first_failure

    @contextmanager
    def _trial(self) -> Iterator[None]:
        __tracebackhide__ = True
        attempt = Attempt()
        token = current_attempt.set(attempt)
        try:
            yield
            self._rate.passes += 1
        except BaseException as error:
            if not _is_failure(error):
                raise
            self._rate.causes[self._causes.name(error)] += 1
            self._first_failure = self._first_failure or error
        finally:
            current_attempt.reset(token)
        self._rate.runs += 1
        self._rate.tokens += sum((step.prompt_tokens or 0) + (step.completion_tokens or 0) for step in attempt.steps)


def _is_failure(error: BaseException) -> bool:
    """Skipping, an expected failure and an interrupt end the whole test."""
    if (unittest := sys.modules.get("unittest")) and isinstance(error, unittest.SkipTest):
        return False
    if pytest := sys.modules.get("pytest"):
        if isinstance(error, pytest.xfail.Exception | pytest.exit.Exception):
            return False
        if isinstance(error, pytest.fail.Exception):
            return True
    return isinstance(error, Exception)


def _require_no_answer(returned: Any) -> None:
    __tracebackhide__ = True
    if inspect.iscoroutine(returned):
        returned.close()
        raise AssertionError("The test returned a coroutine, which did not run. Write it with async def.")
    if isinstance(returned, Awaitable | Generator | AsyncGenerator):
        raise AssertionError(f"The test returned a {type(returned).__name__}, whose assertions were not waited for.")
    if returned is not None and not returned:
        raise AssertionError(f"The test returned {returned!r}.")


def _validate(n: int, threshold: float, max_tokens: int | None) -> None:
    for name, value in {"n": n, "max_tokens": 1 if max_tokens is None else max_tokens}.items():
        if type(value) is not int or value < 1:
            raise RulewrightError(f"{name} is a whole number from 1 up, not {value!r}.", code="testing.option")
    if type(threshold) not in (int, float) or not 0 < threshold <= 1:
        message = f"threshold is above 0 and at most 1, not {threshold!r}."
        raise RulewrightError(message, code="testing.option", hint="For 90%, pass 0.9.")
