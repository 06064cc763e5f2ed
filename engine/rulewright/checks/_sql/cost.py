"""Limits on what the database's planner expects a query to take."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from rulewright._core.finding import Abstain, Finding
from rulewright._core.parameters import bad_parameter, doc
from rulewright._core.subject import Subject
from rulewright.checks._sql import execution as running
from rulewright.checks._sql.results import SandboxedSqlCheck
from rulewright.sandboxes._protocol import Plan, QueryFailed

_MOST_TABLES_NAMED = 4


@dataclass(frozen=True, kw_only=True)
class SqlCost(SandboxedSqlCheck):
    """Limit the planner's estimate of a query's cost and of its result's rows. The query is planned, and not run."""

    kind = "sql.cost"
    python_name = "sql_cost"
    example = {"max_cost": 100000}
    max_cost: Annotated[Annotated[float, Meta(gt=0)] | None, doc("The highest cost, in the planner's units.")] = None
    max_rows: Annotated[
        Annotated[int, Meta(ge=1)] | None, doc("The most rows that the result may be expected to have.")
    ] = None

    def validate(self) -> None:
        super().validate()
        if self.max_cost is None and self.max_rows is None:
            raise bad_parameter("sql.cost needs max_cost or max_rows.")

    def run(self, subject: Subject) -> Iterator[Finding]:
        query = self.query_of(subject)
        if not hasattr(subject.sandbox, "plan"):
            raise Abstain("This sandbox gives no estimates. Use a PostgresSandbox.")
        try:
            plan: Plan = subject.sandbox.plan(query.sql)
        except QueryFailed as failure:
            raise running.outcome_of(failure, self.dialect_of(subject), subject.sandbox.dialect) from None
        if self.max_cost is not None and plan.cost > self.max_cost:
            step = max(_scans_and_joins(plan) or [plan], key=_own_cost)
            message = f"The planner expects a cost of {plan.cost:,.0f}; the most allowed is {self.max_cost:,.10g}."
            yield Finding(message, f"The costliest step is {_describe(step)}. {_advice(step)}", label="cost")
        if self.max_rows is not None and plan.rows > self.max_rows:
            step = max(_scans_and_joins(plan) or [plan], key=lambda each: each.rows)
            message = f"The planner expects {plan.rows:,} rows; the most allowed is {self.max_rows:,}."
            yield Finding(message, f"They come from {_describe(step)}. {_advice(step)}", label="rows")


def _steps(plan: Plan) -> list[Plan]:
    steps = [plan]
    for step in steps:
        steps.extend(step.inputs)
    return steps


def _scans_and_joins(plan: Plan) -> list[Plan]:
    return [step for step in _steps(plan) if step.table or step.is_join]


def _own_cost(step: Plan) -> float:
    return step.cost - sum(each.cost for each in step.inputs)


def _describe(step: Plan) -> str:
    tables = list(dict.fromkeys(each.table for each in _steps(step) if each.table))
    names = " and ".join(tables[:_MOST_TABLES_NAMED])
    of = f" of {names}" if names else ""
    kind = step.kind.lower()
    if step.is_join and "join" not in kind:
        kind += " join"
    return f"the {kind}{of}, with about {step.rows:,} rows"


def _advice(step: Plan) -> str:
    if step.is_join:
        return "Look for a missing join condition, or filter the tables before they are joined."
    return "Filter on an indexed column, or ask for fewer rows."
