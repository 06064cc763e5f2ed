"""A text that is one number, as people type it into a cell or a field."""

import re
from decimal import Decimal
from typing import NamedTuple

from rulewright.checks._numbers.numerals import POWERS, Mark, digit_readings
from rulewright.checks._numbers.units import unit_named

CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽₺₪]|USD|EUR|GBP|CHF|JPY|CNY|INR|[CN]AD|AUD|NZD|[SND][EOK]K|PLN|BRL|MXN|kr\.?|zł|Kč)"
_FIGURE = re.compile(
    rf"'?(?P<open>\()?(?P<before>[-+]? ?(?:(?P<leading>{CURRENCY}) ?)?[-+(]? ?)"
    r"(?P<digits>\d[\d.,' ]{0,40}?|[.,]\d{1,20})(?P<exponent>[eE][-+]?\d\d?)?(?:[.,]-)?"
    r"(?: ?(?P<scale>[kKmMbB]|MM|[mb]n|(?i:thousand|million|billion|trillion))\b)?"
    rf"(?P<after>-)? ?(?P<percent>%)?\)? ?(?:(?P<trailing>{CURRENCY})|(?P<measure>°?[A-Za-z]{{1,12}}))?\)?"
)
_SPELLINGS = str.maketrans("−–\u00a0\u202f\u2009’", "--   '")


class Figure(NamedTuple):
    value: Decimal
    """With its sign and scale. A percentage is a ratio. The exponent is the precision shown."""
    unit: str = ""
    """`percent`, `money`, `money EUR`, a measure as written (`kg`), or empty for a bare number."""

    @property
    def is_measure(self) -> bool:
        return self.unit.partition(" ")[0] not in ("", "percent", "money")


def read_figure(text: str, mark: Mark = ".") -> Figure | None:
    """The number that the whole of `text` is, or None.

    Args:
        text: Such as `-$1,200.50`, `(30)`, `12 %`, `€1.2M` or `4 kg`.
        mark: The decimal mark, which settles only what could be read in two ways.
    """
    found = figure_readings(text)
    return found.get(mark) or next(iter(found.values()), None)


def figure_readings(text: str) -> dict[Mark, Figure]:
    """The number under each decimal mark that can explain the text: 1,234 has two, and 1,5 has one."""
    match = _FIGURE.fullmatch(text.translate(_SPELLINGS))
    if not match or (unit := _unit(match)) is None:
        return {}
    power = int(match["exponent"][1:]) if match["exponent"] else 0
    if match["percent"]:
        power -= 2
    if match["scale"] and unit != "m":
        power += POWERS[match["scale"].lower()]
    negative = bool(match["open"] or match["after"] or "-" in match["before"] or "(" in match["before"])
    found = {}
    for mark, value in digit_readings(match["digits"].rstrip()).items():
        _, digits, exponent = value.as_tuple()
        found[mark] = Figure(Decimal((negative, digits, int(exponent) + power)), unit)
    return found


def _unit(match: re.Match[str]) -> str | None:
    """None if the letters make it a label, as in `12B` or `3 North`."""
    if match["measure"]:
        is_alone = not (match["leading"] or match["percent"] or match["scale"])
        return match["measure"] if is_alone and unit_named(match["measure"]) else None
    if match["percent"]:
        return "percent"
    if currency := match["leading"] or match["trailing"]:
        known = unit_named(currency)
        return known[0] if known else "money"
    if match["scale"] == "m":
        return "m"
    if match["scale"] in ("b", "B") and match["digits"].isdigit():
        return None
    return ""


def step_shown(value: Decimal) -> Decimal:
    """The place of the last digit that is written: 0.01 for 4.50, 1 for 1200, and 100000 for 1.2M."""
    return Decimal((0, (1,), int(value.as_tuple().exponent)))


def rounds_to(exact: Decimal, shown: Decimal) -> bool:
    """True if `shown` is `exact` at the precision shown. A half may go either way."""
    return abs(exact - shown) * 2 <= step_shown(shown)
