"""Numbers, dates and times that the source has, but of something else or with another sign."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from rulewright.checks._grounding.amounts import comparable
from rulewright.checks._grounding.fields import Field, SourceRecord, is_label, names_days
from rulewright.checks._grounding.signs import adds_a_sign, drops_the_sign
from rulewright.checks._grounding.sources import GroundingSource, written_value
from rulewright.checks._grounding.terms import terms
from rulewright.checks._grounding.ties import SourcePlace, Terms, Tied, Ties, places
from rulewright.checks._grounding.voices import without_basis
from rulewright.checks._numbers import Mention, Quantity, plain_reading
from rulewright.checks._numbers.moments import Day

_NAME = re.compile(r"\b[A-Z][\w+-]*(?: [A-Z][\w+-]*)*")
_PRICE = terms("price cost")
_RATING = terms("stars rating rated")
_RATES = terms("rate percent percentage pct share growth margin")
_SUMMARY = terms("overall average")
_HAS_A_RATING = re.compile(
    r"(?i)\b(?:(?:has|holds|boasts|maintains|with)(?: (?!of )[a-z]+){0,4}?(?: rating of)?|is rated|is a) [\d\x00]"
)
_OVERALL_RATING = re.compile(r"(?i)\b(?:has|holds|with) an (?:overall|average) (?:\w+ )?rating of [\d\x00]")
_ONE_OPINION = re.compile(
    r"(?i)\b(?:review(?:s|ers?)?|customer|user|guest|one|another|some|ratings|(?:stars?|rating) for)\b"
)
_HAS_A_VALUE = re.compile(r"[^\W\d].*\d")
_WIDEST_RATIO = 50
_REACH = 400
_MOST_HOLDERS = 201


class Attributions:
    """Every number, date and time of a source, with what it is about."""

    def __init__(self, source: GroundingSource, read: Callable[[str], list[Mention]]) -> None:
        self._read = read
        self._labels: dict[SourceRecord, tuple[list[Terms], Terms]] = {}
        values = [each for text in source.prose for each in self._in_prose(plain_reading(text).text)]
        values += [each for field in source.fields for each in self._in_field(field)]
        self._ties = Ties(values)
        self._moments: dict[Any, list[Tied]] = defaultdict(list)
        numbers = []
        for each in values:
            if isinstance(each.value, Quantity):
                numbers += [(size, each) for size in _sizes(each.value)]
            else:
                for key in _moment_keys(each.value):
                    self._moments[key].append(each)
        self._numbers = sorted(numbers, key=_size)
        self._has_negatives = any(each.value.number <= 0 for _, each in numbers)

    def rival(self, mention: Mention, place: SourcePlace) -> Tied | None:
        """What the source gives where the reply has this value, if that is clearly another one."""
        stated = [each.value for each in (mention, *place.neighbours)]

        def could_be_meant(rival: Tied) -> bool:
            return _same_sort(mention.value, rival) and not any(_may_be(each, rival.value) for each in stated)

        if isinstance(mention.value, Quantity) and mention.value.hedge not in ("", "about", "around", "up to"):
            return None
        holders = self._holders(mention.value)
        if isinstance(mention.value, Quantity) and mention.value.dimension == "stars":
            if any(each.key >= _SUMMARY for each in holders):  # Reviews are what an overall rating is made of.
                return None
            if _is_overall(place):
                overall = _RATING | _SUMMARY
                place = place._replace(subject=place.subject | overall, key=overall, around=place.subject | overall)
        return self._ties.rival(place, holders, could_be_meant)

    def negative(self, stated: Quantity, place: SourcePlace) -> Tied | None:
        """The negative value that the reply gives as a positive one."""
        holders = self._holders(stated) if self._has_negatives else []
        if stated.number <= 0 or not holders or any(each.value.number > 0 for each in holders):
            return None
        dropped = all(drops_the_sign(stated, place.clause, each.key) for each in holders)
        return holders[0] if dropped else None

    def rise(self, stated: Quantity, before: str) -> Tied | None:
        """The growth that the reply gives as a fall. `before` is the text that leads to the value."""
        holders = self._holders(stated)
        turned = all(each.value.number > 0 and not each.in_prose and adds_a_sign(before, each.key) for each in holders)
        return holders[0] if holders and turned else None

    def _holders(self, value: Any) -> list[Tied]:
        if not isinstance(value, Quantity):
            found = [each for key in _moment_keys(value) for each in self._moments.get(key, ())[:_MOST_HOLDERS]]
            return [each for each in found if _may_be(value, each.value)]
        found = []
        for size in _sizes(value):
            slack = size * _slack(value)
            low = bisect_left(self._numbers, size - slack, key=_size)
            high = bisect_right(self._numbers, size + slack, key=_size)
            found += [each for _, each in self._numbers[low : min(high, low + _MOST_HOLDERS)]]
        return [each for each in dict.fromkeys(found) if comparable(value, each.value)]

    def _in_prose(self, text: str) -> Iterator[Tied]:
        mentions = tieable(self._read(text))
        sentences: dict[str, object] = {}
        for mention, place in zip(mentions, places(text, mentions), strict=True):
            names = [name for each in _NAME.findall(place.sentence) if (name := terms(each)) and name <= place.subject]
            if len(place.subject) > 4 and _NAME.match(place.sentence):  # Its capital may be the sentence's.
                names = [name for name in names if name != terms(place.sentence.split()[0])]
            *above, line = text[max(mention.start - _REACH, 0) : mention.start].split("\n")
            headings = " ".join(each for each in above if not _HAS_A_VALUE.search(each))
            around = _with_synonyms(place.around | terms(f"{headings} {line} {place.sentence}"))
            sentence = sentences.setdefault(place.sentence, object())
            shown = text[mention.start : mention.end]
            yield Tied(mention.value, shown, names, place.subject, around, sentence, in_prose=True)

    def _in_field(self, field: Field) -> Iterator[Tied]:
        if isinstance(field.value, bool) or not (is_label(field.value) or isinstance(field.value, int | float)):
            return
        prefix = plain_reading(f"{field.key}: ").text
        text = prefix + plain_reading(written_value(field.key, field.value)).text
        names, around = self._labels_of(field.record)
        key = terms(prefix)
        if key & _RATING and not field.record.key:
            key = (key & _RATING) | _SUMMARY
        for each in tieable(self._read(text)):
            # Opening hours have a check of their own.
            if each.start >= len(prefix) and not names_days(field.key):
                shown = text[each.start : each.end].removesuffix("T")
                yield Tied(each.value, shown, names, key, around | _with_synonyms(key), field.record)

    def _labels_of(self, record: SourceRecord) -> tuple[list[Terms], Terms]:
        if record not in self._labels:
            names = [name for each in record.names if (name := terms(plain_reading(each).text))]
            words = " ".join(value[:300] for value in record.values.values() if isinstance(value, str))
            self._labels[record] = names, terms(plain_reading(words[:1000]).text).union(*names)
        return self._labels[record]


def tieable(mentions: Sequence[Mention]) -> list[Mention]:
    """The numbers, dates and times, in order."""
    chosen = (each for each in mentions if isinstance(each.value, Quantity | tuple))
    return sorted(chosen, key=lambda each: each.start)


def _is_overall(place: SourcePlace) -> bool:
    """`It has a rating of 3` does not speak of one review."""
    if place.neighbours:
        return False
    if explicit := _OVERALL_RATING.search(place.clause):
        return not _ONE_OPINION.search(without_basis(place.clause[: explicit.start()]))
    return bool(_HAS_A_RATING.search(place.clause)) and not _ONE_OPINION.search(without_basis(place.sentence))


def _with_synonyms(words: Terms) -> Terms:
    for group in (_PRICE, _RATING):
        if words & group:
            words |= group
    return words


def _size(entry: tuple[float, Tied]) -> float:
    return entry[0]


def _sizes(quantity: Quantity) -> set[float]:
    sizes = {abs(quantity.number), abs(quantity.base)}
    if quantity.dimension == "percent":
        sizes.add(abs(quantity.number) / 100)
    return sizes


def _slack(stated: Quantity) -> float:
    """How far, as a share of it, the source's value may be from this one."""
    if stated.hedge:
        return 0.1
    may_be_rounded = stated.abridged or stated.family not in ("money", "stars")
    return min(stated.step / 2 / abs(stated.number), 0.05) if may_be_rounded and stated.number else 1e-9


def _moment_keys(readings: tuple[Any, ...]) -> set[Any]:
    """A month for a date, and the minute for a time."""
    return {("month", each.month) if isinstance(each, Day) else each for each in readings}


def _may_be(stated: Any, known: Any) -> bool:
    if isinstance(stated, Quantity) != isinstance(known, Quantity):
        return False
    if isinstance(stated, Quantity):
        return any(abs(one - other) <= one * _slack(stated) for one in _sizes(stated) for other in _sizes(known))
    return any(_same_moment(one, other) for one in stated for other in known)


def _same_moment(one: Any, other: Any) -> bool:
    if isinstance(one, Day) and isinstance(other, Day):
        return all(not left or not right or left == right for left, right in zip(one, other, strict=True))
    return bool(one == other)


def _same_sort(stated: Any, rival: Tied) -> bool:
    known = rival.value
    if not isinstance(stated, Quantity) or not isinstance(known, Quantity):
        return type(stated) is type(known) and type(stated[0]) is type(known[0])
    if stated.per and known.per and stated.per != known.per:
        return False
    if rival.in_prose:
        sizes = sorted([abs(stated.base), abs(known.base)])
        if sizes[1] > _WIDEST_RATIO * sizes[0]:  # A plan's price and the sum that it insures.
            return False
        is_measure = stated.dimension not in ("", "count", "scale")
        return stated.dimension == known.dimension and (is_measure or stated.noun == known.noun)
    if stated.dimension == "percent" and not known.dimension and abs(known.number) > 1:
        return bool(rival.key & _RATES)  # The tax of `8% tax` is not the amount under that key.
    return comparable(stated, known) and known.field not in ("label", "place")
