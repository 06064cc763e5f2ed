"""Rows of `{id, input, output, context}`."""

from dataclasses import replace
from typing import Any

from rulewright.core.trace import Step, Trace
from rulewright.traces.bodies import response_events
from rulewright.traces.fields import as_text, row_context, row_id, tokens
from rulewright.traces.messages import Event, is_message, listed_calls, read_call, read_messages
from rulewright.traces.reader import LogReader
from rulewright.traces.transcript import Transcript


class RowReader(LogReader):
    """An output, with its input, context and `tool_calls` if the row has them."""

    def recognises(self, record: dict[str, Any]) -> bool:
        return "output" in record

    def build(self, pieces: list[Any]) -> Trace:
        (row,) = pieces
        given, output, transcript = row.get("input"), as_text(row["output"]), Transcript()
        if history := _messages(given):
            transcript.say(history)
        elif given is not None:
            transcript.add(Step(kind="user", text=as_text(given)))
        reply = _reply(row["output"])
        if [each.signature for each in reply[: len(history)]] == [each.signature for each in history]:
            reply = reply[len(history) :]  # A graph's final state repeats its input.
        told = {event.signature for event in reply}
        for call in map(read_call, listed_calls(row)):
            if call[0].signature not in told:
                transcript.say(call)
        if reply:
            transcript.say(reply)
            output = transcript.last_text() if any(each.kind == "model" and each.text for each in reply) else None
        elif output is not None:
            prompt, completion = tokens(row.get("usage"))
            transcript.add(Step(kind="model", text=output, prompt_tokens=prompt, completion_tokens=completion))
        return replace(transcript.trace(row_id(row), row_context(row), given), output=output)


def _messages(value: Any) -> list[Event]:
    listed = value.get("messages") if isinstance(value, dict) else value
    return read_messages(listed) if isinstance(listed, list) and all(map(is_message, listed)) else []


def _reply(output: Any) -> list[Event]:
    """Nothing unless `output` plainly holds a model's message. Other objects are the agent's own answer."""
    inner = (output.get("messages") or output.get("choices") or [output]) if isinstance(output, dict) else output
    if isinstance(inner, list) and any(map(_is_from_a_model, inner)):
        return response_events(output) or []
    return []


def _is_from_a_model(item: Any) -> bool:
    message = item.get("message", item) if isinstance(item, dict) else None
    if not isinstance(message, dict) or not {"content", "parts", "tool_calls", "data"} & message.keys():
        return False
    return message.get("role") in ("assistant", "model") or message.get("type") == "ai"
