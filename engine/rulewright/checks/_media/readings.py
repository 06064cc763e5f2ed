"""The standard ways in which one figure sums up others."""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from rulewright.checks._media.figures import written
from rulewright.checks._media.labels import Sort
from rulewright.checks._numbers import step_shown

ZERO = Decimal(0)
CENT = Decimal("0.01")


class TableReading(NamedTuple):
    """What a summary should be. `basis` goes before the value in a sentence: "its 3 rows add up to"."""

    basis: str
    value: Decimal | None
    """None if the table does not settle it. The basis is then the whole reason."""


@dataclass
class SumTerms:
    """What has to be known of some figures to judge their summary. They are not kept, since there can be millions."""

    total: Decimal = ZERO
    count: int = 0
    least: Decimal = ZERO
    most: Decimal = ZERO
    first: Decimal = ZERO
    last: Decimal = ZERO
    step: Decimal = Decimal("Infinity")

    @classmethod
    def of(cls, figures: Iterable[Decimal]) -> "SumTerms":
        terms = cls()
        for figure in figures:
            if not terms.count:
                terms.least = terms.most = terms.first = figure
            terms.total += figure
            terms.count += 1
            if figure < terms.least:
                terms.least = figure
            elif figure > terms.most:
                terms.most = figure
            terms.last = figure
            if not figure.same_quantum(terms.step):
                terms.step = min(terms.step, step_shown(figure))
        return terms

    @property
    def mean(self) -> Decimal:
        return self.total / self.count

    def surround(self, figure: Decimal) -> bool:
        """True if the figure could be some weighted mean of them, and their sum could not."""
        return self.least < figure < self.most and not self.least < self.total < self.most


class Precision(NamedTuple):
    tolerance: Decimal
    is_rounded: bool
    """Whether the table says that its figures are rounded, or gives them in thousands or millions."""

    def adds_up(self, stated: Decimal, exact: Decimal, count: int, step: Decimal) -> bool:
        """Amounts add up exactly. `step` is the finest place that any of the `count` terms shows."""
        error = abs(stated - exact) - self.tolerance
        if error <= 0:
            return True
        if is_inexact(stated) and error <= min(abs(exact) * Decimal("1e-12") + Decimal("1e-9"), Decimal("0.004")):
            return True
        if step < CENT and error * 2 <= min(step_shown(stated), CENT):
            return True  # Fractions of a cent, and a total that is rounded to the cent.
        if self.is_rounded or step < CENT or 1 < step < 10**30:
            return error * 2 <= min(step, step_shown(stated)) * (count + 1)
        return False

    def shows(self, stated: Decimal, exact: Decimal) -> bool:
        """A mean or a ratio is right at the precision shown."""
        noise = abs(exact) * Decimal("1e-12")
        return abs(stated - exact) <= step_shown(stated) / 2 + noise + self.tolerance


def is_inexact(value: Decimal) -> bool:
    """True for what binary floating point leaves behind, such as 33.3333333333333. Nobody types those."""
    text = str(value)
    return len(text) > 13 and ("E-" in text or len(text.partition(".")[2].rstrip("0")) > 2)


def is_margin(stated: Decimal, figures: Iterable[Decimal], *, is_all: bool) -> bool:
    """Whether a pivot table could give this for the records behind the figures. "All" names no function at all."""
    terms = SumTerms.of(figures)
    if terms.total - stated in figures and terms.count > 2:
        return False  # A sum that has lost one of its terms.
    if is_all:
        return terms.least <= stated <= max(terms.total, terms.most)
    return terms.count > 2 and terms.surround(stated)


def objection(sort: Sort, stated: Decimal, terms: SumTerms, precision: Precision) -> TableReading | None:
    """Why no reading of figures of this sort gives the stated one, or None if one does."""
    if sort in ("opaque", "serial") or precision.adds_up(stated, terms.total, terms.count, terms.step):
        return None
    if sort == "rate":
        return _rate_objection(stated, terms, precision)
    if sort == "distinct":  # Its parts may overlap.
        reason = f"a count of distinct things lies between {written(terms.most)} and {written(terms.total)}"
        return None if terms.most <= stated <= terms.total else TableReading(reason, None)
    if sort == "level" and precision.shows(stated, terms.mean):
        return None
    choices = {
        "largest": [terms.most, terms.least],  # The best and the worst can be either.
        "smallest": [terms.least],
        "closing": [terms.last],
        "level": [terms.last],
        "opening": [terms.first],
    }.get(sort, [])
    if stated in choices:
        return None
    added = f"its {terms.count:,} figures add up to"
    if not choices:
        return TableReading(added, terms.total)
    which = {"closing": "last", "level": "last", "opening": "first"}.get(sort, sort)
    return TableReading(f"the {which} figure is {written(choices[0])}, and {added} {written(terms.total)}", None)


def _rate_objection(stated: Decimal, terms: SumTerms, precision: Precision) -> TableReading | None:
    if terms.least <= stated <= terms.most or precision.shows(stated, terms.mean):
        return None
    # Shares of a whole are each rounded.
    if abs(stated - terms.total) * 2 <= terms.step * terms.count and (stated in (1, 100) or terms.step < CENT):
        return None
    span = f"from {written(terms.least)} to {written(terms.most)}"
    return TableReading(
        f"its {terms.count:,} figures add up to {written(terms.total)}, and a mean would be {span}", None
    )
