"""One attempt's reply, put together from whatever the agent returned. A plain reply is a stream of one chunk."""

import contextlib
from collections.abc import AsyncIterator, Iterator, Mapping
from typing import Any

from rulewright._core.agent import AgentRequest, AgentResponse, Usage, estimate_tokens
from rulewright._core.errors import RulewrightError
from rulewright._core.finding import Finding
from rulewright._core.limits import limit
from rulewright._core.result import Result
from rulewright._core.trace import Trace
from rulewright._core.values import as_tuple
from rulewright._core.verdict import Verdict
from rulewright._runtime.review import Review, as_text
from rulewright._runtime.rule_runner import fault

_TRUNCATED = fault(
    "output.truncated",
    "fail",
    Finding("The reply was cut off (truncated) before its end.", "Send a shorter, whole reply.", label="truncated"),
)


class Draft:
    def __init__(self, request: AgentRequest) -> None:
        self.request = request
        self.chunks: list[str] = []
        self.artifacts: tuple[Any, ...] = ()
        self.prompt_tokens = self.completion_tokens = 0
        self.usage: Usage = "reported"
        self.streamed = self.truncated = False
        self.constraints: Mapping[str, Any] | None = None
        self._room: int | None = None
        self.overflowed = False
        """The stream is past the size limit, so there is no point in reading further: it may be endless."""

    def open(self, reply: Any) -> Iterator[Any] | AsyncIterator[Any] | None:
        """The reply's chunks if it is a stream. A whole reply is left for `add`."""
        if isinstance(reply, AgentResponse) and _is_stream(reply.content):
            self._note(reply)
            reply = reply.content
        self.streamed = _is_stream(reply)
        return reply if self.streamed else None

    def add(self, piece: object, *, whole: bool) -> str:
        """Take in the whole reply or one chunk of it, and return its text."""
        text = piece if isinstance(piece, str) else self._text_of(piece, whole)
        self.chunks.append(text)
        if not whole:
            self._room = (limit("output_bytes") if self._room is None else self._room) - len(text)
            self.overflowed = self._room < 0
        return text

    def _text_of(self, piece: object, whole: bool) -> str:
        if isinstance(piece, AgentResponse):
            self._note(piece)
            piece = "" if piece.content is None and piece.artifacts else piece.content
        if not whole and not isinstance(piece, str):
            raise RulewrightError(f"A stream's chunks are strings, not {type(piece).__name__}.", code="output.type")
        return as_text(piece)

    @property
    def text(self) -> str:
        return "".join(self.chunks)

    @property
    def faults(self) -> tuple[Result, ...]:
        return (_TRUNCATED,) if self.truncated else ()

    def check(self, review: Review, *, trace: Trace | None = None, unwrap: bool = False) -> Verdict:
        return review.reply(self.text, unwrap=unwrap, trace=trace, artifacts=self.artifacts, faults=self.faults)

    def estimate_usage(self) -> None:
        if not self.prompt_tokens and not self.completion_tokens:
            self.prompt_tokens = sum(estimate_tokens(str(each.get("content", ""))) for each in self.request.messages)
            self.completion_tokens = estimate_tokens("".join(self.chunks))
            self.usage = "estimated"

    def _note(self, response: AgentResponse) -> None:
        for count in (response.prompt_tokens, response.completion_tokens):
            if count is not None and (not isinstance(count, int) or count < 0):
                raise RulewrightError(f"A token count is a whole number, not {count!r}.", code="output.type")
        self.prompt_tokens = response.prompt_tokens or self.prompt_tokens
        self.completion_tokens = response.completion_tokens or self.completion_tokens
        if response.prompt_tokens or response.completion_tokens or response.usage != "reported":
            self.usage = response.usage
        self.artifacts += as_tuple(response.artifacts)
        self.truncated |= response.truncated
        self.constraints = response.constraints or self.constraints


def close_source(stream: Any) -> None:
    with contextlib.suppress(Exception):  # The reply is settled; a stream that closes badly does not change it.
        stream.close()


async def aclose_source(stream: Any) -> None:
    with contextlib.suppress(Exception):
        closing = stream.aclose() if hasattr(stream, "aclose") else stream.close()
        if closing is not None:
            await closing


def _is_stream(reply: object) -> bool:
    return type(reply) is not str and (hasattr(reply, "__next__") or hasattr(reply, "__anext__"))
