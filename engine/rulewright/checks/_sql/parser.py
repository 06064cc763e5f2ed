"""From text to statements."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from rulewright._core.finding import Finding, Reject
from rulewright._core.limits import limit, over_limit
from rulewright.checks._sql import syntax
from rulewright.checks._sql.dialects import grammar
from rulewright.checks._sql.lost_arguments import lost_arguments, lost_subqueries
from rulewright.checks._sql.placeholders import Placeholder, filled, find_placeholders

_OTHER_VERBS = {
    *("INSERT", "UPDATE", "DELETE", "REPLACE", "MERGE", "UPSERT", "TRUNCATE", "CREATE", "ALTER", "DROP", "RENAME"),
    *("ATTACH", "DETACH", "PRAGMA", "VACUUM", "ANALYZE", "REINDEX", "CHECKPOINT", "INSTALL", "LOAD", "COPY", "EXPORT"),
    *("IMPORT", "UNLOAD", "GRANT", "REVOKE", "BEGIN", "START", "COMMIT", "ROLLBACK", "SAVEPOINT", "RELEASE", "LOCK"),
    *("CALL", "DO", "EXEC", "EXECUTE", "PREPARE", "DECLARE", "SET", "RESET", "USE", "EXPLAIN", "SHOW", "DESCRIBE"),
}
_QUERY_STARTS = {"SELECT", "WITH", "VALUES", "(", "FROM", "TABLE", "PIVOT", "UNPIVOT"}
_SEND_ONE = "Send one SELECT statement and nothing else."
TOO_DEEP = Finding("The query is nested too deeply to check.", "Write it more simply.", label="too_deep")
_COLUMNS_IN_SQLITE = (exp.CurrentUser, exp.CurrentRole)

# Without a handler, Python prints sqlglot's warnings, and the agent's query with them, on the user's terminal.
logging.getLogger("sqlglot").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class Statement:
    """One statement of a text. Its tree is shared, so it is copied before any change."""

    text: str
    """The whole text, which every position refers to."""
    dialect: str
    tokens: list[Token]
    tree: exp.Expr | None
    """None if its first word already shows that it is no query."""
    nodes: tuple[exp.Expr, ...] = ()
    """Every node of the tree, which is slow to walk."""
    placeholders: tuple[Placeholder, ...] = ()
    lost: Sequence[Sequence[Token]] = ()
    """The arguments that the tree lacks."""

    @cached_property
    def function_starts(self) -> dict[int, exp.Expr]:
        """The calls in the tree, by where their names start."""
        return {node.meta["start"]: node for node in self.nodes if isinstance(node, exp.Func) and "start" in node.meta}

    @cached_property
    def token_types(self) -> dict[int, TokenType]:
        """The type of each token, by where it starts."""
        return {token.start: token.token_type for token in self.tokens}

    @property
    def verb(self) -> str:
        return self.tokens[0].text.upper()

    @property
    def span(self) -> tuple[int, int]:
        return self.tokens[0].start, self.tokens[-1].end + 1


def parse(text: str, dialect: str) -> list[Statement]:
    """The statements in `text`. Raises `Reject` if there is none, or if one is not SQL."""
    if len(text) > limit("sql_bytes") or len(text.encode(errors="replace")) > limit("sql_bytes"):
        raise Reject(Finding(over_limit("The query's size in bytes", "sql_bytes"), label="too_large"))
    if "\0" in text:
        raise Reject(_invalid("it holds a NUL character", dialect))
    try:
        tokens = grammar(dialect).tokenize(" " + text[1:] if text.startswith("\ufeff") else text)
    except SqlglotError:
        raise Reject(_invalid("a quote or a comment is never closed", dialect)) from None
    if unclear := syntax.unclear_spacing(text, tokens, dialect):
        raise Reject(_invalid(unclear, dialect))
    parts = groupby(tokens, lambda token: token.token_type == TokenType.SEMICOLON)
    statements = [_statement(text, dialect, list(part)) for is_separator, part in parts if not is_separator]
    if not statements:
        raise Reject(Finding("There is no SQL statement.", _SEND_ONE, label="empty"))
    if statements[0].tree and (mistake := _mistake_in(statements[0])):
        raise Reject(_invalid(mistake, dialect))
    return statements


def _mistake_in(statement: Statement) -> str | None:
    if statement.dialect != "sqlite":
        return next(syntax.mistakes(statement.text, statement.tokens, statement.nodes, statement.dialect), None)
    if syntax.has_stray_between(statement.tokens, statement.nodes):
        return "a BETWEEN has no AND of its own"
    start, end = statement.span
    nulls = ["(NULL)"] * len(statement.placeholders)
    return syntax.sqlite_mistake(filled(" " * start + statement.text[start:end], statement.placeholders, nulls))


def span_of(node: exp.Expr) -> tuple[int, int] | None:
    """Where a name or a star stands, with its qualifiers."""
    places = [part.meta for part in (node, *node.iter_expressions()) if "start" in part.meta]
    return (min(each["start"] for each in places), max(each["end"] for each in places) + 1) if places else None


def _statement(text: str, dialect: str, tokens: list[Token]) -> Statement:
    first = text[tokens[0].start : tokens[0].end + 1].upper()
    if first.partition(" ")[0] in _OTHER_VERBS:
        return Statement(text, dialect, tokens, None)
    if first not in _QUERY_STARTS:
        raise Reject(Finding("This is not a SQL query.", _SEND_ONE, label="syntax", span=_span(tokens[0])))
    tokens, placeholders = find_placeholders(text, syntax.respelt(text, tokens, dialect), dialect)
    try:
        # The parser backtracks, and each JOIN without ON doubles its work. Counting nodes bounds that.
        trees = grammar(dialect).parser(max_nodes=30_000 + 5 * len(tokens)).parse(tokens, text)
    except ParseError as error:
        raise Reject(_misparsed(error, text, tokens, dialect)) from None
    except RecursionError:
        raise Reject(TOO_DEEP) from None
    except (SqlglotError, AttributeError, IndexError, TypeError, ValueError):  # From the code of one function.
        raise Reject(_invalid("the arguments of a function cannot be read", dialect)) from None
    tree = trees[0]
    nodes = tuple(tree.bfs()) if tree and len(trees) == 1 else ()
    if tree is None or not nodes or any(_selects_nothing(node, dialect) for node in nodes):
        raise Reject(_invalid("it selects nothing", dialect))
    lost = lost_arguments(tokens, nodes)
    if finding := next(lost_subqueries(lost), None):
        raise Reject(finding)
    if dialect == "sqlite" and (words := [node for node in nodes if isinstance(node, _COLUMNS_IN_SQLITE)]):
        for word in words:
            word.replace(exp.column(word.sql_name().lower()))
        nodes = tuple(tree.bfs())
    return Statement(text, dialect, tokens, tree, nodes, tuple(placeholders), lost)


def _selects_nothing(node: exp.Expr, dialect: str) -> bool:
    if not isinstance(node, exp.Select) or node.expressions:
        return False
    return not (dialect == "postgres" and isinstance(node.parent, exp.Exists))


def _misparsed(error: ParseError, text: str, tokens: list[Token], dialect: str) -> Finding:
    if "Maximum number of AST nodes" in str(error):
        return Finding("The query is too tangled to check.", "Give every JOIN its own ON.", label="too_deep")
    place = (error.errors[0]["line"], error.errors[0]["col"]) if error.errors else None
    token = next((each for each in tokens if (each.line, each.col) == place), tokens[-1])
    near = text[token.start : token.end + 1][:40]
    return _invalid(f'there is a mistake near "{near}", on line {token.line}', dialect, _span(token))


def _invalid(why: str, dialect: str, span: tuple[int, int] | None = None) -> Finding:
    return Finding(f"This is not valid {dialect} SQL: {why}.", _SEND_ONE, label="syntax", span=span)


def _span(token: Token) -> tuple[int, int]:
    return token.start, token.end + 1
