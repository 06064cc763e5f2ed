"""The record of what an agent did."""

from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Literal

from rulewright.core.values import plain_fields

StepKind = Literal["system", "user", "model", "tool", "state", "span"]
Evidence = Literal["calls", "results", "replies", "user", "usage"]


@dataclass(slots=True, kw_only=True)
class Step:
    """A message, a model's turn, a tool call, a change of state, or a span that only groups other steps."""

    kind: StepKind
    id: str = ""
    """Unique within the trace."""
    parent: str | None = None
    """The `id` of the step that this one belongs to.

    A call's parent is the model's turn that asked for it, so calls with the same such parent are parallel.
    """
    name: str = ""
    """The tool, the model or the new state."""
    text: str | None = None
    arguments: Any = None
    """Arguments that are not JSON, hold NaN or repeat a key stay the text they were."""
    result: Any = None
    """As the log has it, which is often text. `traces.results.read_result` gives the data in it."""
    error: str | None = None
    start: float | None = None
    """Seconds since the epoch."""
    end: float | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    call_id: str | None = None
    """A tool call's id as the log spelt it. Unlike `id`, it may recur."""
    answered: bool = True
    """False for a tool call that has no result or error yet, which differs from a result of None."""
    denied: bool | None = None
    """Whether a gate kept a tool call from running; None where the record does not say."""
    approved: bool | None = None
    """True for a call that a gate held, and a person then let run."""

    @property
    def seconds(self) -> float | None:
        return None if self.start is None or self.end is None else self.end - self.start


@dataclass(frozen=True, slots=True)
class TraceGap:
    """Something in a log that could not be read. A rule that it could hide something from is left undecided."""

    reason: str
    """A sentence that names what was not read."""
    hides: frozenset[Evidence]
    """What it could have held."""
    step: int
    """The index in `steps` before which it stands."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Focus:
    """Which steps bear on a reply that is still being drafted. Each is an index; the steps before it are history."""

    calls: int = 0
    """Calls are judged from here, if they ran."""
    turns: int = 0
    """What the assistant said is judged from here."""
    attempt: int = 0
    """Loops, sequences and minima read from here."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Trace:
    """One conversation or task, with its steps in the order they began. `output` is the last assistant text."""

    id: str | None = None
    input: Any = None
    output: str | None = None
    steps: tuple[Step, ...] = ()
    context: Mapping[str, Any] = field(default_factory=dict)
    gaps: tuple[TraceGap, ...] = ()
    focus: Focus | None = field(default=None, repr=False)
    """Set by `verify` and by dialogue. Without it, every step is judged."""
    reply_step: int | None = field(default=None, repr=False)
    """The turn that the output was unwrapped from, which the output stands in for."""
    source: str | None = field(default=None, repr=False, compare=False)
    """The file and line that it was read from."""

    @property
    def tool_calls(self) -> list[Step]:
        return [step for step in self.steps if step.kind == "tool"]

    def to_dict(self) -> dict[str, Any]:
        return plain_fields(self)


@dataclass(eq=False, slots=True)
class Attempt:
    """One try of an agent, as recorders and gates see it from inside."""

    steps: list[Step] = field(default_factory=list)
    """A recorder appends each step as it begins, so that the rules see it."""
    earlier: tuple[Step, ...] = ()
    """The steps of the same run's earlier attempts."""
    outer: "Attempt | None" = None
    """The attempt of another run, inside which this one takes place."""
    abandoned: bool = False

    @property
    def is_over(self) -> bool:
        """A budget has ended the run, so nobody is waiting for what the agent still does."""
        return self.abandoned or (self.outer is not None and self.outer.is_over)


current_attempt: ContextVar[Attempt | None] = ContextVar("current_attempt", default=None)
