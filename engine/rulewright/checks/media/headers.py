"""What the headers of a table say about its columns, and the formulas that follow from them."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rulewright.checks.media.base import name_form
from rulewright.checks.media.layout import Section, total_role

DEDUCTION = re.compile(r"(?:less|discounts?|deductions?|rabatt)\b", re.I)

_RATE = re.compile(
    r"%|\b(?:average|avg|mean|median|rate|unit (?:price|cost)|margin|ratio|growth|share|percent\w*|per|each)\b"
)
_SERIAL = re.compile(
    r"^(?:#|nr\.?|pos\.?|line|item|year|month|week|day|quarter|date|sku|zip|rank|age|phone|postcode)$"
    r"|\b(?:id|\w+ number|no\.?|code)$"
)
_QUANTITY = re.compile(r"\b(?:qty|quantity|units|hours|menge|anzahl)\b")
_PRICE = re.compile(r"\b(?:price|rate|unit cost|\w*preis)\b")
_AMOUNT = re.compile(r"(?:amount|line total|total (?:price|cost)|subtotal|betrag|gesamtpreis)\W*(?:\(.*\))?")
_PERIOD = re.compile(
    r"(?:[qh][1-4]|week ?\d+|(?:fy ?)?20\d\d|jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?"
    r"|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)(?:\W+\d+)*\W*(?:\(.*\))?"
)
_OTHER_PERIOD = re.compile(r"\b(?:last|prior|previous|py|target|budget|plan|forecast|running|cumulative|ytd)\b")


class Formula(NamedTuple):
    """The column `result` is the product of `multiply`, plus `add`, minus `subtract`."""

    result: int
    add: Sequence[int] = ()
    subtract: Sequence[int] = ()
    multiply: Sequence[int] = ()


class Columns:
    """`numeric` are the columns that hold figures, in order, and `percent` those that hold percentages."""

    def __init__(self, section: Section, numeric: list[int], percent: set[int]) -> None:
        self._section, self.numeric, self.percent = section, numeric, percent
        self._names = {column: name_form(text) for column, text in section.header.items()}
        self._additive = [at for at in numeric if self.is_amount(at) and not self.is_rate(at)]

    def is_amount(self, column: int) -> bool:
        return column not in self.percent and not self._says(_SERIAL, column)

    def is_rate(self, column: int) -> bool:
        return self._says(_RATE, column)

    def formulas(self) -> Iterator[Formula]:
        """A column headed "Total" is the sum of those beside it, or else a quantity times a price."""
        start = 0
        carried: list[int] = []  # The columns of totals that no later one has taken in.
        unexplained: set[int] = set()  # Such as "Total staff", which may be no part of a later total.
        for column, name in self._names.items():
            role = total_role(name)
            if role == "data" and not _AMOUNT.fullmatch(name):
                continue
            before = [at for at in self.numeric if max(carried, default=0) < at < column]
            if not carried and role == "total" and not any(at in self._additive for at in before):
                before = [at for at in self.numeric if at != column]
            closes = role in ("total", "grand total")
            parts = [at for at in carried if closes and (at > start or role == "grand total")]
            formula = self._formula(column, before, parts) if closes or _AMOUNT.fullmatch(name) else None
            if unexplained.intersection(parts):
                formula = None
            if formula is None and role != "data" and not parts:
                formula = self._over_periods(column, before)
            if formula:
                yield formula
            elif role == "named total" and not _AMOUNT.fullmatch(name):
                unexplained.add(column)
            if role != "data" or formula:
                # Right after other totals, as "H1 total" after those of two quarters, it holds them.
                carried = [at for at in carried if at not in parts and (before or closes)] + [column]
            start = column if role == "total" else start

    def _formula(self, column: int, before: list[int], parts: list[int]) -> Formula | None:
        terms = [at for at in before if at in self._additive]
        quantities = [at for at in before if self._says(_QUANTITY, at)]
        prices = [at for at in before if self._says(_PRICE, at) and at not in self.percent]
        if quantities and prices:
            factors = [quantities[-1], prices[-1]]
            is_plain = set(terms) <= set(factors) and not self.percent & set(before)
            return Formula(column, multiply=factors) if is_plain else None
        is_sum = total_role(self._names[column]) in ("total", "grand total")
        # After a subtotal, a rate may be applied to it.
        has_rate = any(at in self.percent or self.is_rate(at) for at in before)
        terms = [*parts, *terms]
        if not is_sum or len(terms) < 2 or (parts and (has_rate or not set(parts) <= set(self._additive))):
            return None
        deducted = [at for at in terms[1:] if self._is_deducted(at)]
        return Formula(column, [at for at in terms if at not in deducted], deducted)

    def _over_periods(self, column: int, before: list[int]) -> Formula | None:
        """A column such as "Year total" or "Total sales", straight after months or quarters, is their sum."""
        periods = list(itertools.takewhile(lambda at: _PERIOD.fullmatch(self._names.get(at, "")), reversed(before)))
        if len(periods) < 2 or self._says(_OTHER_PERIOD, column) or not {column, *periods} <= set(self._additive):
            return None
        return Formula(column, periods[::-1])

    def _is_deducted(self, column: int) -> bool:
        """A discount is subtracted, unless it is written as a negative figure."""
        if not DEDUCTION.match(self._names.get(column, "")):
            return False
        return all(row.figures.get(column, 0) >= 0 for row in self._section.rows)

    def _says(self, words: re.Pattern[str], column: int) -> bool:
        return words.search(self._names.get(column, "")) is not None
