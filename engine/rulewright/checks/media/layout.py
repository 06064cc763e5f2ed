"""Telling a table's titles, headers, data and totals apart, as a reader would."""

import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Literal, NamedTuple

from rulewright.checks.media.base import name_form
from rulewright.checks.media.figures import Mark, figure, means_nothing
from rulewright.core.artifacts import Cell, Table
from rulewright.media.content import cell_text

Role = Literal["data", "title", "subtotal", "named total", "total", "grand total"]

_TOTAL = (
    r"(?:totals?|t o t a l|tot\.|totale|totaux|totaal|totalt|sum|summe|summa|suma|somme|gesamt(?:summe|betrag)?"
    "|insgesamt|razem|итого|всего|合计|合計)"
)
_ROLES: dict[Role, re.Pattern[str]] = {
    "subtotal": re.compile(r".*\b(?:sub[ -]?totals?|subtotale|sous-total|zwischensumme|小计|小計)\b.*"),
    "grand total": re.compile(
        r"(?:(?:grand|overall)[ -]?totals?|total g[eé]\W?n[eé]\W?ral|gesamtergebnis|总计|総計)\W*(?:\(.*\))?"
    ),
    "total": re.compile(rf"{_TOTAL}(?: (?:due|amount|to pay|payable))?\W*(?:\(.*\))?\W*"),
    "named total": re.compile(rf"(?!sum )(?:(?:grand|overall)[ -]?)?{_TOTAL}\W.*|.* {_TOTAL}\W*(?:\(.*\))?"),
}
_TOTAL_IN_WORDS = re.compile(r"(?:grand )?total(?:\W+[\d.,]+\W*$| ?:\D{0,5}\d|[^\d:]{1,30}: ?[$€£¥₹] ?\d)", re.I)
_STATISTIC = re.compile(r"(?:average|avg|mean|median)\W*", re.I)
_MAY_BE_TOTAL = re.compile(r"tot[a.]|t o t|sum|somme|gesamt|razem|итого|всего|[计計]", re.I)
_MISTYPED_NUMBER = re.compile(
    r"\W{0,3}\d(?!\d*[-/.]\d+[-/.]\d|\d{3}-\d\d\b|\d{3}\b.*[A-Za-z]|\d*(?:st|nd|rd|th|Q)\b)|#\w"
)


class Row(NamedTuple):
    number: int
    role: Role
    label: str
    cells: dict[int, Cell]
    figures: dict[int, Decimal]


@dataclass
class Section:
    """The rows under one header. A sheet can have several, above or beside each other."""

    table: Table
    header: dict[int, str] = field(default_factory=dict)
    rows: list[Row] = field(default_factory=list)
    opening: list[str] = field(default_factory=list)
    """The first row of full width. Where no figures follow, every later row could be a header too, and is not."""
    names: list[str] = field(default_factory=list)
    """All the text of the rows before its data."""

    def headers(self) -> list[str]:
        has_figures = any(row.role != "title" for row in self.rows)
        return [*self.opening, *(self.header.values() if has_figures else ())] or self.names[:1]

    def column(self, name: str) -> int | None:
        wanted = name_form(name)
        return next((column for column, text in self.header.items() if name_form(text) == wanted), None)


def total_role(label: str, others: frozenset[str] = frozenset()) -> Role:
    if not others and not _MAY_BE_TOTAL.search(unicodedata.normalize("NFKC", label)):
        return "data"
    form = name_form(label[:200])
    if form in others:
        return "total"
    form = form[1:-1] if form[:1] + form[-1:] in ("()", "[]", "<>") else form
    return next((role for role, pattern in _ROLES.items() if pattern.fullmatch(form)), "data")


def sections(table: Table, mark: Mark = ".", totals: frozenset[str] = frozenset()) -> Iterator[Section]:
    """`totals` are further labels of total rows. This is not kept as a view: it is half the size of the table."""
    return (section for rows in _side_by_side(table) for section in _stacked(table, rows, mark, totals))


def _side_by_side(table: Table) -> Iterator[dict[int, dict[int, Cell]]]:
    """An empty column followed by a column of labels begins another table."""
    used = Counter(table.rows.columns)
    words = Counter(dict.fromkeys((column for column in sorted(used)[1:] if column - 1 not in used), 0))
    if words:
        for cells in table.rows.values():
            words.update(at for at, cell in cells.items() if at in words and _is_word(cell, figure(cell)))
    starts = {column for column, count in words.items() if count * 2 > used[column] and column + 1 in used}
    if not starts:
        yield dict(table.rows.items())
        return
    block_of = dict(zip(sorted(used), itertools.accumulate(column in starts for column in sorted(used)), strict=True))
    blocks: dict[int, dict[int, dict[int, Cell]]] = {}
    for number, cells in table.rows.items():
        for column, cell in cells.items():
            blocks.setdefault(block_of[column], {}).setdefault(number, {})[column] = cell
    yield from blocks.values()


def _stacked(table: Table, rows: dict[int, dict[int, Cell]], mark: Mark, totals: frozenset[str]) -> Iterator[Section]:
    section, previous, has_data = Section(table), 0, False
    for number, cells in rows.items():
        figures = {at: value for at, cell in cells.items() if (value := figure(cell, mark)) is not None}
        label, role = _label(cells, figures, totals, section.header)
        closed = bool(section.rows) and section.rows[-1].role not in ("data", "title")
        first = not section.header or len(cells) > len(section.header)
        above = rows.get(number - 1, {})
        # "North | 2000" is no header with a year if it is a total, or carries on from the row above.
        carries_on = len(figures) == 1 and above.keys() == (cells.keys() if has_data else figures.keys() - {min(cells)})
        is_data = (carries_on and bool(above)) or (has_data and bool(figures) and role != "data")
        if (
            len(cells) > 1
            and not is_data
            and _is_header(cells, figures, first, first or closed or number > previous + 1)
        ):
            header = {column: cell_text(cell) for column, cell in cells.items()}
            if header == section.header:
                pass  # Repeated for each group, or each printed page.
            elif not has_data:
                upper = section.header if number == previous + 1 and not first else {}
                section.header, section.rows = upper | header, []
                section.names += header.values()
                if first or (number > previous + 1 and len(section.names) <= 3 * len(header)):
                    section.opening = [*([] if first else section.opening), *header.values()]
            elif first or closed or (number > previous + 1 and role == "data" and not figures):
                yield section
                section, has_data = Section(table, header, [], [*header.values()], [*header.values()]), False
            else:
                section.rows.append(Row(number, role, label, cells, figures))
        elif len(cells) == 1 and not figures and None not in cells.values():
            if not has_data and not section.header:
                section.names.append(label)
            is_total = has_data and (role in ("total", "grand total") or _TOTAL_IN_WORDS.match(label))
            section.rows.append(Row(number, "total" if is_total else "title", label, cells, figures))
        else:
            role = "title" if role == "data" and _STATISTIC.fullmatch(label) else role
            section.rows.append(Row(number, role, label, cells, figures))
            has_data = True
        previous = number
    yield section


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
            if role == "named total" and (label or position):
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
