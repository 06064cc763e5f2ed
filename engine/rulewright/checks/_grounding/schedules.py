"""Opening hours: which days a text gives which hours, and where a reply departs from its source."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from rulewright.checks._grounding.stances import clause_around, is_wished
from rulewright.checks._grounding.voices import is_reported, without_basis
from rulewright.checks._numbers import Mention
from rulewright.checks._numbers.moments import WEEKDAYS, times, weekdays
from rulewright.checks._reading import Span

_WEEK = frozenset(range(7))
_MOST_RANGES = 14
_GROUP = re.compile(
    r"(?i)\b(?:(?P<work>weekdays?)|(?P<end>weekends?)(?P<nights> (?:night|evening)s?)?|daily"
    r"|every ?day(?: of the week)?|(?:seven|7) days(?: a week)?|all week)\b"
)
_THROUGH = re.compile(r"(?i)\.? ?(?:-+|to|through|thru|until|till) ?")
_UNTIL = re.compile(r"(?i) ?(?:-+|to|until|till|and|[,;]? ?(?:and )?clos\w+(?: at|:)) ?")
_AND = re.compile(r"(?i),? ?(?:and|&|/|or|as well as)? ?(?:on )?")
_LEADS_TO_DAYS = re.compile(r"(?i),? (?:(?:on|from|for|during|every|over|between) )?(?:the |both |all )?| ?\(|: ")
_NEXT_SHIFT = re.compile(r"(?i)[,;]? ?(?:(?:and|&|then|again|from|\(?(?:for )?(?:lunch|dinner)[,:)]?) )*")
_ABOUT_HOURS = re.compile(r"(?i)\b(?:open\w*|clos(?:e[ds]?|ing)|operat\w+|hours)\b|^\W*\w+(?: ?(?:-|to) ?\w+)?:")
_OTHER_HOURS = re.compile(
    r"(?i)\b(?:happy hour|kitchen|visit(?:ed)|holidays?|next|this (?:\w+day|week)|today|tomorrow)\b"
)
_REVIEW = re.compile(r"(?i)\breview")
_ROUGHLY = re.compile(
    r"(?i)\b(?:most|general\w*|typical\w*|usual\w*|var(?:y|ies|ying)|depend\w+|differ\w*|earliest|latest|rang\w+(?! of)"
    r"|as (?:early|late)|or (?:earli|lat)er)\b"
)
_SHUT_BEFORE = re.compile(r"(?i)\b(?:closed|not open)(?: only| all day)?(?: on| for| every|:)?(?: the)? \Z")
_SHUT_AFTER = re.compile(r"(?i)(?::| -|,? when (?:it is|they are|it's)| is| are)? closed\b(?! on| at| for| [A-Z])")
_OPEN_BEFORE = re.compile(
    r"(?i)\b(?:open(?:s|ing)?|operat\w+)(?:(?! (?:with|later|longer|earlier|\w+day)s?\b) [a-z]+){0,6} \Z"
)
_EXCEPTS = re.compile(r"(?i)\b(?:except\w*|exclud\w+|but|not?|closed|apart|other than|unavailable|unlisted)\b|n't")
_ONE_END = re.compile(r"(?i)\b(?:(?:(?P<opens>open(?:s|ing)?)|clos(?:es?|ing)) (?:at|time is)|until|till) \Z")
_ONE_END_VARIES = re.compile(r"(?i)\b(?:opens|opening|clos(?:es?|ing))(?: times?)?(?: \w+)? between \Z")
_SENTENCE_END = re.compile(r"(?<![ap]\.m)\. |\n")


class _Days(NamedTuple):
    span: Span
    days: frozenset[int]
    is_loose: bool = False
    """`weekdays` and `weekends` may stand for only those of them on which a place is open."""


class _Hours(NamedTuple):
    span: Span
    opens: tuple[int, ...]
    """Each reading, in minutes after midnight. Empty if it is not given."""
    closes: tuple[int, ...]


_Pair = tuple[frozenset[int], _Hours]


class Departure(NamedTuple):
    span: Span
    day: str
    given: str
    """The source's hours for that day. Empty if it has none."""


class Schedule:
    """The weekly hours that a source gives. It is empty unless they cover three days or more."""

    def __init__(self, text: str) -> None:
        self._hours: dict[int, list[tuple[_Hours, str]]] = defaultdict(list)
        for part in re.split(r"\n|; (?!clos)|(?<=[a-zM\d]{2})\. ", text):
            is_other = _OTHER_HOURS.search(part) or _REVIEW.search(part)
            if len(part) < 400 and not is_other and (groups := _day_groups(part)):
                for days, hours in _pairs(part, groups):
                    for day in days if hours.opens and hours.closes else ():
                        self._hours[day].append((hours, part[slice(*hours.span)]))

    def __bool__(self) -> bool:
        return len(self._hours) > 2

    def departures(self, sentence: str, following: str) -> Iterator[Departure]:
        """Where the sentence gives a day other hours. An exception may come in the `following` text."""
        if _OTHER_HOURS.search(sentence) or sentence.rstrip().endswith("?"):
            return
        if not _ABOUT_HOURS.search(sentence) and not self._is_quoted_in(sentence):
            return
        groups = _day_groups(sentence)
        later = _day_groups("\n".join(filter(_may_give_hours, _SENTENCE_END.split(following))))
        shut = [group for group in groups if _is_shut(sentence, group.span)]
        opened = _within_the_week([group for group in groups if group not in shut])
        pairs = list(_pairs(sentence, opened))
        found = [
            *self._wrongly_shut(shut),
            *self._wrongly_open(sentence, opened, pairs, later),
            *self._wrong_hours(sentence, pairs, shut, later),
        ]
        yield from (each for each in found if _is_own_claim(sentence, each.span))

    def has_length(self, minutes: float) -> bool:
        """True if it is open that long on some day."""
        return any((closes - opens) % 1440 == minutes for opens, closes in self._ends())

    def has_shift(self, minutes: float) -> bool:
        """True if it opens or closes that much later on one day than on another."""
        ends = zip(*self._ends()[:_MOST_RANGES], strict=True)
        return any((one - other) % 1440 == minutes for end in ends for one, other in itertools.permutations(end, 2))

    def days_open(self) -> int:
        return sum(map(self._is_surely_open, _WEEK))

    def _ends(self) -> list[tuple[int, int]]:
        ranges = dict.fromkeys((hours.opens[0], hours.closes[0]) for day in self._hours.values() for hours, _ in day)
        return list(ranges)

    def _is_quoted_in(self, sentence: str) -> bool:
        """A sentence that repeats some day's hours is about opening hours, whatever its verb."""
        stated = (each for each in _time_ranges(sentence) if each.opens and each.closes)
        return any(self._has(day, each) for each in stated for day in self._hours)

    def _wrongly_shut(self, shut: list[_Days]) -> Iterator[Departure]:
        for group in shut:
            if open_days := [day for day in sorted(group.days) if self._is_surely_open(day)]:
                yield self._departure(group.span, open_days[0])

    def _wrongly_open(
        self, sentence: str, groups: list[_Days], pairs: list[_Pair], later: list[_Days]
    ) -> Iterator[Departure]:
        """The first day without hours that is given some, or is said to be open."""
        if not groups or _makes_an_exception(sentence):
            return
        with_hours = frozenset().union(*(days for days, _ in pairs))
        for group in groups:
            days = _without_exceptions(group, later)
            if not _OPEN_BEFORE.search(sentence, max(group.span[0] - 80, 0), group.span[0]):
                days &= with_hours
            missing = sorted(days - self._hours.keys())
            if missing and not _ROUGHLY.search(sentence[max(group.span[0] - 12, 0) : group.span[0]]):
                yield self._departure(group.span, missing[0])
                return

    def _wrong_hours(
        self, sentence: str, pairs: list[_Pair], shut: list[_Days], later: list[_Days]
    ) -> Iterator[Departure]:
        if "respectively" in sentence:
            return
        excepted = frozenset().union(*(group.days for group in shut))
        for days, hours in pairs:
            listed = (_without_exceptions(_Days(hours.span, days), later) - excepted) & self._hours.keys()
            wrong = [day for day in sorted(listed) if not self._has(day, hours)]
            if wrong and not _ROUGHLY.search(sentence):
                yield self._departure(hours.span, wrong[0])

    def _is_surely_open(self, day: int) -> bool:
        # Records write 0:0-0:0 both for a day without hours and for one without a break.
        return day in self._hours and all(hours.opens != hours.closes for hours, _ in self._hours[day])

    def _has(self, day: int, stated: _Hours) -> bool:
        known = [hours for hours, _ in self._hours[day]]
        opens = not stated.opens or any(set(stated.opens) & set(each.opens) for each in known)
        return opens and (not stated.closes or any(set(stated.closes) & set(each.closes) for each in known))

    def _departure(self, span: Span, day: int) -> Departure:
        given = dict.fromkeys(written for _, written in self._hours.get(day, ()))
        return Departure(span, WEEKDAYS[day].title(), ", ".join(list(given)[:3]))


def _may_give_hours(sentence: str) -> bool:
    return bool(_ABOUT_HOURS.search(sentence) or _EXCEPTS.search(sentence) or any(times(sentence)))


def _makes_an_exception(sentence: str) -> bool:
    """A `but` or a `not` in a later clause that names no day, as in `but it has no WiFi`, excepts none."""
    _, end = clause_around(sentence, _day_groups(sentence)[-1].span)
    return bool(_EXCEPTS.search(sentence, 0, end) or _ABOUT_HOURS.search(sentence, end))


def _is_own_claim(sentence: str, span: Span) -> bool:
    """False for hours that somebody reports or wishes for."""
    before = sentence[: span[0]]
    start, end = clause_around(sentence, span)
    if _REVIEW.search(without_basis(sentence[:end])):
        return False
    return not is_reported(before) and not is_wished(before[start:])


def _within_the_week(groups: list[_Days]) -> list[_Days]:
    """After `Tuesday to Sunday`, the weekdays do not include Monday."""
    if not groups or groups[0].is_loose or len(groups[0].days) < 5:
        return groups
    week = groups[0].days
    return [each._replace(days=each.days & week or each.days) if each.is_loose else each for each in groups]


def _is_shut(sentence: str, span: Span) -> bool:
    return bool(_SHUT_BEFORE.search(sentence, 0, span[0]) or _SHUT_AFTER.match(sentence, span[1]))


def _without_exceptions(group: _Days, others: list[_Days]) -> frozenset[int]:
    """`Daily from 9, and on Sunday from 11` does not give Sunday both."""
    return group.days.difference(*(other.days for other in others if other.days < group.days))


def _day_groups(text: str) -> list[_Days]:
    """Ranges and lists of days, each as one group."""
    single = [_Days((each.start, each.end), frozenset([each.value])) for each in weekdays(text)]
    for match in _GROUP.finditer(text):
        weekend = (4, 5) if match["nights"] else (5, 6)
        days = range(5) if match["work"] else weekend if match["end"] else _WEEK
        single.append(_Days(match.span(), frozenset(days), is_loose=len(days) < len(_WEEK)))
    groups: list[_Days] = []
    previous = 0
    for each in sorted(single):
        gap = text[groups[-1].span[1] : each.span[0]] if groups else "."
        day = min(each.days)
        if groups and _THROUGH.fullmatch(gap):
            between = frozenset((previous + ahead) % 7 for ahead in range((day - previous) % 7 + 1))
            groups[-1] = _Days((groups[-1].span[0], each.span[1]), groups[-1].days | between)
        elif groups and _AND.fullmatch(gap) and groups[-1].days != _WEEK and not _opens_a_clause(text, gap, each):
            groups[-1] = _Days((groups[-1].span[0], each.span[1]), groups[-1].days | each.days)
        elif groups and gap == " (":  # `Weekends (Friday to Sunday)` means those in brackets.
            groups[-1] = each
        else:
            groups.append(each)
        previous = day
    return groups


def _opens_a_clause(text: str, gap: str, days: _Days) -> bool:
    """The days after `and` belong to what follows in `early on Friday, and weekend hours are`."""
    return gap == ", and " and text.startswith(" hours ", days.span[1])


def _time_ranges(text: str) -> list[_Hours]:
    ranges = []
    waiting: list[Mention] = list(times(text))
    while waiting:
        first = waiting.pop(0)
        if waiting and _UNTIL.fullmatch(text, first.end, waiting[0].start):
            last = waiting.pop(0)
            ends = ((), ()) if _ONE_END_VARIES.search(text, 0, first.start) else (first.value, last.value)
            ranges.append(_Hours((first.start, last.end), *ends))
        elif end := _ONE_END.search(text, 0, first.start):
            span = (first.start, first.end)
            ranges.append(_Hours(span, first.value, ()) if end["opens"] else _Hours(span, (), first.value))
        else:
            ranges.append(_Hours((first.start, first.end), (), ()))
    return ranges


def _pairs(text: str, groups: list[_Days]) -> Iterator[_Pair]:
    """Days with their hours, where the two take turns. Otherwise it is unclear which go together."""
    items: list[_Days | _Hours] = sorted([*groups, *_time_ranges(text)], key=lambda each: each.span)
    runs = [list(run) for _, run in itertools.groupby(items, key=type)]
    if len(runs) % 2 and isinstance(runs[0][0], _Days):
        # One group has no hours: a summary that comes first, or an exception that comes last.
        if len(runs) > 1 and _is_joined(text, runs[-2][-1], runs[-1][0], _LEADS_TO_DAYS):
            runs = runs[1:]
        elif len(runs) == 3:
            runs = runs[:-1]
    if len(runs) % 2:
        return
    pairs = list(zip(runs[::2], runs[1::2], strict=True))
    hours_lead = bool(runs) and isinstance(runs[0][0], _Hours)
    if hours_lead and not all(_is_joined(text, one[-1], other[0], _LEADS_TO_DAYS) for one, other in pairs):
        return
    for one, other in pairs:
        days = [each for each in (*one, *other) if isinstance(each, _Days)]
        ranges = [each for each in (*one, *other) if isinstance(each, _Hours)]
        nearest = days[0] if hours_lead else days[-1]
        if len(days) > 1 and nearest.days < days[0].days and len(runs) == 2 and days[0].days == _WEEK:
            continue  # `Daily except Monday, from 9 to 5`.
        for hours in _shifts(text, ranges[::-1] if hours_lead else ranges):
            yield _without_exceptions(nearest, groups), hours


def _shifts(text: str, ranges: list[_Hours]) -> Iterator[_Hours]:
    """The first range, and those listed with it. After other words, hours may be those of other days."""
    yield ranges[0]
    for one, other in itertools.pairwise(ranges):
        if not _is_joined(text, min(one, other), max(one, other), _NEXT_SHIFT):
            return
        yield other


def _is_joined(text: str, one: _Days | _Hours, other: _Days | _Hours, link: re.Pattern[str]) -> bool:
    return bool(link.fullmatch(text, one.span[1], other.span[0]))
