"""A running skill, and knowing when all of its branches are waiting for a person."""

import asyncio
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any

from rulewright._runtime.sessions.approvals import HeldCall


class Stop(BaseException):
    """Ends a skill or a reflex. Not an Exception, so that a retry or a broad `except` does not undo it."""

    def __init__(self, *, keep_skill: bool) -> None:
        self.keep_skill = keep_skill


@dataclass(eq=False, slots=True)
class Strand:
    """A skill's line of execution, or one branch of a fork."""

    parent: "Strand | None" = None
    branches: list["Strand"] = field(default_factory=list)
    cancelled: bool = False

    @property
    def abandoned(self) -> bool:
        return self.cancelled or (self.parent is not None and self.parent.abandoned)


@dataclass(eq=False, slots=True)
class Pause:
    strand: Strand
    question: str | None
    """Still to be sent. Branches take turns, so that an answer goes to the question that the user saw."""
    held: HeldCall | None
    answer: "asyncio.Future[Any]"


class Activity:
    """A skill as a task."""

    def __init__(self, run: Callable[["Activity"], Coroutine[Any, Any, None]]) -> None:
        self.root = Strand()
        self.skill = ""
        self._pauses: list[Pause] = []
        self._changed = asyncio.Event()
        self.task = asyncio.create_task(run(self))
        self.task.add_done_callback(lambda _: self.notify())

    @property
    def pauses(self) -> list[Pause]:
        """Those that wait for a person, in the order in which they are put to one."""
        return [each for each in self._pauses if not each.answer.done()]

    def notify(self) -> None:
        self._changed.set()

    async def wait(self, strand: Strand, question: str | None, held: HeldCall | None) -> Any:
        if strand.abandoned and (task := asyncio.current_task()):
            task.cancel()  # Nobody will answer, and whoever cancelled it is waiting for its end.
            await asyncio.sleep(0)
        pause = Pause(strand, question, held, asyncio.get_running_loop().create_future())
        self._pauses.append(pause)
        self.notify()
        try:
            return await pause.answer
        finally:
            self._pauses.remove(pause)

    async def settle(self) -> None:
        """Return once the skill has ended or can do nothing more without a person."""
        while not self.task.done() and not self._is_paused(self.root):
            self._changed.clear()
            await self._changed.wait()

    async def cancel(self) -> None:
        """Let the skill's `finally` blocks run. One that goes on to pause again is cancelled again."""
        self.root.cancelled = True
        if self.task.cancel():
            await asyncio.wait([self.task])

    def _is_paused(self, strand: Strand) -> bool:
        if strand.branches:
            return all(map(self._is_paused, strand.branches))
        return any(each.strand is strand and not each.answer.done() for each in self._pauses)
