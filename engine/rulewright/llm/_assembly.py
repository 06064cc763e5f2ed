"""Putting a message together from a server's chunks, free of I/O. A whole reply is a stream of one chunk."""

import math
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec

from rulewright._core import strictjson
from rulewright._core.agent import Usage
from rulewright._core.errors import suggest
from rulewright._core.finding import Reject
from rulewright._core.limits import limit
from rulewright.llm._chunks import CallPart, ChunkFunction, Delta, extra_of_call, extra_of_turn, read_chunk
from rulewright.llm._fragments import join_fields
from rulewright.llm._messages import Message, ToolCall
from rulewright.llm._tools import Tool, ToolArgumentError

# Any other word counts as unfinished: servers have many for a reply that was cut, and that must not pass.
_FINISHED = frozenset(["stop", "tool_calls", "tool_use", "eos", "eos_token", "end_turn", "stop_sequence"])
_REASONING_PARTS = ("thinking", "redacted_thinking", "reasoning")
# A provider's own fields repeat the reasoning, and wrap each token of it in an object.
_EXTRA_ALLOWANCE = 32


class Notice(NamedTuple):
    """Something that arrived: the name of the callback that hears of it, and that callback's arguments."""

    callback: str
    arguments: tuple[Any, ...]


@dataclass(slots=True)
class _PendingCall:
    id: str
    name: str = ""
    pieces: list[str] = field(default_factory=list)
    extras: list[dict[str, Any]] = field(default_factory=list)

    def so_far(self) -> ToolCall:
        return ToolCall(self.name, id=self.id)


class Assembly:
    def __init__(self, model: str, prompt_estimate: int, tools: Mapping[str, Tool | None]) -> None:
        self._model = model
        self._prompt_estimate = prompt_estimate
        self._tools = tools
        self._content: list[str] = []
        self._reasoning: list[str] = []
        self._refusal: list[str] = []
        self._extras: list[dict[str, Any]] = []
        self._has_unread_content = False
        self._calls: list[_PendingCall] = []
        self._call_at: dict[int | None, _PendingCall] = {}
        self._finish: str | None = None
        self._prompt_tokens = self._completion_tokens = self._total_tokens = 0
        self._size = self._extra_size = 0
        self._usage_is_final = False
        self._most = limit("output_bytes")
        self.started = False

    @property
    def overflowed(self) -> bool:
        return self._size > self._most or self._extra_size > self._most * _EXTRA_ALLOWANCE

    def add(self, data: object, *, whole: bool) -> list[Notice]:
        """Take in one chunk. An error in it raises `ReportedError`, and another shape raises a ValueError."""
        chunk = read_chunk(data)
        notices: list[Notice] = []
        self._model = chunk.model or self._model
        for choice in (chunk.choices or [])[:1]:
            turn = choice.message
            if not whole and choice.delta is not None:
                turn = choice.delta
            if turn is not None:
                notices += self._read(turn, whole)
                self.started = True
            if self._finish is None or self._finish in _FINISHED:
                self._finish = (choice.finish_reason or "").lower() or self._finish
            if whole and self._finish is None:
                self._finish = "stop"
        if chunk.usage:  # These are running totals.
            self._prompt_tokens = max(self._prompt_tokens, chunk.usage.prompt_tokens or 0)
            self._completion_tokens = max(self._completion_tokens, chunk.usage.completion_tokens or 0)
            self._total_tokens = max(self._total_tokens, chunk.usage.total_tokens or 0)
            self._usage_is_final = self._finish is not None
        return notices

    def tokens(self) -> tuple[int, int, Usage]:
        """The prompt's and the reply's tokens so far, and how far they can be trusted."""
        prompt = self._prompt_tokens or self._prompt_estimate
        # Gemini and Grok count reasoning only in the total.
        completion = max(self._completion_tokens, self._total_tokens - prompt)
        if not self._prompt_tokens or (self._size and not completion):
            return prompt, completion or math.ceil(self._size / 4), "estimated"
        return prompt, completion, "reported" if self._usage_is_final else "incomplete"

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
            extra=join_fields(self._extras),
        )

    def _stop_reason(self) -> str:
        if self.overflowed:
            return "length"
        if self._refusal:
            return "refusal"
        if self._finish not in _FINISHED:
            return self._finish or "dropped"
        if self._calls or self._finish in ("tool_calls", "tool_use"):  # The server may have failed to parse the call.
            return "tool_calls"
        return "unread" if self._has_unread_content else "stop"

    def _read(self, turn: dict[str, Any], whole: bool) -> Iterator[Notice]:
        delta = msgspec.convert(turn, Delta, strict=False)
        extra = extra_of_turn(turn)
        reasoning = delta.reasoning_content or delta.reasoning
        if reasoning and isinstance(reasoning, str):
            yield Notice("on_reasoning", (self._keep(self._reasoning, reasoning),))
        if isinstance(delta.content, list):
            for part in delta.content:
                yield from self._read_part(part)
            if thoughts := [part for part in delta.content if part.get("type") in _REASONING_PARTS]:
                extra["content"] = thoughts
        elif delta.content:
            yield Notice("on_token", (self._keep(self._content, delta.content),))
        if delta.refusal:
            self._keep(self._refusal, delta.refusal)
        if delta.audio or delta.function_call:
            self._has_unread_content = True
        self._keep_extra(self._extras, extra)
        for call in delta.tool_calls or ():
            yield from self._read_call(call, whole)

    def _read_part(self, part: dict[str, Any]) -> Iterator[Notice]:
        kind = part.get("type", "text")
        if kind in ("text", "output_text") and isinstance(part.get("text"), str):
            if part["text"]:
                yield Notice("on_token", (self._keep(self._content, part["text"]),))
        elif kind in _REASONING_PARTS:
            if thought := _text_of_thought(part):
                yield Notice("on_reasoning", (self._keep(self._reasoning, thought),))
        elif kind == "refusal" and part.get("refusal"):
            self._keep(self._refusal, str(part["refusal"]))
        elif kind != "reference":  # Mistral's citation, which holds only ids.
            self._has_unread_content = True

    def _read_call(self, fields: dict[str, Any], whole: bool) -> Iterator[Notice]:
        part = msgspec.convert(fields, CallPart, strict=False)
        function = part.function or ChunkFunction()
        call = self._call_at.get(part.index)
        # Some servers give every call index 0, or none; a new id then tells them apart, or else a new name.
        is_another = call and (part.id != call.id if part.id else part.index is None and function.name)
        if call is None or whole or (is_another and function.name):
            call = self._call_at[part.index] = _PendingCall(part.id or f"call_{uuid.uuid4().hex[:24]}")
            self._calls.append(call)
            self._size += 1
        self._keep_extra(call.extras, extra_of_call(fields))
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

    def _keep_extra(self, extras: list[dict[str, Any]], extra: dict[str, Any]) -> None:
        if extra:
            extras.append(extra)
            self._extra_size += len(repr(extra))

    def _finished(self, call: _PendingCall, stop_reason: str) -> ToolCall:
        arguments, error = self._arguments(call, stop_reason)
        return ToolCall(call.name, arguments, id=call.id, error=error, extra=join_fields(call.extras))

    def _arguments(self, call: _PendingCall, stop_reason: str) -> tuple[dict[str, Any] | None, str | None]:
        """The call's arguments, and why it must not be run."""
        if stop_reason != "tool_calls":
            return None, f"The reply was cut off ({stop_reason}), so it was not run."
        try:
            arguments = strictjson.parse("".join(call.pieces).strip() or "{}")
        except Reject as bad:
            return None, f"The arguments cannot be read. {bad.finding.message}"
        if not isinstance(arguments, dict):
            return None, "The arguments must be a JSON object."
        return arguments, self._misfit(call.name, arguments)

    def _misfit(self, name: str, arguments: dict[str, Any]) -> str | None:
        if name not in self._tools:
            return f'No tool is named "{name[:80]}". {suggest(name[:80], self._tools)}'
        try:
            if known := self._tools[name]:
                known.bind(arguments)
        except ToolArgumentError as error:
            return error.message
        return None


def _text_of_thought(part: dict[str, Any]) -> str:
    thought = part.get("thinking") or part.get("text")
    if isinstance(thought, list):
        return "".join(str(piece.get("text", "")) for piece in thought if isinstance(piece, dict))
    return thought if isinstance(thought, str) else ""
