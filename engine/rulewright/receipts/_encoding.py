"""A program's values as JSON that RFC 8785 can carry, and back. What JSON lacks becomes `{"$type": string}`."""

import base64
from collections.abc import Callable, Mapping, Set
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import rfc8785

from rulewright._core.data import OPAQUE, NotData, to_data
from rulewright._core.errors import RulewrightError
from rulewright._core.strictjson import is_unicode

_LARGEST_EXACT = 2**53 - 1
_MICROSECOND = timedelta(microseconds=1)


def encode(value: Any) -> Any:
    try:
        return _encode(value)
    except RecursionError:
        message = "The content holds itself, or is nested too deeply for a receipt."
        raise RulewrightError(message, code="receipt.content") from None


def decode(stored: Any) -> Any:
    try:
        return _decode(stored)
    except (LookupError, TypeError, ValueError, ArithmeticError) as error:
        raise RulewrightError(f"The stored content is not well formed: {error!r}.", code="receipt.content") from None


def opaque(value: object) -> dict[str, str]:
    """What stands for something that is not data, such as a connection. A digest of it proves nothing."""
    return {OPAQUE: type(value).__name__}


def _encode(value: Any) -> Any:
    kind = type(value)
    if kind is str:
        return value if is_unicode(value) else {"$text": _base64(value.encode(errors="surrogatepass"))}
    if value is None or kind is bool:
        return value
    if kind is int:
        # Through Decimal, because str() refuses an integer of thousands of digits.
        return value if abs(value) <= _LARGEST_EXACT else {"$integer": str(Decimal(value))}
    if kind is float:
        # RFC 8785 writes 1e20 with no exponent, and that would be read back as an integer that it refuses.
        return value if abs(value) <= _LARGEST_EXACT else {"$float": repr(value)}
    if isinstance(value, Mapping):
        if all(type(key) is str and not key.startswith("$") and is_unicode(key) for key in value):
            return {key: _encode(item) for key, item in value.items()}
        pairs = ([_encode(key), _encode(item)] for key, item in value.items())
        return {"$map": sorted(pairs, key=lambda pair: rfc8785.dumps(pair[0]))}
    if isinstance(value, list | tuple):
        return [_encode(item) for item in value]
    return _encode_other(value)


def _encode_other(value: Any) -> Any:
    if isinstance(value, Decimal):
        return {"$decimal": str(value)}
    for kind in (datetime, date, time):
        if isinstance(value, kind):
            return {f"${kind.__name__}": value.isoformat()}
    if isinstance(value, timedelta):
        return {"$microseconds": str(value // _MICROSECOND)}
    if isinstance(value, bytes | bytearray):
        return {"$bytes": _base64(value)}
    if isinstance(value, Set):
        return {"$set": sorted(map(_encode, value), key=rfc8785.dumps)}
    try:
        return _encode(to_data(value, "python"))
    except NotData:
        return opaque(value)


def _decode(stored: Any) -> Any:
    if isinstance(stored, list):
        return [_decode(item) for item in stored]
    if not isinstance(stored, dict):
        return stored
    if len(stored) == 1 and (tag := next(iter(stored))).startswith("$"):
        return _DECODERS[tag](stored[tag])
    return {key: _decode(item) for key, item in stored.items()}


def _decode_key(stored: Any) -> Any:
    if isinstance(stored, list):
        return tuple(map(_decode_key, stored))
    key = _decode(stored)
    return frozenset(key) if isinstance(key, set) else key


def _decode_integer(digits: str) -> int:
    if not str(digits).removeprefix("-").isdecimal():  # An exponent could ask for any amount of memory.
        raise ValueError("an integer is written in digits")
    return int(Decimal(digits))


def _base64(data: bytes | bytearray) -> str:
    return base64.b64encode(data).decode()


_DECODERS: dict[str, Callable[[Any], Any]] = {
    "$decimal": Decimal,
    "$integer": _decode_integer,
    "$float": float,
    "$datetime": datetime.fromisoformat,
    "$date": date.fromisoformat,
    "$time": time.fromisoformat,
    "$microseconds": lambda count: int(count) * _MICROSECOND,
    "$bytes": base64.b64decode,
    "$text": lambda text: base64.b64decode(text).decode(errors="surrogatepass"),
    "$set": lambda items: set(map(_decode_key, items)),
    "$map": lambda pairs: {_decode_key(key): _decode(item) for key, item in pairs},
    OPAQUE: lambda _: object(),
}
