"""LangSmith runs: nested, flat, as post and patch rows, or in an ingest batch."""

from collections.abc import Hashable, Iterator
from typing import Any

from rulewright._core.trace import Trace
from rulewright.traces._bodies import reply_events, request_events
from rulewright.traces._events import EVERYTHING, unknown
from rulewright.traces._fields import decoded, error_text, first, mapping, objects, row_context, seconds
from rulewright.traces._reader import LogReader
from rulewright.traces._spans import Span, assemble, classify
from rulewright.traces._usage import Tokens, largest, tokens, tokens_in

_LISTS = ("post", "patch", "runs")


class LangSmithReader(LogReader):
    """Runs with the same `trace_id`, or under the same root, make one trace."""

    def __init__(self) -> None:
        self._trace_of: dict[str, str] = {}

    def recognises(self, record: dict[str, Any]) -> bool:
        if "output" in record:
            return False
        if "run_type" in record or "dotted_order" in record or record.get("operation") in ("post", "patch"):
            return True
        return any(isinstance(record.get(key), list) for key in _LISTS)

    def split(self, record: dict[str, Any]) -> Iterator[tuple[Hashable | None, Any]]:
        listed = [run for key in _LISTS for run in objects(record.get(key), key)]
        if not any(key in record for key in _LISTS):
            listed = [record if "id" in record else mapping(first(record, "data", "run", "payload")) or record]
        runs = [run for root in listed for run in _flattened(root, None)]
        parents = {str(run["id"]): str(run["parent_run_id"]) for run in runs if run.get("parent_run_id")}
        for run in runs:
            yield (trace := self._trace(run, parents)), {"context": record.get("context"), **run, "trace_id": trace}

    def build(self, pieces: list[Any]) -> Trace:
        runs: dict[str, dict[str, Any]] = {}
        context: dict[str, Any] = {}
        # A patch may be logged before its post, and it has the last word.
        for piece in sorted(pieces, key=lambda piece: piece.get("end_time") is not None):
            filled = {key: value for key, value in piece.items() if value not in (None, {})}
            runs.setdefault(str(piece["id"]), {}).update(filled)
            context |= row_context(piece)
        if orphan := next((id for id, run in runs.items() if "run_type" not in run), None):
            raise ValueError(f'the run {orphan} has no "run_type", so its post is missing')
        spans = []
        for run in runs.values():
            spans.append(span := _span(run))
            children = first(run, "direct_child_run_ids", "child_run_ids") or ()
            if absent := next((child for child in map(str, children) if child not in runs), None):
                span.gaps.append(unknown("only a reference to the run", absent, EVERYTHING))
        return assemble(spans, pieces[0]["trace_id"], context)

    def _trace(self, run: dict[str, Any], parents: dict[str, str]) -> str:
        """Old exports have no `trace_id`: a run is then in the trace of its furthest known ancestor."""
        id = root = str(run["id"])
        given = run.get("trace_id") or self._trace_of.get(id) or next(iter(_lineage(run)), None)
        if given and run.get("end_time"):
            return str(given)
        for _ in parents:
            if root in self._trace_of or root not in parents:
                break
            root = parents[root]
        self._trace_of[id] = str(given or self._trace_of.get(root, root))
        return self._trace_of[id]


def _lineage(run: dict[str, Any]) -> list[str]:
    """The ids from the root down to this run. In `dotted_order`, each follows a time that ends in Z."""
    return [id for part in str(run.get("dotted_order") or "").split(".") if (id := part.partition("Z")[2])]


def _flattened(run: dict[str, Any], parent: dict[str, Any] | None) -> Iterator[dict[str, Any]]:
    own = {key: value for key, value in run.items() if key != "child_runs"}
    lineage = _lineage(run)
    own["id"] = first(run, "id", "run_id") or (lineage[-1] if lineage else run["id"])
    if len(lineage) > 1 and not own.get("parent_run_id"):
        own["parent_run_id"] = lineage[-2]
    if parent:
        own |= {"parent_run_id": parent["id"], "trace_id": parent["trace_id"]}
    elif run.get("child_runs") and not own.get("trace_id"):
        own["trace_id"] = own["id"]
    yield own
    for child in objects(run.get("child_runs"), "child_runs"):
        yield from _flattened(child, own)


def _span(run: dict[str, Any]) -> Span:
    inputs = decoded(run.get("inputs"))
    outputs = decoded(run.get("outputs"))
    extra = mapping(run.get("extra"))
    span = Span(
        id=str(run["id"]),
        parent=run.get("parent_run_id") and str(run["parent_run_id"]),
        name=str(run.get("name", "")),
        start=seconds(run.get("start_time")),
        end=seconds(run.get("end_time")),
        error=error_text(run.get("error")) or ("The run failed." if run.get("status") == "error" else None),
        input=inputs,
        output=_sole(outputs, "output", "outputs", "documents"),
    )
    classify(span, str(run["run_type"]))
    if span.kind == "model":
        span.name = str(mapping(extra.get("metadata")).get("ls_model_name") or span.name)
        span.request, span.response = request_events(inputs), reply_events(span.output)
        span.tokens = _tokens(run, mapping(span.output))
    elif span.kind == "tool":
        span.input = _arguments(inputs)
        span.call_id = str(extra.get("tool_call_id") or "")
    return span


def _sole(value: Any, *keys: str) -> Any:
    """LangSmith wraps whatever is not an object in one."""
    wrapped = isinstance(value, dict) and len(value) == 1 and next(iter(value)) in keys
    return next(iter(value.values())) if wrapped else value


def _tokens(run: dict[str, Any], outputs: dict[str, Any]) -> Tokens:
    generation = outputs.get("generations")
    while isinstance(generation, list) and generation:
        generation = generation[0]
    message = mapping(mapping(generation).get("message"))
    metadata = mapping(mapping(run.get("extra")).get("metadata"))
    own = {key: run.get(key) for key in ("prompt_tokens", "completion_tokens", "total_tokens")}
    return largest(tokens_in(message.get("kwargs", message)), tokens_in(outputs), tokens_in(metadata), tokens(own))


def _arguments(inputs: Any) -> Any:
    """LangChain logs a tool's arguments as one text, under `input`."""
    text = _sole(inputs, "input")
    return text if isinstance(text, str) and text.startswith("{") else inputs
