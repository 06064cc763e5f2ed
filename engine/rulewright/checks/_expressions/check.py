"""The `expr` check."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, Self

from rulewright._core.check import Check
from rulewright._core.finding import Finding
from rulewright._core.parameters import Text, doc
from rulewright._core.subject import Subject

if TYPE_CHECKING:
    from rulewright.checks._expressions.expression import Expression, Facts


class ExpressionCheck(Check):
    """What the checks with the parameters `expr` and `values` share."""

    if TYPE_CHECKING:
        expr: str
        values: dict[str, Any]
        _facts: Facts | None
        _expression: Expression | None
    _facts = None
    _expression = None

    def validate(self) -> None:
        from rulewright.checks._expressions.expression import fixed_values
        from rulewright.checks._expressions.program import compile_expression

        compile_expression(self.expr, frozenset(fixed_values(self.values)))

    def with_facts(self, facts: "Facts") -> Self:
        """A copy whose names may be these facts. It refuses a name that is still unknown."""
        if facts is self._facts:
            return self
        from rulewright.checks._expressions.expression import Expression, fixed_values

        expression = Expression(self.expr, fixed_values(self.values), facts)
        bound = object.__new__(type(self))
        vars(bound).update(vars(self), _facts=facts, _expression=expression, **self._traits(expression.reads))
        return bound

    def run(self, subject: Subject) -> Iterator[Finding]:
        from rulewright.checks._expressions import evaluation, expression

        bound = self._expression or expression.Expression(
            self.expr, expression.fixed_values(self.values), expression.NO_FACTS
        )
        if finding := evaluation.why_false(bound, subject):
            yield finding

    def _traits(self, reads: frozenset[str]) -> dict[str, Any]:
        """The attributes that depend on which inputs this one expression reads."""
        return {}

    def __reduce__(self) -> tuple[Any, ...]:
        if self._facts is None:
            return super().__reduce__()
        return _rebuilt, (super().__reduce__()[0], self._facts)


@dataclass(frozen=True, kw_only=True)
class Expr(ExpressionCheck):
    """Require a Python expression to be true. It can reach nothing but its inputs, and its numbers are exact decimals.

    It can read `output` (the parsed JSON, or a call's arguments), `text`, `input`, `context`, `now`, `references`,
    `trace`, `calls`, `last()` and its pack's facts. A missing field of the output fails; a missing key of the context
    abstains.
    """

    kind = "expr"
    example = {"expr": 'output["amount"] <= 50'}
    expr: Annotated[Text, doc("An expression that gives True or False.")]
    values: Annotated[dict[str, Any], doc("More names for the expression, such as a pack's parameters.")] = field(
        default_factory=dict
    )

    def _traits(self, reads: frozenset[str]) -> dict[str, Any]:
        is_json = "output" in reads
        return {
            "expects": "json" if is_json else None,
            "builds_on": ("json.valid",) if is_json else (),
            "reads_text": is_json or "text" in reads,
        }


def _rebuilt(build: Any, facts: "Facts") -> Any:
    return build().with_facts(facts)
