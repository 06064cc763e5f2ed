"""The plain values of a JSON source, each with its key and the record that it belongs to."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

_KEY_BREAK = re.compile(r"_+|(?<=[a-z])(?=[A-Z])")
_NAMING_KEY = re.compile(r"(?i)\b(?:name|title|label|id|sku|code|number|symbol|ticker)$")
_DAY = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?"
_DAYS = re.compile(rf"(?i){_DAY}(?:[-_]{_DAY})?|week(?:day|end)s?")
_COUNTING_KEY = re.compile(r"([A-Za-z][a-z]{3,})_?(\d+)_?([A-Za-z][a-z]{3,})")
_MOST_LABEL_WORDS = 6
_MOST_NAMES = 12


@dataclass(eq=False)
class SourceRecord:
    """A JSON object."""

    key: str
    """The words of the key that holds it, or that holds its list."""
    names: tuple[str, ...]
    """What a reply may call it or a record around it: their keys, names and ids."""
    values: dict[str, Any]


class Field(NamedTuple):
    record: SourceRecord
    key: str
    """In words, such as `unit price`."""
    value: Any


def key_words(key: str) -> str:
    """`unit_price` gives `unit price`, `Open24Hours` gives `Open 24 Hours`, and `mon_fri` gives `Mon-Fri`."""
    if _DAYS.fullmatch(key):
        return key.title().replace("_", "-")
    if counted := _COUNTING_KEY.fullmatch(key):
        return " ".join(counted.groups())
    return key if any(map(str.isdigit, key)) else _KEY_BREAK.sub(" ", key)


def names_days(key: str) -> bool:
    return bool(_DAYS.fullmatch(key))


def is_label(value: Any) -> bool:
    """True for a string that is short enough to name something."""
    return isinstance(value, str) and len(value) < 100 and 0 < len(value.split()) <= _MOST_LABEL_WORDS


def fields(value: Any, key: str = "", names: tuple[str, ...] = (), *, listed: bool = False) -> Iterator[Field]:
    if isinstance(value, list):
        for item in value:
            yield from fields(item, key, names, listed=True)
    elif isinstance(value, dict):
        values = {key_words(name): item for name, item in value.items()}
        record = SourceRecord(key, (*names, key, *_own_names(values, listed))[-_MOST_NAMES:], values)
        for name, item in values.items():
            for each in item if isinstance(item, list) else [item]:
                if isinstance(each, list | dict):
                    yield from fields(each, name, record.names, listed=each is not item)
                else:
                    yield Field(record, name, each)


def _own_names(values: dict[str, Any], listed: bool) -> list[str]:
    """The values under keys such as `name`. A row of a list is also known by its first word."""
    names = [
        str(item) for key, item in values.items() if _NAMING_KEY.search(key) and (is_label(item) or type(item) is int)
    ]
    first = next((item for item in values.values() if is_label(item) and item[0].isalpha()), None)
    if listed and first:
        names.append(first)
    return names
