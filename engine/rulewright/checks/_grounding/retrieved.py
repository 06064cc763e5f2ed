"""The passages of a source, by each name and number that a reply may cite them with."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from rulewright.checks._grounding.fields import fields, key_words
from rulewright.checks._grounding.markers import name_form

_NAMING_KEY = re.compile(r"(?i)(?:\b(?:id|name|title|source|url|uri|path|file|key|ref|label|citation)|filename)$")
_HEADER = re.compile(
    r"(?im)^[ \t#*]*+(?:\[([^\]\n]{1,100})\](?!\()|(?:passage|source|document|doc|chunk) ?(\d{1,3})\b"
    r"|(?P<item>\d{1,2})[.)] )"
    r"|<(?:doc|document|source|passage|chunk) [^>\n]{0,200}?\b(?:id|index)=[\"']?([^\"'>\s]+)"
)
_PARAGRAPH_BREAK = re.compile(r"\n[ \t\r]*\n\s*\S")
_LONGEST_NAME = 200


class Retrieved:
    """A list's items are passages, numbered from 1. So are an object's texts, and the labelled parts of a text."""

    def __init__(self, values: list[Any]) -> None:
        self.passages: list[Any] = []
        self.named: dict[str, set[int]] = defaultdict(set)
        """The places in `passages` that a name can mean. A number may count within one list or across all."""
        self.unlabelled = 0
        """The paragraphs of texts that do not show where their passages begin."""
        for value in values:
            self._walk(value, "")

    def _add(self, passage: Any, *names: object) -> None:
        self.passages.append(passage)
        for name in (*names, *_own_names(passage)):
            self.named[name_form(str(name))].add(len(self.passages) - 1)
        self.named.pop("", None)

    def _walk(self, value: Any, key: str) -> None:
        if isinstance(value, list):
            for number, item in enumerate(value, 1):
                if isinstance(item, str) and _HEADER.match(item):
                    self._add_text(item, "")
                elif isinstance(item, str) or _is_passage(item):
                    self._add(item, number, len(self.passages) + 1)
                else:
                    self._walk(item, "")
        elif isinstance(value, dict):
            has_list = _holds_a_list_of_passages(value)
            if not has_list and any(map(_is_prose, value.values())) and any(_own_names(value)):
                self._add(value, key, len(self.passages) + 1)
                return
            for name, item in value.items():
                if not (has_list and isinstance(item, str)):  # Such as the query, beside its results.
                    self._walk(item, name)
        elif _is_prose(value):
            self._add_text(value, key)

    def _add_text(self, text: str, key: str) -> None:
        headers = list(_HEADER.finditer(text))
        # A numbered list inside a labelled passage is part of it.
        headers = [header for header in headers if not header["item"]] or (headers if _HEADER.match(text) else [])
        if not headers:
            self._add(text, key, len(self.passages) + 1)
            self.unlabelled += len(_PARAGRAPH_BREAK.findall(text))
        for header, end in zip(headers, [*(each.start() for each in headers[1:]), len(text)], strict=False):
            label = next(filter(None, header.groups()))
            self._add(text[header.end() : end], label, key, _number_in(label))


def _number_in(label: str) -> str:
    """The 2 of `Source 2`."""
    match = re.fullmatch(r"(?i)(?:passage|source|doc|document|chunk)[ _]?(\d+)", label)
    return match[1] if match else ""


def _is_passage(item: Any) -> bool:
    if isinstance(item, list):  # A document with its score.
        return len(item) == 2 and isinstance(item[1], int | float) and not isinstance(item[0], int | float)
    if not isinstance(item, dict):
        return False
    return any(_NAMING_KEY.search(key_words(key)) for key in item) or not _holds_a_list_of_passages(item)


def _is_prose(value: Any) -> bool:
    return isinstance(value, str) and " " in value.strip()


def _holds_a_list_of_passages(record: dict[str, Any]) -> bool:
    lists = (value for value in record.values() if isinstance(value, list))
    return any(isinstance(item, dict | list) or len(str(item).split()) > 3 for items in lists for item in items)


def _own_names(passage: Any) -> Iterator[str]:
    """Its ids, titles and addresses. A file also goes by its name alone."""
    for field in fields(passage):
        is_scalar = isinstance(field.value, str | int) and not isinstance(field.value, bool)
        name = str(field.value)
        if is_scalar and len(name) <= _LONGEST_NAME and _NAMING_KEY.search(key_words(field.key)):
            path = PurePosixPath(name.replace("\\", "/"))
            yield from (name, path.name, path.stem) if path.suffix[1:].isalpha() else (name,)
