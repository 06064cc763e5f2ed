"""The formulas that the headers of a table suggest for its columns."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Literal, NamedTuple

from rulewright.checks._media.grid import Grid
from rulewright.checks._media.labels import Kind, kind_of, means_the_whole, plain_form, statistic_named, total_role
from rulewright.checks._media.periods import months_in, summing_periods
from rulewright.checks._media.readings import ZERO

_QUANTITY = re.compile(r"\b(?:qty|quantity|units|hours|hrs|days|nights|seats|menge|anzahl)\b")
_COUNT = re.compile(r"\b(?:orders|items|customers|count|users|transactions|visits|guests|headcount|employees|staff)\b")
_PRICE = re.compile(r"\b(?:price|(?<!tax )(?<!vat )(?<!discount )rate|unit cost|cost per \w+|each|\w*preis)\b")
_CHARGE = re.compile(r"\b(?:tax|vat|gst|mwst|shipping|freight|delivery|fees?|tip|surcharge|duty|discount|off|rabatt)\b")
_AMOUNT = re.compile(
    r"(?:(?:line |net )?amount|line total|total (?:price|cost)|subtotal|extended(?: price)?|betrag|gesamtpreis)"
    r"\W*(?:\(.*\))?"
)
_DERIVED = re.compile(r"\b(?:variance|var|diff\w*|delta|change|profit|net|gross|remaining|closing|ending|balance)\b")
_PRODUCT = re.compile(r"\b(?:revenue|sales|value|cost|pay|fees?|billed|wages|spend)\b")
_RUNNING = re.compile(r"\b(?:balance|running|cumulative)\b")
_OTHER_PERIOD = re.compile(r"\b(?:last|prior|previous|py|target|budget|plan|forecast|running|cumulative|ytd)\b")
_MOST_CHARGES = 3
_MOST_SIGNED = 4
_LONGEST_RUN = 12

Charge = tuple[int, int, Literal["amount", "ratio", "percent"]]
"""A tax or a discount: its column, its sign, and how its figure is meant."""


class Formula(NamedTuple):
    """The product of `multiply`, plus `add`, minus `subtract`."""

    add: Sequence[int] = ()
    subtract: Sequence[int] = ()
    multiply: Sequence[int] = ()
    charges: Sequence[Charge] = ()
    """Applied to that in order."""
    is_mean: bool = False
    is_running: bool = False
    """Whether the result in the row above is added too."""

    @property
    def columns(self) -> tuple[int, ...]:
        return (*self.multiply, *self.add, *self.subtract, *(column for column, _, _ in self.charges))

    def value(self, figures: Mapping[int, Decimal]) -> Decimal:
        value = sum((figures.get(at, ZERO) for at in self.add), ZERO)
        value -= sum(figures.get(at, ZERO) for at in self.subtract)
        if self.multiply:
            value += math.prod(figures.get(at, ZERO) for at in self.multiply)
        for column, sign, meaning in self.charges:
            base = {"amount": Decimal(1), "ratio": value, "percent": value / 100}[meaning]
            value += sign * abs(figures.get(column, ZERO)) * base
        return value / max(sum(at in figures for at in self.add), 1) if self.is_mean else value

    def described(self, header: Mapping[int, str]) -> str:
        def name(column: int) -> str:
            return header.get(column, f"column {column}")

        text = " + ".join(filter(None, [" × ".join(map(name, self.multiply)), *map(name, self.add)]))
        text += "".join(f" - {name(column)}" for column in self.subtract)
        text += "".join(f" {'+' if sign > 0 else '-'} {name(column)}" for column, sign, _ in self.charges)
        if self.is_running:
            return f"the figure above + {text}".replace("+  -", "-")
        return f"the mean of {text.replace(' + ', ', ')}" if self.is_mean else text


class Derived(NamedTuple):
    """A column that follows from others by one of these formulas, the likeliest first."""

    column: int
    formulas: list[Formula]
    is_sure: bool = True
    """If not, it is judged only if nearly all of its rows follow one of them."""
    says_sum: bool = True


class Headers:
    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self._names = {at: plain_form(text) for at, text in grid.section.header.items()}
        self._sorts = {at: grid.sort(at) for at in grid.numeric}
        self._figures = [at for at, sort in self._sorts.items() if sort != "serial"]
        self._additive = {at for at, sort in self._sorts.items() if sort not in ("serial", "rate", "opaque")}

    def derived(self) -> Iterator[Derived]:
        labels = [self._names.get(at, "") for at in self._figures]
        spanned = {self._figures[at]: [self._figures[part] for part in parts] for at, parts in summing_periods(labels)}
        start = 0
        carried: list[int] = []  # The columns of totals that no later one has taken in.
        for column, name in self._names.items():
            if column in spanned:
                yield Derived(column, [Formula(spanned[column])])
                continue
            role = "total" if means_the_whole(name) else total_role(name)
            if role == "data" and not (_AMOUNT.fullmatch(name) or self._may_be_derived(column)):
                continue
            inner = {part for at, parts in spanned.items() if at < column for part in parts}
            earlier = [at for at in self._figures if at < column and at not in inner]
            last_total = max(carried, default=0)
            before = [at for at in earlier if at > last_total]
            if role == "data" and not _AMOUNT.fullmatch(name):
                yield from self._worked_out(column, earlier)
                continue
            if not carried and role == "total" and not self._additive.intersection(before):
                before = [at for at in self._figures if at != column]
            closes = role in ("total", "grand total")
            parts = [at for at in carried if closes and (at > start or role == "grand total")]
            found = self._priced(column, before) or self._summed(column, before, parts, closes)
            yield (found or Derived(column, []))._replace(says_sum=not means_the_whole(name))
            if role != "data" or (found and found.is_sure):
                # Right after other totals, as "H1 total" after those of two quarters, it holds them.
                carried = [at for at in carried if at not in parts and (before or closes)] + [column]
            if role == "total":
                start = column

    def _priced(self, column: int, before: list[int]) -> Derived | None:
        """A quantity times a price, with any tax, discount or shipping."""
        quantities = [at for at in before if self._says(_QUANTITY, at) and not self._says(_PRICE, at)]
        prices = [at for at in before if self._says(_PRICE, at) and at not in self._grid.percent]
        if not quantities or not prices:
            return None
        factors = [quantities[-1], prices[-1]]
        rest = [at for at in before if at not in factors and (at in self._additive or at > min(factors))]
        charges = [at for at in rest if self._says(_CHARGE, at)][:_MOST_CHARGES]
        formulas = list(self._charged(Formula(multiply=factors), charges))
        formulas += [Formula(multiply=[*factors, at]) for at in rest if at not in charges][:_MOST_CHARGES]
        formulas += [
            each for at in rest[:_MOST_CHARGES] if at not in charges for each in self._charged(Formula([at]), charges)
        ]
        is_exact = self._sorts.get(column) != "rate" or bool(_AMOUNT.fullmatch(self._names[column]))
        is_named = _AMOUNT.fullmatch(self._names[column]) or total_role(self._names[column]) != "named total"
        if re.search(r"\b(?:avg|average|mean)\b", self._names[prices[-1]]):
            return Derived(column, [], is_sure=False)
        return Derived(column, formulas, is_sure=rest == charges and is_exact and bool(is_named))

    def _charged(self, base: Formula, columns: list[int]) -> Iterator[Formula]:
        """Each way to apply the charges. Last come those that leave some out, as a tax that the price includes."""
        for size in range(len(columns), -1, -1):
            for order in itertools.permutations(columns, size):
                for charges in itertools.product(*map(self._meanings, order)):
                    yield base._replace(charges=charges)

    def _meanings(self, column: int) -> list[Charge]:
        sign = -1 if re.search(r"discount|off|rabatt", self._names[column]) else 1
        if column in self._grid.percent:
            return [(column, sign, "ratio")]
        if self._sorts[column] == "rate":
            return [(column, sign, "percent"), (column, sign, "ratio")]
        return [(column, sign, "amount"), (column, sign, "percent"), (column, sign, "ratio")]

    def _summed(self, column: int, before: list[int], parts: list[int], closes: bool) -> Derived | None:
        terms = [*parts, *(at for at in before if at in self._additive)]
        periods = self._periods_ending(before)
        if not closes:
            if len(periods) > 1 and not self._says(_OTHER_PERIOD, column) and column in self._additive:
                return Derived(column, [Formula(periods)])
            runs = [Formula(terms[at:]) for at in range(len(terms) - 1)[-_LONGEST_RUN:]]
            return Derived(column, runs + self._signed(terms), is_sure=False)
        if column in self._grid.percent and self._grid.percent.issuperset(before):
            terms = before  # Each row's shares of its whole.
        rates = [at for at in before if self._says(_CHARGE, at) and at not in terms][:_MOST_CHARGES]
        prices = [at for at in before if self._says(_PRICE, at) and at not in self._grid.percent]
        if len(prices) == 1 and all(self._says(_CHARGE, at) for at in terms):
            terms = [*prices, *terms]
        if not terms and len(before) > 1:  # Such as scores, which may be added up or averaged.
            return Derived(column, [Formula(before), Formula(before, is_mean=True)], is_sure=False)
        if not terms or len(terms) + len(rates) < 2:
            return None
        # A count of orders or of staff is no part of a sum of money, unless everything is a count.
        counts = {at for at in terms if self._says(_COUNT, at) or self._says(_QUANTITY, at)}
        named = [at for at in parts if total_role(self._names[at]) == "named total" and at not in counts]
        choices = [terms, [at for at in terms if at not in counts], periods, [at for at in terms if at not in named]]
        formulas: list[Formula] = []
        for choice in choices:
            if len(choice) + len(rates) > 1:
                deducted = [at for at in choice[1:] if self._is_deducted(at)]
                formulas += self._charged(Formula([at for at in choice if at not in deducted], deducted), rates)
        taken_off = [at for at in terms[1:] if kind_of(self._names.get(at, "")) in (Kind.COST, Kind.MAYBE_DEDUCTION)]
        if taken_off:
            formulas.append(Formula([at for at in terms if at not in taken_off], taken_off))
        has_base = any(at not in counts and not self._says(_CHARGE, at) for at in terms)
        is_alike = len({self._names.get(at, "").split(" ")[-1] for at in terms}) == 1
        return Derived(
            column, formulas, is_sure=len(periods) > 1 or is_alike or (has_base and len(choices[1] + rates) > 1)
        )

    def _may_be_derived(self, column: int) -> bool:
        if statistic_named(self._names[column]) == "mean":
            return True
        is_named = self._says(_DERIVED, column) or self._says(_PRODUCT, column)
        return is_named and column in self._additive

    def _worked_out(self, column: int, earlier: list[int]) -> Iterator[Derived]:
        """An average of periods, a variance, a profit, a running balance, or a revenue after its units and price."""
        if statistic_named(self._names[column]):
            data = [at for at in earlier if total_role(self._names.get(at, "")) == "data"]
            if len(periods := self._periods_ending(data)) > 1:
                yield Derived(column, [Formula(periods, is_mean=True)])
            elif len(data) > 1:
                is_alike = len({self._sorts[at] for at in data}) == 1 and self._sorts[data[0]] != "amount"
                yield Derived(column, [Formula(data, is_mean=True)], is_sure=is_alike and len(data) > 2)
            return
        terms = [at for at in earlier if at in self._additive]
        priced = self._priced(column, earlier[-6:])
        formulas = priced.formulas if priced else []
        if self._says(_DERIVED, column):
            formulas += self._signed(terms)
        if self._says(_RUNNING, column):
            steps = [*self._signed(terms[-2:]), *(Formula([at]) for at in terms[-_MOST_SIGNED:])]
            formulas += [step._replace(is_running=True) for step in steps]
        yield Derived(column, formulas, is_sure=False)

    def _signed(self, terms: list[int]) -> list[Formula]:
        """Each sum or difference of two or more of the last few columns."""
        found = []
        last = terms[-_MOST_SIGNED:]
        for signs in itertools.product((1, -1, 0), repeat=len(last)):
            add = [at for at, sign in zip(last, signs, strict=True) if sign > 0]
            subtract = [at for at, sign in zip(last, signs, strict=True) if sign < 0]
            if add and len(add + subtract) > 1:
                found.append(Formula(add, subtract))
        return found

    def _periods_ending(self, columns: list[int]) -> list[int]:
        periods = itertools.takewhile(lambda at: months_in(self._names.get(at, "")) is not None, reversed(columns))
        return list(periods)[::-1]

    def _is_deducted(self, column: int) -> bool:
        """A discount is subtracted, unless it is written as a negative figure."""
        if kind_of(self._names.get(column, "")) != Kind.DEDUCTION:
            return False
        return all(row.figures.get(column, 0) >= 0 for row in self._grid.sample)

    def _says(self, words: re.Pattern[str], column: int) -> bool:
        return words.search(self._names.get(column, "")) is not None
