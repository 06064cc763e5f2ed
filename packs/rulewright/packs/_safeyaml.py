"""YAML that means what it looks like: JSON's types and nothing else, with the line of every value.

`no`, `010`, `12:30` and `2026-01-31` are strings. Duplicate keys, tags and a key with no value are errors.
"""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NoReturn

import yaml

from rulewright._core.errors import RulewrightError
from rulewright._core.limits import limit, over_limit
from rulewright._core.strictjson import deeper_than

Place = tuple[str | int, ...]

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_WORDS = {"true": True, "false": False, "null": None, "~": None}
_INTEGER = re.compile(r"-?(?:0|[1-9][0-9]{0,300})")
_FLOAT = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+(?:[eE][-+]?[0-9]{1,3})?|[eE][-+][0-9]{1,3})")
_MOST_VALUES = 500_000


def load_yaml(text: str, where: str) -> Any:
    return load_with_lines(text, where)[0]


def load_with_lines(text: str, where: str) -> tuple[Any, dict[Place, int]]:
    try:
        return _Reader(yaml.parse(text, _LOADER), where).document()
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise RulewrightError(
            f"This is not valid YAML: {getattr(error, 'problem', None) or getattr(error, 'reason', error)}.",
            code="yaml.invalid",
            where=f"{where}:{mark.line + 1}" if mark else where,
            hint="Indent with spaces, and put 'single quotes' around a value with a colon, bracket or backslash.",
        ) from None


class _Reader:
    def __init__(self, events: Iterator[Any], where: str) -> None:
        self._events = events
        self._where = where
        self._lines: dict[Place, int] = {}
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._values = 0
        self._deepest = limit("json_depth")

    def document(self) -> tuple[Any, dict[Place, int]]:
        next(self._events)
        if isinstance(first := next(self._events), yaml.StreamEndEvent):
            self._refuse(first, "The file is empty.")
        value = self._value(next(self._events), ())
        next(self._events)
        if not isinstance(following := next(self._events), yaml.StreamEndEvent):
            self._refuse(following, "A second YAML document begins here.", "Remove the --- line.")
        return value, self._lines

    def _value(self, event: Any, place: Place) -> Any:
        self._lines.setdefault(place, _line(event))
        counted = self._values
        self._values += 1
        if len(place) > self._deepest:
            self._refuse(event, over_limit("The depth of the YAML", "json_depth"))
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, place)
        if event.tag:
            self._refuse(event, "YAML tags are not allowed.", "Put quotes around a value that begins with !.")
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            value = event.value if event.style else self._plain(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(item, (*place, index)) for index, item in enumerate(self._members())]
        else:
            value = self._mapping(place)
        if event.anchor:
            self._anchors[event.anchor] = value, self._values - counted
        return value

    def _members(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _mapping(self, place: Place) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for key in self._members():
            if not isinstance(key, yaml.ScalarEvent) or (key.value == "<<" and not key.style):
                self._refuse(key, "A key must be plain text; merge keys are not allowed.")
            if key.value in mapping:
                self._refuse(key, f'The key "{key.value}" is given twice.', "Keep one of them.")
            self._lines[*place, key.value] = _line(key)
            mapping[key.value] = self._value(next(self._events), (*place, key.value))
        return mapping

    def _alias(self, event: Any, place: Place) -> Any:
        if event.anchor not in self._anchors:
            self._refuse(event, f"No anchor is named {event.anchor}.", "Put quotes around a value that begins with *.")
        value, size = self._anchors[event.anchor]
        self._values += size + len(value) // 10 if isinstance(value, str) else size
        if self._values > _MOST_VALUES:
            self._refuse(event, f"Aliases expand the file to more than {_MOST_VALUES:,} values.")
        if isinstance(value, dict | list) and deeper_than(value, self._deepest - len(place) + 1):
            self._refuse(event, over_limit("The depth of the YAML", "json_depth"))
        return value

    def _plain(self, event: Any) -> Any:
        text = event.value
        if not text:
            self._refuse(event, "A value is missing here.", "Give one, write null, or remove the key.")
        if text.lower() in _WORDS:
            return _WORDS[text.lower()]
        if _INTEGER.fullmatch(text):
            return int(text)
        if not _FLOAT.fullmatch(text):
            return text
        if Decimal(repr(float(text))) != Decimal(text):
            self._refuse(event, f"The number {text} cannot be kept exactly.", "Shorten it, or quote it if it is text.")
        return float(text)

    def _refuse(self, event: Any, message: str, hint: str | None = None) -> NoReturn:
        raise RulewrightError(message, code="yaml.invalid", where=f"{self._where}:{_line(event)}", hint=hint)


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1
