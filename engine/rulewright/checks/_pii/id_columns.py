"""Columns of long ids in a file. One such id in ten has a card's check digit by chance."""

import itertools
from collections.abc import Iterator

from stdnum import luhn

from rulewright._core.artifacts import Extraction, Table
from rulewright.checks._pii import cues
from rulewright.checks._reading import Span

_SAMPLE = 200
_FEWEST_NUMBERS = 3
_SHORTEST_CARD = 12


class IdColumns:
    def __init__(self, file: Extraction) -> None:
        self._file = file
        self._known: dict[tuple[int, int], bool] = {}

    def hold(self, span: Span) -> bool:
        """True if the digits at this span are all of a cell, in a column of ids."""
        regions = self._file.regions
        place = regions.column_at(span[0])
        if not place or not self._file.text[slice(*span)].isdecimal() or regions.at(span[0])[1:] != span:
            return False
        table, column = place
        key = (id(table), column)
        if key not in self._known:
            self._known[key] = _are_ids(list(_first_cells(table, column)))
        return self._known[key]


def _first_cells(table: Table, column: int) -> Iterator[str]:
    for row in itertools.islice(table.rows, _SAMPLE):
        if cell := table.rows.cell(row, column):
            yield str(cell)


def _are_ids(cells: list[str]) -> bool:
    """The header names an id, or most of the numbers cannot be cards. A header about payment overrules both."""
    headers = [cell.replace("_", " ") for cell in itertools.takewhile(lambda cell: not cell.isdecimal(), cells)]
    if any(cues.CARD.search(header) or cues.ACCOUNT.search(header) for header in headers):
        return False
    numbers = [cell for cell in cells if cell.isdecimal() and len(cell) >= _SHORTEST_CARD]
    if len(numbers) < len(cells) - len(headers) - 1:  # Notes of any kind, and not ids with at most a total.
        return False
    valid = sum(map(luhn.is_valid, numbers))
    if any(cues.is_labelled_otherwise(f"{header} ", len(header) + 1) for header in headers[-1:]):
        return valid < len(numbers) or valid < _FEWEST_NUMBERS
    return len(numbers) >= _FEWEST_NUMBERS and 2 * valid < len(numbers)
