"""Whether the totals in one section of a table follow from its other figures."""

import math
import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from decimal import ROUND_HALF_EVEN, ROUND_HALF_UP, Decimal
from typing import NamedTuple

from rulewright.checks.media.base import name_form
from rulewright.checks.media.figures import means_nothing
from rulewright.checks.media.layout import Row, Section, total_role
from rulewright.media.content import cell_text
from rulewright.media.workbook import RECALCULATE

_RATE = re.compile(
    r"%|\b(?:average|avg|mean|median|rate|unit (?:price|cost)|margin|ratio|growth|share|percent\w*|per|each)\b"
)
_SERIAL = re.compile(
    r"^(?:#|nr\.?|pos\.?|line|item|year|month|week|day|quarter|date|sku|zip|rank)$|\b(?:id|\w+ number|no\.?|code)$"
)
_DEDUCTION = re.compile(r"(?:less|discount|rabatt)\b", re.I)
_BEGINS_AS_NUMBER = re.compile(r"\W{0,3}\d(?!\d*[-/.]\d+[-/.]\d)")
_QUANTITY = re.compile(r"\b(?:qty|quantity|units|hours|menge|anzahl)\b")
_PRICE = re.compile(r"\b(?:price|rate|unit cost|\w*preis)\b")
_AMOUNT = re.compile(r"(?:amount|line total|total (?:price|cost)|subtotal|betrag|gesamtpreis)\W*(?:\(.*\))?")
_FAR_STARTS = 20
_ZERO = Decimal(0)


class Formula(NamedTuple):
    """The column `result` is the product of `multiply`, plus `add`, minus `subtract`."""

    result: int
    add: Sequence[int] = ()
    subtract: Sequence[int] = ()
    multiply: Sequence[int] = ()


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
        self._names = {column: name_form(text) for column, text in section.header.items()}
        self._numeric = sorted({column for row in section.rows for column in row.cells if _counts(row, column)})
        self._totals = [row for row in section.rows if row.role not in ("data", "title")]
        shares = Counter(at for row in section.rows for at in row.figures if _is_percent(row, at))
        others = Counter(at for row in section.rows for at in row.figures if at in shares and not _is_percent(row, at))
        self._percent = {at for at in shares if shares[at] > others[at]}

    def totalled(self) -> list[int]:
        """The columns whose figure in a total row should be a sum. Under a rate, a figure among the rest is a mean."""
        worded = {
            at for row in self._totals for at, cell in row.cells.items() if _BEGINS_AS_NUMBER.match(cell_text(cell))
        }
        columns = (at for at in sorted({*self._numeric, *worded}) if self._is_amount(at))
        return [at for at in columns if not (_RATE.search(self._names.get(at, "")) and self._may_be_mean(at))]

    def _is_amount(self, column: int) -> bool:
        return column not in self._percent and not _SERIAL.search(self._names.get(column, ""))

    def _may_be_mean(self, column: int) -> bool:
        data = [row.figures[column] for row in self._section.rows if row.role == "data" and column in row.figures]
        least, most = min(data, default=_ZERO), max(data, default=_ZERO)
        return all(least <= row.figures.get(column, least) <= most for row in self._totals)

    def evident_formulas(self) -> Iterator[Formula]:
        """A column headed "Total" is the sum of those beside it, or else a quantity times a price."""
        additive = [at for at in self._numeric if self._is_amount(at) and not _RATE.search(self._names.get(at, ""))]
        start = 0
        for column, name in self._names.items():
            role = total_role(name)
            if role not in ("total", "grand total") and not _AMOUNT.fullmatch(name):
                continue
            before = [at for at in self._numeric if start < at < column]
            if not start and not any(at in additive for at in before):
                before = [at for at in self._numeric if at != column]
            terms = [at for at in before if at in additive]
            quantities = [at for at in before if _QUANTITY.search(self._names.get(at, ""))]
            prices = [at for at in before if _PRICE.search(self._names.get(at, "")) and at not in self._percent]
            if quantities and prices:
                factors = [quantities[-1], prices[-1]]
                if set(terms) <= set(factors) and not self._percent & set(before):
                    yield Formula(column, multiply=factors)
            elif role == "total" and len(terms) > 1 and not any(self._is_total(at) for at in terms):
                yield Formula(column, add=terms)
            start = column if role == "total" else start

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
        earlier: deque[_Sum] = deque(maxlen=_FAR_STARTS)
        for row in rows:
            role = row.role
            if _is_percent(row, column) and column not in self._percent:
                continue  # A line such as "Tax rate" among the amounts.
            if role == "named total" and not count and not unknown:
                role = "data"  # "Total Energies" at the head of a list.
            if role == "data":
                if (figure := row.figures.get(column)) is not None:
                    if closing and closing.role == "subtotal" and _DEDUCTION.match(row.label):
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

    def _is_total(self, column: int) -> bool:
        return total_role(self._names.get(column, "")) != "data"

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
