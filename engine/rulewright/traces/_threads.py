"""Passing the open trace to other threads. Python does not, and a tool that ran there would escape every rule."""

import functools
import threading
from collections.abc import Callable
from typing import Any

from rulewright._core.trace import Attempt, current_attempt
from rulewright.traces._recorder import NOWHERE, Place, current, place


@functools.cache
def follow_threads() -> None:
    """From now on, a thread or a pool's job belongs to the trace that starts it. No other context is passed on."""
    from concurrent.futures import ThreadPoolExecutor

    start = threading.Thread.start
    submit: Callable[..., Any] = ThreadPoolExecutor.submit

    @functools.wraps(start)
    def start_inside(thread: threading.Thread) -> None:
        if _is_recording():
            vars(thread)["run"] = _carried(thread.run)
        start(thread)

    @functools.wraps(submit)
    def submit_inside(pool: ThreadPoolExecutor, job: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        if not _is_recording():
            return submit(pool, job, *args, **kwargs)
        # This may start a worker, which will go on to serve other traces.
        return _run_at(NOWHERE, None, submit, pool, _carried(job), *args, **kwargs)

    threading.Thread.start = start_inside  # type: ignore[method-assign, assignment]
    ThreadPoolExecutor.submit = submit_inside  # type: ignore[method-assign, assignment]


def _is_recording() -> bool:
    return current().recording is not None or current_attempt.get() is not None


def _carried(function: Callable[..., Any]) -> Callable[..., Any]:
    return functools.partial(_run_at, current(), current_attempt.get(), function)


def _run_at(here: Place, attempt: Attempt | None, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    place_token = place.set(here)
    attempt_token = current_attempt.set(attempt)
    try:
        return function(*args, **kwargs)
    finally:
        place.reset(place_token)
        current_attempt.reset(attempt_token)
