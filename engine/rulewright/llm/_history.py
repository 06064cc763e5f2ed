"""A conversation in the form that chat servers accept."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rulewright._core.errors import RulewrightError
from rulewright.llm._messages import Message

Messages = str | Sequence[Mapping[str, Any] | Message]

# Many servers refuse an empty turn. Leaving it out would break those that want the roles to alternate.
_IN_PLACE_OF_NOTHING = "(empty)"
_STANDARD_FIELDS = frozenset(["role", "content", "name", "tool_calls", "id", "type", "function", "arguments"])


def as_chat(messages: Messages, system: str | None) -> list[dict[str, Any]]:
    """The request's `messages`, none of them empty."""
    if isinstance(messages, str):
        messages = [{"role": "user", "content": messages}]
    history = [each.to_chat() if isinstance(each, Message) else each for each in messages or ()]
    if not history or not all(isinstance(each, Mapping) and "role" in each for each in history):
        hint = 'Pass a string, or a list such as [{"role": "user", "content": "Hello"}].'
        raise RulewrightError("These are not chat messages.", code="model.messages", hint=hint)
    if history[-1]["role"] == "assistant" and _is_empty(history[-1]):
        history.pop()  # The model would continue from whatever stood in its place.
    turns = []
    for turn in [{"role": "system", "content": system}, *history]:
        if not _is_empty(turn):
            turns.append(dict(turn))
        elif turn["role"] not in ("system", "developer"):
            turns.append({**turn, "content": turn.get("refusal") or _IN_PLACE_OF_NOTHING})
    return turns


def _is_empty(turn: Mapping[str, Any]) -> bool:
    if any(turn.get(name) for name in ("tool_calls", "function_call", "audio")):
        return False
    content = turn.get("content")
    if isinstance(content, list):
        return all(_is_blank_part(part) for part in content)
    return content is None or (isinstance(content, str) and not content.strip())


def _is_blank_part(part: object) -> bool:
    return isinstance(part, Mapping) and part.get("type") == "text" and not str(part.get("text") or "").strip()


def provider_fields(turns: list[dict[str, Any]]) -> set[str]:
    """The names of the fields in the model's turns that are not part of the common API."""
    return {name for fields in _model_objects(turns) for name in fields} - _STANDARD_FIELDS


def remove_fields(turns: list[dict[str, Any]], names: set[str]) -> None:
    for fields in _model_objects(turns):
        for name in names:
            fields.pop(name, None)


def _model_objects(turns: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for turn in turns:
        if turn["role"] != "assistant":
            continue
        yield turn
        for call in turn.get("tool_calls") or ():
            if isinstance(call, dict) and isinstance(call.get("function"), dict):
                yield call
                yield call["function"]
