"""Which tools were called, and how often."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Unpack

from rulewright.checks.text.bounds import Counted
from rulewright.checks.trajectory.differences import has_arguments, nearest_mismatches
from rulewright.checks.trajectory.steps import Names, Tools, TrajectoryCheck, at_step, calls_of, either, shown
from rulewright.core.finding import Finding
from rulewright.core.parameters import Text, doc
from rulewright.core.rule import Rule, RuleOptions, make_rule
from rulewright.core.subject import Subject
from rulewright.core.values import counted

Arguments = Annotated[dict[str, Any] | None, doc("Count only calls with these arguments. They may have others too.")]


@dataclass(frozen=True, kw_only=True)
class ToolCalled(TrajectoryCheck):
    """Require a call of a tool, or of each of several."""

    kind = "trajectory.tool_called"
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
class ToolNotCalled(TrajectoryCheck):
    """Forbid calls of a tool, or of any of several. A call that failed counts too."""

    kind = "trajectory.tool_not_called"
    tool: Annotated[Tools, doc("The forbidden tools.")]
    arguments: Arguments = None

    def run(self, subject: Subject) -> Iterator[Finding]:
        for index, step in calls_of(subject, self.tool):
            if has_arguments((index, step), self.arguments):
                how = f" with {shown(self.arguments)}" if self.arguments else ""
                yield at_step(index, f"{step.name} was called{how}.", f"Do not call {step.name}{how}.", "forbidden")


@dataclass(frozen=True, kw_only=True)
class AllowedTools(TrajectoryCheck):
    """Forbid every tool that is not listed."""

    kind = "trajectory.allowed_tools"
    tools: Annotated[tuple[Text, ...], doc("The tools that may be called. An empty list forbids all.")]

    def run(self, subject: Subject) -> Iterator[Finding]:
        hint = f"Use only {either(self.tools)}." if self.tools else "Call no tools."
        for index, step in calls_of(subject):
            if step.name not in self.tools:
                yield at_step(index, f"{step.name or 'A tool with no name'} is not allowed.", hint, "forbidden")


@dataclass(frozen=True, kw_only=True)
class ToolCallCount(TrajectoryCheck, Counted):
    """Bound the number of tool calls."""

    kind = "trajectory.tool_call_count"
    tool: Annotated[tuple[Text, ...], doc("The tools whose calls are added up. By default, all.")] = ()

    def run(self, subject: Subject) -> Iterator[Finding]:
        calls = list(calls_of(subject, self.tool))
        made = f"The trace has {counted(len(calls), 'call')} of {either(self.tool) or 'tools'}"
        message = f"{made}; it must have {self._allowed()}."
        if self.minimum is not None and len(calls) < self.minimum:
            yield Finding(message, f"Make {counted(self.minimum - len(calls), 'more call')}.", label="too_few")
        elif self.maximum is not None and len(calls) > self.maximum:
            hint = f"Leave out {counted(len(calls) - self.maximum, 'call')}."
            yield at_step(calls[self.maximum][0], message, hint, "too_many")


def never_called(subject: Subject, tool: str) -> Finding:
    others = list(dict.fromkeys(step.name for _, step in calls_of(subject)))
    instead = f"The tools called were {', '.join(others[:10])}." if others else "No tool was."
    return Finding(f"{tool} was not called. {instead}", f"Call {tool}.", label="missing")


def tool_called(
    id: str, tool: Names, arguments: Mapping[str, Any] | None = None, **options: Unpack[RuleOptions]
) -> Rule:
    """Require a call of a tool, or of each of several."""
    return make_rule(id, ToolCalled, options, tool=tool, arguments=arguments)


def tool_not_called(
    id: str, tool: Names, arguments: Mapping[str, Any] | None = None, **options: Unpack[RuleOptions]
) -> Rule:
    """Forbid calls of a tool, or of any of several."""
    return make_rule(id, ToolNotCalled, options, tool=tool, arguments=arguments)


def allowed_tools(id: str, tools: Names, **options: Unpack[RuleOptions]) -> Rule:
    """Forbid every tool that is not listed."""
    return make_rule(id, AllowedTools, options, tools=tools)


def tool_call_count(
    id: str = ToolCallCount.kind,
    tool: Names = (),
    minimum: int | None = None,
    maximum: int | None = None,
    **options: Unpack[RuleOptions],
) -> Rule:
    """Bound the number of tool calls."""
    return make_rule(id, ToolCallCount, options, tool=tool, minimum=minimum, maximum=maximum)
