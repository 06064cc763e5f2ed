"""A section's figures by column, and what each of its rows is to them. A line is the index of a row in its section."""

import functools
import re
from array import array
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal

from rulewright._core.artifacts import Cell
from rulewright.checks._media.figures import NOTE_MARKS, means_nothing
from rulewright.checks._media.labels import Kind, Sort, is_a_detail, kind_of, plain_form, sort_of, statistic_named
from rulewright.checks._media.layout import Row, Section, cached_figure
from rulewright.checks._media.periods import months_in
from rulewright.checks._media.readings import Precision, SumTerms
from rulewright.checks._numbers import read_date, read_figure
from rulewright.media._content import cell_text

_ROUNDED = re.compile(
    r"\bround(?:ed|ing)\b|\b(?:thousands?|millions?|billions?|mio|[mb]n)\b|(?<![\d,.])000s?\b"
    r"|(?:[$€£¥]|usd|eur|gbp)[ _]?(?:[kmb]|mm)\b|\([kmb][$€£]?\)|\b[km](?:[$€£]|eur|usd)",
    re.I,
)
_DURATION = re.compile(r"(\d{1,6}):([0-5]\d)(?::([0-5]\d))?")
_SAMPLE = 200
_MOST_KEPT = 5000
LONGEST_STATEMENT = 500
_TIME = re.compile(r"\b(?:date|day|week|month|quarter|year|period)s?\b", re.I)


class Grid:
    def __init__(self, section: Section, tolerance: Decimal) -> None:
        self.section = section
        self.row = functools.lru_cache(maxsize=2 * _SAMPLE)(section.rows.__getitem__)
        ends = sorted({*range(len(section.rows))[:_SAMPLE], *range(len(section.rows))[-5:]})
        self.sample: list[Row] = [self.row(line) for line in ends]
        """The first rows and the last few, by which the columns are told apart."""
        notes = [
            *section.names[:_SAMPLE],
            *section.header.values(),
            *(row.label for row in self.sample if row.role == "title"),
        ]
        self.notes = " | ".join([section.table.name, *notes])
        self.precision = Precision(tolerance, _ROUNDED.search(self.notes) is not None)
        self._units: dict[int, str] = {}
        counts: dict[int, list[int]] = {}
        for row in self.sample:
            for column, cell in row.cells.items():
                if column in row.figures or cell is None:
                    counts.setdefault(column, [0, 0])[is_percent(cell)] += 1
                elif cell != row.label and (measure := _measure(cell)):
                    self._units.setdefault(column, measure[1])
        self.measured = set(self._units)
        self.numeric = sorted(counts.keys() | self._units.keys())
        self.percent = {column for column, (others, shares) in counts.items() if shares > others}
        self._first_column = min((min(row.cells) for row in self.sample), default=0)

    def sort(self, column: int) -> Sort:
        header = self.section.header.get(column, "")
        if column == self._first_column and not header and self._is_index(column):
            return "serial"
        sort = sort_of(header)
        # A pivot table names its function above a group of columns.
        upper = self.section.upper
        if statistic_named(function := upper.get(max((at for at in upper if at <= column), default=0), "")):
            sort = sort_of(function)
        if (sort == "level" or plain_form(header) == "balance") and not self._runs_over_time:
            return "amount"
        if plain_form(header).startswith("price") and len(self.numeric) == 1:
            return "amount"  # With no quantities, it is what each item costs.
        return "rate" if column in self.percent and sort in ("amount", "unknown", "level", "distinct") else sort

    def cell(self, line: int, column: int) -> Cell:
        return self.section.table.rows.cell(self.section.rows.numbers[line], column)

    def amount(self, cell: Cell, column: int) -> Decimal | None:
        """The cell's figure. A measure or a duration is one if its column is in that unit."""
        value = cached_figure(cell, self.section.mark) if isinstance(cell, str) else cell
        if value is None and column in self._units and (measure := _measure(cell)):
            return measure[0] if measure[1] == self._units[column] else None
        return value

    def lines(self, column: int, start: int, end: int) -> "array[int]":
        """The lines from `start` up to `end` that have a cell in the column."""
        lines = self._lines.get(column, array("I"))
        return lines[bisect_left(lines, start) : bisect_left(lines, end)]

    def place(self, line: int, column: int) -> str:
        return self.section.table.place(self.section.rows.numbers[line], column)

    @functools.cached_property
    def kinds(self) -> bytes:
        """Each line's `Kind`."""
        # A long list is no statement, though it can end in one, with a subtotal and a discount.
        rows = self.section.rows
        kinds = bytearray(len(rows))
        if any(map(is_a_detail, rows.words())):
            kinds = bytearray(Kind.MEMO if is_a_detail(label) else Kind.PLAIN for label in rows.labels())
        for line in range(len(rows))[-LONGEST_STATEMENT:]:
            kinds[line] = kind_of(self.row(line).label)
        return bytes(kinds)

    @functools.cached_property
    def _lines(self) -> "dict[int, array[int]]":
        lines: dict[int, array[int]] = {}
        for line, columns in enumerate(self.section.rows.columns()):
            for column in columns:
                if column not in lines:
                    lines[column] = array("I")
                lines[column].append(line)
        return lines

    @functools.cached_property
    def _runs_over_time(self) -> bool:
        """Whether the rows are moments, so that the last headcount or balance can stand for them all."""
        if any(_TIME.search(plain_form(text)) for text in self.section.header.values()):
            return True
        firsts = (cell_text(row.cells[min(row.cells)]) for row in self.sample[:5])
        return any(months_in(text) is not None or read_date(text) for text in firsts)

    def _is_index(self, column: int) -> bool:
        """A data frame's index has no header. Where nothing has one, it counts up by one."""
        values = [row.figures[column] for row in self.sample[:_SAMPLE] if column in row.figures]
        if any(value % 1 for value in values):
            return False
        return bool(self.section.header) or (len(values) > 3 and values == list(range(len(values))))


class Figures:
    """The figures that some lines have in one column. Those of very many lines are read again each time."""

    def __init__(self, lines: Sequence[int], figure_at: Callable[[int], Decimal | None]) -> None:
        self._lines = lines
        self.at = figure_at if len(lines) > _MOST_KEPT else functools.cache(figure_at)

    def items(self) -> Iterator[tuple[int, Decimal]]:
        return ((line, figure) for line in self._lines if (figure := self.at(line)) is not None)

    def __iter__(self) -> Iterator[Decimal]:
        return (figure for _, figure in self.items())

    @functools.cached_property
    def terms(self) -> SumTerms:
        return SumTerms.of(self)


def is_percent(cell: Cell) -> bool:
    return isinstance(cell, str) and "%" in cell


def fault_of(cell: Cell) -> str:
    """Why a cell that has no figure cannot count as empty, if it cannot."""
    if cell is None:
        return "The formula has no stored value, and was not calculated."
    if cell == "" or means_nothing(cell):
        return ""
    return "The cell holds an error value." if cell_text(cell).startswith("#") else "The cell is not a number."


def words_of(row: Row) -> Iterator[str]:
    return (cell for column, cell in row.cells.items() if column not in row.figures and isinstance(cell, str))


def _measure(cell: Cell) -> tuple[Decimal, str] | None:
    """A figure with its unit. A duration is given in hours."""
    if not isinstance(cell, str) or not cell[:1].isdigit():
        return None
    if duration := _DURATION.fullmatch(cell):
        seconds = int(duration[1]) * 3600 + int(duration[2]) * 60 + int(duration[3] or 0)
        return Decimal(f"{seconds / 3600:.12g}"), "h"
    found = read_figure(cell.rstrip(NOTE_MARKS))
    return (found.value, found.unit.lower().removesuffix("s")) if found and found.is_measure else None
