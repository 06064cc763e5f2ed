"""Copying a program's values into the few types that isolated code can hold."""

import dataclasses
import numbers
from collections.abc import Mapping, Sequence, Set, ValuesView
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any
from uuid import UUID

from rulewright.sandboxes.isolated.interpreter import with_fixed_offset

_AS_THEY_ARE = frozenset([type(None), bool, int, str, bytes, date, time, timedelta])


class NotPortable(Exception):
    """A value is not data. The message completes "It holds ..."."""


def portable(value: Any, *, exact: bool = False) -> Any:
    """A copy of `value` in which records are dicts and sequences are lists. With `exact`, floats are Decimals."""
    try:
        return _copy(value, exact)
    except RecursionError:
        raise NotPortable("itself, or is nested too deeply") from None


def _copy(value: Any, exact: bool) -> Any:
    if type(value) in _AS_THEY_ARE:
        return value
    if isinstance(value, Mapping):
        return {_key(key, exact): _copy(item, exact) for key, item in value.items()}
    if isinstance(value, Enum):
        return _copy(value.value, exact)
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, Sequence | ValuesView):
        return [_copy(item, exact) for item in value]
    if isinstance(value, Set):
        return {_key(item, exact) for item in value}
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, Decimal | numbers.Real):
        return _fraction(value, exact)
    if isinstance(value, datetime):
        return with_fixed_offset(value)
    if isinstance(value, UUID | PurePath):
        return str(value)
    if not isinstance(value, type):
        if dataclasses.is_dataclass(value):
            return {field.name: _copy(getattr(value, field.name), exact) for field in dataclasses.fields(value)}
        if hasattr(value, "model_dump"):
            return _copy(value.model_dump(), exact)
    raise NotPortable(f"an object of type {type(value).__name__}, which is not data")


def _fraction(value: Decimal | numbers.Real, exact: bool) -> Decimal | float:
    number = Decimal(value) if isinstance(value, Decimal) else float(value)
    if not exact:
        return number
    # The shortest digits that give a float back are the ones its author wrote.
    if (number := Decimal(str(number))).is_nan():
        raise NotPortable("NaN, which cannot be compared")
    return number


def _key(value: Any, exact: bool) -> Any:
    if isinstance(value, tuple):
        return tuple(_key(item, exact) for item in value)
    if isinstance(copied := _copy(value, exact), dict | list | set):
        raise NotPortable(f"an object of type {type(value).__name__} as a key")
    return copied
