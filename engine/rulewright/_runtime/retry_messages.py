"""The chat messages that each attempt of the verify loop is given."""

from collections.abc import Mapping
from typing import Any

from rulewright._core.errors import RulewrightError
from rulewright._runtime.review import as_text

Messages = list[dict[str, Any]]

_EMPTY_DRAFT = "(I sent no text.)"  # Servers refuse an empty turn.


def opening_messages(prompt: object) -> Messages:
    if isinstance(prompt, list) and prompt and all(isinstance(each, Mapping) and "role" in each for each in prompt):
        return [dict(each) for each in prompt]
    try:
        return [{"role": "user", "content": as_text(prompt)}]
    except RulewrightError:
        message = f"A prompt is a string, a list of chat messages or JSON data, not {type(prompt).__name__}."
        raise RulewrightError(message, code="prompt.type") from None


def with_draft(messages: Messages, draft: str, feedback: str) -> Messages:
    said = {"role": "assistant", "content": draft if draft.strip() else _EMPTY_DRAFT}
    return [*messages, said, {"role": "user", "content": feedback}]


def without_draft(messages: Messages, feedback: str) -> Messages:
    """The feedback joins the user's last turn, since some servers refuse two of those in a row."""
    *earlier, last = messages
    content = last.get("content")
    if last["role"] == "user" and isinstance(content, str):
        return [*earlier, last | {"content": f"{content}\n\n{feedback}"}]
    if last["role"] == "user" and isinstance(content, list):
        return [*earlier, last | {"content": [*content, _text_part(feedback, beside=content)]}]
    return [*messages, {"role": "user", "content": feedback}]


def _text_part(text: str, beside: list[Any]) -> dict[str, str]:
    """A text part as the API of the other parts spells it."""
    kinds = [part.get("type") for part in beside if isinstance(part, Mapping)]
    if kinds and not any(kinds):  # Bedrock
        return {"text": text}
    is_responses_api = any(str(kind).startswith("input_") and kind != "input_audio" for kind in kinds)
    return {"type": "input_text" if is_responses_api else "text", "text": text}
