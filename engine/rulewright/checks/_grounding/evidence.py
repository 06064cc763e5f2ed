"""Everything that a source states, read once and only as far as a reply asks for it."""

import difflib
import itertools
import math
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from datetime import date, timedelta
from functools import cached_property

from rulewright.checks._grounding import identifiers
from rulewright.checks._grounding.amounts import Amounts, comparable
from rulewright.checks._grounding.attribution import Attributions
from rulewright.checks._grounding.flags import Flags
from rulewright.checks._grounding.names import Names
from rulewright.checks._grounding.reversals import Statements
from rulewright.checks._grounding.schedules import Schedule
from rulewright.checks._grounding.sources import GroundingSource
from rulewright.checks._grounding.wording import Wording, tokens
from rulewright.checks._numbers import moments
from rulewright.checks._numbers.mentions import Mention, Reader, plain_reading, take
from rulewright.checks._numbers.moments import Day
from rulewright.checks._numbers.quantities import Quantity, quantities

READERS: tuple[Reader, ...] = (
    identifiers.addresses,
    identifiers.urls,
    moments.numeric_dates,
    identifiers.digit_groups,
    moments.named_dates,
    moments.times,
    moments.weekdays,
    identifiers.codes,
    quantities,
)
LIST_MARKER = re.compile(
    r"^[ \t#>]*+(?:\(?\d{1,3}[.)]|\d{1,2}(?:\.\d{1,2})+\.|(?i:step|option) \d\d?[:.]?)(?=\s++\S)", re.M
)

_FEW = 6
_MOST_COMPARED = 500
_NEIGHBOURS = 40
_DAY = 86_400
_THROUGH = re.compile(r"\.? ?(?:-|to|through|thru|until) ?")
_GROUPS_OF_DAYS = {"weekday": range(5), "weekend": range(5, 7), "daily": range(7), "every day": range(7)}
_SHUT = re.compile(r"(?i)day: (?:closed|unknown)")
_MEASURE = re.compile(r"(\d+(?:\.\d+)?)([a-z]{2,4})")
_IN_PROSE = re.compile(r"[a-z],? (?:\d+-)?\Z")
_FIELD_OR_PRICE = re.compile(
    r"(?i)[:|=\t] ?[\d., -]*\Z|\bfor \Z|\b(?:cost|price|fee|total|pa[iy]|charge|quot|balance|amount|refund|owe)"
)
_BEFORE_AN_HOUR = re.compile(r"(?i)\b(?:at|until|till?|around|by|before|after) \Z")
_RANGE = re.compile(r" ?- ?| to ")
_IN_ONE_SENTENCE = re.compile(r"[A-Za-z', ]{4,80}")
_WHOLE_DAY_CLOCK = re.compile(r"\b(?:1[3-9]|2[0-3]):[0-5]")
_STATEMENT_END = re.compile(r"[.!?;:] |\n")
_SHORT_YEAR = re.compile(r"(?<= ')\d\d\b(?!')")
_DIGITS = re.compile(r"\d{3,}")


class Evidence:
    def __init__(self, source: GroundingSource, allowed: Iterable[str], year: int) -> None:
        self._source = source
        self._year = year
        self.text = plain_reading("\n".join((*source.texts, *allowed)).encode(errors="replace").decode()).text

    @cached_property
    def _mentions(self) -> list[Mention]:
        return _read(self.text)

    @cached_property
    def attributions(self) -> Attributions:
        return Attributions(self._source, _read)

    @cached_property
    def flags(self) -> Flags:
        return Flags(self._source)

    @cached_property
    def schedule(self) -> Schedule:
        return Schedule(self.text if self.has_opening_hours else "")

    @cached_property
    def statements(self) -> Statements:
        return Statements(self._source.prose)

    def _values(self, kind: str, of: type) -> list[Mention]:
        return self._by_kind.get((kind, of), [])

    @cached_property
    def _by_kind(self) -> dict[tuple[str, type], list[Mention]]:
        groups: dict[tuple[str, type], list[Mention]] = defaultdict(list)
        for each in self._mentions:
            groups[each.kind, type(each.value)].append(each)
        return groups

    @cached_property
    def _by_size(self) -> list[Mention]:
        return sorted((*self._values("number", Quantity), *self._values("amount", Quantity)), key=_size)

    @cached_property
    def wording(self) -> Wording:
        return Wording(self.text)

    @cached_property
    def names(self) -> Names:
        return Names(self.text, self.wording)

    @cached_property
    def amounts(self) -> Amounts:
        numbers = [each for each in self._mentions if isinstance(each.value, Quantity)]
        for each in numbers:
            # A field's bare number can be anything, but the 30 of `a vote of 69-30` is neither days nor dollars.
            before = self.text[max(each.start - 60, 0) : each.start].rpartition("\n")[2]
            in_prose = _IN_PROSE.search(before[-12:]) and not _FIELD_OR_PRICE.search(before)
            if in_prose and not each.value.dimension and not each.value.number % 1:
                each.value.dimension = "count"
        return Amounts([each.value for each in numbers], self.text, self._source)

    @cached_property
    def _ids(self) -> set[str]:
        ids = {each.value for each in self._values("id", str)}
        # A phone number is the same with or without its country or trunk code.
        return ids | {each[-size:] for each in ids if each.isdigit() and len(each) <= 13 for size in (7, 9, 10)}

    def has_id(self, value: str, written: str) -> bool:
        if value in self._ids or "@" in value:
            return value in self._ids
        if value[0] == "v" and "." in value and (value[1:] in self._ids or self.wording.has(tokens(value[1:]))):
            return True
        if len(value) == 2 and value[0] == "q" and self._has_quarter(int(value[1])):
            return True
        if (measure := _MEASURE.fullmatch(value)) and measure[2] in self.wording.words:  # 720Wh
            return self.amounts.has(Quantity(float(measure[1])))
        if f"v{value}" in self._ids:
            return True
        if value == "covid-19":
            return not self.wording.words.isdisjoint(("covid", "coronavirus", "pandemic"))
        if value == "24/7":
            return self.amounts.has(Quantity(24, "time", 3600))
        if value.isdigit():
            national = [value[size:] for size in (1, 2, 3) if written[0] == "+" or value[:size] in ("0", "1")]
            if any(len(each) >= 9 and each in self._ids for each in national) or self.amounts.has(Quantity(int(value))):
                return True
        return self.wording.has(tokens(written)) or self.wording.has(tokens(value))

    def _has_quarter(self, number: int) -> bool:
        ordinal = {1: "first", 2: "second", 3: "third", 4: "fourth"}.get(number)
        return ordinal is not None and (f"q{number}" in self._ids or self.wording.has([ordinal, "quarter"]))

    @cached_property
    def _urls(self) -> set[str]:
        urls = {each.value for each in self._values("url", str)}
        shorter = {part for url in urls for part in (url.partition("?")[0].rstrip("/"), url.partition("/")[0])}
        return urls | shorter | {each.partition("@")[2] for each in self._ids if "@" in each}

    def mentions(self, name: str) -> bool:
        """True if the source has these words, in this order."""
        return bool(words := tokens(name)) and self.wording.has(words)

    def has_url(self, value: str) -> bool:
        return value in self._urls

    @cached_property
    def _days(self) -> set[Day]:
        return {day for each in self._values("date", tuple) for day in each.value}

    @cached_property
    def _partial_days(self) -> set[Day]:
        return {Day(y, month, d) for year, month, day in self._days for y in (year, 0) for d in (day, 0)}

    @cached_property
    def _dates(self) -> list[date]:
        return sorted({whole for day in self._days if (whole := day.as_date(self._year))})

    def has_date(self, readings: Iterable[Day]) -> bool:
        for day in readings:
            if day in self._partial_days or (not day.day and not day.year and self._has_month(day.month)):
                return True
            if self._is_a_months_end(day):
                return True
            known_year = day.year == self._year or str(day.year) in self.wording.words
            if known_year and day._replace(year=0) in self._days:
                return True
            if any(each == day.as_date(each.year) for each in self._deadlines):
                return True
        return False

    def _is_a_months_end(self, day: Day) -> bool:
        is_last = day.day >= 28 and day._replace(day=day.day + 1).as_date(self._year) is None
        return is_last and self.wording.has(["end", "of", moments.MONTHS[day.month - 1]])

    def _has_month(self, month: int) -> bool:
        return month != 5 and moments.MONTHS[month - 1] in self.wording.words

    @cached_property
    def _deadlines(self) -> set[date]:
        """A date plus a period, where the source has so few of them that the sum cannot be right by luck."""
        periods = [each for each in self.amounts.distinct if each.dimension in ("time", "months")]
        if len(periods) * len(self._dates) > _FEW:
            return set()
        later = (_after(start, period) for start, period in itertools.product(self._dates, periods))
        return set(filter(None, later))

    @cached_property
    def _weekdays(self) -> set[int]:
        named = self._values("date", int)
        days = {each.value for each in named}
        for first, last in itertools.pairwise(named):
            if _THROUGH.fullmatch(self.text, first.end, last.start):
                days.update((first.value + ahead) % 7 for ahead in range((last.value - first.value) % 7))
        lower = self.text.lower()
        days.update(day for word, group in _GROUPS_OF_DAYS.items() if word in lower for day in group)
        return days

    @cached_property
    def _dated_weekdays(self) -> set[int]:
        return {whole.weekday() for day in self._days if (whole := day.as_date())}

    @property
    def has_schedule(self) -> bool:
        return len(self._weekdays) > 2

    @property
    def has_opening_hours(self) -> bool:
        return self.has_schedule and len(self._undated_times) > 1

    def has_weekday(self, day: int, *, scheduled: bool) -> bool:
        """A `scheduled` day or time is one of opening hours, for which the date of a review is no evidence."""
        return day in self._weekdays or (not scheduled and day in self._dated_weekdays)

    @cached_property
    def _times(self) -> set[int]:
        return self._minutes(self._values("time", tuple))

    @cached_property
    def _undated_times(self) -> set[int]:
        dates = {each.end + gap for each in self._values("date", tuple) for gap in (0, 1)}
        return self._minutes([each for each in self._values("time", tuple) if each.start not in dates])

    def _minutes(self, times: list[Mention]) -> set[int]:
        """Beside 17:30, 9:30 is in the morning. A review's `closed at 9:30` does not share the record's clock."""
        if not _WHOLE_DAY_CLOCK.search(self.text):
            return {minutes for each in times for minutes in each.value}
        return {minutes for each in times for minutes in (each.value if self._is_told(each) else each.value[:1])}

    def _is_told(self, time: Mention) -> bool:
        before = _STATEMENT_END.split(self.text[max(time.start - 100, 0) : time.start])[-1]
        after = _STATEMENT_END.split(self.text[time.end : time.end + 100])[0]
        return bool(_IN_PROSE.search(before[-12:])) and not _WHOLE_DAY_CLOCK.search(f"{before} {after}")

    def has_time(self, readings: Iterable[int], *, scheduled: bool) -> bool:
        times = self._undated_times if scheduled else self._times
        if not scheduled and any(minutes % 720 in self._bare_hours for minutes in readings):
            return True
        return any(minutes in times or minutes in self._ends for minutes in readings)

    @cached_property
    def _bare_hours(self) -> set[int]:
        """The 7 of `trivia at 7`, and both ends of `happy hour 4-6`, in minutes. They may be AM or PM."""
        bare = [each for each in self._values("number", Quantity) if _may_be_an_hour(each.value)]
        hours = [each for each in bare if _BEFORE_AN_HOUR.search(self.text, max(each.start - 8, 0), each.start)]
        for first, last in itertools.pairwise(bare):
            link = self.text[first.end : last.start]
            if _RANGE.fullmatch(link) or (link == " and " and self.text.endswith("between ", 0, first.start)):
                hours += [first, last]
        return {int(each.value.number) % 12 * 60 for each in hours}

    @cached_property
    def _ends(self) -> set[float]:
        """When something ends, where the source gives little more than its start and its length."""
        lengths = [
            each.base / 60 for each in self.amounts.distinct if each.dimension == "time" and each.base < 6 * 3600
        ]
        few = len(lengths) * len(self._times) <= 2
        return {(start + length) % 1440 for start in self._times for length in lengths} if few else set()

    @cached_property
    def _parts(self) -> set[float]:
        """Numbers inside other facts: a year, a day of the month, an id's digits and a card's last four."""
        runs = [run for each in self._ids for run in _DIGITS.findall(each) if len(run) < 16 or each.isdigit()]
        years = {day.year for day in self._days if day.year}
        years |= {self._year - (self._year - int(short)) % 100 for short in _SHORT_YEAR.findall(self.text)}
        return {float(part) for run in runs for part in (run, run[-4:])} | years

    def has_part(self, stated: Quantity, ordinal: bool) -> bool:
        if ordinal:
            return self._has_quarter(int(stated.number)) or any(
                Day(0, month, int(stated.number)) in self._partial_days for month in range(1, 13)
            )
        if stated.field == "place" and f"v{stated.number:.{max(round(-math.log10(stated.step)), 0)}f}" in self._ids:
            return True
        return stated.number in self._parts and (not stated.dimension or 1900 < stated.number < 2100)

    def has_decade(self, first: float) -> bool:
        if first in range(1920, 2000, 10) and self.wording.has([f"{first % 100:.0f}", "s"]):
            return True
        years = (*self._parts, *(each.number for each in self.amounts.distinct if each.dimension in ("", "count")))
        return first % 10 == 0 and first > 1000 and any(first <= year < first + 10 for year in years)

    def has_interval(self, stated: Quantity) -> bool:
        """True for the time between two of a few dates, or two of a few times of day."""
        if stated.dimension != "time":
            return False
        if stated.size == _DAY and stated.per == "week":
            # Records write 0:0-0:0 both for a day without hours and for one without a break.
            listed = len(self._weekdays) - len(_SHUT.findall(self.text))
            if self.schedule and stated.number == self.schedule.days_open():  # A review may name other days.
                return True
            return stated.number in (listed, listed - self.text.count("day: 0:0-0:0"))
        if stated.per == "day" and self.schedule.has_length(stated.base / 60):
            return True
        if stated.base / 60 in self._waits:
            return True
        if stated.size >= _DAY:
            points = [each.toordinal() * _DAY for each in self._dates[: _FEW + 1]]
        else:
            points = [minutes * 60 for minutes in itertools.islice(self._times, _FEW + 1)]
        gaps = {abs(one - other) for one, other in itertools.combinations(points, 2)}
        return len(points) <= _FEW - 2 and stated.base in gaps

    @cached_property
    def _waits(self) -> set[int]:
        """The minutes between two times that a sentence tells, as in `due at 6:30, and not ready until 7:10`."""
        pairs = itertools.pairwise(self._values("time", tuple))
        told = (pair for pair in pairs if _IN_ONE_SENTENCE.fullmatch(self.text, pair[0].end, pair[1].start))
        return {(last.value[0] - first.value[0]) % 720 for first, last in told}

    def nearest(self, mention: Mention, written: str) -> str | None:
        """The source's fact of the same kind that is most like this one, as the source writes it."""
        if mention.kind == "quotation":
            return self.wording.nearest(max(mention.value, key=len))
        if mention.kind == "name":
            return _most_alike(written, self.names.written[:_MOST_COMPARED])
        if isinstance(mention.value, Quantity):
            at = bisect_left(self._by_size, _size(mention), key=_size)
            others = self._by_size[max(at - _NEIGHBOURS, 0) : at + _NEIGHBOURS]
        else:
            others = self._values(mention.kind, type(mention.value))[:_MOST_COMPARED]
        if isinstance(mention.value, str):
            return _most_alike(written, [self.text[each.start : each.end] for each in others])
        best = min(others, key=lambda other: _distance(mention, other), default=None)
        return self.text[best.start : best.end].removesuffix("T") if best else None


def _size(mention: Mention) -> float:
    return float(mention.value.number)


def _may_be_an_hour(number: Quantity) -> bool:
    return number.number in range(1, 13) and number.dimension in ("", "count") and not number.noun


def _read(text: str) -> list[Mention]:
    return take(LIST_MARKER.sub(lambda marker: " " * len(marker[0]), text), READERS)[0]


def _after(start: date, period: Quantity) -> date | None:
    if period.dimension == "months":
        years, month = divmod(start.month - 1 + int(period.base), 12)
        return Day(start.year + years, month + 1, start.day).as_date() if 0 < period.base < 1200 else None
    whole_days = 0 < period.base < 36_500 * _DAY and period.base % _DAY == 0 and start.year < 9000
    return start + timedelta(seconds=period.base) if whole_days else None


def _most_alike(written: str, others: list[str]) -> str | None:
    short = {other[:100]: other for other in others}
    return next((short[each] for each in difflib.get_close_matches(written[:100], short, n=1, cutoff=0.3)), None)


def _distance(mention: Mention, other: Mention) -> tuple[float, ...]:
    one = mention.value
    two = other.value
    if isinstance(one, Quantity):
        gap = abs(one.base - two.base) if two.dimension else abs(one.number - two.number)
        return not comparable(one, two), one.family != two.family, one.noun != two.noun, gap
    if isinstance(one, int):
        return (abs(one - two),)
    if mention.kind == "time":
        return (abs(one[0] - two[0]),)
    years = one[0].year - two[0].year if one[0].year and two[0].year else 0
    return (abs(372 * years + 31 * (one[0].month - two[0].month) + one[0].day - two[0].day),)
