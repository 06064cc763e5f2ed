"""The one conversion of a caller's values to data, so that a dict, a dataclass and a model get the same verdict."""

import dataclasses
import math
import numbers
import sys
from collections.abc import Mapping, Sequence, Set, ValuesView
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from enum import Enum
from typing import Any, Literal

import msgspec

from rulewright._core.errors import RulewrightError
from rulewright._core.strictjson import dump

Form = Literal["python", "exact", "json", "aliased", "record"]

OPAQUE = "$opaque"
"""The key of what stands, in a record, for a value that is not data."""

_ATOMS = frozenset([type(None), bool, int, str])
_JSON_FORMS = ("json", "aliased", "record")
_TEXTUAL_MODULES = ("uuid", "ipaddress", "pydantic.networks", "pydantic_core", "pydantic.types")


class NotData(RulewrightError):
    """A value that no rule can read. `what` completes "It holds ..."."""

    def __init__(self, what: str) -> None:
        hint = "Use dicts, lists, dataclasses or Pydantic models of text, numbers, dates, enums and UUIDs."
        super().__init__(f"A value holds {what}.", code="data.type", hint=hint)
        self.what = what


def to_data(value: Any, form: Form = "json") -> Any:
    """A copy of `value` in which records are dicts and sequences are lists. Raises `NotData` for anything else.

    | Form | Beside JSON's own values |
    | --- | --- |
    | python | Decimals, dates, times, durations, sets and bytes stay as they are |
    | exact | The same, and each float is the Decimal that its author wrote |
    | json | Decimals stay; dates and durations are ISO 8601 text, sets are lists, and keys are text |
    | aliased | The same, with a Pydantic model's fields under their aliases, as its schema has them |
    | record | As JSON would be read back from a file. It never raises: what is not data is `{"$opaque": type}` |
    """
    try:
        return _convert(value, form)
    except RecursionError:
        return _not_data(value, form, "itself, or is nested too deeply")


def to_text(value: Any) -> str:
    """A value as the text that rules read: a string as it is, and anything else as JSON."""
    data = value if type(value) is str else to_data(value)
    return data if isinstance(data, str) else dump(data)


def holds_opaque(data: Any) -> bool:
    if isinstance(data, dict):
        return OPAQUE in data or any(map(holds_opaque, data.values()))
    return isinstance(data, list) and any(map(holds_opaque, data))


def with_fixed_offset(moment: datetime) -> datetime:
    """The same moment in the standard library's own classes, which are all that a worker can unpickle."""
    offset = moment.utcoffset()
    return datetime.combine(moment.date(), moment.time(), None if offset is None else timezone(offset))


def _convert(value: Any, form: Form) -> Any:
    kind = type(value)
    if kind is dict:
        return {
            key if type(key) is str else _key(key, form): item if type(item) in _ATOMS else _convert(item, form)
            for key, item in value.items()
        }
    if kind is list or kind is tuple:
        return [item if type(item) in _ATOMS else _convert(item, form) for item in value]
    if kind in _ATOMS:
        return value
    if kind is float or kind is Decimal:
        return _fraction(value, form)
    if (fields := _fields(value, form)) is not None:
        return _convert(fields, form)
    return _other(value, form)


def _fields(value: Any, form: Form) -> Any:
    """A record as a dict of all its fields, defaults included. None for anything else."""
    if isinstance(value, type):
        return None
    fields: dict[str, Any]
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, msgspec.Struct):
        config = value.__struct_config__
        fields = {config.tag_field: config.tag} if config.tag_field else {}
        fields.update(zip(value.__struct_encode_fields__, msgspec.structs.astuple(value), strict=True))
    elif dataclasses.is_dataclass(value):
        fields = {each.name: getattr(value, each.name, msgspec.UNSET) for each in dataclasses.fields(value)}
    elif isinstance(value, tuple) and hasattr(value, "_asdict"):
        fields = value._asdict()
    elif hasattr(type(value), "model_dump"):
        return value.model_dump(by_alias=True) if form == "aliased" else value.model_dump()
    else:
        return None
    return {name: item for name, item in fields.items() if item is not msgspec.UNSET}


def _other(value: Any, form: Form) -> Any:
    is_json = form in _JSON_FORMS
    if isinstance(value, Enum):
        return _convert(value.value, form)
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, bytes | bytearray | memoryview):
        # As base64, its content would pass any rule about text.
        return _not_data(value, form, "bytes, which JSON cannot carry") if is_json else bytes(value)
    if isinstance(value, Sequence | ValuesView):
        return _convert(list(value), form)
    if isinstance(value, Set):
        if is_json:
            return sorted(_convert(list(value), form), key=repr)
        return {_key(item, form) for item in value}
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, Decimal | numbers.Real):
        return _fraction(Decimal(value) if isinstance(value, Decimal) else float(value), form)
    if isinstance(value, date | time | timedelta):
        moment = with_fixed_offset(value) if isinstance(value, datetime) else value
        return msgspec.to_builtins(moment) if is_json else moment
    pathlib = sys.modules.get("pathlib")  # It is slow to load, and without it there is no path.
    if (pathlib and isinstance(value, pathlib.PurePath)) or type(value).__module__.startswith(_TEXTUAL_MODULES):
        return str(value)
    if type(value).__module__ == "numpy" and hasattr(value, "tolist"):
        return _convert(value.tolist(), form)
    return _not_data(value, form, f"an object of type {type(value).__name__}, which is not data")


def _fraction(number: float | Decimal, form: Form) -> Any:
    if form == "exact":
        exact = Decimal(str(number))  # The shortest digits that give a float back are the ones its author wrote.
        return _not_data(number, form, "NaN, which cannot be compared") if exact.is_nan() else exact
    if form != "record":
        return number
    if isinstance(number, float):
        return number if math.isfinite(number) else {OPAQUE: str(number)}
    if not number.is_finite():
        return {OPAQUE: str(number)}
    if number.as_tuple().exponent == 0:
        return int(number)
    return float(number) if Decimal(repr(float(number))) == number else number


def _key(value: Any, form: Form) -> Any:
    if form in _JSON_FORMS:
        return to_text(_convert(value, form))
    if isinstance(value, tuple):
        return tuple(_key(item, form) for item in value)
    key = _convert(value, form)
    if isinstance(key, dict | list | set):
        raise NotData(f"an object of type {type(value).__name__} as a key")
    return key


def _not_data(value: Any, form: Form, what: str) -> dict[str, str]:
    if form != "record":
        raise NotData(what) from None
    return {OPAQUE: type(value).__name__}
