"""A model that follows a script, for tests and examples."""

from collections import deque
from collections.abc import Sequence
from typing import Any

from rulewright.core import strictjson
from rulewright.core.callables import awaited
from rulewright.core.errors import RulewrightError
from rulewright.llm.messages import Message, ToolCall
from rulewright.llm.tools import Tool


class ScriptedModel:
    """Each request takes the next item of the script, and `default` once that has run out.

    An item is a string, a dict (sent as JSON), a `ToolCall` or a list of them, a `Message`, an exception to raise, or
    a function from the chat messages to one of these. Nothing is validated, so that the script can misbehave.
    """

    def __init__(self, *script: Any, default: Any = None) -> None:
        self._script, self._default = deque(script), default
        self.requests: list[dict[str, Any]] = []
        """The `messages`, the names of the `tools` and the options of each request."""

    async def achat(self, messages: list[dict[str, Any]], tools: Sequence[Tool] = (), **options: Any) -> Message:
        self.requests.append({"messages": messages, "tools": [tool.name for tool in tools], **options})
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
