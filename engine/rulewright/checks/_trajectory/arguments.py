"""The arguments of tool calls."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any

from rulewright._core.finding import Finding, Reject
from rulewright._core.parameters import Text, doc
from rulewright._core.subject import Subject
from rulewright.checks._expressions.check import ExpressionCheck
from rulewright.checks._trajectory.steps import (
    CallCheck,
    Tools,
    call_of,
    shown,
)

if TYPE_CHECKING:
    from rulewright.checks._json.schemas import Schema


@dataclass(frozen=True, kw_only=True)
class ToolArguments(CallCheck):
    """Require the arguments of every call of a tool to match a JSON Schema. It passes if there is no call."""

    kind = "trajectory.tool_arguments"
    example = {"tool": "refund", "schema": {"required": ["amount"]}}
    reads_arguments = True
    tool: Annotated[Tools, doc("The tools whose calls are checked.")]
    schema: Annotated[dict[str, Any], doc("The JSON Schema of the arguments.")]
    strict: Annotated[bool, doc("Refuse a schema that has an unknown keyword.")] = True

    @cached_property
    def _validator(self) -> "Schema":
        from rulewright.checks._json.schemas import Schema

        return Schema(self.schema, strict=self.strict)

    def run(self, subject: Subject) -> Iterator[Finding]:
        arguments = subject.json
        for found in self._validator.findings_of_arguments(arguments):
            given = f" with {found.path[1:]} = {shown(_at(arguments, found.path))}" if found.path else " wrongly"
            yield replace(found, message=f"{call_of(subject).step.name} was called{given}. {found.message}")


@dataclass(frozen=True, kw_only=True)
class ToolCondition(ExpressionCheck, CallCheck):
    """Require an expression to be true of every call of a tool. It passes if there is no call.

    As in a gate, `output` is the call's arguments. `results` maps each tool's name to what it had returned before this
    call, oldest first, as parsed JSON and without its errors. The rest is as in `expr`.
    """

    kind = "trajectory.tool_condition"
    example = {"tool": "refund", "expr": 'output["amount"] <= 50'}
    reads_arguments = True
    tool: Annotated[Tools, doc("The tools whose calls are checked.")]
    expr: Annotated[Text, doc("An expression that gives True or False.")]
    values: Annotated[dict[str, Any], doc("More names for the expression.")] = field(default_factory=dict)

    def run(self, subject: Subject) -> Iterator[Finding]:
        try:
            findings = list(super().run(subject))
        except Reject as unfit:
            raise type(unfit)(_about_call(subject, unfit.finding)) from None
        for finding in findings:
            yield _about_call(subject, finding)


def _about_call(subject: Subject, finding: Finding) -> Finding:
    called = f"{call_of(subject).step.name} was called with {shown(subject.json)}."
    return replace(finding, message=f"{called} {finding.message}")


def _at(value: Any, path: str) -> Any:
    for part in path.split("/")[1:]:
        value = value[part.replace("~1", "/").replace("~0", "~")] if isinstance(value, dict) else value[int(part)]
    return value
