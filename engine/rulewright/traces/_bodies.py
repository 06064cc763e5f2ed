"""The messages in what was sent to a model and in what came back."""

import re
from typing import Any, Literal

from rulewright.traces._events import RESPONSE, LogEvent, gap
from rulewright.traces._fields import as_text, decoded, first, mapping, objects
from rulewright.traces._messages import is_content, is_message, read_messages
from rulewright.traces._streams import gathered

Finish = Literal["stop", "call"]
"""Why a model says that it ended its turn."""

_FINISHES: dict[str, Finish] = {
    **dict.fromkeys(("stop", "end_turn"), "stop"),
    **dict.fromkeys(("tool_calls", "tool_call", "tool-calls", "tool_use", "function_call"), "call"),
}
_SYSTEM = ("system", "instructions", "system_instruction", "systemInstruction")
_HISTORY = ("messages", "input", "contents", "prompt", "prompts")
_AUTOMATIC = ("automatic_function_calling_history", "automaticFunctionCallingHistory")
_GROUNDING = ("grounding_metadata", "groundingMetadata")
_FETCHED = ("url_context_metadata", "urlContextMetadata")
_GROUNDING_TOOLS = {
    "google_search": (("web_search_queries", "webSearchQueries", "image_search_queries", "imageSearchQueries"), ()),
    "file_search": (("retrieval_queries", "retrievalQueries"), ("retrieved_context", "retrievedContext")),
    "google_maps": ((), ("maps",)),
}
"""For each tool, the keys of its queries and those that mark a source as its own."""
_OPENS_AS_DATA = re.compile(r"""\s*("?\[*\s*\{|\[*[A-Z]\w+\(|\w+=)""")
_FIELD_OF_A_MESSAGE = re.compile(
    r"""\b(role|choices|candidates|generations|tool_?calls?|tool_?use|function_?call)\\?["']?\s*[:=]"""
    r"""|["']type\\?["']:\s*\\?["'][\w-]*(_call|-call|tool_use)\\?["']""",
    re.I,
)


def request_events(body: Any) -> list[LogEvent]:
    """The system prompt and the history. A bare text is the user's."""
    value = decoded(body)
    if is_message(value):
        return read_messages([value], default="user")
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], list) and any(map(is_message, value[0])):
        value = value[0]  # LangChain sends a batch of one.
    if isinstance(value, list) and all(isinstance(item, dict | str | list) for item in value):
        return read_messages(value, default="user")
    if not isinstance(value, dict):
        return _unread_messages(value) or ([LogEvent("user", as_text(value))] if value else [])
    system = first(value, *_SYSTEM) or first(mapping(value.get("config")), *_SYSTEM)
    history = first(value, *_HISTORY)
    if history is None and "parts" in value:
        return read_messages([value], default="user")
    if history is None:
        return system_events(system) + _unread_messages(value)
    if isinstance(history, str) and not isinstance(decoded(history), list):
        return [*system_events(system), *(_unread_messages(history) or [LogEvent("user", history)])]
    return system_events(system) + request_events(history)


def earlier_events(response: dict[str, Any]) -> list[LogEvent]:
    """What a response that was logged alone repeats of its request."""
    earlier, _ = _automatic_history(response)
    return earlier or request_events({key: response.get(key) for key in (*_SYSTEM, "input")})


def system_events(system: Any) -> list[LogEvent]:
    if is_message(system):
        return read_messages([{**system, "role": "system"}])
    return read_messages([{"role": "system", "content": system}]) if system else []


def is_response(record: dict[str, Any]) -> bool:
    """Whether it is the whole body of a provider's response."""
    output = record.get("output")
    if output is None and isinstance(first(record, "choices", "candidates"), list):
        return True
    if record.get("object") == "response" or (record.get("type") == "message" and "stop_reason" in record):
        return True
    if isinstance(output, dict):
        return "stopReason" in record and "message" in output
    if not isinstance(output, list) or not all(isinstance(item, dict) and "type" in item for item in output):
        return False
    known = filter(is_message, output)
    return any(item.get("role") == "assistant" or "call_id" in item or "status" in item for item in known)


def response_events(body: Any) -> list[LogEvent] | None:
    """What the model said and called. None if `body` is in no known envelope. Of several choices, the first counts."""
    value = gathered(decoded(body))
    if is_message(value):
        return read_messages([value], default="model")
    if isinstance(value, list):
        if any(map(is_message, value)):
            return read_messages(value, default="model")
        return read_messages([{"role": "assistant", "content": value}]) if is_content(value) else None
    if not isinstance(value, dict):
        return None
    if isinstance(choices := first(value, "choices", "candidates", "generations"), list):
        return _automatic_history(value)[1] + _first_choice(choices)
    if value.get("object") == "response" and isinstance(value.get("output"), list):
        return read_messages(value["output"], default="model")
    if value.get("tool_calls") or value.get("toolCalls") or "name" in mapping(value.get("function_call")):
        return read_messages([value], default="model")
    for key in ("message", "messages", "output", "content"):
        if isinstance(value.get(key), dict | list) and (events := response_events(value[key])) is not None:
            return events
    if isinstance(value.get("parts"), list) or _has_stopped(value):
        return read_messages([value], default="model")
    return None


def reply_events(body: Any) -> list[LogEvent]:
    """As `response_events`, but anything else is the reply itself, with a gap if it seems to hold messages."""
    events = response_events(body)
    if events is not None:
        return events
    if body in (None, "", {}, []):
        return []
    unread = _unread_messages(body)
    if isinstance(body, list) and all(isinstance(item, dict) and "type" in item for item in body):
        unread = [gap("The log has a model's response in parts of no known type.")]
    return [LogEvent("model", as_text(body)), *unread]


def finish_of(reason: Any) -> Finish | None:
    """From a reason, or from a list of one, which some tracers write as text."""
    return _FINISHES.get(str(reason).strip("[]()'\",").lower())


def unfinished(body: dict[str, Any], events: list[LogEvent]) -> list[LogEvent]:
    """A gap if a response says of itself that it has more than the `events` that were read from it."""
    if body.get("status") in ("queued", "in_progress"):
        return [gap("The log has a response that was still being written.", RESPONSE)]
    choice = mapping(next(iter(body.get("choices") or ()), None))
    finish = finish_of(first(body, "stop_reason", "stopReason", "finish_reason") or choice.get("finish_reason"))
    if finish == "call" and not any(event.kind in ("call", "gap") for event in events):
        return [gap("A response ends with a call of a tool, but does not say which.", frozenset(["calls"]))]
    return []


def _unread_messages(value: Any) -> list[LogEvent]:
    """A gap if `value` has the fields of messages: JSON that was cut short, an object's repr, or a new envelope."""
    text = as_text(value) or ""
    if _OPENS_AS_DATA.match(text) and _FIELD_OF_A_MESSAGE.search(text):
        return [gap("The log has messages that are cut short, or in a form that cannot be read.")]
    return []


def _first_choice(choices: Any) -> list[LogEvent]:
    while isinstance(choices, list) and choices:
        choices = choices[0]
    choice = mapping(choices)
    events = response_events(choice)
    if events is None:
        events = _bare_choice(choice)
    if (ran := _server_calls(choice)) and not any(event.kind == "result" for event in events):
        return [LogEvent("model"), *ran, *events]
    return events


def _bare_choice(choice: dict[str, Any]) -> list[LogEvent]:
    message = first(choice, "message", "delta", "content")
    if message is None and choice.keys() & {"text", "finish_reason", "finishReason"}:
        message = choice.get("text")
    elif message is None:
        return read_messages([choice], default="model")
    if not isinstance(message, dict):
        message = {"content": message}
    return read_messages([{**message, "role": "assistant"}])


def _server_calls(candidate: dict[str, Any]) -> list[LogEvent]:
    """Unless it is asked for their parts, Gemini tells of its searches and fetches only in its metadata."""
    if candidate.keys().isdisjoint(_GROUNDING + _FETCHED):
        return []
    grounding = mapping(first(candidate, *_GROUNDING))
    fetched = mapping(first(candidate, *_FETCHED))
    events = []
    chunks = objects(first(grounding, "grounding_chunks", "groundingChunks"), "groundingChunks")
    for name, (query_keys, chunk_keys) in _GROUNDING_TOOLS.items():
        queries = first(grounding, *query_keys)
        found = [chunk for chunk in chunks if first(chunk, *chunk_keys)]
        if queries or found:
            events.append(LogEvent("call", name=name, value={"queries": queries or []}))
            events.append(LogEvent("result", name=name, value=found or chunks or None))
    if pages := first(fetched, "url_metadata", "urlMetadata"):
        urls = [first(page, "retrieved_url", "retrievedUrl") for page in pages]
        events.append(LogEvent("call", name="url_context", value={"urls": urls}))
        events.append(LogEvent("result", name="url_context", value=pages))
    return events


def _automatic_history(response: dict[str, Any]) -> tuple[list[LogEvent], list[LogEvent]]:
    """Gemini's SDK runs functions by itself, and lists the request's history followed by those calls. Both parts."""
    history = first(response, *_AUTOMATIC)
    if not history:
        return [], []
    events = read_messages(history, default="user")
    asked = max((at + 1 for at, event in enumerate(events) if event.kind == "user"), default=0)
    for event in events[asked:]:  # The SDK puts whatever a function returns under "result".
        if event.kind == "result" and mapping(event.value).keys() == {"result"}:
            returned = mapping(event.value)["result"]
            event.value = returned if isinstance(decoded(returned), dict | list) else event.value
    gaps = [event for event in events[:asked] if event.kind == "gap"]
    return events[:asked], events[asked:] + gaps


def _has_stopped(body: dict[str, Any]) -> bool:
    return "content" in body and ("stop_reason" in body or "finish_reason" in body)
