"""The inputs that an expression names, taken from the subject."""

from collections.abc import Mapping
from typing import Any

from rulewright._core.data import NotData
from rulewright._core.finding import Abstain, Finding, Reject
from rulewright._core.history import Call, History
from rulewright._core.subject import Subject
from rulewright._core.values import plain, plain_fields
from rulewright.checks._expressions.exact import to_exact


def read_input(subject: Subject, name: str, keys: frozenset[str] | None) -> Any:
    """`keys` are all that the expression asks of it, if that is known. The rest need not be data."""
    if name == "trace":
        return _trace(subject, keys)
    value = getattr(subject, name)
    if name == "input" and value is None:
        raise Abstain("The expression reads the input, and there is none. Pass one with input=.")
    if keys is not None and isinstance(value, Mapping):
        value = dict(_asked_for(value, keys))
    if name == "references":
        value = {id: reference.data for id, reference in value.items()}
    return _exact(value, name)


def read_output(subject: Subject) -> Any:
    try:
        return to_exact(subject.json)
    except NotData as unfit:
        raise Reject(Finding(f"The JSON holds {unfit.what}.", "Give each key once.", label="duplicate_key")) from None


def _asked_for(whole: Mapping[Any, Any], keys: frozenset[str]) -> list[tuple[Any, Any]]:
    if all(key.isascii() for key in keys):
        return [(key, whole[key]) for key in keys if key in whole]
    return [(key, whole[key]) for key in whole if isinstance(key, str) and to_exact(key) in keys]


def _exact(value: Any, name: str) -> Any:
    try:
        return to_exact(value)
    except NotData as unfit:
        raise Abstain(f"What the expression reads of the {name} holds {unfit.what}.") from None


def _trace(subject: Subject, keys: frozenset[str] | None) -> dict[str, Any]:
    trace = subject.trace
    if trace is None:
        raise Abstain("The expression reads the trace, and there is none. Pass one with trace=.")
    seen = {}
    for name in ("id", "input", "output", "context"):
        if keys is None or name in keys:
            seen[name] = _exact(plain(getattr(trace, name)), "trace")
    if keys is None or keys & {"steps", "tool_calls"}:
        seen["steps"] = subject.view(_steps)
        seen["tool_calls"] = [step for step in seen["steps"] if step["kind"] == "tool"]
    return seen


def _steps(subject: Subject) -> list[dict[str, Any]]:
    assert subject.trace is not None
    if subject.call is None:
        for gap in subject.trace.gaps:
            if gap.hides - {"usage"}:
                raise Abstain(gap.reason)
        return [_exact(plain_fields(step), "trace") for step in subject.trace.steps]
    subject.call.require("calls", "results", "replies", "user")
    return [_step_as_seen(subject, subject.call, place) for place in range(subject.call.place)]


def _step_as_seen(subject: Subject, call: Call, place: int) -> dict[str, Any]:
    """A step that can no longer change is converted once for all the calls after it."""
    assert subject.trace is not None
    step = call.history.steps[place]
    if step.kind == "tool" and not call.saw_answer(step):
        return dict(_exact(plain_fields(subject.trace.steps[place]), "trace"))
    known = call.history.memo(_converted_steps)
    if place not in known:
        known[place] = _exact(plain_fields(step), "trace")
    return known[place]


def _converted_steps(history: History) -> dict[int, dict[str, Any]]:
    return {}
