"""The figures that a text states in digits, and how far rounding could have moved each."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from rulewright.checks._numbers import READERS, Mention, Quantity, plain_reading, take
from rulewright.checks._numbers.mentions import blanked
from rulewright.checks._reading import Reading

_SPACE_IN_A_NUMBER = re.compile(r"(?<![\w.,])\d{1,3}(?: \d{3}(?!\d))+")
_REFERENCE = re.compile(
    r"https?://\S+|\b[A-Za-z]+-\d+\b(?![.,]\d)|^[ \t]*\d\d?[.)](?= )|\b\d+(?:st|nd|rd|th)\b"
    r"|\b(?:top|bottom|first|last) \d\d? (?=[a-z]+s\b)|\b\d decimals?\b"
    r"|(?:\b(?:in|for|since|during|through|covers|covering|fy|year|q[1-4]|h[12]) (?:19|20)\d\d"
    r"|\b(?:page|row|version|(?<!bottom )(?<!top )line)s? \d+(?:(?:-| to | and )\d+)?"
    r"|\b(?:slide|column|sheet|table|figure|chart|section|step)s? \d{1,3}(?:(?:-| to | and )\d+)?)"
    r"\b(?![.,]\d| ?(?:%|[$€£¥₹]|(?:usd|eur|gbp|chf|dollars|euros|pounds|units|thousand|million|billion)\b))",
    re.I | re.M,
)
_DIGITS = re.compile(r"\d[\d.,']*(?<=\d)")
_GROUP_OR_FRACTION = re.compile(r"[1-9]\d{0,2}\.\d{3}")
_ROUGHLY = ("about", "around", "approximately", "approx.", "roughly", "nearly", "almost", "close to")
_ABOVE = ("over", "more than", "above", "at least")
_BELOW = ("under", "less than", "fewer than", "below", "up to")


class Range(NamedTuple):
    least: Decimal
    most: Decimal


class Stated(NamedTuple):
    mention: Mention
    ranges: list[Range]
    """What it may stand for, without its sign, in each way to read it. A percentage is a ratio."""
    value: Decimal

    @property
    def quantity(self) -> Quantity:
        quantity: Quantity = self.mention.value
        return quantity

    @property
    def is_percent(self) -> bool:
        return self.quantity.dimension == "percent"

    def shows(self, value: Decimal) -> bool:
        """A loss of 20 may stand in a file as -20, but -20 is never 20."""
        if self.value < 0 < value:
            return False
        return any(least <= abs(value) <= most for least, most in self.ranges)


def reading_of(text: str) -> Reading:
    """The text as `stated_figures` takes it."""
    reading = plain_reading(text)
    reading.replace(_SPACE_IN_A_NUMBER, lambda number: number[0].replace(" ", ""))
    return reading


def stated_figures(text: str) -> Iterator[Stated]:
    """Dates, codes, numbers in words, and references such as "slide 3" are not figures."""
    *moments, quantities = READERS
    _, rest = take(text, moments)
    for mention in quantities(blanked(rest, (match.span() for match in _REFERENCE.finditer(text)))):
        written = text[mention.start : mention.end]
        if digits := _DIGITS.search(written):
            yield _stated(mention, digits[0], written)


def _stated(mention: Mention, digits: str, written: str) -> Stated:
    quantity: Quantity = mention.value
    size = Decimal(str(quantity.size)) / 100 if quantity.dimension == "percent" else Decimal(1)
    value = Decimal(repr(quantity.number)) * size
    step = Decimal(repr(quantity.step)) * size
    ranges = [_range(quantity, abs(value), step)]
    if _GROUP_OR_FRACTION.fullmatch(digits) and not quantity.abridged and quantity.dimension != "percent":
        other = Decimal(digits) if abs(value) >= 1000 else Decimal(digits.replace(".", ""))
        ranges.append(Range(other, other))
    if quantity.dimension == "length" and written.endswith(f"{digits}m"):  # Millions, where no currency says so.
        ranges.append(Range((abs(value) - step / 2) * 10**6, (abs(value) + step / 2) * 10**6))
    return Stated(mention, ranges, value)


def _range(quantity: Quantity, value: Decimal, step: Decimal) -> Range:
    if quantity.hedge:  # The zeros of "about 1,200" are no digits that it vouches for.
        step = max(step, Decimal(1).scaleb(int(value.normalize().as_tuple().exponent)) if step >= 1 else step)
    is_rounded = quantity.hedge in _ROUGHLY or quantity.abridged or quantity.dimension == "percent" or step < 1
    slack = min(step / 2, value / (10 if is_rounded else 200))
    if quantity.hedge in _ABOVE:
        return Range(value - min(slack, value / 200), value + min(step, value / 4))
    if quantity.hedge in _BELOW:
        return Range(value - min(step, value / 4), value + min(slack, value / 200))
    return Range(value - slack, value + slack)
