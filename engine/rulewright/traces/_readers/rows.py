"""Rows of `{id, input, output, context}`."""

import itertools
from dataclasses import replace
from typing import Any

from rulewright._core.trace import Step, Trace
from rulewright.traces._bodies import is_response, response_events
from rulewright.traces._events import LogEvent
from rulewright.traces._fields import as_text, decoded, mapping, row_context, row_id
from rulewright.traces._messages import is_message, listed_calls, read_messages
from rulewright.traces._parts import is_call, is_function
from rulewright.traces._reader import LogReader
from rulewright.traces._strays import stray_calls
from rulewright.traces._transcript import Transcript
from rulewright.traces._usage import NO_TOKENS, Tokens, largest, tokens_in, total_of

# A row's other fields may hold anything, such as the calls that were wanted.
_ACCOUNTS_OF_A_RUN = ("steps", "trajectory", "trace", "events", "history")


class RowReader(LogReader):
    """An output, with its input, context and `tool_calls` if the row has them."""

    def recognises(self, record: dict[str, Any]) -> bool:
        return "output" in record

    def build(self, pieces: list[Any]) -> Trace:
        (row,) = pieces
        given = row.get("input")
        output = as_text(row["output"])
        transcript = Transcript()
        if history := _messages(given):
            transcript.say(history)
        elif given is not None:
            transcript.add(Step(kind="user", text=as_text(given)))
        reply = _reply(row["output"])
        usage = tokens_in(row)
        if reply:
            usage = largest(usage, tokens_in(mapping(row["output"])))
        if history and [each.signature for each in reply[: len(history)]] == [each.signature for each in history]:
            reply = reply[len(history) :]  # A graph's final state repeats its input.
        add_listed_calls(transcript, row, reply)
        if reply:
            transcript.say(reply)
            output = transcript.last_text() if any(each.kind == "model" and each.text for each in reply) else None
        elif output is not None:
            transcript.add(Step(kind="model", text=output))
        add_usage(transcript, usage)
        return replace(transcript.trace(row_id(row), row_context(row), given), output=output)


def add_listed_calls(transcript: Transcript, row: dict[str, Any], told: list[LogEvent]) -> None:
    """Add the calls that a row lists beside its messages, except those that the messages have `told` of."""
    if listed := list(listed_calls(row)):
        signatures = {event.signature for event in told}
        transcript.say([event for call in listed if call[0].signature not in signatures for event in call])
    if accounts := [key for key in _ACCOUNTS_OF_A_RUN if key in row]:
        transcript.say(stray_calls(row, accounts, itertools.chain(told, *listed)))


def add_usage(transcript: Transcript, usage: Tokens) -> None:
    """Give a row's own count to its last turn, unless the turns' counts come to as much."""
    if usage == NO_TOKENS:
        return
    turns = [step for step in transcript.steps if step.kind == "model"]
    counted = sum(total_of((turn.prompt_tokens, turn.completion_tokens)) for turn in turns)
    if counted and counted >= total_of(usage):
        return
    for turn in turns:
        if turn.prompt_tokens or turn.completion_tokens:
            turn.prompt_tokens = turn.completion_tokens = 0
    last = turns[-1] if turns else transcript.add(Step(kind="model"))
    last.prompt_tokens, last.completion_tokens = usage


def _messages(value: Any) -> list[LogEvent]:
    listed = value.get("messages") if isinstance(value, dict) else value
    if isinstance(listed, list) and any(map(is_message, listed)):
        return read_messages(listed, default="user")
    return []


def _reply(output: Any) -> list[LogEvent]:
    """Nothing unless `output` plainly holds a model's message. Other objects are the agent's own answer."""
    if isinstance(output, dict):
        inner = output.get("messages") or output.get("choices") or output.get("candidates") or [output]
        if "choices" not in output and "candidates" not in output and is_response(output):
            return response_events(output) or []
    else:
        inner = output
    if isinstance(inner, list) and any(map(_is_from_a_model, inner)):
        return response_events(output) or []
    return []


def _is_from_a_model(item: Any) -> bool:
    if not isinstance(item, dict):
        return False
    if is_function(item) or (is_call(item) and item.keys() & {"input", "arguments", "args", "functionCall", "toolUse"}):
        return True
    inner = item.get("message") or item.get("content")
    message = inner if isinstance(inner, dict) and "role" in inner else item
    if message.get("type") == "constructor":
        return is_message(message)
    if not {"content", "parts", "tool_calls", "data"} & message.keys():
        return False
    return message.get("role") in ("assistant", "model") or message.get("type") == "ai" or _lists_calls(message)


def _lists_calls(message: dict[str, Any]) -> bool:
    calls = decoded(message.get("tool_calls"))
    return isinstance(calls, list) and any(map(is_function, calls))
