"""Cutting logs into batches that a worker can load."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any

from rulewright._core.errors import RulewrightError
from rulewright._core.trace import Trace
from rulewright.traces._groups import Outcome
from rulewright.traces._shares import FileShare, Share, split_logs

BATCH_BYTES = 128 << 10
BATCH_TRACES = 200


@dataclass(frozen=True, slots=True)
class FilePart:
    """A share that the worker reads for itself. It may have another working folder, so it gets the full path too."""

    share: FileShare
    full_path: Path
    file_size: int
    """As the caller saw it."""

    def load(self) -> Iterator[Outcome]:
        full = str(self.full_path)
        given = str(self.share.path)
        if self.full_path.is_file() and self.full_path.stat().st_size < self.file_size:
            message = "The file is shorter than it was: it was cut or rotated, or a worker has another copy of it."
            yield RulewrightError(message, code="log.changed", where=place_of(self))
            return
        for outcome in replace(self.share, path=self.full_path).load():
            if isinstance(outcome, Trace):
                yield replace(outcome, source=(outcome.source or full).replace(full, given, 1))
            else:
                outcome.where = (outcome.where or full).replace(full, given, 1)
                yield outcome


@dataclass(frozen=True, slots=True)
class Batch:
    items: Sequence[FilePart | Outcome]
    done: float | None
    """The part of the logs that lies before the end of this batch, if that is known."""

    def outcomes(self) -> Iterator[Outcome]:
        for item in self.items:
            yield from item.load() if isinstance(item, FilePart) else (item,)

    def describe(self) -> str:
        return " to ".join(dict.fromkeys(place_of(item) for item in (self.items[0], self.items[-1])))


def batches(wholes: Sequence[Share]) -> Iterator[Batch]:
    """Batches of bounded size. What cannot be cut by lines, such as a large gzip file, is read here as a stream."""
    parts = [part for whole in wholes for part in _cut(whole)]
    total = sum(size for _, size in parts)
    before = 0
    ends = {share.path: share.offset + size for share, size in parts if isinstance(share, FileShare)}
    for streamed, group in groupby(parts, lambda part: _is_streamed(*part)):
        items: list[FilePart | Outcome] = []
        weight = 0
        for share, size in group:
            if isinstance(share, FileShare) and not streamed:
                sized: Any = [(FilePart(share, share.path.resolve(), ends[share.path]), size)]
            else:
                sized = ((outcome, _weight(outcome)) for outcome in share.load())
            before += size
            for item, added in sized:
                items.append(item)
                if (weight := weight + added) >= BATCH_BYTES:
                    yield Batch(items, None if streamed else before / total)
                    items = []
                    weight = 0
        if items:
            yield Batch(items, before / total if total else None)


def _cut(whole: Share) -> list[tuple[Share, int]]:
    """The shares of a log, each with its size in bytes; or 0 if that is unknown."""
    if not isinstance(whole, FileShare) or not whole.path.is_file():
        return [(whole, 0)]
    size = whole.path.stat().st_size
    try:
        shares = split_logs(whole.path, whole.format, size=BATCH_BYTES) if size > BATCH_BYTES else [whole]
    except RulewrightError:  # Loading it gives the same error as a result, and the other files are still checked.
        shares = [whole]
    starts = [share.offset for share in shares if isinstance(share, FileShare)]
    return [(share, end - start) for share, start, end in zip(shares, starts, [*starts[1:], size], strict=True)]


def _is_streamed(share: Share, size: int) -> bool:
    return not isinstance(share, FileShare) or (share.lines is None and not 0 < size <= 2 * BATCH_BYTES)


def _weight(outcome: Outcome) -> int:
    """Roughly the bytes that it would take in a log."""
    size = 0
    if isinstance(outcome, Trace):
        parts = [outcome.context.get("source"), *(step.text or step.result for step in outcome.steps)]
        with suppress(RecursionError):
            size = sum(100 + len(str(part)) for part in parts)
    return max(size, BATCH_BYTES // BATCH_TRACES)


def place_of(item: FilePart | Outcome) -> str:
    if isinstance(item, FilePart):
        lines = item.share.lines
        return f"{item.share.path}:{lines[0]}-{lines[-1]}" if lines else str(item.share.path)
    return str((item.source or item.id if isinstance(item, Trace) else item.where) or "a trace")
