"""Carrying out the loop's steps, with and without an event loop."""

import contextvars
import inspect
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from rulewright._core.callables import is_a, is_async
from rulewright._core.errors import RulewrightError
from rulewright._core.run import Event, Run
from rulewright._core.trace import current_attempt
from rulewright._runtime.draft import aclose_source, close_source
from rulewright._runtime.retry_loop import END, Action, Ask, Close, Loop, OutOfTime, Read, Work

if TYPE_CHECKING:
    from concurrent.futures import Future

    from rulewright._runtime.worker import Worker

OnEvent = Callable[[Event], object] | None


class Driver:
    def __init__(self, loop: Loop, agent: Callable[..., Any], on_event: OnEvent) -> None:
        if not callable(agent):
            raise RulewrightError(
                f"The agent must be a function of the request, not {type(agent).__name__}.",
                code="agent.type",
                hint="To check a reply that you already have, use check().",
            )
        if on_event is not None and not callable(on_event):
            raise RulewrightError("on_event must be a function that takes an Event.", code="usage")
        seconds = loop.budget.max_seconds
        self.steps = loop.steps(events=on_event is not None)
        self.agent = agent
        self.on_event = on_event
        self.deadline = None if seconds is None else time.monotonic() + seconds
        # One context for all of the agent's calls: a generator may set a variable in one chunk and reset it later.
        self.context = contextvars.copy_context()
        self.worker: Worker | None = None
        self.open_stream: Any = None

    def seconds_left(self) -> float:
        left = (self.deadline or 0) - time.monotonic()
        if left <= 0:
            raise OutOfTime
        return left

    def in_worker(self, step: Action) -> "Future[Any]":
        from rulewright._runtime.worker import Worker

        if isinstance(step, Read | Close):
            self.open_stream = step.stream if isinstance(step, Read) else None
        self.seconds_left()
        self.worker = self.worker or Worker()
        return self.worker.submit(self.blocking(step))

    def release(self) -> None:
        """Let the worker end, closing an abandoned stream whenever that stops hanging."""
        if self.worker:
            self.worker.submit(self.blocking(Close(self.open_stream)))
            self.worker.stop()

    def blocking(self, step: Action) -> Callable[[], Any]:
        if isinstance(step, Work):
            return partial(contextvars.copy_context().run, step.function)
        if isinstance(step, Ask):
            self.context.run(current_attempt.set, step.attempt)
            return partial(self.context.run, _call_agent, self.agent, step.request)
        if isinstance(step, Read):
            return partial(self.context.run, next, step.stream, END)
        return partial(self.context.run, close_source, step.stream)


class SyncDriver(Driver):
    def run(self) -> Run:
        resume: Callable[[Any], Any] = self.steps.send
        value: Any = None
        reading = None
        try:
            while True:
                step = resume(value)
                resume = self.steps.send
                value = None
                if not isinstance(step, Event):
                    reading = step.stream if isinstance(step, Read) else None
                    try:
                        value = self._perform(step)
                    except (Exception, OutOfTime) as error:
                        resume = self.steps.throw
                        value = error
                    continue
                if self.on_event:
                    _refuse_async(self.on_event(step), "on_event")
                if step.run is not None:
                    return step.run
        finally:
            if reading is not None and not self.worker:  # on_event raised, as it may when its reader has left.
                self.blocking(Close(reading))()
            self.release()

    def _perform(self, step: Action) -> Any:
        if isinstance(step, Read) and isinstance(step.stream, AsyncIterator):
            raise _needs_averify("The agent")
        if self.deadline is None:
            value = self.blocking(step)()
        else:
            future = self.in_worker(step)
            try:
                future.exception(self.seconds_left())
            except TimeoutError:
                raise OutOfTime from None
            value = future.result()
        return _refuse_async(value, "The agent") if isinstance(step, Ask) else value


class AsyncDriver(Driver):
    overdue = False
    outcome: Run | None = None

    async def run(self) -> Run:
        import asyncio

        if self.deadline is None:
            return await self._drive(self.steps.send, None)
        # One task for the whole loop, since a stream's cancel scope must stay in the task that opened it.
        task = asyncio.ensure_future(self._drive(self.steps.send, None))
        try:
            # Not wait_for, which would go on waiting for an agent that ignores its cancellation.
            await asyncio.wait([task], timeout=self.deadline - time.monotonic())
        finally:
            self.overdue = task.cancel()
            self.release()
        if not self.overdue:
            return task.result()
        return self.outcome if self.outcome is not None else await self._drive(self.steps.throw, OutOfTime())

    async def _drive(self, resume: Callable[[Any], Any], value: Any) -> Run:
        import asyncio

        overdue = self.overdue
        reading = None
        while self.overdue == overdue:
            step = resume(value)
            resume = self.steps.send
            value = None
            if not isinstance(step, Event):
                reading = step.stream if isinstance(step, Read) else None
                try:
                    value = await self._perform(step)
                except (Exception, OutOfTime) as error:
                    resume = self.steps.throw
                    value = error
                continue
            self.outcome = step.run
            try:
                if self.on_event and inspect.isawaitable(pending := self.on_event(step)):
                    await pending
            except BaseException:
                if reading is not None and (isinstance(reading, AsyncIterator) or not self.worker):
                    await aclose_source(reading)
                raise
            if step.run is not None:
                return step.run
        raise asyncio.CancelledError  # The agent swallowed it, and the loop has been finished without this task.

    async def _perform(self, step: Action) -> Any:
        import asyncio

        if self.deadline is not None:
            self.seconds_left()
        if isinstance(step, Read | Close) and isinstance(step.stream, AsyncIterator):
            return await self._recorded(
                anext(step.stream, END) if isinstance(step, Read) else aclose_source(step.stream)
            )
        if isinstance(step, Ask) and (is_async(self.agent) or is_a(inspect.isasyncgenfunction, self.agent)):
            value = self.blocking(step)()
        elif self.deadline is None:
            value = await asyncio.to_thread(self.blocking(step))
        else:
            value = await asyncio.wrap_future(self.in_worker(step))
        return await self._recorded(value) if isinstance(step, Ask) and inspect.isawaitable(value) else value

    async def _recorded(self, pending: Awaitable[Any]) -> Any:
        token = current_attempt.set(self.context.get(current_attempt))
        try:
            return await pending
        finally:
            current_attempt.reset(token)


def _call_agent(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except StopIteration as stop:  # As from next() on a used-up script. A future cannot carry it.
        raise RuntimeError("StopIteration") from stop


def _refuse_async(value: Any, who: str) -> Any:
    if hasattr(value, "__await__"):
        close_source(value)
        raise _needs_averify(who)
    return value


def _needs_averify(who: str) -> RulewrightError:
    message = f"{who} is async: it returned a coroutine or an async stream."
    return RulewrightError(message, code="agent.async", hint="Use `await averify(...)`.")
