"""Everything that an expression can do in this process. Each operation takes the meter first, and pays before it works.

An operation raises TypeError, LookupError or AttributeError only where Monty would. In doubt it hands over.
"""

import ast
import operator
import re
from collections.abc import Callable
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any

from rulewright.checks._expressions import prelude
from rulewright.checks._expressions.meter import Handover, Meter, Unrolled

Operation = Callable[..., Any]

_NUMBERS = (int, bool, Decimal)
_JSON = (str, list, dict, int, bool, Decimal, type(None))
_PLAIN_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{3}|\.\d{6})?)?(Z|[+-]\d\d:[0-5]\d)?)?", re.ASCII)
_PLAIN_NUMBER = re.compile(r"-?\d{1,50}(\.\d{1,50})?", re.ASCII)


def _linear(function: Operation) -> Operation:
    """For a function whose time and result grow no faster than its operands."""

    def metered(meter: Meter, /, *operands: Any, **options: Any) -> Any:
        for each in operands:
            meter.weigh(each)
        for each in options.values():
            meter.weigh(each)
        return function(*operands, **options)

    return metered


def _free(function: Operation) -> Operation:
    return lambda meter, *operands: function(*operands)


def _only(kinds: tuple[type, ...], function: Operation) -> Operation:
    def guarded(*operands: Any, **options: Any) -> Any:
        if not all(type(each) in kinds for each in operands):
            raise Handover
        return function(*operands, **options)

    return _linear(guarded)


def _on_text_like(pattern: re.Pattern[str], function: Operation) -> Operation:
    """The two interpreters may disagree about text that is not in the usual form."""

    def guarded(*operands: Any) -> Any:
        if any(type(each) is str and not pattern.fullmatch(each) for each in operands):
            raise Handover
        return function(*operands)

    return _only((str, int, Decimal, date, datetime), guarded)


def _equal(meter: Meter, left: Any, right: Any) -> bool:
    if type(left) is str and type(right) is str:
        if len(left) >= 64:
            meter.spend(len(left) >> 6)
        return left == right
    if left is not None and right is not None:
        meter.weigh(left)
        meter.weigh(right)
    return prelude._same(left, right)


def _among(meter: Meter, item: Any, whole: Any) -> bool:
    meter.weigh(item)
    kind = type(whole)
    if kind is str and type(item) is str:
        meter.spend(len(whole) * (len(item) + 16) >> 10)
    elif type(item) is str and (kind is list or kind is tuple):
        meter.spend(len(whole) * (len(item) + 64) >> 8)
    elif type(item) is not str or (kind is not dict and kind is not set):
        before = meter.fuel
        meter.weigh(whole)
        if type(item) in (list, tuple, dict, set):
            if kind is Unrolled:
                raise Handover
            meter.weigh(item)
            meter.spend((before - meter.fuel) * (len(whole) if kind in (list, tuple, set) else 1) >> 4)
    if kind is Unrolled and (type(item) is not str or dict in map(type, whole)):
        raise Handover
    return prelude._among(item, whole)


def _ordering(compare: Operation) -> Operation:
    def ordered(meter: Meter, left: Any, right: Any) -> Any:
        meter.weigh(left)
        meter.weigh(right)
        if type(left) is type(right) and type(left) in (list, tuple):
            raise Handover
        return compare(prelude._ordered(left, right), right)

    return ordered


def _multiply(meter: Meter, left: Any, right: Any) -> Any:
    meter.weigh(left)
    meter.weigh(right)
    if type(left) not in _NUMBERS or type(right) not in _NUMBERS:
        raise Handover  # Repeating a string or a list has no small bound.
    return left * right


def _power(left: Any, right: Any) -> Any:
    if type(right) is not int or not 0 < right <= 20:
        raise Handover
    return prelude._power(left, right)


def _round(number: Any, digits: Any = None) -> Any:
    if digits is not None and (type(digits) is not int or not 0 <= digits <= 50):
        raise Handover
    return round(number, digits)


def _duration(*days: Any, **units: Any) -> timedelta:
    if not all(type(each) in _NUMBERS for each in (*days, *units.values())):
        raise Handover  # Its sums would repeat a string or a list.
    return prelude.timedelta(*days, **units)


def _text(value: Any) -> str:
    if type(value) in (int, bool, str, Decimal, date, type(None)):
        return str(value)
    raise Handover


def _sum(meter: Meter, items: Any, start: Any = 0) -> Any:
    for each in meter.items(items, in_order=False):
        start = add_up(meter, start, each)
    return start


def add_up(meter: Meter, total: Any, item: Any) -> Any:
    if type(total) not in _NUMBERS or type(item) not in _NUMBERS:
        raise Handover
    meter.spend(1)
    meter.weigh(total)
    meter.weigh(item)
    return total + item


def _ranked(meter: Meter, items: list[Any], key: Callable[[Any], Any] | None) -> list[Any]:
    """What the items are ordered by, if that is all text, all numbers, or all dates of one kind."""
    ranks = items if key is None else [key(each) for each in items]
    kinds = set(map(type, ranks))
    if not (kinds <= {int, Decimal} or kinds in ({str}, {date}, {datetime}, {timedelta})):
        raise Handover
    for _ in range(1 + len(ranks).bit_length() // 4):
        meter.weigh(ranks)
    return ranks


def _extreme(choose: Operation) -> Operation:
    def chosen(meter: Meter, /, *operands: Any, key: Any = None, **fallback: Any) -> Any:
        if fallback and len(operands) > 1:
            raise Handover
        items = meter.items(operands[0]) if len(operands) == 1 else list(operands)
        if not items and fallback:
            return fallback["default"]
        ranks = _ranked(meter, items, key)
        return items[choose(range(len(items)), key=ranks.__getitem__)]

    return chosen


def _sorted(meter: Meter, items: Any, *, key: Any = None, reverse: Any = False) -> list[Any]:
    listed = meter.items(items, in_order=key is not None)
    ranks = _ranked(meter, listed, key)
    return [listed[index] for index in sorted(range(len(listed)), key=ranks.__getitem__, reverse=bool(reverse))]


def make_set(meter: Meter, items: Any = ()) -> set[Any]:
    members = meter.items(items, in_order=False)
    meter.spend(len(members))
    meter.keys(members)
    return set(members)


def _next(meter: Meter, items: Any, *default: Any) -> Any:
    if not items and not default:
        raise Handover
    return items[0] if items else default[0]


def _range(meter: Meter, *bounds: Any) -> Unrolled:
    if not all(type(each) is int and abs(each) < 1 << 31 for each in bounds):
        raise Handover
    numbers = range(*bounds)
    meter.spend(len(numbers))
    return Unrolled(numbers)


def _zip(meter: Meter, *sequences: Any) -> Unrolled:
    lists = [meter.items(each) for each in sequences]
    meter.spend(sum(map(len, lists)))
    return Unrolled(zip(*lists, strict=False))


def _enumerate(meter: Meter, items: Any) -> Unrolled:
    meter.spend(len(items))
    return Unrolled(enumerate(meter.items(items)))


def _reversed(meter: Meter, items: Any) -> Unrolled:
    if type(items) not in (list, tuple, str):
        raise Handover
    return Unrolled(reversed(meter.items(items)))


def _last(meter: Meter, /, *tools: Any, **arguments: Any) -> Any:
    meter.weigh(tools)
    meter.weigh(arguments)
    names = prelude._tool_names(tools)
    meter.spend(50 + 200 * sum(len(name) for name in names if "*" in name))
    return meter.source.last(names, arguments)


def _method(name: str, kinds: tuple[type, ...], operation: Operation) -> Operation:
    def call(meter: Meter, owner: Any, *operands: Any) -> Any:
        if type(owner) in kinds:
            return operation(meter, owner, *operands)
        if type(owner) in _JSON and not hasattr(owner, name):
            raise AttributeError(name)
        raise Handover

    return call


def _text_method(name: str) -> Operation:
    """These search one text for another, or make many small strings."""
    function = getattr(str, name)

    def metered(meter: Meter, owner: str, *operands: Any) -> Any:
        if not all(type(each) is str for each in operands):
            raise Handover
        meter.spend((len(owner) + 1) * (sum(map(len, operands)) + 8) >> 4)
        return function(owner, *operands)

    return _method(name, (str,), metered)


def _join(meter: Meter, separator: str, items: Any) -> str:
    pieces = meter.items(items)
    meter.weigh(pieces)
    meter.spend(len(pieces) * len(separator) >> 4)
    return separator.join(pieces)


def _get(meter: Meter, owner: dict[Any, Any], key: Any, default: Any = None) -> Any:
    meter.weigh(key)
    return owner.get(key, default)


def _view(name: str) -> Operation:
    def listed(meter: Meter, owner: dict[Any, Any]) -> Unrolled:
        meter.spend(len(owner))
        return Unrolled(getattr(owner, name)())

    return _method(name, (dict,), listed)


def _attribute(name: str, *kinds: type) -> Operation:
    return _method(name, kinds, _free(operator.attrgetter(name)))


def _simple_method(name: str, *kinds: type) -> Operation:
    return _method(name, kinds, _linear(lambda owner, *operands: getattr(owner, name)(*operands)))


def _combined(function: Operation) -> Operation:
    """An operator that also makes a set of two sets."""

    def metered(meter: Meter, left: Any, right: Any) -> Any:
        meter.weigh(left)
        meter.weigh(right)
        if type(left) is set and type(right) is set:
            meter.keys([*left, *right])
        elif function is not operator.sub:
            raise Handover
        return function(left, right)

    return metered


COMPARISONS: dict[type, Operation] = {
    ast.Eq: _equal,
    ast.NotEq: lambda meter, left, right: not _equal(meter, left, right),
    ast.In: _among,
    ast.NotIn: lambda meter, item, whole: not _among(meter, item, whole),
    ast.Is: _free(operator.is_),
    ast.IsNot: _free(operator.is_not),
    ast.Lt: _ordering(operator.lt),
    ast.LtE: _ordering(operator.le),
    ast.Gt: _ordering(operator.gt),
    ast.GtE: _ordering(operator.ge),
}
ARITHMETIC: dict[type, Operation] = {
    ast.Add: _linear(operator.add),
    ast.Sub: _combined(operator.sub),
    ast.Mult: _multiply,
    ast.Div: _only(_JSON, prelude._divide),
    ast.FloorDiv: _only(_NUMBERS, operator.floordiv),
    ast.Mod: _only(_NUMBERS, operator.mod),
    ast.Pow: _only((int, Decimal), _power),
    ast.BitAnd: _combined(operator.and_),
    ast.BitOr: _combined(operator.or_),
    ast.USub: _linear(operator.neg),
}

# Each function and method with the numbers of operands that it takes.
FUNCTIONS: dict[str, tuple[Operation, range]] = {
    "abs": (_linear(abs), range(1, 2)),
    "all": (lambda meter, items: all(meter.items(items, in_order=False)), range(1, 2)),
    "any": (lambda meter, items: any(meter.items(items, in_order=False)), range(1, 2)),
    "bool": (_free(bool), range(1, 2)),
    "cents": (_linear(prelude.cents), range(1, 2)),
    "date": (_only((int,), date), range(3, 4)),
    "datetime": (_only((int,), datetime), range(3, 7)),
    "days_between": (_on_text_like(_PLAIN_DATE, prelude.days_between), range(2, 3)),
    "Decimal": (_on_text_like(_PLAIN_NUMBER, Decimal), range(1, 2)),
    "enumerate": (_enumerate, range(1, 2)),
    "float": (_on_text_like(_PLAIN_NUMBER, Decimal), range(1, 2)),
    "int": (_on_text_like(_PLAIN_NUMBER, int), range(1, 2)),
    "is_number": (_free(prelude.is_number), range(1, 2)),
    "last": (_last, range(1, 2)),
    "len": (_free(len), range(1, 2)),
    "list": (Meter.items, range(1, 2)),
    "max": (_extreme(max), range(1, 100)),
    "min": (_extreme(min), range(1, 100)),
    "next": (_next, range(1, 3)),
    "range": (_range, range(1, 4)),
    "reversed": (_reversed, range(1, 2)),
    "round": (_only((int, Decimal), _round), range(1, 3)),
    "set": (make_set, range(2)),
    "sorted": (_sorted, range(1, 2)),
    "str": (_linear(_text), range(1, 2)),
    "sum": (_sum, range(1, 3)),
    "timedelta": (_linear(_duration), range(2)),
    "to_date": (_on_text_like(_PLAIN_DATE, prelude.to_date), range(1, 2)),
    "to_datetime": (_on_text_like(_PLAIN_DATE, prelude.to_datetime), range(1, 2)),
    "tuple": (lambda meter, items: tuple(meter.items(items)), range(1, 2)),
    "zip": (_zip, range(1, 10)),
}
KEYWORDS: dict[str, set[str]] = {
    "datetime": {"tzinfo"},
    "max": {"key", "default"},
    "min": {"key", "default"},
    "sorted": {"key", "reverse"},
    "timedelta": {"days", "seconds", "milliseconds", "minutes", "hours", "weeks"},
}
METHODS: dict[str, tuple[Operation, range]] = {
    "date": (_simple_method("date", datetime), range(1)),
    "get": (_method("get", (dict,), _get), range(1, 3)),
    "join": (_method("join", (str,), _join), range(1, 2)),
    "replace": (_text_method("replace"), range(2, 3)),
    "total_seconds": (_simple_method("total_seconds", timedelta), range(1)),
    "weekday": (_simple_method("weekday", date, datetime), range(1)),
}
for _name in ("keys", "values", "items"):
    METHODS[_name] = (_view(_name), range(1))
for _name in ("lower", "upper", "casefold", "isdigit", "isalpha", "isalnum"):
    METHODS[_name] = (_simple_method(_name, str), range(1))
for _name in ("startswith", "endswith", "removeprefix", "removesuffix"):
    METHODS[_name] = (_simple_method(_name, str), range(1, 2))
for _name in ("split", "strip", "lstrip", "rstrip"):
    METHODS[_name] = (_text_method(_name), range(2))
for _name in ("count", "find", "partition", "rpartition"):
    METHODS[_name] = (_text_method(_name), range(1, 2))

ATTRIBUTES: dict[str, Operation] = {
    **{name: _attribute(name, date, datetime) for name in ("year", "month", "day")},
    **{name: _attribute(name, datetime) for name in ("hour", "minute")},
    **{name: _attribute(name, timedelta) for name in ("days", "seconds")},
}
TYPES = {"bool": bool, "dict": dict, "int": int, "float": Decimal, "Decimal": Decimal, "list": list, "str": str}
UNROLLING = frozenset(["enumerate", "range", "reversed", "zip", "keys", "values", "items"])
CONSUMING = frozenset(["all", "any", "enumerate", "join", "list", "max", "min", "set", "sorted", "sum", "tuple", "zip"])
