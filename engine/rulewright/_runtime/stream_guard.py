"""`guard_stream`: pass a stream on to a reader without a violation reaching them."""

import inspect
from collections.abc import AsyncGenerator, AsyncIterable, Generator, Iterable, Mapping
from datetime import datetime
from typing import Any, Literal, Self, TypedDict, Unpack, get_args, overload

from rulewright._core.agent import AgentRequest, AgentResponse
from rulewright._core.context import Context
from rulewright._core.errors import RulewrightError, suggest
from rulewright._core.trace import Trace
from rulewright._core.verdict import Verdict
from rulewright._runtime.build import Rules
from rulewright._runtime.checker import Checker
from rulewright._runtime.draft import Draft, aclose_source, close_source
from rulewright._runtime.stream_filters import Cutter, Filter, Late, Redactor, watches_of

Mode = Literal["cut", "redact", "observe"]
Chunk = str | AgentResponse


class GuardOptions(TypedDict, total=False):
    mode: Mode
    mask: str
    late: Late
    input: Any
    context: Context
    sandbox: Any
    judge: Any
    artifact: Any
    extract: Any
    trace: Trace | None
    now: datetime | None


class _Passage:
    """One stream's way through its filter. It knows nothing of the iterator, so a dropped one is closed at once."""

    def __init__(
        self,
        rules: Rules,
        *,
        mode: Mode = "cut",
        mask: str = "[redacted]",
        late: Late = "hold",
        input: Any = None,
        context: Context = None,
        artifact: Any = None,
        trace: Trace | None = None,
        **surroundings: Any,
    ) -> None:
        _require_choice("mode", mode, get_args(Mode))
        _require_choice("late", late, get_args(Late))
        for name in surroundings:
            _require_choice("An option of guard_stream", name, tuple(GuardOptions.__annotations__))
        if not isinstance(mask, str):
            raise RulewrightError(f"mask is a string, not {type(mask).__name__}.", code="stream.option")
        checker = Checker(rules, **surroundings)
        self.review = checker.review(input=input, context=context, artifact=artifact, trace=trace)
        self.watches = watches_of(checker.rubric, late)
        self.filter = Filter()
        if mode == "observe":
            self.watches = dict.fromkeys(self.watches, "end")
        elif mode == "redact":
            self.filter = Redactor(self.review, self.watches, mask)
        else:
            self.filter = Cutter(self.review, self.watches)
        self.draft = Draft(AgentRequest(None))
        self.observes = mode == "observe"
        self.stopped = self.ended = False
        self.verdict: Verdict | None = None

    def feed(self, chunk: Chunk) -> str:
        draft = self.draft
        was_too_large = draft.overflowed
        text = draft.add(chunk, whole=False)
        if was_too_large:
            draft.chunks.pop()  # Only an observer reads on, and its verdict is settled, so nothing more is kept.
        elif draft.overflowed and not self.observes:
            self.stopped = True
            return ""
        shown = self.filter.feed(text)
        self.stopped = self.filter.cut is not None
        return shown

    def finish(self) -> str:
        shown = "" if self.stopped else self.filter.flush()
        self.verdict = self.filter.cut
        if self.verdict is None:
            self.verdict = self.draft.check(self.review)
            if not self.stopped:
                shown += self.filter.finish(self.verdict)
        return shown


class _Guarded:
    _passage: _Passage

    @property
    def plan(self) -> Mapping[str, str]:
        """For each rule's id, when it decides: "early", at the "end", or at the end with all text on "hold"."""
        return {id: watch if isinstance(watch, str) else "early" for id, watch in self._passage.watches.items()}

    @property
    def verdict(self) -> Verdict:
        """The verdict on all of the source's text, or on the failure that cut it short."""
        passage = self._passage
        if passage.verdict is not None:
            return passage.verdict
        if passage.filter.cut is not None:
            return passage.filter.cut
        if not passage.ended:
            raise RulewrightError("The stream has not ended.", code="stream.open", hint="Read or close it first.")
        return passage.review.nothing("The stream was closed, or broke, before its end.", passage.draft.text)

    @property
    def recheck(self) -> Verdict:
        """The verdict on the text with its masks. Outside `redact` mode there are none, and this is `verdict`."""
        verdict = self.verdict
        chosen = self._passage.filter
        return chosen.recheck if isinstance(chosen, Redactor) and chosen.recheck is not None else verdict

    @property
    def cut(self) -> bool:
        """The rules stopped the text short of its end."""
        return self._passage.stopped or self._passage.filter.withheld


class GuardedStream(_Guarded):
    """An iterator of checked text. Closing it, or leaving its `with` block, closes the source."""

    def __init__(self, source: Iterable[Chunk], passage: _Passage) -> None:
        self._passage = passage
        self._pieces = _pieces(source, passage)
        next(self._pieces)  # Into its `try`, so that closing an unread stream closes the source too.

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> str:
        return next(self._pieces)

    def close(self) -> None:
        self._pieces.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class AsyncGuardedStream(_Guarded):
    """An async iterator of checked text. `aclose`, or leaving its `async with` block, closes the source."""

    def __init__(self, source: AsyncIterable[Chunk], passage: _Passage) -> None:
        self._source = source
        self._passage = passage
        self._pieces = _apieces(source, passage)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> str:
        return await anext(self._pieces)

    async def aclose(self) -> None:
        await self._pieces.aclose()
        if not self._passage.ended:  # It was never read.
            self._passage.ended = True
            await aclose_source(self._source)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()


@overload
def guard_stream(chunks: AsyncIterable[Chunk], rules: Rules, **options: Unpack[GuardOptions]) -> AsyncGuardedStream: ...
@overload
def guard_stream(chunks: Iterable[Chunk], rules: Rules, **options: Unpack[GuardOptions]) -> GuardedStream: ...
def guard_stream(
    chunks: Iterable[Chunk] | AsyncIterable[Chunk], rules: Rules, **options: Unpack[GuardOptions]
) -> GuardedStream | AsyncGuardedStream:
    """Iterate over the text of `chunks` as it passes `rules`. Read `.verdict` once the stream has ended.

    Args:
        chunks: Strings or `AgentResponse`s. An async source gives a stream for `async for`.
        rules: A pack from `load_pack`, a rubric, a rule or a list of rules.
        mode: "cut" stops before the first finding, "redact" masks each finding, and "observe" withholds nothing.
        mask: What "redact" puts in the place of a finding.
        late: A blocking rule that cannot decide early holds back all the text, unless this is "report".
        input: What the agent was asked.
        context: Facts for the rules: a mapping, or a text that is the source.
        sandbox: The database that SQL rules run queries on.
        judge: The model that decides judged rules.
        artifact: Files that came with the output.
        extract: Which extractor reads which files.
        trace: The conversation so far, as a `Trace` or a list of messages.
        now: The time that the rules see. By default, the present.

    Example:
        from rulewright import guard_stream
        from rulewright.checks import pii_free

        stream = guard_stream(["Write to da", "na@example.com today."], pii_free(), mode="redact")
        assert "".join(stream) == "Write to [redacted] today."
    """
    passage = _Passage(rules, **options)
    if isinstance(chunks, AsyncIterable):
        return AsyncGuardedStream(chunks, passage)
    if not isinstance(chunks, Iterable):
        hint = "Await it first." if inspect.isawaitable(chunks) else "Pass what the generator function returns."
        raise RulewrightError(f"A {type(chunks).__name__} is not a stream of chunks.", code="stream.source", hint=hint)
    return GuardedStream([chunks] if isinstance(chunks, str) else chunks, passage)


def _pieces(source: Iterable[Chunk], passage: _Passage) -> Generator[str, None, None]:
    chunks = iter(source)
    shown = ""
    try:
        yield ""
        passage.review.resolve_feeds()
        for chunk in chunks:
            shown = passage.feed(chunk)
            if passage.stopped:
                break
            if shown:
                yield shown
                shown = ""
    finally:
        passage.ended = True
        close_source(chunks)
        if source is not chunks:
            close_source(source)
    if shown := shown + passage.finish():
        yield shown


async def _apieces(source: AsyncIterable[Chunk], passage: _Passage) -> AsyncGenerator[str, None]:
    import asyncio

    chunks = aiter(source)
    shown = ""
    try:
        if passage.review.rubric.references:
            await asyncio.to_thread(passage.review.resolve_feeds)
        async for chunk in chunks:
            shown = passage.feed(chunk)
            if passage.stopped:
                break
            if shown:
                yield shown
                shown = ""
    finally:
        passage.ended = True
        await aclose_source(chunks)
        if source is not chunks:
            await aclose_source(source)
    if shown := shown + await asyncio.to_thread(passage.finish):
        yield shown


def _require_choice(name: str, given: object, choices: tuple[str, ...]) -> None:
    if given not in choices:
        raise RulewrightError(f"{name} cannot be {given!r}.", code="stream.option", hint=suggest(given, choices))
