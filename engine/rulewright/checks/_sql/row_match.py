"""Holding a result against the reference query's, on the sandbox's own data."""

from collections.abc import Sequence
from typing import Any

from sqlglot import exp

from rulewright._core.finding import Abstain, Finding
from rulewright._core.values import counted
from rulewright.checks._sql import row_comparison as comparing
from rulewright.checks._sql import row_order as ordering
from rulewright.checks._sql.execution import Query
from rulewright.checks._sql.row_comparison import RowDifference
from rulewright.checks._sql.translation import write
from rulewright.sandboxes._protocol import QueryFailed, Row, Rows

_ROWS_SHOWN = 3
_LONGEST_VALUE = 40
_FIRST_ROWS_PAST_LIMIT = 256


def difference(got: Rows, expected: Rows, reference: Query, sandbox: Any, tolerance: float) -> RowDifference | None:
    if got.rows == expected.rows:
        return None
    ours, theirs = comparing.snapped([got.rows, expected.rows], tolerance)
    plain = comparing.unordered_difference(ours, theirs)
    query = ordering.outermost(reference.runnable)
    is_cut = bool(query.args.get("limit") or query.args.get("offset"))
    if ours == theirs or (not plain and not ordering.is_sorted(query)):
        return None
    if plain and (not is_cut or len(ours) != len(theirs)):
        return plain
    # Only now can ties matter, and finding them takes more queries.
    start = _offset(query, sandbox)
    rising, falling = _with_ties_broken(reference, len(expected.columns), start + len(theirs), sandbox, tolerance)
    ours, theirs, rising, falling = comparing.snapped([got.rows, expected.rows, rising, falling], tolerance)
    edges = comparing.tie_edges(rising, falling)
    if comparing.ordered_difference(theirs, rising, edges, start, len(theirs)):
        raise Abstain("The reference query gives different rows each time it runs, so no result can be held to it.")
    return comparing.ordered_difference(ours, rising, edges, start, len(theirs))


def describe(found: RowDifference, got: int, expected: int) -> Finding:
    """What differs. Missing rows are only counted: they may hold hidden columns, and could be copied into a query."""
    if found.misplaced is not None:
        message = f"The rows are right, but in the wrong order from row {found.misplaced + 1}."
        return Finding(message, "Check the keys and the direction of ORDER BY.", label="order")
    message = f"The result has {counted(got, 'row')}, and should have {expected:,}."
    if found.missing:
        message += f" It is missing {counted(found.missing, 'expected row')}."
    if found.extra:
        message += f" It has {counted(len(found.extra), 'extra row')}: {show_rows(found.extra)}."
    if found.missing and found.extra:
        return Finding(message, "Check the selected values and their order, the filters and the joins.", label="rows")
    if found.missing:
        return Finding(message, "Look for a filter, join, DISTINCT or LIMIT that drops rows.", label="missing")
    return Finding(message, "Look for a missing filter, DISTINCT or LIMIT, or a join that repeats rows.", label="extra")


def show_rows(rows: Sequence[Row], most: int = _ROWS_SHOWN) -> str:
    shown = ", ".join(f"({', '.join(map(_show_value, row))})" for row in rows[:most])
    return f"{shown} and {len(rows) - most:,} more" if len(rows) > most else shown or "no rows"


def _show_value(value: object) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, str | bytes):
        return repr(value[:_LONGEST_VALUE]) + ("..." if len(value) > _LONGEST_VALUE else "")
    return str(value)[:_LONGEST_VALUE]


def _offset(query: exp.Expr, sandbox: Any) -> int:
    if not (clause := query.args.get("offset")):
        return 0
    return max(int(_run(exp.select(clause.expression.copy()), sandbox)[0][0]), 0)


def _with_ties_broken(
    reference: Query, width: int, end: int, sandbox: Any, tolerance: float
) -> Sequence[Sequence[Row]]:
    """The reference's rows from the first, in both orders, far enough to hold the whole of a tie that spans `end`."""
    more = _FIRST_ROWS_PAST_LIMIT
    while True:
        results = []
        for descending in (False, True):
            query = ordering.outermost(reference.runnable.copy())
            query.set("offset", None)
            query.set("limit", exp.Limit(expression=exp.Literal.number(end + more)))
            ordering.break_ties(query, width, descending)
            results.append(_run(query, sandbox))
        if len(results[0]) < end + more or comparing.tie_edges(*comparing.snapped(results, tolerance))[-1] >= end:
            return results
        more *= 16


def _run(query: exp.Expr, sandbox: Any) -> Sequence[Row]:
    try:
        rows: Sequence[Row] = sandbox.query(write(query, sandbox.dialect)).rows
    except QueryFailed as failure:
        raise Abstain(
            f"The rows differ, and it cannot be told whether a tie explains that ({failure.reason})."
        ) from None
    return rows
