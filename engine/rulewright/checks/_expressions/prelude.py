"""What an expression runs on. Monty gets, as text, the parts that an expression uses.

The helpers that keep no state are also called in this process, so that both back ends mean the same.
"""

import decimal
import json
import math as math
import re as re
import unicodedata
from datetime import date, datetime
from datetime import timedelta as _duration
from datetime import timezone as timezone
from decimal import Decimal
from typing import Any

_seen: list[Any] = []
_fault: list[Any] = []
_loops: list[dict[str, Any]] = []
_right: list[Any] = [None]
_known: list[Any] = []
_wanted: list[Any] = []


def _evaluate(expression: Any, conclude: Any) -> Any:
    # No sum or product is ever rounded. Quotients and powers can be endless, so they have a context of their own.
    decimal.getcontext().prec = decimal.MAX_PREC
    try:
        answer = expression()
    except Exception as error:
        if _wanted:
            return "question", _wanted[0]
        if not _fault:
            raise
        site, operands = _fault[0]
        indexes = [(loop["site"], _describe(loop["index"])) for loop in _loops if loop["index"] >= 0]
        return "fault", (indexes, site, type(error).__name__, str(error)[:200], list(map(_describe, operands)))
    return conclude(answer)


def _as_test(answer: Any) -> Any:
    if answer is False:
        return "false", [(site, _describe(value)) for site, value in _seen[-8:]]
    return ("value", True) if answer is True else ("other", type(answer).__name__)


def _as_value(answer: Any) -> Any:
    waiting = [answer]
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict):
            waiting.extend(value.items())
        elif isinstance(value, (list, tuple, set, frozenset)):
            waiting.extend(value)
        elif value is not None and not isinstance(value, (str, int, Decimal, date, datetime, _duration)):
            return "other", type(value).__name__
    return "value", answer


def _ask(*question: Any) -> Any:
    """A fact or a part of the history. If it was not sent, the run ends, and starts again with the answer."""
    for asked, answer in _known:
        if _same(asked, question):
            return answer
    _wanted.append(question)
    raise KeyError("not sent")


def _last(*tools: Any, **arguments: Any) -> Any:
    return _ask("last", _tool_names(tools), _as_value(arguments)[1])


def _tool_names(given: Any) -> Any:
    names = given[0] if isinstance(given[0], (list, tuple)) else given
    if not names or not all(isinstance(name, str) for name in names):
        raise TypeError("last() takes the name of a tool, or a list of names")
    return tuple(names)


def _describe(value: Any) -> Any:
    """Its type and its beginning. Of a dict, only the keys."""
    shown = sorted(value, key=str) if isinstance(value, set) else value
    return type(value).__name__, str(list(shown)[:80] if isinstance(shown, (dict, list)) else shown)[:300]


def _step(site: int, operation: Any, *operands: Any) -> Any:
    try:
        return _settled(operation(*operands))
    except Exception:
        _fault.append((site, operands))
        raise


def _settled(value: Any) -> Any:
    """The result of an operation, in the form that inputs have: exact numbers, and composed text."""
    if isinstance(value, str):
        return value if value.isascii() else unicodedata.normalize("NFC", value)
    if isinstance(value, Decimal) and not value.is_finite():
        raise ValueError("a number must be finite")
    return Decimal(repr(value)) if isinstance(value, float) else _readable(value)


def _readable(value: Any) -> Any:
    """What a record could not hold must not count as unequal, or as absent."""
    if isinstance(value, dict) and "$opaque" in value:
        raise LookupError("it was not recorded")
    return value


def _item(site: int, holder: Any, key: Any) -> Any:
    """The commonest step, without the cost of a lambda."""
    try:
        return _readable(holder[key])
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
        return len(left) == len(right) and all(list(map(_same, left, right)))
    if isinstance(left, dict) or isinstance(right, dict):
        _readable(left)
        _readable(right)
        if not (isinstance(left, dict) and isinstance(right, dict) and set(left) == set(right)):
            return False
        return all(list(map(_same, left.values(), [right[key] for key in left])))
    return bool(left == right) and isinstance(left, bool) == isinstance(right, bool)


def _among(item: Any, whole: Any) -> bool:
    if isinstance(whole, (list, tuple, set)) and (isinstance(item, (list, tuple, dict)) or item in (0, 1)):
        return any([_same(item, each) for each in whole])  # noqa: C419 - Monty would not stop early either
    if item in whole:
        return True
    if isinstance(whole, list) and dict in map(type, whole):
        list(map(_readable, whole))
    return False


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
    return isinstance(_readable(value), (int, Decimal)) and not isinstance(value, bool)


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
