"""Reading dates, weekdays and times of day."""

import re
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from rulewright.checks._numbers.mentions import Mention
from rulewright.checks._numbers.numerals import ORDINAL, UNDER_100, words_value
from rulewright.checks._word_lists import word_list

MONTHS = word_list("january february march april may june july august september october november december")
WEEKDAYS = word_list("monday tuesday wednesday thursday friday saturday sunday")

_MONTH_NUMBERS = {name[:3]: number for number, name in enumerate(MONTHS, 1)}
_MONTH = rf"(?i:{'|'.join(MONTHS)}|sept|{'|'.join(_MONTH_NUMBERS)})(?![A-Za-z])"
_DAY = rf"(?:(?:[12]\d|3[01]|0?[1-9])(?:st|nd|rd|th)?(?![\d%]|[:.,]\d{{1,3}}\b| ?[ap]\.?m\b)|(?i:{ORDINAL}))"
_YEAR = r"(?:1[6-9]|2[01])\d\d(?!\d)"
_TO = r"(?: ?- ?| to | and | through )"
_HAS_MONTH = re.compile("|".join(_MONTH_NUMBERS))
_NAMED = re.compile(
    rf"\b(?:(?:(?P<from>{_DAY}){_TO})?(?P<day>{_DAY})(?: of |\.? |-)?(?P<month>{_MONTH})(?! {_DAY}\b)"
    rf"|(?P<leading>{_MONTH})(?:\.? (?:the )?(?P<following>{_DAY})\b(?:{_TO}(?P<to>{_DAY})\b(?! {_MONTH}))?)?)"
    rf"(?:(?:\.?,? | of |-)?(?P<year>{_YEAR}))?"
)
_NUMERIC = re.compile(
    rf"(?<![\w./-])(?:(?P<year>{_YEAR})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)(?:T|\b)"
    rf"|(?P<first>\d\d?)(?P<sign>[-/.])(?P<second>\d\d?)(?P=sign)(?P<last>{_YEAR}|(?<=/)\d\d)(?![\w/-]|\.\d)"
    r"|(?:(?<=on )|(?<=by )|(?<=until ))(?P<one>\d\d?)/(?P<other>\d\d?)(?![\w/]))"
)
_BEFORE_A_MONTH = re.compile(r"\b(?:in|of|by|until|since|from|to|through|next|last|this|early|late|mid)[ -]\Z", re.I)
_WEEKDAY = re.compile(
    rf"\b(?:(?i:({'|'.join(WEEKDAYS)})s?)|(Mon|Tues?|Wed|Thu|Thurs?|Fri|Sat|Sun)(?! [A-Z][a-z]{{3}}))\b"
)

_HALF_DAY = r"(?i:[ap])(?i:\.m\b\.?|m\b)| in the (?:morning|afternoon|evening)| at night"
_CLOCK = re.compile(
    rf"(?<![\w:.$€£])(?:(?P<part>half past|(?:a )?quarter (?:past|to)) )?(?P<hour>[0-2]?\d(?!\d)|{UNDER_100})"
    r"(?:(?P<mark>[:.h])(?P<minute>[0-5]\d|0)(?!\d)(?P<second>:[0-5]\d(?:\.\d+)?(?:Z|[+-]\d\d:?00(?!:))?|Z)?"
    r"|[ -](?P<spoken>thirty|fifteen|forty-five))?"
    rf"(?P<oclock> o'clock)?(?: ?(?P<half>{_HALF_DAY})| (?:noon|midnight)\b)?"
    r"|\b(?P<word>[Nn]oon|[Mm]idday|[Mm]idnight)\b"
)
_HAS_TIME = re.compile(r"\d[:h]\d|[ap]\.?m\b|clock|noon|midday|night|morning|evening|half past|quarter ")
_RANGE_END = re.compile(rf"(?: ?- ?| to | and | until )[01]?\d(?:[:.][0-5]\d)? ?(?:{_HALF_DAY})")
_PARTS = {"half past": 30, "quarter past": 15, "quarter to": -15}


class Day(NamedTuple):
    """Zero stands for a part that is not given."""

    year: int
    month: int
    day: int

    def as_date(self, default_year: int = 0) -> date | None:
        try:
            return date(self.year or default_year, self.month, self.day)
        except ValueError:
            return None


def read_date(text: str) -> list[date]:
    """Each day that the whole of `text` can mean: none if it is no full date, and two for 03/04/2025."""
    for read in (numeric_dates, named_dates):
        for mention in read(text):
            if (mention.start, mention.end) == (0, len(text)):
                return sorted({whole for day in mention.value if (whole := day.as_date())})
    return []


def numeric_dates(text: str) -> Iterator[Mention]:
    """A mention's value holds each possible reading: 03/04/2025 has two."""
    for match in _NUMERIC.finditer(text):
        if match["year"]:
            readings = [Day(int(match["year"]), int(match["month"]), int(match["day"]))]
        else:
            first = int(match["first"] or match["one"])
            second = int(match["second"] or match["other"])
            year = int(match["last"] or 0) + (2000 if len(match["last"] or "") == 2 else 0)
            readings = [Day(year, second, first), Day(year, first, second)][: 1 if match["sign"] == "." else 2]
        if days := tuple(day for day in readings if 1 <= day.month <= 12 and 1 <= day.day <= 31):
            yield Mention("date", match.start(), match.end(), days)


def named_dates(text: str) -> Iterator[Mention]:
    if not _HAS_MONTH.search(text.lower()):
        return
    for match in _NAMED.finditer(text):
        name = match["month"] or match["leading"]
        year = int(match["year"] or 0)
        days = [group for group in ("from", "day", "following", "to") if match[group]]
        if name in ("may", "march", "mar") and not year and not (days and match[days[-1]][-2:] in "st nd rd th"):
            continue
        month = _MONTH_NUMBERS[name[:3].lower()]
        if len(days) == 2:
            split = match.end(days[0])
            yield Mention("date", match.start(), split, (Day(year, month, _day(match[days[0]])),))
            yield Mention("date", match.start(days[1]), match.end(), (Day(year, month, _day(match[days[1]])),))
        elif days or year or _BEFORE_A_MONTH.search(text, max(match.start() - 10, 0), match.start()):
            yield Mention("date", match.start(), match.end(), (Day(year, month, _day(match[days[0]]) if days else 0),))


def _day(written: str) -> int:
    return int(written.rstrip("stndrh") if written[0].isdigit() else words_value(written))


def weekdays(text: str) -> Iterator[Mention]:
    """A mention's value is 0 for Monday."""
    for match in _WEEKDAY.finditer(text):
        yield Mention("date", match.start(), match.end(), [day[:3] for day in WEEKDAYS].index(match[0][:3].lower()))


def times(text: str) -> Iterator[Mention]:
    """A mention's value holds each possible reading, in minutes after midnight: a bare 5:30 has two."""
    if not _HAS_TIME.search(text.lower()):
        return
    for match in _CLOCK.finditer(text):
        if minutes := _minutes(text, match):
            yield Mention("time", match.start(), match.end(), minutes)


def _minutes(text: str, match: re.Match[str]) -> tuple[int, ...]:
    if match["word"] or match[0].endswith((" noon", " midnight")):
        return (0,) if match[0].endswith("night") else (720,)
    on_a_clock = match["mark"] in (":", "h")
    if not (on_a_clock or match["half"] or match["oclock"] or match["part"] or _RANGE_END.match(text, match.end())):
        return ()
    hour = int(match["hour"] if match["hour"].isdigit() else words_value(match["hour"]))
    minute = int(match["minute"] or words_value(match["spoken"] or ""))
    minute += _PARTS.get((match["part"] or "").removeprefix("a "), 0)
    if hour > 24:
        return ()
    if match["half"] and hour <= 12:
        morning = match["half"][0] in "aA" or "morning" in match["half"] or (hour == 12 and "night" in match["half"])
        return ((hour % 12 * 60 + minute + (0 if morning else 720)) % 1440,)
    by_machine = match["second"] or match["minute"] == "0" or match["hour"][0] == "0"
    if hour > 12 or by_machine:
        return ((hour * 60 + minute) % 1440,)
    return ((hour * 60 + minute) % 1440, (hour * 60 + minute + 720) % 1440)
