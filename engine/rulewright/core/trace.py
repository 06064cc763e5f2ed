"""The record of what an agent did."""

from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Literal

from rulewright.core.values import plain_fields

StepKind = Literal["system", "user", "model", "tool", "state", "span"]


@dataclass(slots=True, kw_only=True)
class Step:
    """A message, a model's turn, a tool call, a change of state, or a span that only groups other steps."""

    kind: StepKind
    id: str = ""
    parent: str | None = None
    name: str = ""
    """The tool, the model or the new state."""
    text: str | None = None
    arguments: Any = None
    result: Any = None
    error: str | None = None
    start: float | None = None
    """Seconds since the epoch."""
    end: float | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None

    @property
    def seconds(self) -> float | None:
        return None if self.start is None or self.end is None else self.end - self.start


@dataclass(frozen=True, slots=True, kw_only=True)
class Trace:
    """One conversation or task, with its steps in the order they began. `output` is the last assistant text."""

    id: str | None = None
    input: Any = None
    output: str | None = None
    steps: tuple[Step, ...] = ()
    context: Mapping[str, Any] = field(default_factory=dict)
    source: str | None = field(default=None, repr=False, compare=False)
    """The file and line that it was read from."""

    @property
    def tool_calls(self) -> list[Step]:
        return [step for step in self.steps if step.kind == "tool"]

    def to_dict(self) -> dict[str, Any]:
        return plain_fields(self)


attempt_steps: ContextVar[list[Step] | None] = ContextVar("attempt_steps", default=None)
"""Set by `verify` around the agent. A recorder appends each step as it begins, so that the rules see it."""
