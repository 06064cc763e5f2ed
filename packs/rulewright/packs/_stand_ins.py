"""Replacing secrets and personal data in a conversation, so that equal values stay equal and others stay apart."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from rulewright._core.check import Check
from rulewright._core.subject import Subject
from rulewright.checks._pii.scan import is_secret_name, sensitive_spans

_PERSONAL_FIELD = re.compile(
    r"(first|last|middle|full|given|family|sur|customer|patient|passenger)name"
    r"|(home|billing|shipping|street)?address(line)?[0-9]?|street|zip(code)?|post(al)?code|dob|dateofbirth|birth(date|day)"
)
_EMAIL = re.compile(r"[^@\s]+@[^@\s]+\.\w+")
_SHORTEST_INSIDE_A_WORD = 8


class StandIns:
    """A stand-in for each value in `data` that must be hidden, wherever and in whichever letter case it stands."""

    def __init__(self, data: Any, given: Iterable[str], detectors: Sequence[Check]) -> None:
        found = [value.strip() for value in (*given, *_sensitive(data, "", detectors)) if value.strip()]
        values = list({value.casefold(): value for value in found}.values())
        self._names = {value.casefold(): _stand_in(value, number) for number, value in enumerate(values, 1)}
        patterns = map(_pattern, sorted({*values, *found}, key=len, reverse=True))
        self._pattern = re.compile("|".join(patterns) or "(?!)", re.I)

    def __len__(self) -> int:
        return len(self._names)

    def apply(self, data: Any, key: str = "") -> Any:
        if isinstance(data, dict):
            return {self.apply(name): self.apply(item, name) for name, item in data.items()}
        if isinstance(data, list):
            return [self.apply(item, key) for item in data]
        if isinstance(data, bool) or data is None or data == "":
            return data
        text = self._pattern.sub(lambda match: self._names.get(match[0].casefold(), "[masked]"), str(data))
        if text != str(data):
            return text
        # Too short to look for in other places, but its field says what it is.
        return "[masked]" if _is_hidden_field(key) else data


def _sensitive(data: Any, key: str, detectors: Sequence[Check]) -> Iterator[str]:
    if isinstance(data, dict):
        for name, item in data.items():
            yield from _sensitive(name, "", detectors)
            yield from _sensitive(item, name, detectors)
    elif isinstance(data, list):
        for item in data:
            yield from _sensitive(item, key, detectors)
    elif isinstance(data, str | int | float) and not isinstance(data, bool):
        # Two letters can be a surname. Two digits are in too many other places.
        if _is_hidden_field(key) and len(str(data)) >= (2 if str(data).isalpha() else 3):
            yield str(data)
        # A field's name tells a detector that these digits are a telephone number.
        label = f"{key}: " if key else ""
        text = f"{label}{data}"
        findings = [finding for check in detectors for finding in check.run(Subject(text))]
        for start, end in [*sensitive_spans(text), *(each.span for each in findings if each.span and each.sensitive)]:
            yield text[max(start, len(label)) : end]


def _is_hidden_field(key: str) -> bool:
    return bool(key and (is_secret_name(key) or _PERSONAL_FIELD.fullmatch(re.sub(r"[\W_]", "", key.lower()))))


def _stand_in(value: str, number: int) -> str:
    """An address stays one, so that a schema or a rule on recipients still reads it."""
    return f"masked{number}@masked.invalid" if _EMAIL.fullmatch(value) else f"[masked{number}]"


def _pattern(value: str) -> str:
    """A short value counts only where no letter or digit touches it: "Ann" is in ann_lee_42, but not in "planned"."""
    if len(value) >= _SHORTEST_INSIDE_A_WORD:
        return re.escape(value)
    return rf"(?<![^\W_]){re.escape(value)}(?![^\W_])"
