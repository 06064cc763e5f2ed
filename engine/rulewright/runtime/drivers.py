"""Carrying out the loop's steps, with and without an event loop."""

import contextlib
import contextvars
import inspect
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from rulewright.core.errors import RulewrightError
from rulewright.core.run import Event, Run
from rulewright.core.trace import attempt_steps
from rulewright.runtime.loop import END, Ask, Close, Loop, OutOfTime, Read, Work

if TYPE_CHECKING:
    from concurrent.futures import Future

OnEvent = Callable[[Event], object] | None


class Driver:
    def __init__(self, loop: Loop, agent: Callable[..., Any], on_event: OnEvent) -> None:
        if not callable(agent):
            raise RulewrightError(
                f"The agent must be a function of the request, not {type(agent).__name__}.",
                code="agent.type",
                hint="To check a reply that you already have, use check().",
            )
        seconds = loop.budget.max_seconds
        self.steps, self.agent, self.on_event = loop.steps(), agent, on_event
        self.deadline = None if seconds is None else time.monotonic() + seconds
        # One context for all of the agent's calls: a generator may set a variable in one chunk and reset it later.
        self.context = contextvars.copy_context()

    def seconds_left(self) -> float | None:
        if self.deadline is None:
            return None
        left = self.deadline - time.monotonic()
        if left <= 0:
            raise OutOfTime
        return left

    def blocking(self, step: Ask | Read | Close | Work) -> Callable[[], Any]:
        match step:
            case Work():
                return partial(contextvars.copy_context().run, step.function)
            case Ask():
                self.context.run(attempt_steps.set, step.steps)
                return partial(self.context.run, self.agent, step.request)
            case Read():
                return partial(self.context.run, next, step.stream, END)
            case Close():
                return partial(self.context.run, _close, step.stream)


class SyncDriver(Driver):
    def run(self) -> Run:
        resume: Callable[[Any], Any] = self.steps.send
        value: Any = None
        while True:
            try:
                step = resume(value)
            except StopIteration as finished:
                run: Run = finished.value
                return run
            resume, value = self.steps.send, None
            if not isinstance(step, Event):
                try:
                    value = self._perform(step)
                except (Exception, OutOfTime) as error:
                    resume, value = self.steps.throw, error
            elif self.on_event:
                _refuse_async(self.on_event(step), "on_event")

    def _perform(self, step: Ask | Read | Close | Work) -> Any:
        if isinstance(step, Read) and isinstance(step.stream, AsyncIterator):
            raise _needs_averify("The agent")
        left = self.seconds_left()
        if left is None:
            value = self.blocking(step)()
        else:
            future = _in_thread(self.blocking(step))
            try:
                future.exception(left)
            except TimeoutError:
                _close_when_done(future, step)
                raise OutOfTime from None
            value = future.result()
        return _refuse_async(value, "The agent") if isinstance(step, Ask) else value


class AsyncDriver(Driver):
    async def run(self) -> Run:
        resume: Callable[[Any], Any] = self.steps.send
        value: Any = None
        while True:
            try:
                step = resume(value)
            except StopIteration as finished:
                run: Run = finished.value
                return run
            resume, value = self.steps.send, None
            if not isinstance(step, Event):
                try:
                    value = await self._perform(step)
                except (Exception, OutOfTime) as error:
                    resume, value = self.steps.throw, error
            elif self.on_event and inspect.isawaitable(pending := self.on_event(step)):
                await pending

    async def _perform(self, step: Ask | Read | Close | Work) -> Any:
        import asyncio

        self.seconds_left()
        if isinstance(step, Read) and isinstance(step.stream, AsyncIterator):
            return await self._in_time(anext(step.stream, END))
        if isinstance(step, Close) and isinstance(step.stream, AsyncIterator):
            return await self._in_time(_aclose(step.stream))
        if isinstance(step, Ask) and _is_async(self.agent):
            value = self.blocking(step)()
        elif self.deadline is None:
            value = await asyncio.to_thread(self.blocking(step))
        else:
            future = _in_thread(self.blocking(step))
            try:
                value = await self._in_time(asyncio.wrap_future(future))
            except OutOfTime:
                _close_when_done(future, step)
                raise
        return await self._in_time(value) if isinstance(step, Ask) and inspect.isawaitable(value) else value

    async def _in_time(self, pending: Awaitable[Any]) -> Any:
        import asyncio

        if self.deadline is None:
            # Awaited in place: a stream may hold a cancel scope, which must stay in one task.
            token = attempt_steps.set(self.context.get(attempt_steps))
            try:
                return await pending
            finally:
                attempt_steps.reset(token)
        task = asyncio.get_running_loop().create_task(_awaited(pending), context=self.context)
        try:
            # Not wait_for, which would go on waiting for an agent that ignores its cancellation.
            await asyncio.wait([task], timeout=max(self.deadline - time.monotonic(), 0))
            if not task.done():
                raise OutOfTime
        finally:
            task.cancel()
        return task.result()


def _in_thread(function: Callable[[], Any]) -> "Future[Any]":
    """A daemon thread, not a pool's: one that hangs must not keep the program from ending."""
    from concurrent.futures import Future

    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=work, name="rulewright-agent", daemon=True).start()
    return future


def _close_when_done(future: "Future[Any]", step: object) -> None:
    if isinstance(step, Read):
        future.add_done_callback(lambda _: _close(step.stream))


def _close(stream: Any) -> None:
    with contextlib.suppress(Exception):  # The reply is settled; a stream that closes badly does not change it.
        stream.close()


async def _aclose(stream: Any) -> None:
    with contextlib.suppress(Exception):
        await stream.aclose()


async def _awaited(pending: Awaitable[Any]) -> Any:
    return await pending


def _is_async(agent: Callable[..., Any]) -> bool:
    candidates = (agent, type(agent).__call__)
    return any(inspect.iscoroutinefunction(each) or inspect.isasyncgenfunction(each) for each in candidates)


def _refuse_async(value: Any, who: str) -> Any:
    if hasattr(value, "__await__"):
        _close(value)
        raise _needs_averify(who)
    return value


def _needs_averify(who: str) -> RulewrightError:
    message = f"{who} is async: it returned a coroutine or an async stream."
    return RulewrightError(message, code="agent.async", hint="Use `await averify(...)`.")
