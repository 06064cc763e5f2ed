"""Which of a framework's messages a session has not had.

A framework hands over its whole history again and again, and may trim, summarize or filter it. The session forgets
nothing, so a total does not shrink with the history. Its own steps say what it has had, in any process.
"""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from rulewright._core.history import NOT_RUN
from rulewright._core.trace import Step, Trace
from rulewright._runtime.live_calls import read_arguments
from rulewright.traces._events import LogEvent, gap
from rulewright.traces._fields import fault_of
from rulewright.traces._lost_answers import answer_was_lost
from rulewright.traces._messages import read_message
from rulewright.traces._parts import UNSEEN_CALLS
from rulewright.traces._snapshots import snapshot

DELEGATED = "rulewright_delegated"
"""Marks, where a framework keeps a result's metadata, a call in which an agent made calls of its own."""

Key = tuple[str, ...]


@dataclass(frozen=True)
class Entry:
    message: Any
    events: list[LogEvent]

    def of_kind(self, kind: str) -> list[LogEvent]:
        return [event for event in self.events if event.kind == kind]

    @property
    def key(self) -> Key | None:
        """What stays the same when it is handed over again. Arguments do not, because a person may edit them."""
        if calls := self.of_kind("call"):
            return ("call", calls[0].id, calls[0].name)
        for event in self.events:
            if event.kind != "result" and event.text:
                return (event.kind, snapshot(event.text))
        return None


def read_entries(history: Sequence[Any]) -> list[Entry]:
    entries = []
    for index, message in enumerate(history):
        try:
            events = read_message(message, index, default=None, in_turn=False, tools=())
        except Exception as error:  # The session meets the same fault, and its mode says what follows.
            events = [gap(f"The history cannot be read: {fault_of(error)}.")]
        entries.append(Entry(message, events))
    return entries


def backlog(history: Sequence[Any], had: Trace) -> Iterator[Any]:
    """The messages to add to a session whose trace is `had`."""
    entries = read_entries(history)
    is_new = _novelty(entries, had)
    steps = latest_calls(had.steps)
    last_asked = {call.id: place for place, entry in enumerate(entries) for call in entry.of_kind("call")}
    new_calls: set[str] = set()
    for place, entry in enumerate(entries):
        if isinstance(entry.message, dict) and entry.message.get("type") == UNSEEN_CALLS:
            if entry.message["id"] in new_calls:
                yield entry.message
            continue
        if is_new[place]:
            new_calls.update(call.id for call in entry.of_kind("call"))
            yield entry.message
            continue
        new_calls.difference_update(call.id for call in entry.of_kind("call"))
        for result in entry.of_kind("result"):
            if result.id in new_calls:
                yield from _answer(result, result.id)
            elif result.id in steps and place > last_asked.get(result.id, -1):
                yield from _late_answer(steps[result.id], result)


def finished_calls(history: Sequence[Any], had: Trace, prefix: str) -> Iterator[Any]:
    """The backlog of an agent that works for another. Its words are not the user's, nor said to the user."""
    known = latest_calls(had.steps)
    asked: dict[str, LogEvent] = {}
    for entry in read_entries(history):
        asked.update((call.id, call) for call in entry.of_kind("call"))
        for result in entry.of_kind("result"):
            call = asked.get(result.id)
            if call is None or prefix + call.id in known or _is_inherited(call, known, prefix):
                continue
            yield _call(prefix + call.id, call.name, call.value)
            yield from _answer(result, prefix + call.id)


def latest_calls(steps: Sequence[Step]) -> dict[str, Step]:
    return {step.call_id: step for step in steps if step.kind == "tool" and step.call_id}


def unseen_calls(id: str) -> dict[str, Any]:
    """Follows a call in which an agent made calls of its own. A session that missed them then has a gap."""
    return {"type": UNSEEN_CALLS, "id": id}


def not_run(id: str, name: str) -> dict[str, Any]:
    """The message that says that a call did not happen."""
    return {"role": "tool", "tool_call_id": id, "content": NOT_RUN.format(name=name)}


def _is_inherited(call: LogEvent, known: dict[str, Step], prefix: str) -> bool:
    """An inner agent may be started with the history of an agent around it."""
    outer_prefixes = ["", *(prefix[: place + 1] for place, letter in enumerate(prefix[:-1]) if letter == "/")]
    steps = [known[outer + call.id] for outer in outer_prefixes if outer + call.id in known]
    return any((step.name, step.arguments) == (call.name, read_arguments(call.name, call.value)) for step in steps)


def _novelty(entries: list[Entry], had: Trace) -> list[bool]:
    """Equal messages are counted, since a user may say "yes" twice."""
    had_keys = list(_keys(had.steps))
    left = Counter([*had_keys, *(("gap", each.reason) for each in had.gaps)])
    keys = [entry.key for entry in entries]
    is_new = [key is not None and not _take(left, key) for key in keys]
    known_turns = [place for place, key in enumerate(keys) if key and key[0] in ("call", "model") and not is_new[place]]
    # A trimmed history may have lost the first "yes", so the latest words are looked for only among the latest steps.
    if known_turns:
        start = known_turns[-1] + 1
        left = Counter(had_keys[len(had_keys) - had_keys[::-1].index(keys[start - 1] or ()) :])
    elif had_keys and had_keys[-1][0] == "model":
        start = 0
        left = Counter()
    else:
        return is_new
    for place in range(start, len(keys)):
        key = keys[place]
        if key is not None and key[0] == "user":
            is_new[place] = not _take(left, key)
    return is_new


def _take(left: Counter[Key], key: Key) -> bool:
    left[key] -= 1
    return left[key] >= 0


def _keys(steps: Sequence[Step]) -> Iterator[Key]:
    in_turn: set[Key] = set()
    for step in steps:
        if step.kind != "tool":
            in_turn.clear()
            if step.text:
                yield (step.kind, step.text)
        elif (key := ("call", step.call_id or "", step.name)) not in in_turn:
            in_turn.add(key)  # A call that was held and then made has two steps.
            yield key


def _late_answer(step: Step, result: LogEvent) -> Iterator[Any]:
    """For a call that the session has, and whose answer it has not."""
    if step.answered:
        return
    is_running = step.start is not None and not step.denied
    if is_running and result.error:
        return  # It was left running on purpose, as after a timeout.
    if step.denied and (not result.error or answer_was_lost(result.value, result.error)):
        # It was held here, and then approved and run by another process.
        yield not_run(result.id, step.name)
        yield _call(f"{result.id}#ran", step.name, step.arguments)
        yield from _answer(result, f"{result.id}#ran")
    else:
        yield from _answer(result, result.id)


def _call(id: str, name: str, arguments: Any) -> dict[str, Any]:
    call = {"id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(snapshot(arguments))}}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def _answer(result: LogEvent, id: str) -> Iterator[dict[str, Any]]:
    """Nothing for a call that was cut off, which goes on counting as running."""
    if not answer_was_lost(result.value, result.error):
        yield {"role": "tool", "tool_call_id": id, "content": result.value, "is_error": bool(result.error)}
