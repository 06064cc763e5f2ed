"""The shape of what a chat server sends: a chunk of a stream, or a whole reply."""

from typing import Any

import msgspec


class ReportedError(Exception):
    """An error that came in the body of a 200 response. `body` is the provider's own account of it."""

    def __init__(self, body: object) -> None:
        self.body = body


class ChunkFunction(msgspec.Struct):
    name: str | None = None
    arguments: str | dict[str, Any] | None = None


class CallPart(msgspec.Struct):
    index: int | None = None
    id: str | None = None
    function: ChunkFunction | None = None


class Delta(msgspec.Struct):
    content: str | list[dict[str, Any]] | None = None
    reasoning_content: str | None = None
    reasoning: Any = None
    refusal: str | None = None
    tool_calls: list[dict[str, Any]] | None = None
    audio: Any = None
    function_call: Any = None


class ChunkChoice(msgspec.Struct):
    delta: dict[str, Any] | None = None
    message: dict[str, Any] | None = None
    finish_reason: str | None = None
    error: Any = None


class TokenCounts(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None


class Chunk(msgspec.Struct):
    choices: list[ChunkChoice] | None = None
    usage: TokenCounts | None = None
    model: str | None = None


# What we write ourselves when a turn is sent back, and what only describes a response.
_NOT_EXTRA = frozenset(
    ["role", "content", "refusal", "tool_calls", "function_call", "audio", "annotations", "index", "channel"]
)
_NOT_EXTRA_IN_CALL = frozenset(["index", "id", "type", "function"])
_NOT_EXTRA_IN_FUNCTION = frozenset(["name", "arguments"])


def read_chunk(data: object) -> Chunk:
    """Raises `ReportedError` if the chunk tells of an error, and ValueError if it has another shape."""
    if isinstance(data, dict):
        if data.get("error") or "error" in (data.get("object"), data.get("type")):
            raise ReportedError(data)
        if isinstance(data.get("message"), str) and "choices" not in data:  # The data of an event named "error".
            raise ReportedError(data)
        if isinstance(groq := data.get("x_groq"), dict) and groq.get("error"):
            raise ReportedError(groq)
    chunk = msgspec.convert(data, Chunk, strict=False)
    for choice in chunk.choices or ():
        if choice.error or choice.finish_reason == "error":
            raise ReportedError(choice.error)
    return chunk


def extra_of_turn(turn: dict[str, Any]) -> dict[str, Any]:
    """The provider's own fields of a turn or of a piece of one."""
    return _other_fields(turn, _NOT_EXTRA)


def extra_of_call(call: dict[str, Any]) -> dict[str, Any]:
    extra = _other_fields(call, _NOT_EXTRA_IN_CALL)
    if in_function := _other_fields(call.get("function") or {}, _NOT_EXTRA_IN_FUNCTION):
        extra["function"] = in_function
    return extra


def _other_fields(fields: dict[str, Any], known: frozenset[str]) -> dict[str, Any]:
    # An empty string stays: DeepSeek wants its reasoning back even when there was none.
    return {name: value for name, value in fields.items() if name not in known and value not in (None, [], {})}
