"""Reading the small values that every log spells in its own way."""

import dataclasses
import json
import math
from collections.abc import Mapping
from datetime import UTC, datetime
from types import SimpleNamespace
from typing import Any

import msgspec

_PLAIN = (dict, str, list, int, float, type)
_decode = msgspec.json.Decoder().decode


def parse_json(data: str | bytes) -> Any:
    try:
        return _decode(data)
    except ValueError:
        # Python's own loggers write NaN and halves of surrogate pairs, which only its own parser takes.
        return json.loads(data)


def decoded(value: Any) -> Any:
    """What a string of JSON holds, even if it was encoded twice. Anything else is returned as it is."""
    while isinstance(value, str) and value.lstrip().startswith(("{", "[", '"')):
        try:
            value = parse_json(value)
        except (ValueError, RecursionError):
            break
    return value


def read_arguments(given: Any) -> Any:
    """A call's arguments. Text that is not JSON, holds NaN or repeats a key stays as it is: readers disagree on it."""
    while isinstance(given, str) and given.lstrip().startswith(("{", "[", '"')):
        try:
            value = _decode(given)
            # Each key has a colon, so with no colon to spare none was repeated.
            if type(value) is dict and len(value) == given.count(":"):
                return value
        except (ValueError, RecursionError):
            pass
        try:
            given = _decode_strictly(given)
        except (ValueError, RecursionError):
            break
    return given


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise ValueError("a key is repeated")
    return members


def _finite(literal: str) -> float:
    if not math.isfinite(number := float(literal)):
        raise ValueError(f"{literal} is not a finite number")
    return number


_decode_strictly = json.JSONDecoder(object_pairs_hook=_unique_keys, parse_float=_finite, parse_constant=_finite).decode


def as_fields(value: Any) -> Any:
    """An SDK's object as a dict of its fields. Anything else is returned as it is."""
    if value is None or isinstance(value, _PLAIN):
        return value
    if hasattr(value, "to_input_item"):  # The items of a run of the OpenAI Agents SDK.
        return value.to_input_item()
    if hasattr(value, "model_dump"):
        return value.model_dump()
    if dataclasses.is_dataclass(value):
        return {each.name: getattr(value, each.name) for each in dataclasses.fields(value)}
    if isinstance(value, SimpleNamespace):
        return vars(value)
    return dict(value) if isinstance(value, Mapping) else value


def first(record: Mapping[str, Any], *keys: str) -> Any:
    """The value of the first of `keys` that has one."""
    for key in keys:
        if (value := record.get(key)) is not None:
            return value
    return None


def mapping(value: Any) -> dict[str, Any]:
    """An optional object, which may be JSON in a string. It is empty if it is anything else."""
    value = as_fields(decoded(value))
    return value if isinstance(value, dict) else {}


def objects(value: Any, name: str) -> list[dict[str, Any]]:
    """An optional list of objects."""
    if value is None:
        return []
    items: list[Any] = list(map(as_fields, value)) if isinstance(value, list | tuple) else [None]
    if not all(isinstance(item, dict) for item in items):
        raise ValueError(f'"{name}" must be a list of objects')
    return items


def as_text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def canonical(value: Any) -> bytes:
    """Equal for equal JSON values, whatever the order of their keys."""
    try:
        return msgspec.json.encode(value, order="sorted")
    except (TypeError, ValueError):
        return ascii(value).encode()


def error_text(error: Any) -> str | None:
    if isinstance(error, dict):
        error = first(error, "message", "error_code") or error
    return as_text(error) if error else None


def fault_of(error: Exception) -> str:
    """What is wrong with a record, from the exception that reading it raised."""
    cause = str(error)[:300]
    if isinstance(error, KeyError):
        return f"the field {cause} is missing"
    if isinstance(error, RecursionError):
        return "it is nested too deeply"
    return cause if isinstance(error, ValueError) else f"a field has the wrong type ({cause})"


def seconds(moment: Any) -> float | None:
    """Seconds since the epoch, from ISO 8601 (UTC unless it says otherwise) or from a count in s, ms, µs or ns."""
    if not moment:
        return None
    if isinstance(moment, list):
        return float(moment[0] + moment[1] / 1e9)
    if isinstance(moment, str) and not moment.replace(".", "", 1).isdecimal():
        moment = datetime.fromisoformat(moment)
    if isinstance(moment, datetime):
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    count = float(moment)
    return count / (1e9 if count > 1e17 else 1e6 if count > 1e14 else 1e3 if count > 1e11 else 1)


def row_id(row: Mapping[str, Any]) -> str | None:
    given = first(row, "id", "custom_id")
    return None if given in (None, "") else str(given)


def row_context(row: Mapping[str, Any]) -> dict[str, Any]:
    """A text or a list of passages stands for `{"source": ...}`."""
    given = row.get("context")
    return {} if given is None else given if isinstance(given, dict) else {"source": given}
