"""Chat messages of any provider or framework, as one flat list of events.

Logs mix dialects freely (a Langfuse trace may hold Gemini parts or LangChain objects), so one parser knows them all.
"""

import functools
import re
from collections.abc import Container, Iterator
from typing import Any, Literal

from rulewright.traces._events import LogEvent, Speaker, unknown
from rulewright.traces._fields import as_fields, as_text, decoded, first, mapping, objects
from rulewright.traces._parts import (
    is_call,
    is_function,
    is_item,
    is_result,
    is_text_block,
    read_call,
    read_part,
    result_event,
)
from rulewright.traces._strays import stray_calls
from rulewright.traces._usage import tokens_in

_ROLES: dict[str, Speaker | Literal["result"]] = {
    # A coding agent's closing record has the role "exit". Its harness wrote it, not the model.
    **dict.fromkeys(("system", "developer", "exit"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "agent", "bot", "chatbot"), "model"),
    **dict.fromkeys(("tool", "function", "tool-response", "toolresult"), "result"),
}
_PYDANTIC_AI_ROLES = {"request": "user", "response": "assistant"}
_CONTENT_KEYS = ("content", "parts", "contents", "text")
_CALL_LISTS = ("tool_calls", "toolCalls", "toolInvocations")
_READ_KEYS = {*_CONTENT_KEYS, *_CALL_LISTS, "invalid_tool_calls", "function_call", "tool_call_chunks"}
_READ_IN_FULL = {"role", "tool_calls", "invalid_tool_calls", "parsed", "context"}
_USUAL_KEYS = {*_READ_IN_FULL, "content", "id", "refusal"}
_PLAIN_KEYS = {"role", "content", "id", "input", "output", "context", "messages"}
_ABOUT_CALLS = re.compile(
    r"tool.?(call|use|invocation)|(?<![a-z])calls$|(executed|called|used).?tools|tools.?(called|used)"
    r"|intermediate.?steps|^actions$",
    re.I,
)
_NOT_WHAT_HAPPENED = re.compile(r"expected|reference|gold|available|allowed|ids?$", re.I)
_ASIDES = re.compile(r"reason|think|meta|usage|kwargs|annotation|cache|provider|extra|filter|stop|context", re.I)


def is_message(value: Any) -> bool:
    """True for a message, and for the items that the Responses API lists beside messages."""
    if not isinstance(value, dict):
        return False
    if "role" in value:
        return any(key in value for key in ("content", "parts", "tool_calls")) or _role_of(value) in _ROLES
    if value.get("type") == "constructor":
        return _role_of(value) in _ROLES
    return is_item(value) or (_role_of(value) in _ROLES and ("content" in value or "data" in value or "parts" in value))


def is_content(value: Any) -> bool:
    """True for the blocks or the calls of a message, where a tracer logs those without the message."""
    return isinstance(value, list) and any(
        is_call(part) or is_function(part) or (is_text_block(part) and part.get("type") in ("text", "output_text"))
        for part in value
    )


def read_messages(messages: Any, *, default: Speaker | None = None) -> list[LogEvent]:
    """With a `default`, a message with no role is that speaker's. Without one, it is a `ValueError`."""
    if not isinstance(messages, list | tuple):
        raise ValueError("the messages must be a list")
    events: list[LogEvent] = []
    tools: set[str] = set()
    for index, message in enumerate(messages):
        in_turn = bool(events) and events[-1].kind in ("model", "call")
        found = read_message(message, index, default=default, in_turn=in_turn, tools=tools)
        for event in found:
            if event.kind == "call":
                tools.add(event.name)
        events += found
    return events


def read_message(
    message: Any, index: int, *, default: Speaker | None, in_turn: bool, tools: Container[str]
) -> list[LogEvent]:
    """The events in one message.

    `in_turn` says that the model spoke or called last. `tools` are those called so far, which some logs use as roles.
    """
    message = as_fields(message)
    if isinstance(message, list | tuple) and len(message) == 2 and str(message[0]) in _ROLES:
        message = {"role": message[0], "content": message[1]}
    elif isinstance(message, str) and default:
        message = {"content": message}
    elif not isinstance(message, dict):
        raise ValueError(f"message {index} is not an object")
    if message.get("type") == "additional_tools":  # It has a role, but only lists the tools on offer.
        return []
    role = _role_of(message)
    if role in _ROLES:
        return _message(_ROLES[role], _body(message))
    if message.get("role") in (None, ""):
        if default and not role and any(key in message for key in (*_READ_KEYS, "refusal")):
            return _message(default, message)
        if not default and not message.get("type") and not is_item(message):
            raise ValueError(f"message {index} has no role")
        found = read_part(message, default or "model")
        # Calls that are listed on their own are one turn of the model, until something answers them.
        opens_turn = found and found[0].kind == "call" and not in_turn
        return [LogEvent("model"), *found] if opens_turn else found
    if isinstance(message["role"], str) and message["role"] in tools:
        return [result_event({"name": message["role"], "content": message.get("content")})]
    if not default:
        raise ValueError(f'message {index} has the unknown role "{role}"')
    return [unknown("a message with the role", role)]


def tool_message(value: Any) -> LogEvent | None:
    """The result that `value` holds, if it is a tool's message and not a bare result."""
    if isinstance(value, dict) and _role_of(value) == "tool" and "content" in _body(value):
        return result_event(_body(value))
    return None


def listed_calls(record: dict[str, Any]) -> Iterator[list[LogEvent]]:
    """The events of each call that a message or a row lists beside its content, and a gap for each other such list."""
    if _PLAIN_KEYS.issuperset(record):
        return
    calls = objects(decoded(first(record, *_CALL_LISTS)) or None, "tool_calls")
    calls += objects(record.get("invalid_tool_calls"), "invalid_tool_calls")
    if not calls and record.get("function_call"):
        calls = objects([record["function_call"]], "function_call")
    for call in calls:
        is_new_kind = call.get("type") not in (None, "function") and not (is_item(call) or is_call(call))
        if is_new_kind and not first(call, "function", "custom", "name"):
            yield [unknown("a call of the type", call["type"])]
        else:
            yield read_call(call)
    if not calls and (extra := record.get("additional_kwargs")):
        yield from listed_calls(mapping(extra))
    for key, value in record.items():
        if key not in _READ_KEYS and is_about_calls(str(key)) and _holds_items(decoded(value)):
            yield [unknown("the field", key, frozenset(("calls", "results")))]


@functools.lru_cache(maxsize=1024)
def is_about_calls(key: str) -> bool:
    """Whether a field's name suggests that it lists the calls that were made."""
    return bool(_ABOUT_CALLS.search(key)) and not _NOT_WHAT_HAPPENED.search(key)


def _holds_items(value: Any) -> bool:
    """False for a count, a flag or nothing."""
    if isinstance(value, str):
        return not value.isdecimal() and value.lower() not in ("", "true", "false", "none", "auto")
    return isinstance(value, dict | list) and bool(value)


def _role_of(message: dict[str, Any]) -> str:
    role = message.get("role") or message.get("type") or ""
    if type(role) is str and role in _ROLES:
        return role
    if not role and "parts" in message:
        return _PYDANTIC_AI_ROLES.get(str(message.get("kind")), "")
    if role == "constructor" and isinstance(message.get("id"), list):
        role = message["id"][-1]
    return str(getattr(role, "value", role)).lower().removesuffix("chunk").removesuffix("message")


def _body(message: dict[str, Any]) -> dict[str, Any]:
    """LangChain and coding agents keep a message's fields under another key."""
    inner = None if "role" in message else first(message, "kwargs", "data", "message")
    return inner if isinstance(inner, dict) else message


def _message(kind: Speaker | Literal["result"], message: dict[str, Any]) -> list[LogEvent]:
    given = first(message, *_CONTENT_KEYS)
    content = as_fields(given)
    if kind == "result":
        return _tool_results(message, content)
    if isinstance(content, str) and (parts := first(message, "parts", "contents")) and isinstance(parts, list):
        events = _parts(parts, kind)
        if content and not any(event.kind == kind for event in events):
            events.insert(0, LogEvent(kind, content))
    elif isinstance(content, list | tuple):
        events = _parts(content, kind)
    elif isinstance(content, dict) and isinstance(content.get("parts"), list):
        events = _parts(content["parts"], kind)
    elif isinstance(content, dict) and (("type" in content and "text" in content) or is_call(content)):
        events = read_part(content, kind)
    else:
        events = [LogEvent(kind, as_text(content))] if content not in (None, "") else []
    if not _PLAIN_KEYS.issuperset(message):
        if kind == "model":
            events += _unwritten_reply(message, events)
        events += _calls_beside(events, message)
        if kind == "model" and not _USUAL_KEYS.issuperset(message) and all(each.kind != "gap" for each in events):
            others = (key for key, value in message.items() if value is not given and key not in _READ_IN_FULL)
            events += stray_calls(message, others, events)
    if content is None and not events:
        events = [unknown("a message with the field", key) for key in _unread_keys(message)]
    if not events or (kind == "model" and events[0].kind != "model"):
        events.insert(0, LogEvent(kind))
    if kind == "model":
        events[0].tokens = tokens_in(message)
    return events


def _unwritten_reply(message: dict[str, Any], written: list[LogEvent]) -> list[LogEvent]:
    """A refusal or speech, unless the content says the same."""
    said = []
    if refusal := message.get("refusal"):
        said.append(LogEvent("model", as_text(refusal)))
    if message.get("audio") and (audio := mapping(message["audio"])) and (not written or audio.get("transcript")):
        said += read_part({**audio, "type": "audio"}, "model")
    return [event for event in said if all(event.text != each.text for each in written)]


def _unread_keys(message: dict[str, Any]) -> list[str]:
    """Where the words of a message with no content could be."""
    return [
        key
        for key, value in message.items()
        if value and (isinstance(value, dict | list) or key in ("message", "value", "body")) and not _ASIDES.search(key)
    ]


def _calls_beside(content: list[LogEvent], message: dict[str, Any]) -> list[LogEvent]:
    """LangChain repeats Anthropic's tool_use blocks under tool_calls."""
    if not content:
        return [event for found in listed_calls(message) for event in found]
    in_content: dict[str, list[str]] = {}
    for event in reversed(content):
        if event.kind == "call":
            in_content.setdefault(event.name, []).append(event.id)
    ids = {event.id for event in content if event.kind == "call"}
    events = []
    for found in listed_calls(message):
        call = found[0]
        twins = in_content.get(found[0].name)
        if twins and (not call.id or not twins[-1] or call.id in ids):
            twins.pop()
        else:
            events += found
    return events


def _tool_results(message: dict[str, Any], content: Any) -> list[LogEvent]:
    if isinstance(content, list):
        parts = [as_fields(part) for part in content]
        names_its_call = first(message, "tool_call_id", "toolCallId", "name")
        all_typed = all(isinstance(part, dict) and "type" in part and not is_text_block(part) for part in parts)
        if any(map(is_result, parts)) or (all_typed and not names_its_call):
            return [event for part in parts for event in read_part(part, "system")]
    # Langfuse lists the definitions of the tools on offer as messages of this role.
    defines = isinstance(content, dict) and ("function" in content or "input_schema" in content)
    if defines and not message.get("tool_call_id"):
        return []
    return [result_event({**message, "content": content, "id": None})]


def _parts(parts: list[Any] | tuple[Any, ...], speaker: Speaker) -> list[LogEvent]:
    """Neighbouring parts are one text. Citations cut a sentence into parts, so only a finished one ends its line."""
    joined: list[LogEvent] = []
    texts: list[list[str]] = []
    for event in (event for part in parts for event in read_part(part, speaker)):
        if event.text and event.kind == speaker and joined and joined[-1].kind == speaker and joined[-1].text:
            apart = texts[-1][-1][-1] in ".!?:" or speaker != "model"
            texts[-1].append(f"\n{event.text}" if apart and not event.text[0].isspace() else event.text)
        else:
            joined.append(event)
            texts.append([event.text or ""])
    for event, pieces in zip(joined, texts, strict=True):
        event.text = "".join(pieces) or None
    return joined
