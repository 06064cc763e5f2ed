"""Passing over the items that a loop would reject on sight, as `r["id"] == wanted` rejects most of a long list.

The items are compared by `map`, which runs no Python. Unless they are all of the expected shape, none is passed over.
"""

from collections.abc import Iterable, Sequence
from itertools import compress, repeat
from operator import contains, countOf, eq, itemgetter
from typing import Any, NamedTuple

from rulewright._core.data import OPAQUE
from rulewright.checks._expressions.meter import Closure, Meter

_FEW = 8
_LONGEST_TEXT = 256
_SHOWN = 6
"""A failure shows values from so many items at the start of a loop, and from its last."""


class Match(NamedTuple):
    """A condition that the value under `keys` in an item equals `wanted`, which does not depend on the item."""

    keys: Sequence[str]
    wanted: Closure


def sifted(meter: Meter, items: Any, matches: Sequence[Match]) -> Iterable[tuple[int, Any]]:
    """The items that a loop has to visit, each with its index. `matches` are its first conditions, in order."""
    if not matches or type(items) is not list or len(items) <= _FEW:
        return enumerate(items)
    indexes: Sequence[int] = range(len(items))
    left = items
    for match in matches:
        wanted = meter.look_ahead(match.wanted)
        if type(wanted) is not int and (type(wanted) is not str or len(wanted) > _LONGEST_TEXT):
            break
        meter.weigh(wanted)
        values = _values_under(meter, left, match.keys)
        if values is None or countOf(map(type, values), type(wanted)) < len(values):
            break
        indexes = list(compress(indexes, map(eq, values, repeat(wanted))))
        left = list(map(items.__getitem__, indexes))
    return ((index, items[index]) for index in sorted({*range(_SHOWN), *indexes, len(items) - 1}))


def _values_under(meter: Meter, values: list[Any], keys: Sequence[str]) -> list[Any] | None:
    for depth, key in enumerate(keys):
        meter.spend(len(values) * (len(key) + 64) >> 8)
        if depth and (countOf(map(type, values), dict) < len(values) or any(map(contains, values, repeat(OPAQUE)))):
            return None
        try:
            values = list(map(itemgetter(key), values))
        except (KeyError, TypeError):
            return None
    return values
