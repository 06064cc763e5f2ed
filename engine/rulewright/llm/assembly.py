"""Putting a message together from a server's chunks, free of I/O. A whole reply is a stream of one chunk."""

import math
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec

from rulewright.core import strictjson
from rulewright.core.agent import Usage
from rulewright.core.errors import suggest
from rulewright.core.finding import Reject
from rulewright.core.limits import limit
from rulewright.llm.messages import Message, ToolCall
from rulewright.llm.tools import Tool, ToolArgumentError

# Any other word counts as unfinished: servers have many for a reply that was cut, and that must not pass.
_FINISHED = frozenset(["stop", "tool_calls", "tool_use", "eos", "eos_token", "end_turn", "stop_sequence"])


class Notice(NamedTuple):
    """Something that arrived: the name of the callback that hears of it, and that callback's arguments."""

    callback: str
    arguments: tuple[Any, ...]


class _Function(msgspec.Struct):
    name: str | None = None
    arguments: str | dict[str, Any] | None = None


class _CallPart(msgspec.Struct):
    index: int | None = None
    id: str | None = None
    function: _Function | None = None


class _ContentPart(msgspec.Struct):
    type: str = "text"
    text: str = ""


class _Delta(msgspec.Struct):
    content: str | list[_ContentPart] | None = None
    reasoning_content: str | None = None
    reasoning: Any = None
    refusal: str | None = None
    tool_calls: list[_CallPart] | None = None


class _Choice(msgspec.Struct):
    delta: _Delta | None = None
    message: _Delta | None = None
    finish_reason: str | None = None


class _Usage(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Chunk(msgspec.Struct):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    model: str | None = None


@dataclass(slots=True)
class _PendingCall:
    id: str
    name: str = ""
    pieces: list[str] = field(default_factory=list)

    def so_far(self) -> ToolCall:
        return ToolCall(self.name, id=self.id)


class Assembly:
    def __init__(self, model: str, prompt_estimate: int, tools: Mapping[str, Tool | None]) -> None:
        self._model, self._prompt_estimate, self._tools = model, prompt_estimate, tools
        self._content: list[str] = []
        self._reasoning: list[str] = []
        self._refusal: list[str] = []
        self._calls: list[_PendingCall] = []
        self._call_at: dict[int | None, _PendingCall] = {}
        self._finish: str | None = None
        self._prompt_tokens = self._completion_tokens = self._size = 0
        self._usage_is_final = False
        self._most = limit("output_bytes")
        self.started = False

    @property
    def overflowed(self) -> bool:
        return self._size > self._most

    def add(self, data: object, *, whole: bool) -> list[Notice]:
        """Take in one chunk. One of another shape raises a ValueError."""
        chunk = msgspec.convert(data, _Chunk, strict=False)
        notices: list[Notice] = []
        self._model = chunk.model or self._model
        for choice in (chunk.choices or [])[:1]:
            delta = choice.message if whole else choice.delta or choice.message
            if delta is not None:
                self.started = True
                notices += self._read(delta, whole)
            if self._finish is None or self._finish in _FINISHED:
                self._finish = (choice.finish_reason or "").lower() or self._finish or ("stop" if whole else None)
        if chunk.usage:  # These are running totals.
            self._prompt_tokens = max(self._prompt_tokens, chunk.usage.prompt_tokens or 0)
            self._completion_tokens = max(self._completion_tokens, chunk.usage.completion_tokens or 0)
            self._usage_is_final = self._finish is not None
        return notices

    def tokens(self) -> tuple[int, int, Usage]:
        """The prompt's and the reply's tokens so far, and how far they can be trusted."""
        if not self._prompt_tokens or (self._size and not self._completion_tokens):
            completion = self._completion_tokens or math.ceil(self._size / 4)
            return self._prompt_tokens or self._prompt_estimate, completion, "estimated"
        return self._prompt_tokens, self._completion_tokens, "reported" if self._usage_is_final else "incomplete"

    def message(self, constraints: Mapping[str, Any] | None) -> Message:
        stop_reason = self._stop_reason()
        prompt_tokens, completion_tokens, usage = self.tokens()
        return Message(
            "".join(self._content),
            tool_calls=tuple(self._finished(call, stop_reason) for call in self._calls),
            reasoning="".join(self._reasoning),
            refusal="".join(self._refusal),
            stop_reason=stop_reason,
            prompt_tokens=prompt_tokens,
            completion_tokens=completion_tokens,
            usage=usage,
            model=self._model,
            constraints=constraints,
        )

    def _stop_reason(self) -> str:
        if self.overflowed:
            return "length"
        if self._refusal:
            return "refusal"
        if self._finish in _FINISHED:
            return "tool_calls" if self._calls else "stop"
        return self._finish or "dropped"

    def _read(self, delta: _Delta, whole: bool) -> Iterator[Notice]:
        reasoning, content = delta.reasoning_content or delta.reasoning, delta.content
        if reasoning and isinstance(reasoning, str):
            yield Notice("on_reasoning", (self._keep(self._reasoning, reasoning),))
        if isinstance(content, list):
            content = "".join(part.text for part in content if part.type == "text")
        if content:
            yield Notice("on_token", (self._keep(self._content, content),))
        if delta.refusal:
            self._keep(self._refusal, delta.refusal)
        for part in delta.tool_calls or ():
            yield from self._read_call(part, whole)

    def _read_call(self, part: _CallPart, whole: bool) -> Iterator[Notice]:
        function, call = part.function or _Function(), self._call_at.get(part.index)
        # Some servers give every call index 0, or none; a new id then tells them apart, or else a new name.
        is_another = call and (part.id != call.id if part.id else part.index is None and function.name)
        if call is None or whole or (is_another and function.name):
            call = self._call_at[part.index] = _PendingCall(part.id or f"call_{uuid.uuid4().hex[:24]}")
            self._calls.append(call)
            self._size += 1
        if function.name and not call.name:
            call.name = function.name
            self._size += len(call.name)
            yield Notice("on_tool_call_start", (call.so_far(),))
            yield from (Notice("on_tool_call_delta", (call.so_far(), piece)) for piece in call.pieces)
        if function.arguments:
            text = function.arguments if isinstance(function.arguments, str) else strictjson.dump(function.arguments)
            self._keep(call.pieces, text)
            if call.name:
                yield Notice("on_tool_call_delta", (call.so_far(), text))

    def _keep(self, pieces: list[str], text: str) -> str:
        pieces.append(text)
        self._size += len(text.encode(errors="replace"))
        return text

    def _finished(self, call: _PendingCall, stop_reason: str) -> ToolCall:
        if stop_reason != "tool_calls":
            return ToolCall(call.name, id=call.id, error=f"The reply was cut off ({stop_reason}), so it was not run.")
        try:
            arguments = strictjson.parse("".join(call.pieces).strip() or "{}")
        except Reject as bad:
            return ToolCall(call.name, id=call.id, error=f"The arguments cannot be read. {bad.finding.message}")
        if not isinstance(arguments, dict):
            return ToolCall(call.name, id=call.id, error="The arguments must be a JSON object.")
        return ToolCall(call.name, arguments, id=call.id, error=self._misfit(call.name, arguments))

    def _misfit(self, name: str, arguments: dict[str, Any]) -> str | None:
        if name not in self._tools:
            return f'No tool is named "{name[:80]}". {suggest(name[:80], self._tools)}'
        try:
            if known := self._tools[name]:
                known.bind(arguments)
        except ToolArgumentError as error:
            return error.message
        return None
