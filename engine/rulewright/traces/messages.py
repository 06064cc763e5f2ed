"""Chat messages of any provider or framework, as one flat list of events.

Logs mix dialects freely (a Langfuse trace may hold Gemini parts or LangChain objects), so one parser knows them all.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from rulewright.traces.fields import as_text, canonical, decoded, error_text, first, mapping, objects, read_arguments

Kind = Literal["system", "user", "model", "call", "result"]

_ROLES: dict[str, Kind] = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "agent", "bot", "chatbot"), "model"),
    **dict.fromkeys(("tool", "function", "tool-response", "toolresult"), "result"),
}
_TEXT_TYPES = ("", "text", "input_text", "output_text", "refusal", "text-plain")
_CALL_ENDINGS = ("_call", "-call", "tool_use", "toolCall")
_RESULT_ENDINGS = ("_call_output", "tool_result", "tool-result", "tool-error", "tool_call_response")
_SILENT_ITEMS = ("reasoning", "item_reference", "compaction", "mcp_list_tools", "mcp_approval_")
_CALL_KEYS = ("function_call", "functionCall", "toolUse", "toolInvocation")
_CALL_IDS = ("call_id", "tool_call_id", "tool_use_id", "toolCallId", "toolUseId", "id")
_RUNS_CODE = "code_execution"
_BOOKKEEPING = ("type", "id", "call_id", "status", "results", "result", "outputs", "output", "error")


@dataclass(slots=True)
class Event:
    kind: Kind
    text: str | None = None
    id: str = ""
    name: str = ""
    value: Any = None
    """A call's arguments, or a result."""
    error: str | None = None

    @property
    def signature(self) -> tuple[str, str, bytes]:
        """What stays the same when it is sent again as history."""
        if self.kind == "call":
            return self.kind, self.name, canonical(self.value)
        return self.kind, (self.text or "").strip(), b""


def is_message(value: Any) -> bool:
    """True for a message, and for the items that the Responses API lists beside messages."""
    if not isinstance(value, dict):
        return False
    if "role" in value:
        return any(key in value for key in ("content", "parts", "tool_calls")) or _role_of(value) in _ROLES
    kind = value.get("type")
    if kind == "constructor" or (isinstance(kind, str) and kind.endswith(_CALL_ENDINGS + _RESULT_ENDINGS)):
        return kind != "constructor" or _role_of(value) in _ROLES
    if isinstance(kind, str) and kind.startswith(_SILENT_ITEMS):
        return "id" in value or "summary" in value
    return "toolCallId" in value or (_role_of(value) in _ROLES and ("content" in value or "data" in value))


def read_messages(messages: Any, *, default: Kind | None = None) -> list[Event]:
    """With a `default`, a message with no known role is of that kind. Without one, it is a `ValueError`."""
    if not isinstance(messages, list | tuple):
        raise ValueError("the messages must be a list")
    events: list[Event] = []
    for index, message in enumerate(messages):
        if isinstance(message, list | tuple) and len(message) == 2 and str(message[0]) in _ROLES:
            message = {"role": message[0], "content": message[1]}
        elif isinstance(message, str) and default:
            message = {"content": message}
        elif not isinstance(message, dict):
            raise ValueError(f"message {index} is not an object")
        role = _role_of(message)
        if role in _ROLES:
            events += _message(_ROLES[role], _body(message))
        elif "role" not in message and is_message(message):
            found = _part(message, "model")
            # Calls that are listed on their own are one turn of the model, until something answers them.
            opens_turn = found and found[0].kind == "call" and not (events and events[-1].kind in ("model", "call"))
            events += [Event("model"), *found] if opens_turn else found
        elif role and any(event.kind == "call" and event.name.lower() == role for event in events):
            events.append(Event("result", name=message["role"], value=_result_value(message.get("content"))))
        elif default:
            events += _message(default, message)
        else:
            raise ValueError(
                f'message {index} has the unknown role "{role}"' if role else f"message {index} has no role"
            )
    return events


def read_call(call: dict[str, Any]) -> list[Event]:
    """A tool call, followed by its result if the provider ran it and reports both in one item."""
    inner = first(call, "function", "custom")
    named = inner if isinstance(inner, dict) else call
    name = first(named, "name", "toolName", "tool_name", "tool")
    arguments = first(named, "arguments", "args", "input", "parameters", "kwargs")
    kind = str(call.get("type"))
    if name is None and "toolCallId" in call and kind.startswith("tool-") and kind != "tool-call":
        name = kind.removeprefix("tool-")  # The AI SDK's interface messages.
    if name is None and kind.endswith("_call") and kind not in ("tool_call", "function_call"):
        name = kind.removesuffix("_call")
        arguments = call.get("action") or {key: value for key, value in call.items() if key not in _BOOKKEEPING}
    if not name or not isinstance(name, str):
        raise ValueError("a tool call has no name")
    id = str(first(call, *_CALL_IDS) or "")
    events = [Event("call", id=id, name=name, value={} if arguments in (None, "") else read_arguments(arguments))]
    result, error = first(call, "output", "outputs", "results", "result"), error_text(first(call, "error", "errorText"))
    if result is not None or error or call.get("status") == "failed":
        failure = error or ("The call failed." if call.get("status") == "failed" else None)
        events.append(Event("result", id=id, name=name, value=result, error=failure))
    return events


def read_result(part: dict[str, Any]) -> Event:
    value = first(part, "content", "output", "response", "result", "error")
    wrapper = str(value.get("type")) if isinstance(value, dict) else ""
    failed = part.get("is_error") or part.get("isError") or part.get("status") in ("error", "failed")
    failed = failed or part.get("type") == "tool-error" or wrapper.endswith("_error") or wrapper.startswith("error-")
    value = _result_value(value["value"] if wrapper and value.keys() == {"type", "value"} else value)
    error = (error_text(value) or "The call failed.") if failed else None
    name = str(first(part, "name", "toolName") or "")
    return Event("result", id=str(first(part, *_CALL_IDS) or ""), name=name, value=value, error=error)


def tool_message(value: Any) -> Event | None:
    """The result that `value` holds, if it is a tool's message and not a bare result."""
    if isinstance(value, dict) and _role_of(value) == "tool" and "content" in _body(value):
        return read_result(_body(value))
    return None


def _role_of(message: dict[str, Any]) -> str:
    role = message.get("role") or message.get("type") or ""
    if role == "constructor" and isinstance(message.get("id"), list):
        role = message["id"][-1]
    return str(role).lower().removesuffix("chunk").removesuffix("message")


def _body(message: dict[str, Any]) -> dict[str, Any]:
    """LangChain keeps a message's fields under one of two keys."""
    inner = None if "role" in message else first(message, "kwargs", "data")
    return inner if isinstance(inner, dict) else message


def _message(kind: Kind, message: dict[str, Any]) -> list[Event]:
    content = first(message, "content", "parts", "contents", "text")
    if kind == "result":
        return _tool_results(message, content)
    if isinstance(content, str) and isinstance(message.get("parts"), list) and any(map(_is_call, message["parts"])):
        content = message["parts"]
    if isinstance(content, list) and all(isinstance(part, dict | str) for part in content):
        events = _joined([event for part in content for event in _part(part, kind)])
    elif isinstance(content, dict) and (("type" in content and "text" in content) or _is_call(content)):
        events = _part(content, kind)
    else:
        events = [Event(kind, as_text(content))] if content not in (None, "") else []
    if kind != "model":
        return events or [Event(kind)]
    if not events and (spoken := message.get("refusal") or mapping(message.get("audio")).get("transcript")):
        events = [Event(kind, as_text(spoken))]
    # LangChain repeats Anthropic's tool_use blocks under tool_calls.
    in_content = [event.name for event in events if event.kind == "call"]
    for call in listed_calls(message):
        found = read_call(call)
        if found[0].name in in_content:
            in_content.remove(found[0].name)
        else:
            events += found
    return events if events and events[0].kind == "model" else [Event(kind), *events]


def listed_calls(message: dict[str, Any]) -> Iterator[dict[str, Any]]:
    calls = objects(decoded(first(message, "tool_calls", "toolCalls", "toolInvocations")) or None, "tool_calls")
    calls += objects(message.get("invalid_tool_calls"), "invalid_tool_calls")
    if not calls and message.get("function_call"):
        calls = objects([message["function_call"]], "function_call")
    yield from calls
    if not calls and (extra := message.get("additional_kwargs")):
        yield from listed_calls(mapping(extra))


def _tool_results(message: dict[str, Any], content: Any) -> list[Event]:
    if isinstance(content, list):
        parts = [event for part in content if _is_result(part) for event in _part(part, "user")]
        if parts:
            return parts
    # Langfuse lists the definitions of the tools on offer as messages of this role.
    defines = isinstance(content, dict) and ("function" in content or "input_schema" in content)
    if defines and not message.get("tool_call_id"):
        return []
    return [read_result({**message, "content": content, "id": None})]


def _is_result(part: Any) -> bool:
    if not isinstance(part, dict):
        return False
    keyed = first(part, "function_response", "functionResponse", "toolResult")
    return bool(keyed) or str(part.get("type")).endswith(_RESULT_ENDINGS)


def _is_call(part: Any) -> bool:
    if not isinstance(part, dict):
        return False
    named = "name" in part and str(part.get("type")).endswith(_CALL_ENDINGS)
    return named or "toolCallId" in part or bool(first(part, *_CALL_KEYS))


def is_content(value: Any) -> bool:
    """True for the blocks or the calls of a message, where a tracer logs those without the message."""
    return isinstance(value, list) and any(
        _is_call(part) or _is_function(part) or (_is_text_block(part) and part.get("type") in ("text", "output_text"))
        for part in value
    )


def _is_function(part: Any) -> bool:
    return isinstance(part, dict) and "arguments" in mapping(part.get("function"))


def _part(part: dict[str, Any] | str, kind: Kind) -> list[Event]:
    if isinstance(part, str):
        return [Event(kind, part)]
    form = str(part.get("type") or "")
    if _is_result(part):
        return [read_result(first(part, "function_response", "functionResponse", "toolResult") or part)]
    if form.endswith(_CALL_ENDINGS) or "toolCallId" in part or _is_function(part):
        return read_call(part)
    if call := first(part, *_CALL_KEYS):
        return read_call(call)
    if code := first(part, "executable_code", "executableCode"):  # Gemini's built-in tool has parts of its own.
        return [Event("call", name=_RUNS_CODE, value=code)]
    if ran := mapping(first(part, "code_execution_result", "codeExecutionResult")):
        failed = ran.get("outcome") != "OUTCOME_OK"
        return [read_result({"name": _RUNS_CODE, "output": ran.get("output"), "is_error": failed})]
    if form in _TEXT_TYPES and not part.get("thought") and (text := first(part, "text", "content", "refusal")):
        return [Event(kind, as_text(text["value"] if isinstance(text, dict) and "value" in text else text))]
    return []


def _joined(events: list[Event]) -> list[Event]:
    """Neighbouring parts as one text. Citations cut a sentence into parts, so only a finished one gets a line break."""
    joined: list[Event] = []
    texts: list[list[str]] = []
    for event in events:
        if event.text and joined and joined[-1].text:
            apart = texts[-1][-1][-1] in ".!?:" or event.kind != "model"
            texts[-1].append(f"\n{event.text}" if apart and not event.text[0].isspace() else event.text)
        else:
            joined.append(event)
            texts.append([event.text or ""])
    for event, parts in zip(joined, texts, strict=True):
        event.text = "".join(parts) or None
    return joined


def _result_value(value: Any) -> Any:
    """A list of text blocks as their text."""
    if isinstance(value, list) and value and all(map(_is_text_block, value)):
        return "\n".join(first(block, "text", "content") for block in value)
    return value


def _is_text_block(block: Any) -> bool:
    if not isinstance(block, dict) or not isinstance(first(block, "text", "content"), str):
        return False
    return block.get("type") in _TEXT_TYPES or block.keys() == {"text"}
