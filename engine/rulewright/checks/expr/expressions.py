"""The `expr` check."""

import keyword
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Unpack

from rulewright.core.check import Check
from rulewright.core.data import NotData, to_data
from rulewright.core.finding import Finding
from rulewright.core.parameters import Text, bad_parameter, doc
from rulewright.core.rule import Rule, RuleOptions, make_rule
from rulewright.core.subject import Subject

if TYPE_CHECKING:
    from rulewright.checks.expr.program import Program


@dataclass(frozen=True, kw_only=True)
class Expr(Check):
    """Require a Python expression to be true. It runs isolated, and its numbers are exact decimals.

    It can read `output` (the parsed JSON), `text`, `input`, `context`, `now`, `references` and `trace`. A missing field
    of the output fails; a missing key of the context abstains.
    """

    kind = "expr"
    expr: Annotated[Text, doc("An expression that gives True or False.")]
    values: Annotated[dict[str, Any], doc("More names for the expression, such as a pack's parameters.")] = field(
        default_factory=dict
    )

    def validate(self) -> None:
        from rulewright.checks.expr.vocabulary import FUNCTIONS, INPUTS

        for name in self.values:
            if not name.isidentifier() or keyword.iskeyword(name) or name.startswith("_"):
                raise bad_parameter(f'"{name}" cannot be a name in an expression.', "Use a word such as max_total.")
            if name in INPUTS | FUNCTIONS | {"format", "iter", "slice", "json", "decimal"}:
                raise bad_parameter(f'The name "{name}" is taken in expressions.', "Give the value another.")
        # What the check expects of the output depends on what this one expression reads.
        if "output" in self._program.names:
            object.__setattr__(self, "expects", "json")
            object.__setattr__(self, "builds_on", ("json.valid",))
        elif "text" not in self._program.names:
            object.__setattr__(self, "reads_text", False)

    @cached_property
    def _program(self) -> "Program":
        from rulewright.checks.expr.program import compile_expression

        return compile_expression(self.expr, frozenset(self.values))

    @cached_property
    def _values(self) -> dict[str, Any]:

        try:
            return dict(to_data(self.values, "exact"))
        except NotData as unfit:
            raise bad_parameter(f'The parameter "values" of expr holds {unfit.what}.') from None

    def run(self, subject: Subject) -> Iterator[Finding]:
        from rulewright.checks.expr.evaluating import why_false

        if finding := why_false(self._program, subject, self._values):
            yield finding


def expr(id: str, expr: str, *, values: Mapping[str, Any] | None = None, **options: Unpack[RuleOptions]) -> Rule:
    """Require a Python expression to be true."""
    return make_rule(id, Expr, options, expr=expr, values=values or {})
