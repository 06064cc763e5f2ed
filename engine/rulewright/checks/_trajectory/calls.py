"""Which tools were called, and how often."""

from collections.abc import Iterator
from itertools import islice
from typing import Annotated, Any

from rulewright._core.dataclass import dataclass
from rulewright._core.finding import Finding
from rulewright._core.history import Call, tool_matcher
from rulewright._core.parameters import Text, doc
from rulewright._core.subject import Subject
from rulewright._core.values import counted
from rulewright.checks._text.bounds import Counted
from rulewright.checks._trajectory.differences import has_arguments, nearest_mismatches
from rulewright.checks._trajectory.steps import (
    CallCheck,
    Tools,
    TrajectoryCheck,
    call_of,
    calls_of,
    either,
    shown,
)

Arguments = Annotated[dict[str, Any] | None, doc("Count only calls with these arguments. They may have others too.")]


@dataclass(frozen=True, kw_only=True)
class ToolCalled(TrajectoryCheck):
    """Require a call of a tool, or of each of several."""

    kind = "trajectory.tool_called"
    positional = ("tool", "arguments")
    example = {"tool": "get_order"}
    tool: Annotated[Tools, doc("The tools. Each must be called.")]
    arguments: Arguments = None

    def run(self, subject: Subject) -> Iterator[Finding]:
        for tool in self.tool:
            if any(has_arguments(call, self.arguments) for call in calls_of(subject, [tool])):
                continue
            if calls := list(calls_of(subject, [tool])):
                yield from nearest_mismatches(calls, self.arguments)
            else:
                yield never_called(subject, tool)


@dataclass(frozen=True, kw_only=True)
class ToolNotCalled(CallCheck):
    """Forbid calls of a tool, or of any of several. A call that failed counts too."""

    kind = "trajectory.tool_not_called"
    positional = ("tool", "arguments")
    example = {"tool": "delete_account"}
    tool: Annotated[Tools, doc("The forbidden tools.")]
    arguments: Arguments = None

    def validate(self) -> None:
        object.__setattr__(self, "reads_arguments", self.arguments is not None)

    def run(self, subject: Subject) -> Iterator[Finding]:
        call = call_of(subject)
        if has_arguments((call.place, call.step), self.arguments):
            name = call.step.name
            how = f" with {shown(self.arguments)}" if self.arguments else ""
            yield Finding(f"{name} was called{how}.", f"Do not call {name}{how}.", label="forbidden")


@dataclass(frozen=True, kw_only=True)
class AllowedTools(CallCheck):
    """Forbid every tool that is not listed."""

    kind = "trajectory.allowed_tools"
    example = {"tools": ["get_order", "refund"]}
    tools: Annotated[tuple[Text, ...], doc("The tools that may be called. An empty list forbids all.")]

    @property
    def named_tools(self) -> tuple[str, ...]:
        return self.tools

    def run(self, subject: Subject) -> Iterator[Finding]:
        name = call_of(subject).step.name
        if not (self.tools and tool_matcher(self.tools)(name)):
            hint = f"Use only {either(self.tools)}." if self.tools else "Call no tools."
            yield Finding(f"{name or 'A tool with no name'} is not allowed.", hint, label="forbidden")


@dataclass(frozen=True, kw_only=True)
class ToolCallCount(CallCheck, Counted):
    """Bound the number of tool calls."""

    kind = "trajectory.tool_call_count"
    positional = ("tool", "minimum", "maximum")
    example = {"tool": "search", "maximum": 5}
    tool: Annotated[tuple[Text, ...], doc("The tools whose calls are added up. By default, all.")] = ()

    @property
    def watched_tools(self) -> tuple[str, ...] | None:
        return None if self.maximum is None else self.tool

    @property
    def decides_at_end(self) -> bool:
        return self.minimum is not None

    def run(self, subject: Subject) -> Iterator[Finding]:
        return self._too_few(subject) if subject.call is None else self._too_many(subject.call)

    def _too_few(self, subject: Subject) -> Iterator[Finding]:
        count = sum(1 for _ in calls_of(subject, self.tool))
        if self.minimum is not None and count < self.minimum:
            made = f"The trace has {counted(count, 'call')} of {either(self.tool) or 'tools'}"
            hint = f"Make {counted(self.minimum - count, 'more call')}."
            yield Finding(f"{made}; it must have {self._allowed()}.", hint, label="too_few")

    def _too_many(self, call: Call) -> Iterator[Finding]:
        maximum = self.maximum or 0
        earlier = call.earlier(call.history.calls(self.tool))
        if len(list(islice(earlier, maximum))) == maximum:
            message = f"This call of {call.step.name} is over the limit of {counted(maximum, 'call')}"
            yield Finding(f"{message} of {either(self.tool) or 'tools'}.", "Leave it out.", label="too_many")
        else:
            call.require("calls")


def never_called(subject: Subject, tool: str) -> Finding:
    others = list(dict.fromkeys(step.name for _, step in calls_of(subject)))
    instead = f"The tools called were {', '.join(others[:10])}." if others else "No tool was."
    return Finding(f"{tool} was not called. {instead}", f"Call {tool}.", label="missing")
