"""Cutting logs into batches, and checking one. The same code runs in this process and on any worker."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any

from rulewright.core.errors import RulewrightError
from rulewright.core.finding import Finding
from rulewright.core.rule import Rubric
from rulewright.core.trace import Trace
from rulewright.core.verdict import Result, Verdict
from rulewright.evals.results import encode
from rulewright.evals.rows import RowMaker
from rulewright.runtime.setting import Setting, as_text
from rulewright.traces.grouping import Outcome
from rulewright.traces.shares import FileShare, Share, split_logs

BATCH_BYTES = 128 << 10
BATCH_TRACES = 200

_NO_REPLY = Result("output.missing", "abstain", "error", (Finding("The trace has no reply to check."),))


@dataclass(frozen=True, slots=True)
class FilePart:
    """A share that the worker reads for itself. It may have another working folder, so it gets the full path too."""

    share: FileShare
    full_path: Path

    def load(self) -> Iterator[Outcome]:
        full, given = str(self.full_path), str(self.share.path)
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
        return " to ".join(dict.fromkeys(_place(item) for item in (self.items[0], self.items[-1])))


@dataclass(frozen=True)
class Job:
    """All that is the same for every trace of a run."""

    rubric: Rubric
    context: Mapping[str, Any]
    sandbox: Any
    judge: Any
    references: Mapping[str, Any]
    now: datetime
    unwrap: bool
    rows: RowMaker

    def run(self, batch: Batch) -> Iterator[bytes]:
        for outcome in batch.outcomes():
            yield self._line(outcome) if isinstance(outcome, Trace) else encode(self.rows.unchecked(outcome))

    def _line(self, trace: Trace) -> bytes:
        try:
            return encode(self.rows.row(trace.id, self._check(trace), trace))
        except Exception as error:  # One odd trace must not cost the results of the others.
            message = f"The trace cannot be checked ({type(error).__name__}: {str(error)[:300]})."
            return encode(self.rows.unchecked(RulewrightError(message, where=_place(trace))))

    @cached_property
    def _needs_reply(self) -> bool:
        return any(rule.check.reads_text for rule in self.rubric.rules)

    def _check(self, trace: Trace) -> Verdict:
        context = {**self.context, **trace.context}
        setting = Setting(
            self.rubric, input=trace.input, context=context, sandbox=self.sandbox, judge=self.judge, now=self.now
        )
        setting.references = self.references
        if trace.output is None:
            return setting.check("", trace=trace, faults=(_NO_REPLY,) if self._needs_reply else ())
        return setting.check(as_text(trace.output), trace=trace, unwrap=self.unwrap)


def batches(wholes: Sequence[Share]) -> Iterator[Batch]:
    """Batches of bounded size. What cannot be cut by lines, such as a large gzip file, is read here as a stream."""
    parts = [part for whole in wholes for part in _cut(whole)]
    total, before = sum(size for _, size in parts), 0
    for streamed, group in groupby(parts, lambda part: _is_streamed(*part)):
        items: list[FilePart | Outcome] = []
        weight = 0
        for share, size in group:
            if isinstance(share, FileShare) and not streamed:
                sized: Any = [(FilePart(share, share.path.resolve()), size)]
            else:
                sized = ((outcome, _weight(outcome)) for outcome in share.load())
            before += size
            for item, added in sized:
                items.append(item)
                if (weight := weight + added) >= BATCH_BYTES:
                    yield Batch(items, None if streamed else before / total)
                    items, weight = [], 0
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


def _place(item: FilePart | Outcome) -> str:
    if isinstance(item, FilePart):
        lines = item.share.lines
        return f"{item.share.path}:{lines[0]}-{lines[-1]}" if lines else str(item.share.path)
    return str((item.source or item.id if isinstance(item, Trace) else item.where) or "a trace")
