"""Data in the form that expressions read: numbers are exact, and text is in Unicode's composed form (NFC)."""

import unicodedata
from decimal import Decimal
from itertools import groupby
from typing import Any

from rulewright._core.data import NotData, to_data

_CONTAINERS = (list, tuple, set, frozenset)
_CHARACTERS_PER_ITEM = 16
_STRETCH = 256


def to_exact(value: Any) -> Any:
    """A copy of any data in that form. Raises `NotData`."""
    try:
        return _exact(value)
    except RecursionError:
        raise NotData("itself, or is nested too deeply") from None


def composed(text: str) -> str:
    if text.isascii():
        return text
    if len(text) > _STRETCH and not unicodedata.is_normalized("NFC", text):
        text = _decomposed(text)
    return unicodedata.normalize("NFC", text)


def is_larger(value: Any, most: int) -> bool:
    """Whether it would have more than `most` items if written out. A part that it holds twice counts twice."""
    waiting = [value]
    while waiting and most >= 0:
        each = waiting.pop()
        if isinstance(each, str):
            most -= len(each) // _CHARACTERS_PER_ITEM
        elif isinstance(each, int):
            most -= each.bit_length() // 64
        elif isinstance(each, Decimal):
            most -= len(str(each)) // _CHARACTERS_PER_ITEM
        elif isinstance(each, dict):
            most -= len(each)
            waiting += each
            waiting += each.values()
        elif isinstance(each, _CONTAINERS):
            most -= len(each)
            waiting += each
    return most < 0


def _decomposed(text: str) -> str:
    """NFD. The standard library sorts a run of accents in quadratic time, which is hours for a megabyte of them."""
    stretches = (text[start : start + _STRETCH] for start in range(0, len(text), _STRETCH))
    text = "".join(unicodedata.normalize("NFD", each) for each in stretches)
    if unicodedata.is_normalized("NFD", text):
        return text
    runs = groupby(text, lambda character: unicodedata.combining(character) > 0)
    return "".join("".join(sorted(run, key=unicodedata.combining)) for _, run in runs)


def _exact(value: Any) -> Any:
    kind = type(value)
    if kind is str:
        return value if value.isascii() else composed(value)
    if kind is int or kind is bool or value is None:
        return value
    if kind is list:
        return [_exact(item) for item in value]
    if kind is dict:
        members = {
            key if type(key) is str and key.isascii() else _exact_key(key): _exact(item) for key, item in value.items()
        }
        if len(members) < len(value):
            raise NotData("one key twice, in two forms that read the same")
        return members
    data = to_data(value, "exact")
    if isinstance(data, set):
        return set(map(_exact_key, data))
    return _exact(data) if isinstance(data, str | list | dict) else data


def _exact_key(key: Any) -> Any:
    if type(key) is str:
        return composed(key)
    if isinstance(key, tuple):
        return tuple(map(_exact_key, key))
    (data,) = to_data({key: None}, "exact")
    return composed(data) if isinstance(data, str) else data
