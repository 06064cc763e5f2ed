"""What one session holds while it is open, and what applies at one place in a skill."""

import asyncio
import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from rulewright._core.data import NotData, to_data
from rulewright._core.errors import RulewrightError
from rulewright._core.logs import get_logger
from rulewright._core.rule import Rubric
from rulewright.dialogue._activity import Activity, Strand
from rulewright.dialogue._approval_desk import ApprovalDesk
from rulewright.dialogue._screen import Screen
from rulewright.dialogue._settings import AppSettings
from rulewright.dialogue._states import State
from rulewright.dialogue._step_log import StepLog
from rulewright.dialogue._validation import invalid
from rulewright.llm._tools import Tool

MOST_RECHECKS = 10
"""How often a reply or a call is checked again because the session changed under it."""

logger = get_logger("rulewright.dialogue")


class Dialogue:
    """The part of a session that its skills, reflexes and tools work on."""

    def __init__(self, id: str, settings: AppSettings, data: Any, state: State, log: StepLog) -> None:
        self.id = id
        self.settings = settings
        self.data = data
        self.state = state
        self.log = log
        self.desk = ApprovalDesk(id, settings)
        self.message = ""
        """The latest message that a skill or reflex was given."""
        self.unsent: list[str] = []
        self.error: RulewrightError | None = None
        self.screen: Screen | None = None
        """Where the running turn is streamed to, if it is."""
        self.acting = asyncio.Lock()
        """Held from a gate's decision to the end of the call, so that two branches cannot spend one balance."""
        self.own_tasks: set[asyncio.Task[Any] | None] = set()
        """The tasks that the session waits for. If one of them waited for the session, both would hang."""

    @contextlib.contextmanager
    def own_task(self) -> Iterator[None]:
        task = asyncio.current_task()
        self.own_tasks.add(task)
        try:
            yield
        finally:
            self.own_tasks.discard(task)

    def fall_back(self, error: RulewrightError, text: str | None = None) -> str:
        logger.info("A fallback was sent: %s", error)
        self.error = error
        text = text or self.settings.fallback
        self.say(text)
        return text

    def say(self, text: str) -> None:
        self.log.add("model", text=text, prompt_tokens=0, completion_tokens=0)
        self.unsent.append(text)
        if self.screen:
            self.screen.send(text)

    def goto(self, name: str) -> None:
        target = self.settings.states[name]
        if target is self.state:
            return
        if name not in self.state.to:
            hint = f"From there it can go to: {', '.join(self.state.to)}." if self.state.to else "That state is final."
            message = f'The conversation cannot go from "{self.state.name}" to "{name}".'
            raise RulewrightError(message, code="state.transition", hint=hint)
        self.state = target
        self.log.add("state", name=name)

    def context(self) -> dict[str, Any]:
        """A copy of what every rule may read."""
        return {"data": as_data(self.data), "state": self.state.name}


@dataclass(frozen=True, slots=True)
class SkillScope:
    """A place in a dialogue, with the tools and rules of the skills around it. A reflex has no activity."""

    session: object
    """What tools and a gate's `context` are handed."""
    dialogue: Dialogue
    activity: Activity | None = None
    strand: Strand = field(default_factory=Strand)
    tools: tuple[Tool, ...] = ()
    rubrics: tuple[Rubric, ...] = ()

    def available(self) -> dict[str, Tool]:
        """A tool that any state lists exists only in the states that do, whoever else lists it."""
        settings = self.dialogue.settings
        confined = {tool.name for state in settings.states for tool in state.tools}
        free = {tool.name: tool for tool in (*settings.tools, *self.tools) if tool.name not in confined}
        return free | {tool.name: tool for tool in self.dialogue.state.tools}


def with_known(context: Mapping[str, Any], known: dict[str, Any]) -> dict[str, Any]:
    """Neither may replace the other: a rule would pass on a value that it was not written for."""
    if taken := sorted(known.keys() & context.keys()):
        raise invalid(f'context["{taken[0]}"] is the session\'s own {taken[0]}.', "Give yours another name.")
    return {**context, **known}


def as_data(value: Any) -> Any:
    """A copy of `value` as JSON values, under the names that the model's schema has."""
    try:
        return to_data(value, "aliased")
    except NotData as unfit:
        hint = "Keep only what JSON can hold there, and hand anything else to tools with depends(...)."
        raise invalid(f"The session's data, a tool's default or a private value holds {unfit.what}.", hint) from None
