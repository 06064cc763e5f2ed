"""Rows of `{id, input, output, context}`."""

from dataclasses import replace
from typing import Any

from rulewright.core.trace import Step, Trace
from rulewright.traces.fields import as_text, objects, row_context, row_id, tokens
from rulewright.traces.messages import is_message, read_call, read_messages
from rulewright.traces.reader import LogReader
from rulewright.traces.transcript import Transcript


class RowReader(LogReader):
    """An output, with its input, context and `tool_calls` if the row has them."""

    def recognises(self, record: dict[str, Any]) -> bool:
        return "output" in record

    def build(self, pieces: list[Any]) -> Trace:
        (row,) = pieces
        given, output, transcript = row.get("input"), as_text(row["output"]), Transcript()
        if isinstance(given, list) and given and all(map(is_message, given)):
            transcript.say(read_messages(given))
        elif given is not None:
            transcript.add(Step(kind="user", text=as_text(given)))
        for call in objects(row.get("tool_calls"), "tool_calls"):
            transcript.say(read_call(call))
        if output is not None:
            prompt, completion = tokens(row.get("usage"))
            transcript.add(Step(kind="model", text=output, prompt_tokens=prompt, completion_tokens=completion))
        return replace(transcript.trace(row_id(row), row_context(row), given), output=output)
