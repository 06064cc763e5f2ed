"""One user's conversation, a turn at a time."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, replace
from typing import Any, Generic, Literal, TypeVar, cast

from rulewright._core import strictjson
from rulewright._core.callables import awaited
from rulewright._core.errors import RulewrightError
from rulewright._core.limits import limit, over_limit
from rulewright._core.trace import Trace
from rulewright._core.values import detach
from rulewright.dialogue import _saved_session as saved_session
from rulewright.dialogue._activity import Activity, Pause, Stop
from rulewright.dialogue._answers import UndecidedError
from rulewright.dialogue._approval_desk import Approval
from rulewright.dialogue._chat import Chat
from rulewright.dialogue._dialogue import Dialogue, SkillScope, logger
from rulewright.dialogue._router import Router
from rulewright.dialogue._screen import OnUpdate, Screen
from rulewright.dialogue._validation import invalid
from rulewright.llm._endpoint import ModelError
from rulewright.traces import _writer as writer
from rulewright.traces._recorder import destination
from rulewright.traces._snapshots import snapshot

D = TypeVar("D")


@dataclass(frozen=True, slots=True)
class Turn:
    """What to show the user, and what the conversation waits for. `error` says what went wrong, for your log."""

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

    def __init__(
        self, dialogue: Dialogue, router: Router, forget: Callable[[str], object], interrupted: str | None
    ) -> None:
        self.id = dialogue.id
        self.interrupted = interrupted
        """After a restore and until a skill starts, the skill that had been paused and was lost."""
        self._dialogue = dialogue
        self._settings = dialogue.settings
        self._router = router
        self._forget = forget
        self._activity: Activity | None = None
        self._turns = asyncio.Lock()
        self._in_turn = False
        self._ended = False
        self._closing: asyncio.Task[None] | None = None
        self._timer: asyncio.TimerHandle | None = None
        with contextlib.suppress(RuntimeError):  # Outside an event loop, the clock starts with the first turn.
            self._start_timer()

    @property
    def data(self) -> D:
        return cast(D, self._dialogue.data)

    @property
    def state(self) -> str:
        return self._dialogue.state.name

    @property
    def closed(self) -> bool:
        """It takes no more messages: `close` was called, or it expired."""
        return self._closing is not None

    @property
    def history(self) -> list[dict[str, Any]]:
        """A copy of the chat messages. The model is shown the latest of them."""
        return [detach(message) for message in self._dialogue.log.history]

    @property
    def trace(self) -> Trace:
        """The session so far. Its input is the first message, and its output the last text that was sent."""
        steps = tuple(replace(step) for step in self._dialogue.log.steps)
        return Trace(
            id=self.id,
            input=next((step.text for step in steps if step.kind == "user"), None),
            output=next((step.text for step in reversed(steps) if step.kind == "model" and step.text), None),
            steps=steps,
            context=snapshot(self._dialogue.context()),
        )

    def goto(self, state: str) -> None:
        """Move to another state.

        Args:
            state: Its name. If the present state does not list it in `to`, this raises `RulewrightError`.
        """
        self._dialogue.goto(state)

    async def send(self, message: str, *, on_update: OnUpdate | None = None) -> Turn:
        """Give the user's message to the reflexes, and then to the paused skill or a new one.

        Args:
            message: What the user wrote.
            on_update: A function, sync or async, that gets each `Update` while the turn runs. With one, the model's
                replies are streamed under the stream guard.
        """
        _require_message(message)
        async with self._turn(on_update):
            if await self._passes_reflexes(message):
                await self._settle()  # A skill whose question timed out meanwhile is running again.
                await self._hand_over(message)
            return await self._end_of_turn()

    async def approve(
        self, id: str, *, by: str | None = None, note: str | None = None, on_update: OnUpdate | None = None
    ) -> Turn:
        """Record a person's yes, and let the skill that waits for it go on. The call is gated again before it runs.

        Args:
            id: The id of one of this session's approvals.
            by: Who approves. By default, the account that runs this program.
            note: Why.
            on_update: As for `send`.
        """
        async with self._turn(on_update):
            await self._dialogue.desk.settle(id, approved=True, by=by, note=note)
            await self._release_settled()
            return await self._end_of_turn()

    async def reject(
        self, id: str, *, by: str | None = None, note: str | None = None, on_update: OnUpdate | None = None
    ) -> Turn:
        """Record a person's no, which refuses that call in this session until the request expires.

        Args:
            id: The id of one of this session's approvals.
            by: Who refuses. By default, the account that runs this program.
            note: Why. The model is told.
            on_update: As for `send`.
        """
        async with self._turn(on_update):
            await self._dialogue.desk.settle(id, approved=False, by=by, note=note)
            await self._release_settled()
            return await self._end_of_turn()

    async def resume(self, *, on_update: OnUpdate | None = None) -> Turn:
        """Let the skill go on if its approval was settled elsewhere or has expired. Otherwise nothing changes.

        Args:
            on_update: As for `send`.
        """
        async with self._turn(on_update):
            await self._release_settled()
            return await self._end_of_turn()

    def save(self) -> str:
        """The id, data, state and history as JSON. Of a paused skill, only the name can be saved."""
        if self._in_turn:
            raise RulewrightError("A turn is running.", code="session.busy", hint="Save once it has returned.")
        paused = self._activity.skill if self._activity and self._pause else self.interrupted
        return saved_session.save(self._dialogue, paused)

    async def close(self) -> None:
        """Wait for a running turn, cancel a paused skill, call `on_close`, and have the app forget the session.

        An approval that the skill waited for stays open, for the session that is restored later. Called by one of the
        session's own tools or skills, this returns at once, and all that happens after the turn.
        """
        if asyncio.current_task() in self._dialogue.own_tasks:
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
                await self._withdraw_unwanted()
                await self._cancel()
                if file := destination(None):
                    writer.write(file, self.trace)
                with self._dialogue.own_task():
                    if self._settings.on_close:
                        await awaited(self._settings.on_close(self))
            finally:
                # Last, or the id could be opened again from a store to which `on_close` has not written yet.
                self._forget(self.id)

    @property
    def _pauses(self) -> list[Pause]:
        return self._activity.pauses if self._activity else []

    @property
    def _pause(self) -> Pause | None:
        """The one that a person answers next."""
        return next(iter(self._pauses), None)

    @contextlib.asynccontextmanager
    async def _turn(self, on_update: OnUpdate | None) -> AsyncIterator[None]:
        if on_update is not None and not callable(on_update):
            raise invalid("on_update is a function that takes an Update.")
        if asyncio.current_task() in self._dialogue.own_tasks:
            message = "A session's own skill, reflex, tool or listener cannot take a turn in it."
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
                with self._dialogue.own_task():
                    async with self._streamed_to(on_update):
                        await self._settle()
                        yield
            except asyncio.CancelledError:
                await self._cancel()  # Nobody is listening, so the skill must not go on acting.
                raise
            finally:
                try:
                    await self._withdraw_unwanted()
                finally:
                    self._in_turn = False
                    self._start_timer()

    @contextlib.asynccontextmanager
    async def _streamed_to(self, on_update: OnUpdate | None) -> AsyncIterator[None]:
        """The turn ends only once the listener has had every update."""
        if on_update is None:
            yield
            return
        dialogue = self._dialogue
        screen = dialogue.screen = Screen()
        for message in dialogue.unsent:
            screen.send(message)

        async def deliver() -> None:
            with dialogue.own_task():
                await screen.deliver(on_update)

        delivery = asyncio.create_task(deliver())
        try:
            yield
        except asyncio.CancelledError:
            delivery.cancel()
            raise
        finally:
            dialogue.screen = None
            screen.close()
            await asyncio.gather(delivery, return_exceptions=True)

    def _require_same_loop(self) -> None:
        """Otherwise the skill would start again, silently, at every answer."""
        if (activity := self._activity) and activity.task.get_loop() is not asyncio.get_running_loop():
            if activity.task.done():
                self._activity = None
                self.interrupted = activity.skill
            message = f'The skill "{activity.skill}" was paused on another event loop.'
            hint = "Run all of a session's turns on one loop, and not each in an asyncio.run() of its own."
            raise RulewrightError(message, code="session.loop", hint=hint)

    async def _passes_reflexes(self, message: str) -> bool:
        dialogue = self._dialogue
        before = dialogue.message
        dialogue.message = message
        step = dialogue.log.add("user", text=message)
        passed = False
        try:
            for reflex in self._router.reflexes:
                await reflex(Chat(SkillScope(self, dialogue)))
            passed = True
        except Stop as stop:
            if not stop.keep_skill:
                await self._cancel()
        except (UndecidedError, ModelError) as error:
            dialogue.fall_back(error)
        finally:
            if not passed:
                dialogue.message = before
                dialogue.log.withhold(step)
        return passed

    async def _hand_over(self, message: str) -> None:
        """Give the message to whoever waits for one. If a call waits, the message only prompts a look at the store."""
        pause = self._pause
        if pause is None:
            self._activity = Activity(self._route)
            return
        # A question that is still to be sent has not been answered by this.
        is_answer = pause.held is None and pause.question is None
        if is_answer:
            pause.answer.set_result(message)
        try:
            await self._release_settled()
        except RulewrightError as error:
            self._dialogue.error = error
        if pause.held is not None and not pause.answer.done():
            self._dialogue.say(self._settings.pending)

    async def _release_settled(self) -> None:
        """Wake each call whose request has been answered or has expired."""
        # All are read before any is woken, since the first to wake uses up an approval that others may share.
        answers = [(pause, await self._dialogue.desk.look_up(pause.held.id)) for pause in self._pauses if pause.held]
        for pause, held in answers:
            if held.status != "pending" and not pause.answer.done():
                pause.answer.set_result(held)

    async def _withdraw_unwanted(self) -> None:
        await self._dialogue.desk.withdraw_all_but([pause.held.id for pause in self._pauses if pause.held])

    async def _route(self, activity: Activity) -> None:
        chat: Chat[D] = Chat(SkillScope(self, self._dialogue, activity, activity.root))
        try:
            skill = await self._router.choose(chat)
            activity.skill = skill.name
            self.interrupted = None
            with self._dialogue.own_task():
                await skill(chat)
        except Stop:
            pass
        except (UndecidedError, ModelError) as error:
            self._dialogue.fall_back(error)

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
        dialogue = self._dialogue
        waiting: Literal["answer", "approval"] | None = None
        approval = None
        if pause := self._pause:
            waiting = "answer"
            if pause.question:
                dialogue.say(pause.question)
                pause.question = None
            if held := pause.held:
                waiting = "approval"
                approval = Approval(held.id, held.tool, detach(held.arguments), held.reasons, held.expires)
        turn = Turn(tuple(dialogue.unsent), self.state, waiting, approval, dialogue.error)
        dialogue.unsent = []
        dialogue.error = None
        return turn

    def _start_timer(self) -> None:
        self._timer = asyncio.get_running_loop().call_later(self._settings.idle_seconds, self._close_unattended)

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
