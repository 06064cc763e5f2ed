"""The cells of a table, packed so that a file of millions of short cells fits in memory."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal

Cell = str | Decimal | None
"""Text as written, a number that the file stores as one, or None for a formula whose value is not known."""


class PackedRows:
    """Cells by row and then column, both in order and counted from 1. Empty cells and rows are left out.

    It reads like a dictionary of dictionaries, but a row's dictionary is made only when it is asked for.
    """

    def __init__(self, rows: Iterable[tuple[int, Mapping[int, Cell]]] = ()) -> None:
        self.cells: list[Cell] = []
        """Every cell, row after row."""
        self.columns = array("I")
        """The column of each of `cells`."""
        self._numbers = array("I")
        self._bounds = array("I", [0])
        for number, cells in rows:
            self.append(number, cells)

    def append(self, number: int, cells: Mapping[int, Cell]) -> None:
        """Add a row below all the others."""
        if cells:
            self._numbers.append(number)
            self.columns.extend(cells)
            self.cells.extend(cells.values())
            self._bounds.append(len(self.cells))

    def position(self, index: int) -> tuple[int, int]:
        """The row and column of one of `cells`."""
        return self._numbers[bisect_right(self._bounds, index) - 1], self.columns[index]

    def cell(self, row: int, column: int) -> Cell:
        """One cell, or "" if it is empty."""
        if (index := self._index(row)) is None:
            return ""
        end = self._bounds[index + 1]
        at = bisect_left(self.columns, column, self._bounds[index], end)
        return self.cells[at] if at < end and self.columns[at] == column else ""

    def columns_of(self, row: int) -> "array[int]":
        index = self._index(row)
        return array("I") if index is None else self.columns[self._bounds[index] : self._bounds[index + 1]]

    def span(self, first: int, last: int) -> slice:
        """Where the rows from `first` to `last` are in `cells` and `columns`."""
        return slice(self._bounds[bisect_left(self._numbers, first)], self._bounds[bisect_right(self._numbers, last)])

    def items(self) -> Iterator[tuple[int, dict[int, Cell]]]:
        return zip(self._numbers, self.values(), strict=True)

    def values(self) -> Iterator[dict[int, Cell]]:
        return map(self._row, range(len(self)))

    def __getitem__(self, number: int) -> dict[int, Cell]:
        index = self._index(number)
        return {} if index is None else self._row(index)

    def __iter__(self) -> Iterator[int]:
        return iter(self._numbers)

    def __len__(self) -> int:
        return len(self._numbers)

    def _index(self, number: int) -> int | None:
        if 0 < number <= len(self._numbers) and self._numbers[number - 1] == number:
            return number - 1  # No row above it is empty, as in most long tables.
        index = bisect_left(self._numbers, number)
        return index if index < len(self._numbers) and self._numbers[index] == number else None

    def _row(self, index: int) -> dict[int, Cell]:
        span = slice(self._bounds[index], self._bounds[index + 1])
        return dict(zip(self.columns[span], self.cells[span], strict=True))
