"""JSON that every reader would understand in the same way: no NaN, no duplicate keys, no rounded numbers."""

import functools
import math
from collections.abc import Hashable
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal
from typing import TYPE_CHECKING, Any, NoReturn, cast

import msgspec

from rulewright._core.errors import RulewrightError
from rulewright._core.finding import Finding, Reject
from rulewright._core.limits import limit, over_limit
from rulewright._core.regexes import lazy_regex

if TYPE_CHECKING:
    import json

_NUMBER_SHAPE = bytes.maketrans(b"123456789.E", b"0000000000e")
_NOT_MARKS = bytes(range(256)).translate(None, b":[{")
_EXACT = Context(prec=MAX_PREC, Emax=MAX_EMAX, Emin=MIN_EMIN)
_LONG_NUMBER = b"0" * 16
_EXPONENT = lazy_regex(b"0e")  # Found faster than by `in`.
_SURROGATE_ESCAPE = lazy_regex(r"\\u[dD][89a-fA-F]")
_CUT_TOKEN = lazy_regex(r"t(ru?)?|f(a(ls?)?)?|n(ul?)?|-|\.|[eE][+-]?|u[0-9a-fA-F]{0,4}")


def parse(text: str) -> Any:
    """Parse an output, or raise `Reject`. A number is a float if that loses no digit, and otherwise a Decimal."""
    data = text.encode(errors="surrogatepass")
    marks = data.translate(None, _NOT_MARKS)
    colons = marks.count(b":")
    value = _parse_quickly(data, colons)
    if value is None:
        value = _parse_carefully(text)
    deepest = limit("json_depth")
    if len(marks) - colons > deepest and deeper_than(value, deepest):
        _too_deep()
    return value


def _parse_quickly(data: bytes, colons: int) -> Any:
    """The value, if it can be shown without a Python call per object that nothing was lost. Otherwise None."""
    try:
        shape = data.translate(_NUMBER_SHAPE)
        # A long number or an exponent might be rounded, and an escaped colon would upset the count below.
        if _LONG_NUMBER in shape or _EXPONENT.search(shape) or (b"\\" in data and b"\\u003" in data):
            return None
        value = msgspec.json.decode(data)
        # A repeated key is dropped with its colon.
        return value if msgspec.json.encode(value).count(b":") == colons else None
    except (msgspec.MsgspecError, ValueError, RecursionError):
        return None


def _parse_carefully(text: str) -> Any:
    import json

    try:
        value = _decoder().decode(text)
    except json.JSONDecodeError as error:
        raise Reject(_syntax_finding(error)) from None
    except RecursionError:
        _too_deep()
    except (ValueError, ArithmeticError):
        _reject("A number has too many digits.", "number")
    if _SURROGATE_ESCAPE.search(text) and not is_unicode(dump(value)):
        _reject("A string holds half of a surrogate pair.", "syntax")
    return value


def load(text: str, where: str) -> Any:
    """Parse a file that is part of the set-up, where bad JSON is an error and not a result."""
    try:
        return parse(text)
    except Reject as bad:
        span = bad.finding.span
        line = text.count("\n", 0, span[0]) + 1 if span else None
        raise RulewrightError(
            bad.finding.message, code="json.invalid", where=f"{where}:{line}" if line else where
        ) from None


def dump(value: Any) -> str:
    """Write data as JSON, with Decimals as exact numbers. NaN is written too, so that `parse` refuses it."""
    try:
        return _encoder().encode(value)
    except TypeError:
        if isinstance(value, Decimal):
            return str(value)
        if isinstance(value, dict):
            return "{" + ", ".join(f"{dump(str(key))}: {dump(item)}" for key, item in value.items()) + "}"
        if isinstance(value, list | tuple):
            return "[" + ", ".join(map(dump, value)) + "]"
        raise


def identity(value: Any) -> Hashable:
    """The same for values that are equal as JSON, in which 1.0 is 1 and true is not."""
    if isinstance(value, dict):
        return frozenset((key, identity(item)) for key, item in value.items())
    if isinstance(value, list | tuple):
        return tuple(map(identity, value))
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        # As text, because Python's hash of a number is easily made to collide.
        return f"{Decimal(str(value)).normalize(_EXACT) or 0}".encode()
    return cast(Hashable, value)


def is_unicode(text: str) -> bool:
    """False for text with a lone surrogate, which no encoding can carry."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


def _reject(message: str, label: str, hint: str | None = None) -> NoReturn:
    raise Reject(Finding(message, hint, label=label)) from None


def _too_deep() -> NoReturn:
    _reject(over_limit("The depth of the JSON", "json_depth"), "too_deep")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        seen = set()
        for key, _ in pairs:
            if key in seen:
                _reject(f"The key {dump(key[:60])} appears twice in one object.", "duplicate_key", "Give it once.")
            seen.add(key)
    return members


def _number(literal: str) -> float | Decimal:
    number = float(literal)
    if len(literal) < 16 and "e" not in literal and "E" not in literal:
        return number
    if math.isinf(number):
        _reject("A number is too large for other programs to read.", "number")
    exact = Decimal(literal)
    return number if Decimal(repr(number)) == exact else exact


def _constant(literal: str) -> NoReturn:
    _reject(f"{literal} is not a JSON number.", "number", "Use a finite number, or null.")


@functools.cache
def _encoder() -> "json.JSONEncoder":
    import json

    return json.JSONEncoder(ensure_ascii=False)


@functools.cache
def _decoder() -> "json.JSONDecoder":
    import json

    return json.JSONDecoder(object_pairs_hook=_object, parse_float=_number, parse_constant=_constant)


def deeper_than(value: Any, deepest: int) -> bool:
    level = [value]
    for _ in range(deepest):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
        if not level:
            return False
    return True


def _syntax_finding(error: "json.JSONDecodeError") -> Finding:
    text = error.doc
    rest = error.doc[error.pos :].strip()
    if not text.strip():
        return Finding("There is no JSON: the text is empty.", "Reply with one JSON value.", label="syntax")
    span = (min(error.pos, len(text) - 1), min(error.pos + 1, len(text)))
    ends_early = not rest or error.msg.startswith("Unterminated") or _CUT_TOKEN.fullmatch(rest)
    if ends_early and error.msg != "Extra data" and text.lstrip()[0] in '{["':
        hint = "Send the whole value, shorter if need be."
        return Finding("The JSON is cut off (truncated) before its end.", hint, label="truncated", span=span)
    cause = error.msg.removesuffix(" at").lower()
    message = f"This is not valid JSON: {cause} at line {error.lineno}, column {error.colno}."
    return Finding(message, "Reply with one JSON value and nothing else.", label="syntax", span=span)
