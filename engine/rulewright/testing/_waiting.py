"""Running a coroutine for a synchronous caller."""

import asyncio
import atexit
import contextvars
import threading
from collections.abc import Awaitable, Coroutine
from concurrent.futures import Future
from typing import TypeVar

from rulewright._core.errors import RulewrightError

T = TypeVar("T")

_local = threading.local()


def in_event_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def wait_for(awaitable: Awaitable[T], hint: str) -> T:
    """Every call in a thread uses one loop, because an agent's HTTP client keeps connections that belong to it."""
    __tracebackhide__ = True
    if in_event_loop():
        if isinstance(awaitable, Coroutine):
            awaitable.close()
        raise RulewrightError("An event loop is already running here.", code="testing.loop", hint=hint)
    if not hasattr(_local, "runner"):
        _local.runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        atexit.register(_local.runner.get_loop().close)
    runner: asyncio.Runner = _local.runner
    outcome: Future[T] = Future()  # An error that came this way has none of the loop's frames in its traceback.
    runner.run(_alone(awaitable, outcome), context=contextvars.copy_context())
    if (error := outcome.exception()) is not None:
        raise error
    return outcome.result()


async def _alone(awaitable: Awaitable[T], outcome: Future[T]) -> None:
    __tracebackhide__ = True
    try:
        outcome.set_result(await awaitable)
    except Exception as error:
        outcome.set_exception(error)
    finally:  # A task that is left behind must not wake up in another test.
        left = asyncio.all_tasks() - {asyncio.current_task()}
        for task in left:
            task.cancel()
        await asyncio.gather(*left, return_exceptions=True)
