"""The arguments of tool calls."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Unpack

from rulewright.checks.trajectory.steps import (
    CallCheck,
    Names,
    Tools,
    call_of,
    failure_of,
    shown,
)
from rulewright.core.data import to_data
from rulewright.core.finding import Finding, Reject
from rulewright.core.history import Call
from rulewright.core.parameters import Text, bad_parameter, doc
from rulewright.core.rule import CommonOptions, Rule, make_rule
from rulewright.core.subject import Subject
from rulewright.traces.results import read_result

if TYPE_CHECKING:
    import jsonschema_rs

    from rulewright.checks.expr.program import Program


@dataclass(frozen=True, kw_only=True)
class ToolArguments(CallCheck):
    """Require the arguments of every call of a tool to match a JSON Schema. It passes if there is no call."""

    kind = "trajectory.tool_arguments"
    reads_arguments = True
    tool: Annotated[Tools, doc("The tools whose calls are checked.")]
    schema: Annotated[dict[str, Any], doc("The JSON Schema of the arguments.")]
    strict: Annotated[bool, doc("Refuse a schema that has an unknown keyword.")] = True

    @cached_property
    def _validator(self) -> "jsonschema_rs.Validator":
        from rulewright.checks.json.schemas import compile_schema

        return compile_schema(self.schema, strict=self.strict)

    def run(self, subject: Subject) -> Iterator[Finding]:
        from rulewright.checks.json.schemas import schema_findings

        arguments = subject.json
        for found in schema_findings(self._validator, arguments):
            given = f" with {found.path[1:]} = {shown(_at(arguments, found.path))}" if found.path else " wrongly"
            yield replace(found, message=f"{call_of(subject).step.name} was called{given}. {found.message}")


@dataclass(frozen=True, kw_only=True)
class ToolCondition(CallCheck):
    """Require an expression to be true of every call of a tool. It passes if there is no call.

    As in a gate, `output` is the call's arguments. `results` maps each tool's name to what it had returned before this
    call, oldest first, as parsed JSON and without its errors. The rest is as in `expr`.
    """

    kind = "trajectory.tool_condition"
    reads_arguments = True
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

        call = call_of(subject)
        results = _results_before(call) if "results" in self._program.names else {}
        values = to_data({**self.values, "results": results}, "exact")
        try:
            found = why_false(self._program, subject, values)
        except Reject as unfit:
            found = unfit.finding
        if found:
            yield replace(found, message=f"{call.step.name} was called with {shown(subject.json)}. {found.message}")


def _results_before(call: Call) -> dict[str, list[Any]]:
    call.require("calls", "results")
    results: dict[str, list[Any]] = {}
    for place in reversed(list(call.earlier(call.history.calls()))):
        step = call.history.steps[place]
        if step.result is not None and call.saw_answer(step) and not failure_of(step):
            results.setdefault(step.name, []).append(read_result(step.result)[0])
    return results


def _at(value: Any, path: str) -> Any:
    for part in path.split("/")[1:]:
        value = value[part.replace("~1", "/").replace("~0", "~")] if isinstance(value, dict) else value[int(part)]
    return value


def tool_arguments(
    id: str, tool: Names, schema: Mapping[str, Any], *, strict: bool = True, **options: Unpack[CommonOptions]
) -> Rule:
    """Require the arguments of every call of a tool to match a JSON Schema."""
    return make_rule(id, ToolArguments, options, tool=tool, schema=schema, strict=strict)


def tool_condition(
    id: str, tool: Names, expr: str, *, values: Mapping[str, Any] | None = None, **options: Unpack[CommonOptions]
) -> Rule:
    """Require an expression to be true of every call of a tool."""
    return make_rule(id, ToolCondition, options, tool=tool, expr=expr, values=values or {})
