"""What a chat model sends back."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from rulewright._core import strictjson
from rulewright._core.agent import Usage
from rulewright._core.data import to_text
from rulewright._core.values import plain_fields


@dataclass(frozen=True, slots=True)
class ToolCall:
    """A model's request to run a tool. One that has an `error` must not be run: send the error back instead.

    Attributes:
        name: The tool.
        arguments: None if the model did not finish a JSON object.
        id: The id that the tool's result has to carry.
        error: Why the call cannot be run.
        extra: The provider's own fields of the call, such as Gemini's signature. They are sent back with it.

    Example:
        from rulewright.llm import ToolCall

        call = ToolCall("get_order", {"id": 7}, id="call-1")
        assert call.reply("Shipped.")["tool_call_id"] == "call-1"
    """

    name: str
    arguments: dict[str, Any] | None = None
    _: KW_ONLY
    id: str = ""
    error: str | None = None
    extra: Mapping[str, Any] = field(default_factory=dict, repr=False, compare=False)

    def reply(self, result: object) -> dict[str, Any]:
        """The chat message that answers this call.

        Args:
            result: What the tool returned. Anything but a string is sent as JSON.
        """
        return {"role": "tool", "tool_call_id": self.id, "content": to_text(result)}

    def _to_chat(self) -> dict[str, Any]:
        # Servers parse the history's arguments, so broken ones would fail every later request.
        arguments = strictjson.dump(self.arguments or {})
        function = {**self.extra.get("function", {}), "name": self.name, "arguments": arguments}
        return {**self.extra, "id": self.id, "type": "function", "function": function}


@dataclass(frozen=True, slots=True)
class Message:
    """A model's turn. It can be appended to the history as it is.

    Attributes:
        content: What it said.
        tool_calls: The tools that it asks to have run.
        reasoning: The reasoning that the server sent apart from the text.
        refusal: Its words, if it refused.
        stop_reason: `stop`, `tool_calls`, `length`, `content_filter`, `refusal`, `dropped`, `unread`, or the server's
            own word.
        prompt_tokens: The tokens that the model read.
        completion_tokens: The tokens that the model wrote.
        usage: Whether the counts are `reported`, `incomplete` or `estimated`.
        model: The model's name, as the server gave it.
        constraints: The type of response format that was `applied`, and those that the server `refused`.
        extra: The provider's own fields of the turn, such as its signed reasoning. They are sent back with it.

    Example:
        from rulewright.llm import Message, ToolCall

        message = Message(tool_calls=(ToolCall("get_order", {"id": 7}),), stop_reason="tool_calls")
    """

    content: str = ""
    _: KW_ONLY
    tool_calls: tuple[ToolCall, ...] = ()
    reasoning: str = ""
    refusal: str = ""
    stop_reason: str = "stop"
    prompt_tokens: int = 0
    completion_tokens: int = 0
    usage: Usage = "reported"
    model: str = ""
    constraints: Mapping[str, Any] | None = None
    extra: Mapping[str, Any] = field(default_factory=dict, repr=False, compare=False)

    @property
    def truncated(self) -> bool:
        """The model did not finish its reply."""
        if self.stop_reason == "tool_calls":
            return not self.tool_calls
        return self.stop_reason != "stop"

    @property
    def total_tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    def to_chat(self) -> dict[str, Any]:
        """This turn in the chat API's form, with all that the provider needs back. Store a history in this form."""
        text = self.content or self.refusal
        turn: dict[str, Any] = {"role": "assistant", **self.extra, "content": text}
        if self.tool_calls:
            turn["tool_calls"] = [call._to_chat() for call in self.tool_calls]
            if not text.strip():
                turn["content"] = None
        if thoughts := self.extra.get("content"):
            turn["content"] = list(thoughts)
            if text.strip():
                turn["content"].append({"type": "text", "text": text})
        return turn

    def to_dict(self) -> dict[str, Any]:
        return plain_fields(self)
