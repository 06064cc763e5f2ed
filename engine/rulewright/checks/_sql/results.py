"""Checks that run a query in the sandbox."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, ClassVar

from msgspec import Meta

from rulewright._core.errors import RulewrightError
from rulewright._core.finding import Abstain, Finding, Note
from rulewright._core.parameters import Text, doc
from rulewright._core.subject import Subject
from rulewright._core.values import counted
from rulewright.checks._sql import execution as running
from rulewright.checks._sql import row_match as matching
from rulewright.checks._sql.statements import (
    CallingSqlCheck,
    ListedSqlCheck,
    SqlCheck,
    SqlForbiddenFunctions,
    SqlLimit,
    SqlSchema,
)
from rulewright.sandboxes._protocol import Rows

TOLERANCE = 1e-9


@dataclass(frozen=True, kw_only=True)
class SandboxedSqlCheck(ListedSqlCheck, CallingSqlCheck):
    """A check that sends the query to the sandbox, which it never does behind a safety rule that did not pass."""

    builds_on: ClassVar[tuple[str, ...]] = (
        *(*SqlCheck.builds_on, SqlSchema.kind, SqlForbiddenFunctions.kind, SqlLimit.kind, "sql.row_filter"),
    )

    def query_of(self, subject: Subject) -> running.Query:
        dialect = self.dialect_of(subject)
        running.require_listed_calls(subject, dialect, self.function_names)
        return subject.view(running.query_of, dialect, self.access)


@dataclass(frozen=True, kw_only=True)
class SqlExecutes(SandboxedSqlCheck):
    """Require the query to run to its end in the sandbox, within the limits. Without a sandbox it abstains."""

    kind = "sql.executes"
    python_name = "sql_executes"
    builds_on: ClassVar[tuple[str, ...]] = (*SandboxedSqlCheck.builds_on, "sql.cost")

    def run(self, subject: Subject) -> Iterator[Finding]:
        dialect = self.dialect_of(subject)
        self.query_of(subject)
        if dialect != subject.sandbox.dialect:
            yield Note(f"The query was transpiled from {dialect} to {subject.sandbox.dialect}.", label="transpiled")
        if getattr(subject.sandbox, "plan_only", False):
            yield Note("The query was planned, and not run.", label="planned")
        yield from self.examine(subject, subject.view(running.rows_of, dialect, self.access))

    def examine(self, subject: Subject, got: Rows) -> Iterator[Finding]:
        yield from ()


@dataclass(frozen=True, kw_only=True)
class SqlColumns(SqlExecutes):
    """Require the result to have these columns, in this order and in any letter case."""

    kind = "sql.columns"
    python_name = "sql_columns"
    example = {"columns": ["name", "total"]}
    builds_on = (*SqlExecutes.builds_on, SqlExecutes.kind)
    columns: Annotated[tuple[Text, ...], Meta(min_length=1), doc("The names of the result's columns.")]

    def examine(self, subject: Subject, got: Rows) -> Iterator[Finding]:
        if [name.casefold() for name in got.columns] != [name.casefold() for name in self.columns]:
            hint = f"Select exactly {', '.join(self.columns)}, in that order. Rename a column with AS."
            yield Finding(f"The result's columns are {', '.join(got.columns)[:300]}.", hint, label="columns")


@dataclass(frozen=True, kw_only=True)
class SqlResult(SqlExecutes):
    """Require the same rows as a reference query, in order only if the reference sorts. Tied rows may swap.

    With `probe`, both queries also run on small generated databases, so that a query that is right by luck fails.
    """

    kind = "sql.result"
    python_name = "sql_result"
    example = {"reference_query": "SELECT count(*) FROM orders"}
    builds_on = SqlColumns.builds_on
    reference_query: Annotated[Text, doc("A right answer, in the same dialect. The agent never sees it.")]
    probe: Annotated[bool, doc("Also look for a database on which the two queries differ.")] = False
    tolerance: Annotated[float, Meta(ge=0, lt=1), doc("How far floats may differ, relatively or absolutely.")] = (
        TOLERANCE
    )

    def validate(self) -> None:
        try:
            running.parse_reference(self.reference_query, self._dialect or "sqlite")
        except RulewrightError:
            if self._dialect:
                raise
            running.parse_reference(self.reference_query, "duckdb")  # The sandbox will settle the dialect.

    def examine(self, subject: Subject, got: Rows) -> Iterator[Finding]:
        dialect = self.dialect_of(subject)
        sandbox = subject.sandbox
        if getattr(sandbox, "plan_only", False):
            raise Abstain("This sandbox only plans queries, so there are no rows to compare.")
        reference, expected = running.run_reference(self.reference_query, dialect, subject)
        width = len(expected.columns)
        if len(got.columns) != width:
            message = f"The result has {counted(len(got.columns), 'column')}, and should have {width}."
            yield Finding(message, "Select only what was asked for, and all of it.", label="columns")
        elif found := matching.difference(got, expected, reference, sandbox, self.tolerance):
            yield matching.describe(found, len(got.rows), len(expected.rows))
        elif self.probe:
            from rulewright.checks._sql.probe import Probe

            candidate = subject.view(running.query_of, dialect, self.access)
            catalogue = subject.view(running.catalogue_for, dialect, self.access)
            yield from Probe(candidate, reference, width, sandbox, self.tolerance).findings(catalogue)
