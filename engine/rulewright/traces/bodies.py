"""The messages in what was sent to a model and in what came back."""

from typing import Any

from rulewright.traces.fields import Tokens, as_text, decoded, first, mapping, tokens
from rulewright.traces.messages import Event, is_content, is_message, read_messages


def request_events(body: Any) -> list[Event]:
    """The system prompt and the history. A bare text is the user's."""
    value = decoded(body)
    if is_message(value):
        return read_messages([value], default="user")
    if isinstance(value, list) and value and isinstance(value[0], list) and is_message(next(iter(value[0]), None)):
        value = value[0]  # LangChain sends a batch of one.
    if isinstance(value, list) and all(isinstance(item, dict | str | list) for item in value):
        return read_messages(value, default="user")
    if not isinstance(value, dict):
        return [Event("user", as_text(value))] if value else []
    system = first(value, "system", "instructions") or mapping(value.get("config")).get("system_instruction")
    history = first(value, "messages", "input", "contents", "prompt", "prompts")
    if isinstance(history, str) and not isinstance(decoded(history), list):
        return [*system_events(system), Event("user", history)]
    return system_events(system) + request_events(history)


def system_events(system: Any) -> list[Event]:
    if is_message(system):
        return read_messages([{**system, "role": "system"}])
    return read_messages([{"role": "system", "content": system}]) if system else []


def response_events(body: Any) -> list[Event] | None:
    """What the model said and called. None if `body` is in no known envelope. Of several choices, the first counts."""
    value = decoded(body)
    if is_message(value):
        return read_messages([value], default="model")
    if isinstance(value, list):
        if any(map(is_message, value)):
            return read_messages(value, default="model")
        return read_messages([{"role": "assistant", "content": value}]) if is_content(value) else None
    if not isinstance(value, dict):
        return None
    if isinstance(choices := first(value, "choices", "candidates", "generations"), list):
        while isinstance(choices, list) and choices:
            choices = choices[0]
        choice = mapping(choices)
        return response_events(choice) or read_messages([first(choice, "message") or choice], default="model")
    if value.get("object") == "response" and value.get("output") == []:
        return []
    for key in ("message", "messages", "output", "content"):
        if isinstance(value.get(key), dict | list) and (events := response_events(value[key])) is not None:
            return events
    calls = value.get("tool_calls") or value.get("toolCalls") or "name" in mapping(value.get("function_call"))
    if calls or isinstance(value.get("parts"), list) or _has_stopped(value):
        return read_messages([value], default="model")
    return None


def reply_events(body: Any) -> list[Event]:
    """As `response_events`, but anything else is the reply itself."""
    events = response_events(body)
    if events is None:
        return [] if body in (None, "", {}, []) else [Event("model", as_text(body))]
    return events


def response_tokens(body: Any) -> Tokens:
    body = mapping(body)
    return tokens(first(body, "usage", "usage_metadata") or mapping(body.get("llm_output")).get("token_usage"))


def _has_stopped(body: dict[str, Any]) -> bool:
    return "content" in body and ("stop_reason" in body or "finish_reason" in body)
