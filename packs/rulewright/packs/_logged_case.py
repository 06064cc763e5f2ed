"""A pack's case from a logged conversation."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from rulewright._core import strictjson
from rulewright._core.context import Context, as_context
from rulewright._core.data import to_data
from rulewright._core.errors import RulewrightError, suggest
from rulewright._core.finding import Reject
from rulewright._core.trace import Step, Trace
from rulewright._core.values import plain, plain_fields
from rulewright._core.verdict import Verdict
from rulewright.packs._assembly import assemble
from rulewright.packs._cases import mismatches, run_case
from rulewright.packs._loader import permitted_host
from rulewright.packs._pack import Pack
from rulewright.packs._source import Case, Expectation
from rulewright.packs._stand_ins import StandIns
from rulewright.traces._literals import read_literal
from rulewright.traces._loader import load_traces

_DETECTORS = ("text.pii_free", "text.secret_free", "text.forbidden_terms")
_CONTENT = ("text", "arguments", "result", "error")
_BLANK_STEP = plain_fields(Step(kind="span"))


@dataclass(frozen=True)
class LoggedCase:
    fields: dict[str, Any]
    """The case, as pack.yaml has it."""
    masked: int
    warnings: list[str]


def find_trace(log: Path, id: str | None) -> Trace:
    """The conversation of that id, or the only one."""
    unreadable: list[RulewrightError] = []
    ids = []
    found: list[Trace] = []
    for trace in load_traces(log, on_error=unreadable.append):
        ids.append(trace.id or "")
        if id is None or trace.id == id:
            found = [*found[:1], trace]
    if len(found) == 1 and (id is not None or not unreadable):
        return found[0]
    if unreadable and len(found) < 2:
        raise unreadable[0]
    if id is None and found:
        message = f"The log has {len(ids):,} conversations."
        hint = f"Name one with --id, as in: --id {ids[0]}"
    elif found:
        message = f'Several conversations have the id "{id}".'
        hint = "Copy the one that you mean into a file of its own."
    else:
        message = "The log has no conversation." if id is None else f'No conversation has the id "{id}".'
        hint = suggest(id, ids)
    raise RulewrightError(message, code="usage", where=str(log), hint=hint)


def logged_case(
    pack: Pack,
    trace: Trace,
    *,
    step: int | None,
    expect: Expectation | None,
    name: str | None,
    hidden: Sequence[str],
    context: Context,
    params: Mapping[str, Any],
    allow_code: bool,
) -> LoggedCase:
    """A case about the whole of `trace`, or about the call at `step`. By default it expects what the pack says now."""
    host = permitted_host(pack, allow_code=allow_code, offline=True)
    rubric = assemble(pack, params, host)
    original = _content(trace, step, {**as_context(context), **trace.context})
    detectors = [rule.check for rule in rubric.rules if rule.check.kind in _DETECTORS]
    # The whole conversation is searched, since a later result may show that an earlier word was a name.
    stand_ins = StandIns(list(_private_parts(_content(trace, None, original.get("context", {})))), hidden, detectors)
    title = f"{trace.id or 'a logged conversation'}{'' if step is None else f', step {step}'}"
    head: dict[str, Any] = {"name": name or StandIns(title, (), ()).apply(stand_ins.apply(title))}
    if params:
        head["params"] = _as_json(params)
    content = _masked(original, stand_ins)

    def decide(fields: dict[str, Any]) -> tuple[Case, Verdict]:
        case = msgspec.convert(head | fields, Case)
        return case, run_case(pack, case, rubric, host)

    before = _said(decide(original)[1], step)
    after = _said(decide(content)[1], step)
    warnings = []
    if before != after:
        warnings.append(
            f"Masking changed the verdict from {_in_words(before)} to {_in_words(after)}. Put made-up values in."
        )
    expected = after if expect is None else {"expect": expect}
    if any(mismatches(*decide(content | expected))):
        warnings.append(f"The case fails for now, because the pack says {_in_words(after)}.")
    return LoggedCase(head | expected | content, len(stand_ins), warnings)


def _content(trace: Trace, step: int | None, context: Mapping[str, Any]) -> dict[str, Any]:
    content = {"context": _as_json(context)} if context else {}
    if step is None:
        return content | {"trace": _record(trace)}
    calls = {place: each for place, each in enumerate(trace.steps) if each.kind == "tool"}
    if step not in calls:
        hint = f"Its calls are: {', '.join(f'{place} ({each.name})' for place, each in calls.items()) or 'none'}."
        raise RulewrightError(f"Step {step} is not a tool call.", code="usage", hint=hint)
    call = calls[step]
    if call.arguments is None:
        raise RulewrightError(f"The log does not have the arguments of {call.name}.", code="usage")
    earlier = [_as_seen_by(call, each, trace) for each in trace.steps[:step]]
    gaps = tuple(gap for gap in trace.gaps if gap.step <= step)
    if earlier or gaps:
        content["history"] = _record(Trace(steps=tuple(earlier), gaps=gaps))
    named = {"id": call.call_id} if call.call_id else {}
    return content | {"call": {"name": call.name, "arguments": _as_json(call.arguments), **named}}


def _as_seen_by(call: Step, earlier: Step, trace: Trace) -> Step:
    """A call of the same turn had no result yet."""
    if earlier.kind != "tool" or earlier.parent is None or earlier.parent != call.parent:
        return earlier
    is_turn = any(each.id == call.parent and each.kind == "model" for each in trace.steps)
    return replace(earlier, result=None, error=None, end=None, answered=False) if is_turn else earlier


def _record(trace: Trace) -> dict[str, Any]:
    """Our own log format, which holds all that a rule can read, without the fields that say nothing."""
    parents = {step.parent for step in trace.steps}
    steps = []
    for step in trace.steps:
        fields = plain_fields(step) | {name: _as_json(getattr(step, name)) for name in _CONTENT}
        fields["result"] = _parsed(fields["result"])
        kept = {name: value for name, value in fields.items() if name == "kind" or value != _BLANK_STEP[name]}
        if step.id not in parents:
            kept.pop("id", None)
        steps.append(kept)
    whole = {"input": _as_json(trace.input), "output": trace.output, "gaps": plain(trace.gaps) or None}
    return {name: value for name, value in whole.items() if value is not None} | {"steps": steps}


def _parsed(result: Any) -> Any:
    """A result that is data in a text is masked by its fields, and is easier to read."""
    if not isinstance(result, str) or not result.lstrip().startswith(("{", "[")):
        return result
    try:
        return _as_json(strictjson.parse(result))
    except Reject:
        data = read_literal(result)
        return _as_json(data) if isinstance(data, dict | list) else result


def _as_json(value: Any) -> Any:
    return json.loads(strictjson.dump(to_data(value, "record")))


def _private_parts(content: dict[str, Any]) -> Iterator[Any]:
    record = content["trace"]
    yield from (content.get("context"), record.get("input"), record.get("output"))
    yield from (step.get(name) for step in record["steps"] for name in _CONTENT)


def _masked(content: dict[str, Any], stand_ins: StandIns) -> dict[str, Any]:
    """Tools' names and the record's own keys stay as they are."""

    def within(fields: dict[str, Any], names: Sequence[str]) -> dict[str, Any]:
        return {name: stand_ins.apply(value) if name in names else value for name, value in fields.items()}

    masked = within(content, ["context"])
    for key in content.keys() & {"trace", "history"}:
        masked[key] = within(content[key], ["input", "output"])
        masked[key]["steps"] = [within(step, _CONTENT) for step in content[key]["steps"]]
    if "call" in content:
        masked["call"] = within(content["call"], ["arguments"])
    return masked


def _said(verdict: Verdict, step: int | None) -> dict[str, Any]:
    said: dict[str, Any] = {"expect": verdict.outcome if step is None else verdict.decision}
    ids = {rule.id for rule in verdict.rubric.rules}
    failed = [result.rule_id for result in verdict.failures]
    if failed and ids.issuperset(failed):
        said["fails"] = failed
    return said


def _in_words(said: Mapping[str, Any]) -> str:
    return f"{said['expect']} ({', '.join(said['fails'])})" if "fails" in said else str(said["expect"])
