"""What tracers and proxies write in place of content that they hide or cut. It must not pass for the content."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from rulewright._core.trace import Evidence, Step, Trace, TraceGap

_WHOLE = {
    "__REDACTED__",  # OpenInference
    "redacted-by-litellm",
    "<truncated due to size exceeding limit>",  # Langfuse
    "<fully masked due to failed mask function>",
}
_CUT = "... (litellm_truncated"


def with_placeholder_gaps(trace: Trace) -> Trace:
    """The first of each kind is enough, since a gap bears on every later step."""
    known = {(gap.reason, gap.hides) for gap in trace.gaps}
    gaps = []
    for place, step in enumerate(trace.steps):
        for gap in _gaps(place, step):
            if (gap.reason, gap.hides) not in known:
                known.add((gap.reason, gap.hides))
                gaps.append(gap)
    return replace(trace, gaps=(*trace.gaps, *gaps)) if gaps else trace


def _gaps(place: int, step: Step) -> Iterator[TraceGap]:
    if step.kind == "model" and (found := _placeholder(step.text)):
        yield _gap(found, place, "calls", "replies")
    elif step.kind == "user" and (found := _placeholder(step.text)):
        yield _gap(found, place, "user")
    elif step.kind == "tool":
        if found := _placeholder(step.arguments):
            yield _gap(found, place, "calls")
        if found := _placeholder(step.result):
            yield _gap(found, place + 1, "results")


def _gap(found: str, place: int, *hides: Evidence) -> TraceGap:
    return TraceGap(f'The log has "{found}" in place of some content.', frozenset(hides), place)


def _placeholder(value: Any) -> str | None:
    for text in value.values() if isinstance(value, dict) else (value,):
        if isinstance(text, str):
            if text in _WHOLE:
                return text
            if _CUT in text:
                return "litellm_truncated"
    return None
