"""Checks that read a query without running it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, ClassVar

from msgspec import Meta
from sqlglot import exp

from rulewright._core.check import Check
from rulewright._core.finding import Abstain, Finding
from rulewright._core.parameters import InPython, Text, doc
from rulewright._core.subject import Subject
from rulewright.checks._sql import execution as running
from rulewright.checks._sql import row_order as ordering
from rulewright.checks._sql import safety
from rulewright.checks._sql.access import Access, access_of, schema_parameter
from rulewright.checks._sql.catalogue import catalogue_of
from rulewright.checks._sql.dialects import dialect_named, grammar
from rulewright.checks._sql.functions import calls, normal_name
from rulewright.checks._sql.parser import span_of
from rulewright.checks._sql.placeholders import PARAMETERS, number_of

PARSE = "sql.parse"
READ_ONLY = "sql.read_only"


@dataclass(frozen=True, kw_only=True)
class SqlCheck(Check):
    expects = "sql"
    builds_on: ClassVar[tuple[str, ...]] = (PARSE, READ_ONLY)
    dialect: Annotated[str | None, doc("The query's dialect. By default the sandbox's, or else sqlite.")] = None

    @cached_property
    def _dialect(self) -> str | None:
        return None if self.dialect is None else dialect_named(self.dialect)

    @property
    def settings(self) -> tuple[str, ...]:
        return (PARAMETERS,)

    def dialect_of(self, subject: Subject) -> str:
        return self._dialect or getattr(subject.sandbox, "dialect", "sqlite")


@dataclass(frozen=True, kw_only=True)
class ListedSqlCheck(SqlCheck):
    schema: Annotated[
        dict[Text, tuple[Text, ...]] | Text | None,
        InPython("Mapping[str, Any] | str | PathLike[str] | None", schema_parameter),
        doc(
            'The columns that may be read, by table: ["*"] allows all, and ["*", "-email"] all but one. '
            "Or the text of DDL or of a dbt catalogue. By default, all that the sandbox has."
        ),
    ] = None
    deny_columns: Annotated[
        tuple[Text, ...], doc("Columns that must not be read: customers.email, or email for that of any table.")
    ] = ()
    search_path: Annotated[
        tuple[Text, ...], doc("The schemas in which a table's bare name is looked up. By default, the sandbox's.")
    ] = ()

    @cached_property
    def access(self) -> Access:
        return access_of(self.schema, self.deny_columns, self.search_path)

    def validate(self) -> None:
        if isinstance(self.schema, str) and self._dialect:
            catalogue_of(self.access, None, self._dialect)


@dataclass(frozen=True, kw_only=True)
class CallingSqlCheck(SqlCheck):
    allowed_functions: Annotated[
        tuple[Text, ...], doc("Functions that are free of side effects, besides the dialect's built-in ones.")
    ] = ()

    @cached_property
    def function_names(self) -> frozenset[str]:
        return frozenset(map(normal_name, self.allowed_functions))


@dataclass(frozen=True, kw_only=True)
class SqlParse(SqlCheck):
    """Require SQL, not prose, and a query that is valid in its dialect."""

    kind = "sql.parse"
    python_name = "sql_parse"
    builds_on = ()

    def run(self, subject: Subject) -> Iterator[Finding]:
        subject.view(running.statements_of, self.dialect_of(subject))
        yield from ()


@dataclass(frozen=True, kw_only=True)
class SqlReadOnly(CallingSqlCheck):
    """Require a single query that only reads: no write in a CTE, INTO, lock, or function not known to be harmless."""

    kind = "sql.read_only"
    python_name = "sql_read_only"
    builds_on = (PARSE,)

    def run(self, subject: Subject) -> Iterator[Finding]:
        dialect = self.dialect_of(subject)
        yield from subject.view(running.unsafe_parts_of, dialect)
        if subject.view(running.statements_of, dialect)[0].tree:
            yield from subject.view(running.unlisted_calls_of, dialect, self.function_names)


@dataclass(frozen=True, kw_only=True)
class SqlSchema(ListedSqlCheck):
    """Allow only the listed tables and columns, through any CTE, alias, subquery or join."""

    kind = "sql.schema"
    python_name = "sql_schema"
    positional = ("schema",)
    example = {"schema": {"orders": ["id", "total"]}}

    def run(self, subject: Subject) -> Iterator[Finding]:
        resolution = subject.view(running.resolution_of, self.dialect_of(subject), self.access)
        if self.schema is None and subject.sandbox is None:
            raise Abstain("There is no schema to hold the query to. Give one, or a sandbox (--db on the command line).")
        yield from resolution.findings
        if resolution.doubts:
            raise Abstain(f"{resolution.doubts[0]}. Give the schema as DDL, or give a sandbox.")


@dataclass(frozen=True, kw_only=True)
class SqlNoStar(SqlCheck):
    """Refuse `SELECT *` and `t.*`. `COUNT(*)` and `EXISTS (SELECT * ...)` are fine."""

    kind = "sql.no_star"
    python_name = "sql_no_star"

    def run(self, subject: Subject) -> Iterator[Finding]:
        for span in safety.stars(running.statement_of(subject, self.dialect_of(subject))):
            yield Finding("The query selects *.", "Name the columns that you need.", label="star", span=span)


@dataclass(frozen=True, kw_only=True)
class SqlLimit(SqlCheck):
    """Require a LIMIT, TOP or FETCH FIRST with a plain number on the outer query."""

    kind = "sql.limit"
    python_name = "sql_limit"
    positional = ("maximum",)
    example = {"maximum": 1000}
    maximum: Annotated[Annotated[int, Meta(ge=1)] | None, doc("The highest limit allowed.")] = None

    def run(self, subject: Subject) -> Iterator[Finding]:
        query = subject.view(running.tree_of, self.dialect_of(subject))
        while isinstance(query, exp.Subquery) and not query.args.get("limit"):
            query = query.this
        count = ordering.row_limit(query)
        if count is not None and (number := number_of(count)) is not None:
            value = subject.view(running.values_for, self.dialect_of(subject))[number]
            count = exp.Literal.number(value) if type(value) is int else count
        hint = f"End it with LIMIT {self.maximum or 100}{' or less' if self.maximum else ', for example'}."
        if count is None:
            yield Finding("The outer query has no LIMIT.", hint, label="missing")
        elif not (isinstance(count, exp.Literal) and count.is_int) or _is_elastic(query.args["limit"]):
            yield Finding("The LIMIT is not a plain number of rows.", hint, label="unbounded", span=span_of(count))
        elif self.maximum and int(count.name) > self.maximum:
            message = f"The LIMIT is {count.name}; the most allowed is {self.maximum}."
            yield Finding(message, hint, label="too_high", span=span_of(count))


def _is_elastic(limit: exp.Expr) -> bool:
    options = limit.args.get("limit_options")
    return bool(limit.expressions or (options and (options.args.get("percent") or options.args.get("with_ties"))))


@dataclass(frozen=True, kw_only=True)
class SqlForbiddenFunctions(SqlCheck):
    """Refuse calls of some functions, in any letter case and under their other names."""

    kind = "sql.forbidden_functions"
    python_name = "sql_forbidden_functions"
    example = {"functions": ["random"]}
    functions: Annotated[tuple[Text, ...], Meta(min_length=1), doc("Names of functions, such as random.")]

    @cached_property
    def _names(self) -> set[str]:
        return {name.strip().lower().removesuffix("()").rpartition(".")[2] for name in self.functions}

    def run(self, subject: Subject) -> Iterator[Finding]:
        dialect = self.dialect_of(subject)
        tree = subject.view(running.tree_of, dialect)
        statement = subject.view(running.statements_of, dialect)[0]
        found = {call.span: call.name.lower() for call in calls(statement) if call.name.lower() in self._names}
        builders = grammar(dialect).parser_class.FUNCTIONS
        same = {getattr(builders.get(name.upper()), "__self__", None) for name in self._names}
        others: list[tuple[tuple[int, int] | None, str]] = []
        for node in tree.find_all(exp.Func):
            span = (node.meta["start"], node.meta["end"] + 1) if "start" in node.meta else None
            if span not in found and (type(node) in same or self._names & {*map(str.lower, node.sql_names())}):
                others.append((span, subject.text[slice(*span)].lower() if span else node.sql_name().lower()))
        for span, name in [*found.items(), *(other for other in others if other[0] or other[1] not in found.values())]:
            yield Finding(f"The function {name} is not allowed.", "Do without it.", label="function", span=span)
