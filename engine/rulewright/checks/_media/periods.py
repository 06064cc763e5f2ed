"""Months, quarters and years among a table's labels, and which of them sum up the ones before."""

import re
from collections.abc import Iterator, Sequence

from rulewright.checks._media.labels import plain_form

_YEAR = r"(?:fy ?'?(?:20)?\d\d|20\d\d)"
_MONTH = (
    r"jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    r"|(?:nov|dec)(?:ember)?|20\d\d-\d\d(?:-01)?"
)
_DAY = r"mon(?:day)?|tue(?:s|sday)?|wed(?:nesday)?|thu(?:rs?|rsday)?|fri(?:day)?|sat(?:urday)?|sun(?:day)?"
_WEEK = r"w(?:eek|k)? ?\d+"
_AROUND = rf"(?:{_YEAR}\W*)?(?:%s)(?:\W+(?:\d+|{_YEAR}))*\W*(?:\(.*\))?"
# By their length in months.
_PERIODS = {
    12: re.compile(rf"(?:{_YEAR}|fy|(?:full[ -])?year|annual)(?: {_YEAR})?\W*(?:\(.*\))?"),
    6: re.compile(_AROUND % "h[12]"),
    3: re.compile(_AROUND % "q[1-4]"),
    1: re.compile(_AROUND % _MONTH),
    0: re.compile(_AROUND % f"{_DAY}|{_WEEK}"),
}
_TO_DATE = re.compile(rf"(?:ytd|year[ -]to[ -]date)(?: {_YEAR})?\W*")
_OPENS_A_YEAR = re.compile(r"\b(?:jan|q1\b|20\d\d-01\b)")


def months_in(label: str) -> int | None:
    """The length of the period that a label names: 0 for a day or a week, and None if it names none."""
    form = plain_form(label)
    return next((months for months, pattern in _PERIODS.items() if pattern.fullmatch(form)), None)


def summing_periods(labels: Sequence[str]) -> Iterator[tuple[int, list[int]]]:
    """Each label that the shorter periods straight before it fill exactly, such as Q1 after March, with those."""
    waiting: list[tuple[int, int]] = []
    for index, label in enumerate(labels):
        months = months_in(label)
        if _TO_DATE.fullmatch(plain_form(label)):
            if len(waiting) > 1 and _OPENS_A_YEAR.search(plain_form(labels[waiting[0][0]])):
                yield index, [at for at, _ in waiting]
            waiting = []
        elif not months:
            waiting = []
        else:
            parts: list[int] = []
            filled = 0
            for at, length in reversed(waiting[-12:]):
                if filled >= months or length >= months or _years_differ(label, labels[at]):
                    break
                parts.insert(0, at)
                filled += length
            if filled == months:
                yield index, parts
                del waiting[-len(parts) :]
            waiting.append((index, months))


def _years_differ(one: str, other: str) -> bool:
    years = [re.findall(r"(?:20|fy ?'?)(\d\d)(?!\d)", plain_form(label))[:1] for label in (one, other)]
    return all(years) and years[0] != years[1]
