"""What an expression runs on, inside Monty. This file is read as text, and an expression gets the parts it uses."""

import decimal
import json
import math as math
import re as re
from datetime import date, datetime
from datetime import timedelta as _duration
from datetime import timezone as timezone
from decimal import Decimal
from typing import Any

_seen: list[Any] = []
_fault: list[Any] = []
_loops: list[dict[str, Any]] = []
_right: list[Any] = [None]


def _evaluate(expression: Any) -> Any:
    # No sum or product is ever rounded. Quotients and powers can be endless, so they have a context of their own.
    decimal.getcontext().prec = decimal.MAX_PREC
    try:
        answer = expression()
    except Exception as error:
        if not _fault:
            raise
        site, operands = _fault[0]
        indexes = [(loop["site"], _describe(loop["index"])) for loop in _loops if loop["index"] >= 0]
        return None, indexes, (site, type(error).__name__, str(error)[:200], list(map(_describe, operands)))
    return _describe(answer), [] if answer is True else [(site, _describe(value)) for site, value in _seen[-8:]], None


def _describe(value: Any) -> Any:
    """Its type and its beginning. Of a dict, only the keys."""
    return type(value).__name__, str(list(value)[:80] if isinstance(value, (dict, list, set)) else value)[:300]


def _step(site: int, operation: Any, *operands: Any) -> Any:
    try:
        value = operation(*operands)
        if isinstance(value, Decimal) and not value.is_finite():
            raise ValueError("a number must be finite")
    except Exception:
        _fault.append((site, operands))
        raise
    return Decimal(repr(value)) if isinstance(value, float) else value


def _item(site: int, holder: Any, key: Any) -> Any:
    """The commonest step, without the cost of a lambda."""
    try:
        return holder[key]
    except Exception:
        _fault.append((site, (holder, key)))
        raise


def _watch(site: int, value: Any) -> Any:
    _seen.append((site, value))
    return value


def _keep(value: Any) -> Any:
    _right[0] = value
    return value


def _open_loop(site: int | None) -> dict[str, Any]:
    _loops.append({"site": site, "index": -1, "first": len(_seen), "current": len(_seen), "deciders": []})
    return _loops[-1]


def _next_item(loop: dict[str, Any]) -> bool:
    """False once `all` or `any` is decided."""
    if loop["deciders"]:
        return False
    _seen[loop["first"] + 6 :] = []
    loop["current"] = len(_seen)
    loop["index"] += 1
    return True


def _close_loop(loop: dict[str, Any], deciders: list[None]) -> bool:
    """True if an item decided. Its values are then the only ones of the loop that are worth showing."""
    _loops.pop()
    if deciders:
        _seen[loop["first"] : loop["current"]] = [(loop["site"], loop["index"])]
    return bool(deciders)


def _parse(text: str) -> Any:
    return json.loads(text, parse_float=Decimal)


def _not_bool(value: Any) -> Any:
    if isinstance(value, bool):
        raise TypeError("true and false are not numbers")
    return value


def _ordered(left: Any, right: Any) -> Any:
    if isinstance(left, str) and isinstance(right, str):
        if all(each.lstrip("-").replace(".", "", 1).isdigit() for each in (left, right)):
            raise TypeError("numbers in quotes would be compared letter by letter")
        return left
    _not_bool(right)
    return _not_bool(left)


def _items(field: Any) -> Any:
    """An empty string must not pass for an empty list."""
    if field == "":
        raise TypeError("a string is not a list")
    return iter(field)


def _same(left: Any, right: Any) -> bool:
    """JSON's equality, in which true is not 1."""
    if isinstance(left, (list, tuple)) and isinstance(right, (list, tuple)):
        return len(left) == len(right) and all(map(_same, left, right))
    if isinstance(left, dict) and left == right:
        return all(_same(left[key], right[key]) for key in left)
    return bool(left == right) and isinstance(left, bool) == isinstance(right, bool)


def _among(item: Any, whole: Any) -> bool:
    if isinstance(whole, (list, tuple, set)) and (isinstance(item, (list, tuple, dict)) or item in (0, 1)):
        return any(_same(item, each) for each in whole)
    return item in whole


def _divide(left: Any, right: Any) -> Any:
    if isinstance(left, (int, Decimal)) and isinstance(right, (int, Decimal)):
        return decimal.Context(prec=50).divide(left, right)
    return left / right


def _power(left: Any, right: Any) -> Any:
    whole = isinstance(right, int) and right >= 0
    if whole and isinstance(left, int):
        return left**right
    return decimal.Context(prec=50 + (len(str(left)) * right if whole else 0)).power(left, right)


def is_number(value: Any) -> bool:
    return isinstance(value, (int, Decimal)) and not isinstance(value, bool)


def cents(amount: Any) -> Decimal:
    if not is_number(amount):
        raise TypeError("an amount must be a number")
    return Decimal(amount).quantize(Decimal("0.01"), rounding=decimal.ROUND_HALF_UP)


def timedelta(
    days: Any = 0, seconds: Any = 0, *, milliseconds: Any = 0, minutes: Any = 0, hours: Any = 0, weeks: Any = 0
) -> _duration:
    total = (((weeks * 7 + days) * 24 + hours) * 60 + minutes) * 60 + seconds
    return _duration(microseconds=round((total * 1000 + milliseconds) * 1000))


def to_datetime(value: Any) -> datetime:
    moment = value if isinstance(value, datetime) else datetime.fromisoformat(value)
    if moment.tzinfo is None:
        raise ValueError("a time needs a time zone, as in 2026-03-01T12:00:00Z")
    return moment


def to_date(value: Any) -> date:
    if isinstance(value, datetime):
        return value.date()
    return value if isinstance(value, date) else datetime.fromisoformat(value).date()


def days_between(start: Any, end: Any) -> int:
    return (to_date(end) - to_date(start)).days
