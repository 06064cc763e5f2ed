"""The arguments of tool calls."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Unpack

from rulewright.checks.trajectory.steps import (
    Names,
    Tools,
    TrajectoryCheck,
    arguments_of,
    at_step,
    calls_of,
    failure_of,
    shown,
    steps_of,
)
from rulewright.core.data import to_data
from rulewright.core.finding import Finding, Reject
from rulewright.core.parameters import Text, bad_parameter, doc
from rulewright.core.rule import Rule, RuleOptions, make_rule
from rulewright.core.subject import Subject
from rulewright.core.trace import Step
from rulewright.traces.fields import decoded

if TYPE_CHECKING:
    import jsonschema_rs

    from rulewright.checks.expr.program import Program


@dataclass(frozen=True, kw_only=True)
class ToolArguments(TrajectoryCheck):
    """Require the arguments of every call of a tool to match a JSON Schema. It passes if there is no call."""

    kind = "trajectory.tool_arguments"
    tool: Annotated[Tools, doc("The tools whose calls are checked.")]
    schema: Annotated[dict[str, Any], doc("The JSON Schema of the arguments.")]
    strict: Annotated[bool, doc("Refuse a schema that has an unknown keyword.")] = True

    @cached_property
    def _validator(self) -> "jsonschema_rs.Validator":
        from rulewright.checks.json.schemas import compile_schema

        return compile_schema(self.schema, strict=self.strict)

    def run(self, subject: Subject) -> Iterator[Finding]:
        from rulewright.checks.json.schemas import schema_findings

        for index, step in calls_of(subject, self.tool):
            if not isinstance(arguments := arguments_of((index, step)), dict):
                yield _not_an_object(index, step)
                continue
            for found in schema_findings(self._validator, arguments):
                given = f" with {found.path[1:]} = {shown(_at(arguments, found.path))}" if found.path else " wrongly"
                yield replace(found, message=f"{step.name} was called{given}. {found.message}", where=f"step {index}")


@dataclass(frozen=True, kw_only=True)
class ToolCondition(TrajectoryCheck):
    """Require an expression to be true of every call of a tool. It passes if there is no call.

    As in a gate, `output` is the call's arguments. `results` maps each tool's name to what it had returned before this
    call, oldest first, as parsed JSON and without its errors. The rest is as in `expr`.
    """

    kind = "trajectory.tool_condition"
    tool: Annotated[Tools, doc("The tools whose calls are checked.")]
    expr: Annotated[Text, doc("An expression that gives True or False.")]
    values: Annotated[dict[str, Any], doc("More names for the expression.")] = field(default_factory=dict)

    def validate(self) -> None:
        from rulewright.checks.expr.expressions import Expr

        if "results" in self.values:
            raise bad_parameter('The name "results" is taken in this expression.', "Give the value another.")
        Expr(expr=self.expr, values={**self.values, "results": None})

    @cached_property
    def _program(self) -> "Program":
        from rulewright.checks.expr.program import compile_expression

        return compile_expression(self.expr, frozenset([*self.values, "results"]))

    def run(self, subject: Subject) -> Iterator[Finding]:
        from rulewright.checks.expr.evaluating import why_false

        for index, step in calls_of(subject, self.tool):
            if not isinstance(arguments := arguments_of((index, step)), dict):
                yield _not_an_object(index, step)
                continue
            results = _results_before(steps_of(subject), index) if "results" in self._program.names else {}
            values = to_data({**self.values, "results": results}, "exact")
            try:
                found = why_false(self._program, subject.with_json(arguments), values)
            except Reject as unfit:
                found = unfit.finding
            if found:
                message = f"{step.name} was called with {shown(arguments)}. {found.message}"
                yield replace(found, message=message, where=f"step {index}")


def _results_before(steps: tuple[Step, ...], index: int) -> dict[str, list[Any]]:
    results: dict[str, list[Any]] = {}
    for step in steps[:index]:
        if step.kind == "tool" and step.result is not None and not failure_of(step):
            results.setdefault(step.name, []).append(decoded(step.result))
    return results


def _not_an_object(index: int, step: Step) -> Finding:
    message = f"The arguments of {step.name} are not a JSON object: {shown(step.arguments)}."
    return at_step(index, message, "Send one complete JSON object.", "syntax")


def _at(value: Any, path: str) -> Any:
    for part in path.split("/")[1:]:
        value = value[part.replace("~1", "/").replace("~0", "~")] if isinstance(value, dict) else value[int(part)]
    return value


def tool_arguments(
    id: str, tool: Names, schema: Mapping[str, Any], *, strict: bool = True, **options: Unpack[RuleOptions]
) -> Rule:
    """Require the arguments of every call of a tool to match a JSON Schema."""
    return make_rule(id, ToolArguments, options, tool=tool, schema=schema, strict=strict)


def tool_condition(
    id: str, tool: Names, expr: str, *, values: Mapping[str, Any] | None = None, **options: Unpack[RuleOptions]
) -> Rule:
    """Require an expression to be true of every call of a tool."""
    return make_rule(id, ToolCondition, options, tool=tool, expr=expr, values=values or {})
