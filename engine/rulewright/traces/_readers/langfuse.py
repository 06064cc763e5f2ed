"""Langfuse traces: from the public API, a download from its interface, or rows of observations."""

from collections.abc import Hashable, Iterator
from typing import Any

from rulewright._core.trace import Trace
from rulewright.traces._bodies import reply_events, request_events
from rulewright.traces._fields import decoded, first, mapping, objects, row_context, row_id, seconds
from rulewright.traces._reader import LogReader
from rulewright.traces._readers.conventions import describe
from rulewright.traces._spans import Span, assemble, classify
from rulewright.traces._usage import Tokens, largest, tokens

_TYPES = (
    *("GENERATION", "TOOL", "RETRIEVER", "SPAN", "EVENT", "AGENT", "CHAIN", "EVALUATOR", "EMBEDDING", "GUARDRAIL"),
)


class LangfuseReader(LogReader):
    """A trace with its observations stands alone. Bare observations are gathered by their trace's id."""

    def recognises(self, record: dict[str, Any]) -> bool:
        page = record.get("data")
        for each in (record, *(page[:1] if isinstance(page, list) else ())):
            if isinstance(each, dict) and (_is_trace(each) or _is_observation(each)):
                return True
        return False

    def split(self, record: dict[str, Any]) -> Iterator[tuple[Hashable | None, Any]]:
        for each in [record] if _is_trace(record) or _is_observation(record) else objects(record["data"], "data"):
            yield (None if _is_trace(each) else str(first(each, "traceId", "trace_id"))), each

    def build(self, pieces: list[Any]) -> Trace:
        row = pieces[0]
        if not _is_trace(row):
            return assemble(list(map(_span, pieces)), str(first(row, "traceId", "trace_id")), row_context(row))
        trace = mapping(row.get("trace")) or row
        listed = row.get("observations") or trace.get("observations")
        if listed and isinstance(listed[0], str):
            raise ValueError("it lists only the ids of its observations; fetch the trace by its id to get them")
        whole = Span(id="", parent=None, name="", input=_value(trace.get("input")), output=_value(trace.get("output")))
        spans = list(map(_span, objects(listed, "observations")))
        return assemble(spans, row_id(row) or row_id(trace), row_context(row), whole)


def _is_trace(record: dict[str, Any]) -> bool:
    trace = record.get("trace")
    listed = (trace if isinstance(trace, dict) and "observations" not in record else record).get("observations")
    if not isinstance(listed, list):
        return False
    marked = trace is not None or "timestamp" in record or "htmlPath" in record
    return marked or all(isinstance(each, dict) and "type" in each for each in listed)


def _is_observation(record: dict[str, Any]) -> bool:
    kind = record.get("type")
    is_new_type = isinstance(kind, str) and kind.isupper() and "id" in record and "attributes" not in record
    return (kind in _TYPES or is_new_type) and ("traceId" in record or "trace_id" in record)


def _value(stored: Any) -> Any:
    """Downloads encode a value as JSON once more than it was. A reply that is itself JSON stays the text it was."""
    value = decoded(stored)
    return stored if isinstance(stored, str) and not stored.startswith('"') else value


def _span(observation: dict[str, Any]) -> Span:
    failed = observation.get("level") == "ERROR"
    parent = first(observation, "parentObservationId", "parent_observation_id")
    span = Span(
        id=str(observation["id"]),
        parent=parent and str(parent),
        name=str(observation.get("name") or ""),
        start=seconds(first(observation, "startTime", "start_time")),
        end=seconds(first(observation, "endTime", "end_time")),
        error=str(first(observation, "statusMessage", "status_message") or "It failed.") if failed else None,
        input=_value(observation.get("input")),
        output=_value(observation.get("output")),
    )
    classify(span, str(observation.get("type")))
    # What came in through OpenTelemetry keeps its attributes, and those name a tool better than the span does.
    describe(span, mapping(mapping(observation.get("metadata")).get("attributes")))
    model = str(first(observation, "model", "providedModelName") or span.name)
    if span.kind == "model" and "embed" in model.lower():  # Before they had a type of their own.
        span.kind = "other"
    elif span.kind == "model":
        span.name = model
        span.request = span.request or request_events(span.input)
        span.response = span.response or reply_events(span.output)
        span.tokens = largest(*_usages(observation), span.tokens)
    return span


def _usages(observation: dict[str, Any]) -> Iterator[Tokens]:
    yield tokens(first(observation, "usageDetails", "usage_details"))
    yield tokens({side: observation.get(f"{side}Usage") for side in ("input", "output", "total")})
    yield tokens(observation.get("usage"))
    yield tokens({key: observation.get(key) for key in ("promptTokens", "completionTokens", "totalTokens")})
