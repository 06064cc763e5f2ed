"""What every trajectory check shares: finding steps, and wording what is wrong with one."""

from collections.abc import Iterator, Sequence
from typing import Any

from rulewright._core.check import Check
from rulewright._core.dataclass import dataclass
from rulewright._core.finding import Abstain, Finding
from rulewright._core.history import Call, tool_matcher, was_denied
from rulewright._core.masking import excerpt
from rulewright._core.rule import Tools as Tools
from rulewright._core.subject import Subject
from rulewright._core.trace import Step
from rulewright.traces._fields import as_text
from rulewright.traces._results import error_in

Names = str | Sequence[str]
Numbered = tuple[int, Step]

_LONGEST_VALUE = 120


@dataclass(frozen=True, kw_only=True)
class TrajectoryCheck(Check):
    """A check that only the end of a trace can decide."""

    reads_text = False
    about_calls = True


@dataclass(frozen=True, kw_only=True)
class CallCheck(TrajectoryCheck):
    """A check that one call can break. It is run on each call of its `tool`, or of any, given what came before."""

    @property
    def watched_tools(self) -> tuple[str, ...] | None:
        tools: tuple[str, ...] = getattr(self, "tool", ())
        return tools


def call_of(subject: Subject) -> Call:
    assert subject.call is not None
    return subject.call


def steps_of(subject: Subject) -> list[Numbered]:
    """The steps of the present attempt, each with its index in the trace."""
    if subject.trace is None:
        raise Abstain("There is no trace. Pass one with trace=, or record the agent with @trace.")
    first = subject.trace.focus.attempt if subject.trace.focus else 0
    return list(enumerate(subject.trace.steps[first:], first))


def calls_of(subject: Subject, tools: Sequence[str] = ()) -> Iterator[Numbered]:
    """The calls of `tools`, or of all tools. After the last it abstains if a call with no name could have been one."""
    calls = subject.view(_calls)
    matches = tool_matcher(tuple(tools))
    yield from (call for call in calls if matches(call[1].name))
    if tools and (unnamed := next((index for index, step in calls if not step.name), None)) is not None:
        raise Abstain(f"The log has a result at step {unnamed}, but not the call that it answers.")


def arguments_of(call: Numbered) -> Any:
    index, step = call
    if step.arguments is None:
        raise Abstain(f"The log does not have the arguments of {step.name} at step {index}.")
    return step.arguments


def failure_of(step: Step) -> str | None:
    """The call's error. Chat logs have no field for one, so a result that says it is an error counts too."""
    return step.error or error_in(step.result)


def at_step(index: int, message: str, hint: str | None, label: str, path: str | None = None) -> Finding:
    return Finding(message, hint, label=label, path=path or None, where=f"step {index}", step=index)


def shown(value: Any) -> str:
    """A value for a message: as JSON, and short."""
    text = value if isinstance(value, str) else as_text(value) or "null"
    text = excerpt(" ".join(text[: 8 * _LONGEST_VALUE].splitlines()), _LONGEST_VALUE)
    text = text.encode(errors="replace").decode()
    return f'"{text}"' if isinstance(value, str) else text


def either(names: Sequence[str]) -> str:
    return " or ".join(names)


def _calls(subject: Subject) -> list[Numbered]:
    """A call that a gate refused was not made."""
    return [(index, step) for index, step in steps_of(subject) if step.kind == "tool" and not was_denied(step)]
