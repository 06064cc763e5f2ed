"""Copying callers' data, and turning records into plain JSON values."""

import dataclasses
from collections.abc import Mapping
from typing import Any


def detach(value: Any) -> Any:
    """Copy the plain containers in `value`. Other objects, such as a connection, are shared as they are."""
    if value is None or type(value) is str:
        return value
    if isinstance(value, dict):
        return {key: item if type(item) is str else detach(item) for key, item in value.items()} if value else {}
    if type(value) in (list, tuple, set):
        return type(value)(detach(item) for item in value)
    return value


def plain(value: Any) -> Any:
    """`value` as dicts, lists, strings, numbers, booleans and None. Decimals, dates and the like become strings."""
    if value is None or isinstance(value, str | int | float):
        return value
    if hasattr(value, "to_dict"):
        return value.to_dict()
    if dataclasses.is_dataclass(value):
        return plain_fields(value)
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted((plain(item) for item in value), key=repr)
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def plain_fields(record: Any) -> dict[str, Any]:
    """A dataclass's fields as plain values, without those that its `repr` hides."""
    return {field.name: plain(getattr(record, field.name)) for field in dataclasses.fields(record) if field.repr}


def counted(count: int, noun: str) -> str:
    """`1 word`, `2 words`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def as_tuple(given: Any) -> tuple[Any, ...]:
    """One thing, several or none."""
    if given is None:
        return ()
    return tuple(given) if isinstance(given, list | tuple) else (given,)
