"""The numbers that a source supports."""

import dataclasses
import itertools
import math
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from rulewright.checks._grounding.arithmetic import is_result, step_of, table_results
from rulewright.checks._grounding.sources import GroundingSource
from rulewright.checks._numbers.quantities import Quantity
from rulewright.checks._numbers.units import unit_named

_IMPLIED = {
    re.compile(pattern): quantity
    for pattern, quantity in (
        (r"\bhalf\b", Quantity(50, "percent")),
        (r"\ba quarter\b", Quantity(25, "percent")),
        (r"\b(?:full refund|in full)\b", Quantity(100, "percent")),
        (r"\b(?:half an|half[ -])hour|half an hour", Quantity(30, "time", 60)),
        (r"\ban hour and a half", Quantity(90, "time", 60)),
        (r"\b(?:annual|yearly)", Quantity(1, "months", 12)),
        (r"\b(?:24/7|a?round.the.clock|0:0-0:0)", Quantity(24, "time", 3600)),
        (r"\b(?:24/7|daily|every day|(?s:monday.{0,200}sunday))", Quantity(7, "time", 86_400)),
        (r"\b(?:twice|double[ds]?|both|couple|pair)\b", Quantity(2, "count")),
        (r"\btriple[ds]?\b", Quantity(3, "count")),
        (r"\b(?:free|no (?:charge|fee|cost))\b", Quantity(0)),
    )
}
_ONE_UNIT = re.compile(
    r"\b(?:an?|first|next|last|past) (?:full |free |business |working )?(minute|hour|day|week|fortnight|month|year)\b"
)
_HOURS_AND_MINUTES = re.compile(r"\b(an|one|\d) (?:hour|hr)s?,? (?:and )?(\d\d?) min")
_LIST_ITEM = re.compile(r"(?P<indent>[ \t]*+)(?:(?:[-+•]|(?P<number>\d{1,3})[.)])[ \t]|(?<=[ \t]))")
_SERIES = re.compile(r"[^.:;()\n]+")
_LAST_ITEM = re.compile(r"\b(?:and|or)\b")
_PLAIN_LISTS = frozenset(("", "results", "items", "data", "rows", "records"))
_FROM_ABOVE = ("over", "more than", "above", "at least")
_FROM_BELOW = ("under", "less than", "fewer than", "below", "nearly", "almost")
_FEW_RECORDS = 4
_MONTH_SECONDS = {1: 30 * 86_400, 2: 60 * 86_400, 3: 90 * 86_400, 6: 180 * 86_400, 12: 365 * 86_400}


def comparable(stated: Quantity, known: Quantity) -> bool:
    """False for $30 and 30 days. A bare number can be anything that its key allows."""
    if known.field == "place":
        return not stated.dimension
    if known.field and not known.dimension and stated.dimension not in ("", "count"):
        return known.field == "price" and stated.family == "money"
    if stated.dimension == known.dimension or not stated.dimension or not known.dimension:
        return True
    if known.dimension == "count" and not known.noun:  # An age or a rating, as in `Ada, 36, gave it 4`.
        return stated.dimension == "stars" or (stated.dimension, stated.size) == ("months", 12)
    if "pounds" in (stated.noun, known.noun):
        return bool({stated.dimension, known.dimension} & {"money GBP", "mass"})
    dollars = {stated.dimension, known.dimension} <= {"money USD", "money CAD", "money AUD", "money NZD"}
    plain = {stated.dimension, known.dimension} & {"money", "money USD" if dollars else "money"}
    return stated.family == known.family and bool(plain)


def list_sizes(text: str) -> Iterator[tuple[str, int]]:
    """Each list in a text, as its length and the words around it."""
    label = ""
    bullets: dict[str, int] = defaultdict(int)
    numbered: list[tuple[str, int]] = []
    for line in filter(str.strip, [*text.splitlines(), "."]):
        item = _LIST_ITEM.match(line)
        if item and not item["number"]:
            bullets[item["indent"]] += 1
        elif not item:
            yield from ((label, size) for size in bullets.values())
            bullets.clear()
            label = line[-200:].lower()
        elif numbered and numbered[-1][1] == int(item["number"]) - 1:  # It goes on, past any lines of description.
            numbered[-1] = numbered[-1][0], int(item["number"])
        else:
            numbered.append((label, int(item["number"])))
        for series in _SERIES.findall(line):
            parts = series.split(",")
            for last in (index for index, part in enumerate(parts[:12]) if _LAST_ITEM.search(part)):
                size = last + (1 if parts[last].lstrip().startswith(("and ", "or ")) else 2)
                yield line[:500].lower(), size
    yield from numbered


class Amounts:
    def __init__(self, stated: list[Quantity], text: str, source: GroundingSource) -> None:
        self._text = text
        self._source = source
        self.distinct = list({(each.base, each.dimension, each.field): each for each in stated}.values())
        self._by_value: dict[float, list[Quantity]] = defaultdict(list)
        for each in {(each.number, each.dimension, each.size, each.per, each.field): each for each in stated}.values():
            for value in {abs(each.base), abs(each.number)}:
                self._by_value[value].append(each)

    def has(self, stated: Quantity) -> bool:
        alike = (*self._by_value.get(abs(stated.base), ()), *self._by_value.get(abs(stated.number), ()))
        if stated.dimension == "stars" and self._has_ratings:
            return any(known.dimension == "stars" for known in alike) or self._has_rounded(stated)
        if any(_same(stated, known) for known in alike):
            return True
        return self._has_converted(stated) or self._has_rounded(stated) or any(_same(stated, x) for x in self._implied)

    def has_in_a_table(self, stated: Quantity, announced: bool) -> bool:
        """True for the sum or the mean of a JSON column, or a price times its quantity."""
        if not announced and stated.family != "money":
            return False
        at = bisect_left(self._table_results, abs(stated.number))
        bare = dataclasses.replace(stated, size=1)
        return any(is_result(bare, result) for result in self._table_results[max(at - 1, 0) : at + 1])

    def has_as_gap(self, stated: Quantity) -> bool:
        """True for the difference between two of a few records, under one key."""
        return round(abs(stated.number), 6) in self._gaps

    def has_as_many(self, stated: Quantity, some: bool) -> bool:
        """True if it counts the items of a list, or with `some`, part of them."""
        stem = stated.noun.removesuffix("s")[:5]
        if some:
            return any(size > stated.number for _, size in self._source.lists)
        labels = self._lists.get(int(stated.number), ()) if stated.number % 1 == 0 else ()
        return any(label in _PLAIN_LISTS or stem in label or len(self._source.lists) == 1 for label in labels)

    @cached_property
    def _has_ratings(self) -> bool:
        return any(each.dimension == "stars" for each in self.distinct)

    @cached_property
    def _lists(self) -> dict[int, list[str]]:
        labels = defaultdict(list)
        for label, size in dict.fromkeys((*self._source.lists, *list_sizes(self._text))):
            labels[size].append(label.lower())
        return labels

    @cached_property
    def _table_results(self) -> list[float]:
        return sorted(abs(result) for rows in self._source.records for result in table_results(rows))

    @cached_property
    def _gaps(self) -> set[float]:
        columns = defaultdict(list)
        for field in self._source.fields:
            if type(field.value) in (int, float) and abs(field.value) < 1e15:
                columns[field.key].append(field.value)
        pairs = (itertools.combinations(column, 2) for column in columns.values() if len(column) <= _FEW_RECORDS)
        return {round(abs(one - other), 6) for one, other in itertools.chain.from_iterable(pairs)}

    @cached_property
    def _implied(self) -> list[Quantity]:
        lower = self._text.lower()
        units = filter(None, map(unit_named, set(_ONE_UNIT.findall(lower))))
        implied = [Quantity(1, *unit) for unit in units]
        for hours, minutes in _HOURS_AND_MINUTES.findall(lower):
            implied.append(Quantity(60 * (int(hours) if hours.isdigit() else 1) + int(minutes), "time", 60))
        return [*implied, *(each for at, each in _IMPLIED.items() if at.search(lower))]

    @cached_property
    def _ascending(self) -> list[float]:
        return sorted(self._by_value)

    def _has_converted(self, stated: Quantity) -> bool:
        """15% is 0.15, and three months are 90 days."""
        if stated.dimension == "percent":
            return self._has_as_ratio(stated)
        if stated.dimension == "months":
            value = _MONTH_SECONDS.get(int(stated.base), -1) if stated.base % 1 == 0 else -1
            dimension = "time"
        elif stated.dimension == "time":
            value = next((months for months, seconds in _MONTH_SECONDS.items() if seconds == stated.base), -1)
            dimension = "months"
        else:
            return False
        return any(known.dimension == dimension and known.base == value for known in self._by_value.get(value, ()))

    def _has_as_ratio(self, stated: Quantity) -> bool:
        """43.7% is 0.4372, to the precision shown. A bare 1 is too common to stand for 100%."""
        ratio = abs(stated.number) / 100
        slack = min(stated.step / 200, ratio / 20) + 1e-12
        start = bisect_left(self._ascending, ratio - slack)
        return any(
            not known.dimension and not known.field and (known.number < 0 or stated.number >= 0)
            for value in self._ascending[start : start + 50]
            if value <= ratio + slack and value % 1
            for known in self._by_value[value]
        )

    def _has_rounded(self, stated: Quantity) -> bool:
        """True for `about 1,200`, `1.2M` and `4.5`, where the source has more digits and is not a limit itself."""
        number = abs(stated.number)
        step = step_of(stated.number)
        if not stated.hedge:
            step = stated.step if _may_be_rounded(stated) else 0
        below = step / 2
        above = step / 2
        if stated.hedge in _FROM_ABOVE:
            below = 0
            above = step
        elif stated.hedge in _FROM_BELOW:
            below = step
            above = 0
        elif stated.hedge == "up to":
            return False
        reach = number * (0.3 if stated.hedge in _FROM_ABOVE else 0.1 if stated.hedge else 0.05)
        low = number - min(below, reach)
        high = number + min(above, reach)
        for size in {stated.size, 1}:
            start = bisect_left(self._ascending, low * size - 1e-9)
            for value in itertools.takewhile((high * size).__ge__, self._ascending[start : start + 50]):
                for known in self._by_value[value]:
                    converted = known.dimension == stated.dimension and known.size != stated.size
                    is_bounded = stated.hedge in _FROM_BELOW and known.dimension == stated.dimension
                    finer = converted or ((is_bounded or step_of(known.number) < step * 0.99) and not known.hedge)
                    own = known.base / stated.size if known.dimension else known.number
                    is_signed_alike = stated.number >= 0 or own < 0
                    if finer and is_signed_alike and comparable(stated, known) and low - 1e-9 <= abs(own) <= high:
                        return True
        return False


def _may_be_rounded(stated: Quantity) -> bool:
    """A price of $19.99 is not $20, nor is a rating of 4.5 four stars, unless the reply says `about`."""
    if stated.abridged or stated.step < 1:
        return stated.family != "money" or stated.abridged or stated.step < 0.1
    if stated.family == "money":
        return abs(stated.number) >= 100 * step_of(stated.number)
    return stated.dimension != "stars"


def _same(stated: Quantity, known: Quantity) -> bool:
    if not comparable(stated, known) or (stated.per and known.per and stated.per != known.per):
        return False
    with_units = {"", "count"}.isdisjoint((stated.dimension, known.dimension))
    one, other = (stated.base, known.base) if with_units else (stated.number, known.number)
    # A balance of -20 may be put as a debt of 20. Whether the words say so is judged with the sentence.
    return math.isclose(one, other if one < 0 else abs(other), rel_tol=1e-12)
