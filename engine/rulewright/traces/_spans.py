"""Turning a tree of spans, from any tracing product, into a trace."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from rulewright._core.trace import Evidence, Step, Trace, TraceGap
from rulewright.traces._bodies import Finish, request_events, response_events
from rulewright.traces._events import EVERYTHING, LogEvent, gap, unknown
from rulewright.traces._fields import as_text, decoded, first, read_arguments
from rulewright.traces._literals import read_literal
from rulewright.traces._messages import is_message, read_messages, tool_message
from rulewright.traces._overlaps import OverlappingTranscript
from rulewright.traces._parts import is_item
from rulewright.traces._results import error_in
from rulewright.traces._usage import NO_TOKENS, Tokens, largest, summed

SpanKind = Literal["model", "tool", "retriever", "other"]

_KINDS: dict[str, SpanKind] = {
    **dict.fromkeys(("llm", "chat", "chat_model", "generation", "generate_content"), "model"),
    **dict.fromkeys(("completion", "text_completion", "responses"), "model"),
    **dict.fromkeys(("tool", "execute_tool"), "tool"),
    **dict.fromkeys(("retriever", "retrieval"), "retriever"),
}
_GROUPING_KINDS = {
    *("", "none", "unknown", "span", "event", "chain", "workflow", "task", "agent", "handoff", "agent_handoff"),
    *("invoke_agent", "create_agent", "invoke_workflow", "execute_event_loop_cycle", "plan", "prompt", "parser"),
    *("embedding", "embeddings", "reranker", "rerank", "memory", "guardrail", "guardrail_check", "evaluator"),
}
_CALLS: frozenset[Evidence] = frozenset(("calls", "results"))


@dataclass(slots=True, kw_only=True)
class Span:
    id: str
    parent: str | None
    name: str
    kind: SpanKind = "other"
    start: float | None = None
    end: float | None = None
    error: str | None = None
    input: Any = None
    output: Any = None
    call_id: str = ""
    request: list[LogEvent] = field(default_factory=list)
    response: list[LogEvent] = field(default_factory=list)
    tokens: Tokens = NO_TOKENS
    finish: Finish | None = None
    gaps: list[LogEvent] = field(default_factory=list)


def classify(span: Span, stated: str) -> None:
    """Give `span` the kind that its tracer calls `stated`. A kind that is not known could be a tool or a model."""
    kind = stated.lower()
    if kind in _KINDS:
        span.kind = _KINDS[kind]
    elif kind not in _GROUPING_KINDS:
        span.gaps.append(unknown("a span of the kind", stated, EVERYTHING))


def assemble(spans: list[Span], id: str | None, context: Mapping[str, Any], whole: Span | None = None) -> Trace:
    """`whole` has the input and output of the trace itself, for a product that keeps those apart from its spans."""
    ordered = _in_order(spans)
    _count_model_calls_once(ordered)
    tree = _Tree()
    for span in ordered:
        tree.add(span)
    outer = [span for span in (whole, *ordered) if span and span.kind == "other" and not tree.tools.get(span.id)]
    has_reply = tree.transcript.last_text() is not None
    if not has_reply:
        _add_outer_reply(
            tree.transcript, outer, silent=not any(span.response for span in ordered if span.kind == "model")
        )
    outer_replied = not has_reply and tree.transcript.last_text() is not None
    # When these happened is not known, so they stand before every step.
    untimed = [*_only_in_outer(tree.transcript, outer), *_unrecorded(ordered, tree, outer_replied=outer_replied)]
    tree.transcript.gaps[:0] = [TraceGap(each.text or "", each.value, 0) for each in untimed]
    if passages := [span.output for span in ordered if span.kind == "retriever" and span.output]:
        context = {"source": passages, **context}
    given = next((span.input for span in outer if span.input not in (None, "", {})), None)
    trace = tree.transcript.trace(id, context, _question(given))
    return replace(trace, input=decoded(given)) if trace.input is None else trace


class _Tree:
    def __init__(self) -> None:
        self.transcript = OverlappingTranscript()
        self.step_ids: dict[str | None, str] = {}
        self.tools: dict[str | None, Step | None] = {}
        """For each span, the tool call that it is or that it runs inside."""

    def add(self, span: Span) -> None:
        parent = self.step_ids.get(span.parent)
        inside = self.tools.get(span.parent)
        step = self._tool_call(span, inside) if span.kind in ("tool", "other") else None
        if step is None or span.kind == "tool":  # Otherwise its name has shown what a span of an unknown kind is.
            self.transcript.say(span.gaps)
        self.tools[span.id] = step or inside
        if step is None:
            step = Step(kind="span", id=span.id, parent=parent, name=span.name, error=span.error)
            if span.kind == "model":
                self._model_call(span, step, inside)
            else:
                step.result = span.output if span.kind == "retriever" else None
                self.transcript.add(step)
        if step is not inside:
            step.parent = step.parent or parent
            step.start = span.start
            step.end = span.end
        self.step_ids[span.id] = step.id

    def _model_call(self, span: Span, step: Step, inside: Step | None) -> None:
        step.kind = "model"
        step.prompt_tokens, step.completion_tokens = span.tokens
        # Inside a tool, the "user" is the calling agent, whose word must not pass for a person's.
        request = [replace(each, kind="system") if inside and each.kind == "user" else each for each in span.request]
        self.transcript.resend(request, step.parent)
        self.transcript.reply(span.response, step)

    def _tool_call(self, span: Span, inside: Step | None) -> Step | None:
        """Older tracers give a tool's span no kind: it is known by the name of a call that a model asked for."""
        if span.kind == "other" and not self.transcript.awaits(span.name):
            return None
        arguments = _arguments(span.input)
        message = tool_message(decoded(span.output))
        call_id = span.call_id or (message.id if message else "")
        name = self.transcript.name_asked(span.name, call_id)
        # A second tracer may have wrapped the same run of a tool.
        repeats = (
            inside
            and inside.name == name
            and (not isinstance(arguments, dict) or inside.arguments in (None, arguments))
        )
        step = inside if repeats else self.transcript.requested(name, call_id, arguments)
        if step is None and span.kind == "tool":
            step = self.transcript.unrequested(span.name, call_id, arguments)
        if step is not None:
            step.answered = step.answered or (span.output, span.error, span.end) != (None, None, None)
            if step.result is None:
                step.result = message.value if message else span.output
            step.error = step.error or span.error or (message.error if message else error_in(span.output))
        return step


def _arguments(logged: Any) -> Any:
    """Tracers log a tool's arguments as JSON, as Python's repr, or as the `args` and `kwargs` of a function."""
    value = read_arguments(logged)
    if isinstance(value, str) and value.startswith("{'"):
        value = read_literal(value)
    if isinstance(value, dict) and isinstance(value.get("kwargs"), dict) and value.get("args") in ([], ()):
        return value["kwargs"]
    return value


def _in_order(spans: list[Span]) -> list[Span]:
    """By start, and each after its parent, whatever the clocks say. A span that was exported twice counts once."""
    by_id = {span.id: span for span in spans}
    placed: dict[str, Span] = {}
    # Clocks tick in milliseconds, so a quick tool may start with the model call that follows it. It ends first.
    for span in sorted(by_id.values(), key=lambda span: (span.start or 0, span.end or span.start or 0)):
        line: dict[str, Span] = {}
        ancestor: Span | None = span
        while ancestor and ancestor.id not in placed and ancestor.id not in line:
            line[ancestor.id] = ancestor
            ancestor = by_id.get(ancestor.parent or "")
        placed.update(reversed(line.items()))
    return list(placed.values())


def _count_model_calls_once(spans: list[Span]) -> None:
    """A framework's span often wraps its client's span of the same call. The innermost that has the reply is kept."""
    models = {span.id: span for span in spans if span.kind == "model"}
    calls_within: defaultdict[str | None, list[Span]] = defaultdict(list)
    for span in reversed(models.values()):
        inner = calls_within.pop(span.id, [])
        kept, dropped = (inner, [span]) if inner else ([span], [])
        if span.response and not any(each.response for each in inner):
            kept = [span]
            dropped = inner
        for each in dropped:
            each.kind = "other"
        if len(kept) == len(dropped) == 1:
            kept[0].tokens = largest(kept[0].tokens, dropped[0].tokens)
        elif kept == [span] and dropped:
            span.tokens = largest(span.tokens, summed(each.tokens for each in dropped))
        calls_within[span.parent] += kept
    latest: dict[tuple[str, ...], Span] = {}
    for span in models.values():
        if span.kind == "model" and (
            ids := tuple(each.id for each in span.response if each.kind == "call" and each.id)
        ):
            twin = latest.get(ids)
            if twin and span.start and twin.end and span.start < twin.end:
                span.kind = "other"
                twin.tokens = largest(twin.tokens, span.tokens)
            else:
                latest[ids] = span


def _add_outer_reply(transcript: OverlappingTranscript, outer: list[Span], *, silent: bool) -> None:
    """Where no model's span has the reply, an agent's span may. With `silent` models it has the whole conversation."""
    for span in outer:
        if events := span.response or response_events(span.output):
            if silent:
                transcript.resend([*_missing(span.request, events), *events])
            else:
                transcript.say([each for each in events if each.kind == "model" and each.text][-1:])
            return
        if span.output not in (None, "", {}):
            reply = _sole_text(decoded(span.output), "output", "answer", "result", "response", "text", "content")
            if reply or silent:
                transcript.say([LogEvent("model", reply or as_text(span.output))])
            return


def _only_in_outer(transcript: OverlappingTranscript, outer: list[Span]) -> Iterator[LogEvent]:
    """An agent's span may list calls, or hold parts that cannot be read, which no span inside it shows."""
    known = {step.name for step in transcript.steps if step.kind == "tool"}
    reasons = {each.reason for each in transcript.gaps}
    for span in outer:
        for event in (*span.request, *(span.response or _messages_in(span.output))):
            if event.kind == "call" and event.name not in known:
                known.add(event.name)
                event = gap(f'The span "{span.name}" tells of a call of {event.name}, which has no span.', _CALLS)
            if event.kind == "gap" and not event.restates and event.text not in reasons:
                reasons.add(event.text or "")
                yield event


def _messages_in(output: Any) -> list[LogEvent]:
    """Most spans return the application's own data, which must not be taken for parts of an unknown type."""
    value = decoded(output)
    listed = value.get("messages") if isinstance(value, dict) else value
    if isinstance(listed, list) and any(is_message(each) and not is_item(each) for each in listed):
        return read_messages([each for each in listed if isinstance(each, dict)], default="model")
    return []


def _unrecorded(spans: list[Span], tree: _Tree, *, outer_replied: bool) -> Iterator[LogEvent]:
    """Tracers can be set to leave out content. Spans that say nothing are no evidence that nothing happened."""
    kinds = {step.kind for step in tree.transcript.steps}
    if spans and not kinds & {"model", "tool"} and all(span.kind == "other" for span in spans):
        yield gap("No span of this trace is known to be a model's or a tool's.")
    untold = _not_resent([span for span in spans if span.kind == "model" and not span.error])
    silent = [span for span in untold if not span.response]
    if silent and not outer_replied:
        yield gap(f'The span "{silent[-1].name}" does not have what the model said.', frozenset(["replies"]))
    if any(tree.tools.values()) or (outer_replied and "tool" in kinds):
        return  # Tools have spans of their own, or the agent's span lists the calls.
    for span in untold:
        if span.finish == "call" and not any(event.kind == "call" for event in span.response):
            yield gap(f'The span "{span.name}" ends with a call of a tool, but does not say which.', _CALLS)
            return
        if not span.response and span.finish != "stop":
            yield gap(f'The span "{span.name}" does not say whether the model called a tool.', _CALLS)
            return


def _not_resent(models: list[Span]) -> list[Span]:
    """The last spans, whose turns no later request has as its history."""
    resending = [at for at, span in enumerate(models) if any(each.kind in ("model", "call") for each in span.request)]
    return models[max(resending, default=0) :]


def _missing(request: list[LogEvent], events: list[LogEvent]) -> Iterator[LogEvent]:
    told = {event.signature for event in events}
    return (event for event in request if event.signature not in told)


def _question(given: Any) -> str | None:
    value = decoded(given)
    if isinstance(value, dict) and isinstance(value.get("messages"), list):
        return next((each.text for each in request_events(value) if each.kind == "user" and each.text), None)
    return _sole_text(value, "input", "question", "query", "prompt")


def _sole_text(value: Any, *keys: str) -> str | None:
    text = first(value, *keys) if isinstance(value, dict) else value
    return text if isinstance(text, str) else None
