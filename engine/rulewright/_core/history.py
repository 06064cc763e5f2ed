"""A conversation as one tool call saw it. A live decision and a finished log both read it here, so they agree."""

import functools
import re
from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from fnmatch import translate
from typing import Any, TypeVar, overload

from rulewright._core.dataclass import dataclass
from rulewright._core.finding import Abstain
from rulewright._core.trace import Evidence, Step, TraceGap

T = TypeVar("T")

NOT_RUN = "Error: {name} did not run."
"""How the answer to a refused call begins. A history that holds this answer knows that the call was denied."""


@functools.lru_cache(maxsize=1024)
def tool_matcher(patterns: tuple[str, ...]) -> Callable[[str], object]:
    """A test for a tool's name. Only `*` is special in a pattern, and no patterns at all match every tool."""
    if not any("*" in pattern for pattern in patterns):
        return frozenset(patterns).__contains__ if patterns else _any_name
    literal = (re.sub(r"[?\[]", r"[\g<0>]", pattern) for pattern in patterns)
    return re.compile("|".join(map(translate, literal))).match


def was_denied(step: Step) -> bool:
    if step.denied is not None:
        return step.denied
    answer = step.error or step.result
    if not isinstance(answer, str):
        return False
    return answer.startswith((NOT_RUN.format(name=step.name), f"GateError: {step.name} did not run"))


class History:
    """Steps that only grow, with indexes that catch up on demand. A look-up then costs the same at any length.

    A call that is still open may be answered or denied in place. A denial is final.
    """

    def __init__(self, steps: Sequence[Step], gaps: Sequence[TraceGap] = ()) -> None:
        self.steps = steps
        self.gaps = gaps
        self.revised: list[int] = []
        """Whoever replaces the answer of a call appends its place here, so that what was read of it is read again."""
        self._indexes: dict[tuple[Any, ...], tuple[dict[Hashable, list[int]], int]] = {}
        self._memos: dict[tuple[Any, ...], Any] = {}

    def lost_answer_of(self, step: Step) -> bool:
        """Whether an answered call counts as running. A rule on a reply sees every error, so here none does."""
        return False

    def index(self, keys_of: Callable[..., Iterable[Hashable]], *arguments: Hashable) -> dict[Hashable, list[int]]:
        """For each key that `keys_of(step, *arguments)` gives, the places of those steps in order.

        The keys must not depend on a call's result, which may arrive after the call was indexed.
        """
        name = (keys_of, *arguments)
        places, done = self._indexes.get(name) or ({}, 0)
        steps = self.steps
        for place in range(done, len(steps)):
            for key in keys_of(steps[place], *arguments):
                places.setdefault(key, []).append(place)
        self._indexes[name] = (places, len(steps))
        return places

    def memo(self, derive: Callable[..., T], *arguments: Hashable) -> T:
        """`derive(history, *arguments)`, computed once for as long as the history lasts."""
        name = (derive, *arguments)
        if name not in self._memos:
            self._memos[name] = derive(self, *arguments)
        value: T = self._memos[name]
        return value

    def calls(self, tools: tuple[str, ...] = ()) -> list[int]:
        """The places of the calls of these tools or patterns, or of all tools. Denied ones are among them."""
        return self.index(_as_call_of, tool_matcher(tools)).get(True, [])

    def of_kind(self, kind: str) -> list[int]:
        return self.index(_kind_of).get(kind, [])

    def turn_of(self, place: int) -> int | None:
        """The place of the model's turn that asked for the call at `place`, if the record says."""
        parent = self.steps[place].parent
        if parent is None:
            return None
        turns = self.index(_as_turn).get(parent)
        return turns[-1] if turns else None


@dataclass(frozen=True, slots=True)
class Call:
    """A tool call, and what had happened when the model asked for it."""

    history: History
    place: int
    """Its index among the steps."""
    step: Step
    attempt: int = 0
    """The index at which its attempt begins, where a run had earlier ones."""

    def earlier(self, places: Sequence[int], *, denied: bool = False) -> Iterator[int]:
        """Those of the ordered `places` that come before this call, latest first, and without denied calls."""
        steps = self.history.steps
        for position in reversed(range(bisect_left(places, self.place))):
            place = places[position]
            if denied or not was_denied(steps[place]):
                yield place

    def saw_answer(self, earlier: Step) -> bool:
        """Whether the result or error of an earlier call had come back. Otherwise that call counts as running."""
        if not earlier.answered or self.history.lost_answer_of(earlier):
            return False
        if earlier.parent == self.step.parent and self.history.turn_of(self.place) is not None:
            return False
        if earlier.start is None or self.step.start is None:
            return True
        return earlier.end is not None and earlier.end <= self.step.start

    def require(self, *needed: Evidence) -> None:
        """Abstain if a part of the history that could not be read might have held any of this."""
        for gap in self.history.gaps:
            if gap.step <= self.place and not gap.hides.isdisjoint(needed):
                raise Abstain(gap.reason)


class Past(Sequence[Step]):
    """The steps before a call, without the answers that it had not seen. Nothing is copied until it is read."""

    def __init__(self, call: Call) -> None:
        self._call = call

    def __len__(self) -> int:
        return self._call.place

    @overload
    def __getitem__(self, place: int) -> Step: ...
    @overload
    def __getitem__(self, place: slice) -> Sequence[Step]: ...
    def __getitem__(self, place: int | slice) -> Step | Sequence[Step]:
        self._call.require("calls", "results", "replies", "user")
        if isinstance(place, slice):
            return tuple(self[each] for each in range(len(self))[place])
        step = self._call.history.steps[range(len(self))[place]]
        if step.kind != "tool" or self._call.saw_answer(step):
            return step
        return replace(step, result=None, error=None, end=None, answered=False, denied=was_denied(step))


def _any_name(name: str) -> bool:
    return True


def _as_call_of(step: Step, matches: Callable[[str], object]) -> tuple[bool, ...]:
    return (True,) if step.kind == "tool" and matches(step.name) else ()


def _kind_of(step: Step) -> tuple[str]:
    return (step.kind,)


def _as_turn(step: Step) -> tuple[str, ...]:
    return (step.id,) if step.kind == "model" else ()
