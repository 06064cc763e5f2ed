"""Giving a call that has not run yet its place in the history."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from rulewright._core import strictjson
from rulewright._core.data import NotData, to_data
from rulewright._core.errors import RulewrightError
from rulewright._core.finding import Finding, Reject
from rulewright._core.history import Call
from rulewright._core.result import Result
from rulewright._core.trace import Step, Trace
from rulewright._runtime.rule_runner import fault
from rulewright.traces._lost_answers import HistoryOfCalls

REPEATED_ID = fault(
    "call.repeated_id", "abstain", Finding("Another call has the same id, so their results cannot be told apart.")
)


def read_arguments(name: object, arguments: Any) -> Any:
    """The arguments as a log would hold them: a JSON object, or else the text that is none, which no rule passes."""
    if not isinstance(name, str) or not name:
        raise RulewrightError(f"A tool's name is a string that is not empty, not {name!r}.", code="call.name")
    if arguments is None or arguments == "":
        return {}  # As models spell the arguments of a tool that has none.
    try:
        text = arguments if isinstance(arguments, str) else strictjson.dump(to_data(arguments))
    except NotData as unfit:
        message = f"The arguments of {name} hold {unfit.what}."
        raise RulewrightError(message, code="call.arguments", hint=unfit.hint) from None
    try:
        parsed = strictjson.parse(text)
    except Reject:
        return text
    return parsed if isinstance(parsed, dict) else text


def is_pending(step: Step) -> bool:
    if step.kind != "tool":
        return False
    return not step.answered or (step.result is None and step.error is None and step.end is None)


def last_turn(steps: Sequence[Step]) -> range:
    """The places of the steps after the last message or turn of the model, and of that turn's own calls."""
    start = len(steps)
    while start and steps[start - 1].kind not in ("user", "model"):
        start -= 1
    return range(start, len(steps))


def find_pending(steps: Sequence[Step], places: Sequence[int], name: str, arguments: Any, id: str | None) -> int | None:
    """The unanswered call among `places` that this one is. Of equal calls it is the last, which sees the others."""
    pending = [place for place in places if is_pending(steps[place])]
    by_id = [place for place in pending if id is not None and steps[place].call_id == id]
    if by_id:
        return by_id[-1]
    wanted = strictjson.identity(arguments)
    for place in reversed(pending):
        step = steps[place]
        is_another = id is not None and step.call_id is not None
        if step.name == name and not is_another and strictjson.identity(step.arguments) == wanted:
            return place
    return None


def place_call(trace: Trace, name: str, arguments: Any, id: str | None) -> tuple[Call, tuple[Result, ...]]:
    """The call in a history that ends with it, and the faults of its id."""
    steps = trace.steps
    turn = last_turn(steps)
    place = find_pending(steps, turn, name, arguments, id)
    if place is None:
        place = len(steps)
        step = Step(kind="tool", name=name, arguments=arguments, call_id=id, answered=False)
    else:
        # What is judged is what will run, whatever the history says under that id.
        step = replace(steps[place], name=name, arguments=arguments, answered=False)
    is_repeated = id is not None and any(steps[other].call_id == id for other in turn if other != place)
    return ending_with(trace, place, step), (REPEATED_ID,) if is_repeated else ()


def ending_with(trace: Trace, place: int, step: Step) -> Call:
    """`step` as the call at `place` of the trace, which is cut there."""
    return Call(HistoryOfCalls((*trace.steps[:place], step), trace.gaps), place, step)


def trace_through(trace: Trace, call: Call) -> Trace:
    """The trace up to and including `call`."""
    steps = (*call.history.steps[: call.place], call.step)
    gaps = tuple(gap for gap in call.history.gaps if gap.step <= call.place)
    return replace(trace, steps=steps, gaps=gaps)
