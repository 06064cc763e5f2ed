"""What a chat model sends back."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

from rulewright.core import strictjson
from rulewright.core.agent import Usage
from rulewright.core.values import plain, plain_fields


@dataclass(frozen=True, slots=True)
class ToolCall:
    """A model's request to run a tool. One that has an `error` must not be run: send the error back instead."""

    name: str
    arguments: dict[str, Any] | None = None
    """None if the model did not finish a JSON object."""
    _: KW_ONLY
    id: str = ""
    error: str | None = None

    def reply(self, result: object) -> dict[str, Any]:
        """The chat message that answers this call. A result that is not a string is sent as JSON."""
        if hasattr(result, "model_dump_json"):
            result = result.model_dump_json()
        content = result if isinstance(result, str) else strictjson.dump(plain(result))
        return {"role": "tool", "tool_call_id": self.id, "content": content}


@dataclass(frozen=True, slots=True)
class Message:
    """A model's turn. It can be appended to the history as it is."""

    content: str = ""
    _: KW_ONLY
    tool_calls: tuple[ToolCall, ...] = ()
    reasoning: str = ""
    refusal: str = ""
    stop_reason: str = "stop"
    """`stop`, `tool_calls`, `length`, `content_filter`, `refusal`, `dropped`, or a word of the server's own."""
    prompt_tokens: int = 0
    completion_tokens: int = 0
    usage: Usage = "reported"
    model: str = ""
    constraints: Mapping[str, Any] | None = None
    """The type of response format that was `applied`, and those that the server `refused`."""

    @property
    def truncated(self) -> bool:
        """The model did not finish its reply."""
        return self.stop_reason not in ("stop", "tool_calls")

    @property
    def total_tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    def to_chat(self) -> dict[str, Any]:
        """This turn in the chat API's form."""
        # Servers parse the history's arguments, so broken ones would fail every later request.
        calls = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": strictjson.dump(call.arguments or {})},
            }
            for call in self.tool_calls
        ]
        if calls:
            return {"role": "assistant", "content": self.content or None, "tool_calls": calls}
        return {"role": "assistant", "content": self.content or self.refusal}

    def to_dict(self) -> dict[str, Any]:
        return plain_fields(self)
