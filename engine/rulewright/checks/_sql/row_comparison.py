"""Comparing results: as multisets, with a tolerance for floats, and in order where ties may swap."""

import math
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from itertools import pairwise
from typing import Any, NamedTuple

from rulewright.sandboxes._protocol import Row

_NAN = math.nan  # Tuples compare by identity first, so this one object equals itself.
_INEXACT = (float, Decimal)


class RowDifference(NamedTuple):
    missing: int
    extra: list[Row]
    misplaced: int | None = None
    """The position of the first row that is out of order, if all the right rows are there."""


def snapped(results: Sequence[Sequence[Row]], tolerance: float) -> Sequence[Sequence[Row]]:
    """The results with numbers that are within the tolerance made equal, so that they can be counted and hashed."""
    rows = [row for result in results for row in result]
    nearest = [_representatives(column, tolerance) for column in zip(*rows, strict=False)]
    if not any(nearest):
        return results
    return [
        [tuple([_NAN if v != v else to.get(v, v) for v, to in zip(row, nearest, strict=False)]) for row in result]
        for result in results
    ]


def _representatives(column: Sequence[Any], tolerance: float) -> dict[Any, Any]:
    types = set(map(type, column))
    if types.isdisjoint(_INEXACT):
        return {}
    numbers = {value for value in column if isinstance(value, int | float | Decimal)}
    moved: dict[Any, Any] = {_NAN: _NAN} if any(value != value for value in numbers) else {}
    anchor: Any = None
    for value in sorted(value for value in numbers if value == value):
        inexact = isinstance(value, _INEXACT) or isinstance(anchor, _INEXACT)
        if anchor is not None and inexact and math.isclose(value, anchor, rel_tol=tolerance, abs_tol=tolerance):
            moved[value] = anchor
        else:
            anchor = value
    return moved


def unordered_difference(got: Sequence[Row], expected: Sequence[Row]) -> RowDifference | None:
    have = Counter(got)
    want = Counter(expected)
    return None if dict.__eq__(have, want) else RowDifference((want - have).total(), list((have - want).elements()))


def tie_edges(rising: Sequence[Row], falling: Sequence[Row]) -> list[int]:
    """Where each run of tied rows ends, from one result with its ties broken upwards and one downwards.

    The two hold the same rows up to a position exactly when no tie between different rows spans it.
    """
    edges = [0]
    balance: dict[Row, int] = {}
    for position, (one, other) in enumerate(zip(rising, falling, strict=False), 1):
        if one != other:
            for row, change in ((one, 1), (other, -1)):
                if count := balance.pop(row, 0) + change:
                    balance[row] = count
        if not balance:
            edges.append(position)
    return edges


def ordered_difference(
    got: Sequence[Row], rising: Sequence[Row], edges: Sequence[int], start: int, count: int
) -> RowDifference | None:
    """How `got` differs from every way of taking `count` rows from position `start`, with ties in any order."""
    left = Counter(got)
    missing = 0
    misplaced = None
    for low, high in pairwise(edges):
        first = max(low, start) - start
        last = min(high, start + count) - start
        if first >= last:
            continue
        tied = Counter(rising[low:high])
        if misplaced is None and not Counter(got[first:last]) <= tied:
            misplaced = first
        wanted = last - first
        for row, available in tied.items():
            taken = min(available, left[row], wanted)
            left[row] -= taken
            wanted -= taken
        missing += wanted
    if misplaced is None and len(got) == count:
        return None
    extra = list(left.elements())
    return RowDifference(missing, extra, None if missing or extra else misplaced)
