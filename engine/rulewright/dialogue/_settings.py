"""What an app has declared for all of its sessions."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from rulewright._core.agent import Budget
from rulewright._core.rule import Rubric
from rulewright._runtime.checker import Checker
from rulewright._runtime.sessions.approvals import Approvals
from rulewright.dialogue._states import States
from rulewright.llm._messages import Message
from rulewright.llm._tools import Tool


class ChatModel(Protocol):
    @property
    def achat(self) -> Callable[..., Awaitable[Message]]: ...


class ToolGate(NamedTuple):
    rubric: Rubric
    argument: str | None
    context: Callable[..., Any] | None


@dataclass(kw_only=True, slots=True)
class AppSettings:
    model: ChatModel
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
    on_close: Callable[[Any], object] | None
    store: Any
    """Where held calls are kept. None stands for `RULEWRIGHT_HOME`, which is looked up when a call is held."""
    approval_seconds: float
    gates: dict[str, list[ToolGate]] = field(default_factory=dict)

    @property
    def approvals(self) -> Approvals:
        return Approvals(self.store)

    def checker(self, rules: Rubric) -> Checker:
        return Checker(rules, sandbox=self.sandbox, judge=self.judge)
