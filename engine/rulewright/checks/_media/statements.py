"""Results in a statement, such as a profit or a closing balance, for which some rows are added and some taken off."""

from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from rulewright.checks._media.labels import Kind
from rulewright.checks._media.readings import ZERO

_OUTGOING = (Kind.COST, Kind.DEDUCTION, Kind.MAYBE_DEDUCTION)
_INCOMING = (Kind.INCOME, Kind.OPENING, Kind.RESULT)
_MOST_GUESSES = 6


class StatementEntry(NamedTuple):
    """A row, or a total that stands for the rows that it sums."""

    line: int
    value: Decimal
    kind: int


def is_statement(entries: Sequence[StatementEntry]) -> bool:
    """True if the labels show both where a result starts from and something that changes it."""
    kinds = [entry.kind for entry in entries]
    if Kind.OPENING in kinds[:-1] or kinds == [Kind.RESULT, Kind.OPENING]:
        return True
    first = next((at for at, kind in enumerate(kinds) if kind in _INCOMING), len(kinds))
    return any(kind in _OUTGOING for kind in kinds[first:])


def results(entries: Sequence[StatementEntry]) -> list[Decimal]:
    """What the entries can come to, the likeliest first. A row whose label does not give its sign may have either."""
    known = sum((_signed(entry) for entry in entries if entry.kind in (*_INCOMING, *_OUTGOING)), ZERO)
    unsure = [entry.value for entry in entries if entry.kind == Kind.PLAIN]
    # Rows before the first cost are income, and those after it are costs.
    turn = next((entry.line for entry in entries if entry.kind in (*_OUTGOING, Kind.RESULT)), -1)
    by_position = sum((each.value if each.line < turn else -each.value for each in entries if not each.kind), ZERO)
    found = [known + by_position, known - sum(unsure), known + sum(unsure)]
    if any(entry.value < 0 for entry in entries):  # The figures carry their own signs.
        found.insert(0, sum((entry.value for entry in entries if entry.kind != Kind.MEMO), ZERO))
    doubtful = [entry for entry in entries if entry.kind in (Kind.PLAIN, Kind.MAYBE_DEDUCTION, Kind.MEMO)]
    if len(doubtful) <= _MOST_GUESSES:
        sums = [known - sum(_signed(entry) for entry in doubtful if entry.kind == Kind.MAYBE_DEDUCTION)]
        for entry in doubtful:
            signs = (0, 1, -1) if entry.kind == Kind.MEMO else (1, -1)
            sums = [partial + sign * entry.value for partial in sums for sign in signs]
        found += sums
    return found


def _signed(entry: StatementEntry) -> Decimal:
    return -abs(entry.value) if entry.kind in _OUTGOING else entry.value
