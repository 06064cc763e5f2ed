"""Numbers as people type them into cells."""

import re
from collections.abc import Iterable
from decimal import Decimal

from rulewright._core.artifacts import Cell, Table
from rulewright.checks._numbers import Mark as Mark
from rulewright.checks._numbers import figure_readings
from rulewright.checks._numbers.figures import CURRENCY

NOTE_MARKS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁽⁾ᵃᵇᶜᵈᵉᶠᵍ˒*†‡ "

_PLAIN = re.compile(r"-?[0-9]{1,30}(?:\.[0-9][0-9]?)?")
_AMBIGUOUS = re.compile(r"(?<![\d.,])[1-9]\d{0,2}[.,]\d{3}(?![\d.,])")
_EMPTY = re.compile(rf"(?:{CURRENCY} ?)?[-–—]+(?: ?{CURRENCY})?|[_=]{{2,}}|n/?a|nil|none|nan|null|<na>", re.I)


def readings(text: str) -> dict[Mark, Decimal]:
    """The value under each decimal mark that can explain the text. A measure, such as `30 days`, may be a label."""
    found = figure_readings(text.rstrip(NOTE_MARKS))
    return {mark: each.value for mark, each in found.items() if not each.is_measure}


def figure(cell: Cell, mark: Mark = ".") -> Decimal | None:
    """The cell's number, if it is one. `mark` settles only what could be read in two ways."""
    if not isinstance(cell, str):
        return cell
    if _PLAIN.fullmatch(cell):
        return Decimal(cell)
    found = readings(cell)
    return found.get(mark, next(iter(found.values()), None))


def means_nothing(cell: Cell) -> bool:
    """A dash, a ruled line or "n/a", which stands for an empty cell."""
    return isinstance(cell, str) and _EMPTY.fullmatch(cell) is not None


def decimal_marks(table: Table) -> list[Mark]:
    """The marks that the table's numbers may use. There are two if something like 1,234 is not settled by the rest."""
    if not any(_AMBIGUOUS.search(text) and len(readings(text)) > 1 for text in _texts(table)):
        return ["."]
    shown = {mark for text in _texts(table) if len(found := readings(text)) == 1 for mark in found}
    return list(shown) if len(shown) == 1 else [".", ","]


def _texts(table: Table) -> Iterable[str]:
    return (cell for cell in table.rows.cells if isinstance(cell, str))


def written(value: Decimal) -> str:
    """Without grouping, so that it reads the same in every country."""
    return f"{value:f}" if -value.as_tuple().exponent < 5 else f"{round(value, 8).normalize():f}"  # type: ignore[operator]
