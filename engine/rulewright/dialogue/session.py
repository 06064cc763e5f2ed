"""One user's conversation, a turn at a time."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass, replace
from typing import Any, Generic, Literal, TypeVar, cast

from rulewright.core import strictjson
from rulewright.core.callables import awaited
from rulewright.core.errors import RulewrightError
from rulewright.core.limits import limit, over_limit
from rulewright.core.trace import Trace
from rulewright.core.values import detach
from rulewright.dialogue import saving
from rulewright.dialogue.chat import Chat
from rulewright.dialogue.conversation import Conversation, Scope, logger
from rulewright.dialogue.declaring import invalid
from rulewright.dialogue.pausing import Activity, Approval, Pause, Stop
from rulewright.dialogue.prompting import UndecidedError
from rulewright.llm.endpoint import ModelError
from rulewright.traces import writer
from rulewright.traces.recorder import destination
from rulewright.traces.snapshots import snapshot

D = TypeVar("D")


@dataclass(frozen=True, slots=True)
class Turn:
    """What to show the user, and what the conversation waits for. `error` says why a fallback was sent."""

    messages: tuple[str, ...]
    state: str
    waiting: Literal["answer", "approval"] | None
    approval: Approval | None
    error: RulewrightError | None

    @property
    def text(self) -> str:
        return "\n".join(self.messages)


class Session(Generic[D]):
    """A conversation, made by `App.session` or `App.restore`. Its turns run one at a time, on one event loop."""

    def __init__(self, id: str, conversation: Conversation, interrupted: str | None = None) -> None:
        self.id = id
        self.interrupted = interrupted
        """After a restore and until a skill starts, the skill that had been paused and was lost."""
        self._conversation, self._plan = conversation, conversation.plan
        self._activity: Activity | None = None
        self._turns, self._in_turn, self._ended = asyncio.Lock(), False, False
        self._closing: asyncio.Task[None] | None = None
        self._timer: asyncio.TimerHandle | None = None
        with contextlib.suppress(RuntimeError):  # Outside an event loop, the clock starts with the first turn.
            self._start_timer()

    @property
    def data(self) -> D:
        return cast(D, self._conversation.data)

    @property
    def state(self) -> str:
        return self._conversation.state.name

    @property
    def closed(self) -> bool:
        """It takes no more messages: `close` was called, or it expired."""
        return self._closing is not None

    @property
    def history(self) -> list[dict[str, Any]]:
        """A copy of the chat messages. The model is shown the latest of them."""
        return [detach(message) for message in self._conversation.transcript.history]

    @property
    def trace(self) -> Trace:
        """The session so far. Its input is the first message, and its output the last text that was sent."""
        steps = tuple(replace(step) for step in self._conversation.transcript.steps)
        return Trace(
            id=self.id,
            input=next((step.text for step in steps if step.kind == "user"), None),
            output=next((step.text for step in reversed(steps) if step.kind == "model" and step.text), None),
            steps=steps,
            context=snapshot(self._conversation.context()),
        )

    def goto(self, state: str) -> None:
        """Move to `state`. A transition that was not declared raises `RulewrightError`."""
        self._conversation.goto(state)

    async def send(self, message: str) -> Turn:
        """Give the user's message to the reflexes, and then to the paused skill or a new one."""
        _require_message(message)
        async with self._turn():
            await self._settle()
            if await self._passes_reflexes(message):
                await self._settle()  # A skill whose question timed out meanwhile is running again.
                if (pause := self._pause) is None:
                    self._activity = Activity(self._route)
                elif pause.approval is not None:
                    self._conversation.say(self._plan.pending)
                elif pause.question is None:  # Otherwise it has not been asked yet, so this is not its answer.
                    pause.answer.set_result(message)
            return await self._end_of_turn()

    async def approve(self, id: str) -> Turn:
        """A person's yes to the `Approval` with this id. The call is gated once more before it runs."""
        return await self._answer(id, True)

    async def reject(self, id: str) -> Turn:
        """A person's no to the `Approval` with this id."""
        return await self._answer(id, False)

    def save(self) -> str:
        """The id, data, state and history as JSON. Of a paused skill, only the name can be saved."""
        if self._in_turn:
            raise RulewrightError("A turn is running.", code="session.busy", hint="Save once it has returned.")
        paused = self._activity.skill if self._activity and self._pause else self.interrupted
        return saving.save(self.id, self._conversation, paused)

    async def close(self) -> None:
        """Wait for a running turn, cancel a paused skill, call `on_close`, and have the app forget the session.

        Called by one of the session's own tools or skills, it returns at once, and all that happens after the turn.
        """
        if asyncio.current_task() in self._conversation.own_tasks:
            self._close_unattended()
            return
        if self._closing is None or self._closing.cancelled():
            self._closing = asyncio.create_task(self._close())
        if not self._closing.done():
            await asyncio.shield(self._closing)

    def _close_unattended(self) -> None:
        def report(closing: "asyncio.Task[None]") -> None:
            if not closing.cancelled() and (error := closing.exception()):
                logger.error("Session %r failed as it closed.", self.id, exc_info=error)

        if self._closing is None:
            self._closing = asyncio.create_task(self._close())
            self._closing.add_done_callback(report)

    async def _close(self) -> None:
        async with self._turns:
            if self._ended:
                return
            self._ended = True
            self._stop_timer()
            if self._activity and self._pause:
                self.interrupted = self._activity.skill
            try:
                await self._cancel()
                if file := destination(None):
                    writer.write(file, self.trace)
                with self._conversation.own_task():
                    if self._plan.on_close:
                        await awaited(self._plan.on_close(self))
            finally:
                # Last, or the id could be opened again from a store to which `on_close` has not written yet.
                del self._plan.sessions[self.id]

    @property
    def _pause(self) -> Pause | None:
        return self._activity.pause if self._activity else None

    @contextlib.asynccontextmanager
    async def _turn(self) -> AsyncIterator[None]:
        if asyncio.current_task() in self._conversation.own_tasks:
            message = "A session's own skill, reflex or tool cannot take a turn in it."
            raise RulewrightError(message, code="session.busy", hint="Do it once the turn has returned.")
        if self._closing and not self._closing.done():
            await asyncio.wait([self._closing])
        async with self._turns:
            if self._ended:
                hint = "Start another with app.session(), or restore a saved one."
                raise RulewrightError("The session is closed or has expired.", code="session.closed", hint=hint)
            self._require_same_loop()
            self._stop_timer()
            self._in_turn = True
            try:
                with self._conversation.own_task():
                    yield
            except asyncio.CancelledError:
                await self._cancel()  # Nobody is listening, so the skill must not go on acting.
                raise
            finally:
                self._in_turn = False
                self._start_timer()

    def _require_same_loop(self) -> None:
        """Otherwise the skill would start again, silently, at every answer."""
        if (activity := self._activity) and activity.task.get_loop() is not asyncio.get_running_loop():
            if activity.task.done():
                self._activity, self.interrupted = None, activity.skill
            message = f'The skill "{activity.skill}" was paused on another event loop.'
            hint = "Run all of a session's turns on one loop, and not each in an asyncio.run() of its own."
            raise RulewrightError(message, code="session.loop", hint=hint)

    async def _answer(self, id: str, approved: bool) -> Turn:
        async with self._turn():
            await self._settle()
            if (pause := self._pause) is None or pause.approval is None or pause.approval.id != id:
                hint = "Pass the id of the latest turn's approval. A restore or a stopped skill withdraws it."
                raise RulewrightError("No approval with this id is waiting.", code="session.approval", hint=hint)
            answer = "approved" if approved else "rejected"
            self._conversation.transcript.add(
                "system", name=answer, text=pause.approval.tool, arguments=snapshot(pause.approval.arguments)
            )
            pause.answer.set_result(approved)
            return await self._end_of_turn()

    async def _passes_reflexes(self, message: str) -> bool:
        conversation, passed = self._conversation, False
        before, conversation.message = conversation.message, message
        step = conversation.transcript.add("user", text=message)
        try:
            for reflex in self._plan.reflexes:
                await reflex(Chat(Scope(self, conversation)))
            passed = True
        except Stop as stop:
            if not stop.keep_skill:
                await self._cancel()
        except (UndecidedError, ModelError) as error:
            conversation.fall_back(error)
        finally:
            if not passed:
                conversation.message = before
                conversation.transcript.withhold(step)
        return passed

    async def _route(self, activity: Activity) -> None:
        skills = {name: skill for name, skill in self._plan.skills.items() if skill.runs_in(self.state)}
        if not self._plan.skills:
            raise invalid("The app has no skill to take a message.", "Add one with @app.skill.")
        chat: Chat[D] = Chat(Scope(self, self._conversation, activity, activity.root))
        try:
            if not skills:
                raise UndecidedError(f'No skill runs in the state "{self.state}".', code="dialogue.undecided")
            described = {name: skill.description for name, skill in skills.items()}
            activity.skill = await chat.choose("Which of these should handle the user's latest message?", described)
            self.interrupted = None
            with self._conversation.own_task():
                await skills[activity.skill](chat)
        except Stop:
            pass
        except (UndecidedError, ModelError) as error:
            self._conversation.fall_back(error)

    async def _settle(self) -> None:
        """Wait until the skill is paused or over, and raise what it raised."""
        if activity := self._activity:
            await activity.settle()
            if activity.task.done():
                self._activity = None
                if not activity.task.cancelled():
                    activity.task.result()

    async def _cancel(self) -> None:
        if activity := self._activity:
            await activity.cancel()
            self._activity = None
            if not activity.task.cancelled() and (error := activity.task.exception()):
                logger.error("The skill %r failed as it was cancelled.", activity.skill, exc_info=error)

    async def _end_of_turn(self) -> Turn:
        await self._settle()
        conversation, pause = self._conversation, self._pause
        if pause and pause.question:
            conversation.say(pause.question)
            pause.question = None
        waiting: Literal["answer", "approval"] = "approval" if pause and pause.approval else "answer"
        turn = Turn(
            tuple(conversation.unsent),
            self.state,
            waiting if pause else None,
            pause.approval if pause else None,
            conversation.error,
        )
        conversation.unsent, conversation.error = [], None
        return turn

    def _start_timer(self) -> None:
        self._timer = asyncio.get_running_loop().call_later(self._plan.idle_seconds, self._close_unattended)

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()


def _require_message(message: object) -> None:
    """Every rule fails on such a text, which a reflex would mistake for an answer."""
    if not isinstance(message, str):
        raise RulewrightError(f"A message is a string, not {type(message).__name__}.", code="session.message")
    if not strictjson.is_unicode(message):
        raise RulewrightError("The message holds half of a surrogate pair.", code="session.message")
    if len(message.encode()) > limit("output_bytes"):
        raise RulewrightError(over_limit("The message's size in bytes", "output_bytes"), code="session.message")
