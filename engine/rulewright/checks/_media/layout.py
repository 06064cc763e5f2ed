"""Telling a table's titles, headers, data and totals apart, as a reader would."""

import functools
import itertools
import re
from array import array
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from typing import NamedTuple, get_args

from rulewright._core.artifacts import Cell, Table
from rulewright._core.rows import PackedRows
from rulewright.checks._media.base import name_form
from rulewright.checks._media.figures import Mark, figure, means_nothing
from rulewright.checks._media.labels import Role, may_be_total
from rulewright.checks._media.labels import total_role as total_role
from rulewright.media._content import cell_text

_ROLES: tuple[Role, ...] = get_args(Role)
_TOTAL_IN_WORDS = re.compile(r"(?:grand )?total(?:\W+[\d.,]+\W*$| ?:\D{0,5}\d|[^\d:]{1,30}: ?[$€£¥₹] ?\d)", re.I)
_MISTYPED_NUMBER = re.compile(
    r"\W{0,3}\d(?!\d*[-/.]\d+[-/.]\d|\d{3}-\d\d\b|\d{3}\b.*[A-Za-z]|\d*(?:st|nd|rd|th|Q)\b)|#\w"
)
cached_figure = functools.lru_cache(maxsize=1024)(figure)


class Row(NamedTuple):
    number: int
    role: Role
    label: str
    cells: dict[int, Cell]
    figures: dict[int, Decimal]


class SectionRows:
    """A section's rows. Only their numbers and roles are kept, and the rest is read again when it is needed."""

    def __init__(self, source: PackedRows, mark: Mark, header: dict[int, str], totals: frozenset[str]) -> None:
        self.numbers = array("I")
        self._roles = bytearray()
        self._source = source
        self._mark = mark
        self._header = header
        self._totals = totals

    def append(self, number: int, role: Role) -> None:
        self.numbers.append(number)
        self._roles.append(_ROLES.index(role))

    def other_than_data(self) -> Iterator[tuple[int, Role]]:
        return ((match.start(), _ROLES[match[0][0]]) for match in re.finditer(b"[^\0]", self._roles))

    def columns(self) -> "Iterator[array[int]]":
        """For each row, the columns in which it has a cell."""
        return map(self._source.columns_of, self.numbers)

    def words(self) -> Iterator[str]:
        """The cells that may be labels, found without putting any row together."""
        cells = self._source.cells[self._source.span(self.numbers[0], self.numbers[-1])] if self.numbers else []
        return (cell for cell in cells if isinstance(cell, str) and not cell.isdecimal())

    def labels(self) -> Iterator[str]:
        for line, cells in enumerate(map(self._source.__getitem__, self.numbers)):
            if self._roles[line]:
                yield self[line].label
            else:
                yield next(
                    (cell for cell in cells.values() if isinstance(cell, str) and cached_figure(cell) is None), ""
                )

    def __getitem__(self, line: int) -> Row:
        cells = self._source[self.numbers[line]]
        figures = _figures(cells, self._mark)
        label, _ = _label(cells, figures, self._totals, self._header)
        return Row(self.numbers[line], _ROLES[self._roles[line]], label, cells, figures)

    def __iter__(self) -> Iterator[Row]:
        return map(self.__getitem__, range(len(self)))

    def __len__(self) -> int:
        return len(self.numbers)


@dataclass
class Section:
    """The rows under one header. A sheet can have several, above or beside each other."""

    table: Table
    mark: Mark
    header: dict[int, str]
    rows: SectionRows
    opening: list[str] = field(default_factory=list)
    """The first row of full width. Where no figures follow, every later row could be a header too, and is not."""
    names: list[str] = field(default_factory=list)
    """All the text of the rows before its data."""
    upper: dict[int, str] = field(default_factory=dict)
    """Where the header has several rows, the first one."""

    def headers(self) -> list[str]:
        has_figures = any(row.role != "title" for row in self.rows)
        return [*self.opening, *(self.header.values() if has_figures else ())] or self.names[:1]

    def column(self, name: str) -> int | None:
        wanted = name_form(name)
        return next((column for column, text in self.header.items() if name_form(text) == wanted), None)


def sections(table: Table, mark: Mark = ".", totals: frozenset[str] = frozenset()) -> Iterator[Section]:
    """`totals` are further labels of total rows."""
    for rows in _side_by_side(table):
        yield from _Stack(table, rows, mark, totals).sections()


def _side_by_side(table: Table) -> Iterable[PackedRows]:
    """An empty column followed by a column of labels begins another table."""
    used = Counter(table.rows.columns)
    words = dict.fromkeys((column for column in sorted(used)[1:] if column - 1 not in used), 0)
    if words:
        for column, cell in zip(table.rows.columns, table.rows.cells, strict=True):
            if column in words and _is_word(cell, figure(cell)):
                words[column] += 1
    starts = [column for column, count in words.items() if count * 2 > used[column] and column + 1 in used]
    if not starts:
        return [table.rows]
    blocks = [PackedRows() for _ in range(len(starts) + 1)]
    for number, cells in table.rows.items():
        for block, part in itertools.groupby(cells.items(), lambda item: bisect_right(starts, item[0])):
            blocks[block].append(number, dict(part))
    return blocks


class _Stack:
    """Reads tables that stand one under the other."""

    def __init__(self, table: Table, rows: PackedRows, mark: Mark, totals: frozenset[str]) -> None:
        self._table = table
        self._rows = rows
        self._mark = mark
        self._totals = totals
        self._section = self._under({})
        self._has_data = False
        self._last_role: Role = "title"
        self._previous = 0

    def sections(self) -> Iterator[Section]:
        for number, cells in self._rows.items():
            if self._carries_on(number, cells):
                self._section.rows.append(number, "data")
            elif finished := self._read(number, cells):
                yield finished
            self._previous = number
        yield self._section

    def _under(self, header: dict[int, str]) -> Section:
        return Section(self._table, self._mark, header, SectionRows(self._rows, self._mark, header, self._totals))

    def _carries_on(self, number: int, cells: dict[int, Cell]) -> bool:
        """The quick answer for nearly every row of a long table: it has a figure and follows a row of data."""
        if self._last_role != "data" or number != self._previous + 1 or self._totals:
            return False
        has_figure = False
        for cell in cells.values():
            if not isinstance(cell, str) or cell.isdecimal() or cached_figure(cell) is not None:
                has_figure = True
            elif may_be_total(cell):
                return False
        return has_figure and len(cells) <= len(self._section.header)

    def _read(self, number: int, cells: dict[int, Cell]) -> Section | None:
        """Place a row. If it begins another section, give the one that it ends."""
        section = self._section
        figures = _figures(cells, self._mark)
        label, role = _label(cells, figures, self._totals, section.header)
        is_closed = self._last_role not in ("data", "title")
        is_widest = not section.header or len(cells) > len(section.header)
        is_apart = number > self._previous + 1
        is_fresh = is_widest or is_closed or is_apart
        if (
            len(cells) > 1
            and not self._is_data(number, cells, figures, role)
            and _is_header(cells, figures, is_widest, is_fresh)
        ):
            header = {column: cell_text(cell) for column, cell in cells.items()}
            if header == section.header:
                return None  # Repeated for each group, or each printed page.
            if not self._has_data:
                self._head(header, is_widest, is_apart)
                return None
            if is_widest or is_closed or (is_apart and role == "data" and not figures):
                self._section = self._under(header)
                self._section.opening += header.values()
                self._section.names += header.values()
                self._has_data = False
                self._last_role = "title"
                return section
        elif len(cells) == 1 and not figures and None not in cells.values():
            if not self._has_data and not section.header:
                section.names.append(label)
            is_total = self._has_data and (role in ("total", "grand total") or _TOTAL_IN_WORDS.match(label))
            role = "total" if is_total else "title"
        else:
            self._has_data = True
        section.rows.append(number, role)
        self._last_role = role
        return None

    def _is_data(self, number: int, cells: dict[int, Cell], figures: dict[int, Decimal], role: Role) -> bool:
        """ "North | 2000" is no header with a year if it is a total, or carries on from the row above."""
        if self._has_data and figures and role != "data":
            return True
        if len(figures) != 1 or not (above := self._rows[number - 1]):
            return False
        return above.keys() == (cells.keys() if self._has_data else figures.keys() - {min(cells)})

    def _head(self, header: dict[int, str], is_widest: bool, is_apart: bool) -> None:
        """Another row of headers before any data. It replaces those above it, or completes them."""
        earlier = self._section
        upper = {} if is_apart or is_widest else earlier.header
        self._section = section = self._under(upper | header)
        section.names = earlier.names
        section.names += header.values()
        section.opening = earlier.opening
        if not is_apart:
            section.upper = earlier.upper or earlier.header
        if is_widest:
            section.opening = list(header.values())
        elif is_apart and len(section.names) <= 3 * len(header):
            section.opening += header.values()


def _figures(cells: dict[int, Cell], mark: Mark) -> dict[int, Decimal]:
    values = ((at, cached_figure(cell, mark) if isinstance(cell, str) else cell) for at, cell in cells.items())
    return {at: value for at, value in values if value is not None}


def _label(
    cells: dict[int, Cell], figures: dict[int, Decimal], totals: frozenset[str], header: dict[int, str]
) -> tuple[str, Role]:
    """The words before the row's figures. If there are none, the first words after them."""
    label = ""
    for position, (column, cell) in enumerate(cells.items()):
        if column in figures and label:
            break
        if isinstance(cell, str) and column not in figures:
            role = total_role(cell, totals)
            is_after_an_index = position == 1 and not label and bool(header) and min(cells) not in header
            if role == "named total" and (label or position) and not is_after_an_index:
                # Further along a row, "Total Energies" is a name, and "Total cost" under the header "Cost" is not.
                noun = name_form(cell).partition(" ")[2]
                role = role if any(name_form(header.get(at, "")) == noun != "" for at in figures) else "data"
            if role != "data":
                return cell, role
            label = label or cell
    return label, "data"


def _is_word(cell: Cell, value: Decimal | None) -> bool:
    return value is None and cell is not None and not means_nothing(cell)


def _is_header(cells: dict[int, Cell], figures: dict[int, Decimal], first: bool, fresh: bool) -> bool:
    """`first` if no header above is as wide, and `fresh` if a new table could begin here. Years can be headers."""
    if len(figures) == len(cells) and len(cells) < 3:
        return False
    if figures:
        numbers = list(figures.values())
        are_periods = first and len(numbers) > 2 and numbers[0] == 1
        if not fresh or not (are_periods or all(1900 <= year <= 2100 and year % 1 == 0 for year in numbers)):
            return False
        steps = {later - earlier for earlier, later in itertools.pairwise(numbers)}
        if steps not in ({1}, {-1}) and (steps or not first):
            return False
    words = [cell for column, cell in cells.items() if column not in figures]
    mistyped = not first and any(_MISTYPED_NUMBER.match(cell_text(cell)) for cell in words)
    return all(_is_word(cell, None) for cell in words) and not mistyped
