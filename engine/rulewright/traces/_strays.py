"""Calls in a field that no reader knows. They are told by their shape, whatever the field is called."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from rulewright.traces._events import LogEvent, unknown

_NAMES = ("name", "toolName", "tool_name", "tool")
_MARKS_OF_A_CALL = frozenset(["arguments", "args", "input", "tool_input", "result", "output", "toolCallId"])
_HOLDS_A_CALL = frozenset(["functionCall", "function_call", "toolUse", "toolCall"])
_CALL_TYPES = ("_call", "-call", "tool_use")
_NOT_WHAT_HAPPENED = re.compile(r"expected|reference|gold|available|allowed|example|schema|logprob", re.I)
_DEEPEST = 5


def stray_calls(record: dict[str, Any], keys: Iterable[str], events: Iterable[LogEvent]) -> list[LogEvent]:
    """A gap for each of these fields that holds a call of some tool that the `events` which were read do not call."""
    named = {key: set(_called(record[key], _DEEPEST)) for key in keys if not _NOT_WHAT_HAPPENED.search(str(key))}
    if not any(named.values()):
        return []
    read = {event.name for event in events if event.kind == "call"}
    return [unknown("the field", key, frozenset(("calls", "results"))) for key, names in named.items() if names - read]


def _called(value: Any, depth: int) -> Iterator[str]:
    if not depth or not isinstance(value, dict | list):
        return
    if isinstance(value, dict):
        name = next((value[key] for key in _NAMES if isinstance(value.get(key), str)), None)
        is_marked = not _MARKS_OF_A_CALL.isdisjoint(value) or str(value.get("type")).endswith(_CALL_TYPES)
        if name and (is_marked or value.get("tool") == name):
            yield name
            return
        for key in _HOLDS_A_CALL.intersection(value):  # A call without arguments may have only a name.
            if isinstance(value[key], dict) and isinstance(value[key].get("name"), str):
                yield value[key]["name"]
        value = [item for key, item in value.items() if not _NOT_WHAT_HAPPENED.search(str(key))]
    for item in value:
        yield from _called(item, depth - 1)
