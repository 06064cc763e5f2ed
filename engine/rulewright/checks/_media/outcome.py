"""What the check of one table's totals found."""

from dataclasses import dataclass, field
from decimal import Decimal
from typing import NamedTuple

from rulewright.checks._media.figures import written
from rulewright.checks._media.readings import ZERO, TableReading
from rulewright.checks._numbers import step_shown

_MOST_KEPT = 1000


class Wrong(NamedTuple):
    where: str
    message: str
    hint: str


@dataclass
class TableOutcome:
    checked: int = 0
    wrong: list[Wrong] = field(default_factory=list)
    unknown: list[tuple[str, str]] = field(default_factory=list)
    """Each cell that a sum needs and that holds no number, with the reason."""
    has_figures: bool = False
    """Whether any section so far had figures that could be added up."""
    _error: Decimal = ZERO

    def note(self, where: str, stated: Decimal, objection: TableReading | None, is_percent: bool = False) -> None:
        """Count a summary as checked. It is wrong if there is an objection."""
        self.checked += 1
        if objection is None or len(self.wrong) >= _MOST_KEPT:
            return
        basis, expected = objection
        opening = f"The total is {_shown(stated, is_percent)}, but {basis}"
        if expected is None:
            self._error += 1
            self.wrong.append(Wrong(where, f"{opening}.", "Work it out again, or correct the figures."))
            return
        if expected != stated:
            self._error += abs(stated - expected) / (abs(stated) + abs(expected))
        if step_shown(expected) < Decimal("1e-8"):  # A mean or a ratio.
            expected = expected.quantize(max(min(step_shown(stated), Decimal("0.01")), Decimal("1e-8")))
        value = _shown(expected, is_percent)
        hint = f"Make it {value}, or correct the figures."
        if abs(stated - expected) <= step_shown(stated):
            hint += " If they are rounded, say so in a note in the table's last row."
        self.wrong.append(Wrong(where, f"{opening} {value}.", hint))

    def distance(self) -> tuple[int, Decimal]:
        return len(self.wrong), self._error


def _shown(value: Decimal, is_percent: bool) -> str:
    return f"{written(value.scaleb(2))}%" if is_percent else written(value)
