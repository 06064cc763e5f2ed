"""Earlier calls as expressions read them. Each is parsed once, and a list of them is extended and not rebuilt."""

import heapq
from bisect import bisect_left
from collections.abc import Hashable, Iterable, Sequence
from decimal import Decimal
from itertools import chain, compress
from operator import attrgetter
from typing import Any, Literal, NamedTuple

from rulewright._core import strictjson
from rulewright._core.data import OPAQUE, NotData, to_data
from rulewright._core.finding import Abstain
from rulewright._core.history import Call, History, tool_matcher, was_denied
from rulewright._core.subject import Subject
from rulewright._core.trace import Step
from rulewright.checks._expressions import prelude
from rulewright.checks._expressions.exact import composed, to_exact
from rulewright.traces._results import read_result

Entry = dict[str, Any]
State = Literal["denied", "running", "answered"]

_FEW = 16
"""So few calls are read faster than they are indexed."""
_MOST_LISTINGS = 256
"""An expression chooses what it asks for, so a history keeps only the lists that were read last."""
_UNKNOWN = ("unknown",)
"""The key of a call whose argument is absent or is no plain value. No index may leave such a call out."""


class _Kept(NamedTuple):
    """An entry, with the answer that it was made from."""

    entry: Entry
    result: Any
    error: str | None


class Listing:
    """The earlier calls among some candidates, as the last call that asked saw them."""

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.places: list[int] = []
        self.results: list[Any] = []
        """Those of the calls that succeeded."""
        self.result_places: list[int] = []
        self.totals: dict[object, list[Any]] = {}
        self._end = 0
        self._revisions = 0
        self._unanswered: dict[int, Step] = {}
        self._unseen: dict[int, Step] = {}
        """Calls that have an answer, and counted as running because it came too late for the call that asked."""
        self._turns: set[str | None] = set()
        self._last_answer = float("-inf")

    def advance(self, call: Call, candidates: Iterable[Sequence[int]]) -> None:
        revised = call.history.revised
        self._rewind(min([self._still_true_up_to(call), *revised[self._revisions :]]) if self._end else 0)
        self._revisions = len(revised)
        new = (each[bisect_left(each, self._end) : bisect_left(each, call.place)] for each in candidates)
        try:
            for place in sorted(place for each in new for place in each):
                self._add(call, place)
        except BaseException:
            self._rewind(0)
            raise
        self._end = call.place

    def _still_true_up_to(self, call: Call) -> int:
        step = call.step
        if step.start is not None and step.start < self._last_answer:
            return 0
        if step.parent in self._turns and call.history.turn_of(call.place) is not None:
            return 0
        # A session may never be given its results, so these are many, and `map` reads them without running Python.
        waiting = self._unanswered.values()
        answered = compress(self._unanswered, map(attrgetter("answered"), waiting))
        denied = compress(self._unanswered, map(attrgetter("denied"), waiting))
        changed = (place for place in chain(answered, denied, self._unseen) if _state(call, place) != "running")
        return min(self._end, call.place, *changed)

    def _rewind(self, end: int) -> None:
        if end == self._end != 0:
            return
        kept = bisect_left(self.places, end)
        if kept < len(self.places):
            del self.entries[kept:]
            self.places = self.places[:kept]  # A copy, because a verdict's facts may still point into the list.
        for totals in self.totals.values():
            del totals[kept + 1 :]
        kept = bisect_left(self.result_places, end)
        if kept < len(self.results):
            del self.results[kept:]
            self.result_places = self.result_places[:kept]
        for still_open in (self._unanswered, self._unseen):
            while still_open and next(reversed(still_open)) >= end:
                still_open.popitem()
        self._end = end
        if end == 0:
            self._turns.clear()
            self._last_answer = float("-inf")

    def _add(self, call: Call, place: int) -> None:
        step = call.history.steps[place]
        state = _state(call, place)
        if state == "answered":
            self._turns.add(step.parent)
            if step.start is not None:
                self._last_answer = max(self._last_answer, float("inf") if step.end is None else step.end)
        elif state == "running":
            (self._unseen if step.answered else self._unanswered)[place] = step
        if state == "denied":
            return
        entry = _entry(call.history, place, state)
        self.entries.append(entry)
        self.places.append(place)
        if entry["result"] is not None and not entry["error"]:
            self.results.append(entry["result"])
            self.result_places.append(place)


def viewpoint(subject: Subject) -> Call:
    """The call that is being judged. For a reply it is an imaginary one, after the whole trace."""
    call = subject.call or subject.shared_view(_after_trace)
    call.require("calls", "results")
    return call


def earlier_calls(call: Call, tools: tuple[str, ...] | None, argument: str | None = None, value: Any = None) -> Listing:
    """The calls of `tools`, or of all tools. Given an argument, those in which it differs from `value` are left out."""
    by_name = call.history.index(_name_of)
    if "" in by_name and (nameless := next(call.earlier(by_name[""]), None)) is not None:
        raise _nameless(nameless)
    key = _key(value)
    if tools is None:
        candidates: list[Sequence[int]] = [call.history.calls()]
    else:
        candidates = [each for name in tools for each in _candidates(call.history, name, argument, key)]
    listing = Listing()
    if sum(map(len, candidates)) > _FEW:
        kept = call.history.memo(_listings)
        listing = kept.pop((tools, argument, key), listing)
        kept[tools, argument, key] = listing
        if len(kept) > _MOST_LISTINGS:
            del kept[next(iter(kept))]
    listing.advance(call, candidates)
    return listing


def tools_called(call: Call) -> list[str]:
    return [str(name) for name, places in call.history.index(_name_of).items() if places[0] < call.place]


def last_result(call: Call, tools: tuple[str, ...], arguments: dict[str, Any]) -> tuple[int, Any] | None:
    """The place and the result of the latest successful call with these arguments, if there is one."""
    history = call.history
    by_name = history.index(_name_of)
    matches = tool_matcher(tools)
    names = [name for name in by_name if isinstance(name, str) and (not name or matches(name))]
    if len(names) == 1:  # The look-up was most often made just now, and then no index is worth building.
        latest = next(call.earlier(by_name[names[0]]), None)
        if latest is not None and (found := _result_if_asked(call, latest, arguments)):
            return found
    argument, value = next(iter(arguments.items()), (None, None))
    candidates = [each for name in names for each in _candidates(history, name, argument, _key(value))]
    for place in heapq.merge(*map(call.earlier, candidates), reverse=True):
        if found := _result_if_asked(call, place, arguments):
            return found
    return None


def _result_if_asked(call: Call, place: int, arguments: dict[str, Any]) -> tuple[int, Any] | None:
    if not call.saw_answer(call.history.steps[place]):
        return None
    entry = _entry(call.history, place, "answered")
    if entry["error"]:
        return None
    if not entry["name"]:
        raise _nameless(place)
    try:
        for name, value in arguments.items():
            given = prelude._readable(entry["arguments"])
            if name not in given or not prelude._same(given[name], value):
                return None
        return place, prelude._readable(entry["result"])
    except LookupError:
        raise Abstain(f"The call of {entry['name']} at step {place} was not recorded in full.") from None


def _candidates(history: History, name: str, argument: str | None, key: Hashable) -> list[Sequence[int]]:
    places = history.index(_name_of).get(name, [])
    if argument is None or key is _UNKNOWN:
        return [places]
    if len(places) <= _FEW:
        keys = [_argument_of(history.steps[place], name, argument)[0] for place in places]
        return [[place for place, own in zip(places, keys, strict=True) if own in (key, _UNKNOWN)]]
    index = history.index(_argument_of, name, argument)
    return [index.get(key, []), index.get(_UNKNOWN, [])]


def _state(call: Call, place: int) -> State:
    step = call.history.steps[place]
    if was_denied(step):
        return "denied"
    return "answered" if call.saw_answer(step) else "running"


def _entry(history: History, place: int, state: State) -> Entry:
    step = history.steps[place]
    known = history.memo(_entries)
    kept = known.get((place, state))
    if kept and kept.result is step.result and kept.error is step.error:
        return kept.entry
    arguments = _recorded(step.arguments)
    if not isinstance(arguments, dict):
        arguments = {OPAQUE: "unreadable"}
    entry = {"name": composed(step.name), "arguments": arguments, "result": None, "error": None}
    if state == "answered":
        result, error = read_result(step.result)
        entry["result"] = _recorded(result)
        if step.error or error:
            entry["error"] = _recorded(step.error or error)
    known[place, state] = _Kept(entry, step.result, step.error)
    return entry


def _recorded(value: Any) -> Any:
    """Whatever is not data becomes a marker, on which an expression stops if it touches it."""
    try:
        return to_exact(value)
    except NotData:
        pass
    try:
        return to_exact(to_data(value, "record"))
    except NotData:
        return {OPAQUE: "unreadable"}


def _key(value: Any) -> Hashable:
    if type(value) is str:
        return composed(value)
    if type(value) in (int, float, Decimal) and Decimal(value).is_finite():
        return strictjson.identity(value)
    return _UNKNOWN


def _name_of(step: Step) -> tuple[str, ...]:
    return (composed(step.name),) if step.kind == "tool" else ()


def _argument_of(step: Step, name: str, argument: str) -> tuple[Hashable, ...]:
    if step.kind != "tool" or composed(step.name) != name:
        return ()
    return (_key(step.arguments.get(argument)) if isinstance(step.arguments, dict) else _UNKNOWN,)


def _entries(history: History) -> dict[tuple[int, State], _Kept]:
    return {}


def _listings(history: History) -> dict[Hashable, Listing]:
    return {}


def _after_trace(subject: Subject) -> Call:
    if subject.trace is None:
        raise Abstain("This rule reads earlier calls, and there is no trace. Pass one with trace=.")
    steps = subject.trace.steps
    return Call(History(steps, subject.trace.gaps), len(steps), Step(kind="model", parent="\0end"))


def _nameless(place: int) -> Abstain:
    return Abstain(f"The log has a result at step {place}, but not the call that it answers.")
