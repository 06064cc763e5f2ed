"""Figures that a sentence works out from two others: a difference, a sum, a growth or a share."""

import itertools
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal

from rulewright.checks._grounding.ties import Tied
from rulewright.checks._media.holdings import TOTAL
from rulewright.checks._media.stated import Stated

_DIFFERS = re.compile(
    r"\b(?:more|less|fewer|\w+er than|higher|lower|above|below|ahead|behind|up|down|by|gap|differen\w+|short|over|under"
    r"|gr[eo]w\w*|r[io]se\w*|f[ae]ll\w*|drop\w*|increas\w+|decreas\w+|declin\w+|chang\w+|gain\w*"
    r"|profit|net|variance|remain\w*|leav\w+)\b",
    re.I,
)
_ADDS = re.compile(r"\b(?:together|combined|between them|both|jointly|plus|and)\b", re.I)
_IS_A_SHARE = re.compile(r"\b(?:of|share|account\w*|ma[dk]es? up|contribut\w+|represent\w*|margin|rate)\b", re.I)
_MOST_CELLS = 24


def is_worked_out(stated: Stated, clause: str, cells: Sequence[Tied]) -> bool:
    """True if the figure follows from `cells`, those that its sentence names or states, in a way that `clause` says."""
    if len(cells) > _MOST_CELLS:  # Among so many, some pair would give any figure.
        return False
    return any(map(stated.shows, _ratios(clause, cells) if stated.is_percent else _amounts(clause, cells)))


def _pairs(cells: Sequence[Tied]) -> Iterator[tuple[Tied, Tied]]:
    for one, other in itertools.permutations(cells, 2):
        if one.record is other.record or one.value.column is other.value.column:
            yield one, other


def _amounts(clause: str, cells: Sequence[Tied]) -> Iterator[Decimal]:
    for one, other in _pairs(cells):
        for left, right in zip(one.value.amounts, other.value.amounts, strict=False):
            if _DIFFERS.search(clause):
                yield left - right
            if _ADDS.search(clause):
                yield left + right


def _ratios(clause: str, cells: Sequence[Tied]) -> Iterator[Decimal]:
    is_share = _IS_A_SHARE.search(clause)
    for cell in cells:
        if is_share and (whole := cell.value.column.sums.get(TOTAL, (0, 0))[0]):
            yield cell.value.figure / whole
    for one, other in _pairs(cells):
        left = one.value.figure
        right = other.value.figure
        if is_share and right:
            yield left / right
        if _DIFFERS.search(clause) and right:
            yield (left - right) / abs(right)
        if _DIFFERS.search(clause) and one.value.column.sort == "rate":  # Percentage points.
            yield from (high - low for high, low in zip(one.value.ratios, other.value.ratios, strict=False))
