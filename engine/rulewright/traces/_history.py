"""The history that a live call is decided on, read all at once or message by message."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rulewright._core.errors import RulewrightError
from rulewright._core.trace import Step, Trace, TraceGap
from rulewright.traces._bodies import is_response, response_events
from rulewright.traces._events import EVERYTHING, LogEvent, gap
from rulewright.traces._fields import as_fields, fault_of, read_arguments
from rulewright.traces._messages import read_message
from rulewright.traces._results import error_in
from rulewright.traces._transcript import Transcript
from rulewright.traces._usage import tokens_in

_HINT = 'A history is a Trace, or a list of messages such as {"role": "user", "content": "Hello"}.'
_PLAIN_KEYS = frozenset(("role", "content", "tool_calls", "tool_call_id", "name"))


class Conversation:
    """A history that grows. Each message is read once, at a cost that does not depend on those before it."""

    def __init__(self, transcript: Transcript | None = None) -> None:
        self._transcript = transcript or Transcript()
        self._tools: set[str] = set()
        self._count = 0

    @property
    def steps(self) -> Sequence[Step]:
        """The steps so far: one list, which grows. A result adds no step, but is filled into that of its call."""
        return self._transcript.steps

    @property
    def gaps(self) -> Sequence[TraceGap]:
        return self._transcript.gaps

    def add(self, *messages: Any) -> list[Step]:
        """Read messages of any dialect, the SDKs' own objects, or whole responses. Returns the calls that they answer.

        A message that cannot be read raises a `RulewrightError` and leaves a gap, so that a caller who carries on
        does not decide on half a history.
        """
        answered: list[Step] = []
        try:
            for message in messages:
                if not self._add_plain(message, answered):
                    self._add_events(self._read(message), answered)
                self._count += 1
        except Exception as error:
            reason = f"The history cannot be read: {fault_of(error)}."
            self._transcript.gap(gap(reason, EVERYTHING))
            raise RulewrightError(
                reason, code="history.unreadable", where=f"message {self._count}", hint=_HINT
            ) from error
        return answered

    def trace(self) -> Trace:
        """The history so far. It shares its steps with this conversation."""
        return self._transcript.trace(None, {})

    def _add_plain(self, message: Any, answered: list[Step]) -> bool:
        """A short cut for OpenAI's chat messages, which most histories are made of. False if this is anything more."""
        if type(message) is not dict:
            return False
        if not _PLAIN_KEYS.issuperset(message) and any(message[key] for key in message.keys() - _PLAIN_KEYS):
            return False
        transcript = self._transcript
        role = message.get("role")
        content = message.get("content")
        calls = message.get("tool_calls")
        if role == "tool":
            id = message.get("tool_call_id")
            name = message.get("name", "")
            if type(content) is not str or type(id) is not str or type(name) is not str:
                return False
            answered.append(transcript.result(id, name, content, error_in(content)))
        elif content is not None and type(content) is not str:
            return False
        elif role == "assistant":
            if (asked := _plain_calls(calls) if calls else ()) is None:
                return False
            transcript.text("model", content or None)
            for id, name, arguments in asked:
                transcript.call(id, name, arguments)
                self._tools.add(name)
        elif role in ("user", "system") and not calls:
            transcript.text(role, content or None)
        else:
            return False
        return True

    def _read(self, message: Any) -> list[LogEvent]:
        message = as_fields(message)
        if isinstance(message, dict) and is_response(message) and (events := response_events(message)):
            next((event for event in events if event.kind == "model"), events[0]).tokens = tokens_in(message)
            return events
        in_turn = self._transcript.turn is not None
        return read_message(message, self._count, default=None, in_turn=in_turn, tools=self._tools)

    def _add_events(self, events: list[LogEvent], answered: list[Step]) -> None:
        for event in events:
            if event.kind == "result":
                answered.append(self._transcript.result(event.id, event.name, event.value, event.error))
            else:
                self._transcript.say([event])
            if event.kind == "call":
                self._tools.add(event.name)


def read_history(history: Any) -> Trace:
    """A Trace from a Trace, a list of messages in any dialect or as the SDKs' objects, or the records of a log.

    None and an empty list are a history in which nothing has happened. What cannot be read raises a `RulewrightError`.
    """
    if isinstance(history, Trace):
        return history
    if history is None:
        return Trace()
    if isinstance(history, Conversation):
        return history.trace()
    if isinstance(history, Mapping) or hasattr(history, "model_dump"):
        return _from_records([history])
    if isinstance(history, str | bytes) or not isinstance(history, Iterable):
        message = f"The history cannot be read: it is of the type {type(history).__name__}."
        raise RulewrightError(message, code="history.unreadable", hint=_HINT)
    messages = list(history)
    if messages and _is_record(messages[0]):
        return _from_records(messages)
    conversation = Conversation()
    conversation.add(*messages)
    return conversation.trace()


def _plain_calls(calls: Any) -> list[tuple[str, str, Any]] | None:
    if type(calls) is not list:
        return None
    asked = []
    for call in calls:
        if type(call) is not dict or len(call) != 2 + (call.get("type") == "function"):
            return None
        id = call.get("id")
        function = call.get("function")
        if type(id) is not str or type(function) is not dict:
            return None
        name = function.get("name")
        arguments = function.get("arguments")
        if not (name and arguments and type(name) is str and type(arguments) is str):
            return None
        asked.append((id, name, read_arguments(arguments)))
    return asked


def _is_record(item: Any) -> bool:
    """Whether it is a row, an exchange or a span, as opposed to a message."""
    if not isinstance(item, Mapping):
        return isinstance(item, Trace)
    if "role" in item or "parts" in item or is_response(dict(item)):
        return False
    return "type" not in item or "traceId" in item or "trace_id" in item


def _from_records(records: list[Any]) -> Trace:
    from rulewright.traces._loader import load_traces

    traces = list(load_traces(records))
    if len(traces) != 1:
        message = f"The history holds {len(traces)} conversations, and a call belongs to one."
        raise RulewrightError(message, code="history.unreadable", hint=_HINT)
    return traces[0]
