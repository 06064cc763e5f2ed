"""The record of what an agent did."""

from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import field
from typing import Any, Literal

from rulewright._core.dataclass import dataclass
from rulewright._core.values import plain_fields

StepKind = Literal["system", "user", "model", "tool", "state", "span"]
Evidence = Literal["calls", "results", "replies", "user", "usage"]


@dataclass(slots=True, kw_only=True)
class Step:
    """A message, a model's turn, a tool call, a change of state, or a span that only groups other steps.

    Attributes:
        kind: Which of these it is, such as `user`, `model` or `tool`.
        id: Unique within the trace.
        parent: The `id` of the step that this one belongs to. A call's parent is the model's turn that asked for it, so
            calls with the same such parent are parallel.
        name: The tool, the model or the new state.
        text: What was said.
        arguments: Arguments that are not JSON, hold NaN or repeat a key stay the text they were.
        result: As the log has it, which is often text. `traces.results.read_result` gives the data in it.
        error: What went wrong, if the step failed.
        start: Seconds since the epoch.
        end: When it ended.
        prompt_tokens: The tokens that the model read.
        completion_tokens: The tokens that the model wrote.
        call_id: A tool call's id as the log spelt it. Unlike `id`, it may recur.
        answered: False for a tool call that has no result or error yet, which differs from a result of None.
        denied: Whether a gate kept a tool call from running; None where the record does not say.
        approved: True for a call that a gate held, and a person then let run.

    Example:
        from rulewright import Step

        step = Step(kind="tool", name="get_order", arguments={"id": 7}, result={"total": 80})
    """

    kind: StepKind
    id: str = ""
    parent: str | None = None
    name: str = ""
    text: str | None = None
    arguments: Any = None
    result: Any = None
    error: str | None = None
    start: float | None = None
    end: float | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    call_id: str | None = None
    answered: bool = True
    denied: bool | None = None
    approved: bool | None = None

    @property
    def seconds(self) -> float | None:
        return None if self.start is None or self.end is None else self.end - self.start


@dataclass(frozen=True, slots=True)
class TraceGap:
    """Something in a log that could not be read. A rule that it could hide something from is left undecided.

    Attributes:
        reason: A sentence that names what was not read.
        hides: What it could have held.
        step: The index in `steps` before which it stands.

    Example:
        from rulewright import TraceGap

        gap = TraceGap(reason="An item of an unknown type was not read.", hides=frozenset({"calls"}), step=2)
    """

    reason: str
    hides: frozenset[Evidence]
    step: int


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
    """One conversation or task, with its steps in the order they began. `output` is the last assistant text.

    Attributes:
        id: The name by which reports show it and `compare` matches it.
        input: What the agent was asked.
        output: The last thing that the assistant said.
        steps: The messages, model turns and tool calls.
        context: Facts for the rules that belong to this conversation.
        gaps: The parts of the log that could not be read.
        focus: Set by `verify` and by dialogue. Without it, every step is judged.
        reply_step: The turn that the output was unwrapped from, which the output stands in for.
        source: The file and line that it was read from.

    Example:
        from rulewright import Checker, Step, Trace
        from rulewright.checks import tool_called

        conversation = Trace(id="ticket-7", steps=(Step(kind="tool", name="get_order", arguments={"id": 7}),))
        assert Checker(tool_called("looks_up", "get_order")).trace(conversation).passed
    """

    id: str | None = None
    input: Any = None
    output: str | None = None
    steps: tuple[Step, ...] = ()
    context: Mapping[str, Any] = field(default_factory=dict)
    gaps: tuple[TraceGap, ...] = ()
    focus: Focus | None = field(default=None, repr=False)
    reply_step: int | None = field(default=None, repr=False)
    source: str | None = field(default=None, repr=False, compare=False)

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
    def around(self) -> list["Attempt"]:
        """The attempts that this one is inside, to each of which its calls belong too."""
        return [] if self.outer is None else [self.outer, *self.outer.around]

    @property
    def is_over(self) -> bool:
        """A budget has ended the run, so nobody is waiting for what the agent still does."""
        return self.abandoned or (self.outer is not None and self.outer.is_over)


current_attempt: ContextVar[Attempt | None] = ContextVar("current_attempt", default=None)
