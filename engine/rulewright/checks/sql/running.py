"""From a text to its rows. Each step is done once for a subject, and none relies on a rule having run before it."""

import functools
from dataclasses import dataclass
from typing import Any

from sqlglot import exp

from rulewright.checks.sql.catalogue import Catalogue, catalogue_of
from rulewright.checks.sql.columns import Resolution
from rulewright.checks.sql.parsing import TOO_DEEP, Statement, parse, span_of
from rulewright.checks.sql.safety import unsafe_parts
from rulewright.checks.sql.scopes import resolve
from rulewright.checks.sql.transpiling import transpile, write
from rulewright.core.errors import RulewrightError
from rulewright.core.finding import Abstain, Finding, Reject
from rulewright.core.subject import Subject
from rulewright.sandboxes.protocol import Allowed, QueryFailed, Rows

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
    for finding in subject.view(unsafe_parts_of, dialect):
        raise Reject(finding)
    return subject.view(statements_of, dialect)[0]


def tree_of(subject: Subject, dialect: str) -> exp.Expr:
    return statement_of(subject, dialect).nodes[0]


def resolution_of(subject: Subject, dialect: str, listed: Allowed | None) -> Resolution:
    return resolve(subject.view(tree_of, dialect), subject.text, subject.view(catalogue_for, dialect, listed))


def catalogue_for(subject: Subject, dialect: str, listed: Allowed | None) -> Catalogue:
    return catalogue_of(listed, subject.sandbox, dialect)


def query_of(subject: Subject, dialect: str, listed: Allowed | None) -> Query:
    resolution = subject.view(resolution_of, dialect, listed)
    if resolution.findings:
        raise Reject(resolution.findings[0])
    if subject.sandbox is None:
        raise Abstain("There is no sandbox to run the query in. Pass sandbox=, or --db on the command line.")
    catalogue = subject.view(catalogue_for, dialect, listed)
    statement = subject.view(statements_of, dialect)[0]
    return _prepare(statement, subject.view(tree_of, dialect), resolution, catalogue, subject.sandbox.dialect)


def rows_of(subject: Subject, dialect: str, listed: Allowed | None) -> Rows:
    query, sandbox = subject.view(query_of, dialect, listed), subject.sandbox
    # An authorizer cannot tell counting a CTE's rows from counting those of a hidden table with the same name.
    nodes = query.statement.nodes if query.runnable is query.tree else query.runnable.bfs()
    ctes = tuple((cte.alias, ()) for cte in nodes if isinstance(cte, exp.CTE))
    try:
        return _run(sandbox, query.sql, (*ctes, *(subject.view(catalogue_for, dialect, listed).allowed or ())))
    except QueryFailed as failure:
        message = failure.message[:300]
        if dialect != sandbox.dialect and any(phrase in message for phrase in _SANDBOX_LACKS):
            raise Abstain(f"The {sandbox.dialect} sandbox cannot run this {dialect} query. {message}") from None
        if dialect != sandbox.dialect and "division by zero" in message:
            message = "It divides by zero."
        raise Reject(
            Finding(f"The query failed. {message}", _HINTS.get(failure.reason), label=failure.reason)
        ) from None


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
    for finding in unsafe_parts(statements):
        raise _broken_reference(finding.message)
    return statements[0], statements[0].nodes[0]


def run_reference(text: str, dialect: str, sandbox: Any) -> tuple[Query, Rows]:
    """The reference is the caller's own, so it may read any column, and its faults are never the agent's."""
    try:
        query = _prepare_reference(text, catalogue_of(None, sandbox, dialect), sandbox.dialect)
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
    resolution = resolve(tree, text, catalogue)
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
        own = resolve(runnable, statement.text, catalogue)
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
