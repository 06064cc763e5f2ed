"""The order of tool calls."""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest
from typing import Annotated, Any, Literal

import msgspec

from rulewright._core.finding import Abstain, Finding
from rulewright._core.parameters import Text, bad_parameter, doc
from rulewright._core.subject import Subject
from rulewright.checks._trajectory.calls import never_called
from rulewright.checks._trajectory.differences import has_arguments, mismatches, nearest_mismatches
from rulewright.checks._trajectory.steps import Numbered, TrajectoryCheck, at_step, calls_of, shown

Order = Literal["strict", "in_order", "any"]


class Expected(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A call that must be made. Without `arguments`, any will do."""

    name: Text
    arguments: dict[str, Any] | None = None

    def __str__(self) -> str:
        return f"{self.name} with {shown(self.arguments)}" if self.arguments else self.name


@dataclass(frozen=True, kw_only=True)
class ToolOrder(TrajectoryCheck):
    """Require each tool to be called, and to be first called before the next one is."""

    kind = "trajectory.tool_order"
    example = {"tools": ["get_order", "refund"]}
    tools: Annotated[tuple[Text, ...], doc("Two or more tools, in the order of their first calls.")]

    def validate(self) -> None:
        if len(self.tools) < 2 or len(set(self.tools)) < len(self.tools):
            raise bad_parameter("An order needs two or more tools, each once.", "Use trajectory.tool_sequence.")

    def run(self, subject: Subject) -> Iterator[Finding]:
        first = {step.name: index for index, step in reversed(list(calls_of(subject, self.tools)))}
        yield from (never_called(subject, tool) for tool in self.tools if tool not in first)
        for earlier, later in pairwise(tool for tool in self.tools if tool in first):
            if first[later] < first[earlier]:
                message = f"{later} was called before {earlier} (step {first[earlier]})."
                yield at_step(first[later], message, f"Call {earlier} first.", "order")


@dataclass(frozen=True, kw_only=True)
class ToolSequence(TrajectoryCheck):
    """Require a list of calls, each matched by a call of its own.

    With `strict`, the calls are exactly these, in this order. With `in_order`, others may come between them. With
    `any`, they may also come in any order.
    """

    kind = "trajectory.tool_sequence"
    positional = ("calls", "order")
    example = {"calls": ["get_order", "refund"]}
    calls: Annotated[tuple[Text | Expected, ...] | None, doc("Tool names, or {name, arguments}.")] = None
    order: Annotated[Order, doc("How closely the trace must follow the list.")] = "strict"
    from_context: Annotated[Text | None, doc("Take the list from this key of each trace's context instead.")] = None
    allow_extra: Annotated[bool, doc("Whether `in_order` and `any` allow calls that are not listed.")] = True
    exact_arguments: Annotated[bool, doc("Forbid arguments beyond those listed.")] = False
    ignore: Annotated[tuple[Text, ...], doc("Tools to leave out of both the list and the trace.")] = ()

    def validate(self) -> None:
        if (self.calls is None) == (self.from_context is None):
            raise bad_parameter(f'{self.kind} needs either "calls" or "from_context".')
        if self.calls is not None and not self._listed(self.calls) and self.order != "strict" and self.allow_extra:
            raise bad_parameter("The list of calls is empty, so the rule would check nothing.")

    def run(self, subject: Subject) -> Iterator[Finding]:
        made = [call for call in calls_of(subject) if call[1].name not in self.ignore]
        wanted = self._listed(self._from(subject.context) if self.calls is None else self.calls)
        if self.order == "strict":
            yield from self._strictly(wanted, made)
            return
        pairs = self._in_order(wanted, made) if self.order == "in_order" else self._in_any_order(wanted, made)
        spare = [call for at, call in enumerate(made) if at not in pairs]
        matched = set(pairs.values())
        for number, expected in enumerate(wanted):
            if number not in matched:
                yield from self._unmatched(number, expected, spare)
        if not self.allow_extra:
            yield from map(_unexpected, spare)

    def _listed(self, calls: Sequence[str | Expected]) -> list[Expected]:
        listed = (Expected(each) if isinstance(each, str) else each for each in calls)
        return [each for each in listed if each.name not in self.ignore]

    def _from(self, context: Mapping[str, Any]) -> list[str | Expected]:
        try:
            return msgspec.convert(context[str(self.from_context)], list[str | Expected])
        except KeyError:
            raise Abstain(f'The context has no "{self.from_context}" with the expected calls.') from None
        except msgspec.ValidationError as error:
            raise Abstain(f'The context\'s "{self.from_context}" is not a list of calls: {error}.') from None

    def _fits(self, expected: Expected, call: Numbered) -> bool:
        return call[1].name == expected.name and has_arguments(call, expected.arguments, self.exact_arguments)

    def _strictly(self, wanted: list[Expected], made: list[Numbered]) -> Iterator[Finding]:
        """Stops at the first wrong tool, since everything after it is out of step."""
        for number, (expected, call) in enumerate(zip_longest(wanted, made)):
            if call is None:
                yield _missing(number, expected)
            elif expected is None:
                yield _unexpected(call)
            elif call[1].name != expected.name:
                message = f"{call[1].name} was called where {expected.name} must be."
                yield at_step(call[0], message, f"Call {expected} at this point.", "order")
                return
            else:
                yield from mismatches(call, expected.arguments, self.exact_arguments)

    def _in_order(self, wanted: list[Expected], made: list[Numbered]) -> dict[int, int]:
        """For each call that is matched, its number in `wanted`. The earliest fit is always the best."""
        pairs = {}
        start = 0
        for number, expected in enumerate(wanted):
            at = next((at for at in range(start, len(made)) if self._fits(expected, made[at])), None)
            if at is not None:
                pairs[at], start = number, at + 1
        return pairs

    def _in_any_order(self, wanted: list[Expected], made: list[Numbered]) -> dict[int, int]:
        """A maximum matching: a loose expectation must not use up the only call that fits a precise one."""
        free: defaultdict[str, dict[int, None]] = defaultdict(dict)
        for at, (_, step) in enumerate(made):
            free[step.name][at] = None
        pairs: dict[int, int] = {}
        for number, expected in enumerate(wanted):
            # Each path lists the matches that would change, the last expectation on it still needing a call.
            paths: deque[tuple[int, dict[int, int]]] = deque([(number, {})])
            tried: set[int] = set()
            while paths:
                needy, moves = paths.popleft()
                spare = next((at for at in free[expected.name] if self._fits(wanted[needy], made[at])), None)
                if spare is not None:
                    pairs |= {**moves, spare: needy}
                    del free[expected.name][spare]
                    break
                for at, holder in pairs.items():
                    if at not in tried and self._fits(wanted[needy], made[at]):
                        tried.add(at)
                        paths.append((holder, {**moves, at: needy}))
        return pairs

    def _unmatched(self, number: int, expected: Expected, spare: list[Numbered]) -> list[Finding]:
        same_tool = [call for call in spare if call[1].name == expected.name]
        if early := next((call for call in same_tool if self._fits(expected, call)), None):
            spare.remove(early)
            message = f"{expected.name} was called too early: it is number {number + 1} of the expected calls."
            return [at_step(early[0], message, "Make the calls in the expected order.", "order")]
        if same_tool:
            return nearest_mismatches(same_tool, expected.arguments, self.exact_arguments)
        return [_missing(number, expected)]


def _missing(number: int, expected: Expected) -> Finding:
    return Finding(f"Expected call {number + 1}, {expected}, was not made.", f"Call {expected.name}.", label="missing")


def _unexpected(call: Numbered) -> Finding:
    return at_step(call[0], f"This call of {call[1].name} was not expected.", "Leave it out.", "unexpected")
