"""What makes a text more than one harmless query."""

import re
from collections.abc import Iterator, Sequence

from sqlglot import exp

from rulewright._core.finding import Finding
from rulewright.checks._sql.dialects import TSQL_FAMILY
from rulewright.checks._sql.parser import Statement, span_of
from rulewright.checks._sql.syntax import between_tokens

_WRITES = (exp.DML, exp.DDL, exp.Drop, exp.Alter, exp.Command, exp.Into, exp.Lock, exp.NextValueFor)
_WRITES_OR_INSPECTS = (*_WRITES, exp.Show, exp.Describe, exp.Summarize)
_WORDS: dict[type, str] = {exp.Into: "SELECT INTO", exp.Lock: "a locking clause", exp.NextValueFor: "NEXT VALUE FOR"}
_LOCK_HINTS = {"UPDLOCK", "XLOCK", "TABLOCK", "TABLOCKX", "HOLDLOCK", "SERIALIZABLE", "REPEATABLEREAD"}
# T-SQL needs no semicolon between statements, so the parser takes one of a single word for an alias.
_ONE_WORD_STATEMENTS = {"SHUTDOWN", "CHECKPOINT", "RECONFIGURE", "COMMIT", "ROLLBACK", "REVERT", "SETUSER"}
_RUNS_COMMENTS = ("mysql", "doris", "starrocks", "singlestore")
_ONLY_SELECT = "Send one SELECT statement that only reads."


def unsafe_parts(statements: Sequence[Statement]) -> Iterator[Finding]:
    first = statements[0]
    if len(statements) > 1:
        message = f"There are {len(statements)} statements."
        yield Finding(message, _ONLY_SELECT, label="multiple", span=statements[1].span)
    if first.tree is None:
        yield Finding(f"{first.verb} is not a read-only query.", _ONLY_SELECT, label="write", span=first.span)
        return
    for what in _effects(first):
        yield Finding(f"The statement uses {what}, so it is not a plain read-only query.", _ONLY_SELECT, label="write")
    if first.dialect in _RUNS_COMMENTS and (comment := _executable_comment(first)):
        yield Finding("MySQL runs what a /*! comment holds.", "Remove the comment.", label="comment", span=comment)


def _effects(statement: Statement) -> Iterator[str]:
    for node in statement.nodes:
        if isinstance(node, _WRITES_OR_INSPECTS):
            yield _WORDS.get(type(node), node.key.upper())
        elif isinstance(node, exp.PropertyEQ) and isinstance(node.this, exp.Parameter):
            yield "an assignment to a variable"
        elif isinstance(node, exp.WithTableHint):
            yield from (name for hint in node.expressions if (name := hint.name.upper()) in _LOCK_HINTS)
    for token in statement.tokens if statement.dialect in TSQL_FAMILY else ():
        if (word := statement.text[token.start : token.end + 1].upper()) in _ONE_WORD_STATEMENTS:
            yield word


def stars(statement: Statement) -> Iterator[tuple[int, int] | None]:
    """Where a query asks for every column. COUNT(*) and EXISTS (SELECT * ...) ask for none."""
    for star in (node for node in statement.nodes if isinstance(node, exp.Star | exp.Columns)):
        node = star.parent if isinstance(star.parent, exp.Column) else star
        if not (isinstance(node.parent, exp.Count | exp.Columns) or is_only_tested(node) or _wraps_values(star)):
            yield span_of(node)


def is_only_tested(star: exp.Expr) -> bool:
    select = star.parent
    if not isinstance(select, exp.Select) or not isinstance(select.parent, exp.Exists) or select.args.get("distinct"):
        return False
    group = select.args.get("group")  # GROUP BY 4 names one of the star's columns.
    return not (group and (group.args.get("all") or any(each.is_int for each in group.find_all(exp.Literal))))


def _wraps_values(star: exp.Expr) -> bool:
    """The parser turns a bare VALUES into SELECT * FROM VALUES, and those columns are all written out."""
    source = star.parent.args.get("from_") if star.parent and not star.parent.args.get("joins") else None
    return source is not None and isinstance(source.this, exp.Values)


def _executable_comment(statement: Statement) -> tuple[int, int] | None:
    opening = re.compile(r"/\*M?!")
    gaps = (
        opening.search(statement.text, start, end) for start, end in between_tokens(statement.text, statement.tokens)
    )
    return next((found.span() for found in gaps if found), None)
