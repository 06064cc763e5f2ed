"""The budget of an expression that runs in this process. Work is paid for before it is done."""

from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from typing import Any, Protocol

FUEL = 200_000
"""A unit is one part of an expression, one item of a container or 16 characters."""

_LARGEST_INTEGER = 10**100
_MOST_DIGITS = 200
# Python's hash of a number is easily made to collide, which would make building a set quadratic.
_MOST_KEYS_THAT_ARE_NOT_TEXT = 64
_SMALL = frozenset([type(None), bool, date, datetime, timedelta, timezone])


class Handover(Exception):
    """Monty has to run this expression: it is not supported here, or it costs too much."""


class Fault(Exception):
    """An operation did not suit its operands."""

    def __init__(self, site: int, error: Exception, operands: Sequence[Any]) -> None:
        self.site = site
        self.error = error
        self.operands = operands


class Unrolled(list[Any]):
    """The items of a generator, a range or a view of a dict. It exists only as the operand of what consumes it."""


class Calls(Protocol):
    """Some of the earlier calls."""

    entries: list[Any]
    totals: dict[object, list[Any]]
    """For each sum that depends on the calls alone, its value after each entry so far."""


class ValueOrigin(Protocol):
    """Where an expression gets what is computed on demand."""

    def name(self, name: str) -> Any: ...
    def last(self, tools: tuple[str, ...], arguments: dict[str, Any]) -> Any: ...
    def calls(self, tools: tuple[str, ...], argument: str | None = None, value: Any = None) -> Calls: ...


class Meter:
    """One run of an expression: its fuel, its variables, and the values that a failure would show."""

    __slots__ = ("fuel", "inputs", "loops", "seen", "source", "variables")

    def __init__(self, inputs: dict[str, Any], source: ValueOrigin) -> None:
        self.fuel = FUEL
        self.inputs = inputs
        self.source = source
        self.variables: dict[int, Any] = {}
        self.seen: list[tuple[int | None, Any]] = []
        self.loops: list[list[Any]] = []
        """The site and the index of each `all` or `any` that is under way."""

    def spend(self, units: int) -> None:
        self.fuel -= units
        if self.fuel < 0:
            raise Handover

    def look_ahead(self, closure: "Closure") -> Any:
        """A value that a loop will compare with, or None. If it cannot be had, the loop meets that in its own time."""
        seen = len(self.seen)
        loops = len(self.loops)
        try:
            return closure(self)
        except Exception:
            return None
        finally:
            del self.seen[seen:], self.loops[loops:]

    def weigh(self, value: Any) -> None:
        """Pay for reading all of a value. Anything but plain data with numbers of everyday size is handed over."""
        kind = type(value)
        if kind is str:
            self.fuel -= len(value) >> 4
        elif kind is int:
            if not -_LARGEST_INTEGER < value < _LARGEST_INTEGER:
                raise Handover
        elif kind is Decimal:
            if not value.is_finite() or abs(value.adjusted()) > 100 or len(str(value)) > _MOST_DIGITS:
                raise Handover
        elif kind is list or kind is tuple or kind is set or kind is Unrolled:
            self.spend(len(value))
            for item in value:
                self.weigh(item)
        elif kind is dict:
            self.spend(2 * len(value))
            for key, item in value.items():
                self.weigh(key)
                self.weigh(item)
        elif kind not in _SMALL:
            raise Handover
        if self.fuel < 0:
            raise Handover

    def items(self, value: Any, *, in_order: bool = True) -> list[Any]:
        """Pay for a list of the items of a value. Raises TypeError if it has none."""
        if in_order and isinstance(value, set | frozenset):
            raise Handover  # Monty keeps a set in the order it was built.
        self.spend(len(value) * 2 if type(value) is str else len(value) >> 2)
        return list(value)

    def keys(self, keys: Iterable[Any]) -> None:
        """Pay for putting these in a set or a dict."""
        others = 0
        for key in keys:
            self.weigh(key)
            others += type(key) is not str
        if others > _MOST_KEYS_THAT_ARE_NOT_TEXT:
            raise Handover


Closure = Callable[[Meter], Any]
