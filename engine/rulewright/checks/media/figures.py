"""Numbers as people type them into cells."""

import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Literal

from rulewright.core.artifacts import Cell, Table

Mark = Literal[".", ","]

_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽₺₪]|USD|EUR|GBP|CHF|JPY|CNY|INR|[CN]AD|AUD|NZD|[SND][EOK]K|PLN|BRL|MXN|kr\.?|zł|Kč)"
_FIGURE = re.compile(
    rf"'?(?P<open>\()?(?P<before>[-+]? ?(?:{_CURRENCY} ?)?[-+(]? ?)(?P<digits>\d[\d.,' ]{{0,40}}?|[.,]\d{{1,20}})"
    rf"(?P<power>[eE][-+]?\d\d?)?(?:[.,]-)?(?P<after>-)? ?(?P<percent>%)?\)? ?{_CURRENCY}?\)?"
)
_PLAIN = re.compile(r"-?\d{1,30}(?:\.\d\d?)?")
_SPELLINGS = str.maketrans("−–\u00a0\u202f\u2009’", "--   '")
_FORMS: dict[Mark, re.Pattern[str]] = {
    ".": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:([,' ])\d{3})(?:\1\d{3})*|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d+)?"),
    ",": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:([.' ])\d{3})(?:\1\d{3})*)(?:,\d+)?"),
}
_AMBIGUOUS = re.compile(r"(?<![\d.,])[1-9]\d{0,2}[.,]\d{3}(?![\d.,])")
_EMPTY = re.compile(rf"(?:{_CURRENCY} ?)?[-–—]+(?: ?{_CURRENCY})?|[_=]{{2,}}|n/?a|nil|none", re.I)


def readings(text: str) -> dict[Mark, Decimal]:
    """The value under each decimal mark that can explain the text: 1,234 has two, and 1,5 has one."""
    if not (match := _FIGURE.fullmatch(text.translate(_SPELLINGS))):
        return {}
    digits, found = match["digits"].rstrip(), {}
    negative = match["open"] or match["after"] or "-" in match["before"] or "(" in match["before"]
    for mark, form in _FORMS.items():
        if form.fullmatch(digits):
            whole, _, fraction = digits.partition(mark)
            value = Decimal(f"{'-' if negative else ''}0{re.sub('[^0-9]', '', whole)}.{fraction}{match['power'] or ''}")
            found[mark] = value / 100 if match["percent"] else value
    return found if digits.isascii() else {}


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
    return (cell for cells in table.rows.values() for cell in cells.values() if isinstance(cell, str))


def written(value: Decimal) -> str:
    """Without grouping, so that it reads the same in every country."""
    return f"{value:f}" if -value.as_tuple().exponent < 5 else f"{round(value, 8).normalize():f}"  # type: ignore[operator]
