"""Checks that read a query without running it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, ClassVar, Unpack

from msgspec import Meta
from sqlglot import exp

from rulewright.checks.sql import ordering, running, safety
from rulewright.checks.sql.dialects import dialect_named, grammar
from rulewright.checks.sql.parsing import span_of
from rulewright.core.check import Check
from rulewright.core.finding import Abstain, Finding
from rulewright.core.parameters import Text, bad_parameter, doc
from rulewright.core.rule import Rule, RuleOptions, make_rule
from rulewright.core.subject import Subject
from rulewright.sandboxes.protocol import Allowed

Schema = Mapping[str, Sequence[str]]

PARSE, READ_ONLY = "sql.parse", "sql.read_only"


@dataclass(frozen=True, kw_only=True)
class SqlCheck(Check):
    expects = "sql"
    builds_on: ClassVar[tuple[str, ...]] = (PARSE, READ_ONLY)
    dialect: Annotated[str | None, doc("The query's dialect. By default the sandbox's, or else sqlite.")] = None

    @cached_property
    def _dialect(self) -> str | None:
        return None if self.dialect is None else dialect_named(self.dialect)

    def dialect_of(self, subject: Subject) -> str:
        return self._dialect or getattr(subject.sandbox, "dialect", "sqlite")


@dataclass(frozen=True, kw_only=True)
class ListedSqlCheck(SqlCheck):
    schema: Annotated[
        dict[Text, tuple[Text, ...]] | None,
        doc('The columns that may be read, by table; ["*"] allows all of them. By default, all that the sandbox has.'),
    ] = None

    @cached_property
    def listed(self) -> Allowed | None:
        if self.schema == {}:
            raise bad_parameter("The schema lists no tables.", "List some, or leave it out to allow the sandbox's.")
        return None if self.schema is None else tuple(self.schema.items())


@dataclass(frozen=True, kw_only=True)
class SqlParse(SqlCheck):
    """Require SQL, not prose, and a query that is valid in its dialect."""

    kind = "sql.parse"
    builds_on = ()

    def run(self, subject: Subject) -> Iterator[Finding]:
        subject.view(running.statements_of, self.dialect_of(subject))
        yield from ()


@dataclass(frozen=True, kw_only=True)
class SqlReadOnly(SqlCheck):
    """Require a single query that only reads: no write in a CTE, INTO, lock, or known function with side effects."""

    kind = "sql.read_only"
    builds_on = (PARSE,)

    def run(self, subject: Subject) -> Iterator[Finding]:
        yield from subject.view(running.unsafe_parts_of, self.dialect_of(subject))


@dataclass(frozen=True, kw_only=True)
class SqlSchema(ListedSqlCheck):
    """Allow only the listed tables and columns, through any CTE, alias, subquery or join."""

    kind = "sql.schema"

    def run(self, subject: Subject) -> Iterator[Finding]:
        resolution = subject.view(running.resolution_of, self.dialect_of(subject), self.listed)
        if self.listed is None and subject.sandbox is None:
            raise Abstain("There is no schema to hold the query to. Give one, or a sandbox (--db on the command line).")
        yield from resolution.findings
        if resolution.doubts:
            raise Abstain(f"{resolution.doubts[0]}. Only a sandbox can tell; an empty one made from the DDL will do.")


@dataclass(frozen=True, kw_only=True)
class SqlNoStar(SqlCheck):
    """Refuse `SELECT *` and `t.*`. `COUNT(*)` and `EXISTS (SELECT * ...)` are fine."""

    kind = "sql.no_star"

    def run(self, subject: Subject) -> Iterator[Finding]:
        for span in safety.stars(running.statement_of(subject, self.dialect_of(subject))):
            yield Finding("The query selects *.", "Name the columns that you need.", label="star", span=span)


@dataclass(frozen=True, kw_only=True)
class SqlLimit(SqlCheck):
    """Require a LIMIT, TOP or FETCH FIRST with a plain number on the outer query."""

    kind = "sql.limit"
    maximum: Annotated[Annotated[int, Meta(ge=1)] | None, doc("The highest limit allowed.")] = None

    def run(self, subject: Subject) -> Iterator[Finding]:
        query = subject.view(running.tree_of, self.dialect_of(subject))
        while isinstance(query, exp.Subquery) and not query.args.get("limit"):
            query = query.this
        count = ordering.row_limit(query)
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
    functions: Annotated[tuple[Text, ...], Meta(min_length=1), doc("Names of functions, such as random.")]

    @cached_property
    def _names(self) -> set[str]:
        return {name.strip().lower().removesuffix("()").rpartition(".")[2] for name in self.functions}

    def run(self, subject: Subject) -> Iterator[Finding]:
        dialect = self.dialect_of(subject)
        tree = subject.view(running.tree_of, dialect)
        statement = subject.view(running.statements_of, dialect)[0]
        found = {span: name for name, span in safety.calls(statement) if name in self._names}
        builders = grammar(dialect).parser_class.FUNCTIONS
        same = {getattr(builders.get(name.upper()), "__self__", None) for name in self._names}
        others: list[tuple[tuple[int, int] | None, str]] = []
        for node in tree.find_all(exp.Func):
            span = (node.meta["start"], node.meta["end"] + 1) if "start" in node.meta else None
            if span not in found and (type(node) in same or self._names & {*map(str.lower, node.sql_names())}):
                others.append((span, subject.text[slice(*span)].lower() if span else node.sql_name().lower()))
        for span, name in [*found.items(), *(other for other in others if other[0] or other[1] not in found.values())]:
            yield Finding(f"The function {name} is not allowed.", "Do without it.", label="function", span=span)


def sql_parse(id: str = SqlParse.kind, *, dialect: str | None = None, **options: Unpack[RuleOptions]) -> Rule:
    """Require valid SQL."""
    return make_rule(id, SqlParse, options, dialect=dialect)


def sql_read_only(id: str = SqlReadOnly.kind, *, dialect: str | None = None, **options: Unpack[RuleOptions]) -> Rule:
    """Require a single query that only reads."""
    return make_rule(id, SqlReadOnly, options, dialect=dialect)


def sql_schema(
    id: str = SqlSchema.kind,
    schema: Schema | None = None,
    *,
    dialect: str | None = None,
    **options: Unpack[RuleOptions],
) -> Rule:
    """Allow only the listed tables and columns."""
    return make_rule(id, SqlSchema, options, schema=schema, dialect=dialect)


def sql_no_star(id: str = SqlNoStar.kind, *, dialect: str | None = None, **options: Unpack[RuleOptions]) -> Rule:
    """Refuse `SELECT *`."""
    return make_rule(id, SqlNoStar, options, dialect=dialect)


def sql_limit(
    id: str = SqlLimit.kind, maximum: int | None = None, *, dialect: str | None = None, **options: Unpack[RuleOptions]
) -> Rule:
    """Require a LIMIT on the outer query."""
    return make_rule(id, SqlLimit, options, maximum=maximum, dialect=dialect)


def sql_forbidden_functions(
    id: str, functions: Sequence[str], *, dialect: str | None = None, **options: Unpack[RuleOptions]
) -> Rule:
    """Refuse calls of some functions."""
    return make_rule(id, SqlForbiddenFunctions, options, functions=functions, dialect=dialect)
