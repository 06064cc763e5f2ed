"""Whether a column such as "Total" follows, in each row, from the columns beside it."""

from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import NamedTuple

from rulewright.checks._media.grid import Grid, fault_of, is_percent
from rulewright.checks._media.headers import Derived, Formula
from rulewright.checks._media.labels import Sort, plain_form, sort_of
from rulewright.checks._media.layout import Row
from rulewright.checks._media.outcome import TableOutcome
from rulewright.checks._media.readings import CENT, ZERO, SumTerms, TableReading, is_margin, objection

_TRIED_ON = 30


class _Line(NamedTuple):
    row: Row
    figures: dict[int, Decimal]
    above: Decimal | None
    """The result in the row above."""


class Across:
    def __init__(self, grid: Grid, derived: Derived, statistics: set[int], outcome: TableOutcome) -> None:
        """`statistics` are the numbers of rows such as "Average" and "Maximum"."""
        self._statistics = statistics
        self._grid = grid
        self._derived = derived
        self._column = derived.column
        self._outcome = outcome
        self._may_be_margin = False
        # Beside rows of rates and medians, a row with an unfamiliar label may be a mean too.
        self._lists_metrics = sum(sort_of(row.label) in ("rate", "opaque") for row in grid.sample[:_TRIED_ON]) > 1

    def check(self) -> None:
        """One formula has to explain the whole column, so the one that explains most of its first rows is taken."""
        if not self._derived.formulas:
            return
        sample = list(self._lines(self._grid.sample[:_TRIED_ON]))
        scores = [self._score(formula, sample) for formula in self._derived.formulas]
        best = max(range(len(scores)), key=lambda at: scores[at][0])
        right, tried = scores[best]
        if not self._derived.is_sure and (right < 2 or tried - right > max(tried // 5, 1)):
            return
        self._may_be_margin = not right and (tried > 1 or not self._derived.says_sum)
        formula = self._derived.formulas[best]
        for line in self._lines(self._grid.section.rows):
            if self._applies(formula, line) and self._is_known(formula, line):
                reading = self._objection(formula, line)
                where = self._grid.section.table.place(line.row.number, self._column) if reading else ""
                stated = line.figures.get(self._column, ZERO)
                self._outcome.note(where, stated, reading, is_percent(line.row.cells.get(self._column)))

    def _lines(self, rows: Iterable[Row]) -> Iterator[_Line]:
        above = None
        for row in rows:
            figures = dict(row.figures)
            for column in (self._grid.measured & row.cells.keys()) - figures.keys():
                if (value := self._grid.amount(row.cells[column], column)) is not None:
                    figures[column] = value
            if row.role != "title":
                yield _Line(row, figures, above)
            above = figures.get(self._column) if row.role == "data" else None

    def _score(self, formula: Formula, lines: list[_Line]) -> tuple[int, int]:
        """How many rows the formula explains, and of how many. Zeros prove nothing."""
        usable = [line for line in lines if line.figures.get(self._column) and self._applies(formula, line)]
        if not self._derived.is_sure and not all(
            any(line.figures.get(at) for line in usable) for at in formula.columns
        ):
            return 0, len(usable)
        if not self._derived.is_sure and not formula.is_running:
            usable = [line for line in usable if sum(bool(line.figures.get(at)) for at in formula.columns) > 1]
        return sum(self._gives(formula, line) for line in usable), len(usable)

    def _applies(self, formula: Formula, line: _Line) -> bool:
        row = line.row
        if not any(at in line.figures or row.cells.get(at, "") is None for at in formula.columns):
            return False
        if formula.is_running:
            return row.role == "data" and line.above is not None and self._column in row.cells
        if row.number in self._statistics:  # The largest sum is not the sum of the largest figures.
            return False
        is_summary = row.role != "data"
        if formula.multiply or formula.charges:
            # Totals of quantities and of prices do not multiply, and a line such as "Tax" has only an amount.
            has_factors = all(at in row.cells for at in formula.multiply) or self._column not in line.figures
            return not is_summary and has_factors and (self._derived.is_sure or self._column in row.cells)
        if is_summary or not self._derived.is_sure:
            return all(at in row.cells for at in (self._column, *formula.columns))
        return self._column in line.figures or self._sort(line) in ("amount", "unknown")

    def _is_known(self, formula: Formula, line: _Line) -> bool:
        is_known = True
        for column in (self._column, *formula.columns):
            cell = line.row.cells.get(column, "")
            if column not in line.figures and (fault := fault_of(cell)) and cell != line.row.label:
                is_known = False
                if self._derived.is_sure:
                    self._outcome.unknown.append((self._grid.section.table.place(line.row.number, column), fault))
        return is_known

    def _gives(self, formula: Formula, line: _Line) -> bool:
        stated = line.figures.get(self._column, ZERO)
        exact = self._value(formula, line)
        precision = self._grid.precision
        if stated == exact:
            return True
        terms = SumTerms.of(line.figures[at] for at in formula.columns if at in line.figures)
        if formula.is_mean:
            return precision.shows(stated, exact) or precision.shows(stated, terms.total / len(formula.add))
        if formula.multiply or formula.charges:  # Each step is rounded to the cent.
            steps = bool(formula.multiply) + len(formula.charges)
            return (abs(stated - exact) - precision.tolerance) * 2 <= CENT * steps
        return precision.adds_up(stated, exact, terms.count, terms.step)

    def _value(self, formula: Formula, line: _Line) -> Decimal:
        value = formula.value(line.figures)
        return value + (line.above or ZERO) if formula.is_running else value

    def _objection(self, formula: Formula, line: _Line) -> TableReading | None:
        if self._gives(formula, line):
            return None
        stated = line.figures.get(self._column, ZERO)
        sort = self._sort(line)
        if not (formula.multiply or formula.charges):
            terms = SumTerms.of(line.figures[at] for at in formula.columns if at in line.figures)
            if sort not in ("amount", "unknown"):
                is_sum = self._derived.is_sure and not formula.subtract
                return objection(sort, stated, terms, self._grid.precision) if is_sum and terms.count else None
            figures = [line.figures[at] for at in formula.add if at in line.figures]
            is_all = plain_form(self._grid.section.header.get(self._column, "")) == "all"
            is_mean = not self._derived.says_sum and terms.least <= stated <= terms.most
            if sort == "unknown" and self._lists_metrics and terms.surround(stated):
                return None
            if self._may_be_margin and not formula.is_mean and (is_mean or is_margin(stated, figures, is_all=is_all)):
                return None
        return TableReading(f"{formula.described(self._grid.section.header)} is", self._value(formula, line))

    def _sort(self, line: _Line) -> Sort:
        """In a table of months, a row can hold rates or balances, as a column can."""
        if is_percent(line.row.cells.get(self._column)):
            return "rate"
        sort = sort_of(line.row.label)
        return "unknown" if sort == "serial" else sort
