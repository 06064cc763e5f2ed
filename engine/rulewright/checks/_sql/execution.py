"""From a text to its rows. Each step is done once for a subject, and none relies on a rule having run before it."""

import functools
from dataclasses import dataclass
from typing import Any

from sqlglot import exp

from rulewright._core.errors import RulewrightError
from rulewright._core.finding import Abstain, Finding, Reject
from rulewright._core.subject import Subject
from rulewright.checks._sql import placeholders
from rulewright.checks._sql.access import EVERYTHING, Access
from rulewright.checks._sql.bind_values import bind_values
from rulewright.checks._sql.catalogue import Catalogue, RelationSource, catalogue_of
from rulewright.checks._sql.columns import Resolution
from rulewright.checks._sql.functions import unlisted_calls
from rulewright.checks._sql.lost_arguments import lost_columns
from rulewright.checks._sql.parser import TOO_DEEP, Statement, parse, span_of
from rulewright.checks._sql.safety import unsafe_parts
from rulewright.checks._sql.scopes import resolve
from rulewright.checks._sql.translation import transpile, write
from rulewright.sandboxes._protocol import Allowed, QueryFailed, Rows

_HINTS = {
    "time": "Look for a missing join condition or a recursion with no end.",
    "memory": "Look for a missing join condition, and build smaller values.",
    "rows": "Look for a missing join condition or filter.",
    "value_size": "Build smaller values.",
    "refused": "Send one SELECT statement that reads only the allowed columns.",
}
# After transpiling, these show what the sandbox lacks, not what the query got wrong.
_SANDBOX_LACKS = (
    "syntax error",
    "unrecognized token",
    "no such function",
    "wrong number of arg",
    "Catalog Error",
    "No function matches",
    "does not exist",
)


@dataclass(frozen=True, slots=True)
class Query:
    """A read-only query, ready for one sandbox."""

    statement: Statement
    tree: exp.Expr
    resolution: Resolution
    sql: str
    """What the sandbox runs."""
    runnable: exp.Expr
    """The tree of `sql`."""


def statements_of(subject: Subject, dialect: str) -> list[Statement]:
    return parse(subject.text, dialect)


def unsafe_parts_of(subject: Subject, dialect: str) -> list[Finding]:
    return list(unsafe_parts(subject.view(statements_of, dialect)))


def statement_of(subject: Subject, dialect: str) -> Statement:
    """The one read-only query that the subject must be."""
    if findings := subject.view(unsafe_parts_of, dialect):
        raise Reject(findings[0])
    return subject.view(statements_of, dialect)[0]


def unlisted_calls_of(subject: Subject, dialect: str, allowed: frozenset[str]) -> list[Finding]:
    could_call = getattr(subject.sandbox, "could_call", None) if dialect == "postgres" else None
    asked_once = could_call and functools.cache(could_call)
    return list(unlisted_calls(subject.view(statements_of, dialect)[0], allowed, asked_once))


def require_listed_calls(subject: Subject, dialect: str, allowed: frozenset[str]) -> None:
    statement_of(subject, dialect)
    if findings := subject.view(unlisted_calls_of, dialect, allowed):
        raise Reject(findings[0])


def values_for(subject: Subject, dialect: str) -> list[Any]:
    """The value of each of the query's placeholders."""
    return bind_values(statement_of(subject, dialect), subject)


def _bound_text(statement: Statement, subject: Subject) -> str:
    """The text with its values written in, so that it can be transpiled, probed and run in any sandbox."""
    pairs = zip(statement.placeholders, bind_values(statement, subject), strict=True)
    literals = [placeholders.literal_of(placeholder, value, statement.dialect) for placeholder, value in pairs]
    return placeholders.filled(statement.text, statement.placeholders, literals)


def tree_of(subject: Subject, dialect: str) -> exp.Expr:
    return statement_of(subject, dialect).nodes[0]


def resolution_of(subject: Subject, dialect: str, access: Access) -> Resolution:
    statement = statement_of(subject, dialect)
    resolution = resolve(statement.nodes, subject.text, subject.view(catalogue_for, dialect, access))
    if statement.lost:
        sources = [source for source in resolution.reads.values() if isinstance(source, RelationSource)]
        hidden = frozenset(key for source in sources for key in source.hidden)
        has_unlisted = bool(hidden) or any(source.partial for source in sources)
        resolution.findings += lost_columns(statement.lost, hidden, has_unlisted, dialect)
    return resolution


def catalogue_for(subject: Subject, dialect: str, access: Access) -> Catalogue:
    return catalogue_of(access, subject.sandbox, dialect)


def query_of(subject: Subject, dialect: str, access: Access) -> Query:
    resolution = subject.view(resolution_of, dialect, access)
    if resolution.findings:
        raise Reject(resolution.findings[0])
    if subject.sandbox is None:
        raise Abstain("There is no sandbox to run the query in. Pass sandbox=, or --db on the command line.")
    catalogue = subject.view(catalogue_for, dialect, access)
    statement = subject.view(statements_of, dialect)[0]
    if statement.placeholders:
        bound = subject.with_text(_bound_text(statement, subject))
        if statement_of(bound, dialect).placeholders:
            raise Abstain("With its values written in, the query seems to have more placeholders.")
        return query_of(bound, dialect, access)
    return _prepare(statement, statement.nodes[0], resolution, catalogue, subject.sandbox.dialect)


def rows_of(subject: Subject, dialect: str, access: Access) -> Rows:
    query = subject.view(query_of, dialect, access)
    # An authorizer cannot tell counting a CTE's rows from counting those of a hidden table with the same name.
    nodes = query.statement.nodes if query.runnable is query.tree else query.runnable.bfs()
    ctes = tuple((cte.alias, ()) for cte in nodes if isinstance(cte, exp.CTE))
    try:
        return _run(subject.sandbox, query.sql, (*ctes, *(subject.view(catalogue_for, dialect, access).allowed or ())))
    except QueryFailed as failure:
        raise outcome_of(failure, dialect, subject.sandbox.dialect) from None


def outcome_of(failure: QueryFailed, dialect: str, target: str) -> Abstain | Reject:
    """A failure is the query's fault, unless the sandbox only lacks what the query's own dialect has."""
    message = failure.message[:300]
    if dialect != target and any(phrase in message for phrase in _SANDBOX_LACKS):
        return Abstain(f"The {target} sandbox cannot run this {dialect} query. {message}")
    if dialect != target and "division by zero" in message:
        message = "It divides by zero."
    return Reject(Finding(f"The query failed. {message}", _HINTS.get(failure.reason), label=failure.reason))


def _run(sandbox: Any, sql: str, allowed: Allowed | None = None) -> Rows:
    rows = sandbox.query(sql, allowed)
    if not isinstance(rows, Rows):  # Such as the coroutine of an async method, which has not run.
        raise TypeError(f"a sandbox's query must return Rows, not {type(rows).__name__}")
    return rows


@functools.lru_cache(maxsize=256)
def parse_reference(text: str, dialect: str) -> tuple[Statement, exp.Expr]:
    try:
        statements = parse(text, dialect)
    except Reject as wrong:
        raise _broken_reference(wrong.finding.message) from None
    if finding := next(unsafe_parts(statements), None):
        raise _broken_reference(finding.message)
    return statements[0], statements[0].nodes[0]


def run_reference(text: str, dialect: str, subject: Subject) -> tuple[Query, Rows]:
    """The reference is the caller's own, so it may read any column, and its faults are never the agent's."""
    sandbox = subject.sandbox
    try:
        statement, _ = parse_reference(text, dialect)
        if statement.placeholders:
            text = _bound_text(statement, subject)
        query = _prepare_reference(text, subject.view(catalogue_for, dialect, EVERYTHING), sandbox.dialect)
        return query, _run(sandbox, query.sql)
    except QueryFailed as failure:
        raise _broken_reference(failure.message) from None
    except Reject as wrong:
        raise _broken_reference(wrong.finding.message) from None
    except Abstain as unsure:
        raise Abstain(f"The reference query cannot be run. {unsure}") from None


@functools.lru_cache(maxsize=256)
def _prepare_reference(text: str, catalogue: Catalogue, target: str) -> Query:
    statement, tree = parse_reference(text, catalogue.dialect)
    resolution = resolve(statement.nodes, text, catalogue)
    for finding in resolution.findings:
        if finding.label == "column":  # Or SQLite would take a misspelt name in quotes for a string, and say nothing.
            raise Reject(finding)
    return _prepare(statement, tree, resolution, catalogue, target)


def _broken_reference(why: str) -> RulewrightError:
    return RulewrightError(f"The reference query is broken. {why}", code="sql.reference")


def _prepare(statement: Statement, tree: exp.Expr, resolution: Resolution, catalogue: Catalogue, target: str) -> Query:
    if statement.dialect == target:
        return Query(statement, tree, resolution, _as_written(statement, resolution), tree)
    try:
        runnable = tree.copy()
        own = resolve(tuple(runnable.bfs()), statement.text, catalogue)
        for star in own.idle_stars:
            star.replace(exp.Literal.number(1))
        transpile(runnable, own, statement.dialect, target)
        return Query(statement, tree, resolution, write(runnable, target), runnable)
    except RecursionError:
        raise Reject(TOO_DEEP) from None


def _as_written(statement: Statement, resolution: Resolution) -> str:
    """The agent's own text, with a 1 for each star under EXISTS."""
    at, end = statement.span
    pieces = []
    for start, stop in sorted(span for star in resolution.idle_stars if (span := span_of(star))):
        pieces += [statement.text[at:start], " 1 "]
        at = stop
    return "".join([*pieces, statement.text[at:end]])
