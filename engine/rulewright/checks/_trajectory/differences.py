"""Comparing a call's arguments with those that were wanted."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NamedTuple

from rulewright._core.finding import Finding
from rulewright._core.jsonspans import pointer
from rulewright.checks._trajectory.steps import Numbered, arguments_of, at_step, shown

_ABSENT = object()


class Difference(NamedTuple):
    path: tuple[str | int, ...]
    wanted: Any
    got: Any


def differences(wanted: Any, got: Any, exact: bool = False, path: tuple[str | int, ...] = ()) -> Iterator[Difference]:
    """Objects may have more keys than were wanted, unless `exact`. 1 equals 1.0, but neither "1" nor true."""
    if isinstance(wanted, dict) and isinstance(got, dict):
        for key in wanted | got if exact else wanted:
            yield from differences(wanted.get(key, _ABSENT), got.get(key, _ABSENT), exact, (*path, key))
    elif isinstance(wanted, list | tuple) and isinstance(got, list | tuple) and len(wanted) == len(got):
        for index, (one, other) in enumerate(zip(wanted, got, strict=True)):
            yield from differences(one, other, exact, (*path, index))
    elif comparable(wanted) != comparable(got):
        yield Difference(path, wanted, got)


def has_arguments(call: Numbered, wanted: dict[str, Any] | None, exact: bool = False) -> bool:
    return wanted is None or next(differences(wanted, arguments_of(call), exact), None) is None


def mismatches(call: Numbered, wanted: dict[str, Any] | None, exact: bool = False) -> list[Finding]:
    """A finding for each argument that differs, with both values."""
    index, step = call
    found = () if wanted is None else differences(wanted, arguments_of(call), exact)
    return [at_step(index, _worded(step.name, each), None, "argument", pointer(each.path)) for each in found]


def nearest_mismatches(calls: list[Numbered], wanted: dict[str, Any] | None, exact: bool = False) -> list[Finding]:
    nearest = min(calls, key=lambda call: sum(1 for _ in differences(wanted, arguments_of(call), exact)))
    return mismatches(nearest, wanted, exact)


def argument_name(path: tuple[str | int, ...]) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path).removeprefix(".")


def comparable(value: Any) -> Any:
    """A hashable form in which equal JSON values are equal."""
    if isinstance(value, dict):
        return frozenset((key, comparable(item)) for key, item in value.items())
    if isinstance(value, list | tuple):
        return tuple(map(comparable, value))
    if isinstance(value, bool):
        return bool, value
    return Decimal(repr(value)) if isinstance(value, float) else value


def _worded(tool: str, difference: Difference) -> str:
    path, wanted, got = difference
    name = argument_name(path) or "its arguments"
    if got is _ABSENT:
        return f"{tool} was called without {name}; it must be {shown(wanted)}."
    expected = "it must be left out" if wanted is _ABSENT else f"it must be {shown(wanted)}"
    return f"{tool} was called with {name} = {shown(got)}; {expected}."
