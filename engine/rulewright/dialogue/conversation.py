"""What an app has declared, what one conversation holds, and what applies at one place in it."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from rulewright.core.agent import Budget
from rulewright.core.data import NotData, to_data
from rulewright.core.errors import RulewrightError
from rulewright.core.logs import get_logger
from rulewright.core.rule import Rubric
from rulewright.dialogue.declaring import invalid
from rulewright.dialogue.pausing import Activity, Strand
from rulewright.dialogue.states import State, States
from rulewright.dialogue.transcript import Transcript
from rulewright.llm.messages import Message
from rulewright.llm.tools import Tool
from rulewright.runtime.checker import Checker

if TYPE_CHECKING:
    from rulewright.dialogue.chat import Skill
    from rulewright.dialogue.reflexes import Reflex
    from rulewright.dialogue.session import Session

GateContext = Callable[["Session[Any]", dict[str, Any]], Mapping[str, Any] | Awaitable[Mapping[str, Any]]]

MOST_RECHECKS = 10
"""How often a reply or a call is checked again because the session changed under it."""

logger = get_logger("rulewright.dialogue")


class Model(Protocol):
    @property
    def achat(self) -> Callable[..., Awaitable[Message]]: ...


class Gate(NamedTuple):
    rubric: Rubric
    argument: str | None
    context: GateContext | None


@dataclass(kw_only=True, slots=True)
class Plan:
    model: Model
    data: type[Any]
    instructions: str
    rubrics: tuple[Rubric, ...]
    tools: tuple[Tool, ...]
    states: States
    budget: Budget
    max_history: int
    judge: Any
    sandbox: Any
    fallback: str
    pending: str
    idle_seconds: float
    on_close: Callable[["Session[Any]"], object] | None
    gates: dict[str, list[Gate]] = field(default_factory=dict)
    skills: "dict[str, Skill[..., Any]]" = field(default_factory=dict)
    reflexes: "list[Reflex]" = field(default_factory=list)
    sessions: "dict[str, Session[Any]]" = field(default_factory=dict)

    def checker(self, rules: Rubric) -> Checker:
        return Checker(rules, sandbox=self.sandbox, judge=self.judge)


@dataclass(eq=False, slots=True)
class Conversation:
    plan: Plan
    data: Any
    state: State
    transcript: Transcript
    message: str = ""
    """The latest message that a skill or reflex was given."""
    unsent: list[str] = field(default_factory=list)
    error: RulewrightError | None = None
    acting: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Held from a gate's decision to the end of the call, so that two branches cannot spend one balance."""
    own_tasks: "set[asyncio.Task[Any] | None]" = field(default_factory=set)
    """The tasks that the session waits for. If one of them waited for the session, both would hang."""

    @contextlib.contextmanager
    def own_task(self) -> Iterator[None]:
        self.own_tasks.add(task := asyncio.current_task())
        try:
            yield
        finally:
            self.own_tasks.discard(task)

    def fall_back(self, error: RulewrightError, text: str | None = None) -> str:
        logger.info("A fallback was sent: %s", error)
        self.error, text = error, text or self.plan.fallback
        self.say(text)
        return text

    def say(self, text: str) -> None:
        self.transcript.add("model", text=text, prompt_tokens=0, completion_tokens=0)
        self.unsent.append(text)

    def goto(self, name: str) -> None:
        target = self.plan.states[name]
        if target is self.state:
            return
        if name not in self.state.to:
            hint = f"From there it can go to: {', '.join(self.state.to)}." if self.state.to else "That state is final."
            message = f'The conversation cannot go from "{self.state.name}" to "{name}".'
            raise RulewrightError(message, code="state.transition", hint=hint)
        self.state = target
        self.transcript.add("state", name=name)

    def context(self) -> dict[str, Any]:
        """A copy of what every rule may read."""
        return {"data": as_data(self.data), "state": self.state.name}


@dataclass(frozen=True, slots=True)
class Scope:
    """A place in a conversation, with the tools and rules of the skills around it. A reflex has no activity."""

    session: "Session[Any]"
    conversation: Conversation
    activity: Activity | None = None
    strand: Strand = field(default_factory=Strand)
    tools: tuple[Tool, ...] = ()
    rubrics: tuple[Rubric, ...] = ()

    def available(self) -> dict[str, Tool]:
        """A tool that any state lists exists only in the states that do, whoever else lists it."""
        plan, state = self.conversation.plan, self.conversation.state
        confined = {tool.name for each in plan.states for tool in each.tools}
        free = {tool.name: tool for tool in (*plan.tools, *self.tools) if tool.name not in confined}
        return free | {tool.name: tool for tool in state.tools}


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
        raise invalid(f"The session's data or a tool's default holds {unfit.what}.", hint) from None
