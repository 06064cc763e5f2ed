"""The values that a made-up column may take: the queries' constants, their neighbours, and a few others."""

import contextlib
import math
import random
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

from rulewright.checks._sql.kinds import Kind, declared_kind

_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d")
_NUMBER = re.compile(r"-?\d{1,15}(\.\d{1,15})?")
_FIRST_DAY = datetime(2020, 1, 1)
_PLAIN_VALUES = 5
_LONG_FRACTION = 7.515625
"""Rounding changes it, and a float holds it exactly."""


def kind_of(declared: str, samples: Sequence[Any], dialect: str) -> Kind:
    """The declared kind. SQLite has no dates or booleans of its own, so there the real values have a say."""
    kind = declared_kind(declared)
    if dialect != "sqlite" or kind in ("integer", "real"):
        return kind
    if not samples:
        return "integer" if kind == "unknown" and not declared else "text" if kind == "unknown" else kind
    if all(isinstance(each, str) for each in samples):
        forms: dict[Kind, re.Pattern[str]] = {"date": _DATE, "timestamp": _TIMESTAMP}
        return next((name for name, form in forms.items() if all(map(form.fullmatch, samples))), "text")
    if kind != "boolean" and all(isinstance(each, int | float) for each in samples):
        return "integer" if all(isinstance(each, int) for each in samples) else "real"
    return kind


def as_kind(value: Any, kind: Kind) -> Any:
    """`value` as a column of that kind holds it, or None if it cannot."""
    if value is None or kind == "unknown":
        return value
    if kind == "text":
        return str(value)
    if kind in ("date", "timestamp"):
        moment = _moment(value)
        return moment and (moment.date().isoformat() if kind == "date" else moment.isoformat(" ", "seconds"))
    if isinstance(value, str) and not _NUMBER.fullmatch(value):
        return None
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        if kind == "real":
            return float(value) if math.isfinite(float(value)) else None
        whole = value if type(value) is int else math.floor(float(value))
        return whole if (whole in (0, 1) if kind == "boolean" else abs(whole) < 2**63) else None
    return None


class ValuePool:
    """The values for columns that are compared with one another."""

    def __init__(
        self, kind: Kind, constants: Sequence[Any], patterns: Sequence[str], samples: Sequence[Any], minds_case: bool
    ) -> None:
        self.kind = kind
        self._named = self._fitting([*constants, *map(_filled, patterns)])
        near = [each for value in constants for each in _neighbours(value, kind)]
        near += [each for pattern in patterns for each in _around_pattern(pattern)]
        if minds_case:
            near += [each.swapcase() for each in self._named if isinstance(each, str)]
        self._near = self._fitting(near)
        self._samples = self._fitting(samples)
        self._numeric = kind != "text" or (bool(samples) and all(_NUMBER.fullmatch(str(each)) for each in samples))
        self._plain = self._fitting(map(self.fresh, range(_PLAIN_VALUES)))
        if kind in ("integer", "real"):
            self._samples += self._fitting([0, -1, 10, _LONG_FRACTION])

    def fresh(self, number: int) -> Any:
        """A different value for each number, as far as the kind has any."""
        if self.kind == "unknown":
            return self._samples[number % len(self._samples)] if self._samples else None
        if self.kind in ("date", "timestamp"):
            return as_kind(_FIRST_DAY + timedelta(days=number * 131, hours=number % 24), self.kind)
        if self.kind == "boolean":
            return number % 2
        if self._numeric:
            return as_kind(number * 1.25 + 1 if self.kind == "real" else number + 1, self.kind)
        return chr(ord("a") + number % 26) * (1 + number // 26)

    def draw(self, rng: random.Random) -> Any:
        chance = rng.random()
        if self._named and chance < 0.5:
            return rng.choice(self._named)
        if self._near and chance < 0.8:
            return rng.choice(self._near)
        return rng.choice((rng.random() < 0.3 and self._samples) or self._plain or [None])

    def _fitting(self, values: Iterable[Any]) -> list[Any]:
        return [each for each in dict.fromkeys(as_kind(value, self.kind) for value in values) if each is not None]


def _moment(value: Any) -> datetime | None:
    """A date or a time, also from a part of one: 2024, 2024-03 or 07."""
    text = str(value)
    if len(text) <= 2 and text.isdecimal() and 1 <= int(text) <= 31:  # Compared with a month or a day of the month.
        return _FIRST_DAY.replace(month=int(text) if int(text) <= 12 else 1, day=int(text))
    with contextlib.suppress(ValueError):
        return datetime.fromisoformat(text + {4: "-01-01", 7: "-01"}.get(len(text), "")).replace(tzinfo=None)
    return None


def _neighbours(value: Any, kind: Kind) -> Iterator[Any]:
    if kind in ("date", "timestamp"):
        steps = [timedelta(days=days) for days in (1, -1, 45, 366)]
        steps += [timedelta(seconds=-1), timedelta(hours=12)] if kind == "timestamp" else []
        with contextlib.suppress(OverflowError):
            yield from [moment + step for step in steps] if (moment := _moment(value)) else ()
    elif isinstance(value, str) and not _NUMBER.fullmatch(value):
        yield from (f"{value}x", value[:-1] or "x")
    else:
        number = value if not isinstance(value, str) else float(value) if "." in value else int(value)
        yield from (number + step for step in ((1, -1, 0.25, -0.25) if kind == "real" else (1, -1, 2)))


def _filled(pattern: str, filler: str = "") -> str:
    """A text that a LIKE or GLOB pattern matches."""
    return re.sub("[_?]", "y", re.sub(r"[%*]", filler, pattern))


def _around_pattern(pattern: str) -> list[str]:
    bare = _filled(pattern)
    return [_filled(pattern, "x"), f"x{bare}", f"{bare}x", bare[:-1], bare.rstrip("-")]
