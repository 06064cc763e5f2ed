"""The `sql.row_filter` check."""

import difflib
import functools
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from msgspec import Meta
from sqlglot import exp
from sqlglot.errors import SqlglotError

from rulewright._core.errors import suggest
from rulewright._core.finding import Abstain, Finding, Reject
from rulewright._core.parameters import Text, bad_parameter, doc
from rulewright._core.subject import Subject
from rulewright.checks._sql import execution as running
from rulewright.checks._sql.catalogue import Catalogue, catalogue_of
from rulewright.checks._sql.columns import Resolution
from rulewright.checks._sql.dialects import fold, grammar
from rulewright.checks._sql.functions import unlisted_calls
from rulewright.checks._sql.parser import TOO_DEEP, Statement, span_of
from rulewright.checks._sql.placeholders import PARAMETERS, number_of
from rulewright.checks._sql.row_filter.protection import Protection, known_columns, takes_numbers
from rulewright.checks._sql.row_filter.queries import QueryBuilder
from rulewright.checks._sql.row_filter.relations import TableRead
from rulewright.checks._sql.row_filter.values import ANY_VALUE, Value, Wanted
from rulewright.checks._sql.scopes import resolve
from rulewright.checks._sql.statements import CallingSqlCheck, ListedSqlCheck
from rulewright.sandboxes._protocol import Table

_MOST_FINDINGS = 20


@dataclass(frozen=True, kw_only=True)
class SqlRowFilter(ListedSqlCheck, CallingSqlCheck):
    """Require a proof that the query reads only rows in which a column has the context's value, such as one tenant's.

    It covers every table that has the column, and every table whose columns are unknown. It needs no database.
    """

    kind = "sql.row_filter"
    python_name = "sql_row_filter"
    example = {"filters": {"tenant_id": "tenant"}}
    filters: Annotated[
        dict[Text, Text], Meta(min_length=1), doc("For each column, the key of the context that holds its value.")
    ]
    shared_tables: Annotated[tuple[Text, ...], doc("Tables and views that anyone may read whole.")] = ()

    @property
    def settings(self) -> tuple[str, ...]:
        return (*self.filters.values(), PARAMETERS)

    def validate(self) -> None:
        """Without the database, a column is surely wrong only if DDL lacks it or a list has nearly that name."""
        super().validate()
        if self._dialect is None and isinstance(self.schema, str):
            return
        catalogue = catalogue_of(self.access, None, self._dialect or "sqlite")
        names = {fold(column.name) for column in known_columns(catalogue)}
        for column in self.filters:
            if "." in column:
                raise bad_parameter(f'"{column}" is not the name of a column.', "Leave out the table: it covers all.")
            if isinstance(self.schema, str) or difflib.get_close_matches(fold(column), names, cutoff=0.75):
                _require_column(column, catalogue)

    def run(self, subject: Subject) -> Iterator[Finding]:
        dialect = self.dialect_of(subject)
        catalogue = subject.view(running.catalogue_for, dialect, self.access)
        for column in self.filters:
            _require_column(column, catalogue)
        statement = running.statement_of(subject, dialect)
        running.require_listed_calls(subject, dialect, self.function_names)  # Any other could read any table.
        resolution = subject.view(running.resolution_of, dialect, self.access)
        doubts = []
        try:
            values = subject.view(running.values_for, dialect)
        except Abstain as missing:
            values = [ANY_VALUE] * len(statement.placeholders)
            doubts.append(str(missing))
        is_proved = True
        for column, key in self.filters.items():
            value = _usable(subject.context.get(key))
            reads = self._unproved(statement, resolution, catalogue, column, value, values)
            if reads and value is None:
                doubts.insert(0, f'The row filter needs context["{key}"], as a whole number, a text or a UUID.')
            elif reads:
                is_proved = False
                is_number = isinstance(value, int) and takes_numbers(column, value, catalogue)
                literal = exp.convert(value if is_number else str(value)).sql(dialect)
                yield from (_describe(read, literal, dialect) for read in reads[:_MOST_FINDINGS])
        if is_proved and doubts:
            raise Abstain(doubts[0])

    def _unproved(
        self,
        statement: Statement,
        resolution: Resolution,
        catalogue: Catalogue,
        column: str,
        value: Value | None,
        bound: Sequence[Any],
    ) -> list[TableRead]:
        def bound_value(node: exp.Expr) -> Any:
            number = number_of(node)
            return None if number is None else bound[number]

        @functools.cache
        def view_leaks(view: Table) -> bool:
            everything = catalogue.unrestricted
            definition = _query_of(view, everything.dialect)
            if definition is None or any(unlisted_calls(definition, self.function_names)):
                return True
            names = resolve(definition.nodes, definition.text, everything)
            return bool(self._unproved(definition, names, everything, column, value, ()))

        protection = Protection(column, catalogue, self.shared_tables, view_leaks)
        wanted = Wanted(value, takes_numbers(column, value, catalogue), bound_value, catalogue.dialect)
        try:
            return QueryBuilder(statement, resolution, protection, wanted).unproved_reads()
        except RecursionError:
            raise Reject(TOO_DEEP) from None


@functools.lru_cache(maxsize=256)
def _require_column(column: str, catalogue: Catalogue) -> None:
    """A filter on a misspelt column would cover no table, and so pass everything."""
    names = {fold(each.name) for each in known_columns(catalogue)}
    has_unknown_table = catalogue.is_open or any(source.open for source in catalogue.sources.values())
    if fold(column) not in names and not has_unknown_table:
        raise bad_parameter(f'No table has the column "{column}", which the row filter names.', suggest(column, names))


def _usable(value: object) -> Value | None:
    if isinstance(value, bool) or not isinstance(value, int | str | uuid.UUID) or value == "":
        return None
    if isinstance(value, int):
        return int(value)
    return str.__str__(value) if isinstance(value, str) else value  # An enum's own str() is its name.


@functools.lru_cache(maxsize=256)
def _query_of(view: Table, dialect: str) -> Statement | None:
    """The query in a CREATE VIEW statement."""
    try:
        tokens = grammar(dialect).tokenize(view.definition)
        tree = grammar(dialect).parser().parse(tokens, view.definition)[0]
    except (SqlglotError, RecursionError):
        return None
    if not isinstance(tree, exp.Create) or not isinstance(tree.expression, exp.Query):
        return None
    query = tree.expression.copy()
    after_name = next((at for at, token in enumerate(tokens) if token.text.upper() == "AS"), 0)
    return Statement(view.definition, dialect, tokens[after_name:], query, tuple(query.bfs()))


def _describe(read: TableRead, literal: str, dialect: str) -> Finding:
    place = read.node.this if isinstance(read.node, exp.Table) else read.node
    qualifier = read.node.alias or read.node.name
    is_plain = read.column == fold(read.column) or dialect != "postgres"
    column = exp.to_identifier(read.column, quoted=None if is_plain else True).sql(dialect)
    condition = f"{qualifier}.{column} = {literal}"
    alias = f" (as {read.node.alias})" if read.node.alias else ""
    message = f'This read of "{read.table[:100]}"{alias} is not limited to {column} = {literal}.'
    subquery = f"(SELECT ... FROM {read.table} WHERE {column} = {literal})"
    if read.obstacle == "view":
        message = f'The view "{read.table}" may read rows with any {column}, and has no such column to filter on.'
        hint = "Read the tables themselves, each with its filter."
    elif read.obstacle:
        hint = f"Read it in a plain subquery: {subquery}."
    elif read.join == "FULL":
        hint = f"The ON of a FULL JOIN filters neither side. Join a subquery in its place: {subquery}."
    elif read.join:
        hint = f"Add AND {condition} to the ON of the {read.join} JOIN, outside any OR."
    else:
        hint = f"Add {condition} to the WHERE of the SELECT that reads it, joined by AND and outside any OR."
    return Finding(message, hint, label="unfiltered", span=span_of(place))
