"""Strict records for pack sources and stored files: an unknown key or a wrong type is an error that says where."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from rulewright._core import strictjson
from rulewright._core.errors import RulewrightError, suggest
from rulewright._core.files import decode, require_version, write_atomically
from rulewright._core.regexes import lazy_regex

T = TypeVar("T")
Place = tuple[str | int, ...]

_STEP = lazy_regex(r"\.([\w-]+)|\[(\d+)\]")


class Record(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    pass


def read_record(value: Any, cls: type[T], locate: Callable[[Place], str], code: str) -> T:
    try:
        return msgspec.convert(value, cls)
    except msgspec.ValidationError as error:
        problem, _, path = str(error).rpartition(" - at `$") if " - at `$" in str(error) else (str(error), "", "")
        place: Place = tuple(key or int(index) for key, index in _STEP.findall(path))
        expected = _type_at(msgspec.inspect.type_info(cls), place)
        hint = None
        if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.S):
            problem = f'The key "{unknown[1]}" is not known here'
            place = (*place, unknown[1])
            hint = suggest(
                unknown[1], (field.encode_name for each in expected for field in getattr(each, "fields", ()))
            )
        elif missing := re.fullmatch(r"Object missing required field `(.*)`", problem):
            problem = f'The key "{missing[1]}" is missing'
        elif choices := [str(name) for each in expected for name in getattr(each, "values", ())]:
            hint = f"Choose from: {', '.join(choices)}."
        elif re.match(r"Expected `str.*got `(int|float|bool)", problem):
            hint = "Put it in quotes."
        raise RulewrightError(f"{problem}.", code=code, where=locate(place), hint=hint) from None


def read_stored(data: bytes, cls: type[T], where: str, *, version: int) -> T:
    """A JSON file of ours. Its format version is looked at first, so that a newer file is called that."""
    value = strictjson.load(decode(data, where), where)
    require_version(value.get("format_version") if isinstance(value, dict) else None, version, where)
    return read_record(value, cls, lambda place: describe_place(where, place), "format.invalid")


def encode_stored(record: Record) -> bytes:
    return msgspec.json.format(msgspec.json.encode(record, order="sorted")) + b"\n"


def write_stored(path: Path, record: Record) -> None:
    write_atomically(path, encode_stored(record))


def describe_place(file: str, place: Place) -> str:
    path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in place).removeprefix(".")
    return f"{file}, {path}" if path else file


def _type_at(node: Any, place: Place) -> list[Any]:
    """The types that may stand at `place`."""
    if isinstance(node, msgspec.inspect.Metadata):
        return _type_at(node.type, place)
    if isinstance(node, msgspec.inspect.UnionType):
        return [found for each in node.types for found in _type_at(each, place)]
    if isinstance(node, msgspec.inspect.DictType):  # An error's path leaves out the keys of a mapping.
        return _type_at(node.value_type, place)
    if not place:
        return [node]
    if isinstance(place[0], int):
        return _type_at(getattr(node, "item_type", None), place[1:])
    inner = [field.type for field in getattr(node, "fields", ()) if field.encode_name == place[0]]
    return _type_at(inner[0], place[1:]) if inner else []
