"""The closures that an expression is built from. They mirror the stateful helpers of the prelude."""

from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from rulewright.checks._expressions import prelude
from rulewright.checks._expressions.meter import Calls, Closure, Fault, Handover, Meter
from rulewright.checks._expressions.operations import Operation, add_up
from rulewright.checks._expressions.sieve import Match, sifted

_UNSUITED = (TypeError, LookupError, AttributeError)
_ALREADY_SETTLED = frozenset([bool, int, list, type(None)])

Selector = Callable[[Meter], tuple[Calls, bool]]
"""Gives some calls, and whether they were chosen by all that the loop's narrowing names."""


class LoopClause(NamedTuple):
    """One `for` of a comprehension, with its conditions."""

    items: Closure
    selection: Selector | None
    target: int | list[int]
    conditions: list[Closure]
    matches: list[Match]
    cost: int
    """The fuel for each item."""


def constant(value: Any) -> Closure:
    return lambda meter: value


def variable(slot: int) -> Closure:
    def read(meter: Meter) -> Any:
        try:
            return meter.variables[slot]
        except KeyError:
            raise Handover from None

    return read


def assignment(slot: int, closure: Closure) -> Closure:
    def assign(meter: Meter) -> Any:
        value = meter.variables[slot] = closure(meter)
        return value

    return assign


def watched(site: int, closure: Closure) -> Closure:
    def watch(meter: Meter) -> Any:
        value = closure(meter)
        meter.seen.append((site, value))
        return value

    return watch


def step(site: int, operation: Operation, operands: Sequence[Closure]) -> Closure:
    def apply(meter: Meter) -> Any:
        values = [each(meter) for each in operands]
        try:
            result = operation(meter, *values)
            if type(result) in _ALREADY_SETTLED:
                return result
            if type(result) is str and not result.isascii():
                # Composing a run of accents takes quadratic time.
                meter.spend(len(result) ** 2 >> 12)
            return prelude._settled(result)
        except _UNSUITED as error:
            raise Fault(site, error, values) from None

    return apply


def item(site: int, holder: Closure, key: Closure) -> Closure:
    def look_up(meter: Meter) -> Any:
        whole = holder(meter)
        index = key(meter)
        meter.weigh(index)
        try:
            value = whole[index]
            return prelude._readable(value) if type(value) is dict else value
        except _UNSUITED as error:
            raise Fault(site, error, (whole, index)) from None

    return look_up


def field(site: int, holder: Closure, key: str) -> Closure:
    """`item`, for a key that the expression spells out. Most of a policy is made of these."""

    def look_up(meter: Meter) -> Any:
        whole = holder(meter)
        try:
            value = whole[key]
            return prelude._readable(value) if type(value) is dict else value
        except _UNSUITED as error:
            raise Fault(site, error, (whole, key)) from None

    return look_up


def sliced(holder: Closure, bounds: Sequence[Closure]) -> Closure:
    def cut(meter: Meter) -> Any:
        whole = holder(meter)
        limits = [each(meter) for each in bounds]
        if type(whole) not in (str, list, tuple) or not all(each is None or type(each) is int for each in limits):
            raise Handover
        meter.spend(len(range(len(whole))[slice(*limits)]) >> 2)
        return whole[slice(*limits)]

    return cut


def chain(links: Sequence[tuple[int, Operation]], operands: Sequence[Closure]) -> Closure:
    first = operands[0]
    rest = [(site, compare, operand) for (site, compare), operand in zip(links, operands[1:], strict=True)]

    def holds(meter: Meter) -> bool:
        left = first(meter)
        for site, compare, operand in rest:
            right = operand(meter)
            try:
                if not compare(meter, left, right):
                    return False
            except _UNSUITED as error:
                raise Fault(site, error, (left, right)) from None
            left = right
        return True

    return holds


def short_circuit(stops_at: bool, operands: Sequence[Closure]) -> Closure:
    def decide(meter: Meter) -> Any:
        for operand in operands:
            value = operand(meter)
            if bool(value) is stops_at:
                break
        return value

    return decide


def refusing_bools(operation: Operation, fields: Sequence[int]) -> Operation:
    def checked(meter: Meter, *operands: Any) -> Any:
        for index in fields:
            prelude._not_bool(operands[index])
        return operation(meter, *operands)

    return checked if fields else operation


def with_keywords(operation: Operation, names: Sequence[str]) -> Operation:
    """An operation whose last operands are passed under `names`."""
    count = len(names)
    return lambda meter, *values: operation(meter, *values[:-count], **dict(zip(names, values[-count:], strict=True)))


def key_function(slot: int, cost: int, body: Closure) -> Closure:
    def bound(meter: Meter) -> Callable[[Any], Any]:
        def key(value: Any) -> Any:
            meter.spend(cost)
            meter.variables[slot] = value
            return body(meter)

        return key

    return bound


def listed(closures: Sequence[Closure]) -> Closure:
    return lambda meter: [each(meter) for each in closures]


def collected(collect: Operation, items: Closure) -> Closure:
    def build(meter: Meter) -> Any:
        values = items(meter)
        try:
            return collect(meter, values)
        except TypeError:
            raise Handover from None

    return build


def make_dict(meter: Meter, pairs: list[list[Any]]) -> dict[Any, Any]:
    meter.keys(key for key, _ in pairs)
    return dict(pairs)


def items_of(site: int, source: Closure, *, refuses_text: bool) -> Closure:
    def items(meter: Meter) -> Any:
        whole = source(meter)
        if type(whole) is list:
            return whole
        if isinstance(whole, set | frozenset):
            raise Handover  # Monty keeps a set in the order it was built.
        try:
            return prelude._items(whole) if refuses_text else iter(whole)
        except TypeError as error:
            raise Fault(site, error, (whole,)) from None

    return items


def selected_calls(tools: tuple[str, ...], argument: str | None, equals: Closure | None) -> Selector:
    def select(meter: Meter) -> tuple[Calls, bool]:
        meter.spend(50)
        if equals is None:
            return meter.source.calls(tools), True
        value = meter.look_ahead(equals)
        if type(value) not in (str, int, Decimal):
            return meter.source.calls(tools), False
        meter.weigh(value)
        return meter.source.calls(tools, argument, value), True

    return select


def entries_of(selection: Selector) -> Closure:
    return lambda meter: selection(meter)[0].entries


def comprehension(clauses: Sequence[LoopClause], element: Closure) -> Closure:
    return lambda meter: [element(meter) for _ in _rounds(meter, clauses)]


def quantifier(stops_at: bool, site: int | None, clauses: Sequence[LoopClause], element: Closure) -> Closure:
    def decide(meter: Meter) -> bool:
        seen = meter.seen
        first = current = len(seen)
        loop: list[Any] = [site, -1]

        def begin_item(index: int) -> None:
            nonlocal current
            del seen[first + 6 :]
            current = len(seen)
            loop[1] = index

        meter.loops.append(loop)
        answer = not stops_at
        for _ in _rounds(meter, clauses, begin_item):
            if bool(element(meter)) is stops_at:
                seen[first:current] = [(site, loop[1])]
                answer = stops_at
                break
        meter.loops.pop()
        return answer

    return decide


def running_total(clauses: Sequence[LoopClause], element: Closure) -> Closure:
    """A sum over earlier calls, which goes on from where the last decision left it."""
    (clause,) = clauses

    def total(meter: Meter) -> Any:
        assert clause.selection is not None
        calls, is_exact = clause.selection(meter)
        totals = calls.totals.setdefault(total, [0]) if is_exact else [0]
        for entry in calls.entries[len(totals) - 1 :]:
            so_far = totals[-1]
            if _admits(meter, clause, entry):
                so_far = add_up(meter, so_far, element(meter))
            totals.append(so_far)
        return totals[-1]

    return total


def counted(element: Closure) -> Closure:
    """One for each item of a list whose length is all that is read. The item may still turn out to be missing."""

    def one(meter: Meter) -> int:
        element(meter)
        return 1

    return one


def _rounds(
    meter: Meter, clauses: Sequence[LoopClause], begin_item: Callable[[int], None] | None = None
) -> Iterator[None]:
    """Yields each time that the variables hold values which meet the conditions."""
    clause = clauses[0]
    inner = clauses[1:]
    for index, value in sifted(meter, clause.items(meter), clause.matches):
        if begin_item:
            begin_item(index)
        if not _admits(meter, clause, value):
            continue
        if inner:
            yield from _rounds(meter, inner, begin_item)
        else:
            yield None


def _admits(meter: Meter, clause: LoopClause, value: Any) -> bool:
    meter.spend(clause.cost)
    if isinstance(clause.target, int):
        meter.variables[clause.target] = value
    elif type(value) in (list, tuple) and len(value) == len(clause.target):
        meter.variables.update(zip(clause.target, value, strict=True))
    else:
        raise Handover
    for condition in clause.conditions:  # noqa: SIM110 - a generator would double the cost of a short loop
        if not condition(meter):
            return False
    return True
