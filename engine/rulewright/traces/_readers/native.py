"""Our own format: a trace's fields, and the format version under `rulewright_trace`."""

from typing import Any

import msgspec

from rulewright._core.files import require_version
from rulewright._core.trace import Step, Trace, TraceGap
from rulewright._core.values import plain
from rulewright.traces._fields import as_text, row_context, row_id
from rulewright.traces._reader import LogReader

VERSION_KEY = "rulewright_trace"
VERSION = 2
"""Version 2 adds `gaps`, and a step's `denied` and `approved`.

A reader of version 1 would pass over them, and take a denied call for one that ran. A trace with none is written as 1.
"""


def to_line(trace: Trace) -> bytes:
    """One line of a trace file."""
    fields = {"id": trace.id, "input": trace.input, "output": trace.output, "context": trace.context}
    line = {VERSION_KEY: 1, **fields, "steps": trace.steps}
    if trace.gaps:
        line["gaps"] = plain(trace.gaps)
    if trace.gaps or any(step.denied or step.approved for step in trace.steps):
        line[VERSION_KEY] = VERSION
    return msgspec.json.encode(line, enc_hook=str) + b"\n"


class NativeReader(LogReader):
    """Files that `@trace` writes, and the result of `Trace.to_dict()`."""

    def recognises(self, record: dict[str, Any]) -> bool:
        steps = record.get("steps")
        if VERSION_KEY in record or "messages" in record or not isinstance(steps, list):
            return VERSION_KEY in record
        return all(isinstance(step, dict) and "kind" in step for step in steps)

    def build(self, pieces: list[Any]) -> Trace:
        (row,) = pieces
        require_version(row.get(VERSION_KEY, VERSION), VERSION, "")
        stored = msgspec.convert({"steps": row["steps"], "gaps": row.get("gaps", ())}, _Steps)
        steps = stored.steps
        output = as_text(row.get("output"))
        if output is None and VERSION_KEY not in row:
            output = next((step.text for step in reversed(steps) if step.kind == "model" and step.text), None)
        context = row_context(row)
        return Trace(
            id=row_id(row), input=row.get("input"), output=output, steps=steps, context=context, gaps=stored.gaps
        )


class _Steps(msgspec.Struct):
    steps: tuple[Step, ...]
    gaps: tuple[TraceGap, ...]
