"""Whether the totals in one section of a table follow from its other figures."""

import math
import re
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import ROUND_HALF_EVEN, ROUND_HALF_UP, Decimal
from typing import NamedTuple

from rulewright.checks.media.base import name_form
from rulewright.checks.media.figures import means_nothing
from rulewright.checks.media.headers import DEDUCTION, Columns, Formula
from rulewright.checks.media.layout import Row, Section
from rulewright.media.content import cell_text
from rulewright.media.workbook import RECALCULATE

_BEGINS_AS_NUMBER = re.compile(r"\W{0,3}\d(?!\d*[-/.]\d+[-/.]\d)")
_METRICS = re.compile(r"(?:key )?(?:metric|kpi|measure|statistic|indicator|kennzahl)s?|value")
_PARTIAL = ("subtotal", "named total")
_FAR_STARTS = 20
_ZERO = Decimal(0)


class Wrong(NamedTuple):
    where: str
    stated: Decimal
    expected: Decimal
    basis: str


@dataclass
class Outcome:
    checked: int = 0
    wrong: list[Wrong] = field(default_factory=list)
    unknown: list[tuple[str, str]] = field(default_factory=list)
    """Each cell that a sum needs and that holds no number, with the reason."""
    has_figures: bool = False
    """Whether any section so far had figures that could be added up."""

    def distance(self) -> tuple[int, Decimal]:
        errors = (abs(each.stated - each.expected) / (abs(each.stated) + abs(each.expected)) for each in self.wrong)
        return len(self.wrong), sum(errors, _ZERO)


class _Sum(NamedTuple):
    """A running sum, and what it takes to judge it."""

    value: Decimal = _ZERO
    size: Decimal = _ZERO
    terms: int = 0
    inexact: int = 0
    unknown: int = 0


def is_inexact(value: Decimal) -> bool:
    """True for what binary floating point leaves behind, such as 33.3333333333333. Nobody types those."""
    text = str(value)
    return len(text) > 13 and ("E-" in text or len(text.partition(".")[2].rstrip("0")) > 2)


class Auditor:
    def __init__(self, section: Section, outcome: Outcome, tolerance: Decimal) -> None:
        self._section, self._outcome, self._tolerance = section, outcome, tolerance
        self._totals = [row for row in section.rows if row.role not in ("data", "title")]
        shares = Counter(at for row in section.rows for at in row.figures if _is_percent(row, at))
        others = Counter(at for row in section.rows for at in row.figures if at in shares and not _is_percent(row, at))
        self._percent = {at for at in shares if shares[at] > others[at]}
        numeric = sorted({column for row in section.rows for column in row.cells if _counts(row, column)})
        self.columns = Columns(section, numeric, self._percent)
        self._lists_metrics = not section.header or any(
            _METRICS.fullmatch(name_form(text)) for text in section.header.values()
        )

    def totalled(self) -> list[int]:
        """The columns whose figure in a total row should be a sum. Under a rate, a figure among the rest is a mean."""
        worded = {
            at for row in self._totals for at, cell in row.cells.items() if _BEGINS_AS_NUMBER.match(cell_text(cell))
        }
        columns = (at for at in sorted({*self.columns.numeric, *worded}) if self.columns.is_amount(at))
        return [at for at in columns if not (self.columns.is_rate(at) and self._may_be_mean(at))]

    def _may_be_mean(self, column: int) -> bool:
        data = [row.figures[column] for row in self._section.rows if row.role == "data" and column in row.figures]
        least, most = min(data, default=_ZERO), max(data, default=_ZERO)
        return all(least <= row.figures.get(column, least) <= most for row in self._totals)

    def strays(self) -> None:
        """A total that stands apart from the table's figures is not one that was checked."""
        data = (row for row in self._section.rows if row.role == "data")
        filled = {at for row in data for at in row.cells if _counts(row, at)}
        self._outcome.has_figures |= bool(filled)
        filled.update(at for row in self._totals if row.role in _PARTIAL for at in row.figures)
        for row in self._totals:
            is_stray = row.role == "total" and row.figures and not filled & row.figures.keys()
            if is_stray and self._outcome.has_figures:
                reason = "The total has no figures above it. Put it under the column that it adds up."
                self._outcome.unknown.append((self._place(row, min(row.figures)), reason))

    def shares(self) -> None:
        """Percentages that are each under 100, with a total of 100, are shares of it. Each may have been rounded."""
        for column in sorted(self._percent) if len(self._totals) == 1 else ():
            rows = [row for row in self._section.rows if row.role == "data" and _is_percent(row, column)]
            shares, total = [row.figures[column] * 100 for row in rows], self._totals[0]
            if total.figures.get(column) != 1 or not shares or max(shares) >= 100:
                continue
            self._outcome.checked += 1
            rounding = len(shares) * Decimal("0.05" if any(share % 1 for share in shares) else "0.5")
            if abs((found := sum(shares, _ZERO)) - 100) > rounding + self._tolerance:
                wrong = Wrong(self._place(total, column), Decimal(100), found.normalize(), "its percentages add up to")
                self._outcome.wrong.append(wrong)

    def across(self, formula: Formula) -> None:
        result, add, subtract, multiply = formula
        header, terms = self._section.header, (*multiply, *add, *subtract)
        product = " × ".join(header.get(at, "?") for at in multiply)
        basis = " + ".join(filter(None, [product, *(header.get(at, f"column {at}") for at in add)]))
        basis = "".join([basis, *(f" - {header[at]}" for at in subtract)]) + " is"
        for row in self._section.rows:
            figures = row.figures
            # Totals of quantities and of prices do not multiply, and a line such as "Tax" has only an amount.
            if row.role == "title" or (multiply and row.role != "data") or not any(at in row.cells for at in terms):
                continue
            needed = terms if row.role != "data" else multiply if result in figures else ()
            if not all(at in row.cells for at in needed) or (row.role != "data" and result not in row.cells):
                continue
            if _is_percent(row, result) and result not in self._percent:
                continue
            if not any(_counts(row, at) for at in terms) or not self._known(row, (result, *terms)):
                continue
            values = [*(figures.get(at, _ZERO) for at in add), *(-figures.get(at, _ZERO) for at in subtract)]
            if multiply:
                values.append(math.prod((figures.get(at, _ZERO) for at in multiply), start=Decimal(1)))
            stated, expected = figures.get(result, _ZERO), sum(values, _ZERO)
            self._outcome.checked += 1
            if stated == expected or (multiply and _is_rounded(stated, expected)):
                continue
            if not self._agrees(stated, expected, sum(map(abs, values), _ZERO), any(map(is_inexact, values))):
                self._outcome.wrong.append(Wrong(self._place(row, result), stated, expected, basis))

    def down(self, columns: Sequence[int], *, named: bool) -> None:
        rows, totals = self._section.rows, self._totals
        for row in totals:
            if columns and row.role in ("total", "grand total") and len(row.cells) == 1:
                self._outcome.unknown.append(
                    (self._place(row, *row.cells), "The total row has no figure in a cell of its own.")
                )
        if len(totals) == 1 and totals[0] is next(row for row in rows if row.role != "title"):
            rows = [*(row for row in rows if row is not totals[0]), totals[0]]  # A total above its rows.
        stated = {column for row in totals for column in row.cells}
        for column in columns:
            if totals and (named or column in stated):
                self._column(rows, column, named)

    def _column(self, rows: list[Row], column: int, named: bool) -> None:
        value, size, count, inexact, unknown = _Sum()
        faults: list[tuple[str, str]] = []
        last = title = part = _Sum()
        closing: Row | None = None
        opening = 0
        earlier: deque[_Sum] = deque(maxlen=_FAR_STARTS)
        for row in rows:
            role = row.role
            if _is_percent(row, column) and column not in self._percent:
                continue  # A line such as "Tax rate" among the amounts.
            # "Total Energies" at the head of a list, or "Total orders" under "Total revenue" in a summary.
            if role == "named total" and count == opening and not unknown and (count < 2 or self._lists_metrics):
                role, opening = "data", opening + (column in row.figures)
            if role == "data":
                if (figure := row.figures.get(column)) is not None:
                    if closing and closing.role == "subtotal" and DEDUCTION.match(row.label):
                        figure = -abs(figure)
                    value, size, count = value + figure, size + abs(figure), count + 1
                    inexact += is_inexact(figure)
                elif fault := _fault(row, column):
                    faults.append((self._place(row, column), fault))
                    unknown += 1
                continue
            now = _Sum(value, size, count, inexact, unknown)
            if role == "title":
                title = now
                continue
            if role == "grand total":
                starts = [_Sum()]
            elif role == "total":
                # After "Total (net)" and one line of tax, "Total due" cannot be that line alone.
                is_group = count > part.terms + bool(closing and closing.label != row.label)
                starts = [part, _Sum()] if is_group else [_Sum()]
            else:
                own = [last, title] if count > last.terms else []
                starts = own if role == "subtotal" and own else [*own, *reversed(earlier), _Sum()]
            is_label = isinstance(cell := row.cells.get(column), str) and cell == row.label
            if (column in row.cells or named) and not is_label:
                self._outcome.unknown += faults[starts[0].unknown : starts[0].unknown + 3]
                if self._known(row, [column]) and unknown == starts[0].unknown and (column in row.figures or named):
                    self._total(row, column, now, [each for each in starts if each.terms < count or not count])
            earlier.append(last)
            last, title, closing = now, now, row
            part = now if role in ("total", "grand total") else part

    def _total(self, row: Row, column: int, now: _Sum, starts: list[_Sum]) -> None:
        if not now.terms or not starts:
            return
        stated = row.figures.get(column, _ZERO)
        self._outcome.checked += 1
        if not any(self._agrees(stated, now.value - at.value, now.size, now.inexact > at.inexact) for at in starts):
            nearest = min(starts, key=lambda start: abs(now.value - start.value - stated))
            count = now.terms - nearest.terms
            basis = f"its {count:,} rows add up to" if count > 1 else "its one row is"
            self._outcome.wrong.append(Wrong(self._place(row, column), stated, now.value - nearest.value, basis))

    def _agrees(self, stated: Decimal, expected: Decimal, size: Decimal, inexact: bool) -> bool:
        noise = min(size * Decimal("1e-12"), Decimal("0.004")) if inexact or is_inexact(stated) else 0
        return abs(stated - expected) <= self._tolerance + noise

    def _known(self, row: Row, columns: Sequence[int]) -> bool:
        faults = [
            (self._place(row, at), fault) for at in columns if at not in row.figures and (fault := _fault(row, at))
        ]
        self._outcome.unknown += faults
        return not faults

    def _place(self, row: Row, column: int) -> str:
        return self._section.table.place(row.number, column)


def _is_percent(row: Row, column: int) -> bool:
    return column in row.figures and isinstance(cell := row.cells[column], str) and "%" in cell


def _counts(row: Row, column: int) -> bool:
    return column in row.figures or row.cells.get(column, "") is None


def _fault(row: Row, column: int) -> str:
    """Why a cell that has no figure cannot count as empty, if it cannot."""
    cell = row.cells.get(column, "")
    if cell is None:
        return f"The formula has no stored value. {RECALCULATE}"
    if cell == "" or means_nothing(cell) or (row.role != "data" and cell == row.label):
        return ""
    return "The cell holds an error value." if cell_text(cell).startswith("#") else "The cell is not a number."


def _is_rounded(stated: Decimal, product: Decimal) -> bool:
    """A line's amount is rounded to the cent."""
    return any(stated == product.quantize(Decimal("0.01"), way) for way in (ROUND_HALF_UP, ROUND_HALF_EVEN))
