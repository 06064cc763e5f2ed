"""Our own format: a trace's fields, and the format version under `rulewright_trace`."""

from typing import Any

import msgspec

from rulewright.core.files import require_version
from rulewright.core.trace import Step, Trace
from rulewright.traces.fields import as_text, row_context, row_id
from rulewright.traces.reader import LogReader

VERSION_KEY, VERSION = "rulewright_trace", 1


def to_line(trace: Trace) -> bytes:
    """One line of a trace file."""
    fields = {"id": trace.id, "input": trace.input, "output": trace.output, "context": trace.context}
    return msgspec.json.encode({VERSION_KEY: VERSION, **fields, "steps": trace.steps}, enc_hook=str) + b"\n"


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
        steps = msgspec.convert({"steps": row["steps"]}, _Steps).steps
        output = as_text(row.get("output"))
        if output is None and VERSION_KEY not in row:
            output = next((step.text for step in reversed(steps) if step.kind == "model" and step.text), None)
        return Trace(id=row_id(row), input=row.get("input"), output=output, steps=steps, context=row_context(row))


class _Steps(msgspec.Struct):
    steps: tuple[Step, ...]
