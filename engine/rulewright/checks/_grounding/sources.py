"""What a reply is compared with: the context's source, the tools' results and the user's words, as text."""

import ast
import contextlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from decimal import Decimal
from functools import cached_property
from typing import Any

from rulewright._core import strictjson
from rulewright._core.context import is_given
from rulewright._core.data import NotData, to_data
from rulewright._core.finding import Abstain, Reject
from rulewright._core.subject import Subject
from rulewright.checks._grounding.fields import Field, fields, is_label, key_words

_MOMENT = re.compile(r"(?i)\b(?:at|time|timestamp|date|created|updated|expires)$")
_STARTS_AS_JSON = re.compile(r"\s*[\[{]")
_RECORD_ON_ITS_LINES = re.compile(r"^\{.*\}(?=[ \r]*$)|^\{\r?\n(?:[ \t].*+\n)++\}", re.M)
_ESCAPE = re.compile(r"\\[\\'\"nrtxuU]")  # Python warns about any other.
_LONGEST_LITERAL = 200_000


class GroundingSource:
    """Texts and JSON values. A JSON object becomes one line of `key: value` pairs."""

    def __init__(self, values: Iterable[Any]) -> None:
        self.texts: list[str] = []
        self.lists: list[tuple[str, int]] = []
        """The key and the length of each array."""
        self.records: list[list[dict[str, float]]] = []
        """The numeric fields of each array of objects, and of each object that stands alone."""
        try:
            self.values = [part for value in values for part in _with_records(_decoded(to_data(value)))]
        except NotData as error:
            raise Abstain(f"The source holds {error.what}. {error.hint}") from None
        for value in self.values:
            self._add(value, "")

    @cached_property
    def fields(self) -> list[Field]:
        return list(fields(self.values))

    @cached_property
    def prose(self) -> list[str]:
        """The texts, and the strings of JSON values that are more than a label."""
        strings = [field.value for field in self.fields if isinstance(field.value, str) and not _is_datum(field.value)]
        return [text.encode(errors="replace").decode() for text in (*_texts(self.values), *strings)]

    def _add(self, value: Any, label: str, rows: dict[str, list[dict[str, float]]] | None = None) -> None:
        if isinstance(value, list):
            self.lists.append((label, len(value)))
            if label and all(map(_is_scalar, value)):
                self.texts.append(f"{label}: {', '.join(written_value(label, item) for item in value) or 'none'}")
                self.records.append([{label: item} for item in value if _is_number(item)])
                return
            tables: dict[str, list[dict[str, float]]] = defaultdict(list)
            for item in value:
                self._add(item, label, tables)
            self.records += tables.values()
        elif isinstance(value, dict):
            items = [(key_words(key), item) for key, item in value.items()]
            if pairs := "; ".join(f"{key}: {written_value(key, item)}" for key, item in items if _is_scalar(item)):
                self.texts.append(f"{label} - {pairs}" if label else pairs)
            numbers = {key: item for key, item in items if _is_number(item)}
            if rows is None:
                self.records.append([numbers])
            else:
                rows[label].append(numbers)
            for key, item in items:
                if not _is_scalar(item):
                    self._add(item, f"{label[-60:]} {key}".strip(), rows)
        elif value is not None and str(value).strip():
            self.texts.append(str(value))


def context_source(subject: Subject) -> Any:
    """The context's evidence. The key `source` is ours, so it is no word of the source."""
    given = {key: value for key, value in subject.evidence.items() if is_given(value)}
    return given.get("source", given)


def grounding_source(subject: Subject, trust_input: bool) -> GroundingSource:
    """For `subject.shared_view`."""
    values = [context_source(subject)]
    for call in subject.trace.tool_calls if subject.trace else ():
        values += [call.result, call.error]
    if trust_input:
        values += user_words(subject)
    source = GroundingSource(values)
    if not source.texts and not source.lists:
        raise Abstain("There is no source to compare with. Give a context, or a trace with tool results.")
    return source


def user_words(subject: Subject) -> list[Any]:
    """All that the user said, in the input and in the trace."""
    steps = subject.trace.steps if subject.trace else ()
    return [*(step.text for step in steps if step.kind == "user"), *user_turns(subject.input)]


def user_turns(given: Any) -> list[Any]:
    """What the user said, from a string, chat messages or any other value."""
    if isinstance(given, Mapping) and "messages" in given:
        given = given["messages"]
    if isinstance(given, list | tuple) and all(isinstance(each, Mapping) and "role" in each for each in given):
        return [_said(each.get("content")) for each in given if each["role"] in ("user", "human")]
    return [] if given is None else [given]


def _said(content: Any) -> Any:
    if not isinstance(content, list):
        return content
    return "\n".join(str(part.get("text", "") if isinstance(part, Mapping) else part) for part in content)


def _decoded(value: Any) -> Any:
    """Tools often return their data as a string, and may nest another in it."""
    if isinstance(value, str) and _STARTS_AS_JSON.match(value):
        value = _parsed(value)
    if isinstance(value, Decimal):
        return int(value) if value.as_tuple().exponent == 0 else float(value)
    if isinstance(value, list):
        return [_decoded(item) for item in value]
    if isinstance(value, dict):
        return {key: _decoded(item) for key, item in value.items()}
    return value


def _parsed(text: str) -> Any:
    """The data that a text spells in JSON or as Python prints it, or else the text."""
    with contextlib.suppress(Reject):
        return strictjson.parse(text)
    if len(text) <= _LONGEST_LITERAL and "'" in text and "\\" not in _ESCAPE.sub("", text):
        with contextlib.suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError, NotData):
            return to_data(ast.literal_eval(text.strip()))
    return text


def _with_records(value: Any) -> list[Any]:
    """A prompt often holds a record between lines of prose."""
    if not isinstance(value, str):
        return [value]
    parts: list[Any] = []
    start = 0
    for match in _RECORD_ON_ITS_LINES.finditer(value):
        if not isinstance(record := _decoded(match[0]), str):
            parts += [value[start : match.start()], record]
            start = match.end()
    return [*parts, value[start:]]


def _texts(value: Any) -> Iterator[str]:
    """The strings that are in no object."""
    if isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, str):
        yield value


def _is_datum(text: str) -> bool:
    """True for `New York` or `2025-03-04`, and false for a short sentence."""
    return is_label(text) and not text.endswith((".", "!"))


def _is_scalar(value: Any) -> bool:
    return not isinstance(value, list | dict)


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e15


def written_value(key: str, value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if _is_number(value) and _MOMENT.search(key):
        for seconds in (value, value / 1000):
            if 1e9 < seconds < 4e9:
                return f"{value} ({datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M})"
    if isinstance(value, float):
        return f"{value:.10f}".rstrip("0").rstrip(".")
    return "unknown" if value is None else str(value)
