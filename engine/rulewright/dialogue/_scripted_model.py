"""A model that follows a script, for tests and examples."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

from rulewright._core import strictjson
from rulewright._core.callables import awaited
from rulewright._core.errors import RulewrightError
from rulewright.llm._messages import Message, ToolCall
from rulewright.llm._tools import Tool

_TOKEN_SIZE = 4


class ScriptedModel:
    """A model that answers each request with the next item of its script. Nothing is validated, so it can misbehave.

    Args:
        script: An item is a string, a dict (sent as JSON), a `ToolCall` or a list of them, a `Message`, an exception to
            raise, or a function from the chat messages to one of these.
        default: The item for every request after the script has run out.

    Example:
        from rulewright.dialogue import ScriptedModel
        from rulewright.llm import ToolCall

        model = ScriptedModel(ToolCall("get_order", {"id": 7}), "It ships today.")
    """

    def __init__(self, *script: Any, default: Any = None) -> None:
        self._script = deque(script)
        self._default = default
        self.requests: list[dict[str, Any]] = []
        """The `messages`, the names of the `tools` and the options of each request."""

    async def achat(
        self,
        messages: list[dict[str, Any]],
        tools: Sequence[Tool] = (),
        *,
        on_token: Callable[[str], object] | None = None,
        **options: Any,
    ) -> Message:
        """The next item, as the model's turn.

        Args:
            messages: The chat messages.
            tools: The tools that are on offer.
            on_token: Gets the text in small pieces, which split words as a real model's do.
            options: Fields of the request, which are only recorded.
        """
        self.requests.append({"messages": messages, "tools": [tool.name for tool in tools], **options})
        message = await self._next(messages)
        if on_token:
            for start in range(0, len(message.content), _TOKEN_SIZE):
                await awaited(on_token(message.content[start : start + _TOKEN_SIZE]))
                await asyncio.sleep(0)
        return message

    async def _next(self, messages: list[dict[str, Any]]) -> Message:
        item = self._script.popleft() if self._script else self._default
        if item is None:
            message = f"The script has no answer for request {len(self.requests)}."
            raise RulewrightError(message, code="script.ended", hint="Add an item, or pass default=.")
        item = await awaited(item(messages) if callable(item) else item)
        if isinstance(item, Exception):
            raise item
        if isinstance(item, Message):
            return item
        calls = item if isinstance(item, list) else [item]
        if calls and all(isinstance(each, ToolCall) for each in calls):
            return Message(tool_calls=tuple(calls), stop_reason="tool_calls")
        return Message(item if isinstance(item, str) else strictjson.dump(item))
