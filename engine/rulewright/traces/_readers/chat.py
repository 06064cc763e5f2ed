"""Conversations as lists of messages, and as the requests and responses of a model's API."""

import hashlib
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

from rulewright._core.trace import Step, Trace
from rulewright.traces._bodies import (
    earlier_events,
    is_response,
    reply_events,
    request_events,
    response_events,
    system_events,
    unfinished,
)
from rulewright.traces._events import RESPONSE, LogEvent, gap, unknown
from rulewright.traces._fields import as_text, canonical, decoded, error_text, first, mapping, row_context, row_id
from rulewright.traces._messages import is_message, read_messages
from rulewright.traces._overlaps import OverlappingTranscript
from rulewright.traces._reader import LogReader
from rulewright.traces._readers.rows import add_listed_calls, add_usage
from rulewright.traces._strays import stray_calls
from rulewright.traces._streams import gathered
from rulewright.traces._transcript import Transcript
from rulewright.traces._usage import Tokens, largest, tokens, tokens_in

_SHORTEST_UNIQUE_ID = 16
"""Shorter call ids, such as `call_0`, recur from one conversation to the next."""
_KNOWN_FIELDS = frozenset(
    ["id", "object", "model", "created", "usage", "choices", "candidates", "output", "content", "tools", "parsed"]
)
"""Of a response. Further choices are left out on purpose, and `tools` are those on offer."""


@dataclass(slots=True)
class _Exchange:
    row: dict[str, Any]
    request: list[LogEvent]
    response: list[LogEvent]
    model: str
    error: str | None
    tokens: Tokens
    whole: bool
    """False if the server keeps the history, so that the request has only what is new."""
    previous: str | None
    """The id of the response that it continues."""


class ChatReader(LogReader):
    """The providers' own messages and bodies. Exchanges that continue each other make one trace."""

    def __init__(self) -> None:
        self._by_server_id: dict[bytes, int] = {}
        self._by_ending: dict[bytes, list[tuple[int, int]]] = {}
        self._turns: list[int] = []
        self._threads: set[str | None] = set()
        """Those logged one message a record. An item of an unknown type is a gap in its thread."""

    def recognises(self, record: dict[str, Any]) -> bool:
        if "messages" in record or _is_exchange(record) or is_response(record):
            return True
        if isinstance(record.get("type"), str) and _thread(record) in self._threads:
            return "output" not in record or "call_id" in record
        return is_message(record) and ("output" not in record or "call_id" in record)

    def split(self, record: dict[str, Any]) -> Iterable[tuple[Hashable | None, Any]]:
        if _is_exchange(record):
            request = _body(record.get("request", record))
            response = gathered(_body(record.get("response")))
            exchange = _exchange(record, request, response)
            return [(self._conversation(exchange, mapping(request), mapping(response)), exchange)]
        if "messages" in record:
            return [(None, record)]
        if is_response(record):
            return [(None, _exchange(record, record, record))]
        self._threads.add(_thread(record))
        return [(("one message a record", _thread(record)), record)]

    def build(self, pieces: list[Any]) -> Trace:
        if not isinstance(pieces[0], _Exchange):
            row = pieces[0]
            return _conversation_row(row if "messages" in row else {"id": _thread(row), "messages": pieces})
        transcript = OverlappingTranscript()
        context: dict[str, Any] = {}
        if pieces[0].previous:
            transcript.gap(unknown("only a reference to the earlier response", pieces[0].previous))
        for exchange in pieces:
            turn = Step(kind="model", name=exchange.model, error=exchange.error)
            turn.prompt_tokens, turn.completion_tokens = exchange.tokens
            transcript.resend(exchange.request, whole=exchange.whole)
            transcript.reply(exchange.response, turn)
            context |= row_context(exchange.row)
        return transcript.trace(row_id(pieces[0].row), context)

    def _conversation(self, exchange: _Exchange, request: dict[str, Any], response: dict[str, Any]) -> int:
        """The number of the conversation that this exchange continues or begins. Rows with other ids never join."""
        scope = row_id(exchange.row)
        thread = first(request, "conversation") or response.get("conversation")
        thread = thread.get("id") if isinstance(thread, dict) else thread
        links = [_digest(scope, link) for link in (request.get("previous_response_id"), thread) if link]
        number = next((self._by_server_id[link] for link in links if link in self._by_server_id), None)
        if number is None and exchange.whole:
            number = self._continued(_endings(scope, exchange.request))
        if number is None:
            number = len(self._turns)
            self._turns.append(0)
        self._turns[number] += 1
        for link in (thread, response.get("id") if "output" in response else None):
            if link:
                self._by_server_id[_digest(scope, link)] = number
        history = _endings(scope, exchange.request + exchange.response)
        for ending in history[-1] if history else ():
            self._by_ending.setdefault(ending, []).append((number, self._turns[number]))
        return number

    def _continued(self, history: list[list[bytes]]) -> int | None:
        """The conversation that ends with the longest beginning of `history`, and that nothing has continued yet."""
        for ending in (each for endings in reversed(history) for each in endings):
            waiting = self._by_ending.get(ending, [])
            while waiting:
                number, turn = waiting.pop()
                if not waiting:
                    del self._by_ending[ending]
                if self._turns[number] == turn:
                    return number
        return None


def _thread(message: dict[str, Any]) -> str | None:
    return as_text(first(message, "conversation_id", "conversationId", "session_id", "sessionId", "thread_id"))


def _endings(scope: str | None, events: list[LogEvent]) -> list[list[bytes]]:
    """For each point in a history, the marks by which a later request can be seen to continue from there."""
    endings = []
    so_far = _digest(scope)
    for event, following in zip(events, [*events[1:], None], strict=False):
        # Clients often leave the text beside a call out of the history, and put the time in the system prompt.
        aside = event.kind == "model" and (not event.text or (following and following.kind == "call"))
        if event.kind in ("system", "result", "gap") or aside:
            continue
        signature = event.signature
        so_far = _digest(so_far, signature, event.id)
        unique = event.kind == "call" and len(event.id) >= _SHORTEST_UNIQUE_ID
        endings.append([so_far, _digest(scope, event.id, signature)] if unique else [so_far])
    return endings


def _digest(*parts: Any) -> bytes:
    return hashlib.blake2b(canonical(parts), digest_size=12).digest()


def _is_exchange(record: dict[str, Any]) -> bool:
    request = _body(record.get("request"))
    if isinstance(request, dict):
        return any(key in request for key in ("messages", "input", "contents", "prompt"))
    response = _body(record.get("response"))
    return "output" not in record and isinstance(response, dict) and is_response(response)


def _body(sent: Any) -> Any:
    """Proxies and batch files keep the body beside a status and headers."""
    sent = decoded(sent)
    return decoded(sent["body"]) if isinstance(sent, dict) and "body" in sent else sent


def _exchange(row: dict[str, Any], request: dict[str, Any], response: Any) -> _Exchange:
    body = mapping(response)
    error = error_text(body.get("error") or row.get("error"))
    events = reply_events(response) if isinstance(response, str) else response_events(response)
    if events is None and response is not None and not error:
        raise ValueError('its response has no "choices", "output" or "content"')
    if events is None and not error:
        events = [gap("The log has a request but not its response.", RESPONSE)]
    elif events is not None and not error:
        events += unfinished(body, events)
    if "messages" in request:
        history = system_events(request.get("system")) + read_messages(request["messages"])
    else:
        history = request_events(request) if request is not response else earlier_events(request)
    if events and request is not response and (others := [key for key in body if key not in _KNOWN_FIELDS]):
        events += stray_calls(body, others, history + events)
    return _Exchange(
        row={key: row.get(key) for key in ("id", "custom_id", "context")},
        request=history,
        response=events or [],
        model=str(body.get("model") or request.get("model") or "model"),
        error=error or ("No response was logged." if response is None else None),
        tokens=largest(tokens_in(body), tokens(row.get("usage"))),
        whole=not (request.get("previous_response_id") or request.get("conversation")),
        previous=request.get("previous_response_id"),
    )


def _conversation_row(row: dict[str, Any]) -> Trace:
    events = read_messages(decoded(row["messages"]))
    if not events:
        raise ValueError("it has no messages")
    transcript = Transcript()
    transcript.say(system_events(row.get("system")) + events)
    reply = reply_events(row if "choices" in row else first(row, "output", "response", "completion"))
    add_listed_calls(transcript, row, events + reply)
    if reply and [each.signature for each in reply] != [each.signature for each in events[-len(reply) :]]:
        transcript.say(reply)
    add_usage(transcript, largest(tokens_in(row), tokens_in(mapping(first(row, "output", "response")))))
    return transcript.trace(row_id(row), row_context(row), row.get("input"))
