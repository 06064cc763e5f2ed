"""Giving each record to the reader of its format, and gathering the records that make one trace."""

import functools
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from rulewright._core.errors import RulewrightError
from rulewright._core.trace import Trace
from rulewright._host.host import BUILT_IN, Host, default_host
from rulewright.traces._fields import fault_of
from rulewright.traces._placeholders import with_placeholder_gaps
from rulewright.traces._reader import LogReader
from rulewright.traces._records import LogRecord

Outcome = Trace | RulewrightError
Key = tuple[str, Hashable]

_MOST_WAITING = 1000
"""Traces come in the order they began, unless this many finished ones wait behind one that goes on."""


class Readers:
    """The readers for one pass over one log."""

    def __init__(self, format: str | None) -> None:
        self._format = format
        classes, self._faults = _reader_classes(default_host(), format)
        self._readers: dict[str, LogReader] = {name: reader() for name, reader in classes.items()}

    def split(self, record: LogRecord) -> list[tuple[Key, Any]] | RulewrightError:
        """The pieces of a record, each with its format and its key."""
        value = record.value
        name = "log"
        if isinstance(value, RulewrightError):
            return value
        if isinstance(value, Trace):
            return [(("", None), value)]
        try:
            for name, reader in self._readers.items() if isinstance(value, dict) else ():
                if reader.recognises(value):
                    if reader.is_harmless(value):
                        return []
                    pieces = [((name, key), piece) for key, piece in reader.split(value)]
                    return pieces or RulewrightError("It holds no trace.", code="log.empty", where=record.where)
        except Exception as error:
            return _bad_record(error, name, record.where)
        return self._unrecognised(record)

    def build(self, name: str, pieces: list[Any], where: str) -> Outcome:
        if not name:
            ready: Trace = pieces[0]
            return ready
        try:
            return replace(with_placeholder_gaps(self._readers[name].build(pieces)), source=where)
        except Exception as error:
            return _bad_record(error, name, where)

    def _unrecognised(self, record: LogRecord) -> RulewrightError:
        value = record.value
        if value == []:
            return RulewrightError("The list is empty.", code="log.empty", where=record.where)
        keys = ", ".join(str(key)[:40] for key in list(value)[:8]) if isinstance(value, dict) else ""
        shape = f"its keys are {keys}" if keys else "it is empty" if value == {} else "it is not a JSON object"
        wanted = f'the format "{self._format}"' if self._format else "any known format"
        hint = 'The simplest records are {"id", "input", "output"} and {"id", "messages"}.'
        hint = " ".join(["Leave the format out to detect it." if self._format else hint, *self._faults])
        return RulewrightError(
            f"The record is not in {wanted}: {shape}.", code="log.shape", where=record.where, hint=hint
        )


@dataclass(slots=True)
class _Group:
    where: str
    pieces: list[Any] = field(default_factory=list)


def outcomes(
    records: Iterable[LogRecord], format: str | None, again: Callable[[], Iterable[LogRecord]] | None
) -> Iterator[tuple[int, Outcome]]:
    """Each trace or error, with the position of the record at which it came out.

    No format marks a trace's last record. So at the first record that does not stand alone, `again` reads the log a
    second time to find where each trace ends, and only unfinished traces are held. Without it all are held to the end.
    """
    readers = Readers(format)
    ends: dict[Key, int] | None = None
    begun: dict[Key, _Group] = {}
    finished: dict[Key, None] = {}
    position = 0

    def release(key: Key) -> tuple[int, Outcome]:
        group = begun.pop(key)
        finished.pop(key, None)
        return position, readers.build(key[0], group.pieces, group.where)

    for index, record in enumerate(records):
        position = record.position
        pieces = readers.split(record)
        if isinstance(pieces, RulewrightError):
            yield position, pieces
            continue
        for key, piece in pieces:
            if key[1] is None:
                yield position, readers.build(key[0], [piece], record.where)
                continue
            if ends is None:
                ends = _last_records(again(), format) if again else {}
            begun.setdefault(key, _Group(record.where)).pieces.append(piece)
            if ends.get(key) == index:
                finished[key] = None
        while finished and ((oldest := next(iter(begun))) in finished or len(finished) > _MOST_WAITING):
            yield release(oldest if oldest in finished else next(iter(finished)))
    for key in list(begun):
        yield release(key)


def stands_alone(pieces: list[tuple[Key, Any]] | RulewrightError) -> bool:
    return isinstance(pieces, RulewrightError) or all(key is None for (_, key), _ in pieces)


def _last_records(records: Iterable[LogRecord], format: str | None) -> dict[Key, int]:
    split = enumerate(map(Readers(format).split, records))
    return {key: index for index, pieces in split if not isinstance(pieces, RulewrightError) for key, _ in pieces}


@functools.lru_cache(maxsize=16)
def _reader_classes(host: Host, format: str | None) -> tuple[dict[str, type[LogReader]], list[str]]:
    """Installed readers come first, since their formats may refine ours. A broken one fails only what needs it."""
    if format is not None:
        return {format: host.load("log_readers", format)}, []
    providers = host.providers["log_readers"]
    classes: dict[str, type[LogReader]] = {}
    faults = []
    for name in sorted(providers, key=lambda name: providers[name][0].plugin == BUILT_IN):
        try:
            if (reader := host.load("log_readers", name)) not in classes.values():
                classes[name] = reader
        except RulewrightError as error:
            faults.append(error.message)
    return classes, faults


def _bad_record(error: Exception, format: str, where: str) -> RulewrightError:
    if isinstance(error, RulewrightError):
        return RulewrightError(error.message, code=error.code, where=where, hint=error.hint)
    return RulewrightError(f'This "{format}" record cannot be read: {fault_of(error)}.', code="log.record", where=where)
