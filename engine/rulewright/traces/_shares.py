"""Cutting logs into shares that other processes can load. In order, the shares give what loading the whole gives."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from rulewright._core.errors import RulewrightError
from rulewright._core.limits import MIB
from rulewright._core.trace import Trace
from rulewright.traces._fields import as_fields
from rulewright.traces._groups import Outcome, Readers, outcomes, stands_alone
from rulewright.traces._records import LogRecord, file_records, is_table, line_ranges, log_files, range_records

LogPath = str | os.PathLike[str]
Logs = LogPath | Trace | Mapping[str, Any] | Iterable[Any]


@dataclass(frozen=True, slots=True)
class FileShare:
    """A whole file, or the `lines` of it that start at byte `offset`."""

    path: Path
    format: str | None = None
    offset: int = 0
    lines: range | None = None

    def load(self) -> Iterator[Outcome]:
        if self.lines is None:
            return (outcome for _, outcome in self._whole())
        return self._part(self.lines)

    def _whole(self) -> Iterator[tuple[int, Outcome]]:
        again = (lambda: file_records(self.path)) if self.path.is_file() else None  # A pipe can be read only once.
        return outcomes(file_records(self.path), self.format, again)

    def _part(self, lines: range) -> Iterator[Outcome]:
        readers = Readers(self.format)
        given = 0
        for record in range_records(self.path, self.offset, lines):
            pieces = readers.split(record)
            if not stands_alone(pieces):
                # The file mixes formats, and the rest of this trace may be anywhere in it.
                yield from islice((outcome for line, outcome in self._whole() if line in lines), given, None)
                return
            if isinstance(pieces, RulewrightError):
                found: list[Outcome] = [pieces]
            else:
                found = [readers.build(name, [piece], record.where) for (name, _), piece in pieces]
            given += len(found)
            yield from found


@dataclass(frozen=True, slots=True)
class ListShare:
    """Records or Traces in memory. The first has the index `start` in the caller's list."""

    items: Iterable[Any]
    format: str | None = None
    start: int = 0

    def load(self) -> Iterator[Outcome]:
        again = self.records if isinstance(self.items, Sequence) else None
        return (outcome for _, outcome in outcomes(self.records(), self.format, again))

    def records(self) -> Iterator[LogRecord]:
        for index, item in enumerate(self.items, self.start):
            yield LogRecord(index, f"item {index}", _as_record(item))


Share = FileShare | ListShare


def whole_shares(logs: Logs, format: str | None = None) -> list[Share]:
    """One share for each file, or one for all that is in memory. An unknown format or path raises."""
    Readers(format)
    if isinstance(logs, bytes) or not isinstance(logs, Iterable | os.PathLike | Trace):
        message = f"Logs are a path, a list of paths or a list of records, not {type(logs).__name__}."
        raise RulewrightError(message, code="log.source")
    items = [logs] if isinstance(logs, str | os.PathLike | Trace | Mapping) else logs
    rest = iter(items)
    head = list(islice(rest, 1))
    if not head:
        raise RulewrightError("There are no logs to read: the list is empty.", code="log.empty")
    if not isinstance(head[0], str | os.PathLike):
        return [ListShare(items if isinstance(items, Sequence) else chain(head, rest), format)]
    paths = [*head, *rest]
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise RulewrightError("A list of logs holds either paths or records, not both.", code="log.source")
    return [FileShare(file, format) for path in paths for file in log_files(Path(path))]


def split_logs(logs: Logs, format: str | None = None, *, size: int = MIB, items: int = 1000) -> list[Share]:
    """Picklable shares of about `size` bytes, or `items` records in memory, wherever records stand alone."""
    return [
        part
        for share in whole_shares(logs, format)
        for part in (_split_file(share, size) if isinstance(share, FileShare) else _split_list(share, items))
    ]


def _split_file(share: FileShare, size: int) -> list[FileShare]:
    if is_table(share.path) or not share.path.is_file() or share.path.stat().st_size <= size:
        return [share]
    sample = list(map(Readers(share.format).split, islice(file_records(share.path), 20)))
    if not all(map(stands_alone, sample)) or all(isinstance(each, RulewrightError) for each in sample):
        return [share]
    return [FileShare(share.path, share.format, *part) for part in line_ranges(share.path, size)] or [share]


def _split_list(share: ListShare, size: int) -> list[ListShare]:
    items = list(share.items)
    whole = ListShare(items, share.format)
    if not all(map(stands_alone, map(Readers(share.format).split, whole.records()))):
        return [whole]
    return [ListShare(items[start : start + size], share.format, start) for start in range(0, len(items), size)]


def _as_record(item: Any) -> Any:
    if isinstance(item, list | tuple):
        return {"messages": item}
    return item if isinstance(item, Trace) else as_fields(item)
