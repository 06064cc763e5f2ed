"""OpenTelemetry spans: OTLP JSON, Tempo's batches, Jaeger exports, MLflow's traces and flat lists."""

import base64
from collections.abc import Hashable, Iterator
from typing import Any

from rulewright._core.trace import Trace
from rulewright.traces._events import gap
from rulewright.traces._fields import first, mapping, objects, parse_json, row_context, row_id, seconds
from rulewright.traces._reader import LogReader
from rulewright.traces._readers.conventions import Attributes, describe
from rulewright.traces._spans import Span, assemble

_LEVELS = (
    *("resourceSpans", "resource_spans", "batches", "scopeSpans", "scope_spans"),
    *("instrumentationLibrarySpans", "instrumentation_library_spans", "spans", "data"),
)
_ENVELOPES = ("trace", "result")
_SPAN_ID = ("spanId", "span_id", "spanID", "context.span_id")
_TRACE_ID = ("traceId", "trace_id", "traceID", "context.trace_id")
_PARENT_ID = ("parentSpanId", "parent_span_id", "parentSpanID", "parent_id", "parentId")
_START = ("startTimeUnixNano", "start_time_unix_nano", "start_time_ns", "start_time", "startTime")
_END = ("endTimeUnixNano", "end_time_unix_nano", "end_time_ns", "end_time", "endTime")
_DROPPED = (("droppedAttributesCount", "dropped_attributes_count"), ("droppedEventsCount", "dropped_events_count"))
_NAMESPACES = ("llm", "openinference", "input", "output", "tool", "tool_call", "retrieval", "gen_ai")


class OtelReader(LogReader):
    """Spans with the same trace id make one trace, however many batches they came in."""

    def recognises(self, record: dict[str, Any]) -> bool:
        if _is_span(record) or any(key in record for key in _LEVELS[:2]):
            return True
        inner = first(record, *_LEVELS, *_ENVELOPES)
        inner = inner[0] if isinstance(inner, list) and inner else inner
        return isinstance(inner, dict) and self.recognises(inner)

    def split(self, record: dict[str, Any]) -> Iterator[tuple[Hashable | None, Any]]:
        spans = [(_id(_context(span, *_TRACE_ID) or trace), span) for trace, span in _spans(record, None)]
        one_trace = not _is_span(record) and len({trace for trace, _ in spans}) == 1
        for trace, span in spans:
            if trace is None:
                raise ValueError("a span has no trace id")
            row = {
                "id": _record_id(record) if one_trace else None,
                "context": None if span is record else record.get("context"),
            }
            yield trace, (trace, row, span)

    def build(self, pieces: list[Any]) -> Trace:
        id = next(filter(None, (row_id(row) for _, row, _ in pieces)), pieces[0][0])
        context = {key: value for _, row, _ in pieces for key, value in row_context(row).items()}
        return assemble([_span(span) for _, _, span in pieces], id, context)


def _record_id(record: dict[str, Any]) -> Any:
    return record.get("id") or first(mapping(record.get("info")), "trace_id", "request_id")


def _is_span(record: dict[str, Any]) -> bool:
    return ("name" in record or "operationName" in record) and _context(record, *_SPAN_ID) is not None


def _context(span: dict[str, Any], *keys: str) -> Any:
    """An id, which the SDKs' own exporters keep one level down."""
    inner = first(span, "context", "spanContext")
    return first(span, *keys) or (first(inner, *keys) if isinstance(inner, dict) else None)


def _spans(record: dict[str, Any], trace: Any) -> Iterator[tuple[Any, dict[str, Any]]]:
    trace = first(record, *_TRACE_ID) or trace
    if _context(record, *_SPAN_ID) is not None:
        yield trace, record
    elif "name" in record and not any(key in record for key in _LEVELS):
        raise ValueError("a span has no span id")
    elif isinstance(inner := first(record, *_LEVELS, *_ENVELOPES), dict):
        yield from _spans(inner, trace)
    else:
        for each in objects(inner, "spans"):
            yield from _spans(each, trace)


def _id(given: Any) -> str | None:
    """In hexadecimal. Protobuf's own JSON writes ids in base64."""
    if not given:
        return None
    text = str(given).removeprefix("0x")
    if len(text) in (12, 24) and text.endswith("="):
        return base64.b64decode(text).hex()
    return text


def _span(raw: dict[str, Any]) -> Span:
    attributes = _attributes(first(raw, "attributes", "tags"))
    attributes |= {key.removeprefix("attributes."): raw[key] for key in raw if key.startswith("attributes.")}
    attributes |= {key: _from_json(value) for key, value in attributes.items() if key.startswith("mlflow.")}
    events = []
    for event in objects(first(raw, "events", "span_events", "logs"), "events"):
        details = _attributes(first(event, "attributes", "fields"))
        events.append((str(first(event, "name", "event_name") or details.get("event")), details))
    references = [each.get("spanID") for each in objects(raw.get("references"), "references")]
    parent = first(raw, *_PARENT_ID) or mapping(raw.get("parentSpanContext")).get("spanId")
    start = seconds(first(raw, *_START))
    end = seconds(first(raw, *_END))
    duration = raw.get("duration")
    if end is None and start is not None and duration is not None:
        end = start + (seconds(duration) or 0 if isinstance(duration, list) else float(duration) / 1e6)
    span = Span(
        id=_id(_context(raw, *_SPAN_ID)) or "",
        parent=_id(parent or next(iter(references), None)),
        name=str(first(raw, "name", "operationName") or ""),
        start=start,
        end=end,
        error=_error(raw, attributes, dict(events).get("exception", {})),
    )
    if kind := raw.get("span_kind"):  # Phoenix moves it out of the attributes.
        attributes.setdefault("openinference.span.kind", kind)
    describe(span, attributes, events)
    # The attribute that would have shown a span to be a tool's may be among those that were dropped.
    dropped = _DROPPED[:1] if span.kind == "other" else _DROPPED
    if any(int(first(raw, *keys) or 0) for keys in dropped):
        span.gaps.append(gap(f'The exporter dropped attributes or events of the span "{span.name}".'))
    return span


def _from_json(value: Any) -> Any:
    """MLflow writes each of its attributes as JSON, and cuts long ones."""
    try:
        return parse_json(value) if isinstance(value, str) else value
    except ValueError:
        return value


def _error(raw: dict[str, Any], attributes: Attributes, exception: Attributes) -> str | None:
    status = raw["status"] if isinstance(raw.get("status"), dict) else raw
    code = str(first(status, "code", "status_code", "status") or attributes.get("otel.status_code")).upper()
    if code != "2" and not code.endswith("ERROR") and not first(attributes, "error.type") and not _flagged(attributes):
        return None
    message = first(status, "message", "description", "status_message") or exception.get("exception.message")
    return str(message or first(attributes, "otel.status_description", "error.type") or "It failed.")


def _flagged(attributes: Attributes) -> bool:
    return attributes.get("error") in (True, "true")


def _attributes(given: Any) -> Attributes:
    if isinstance(given, list):
        return {each["key"]: _value(each.get("value")) for each in objects(given, "attributes")}
    attributes: Attributes = {}
    for key, value in mapping(given).items():
        attributes |= _dotted(key, value) if key in _NAMESPACES else {key: value}
    return attributes


def _dotted(key: str, value: Any) -> Attributes:
    """Phoenix nests attributes by their dots. What is under `value` or `arguments` is the user's own data."""
    if not isinstance(value, dict) or key.endswith((".value", ".arguments", ".result")):
        return {key: value}
    return {path: leaf for name, item in value.items() for path, leaf in _dotted(f"{key}.{name}", item).items()}


def _value(typed: Any) -> Any:
    """OTLP wraps each value in an object that names its type. Jaeger does not."""
    if not isinstance(typed, dict):
        return typed
    kind, value = next(iter(typed.items()), ("", None))
    if kind.startswith("array"):
        return [_value(item) for item in mapping(value).get("values", ())]
    if kind.startswith("kvlist"):
        return _attributes(mapping(value).get("values", []))
    return int(value) if kind.startswith("int") and value is not None else value
