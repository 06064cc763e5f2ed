"""Finding entries in a feed's data. A feed that does not have the shape a rule expects makes the rule abstain."""

import functools
from collections.abc import Callable, Collection, Hashable, Iterable
from decimal import Decimal
from typing import Any, TypeVar

from rulewright._core import strictjson
from rulewright._core.errors import suggest
from rulewright._core.finding import Abstain
from rulewright._core.subject import Subject

T = TypeVar("T")

MISSING: Any = object()
_MOST_LISTED = 12

Entries = dict[Hashable, list[Any]]
"""By the identity of the value that names them."""


def reader(feed: str, path: str | None, prepare: Callable[[Any], T]) -> Callable[[Subject], T]:
    """Reads `prepare(the part of the feed at path)`, which is worked out once for each release of the feed."""

    @functools.lru_cache(maxsize=1)
    def prepared(text: str) -> T:
        if (part := dig(strictjson.parse(text), path)) is MISSING:
            raise Abstain(f'The feed "{feed}" has nothing at "{path}".')
        return prepare(part)

    def read(subject: Subject) -> T:
        if feed not in subject.references:
            hint = suggest(feed, subject.references) if subject.references else "Declare it under references."
            raise Abstain(f'No feed has the id "{feed}". {hint}')
        return prepared(subject.references[feed].text)

    return read


def dig(value: Any, path: str | None) -> Any:
    """What stands at a key, or at keys joined by dots; or MISSING."""
    for key in keys_of(value, path):
        if not isinstance(value, dict) or key not in value:
            return MISSING
        value = value[key]
    return value


def keys_of(value: Any, path: str | None) -> list[str]:
    if path is None:
        return []
    return [path] if isinstance(value, dict) and path in value else path.split(".")


def named(collection: Any, feed: str, key: str | None) -> Iterable[tuple[Any, Any]]:
    """Each entry with the value that names it: an object's key, a record's field `key`, or a plain item itself."""
    if not isinstance(collection, dict | list):
        raise Abstain(f'The rule\'s "path" does not lead to a list or an object in the feed "{feed}".')
    if key is None and isinstance(collection, dict):
        return collection.items()
    entries = collection.values() if isinstance(collection, dict) else collection
    pairs = [(dig(entry, key), entry) for entry in entries]
    if any(name is MISSING for name, _ in pairs):
        raise Abstain(f'An entry of the feed "{feed}" has no field "{key}".')
    if any(isinstance(name, dict | list) for name, _ in pairs):
        raise Abstain(
            f'The entries of the feed "{feed}" are records. Set the rule\'s "key" to the field that names one.'
        )
    return pairs


def index(collection: Any, feed: str, key: str | None) -> Entries:
    entries: Entries = {}
    for name, entry in named(collection, feed, key):
        if name is not None:  # An entry without a name must not make null a known value.
            entries.setdefault(identity(name), []).append(entry)
    return entries


def identity(value: Any) -> Hashable:
    """Equal exactly when the JSON values are: 1.10 is 1.1, but neither true nor "1" is 1."""
    if isinstance(value, dict):
        return frozenset((key, identity(item)) for key, item in value.items())
    if isinstance(value, list):
        return tuple(map(identity, value))
    if isinstance(value, bool):
        return bool, value
    same: Hashable = Decimal(repr(value)) if isinstance(value, float) else value
    return same


def shown(value: Any) -> str:
    text = strictjson.dump(value)
    return text if len(text) <= 200 else f"{text[:197]}..."


def choices(names: Collection[Any]) -> str:
    """A hint that lists a short feed's names."""
    if 0 < len(names) <= _MOST_LISTED and all(isinstance(name, str | int | Decimal) for name in names):
        return f"Use one of {', '.join(map(shown, names))}."
    return "Use one that the feed has, exactly as it is written there."
