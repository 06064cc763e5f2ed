"""Whether the totals in one section of a table follow from its other figures."""

import functools
import itertools
from collections import Counter
from decimal import Decimal

from rulewright.checks._media.columns import Downward
from rulewright.checks._media.grid import Grid
from rulewright.checks._media.headers import Derived, Formula, Headers
from rulewright.checks._media.layout import Section
from rulewright.checks._media.outcome import TableOutcome
from rulewright.checks._media.rows import Across
from rulewright.checks._media.summaries import Summary, summaries

_MOST_BREAKS = 1 << 20  # As many as a sheet has rows.
_MOST_DERIVED = 300


class Auditor:
    def __init__(self, section: Section, outcome: TableOutcome, tolerance: Decimal) -> None:
        self._grid = Grid(section, tolerance)
        self._outcome = outcome

    @functools.cached_property
    def _summaries(self) -> dict[int, Summary]:
        roles = Counter(role for _, role in self._grid.section.rows.other_than_data())
        if roles.total() == roles["title"] == len(self._grid.section.rows):
            return {}
        if roles.total() <= _MOST_BREAKS:
            return summaries(self._grid)
        if roles.total() > roles["title"]:
            reason = f"The table has more than {_MOST_BREAKS:,} totals and headings. Split it."
            self._outcome.unknown.append((self._grid.section.table.name, reason))
        return {}

    @functools.cached_property
    def _statistics(self) -> set[int]:
        return {self._grid.row(line).number for line, each in self._summaries.items() if each.role == "statistic"}

    def column(self, column: int) -> None:
        """Check a column that must have a total."""
        Downward(self._grid, self._summaries, self._outcome).check([column], required=True)

    def equation(self, column: int, formula: Formula) -> None:
        Across(self._grid, Derived(column, [formula]), self._statistics, self._outcome).check()

    def summary_rows(self) -> None:
        grid = self._grid
        self._strays()
        lines = [line for line, summary in self._summaries.items() if summary.role != "title"]
        stated = {column for line in lines for column in grid.row(line).cells}
        figured = {column for line in lines for column in grid.row(line).figures}
        columns = [at for at in sorted(stated & {*grid.numeric, *figured}) if grid.sort(at) not in ("serial", "opaque")]
        Downward(grid, self._summaries, self._outcome).check(columns)

    def summary_columns(self) -> None:
        found = list(itertools.islice(Headers(self._grid).derived(), _MOST_DERIVED + 1))
        if len(found) > _MOST_DERIVED and self._grid.numeric:
            reason = f"The table has more than {_MOST_DERIVED} columns that may be totals. Name its equations."
            self._outcome.unknown.append((self._grid.place(0, found[-1].column), reason))
            return
        for derived in found:
            Across(self._grid, derived, self._statistics, self._outcome).check()

    def _strays(self) -> None:
        """A total that stands apart from the table's figures is not one that was checked."""
        grid = self._grid
        parts = (row for row in grid.sample if row.role not in ("title", "total", "grand total"))
        filled = {at for row in parts for at, cell in row.cells.items() if at in row.figures or cell is None}
        filled |= grid.measured
        self._outcome.has_figures |= bool(filled)
        for line, summary in self._summaries.items():
            if summary.role not in ("total", "grand total") or not summary.says_sum:
                continue
            row = grid.row(line)
            if filled and len(row.cells) == 1:
                reason = "The total row has no figure in a cell of its own."
                self._outcome.unknown.append((grid.place(line, *row.cells), reason))
            elif self._outcome.has_figures and row.figures and not filled & row.figures.keys():
                reason = "The total has no figures above it. Put it under the column that it adds up."
                self._outcome.unknown.append((grid.place(line, min(row.figures)), reason))
