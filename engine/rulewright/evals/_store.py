"""Keeping results in a JSON Lines file or in memory, to be read as often as reports need."""

import contextlib
import os
import re
import zlib
from codecs import BOM_UTF8
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import msgspec

from rulewright._core.errors import RulewrightError
from rulewright._core.files import FilePath, is_stream, replacing, require_version
from rulewright.evals._migration import from_format_1
from rulewright.evals._results import VERSION, VERSION_KEY, TraceResult, decode, encode

_OPENING = re.compile(rb'\s*\{\s*"%s"' % VERSION_KEY.encode())


class ResultsFile:
    """The results in a file, read afresh for each pass over them."""

    def __init__(self, path: Path) -> None:
        self._name = str(path)
        self._path = path.absolute()
        self._stamp: tuple[int, int, int] | None = None
        with self._opened():
            pass

    def __iter__(self) -> Iterator[TraceResult]:
        with self._opened() as file:
            yield from _rows(file, self._name)

    @contextlib.contextmanager
    def _opened(self) -> Iterator[BinaryIO]:
        """The file, unless another run has taken its place: that run would then be compared with itself."""
        with _reading(self._path, self._name) as file:
            status = os.fstat(file.fileno())
            stamp = status.st_ino, status.st_size, status.st_mtime_ns
            if self._stamp not in (None, stamp):
                message = "These results have been overwritten since this run made or read them."
                hint = "Give each run a file of its own."
                raise RulewrightError(message, code="results.changed", where=self._name, hint=hint)
            self._stamp = stamp
            yield file


class ResultsInMemory:
    """Results held in compressed blocks."""

    def __init__(self, lines: Iterable[bytes]) -> None:
        rest = iter(lines)
        self._blocks = [zlib.compress(block, 1) for block in iter(lambda: b"\n".join(islice(rest, 200)), b"")]

    def __iter__(self) -> Iterator[TraceResult]:
        for block in self._blocks:
            yield from map(decode, zlib.decompress(block).split(b"\n"))


def holds_results(path: Path) -> bool:
    """Whether it is a results file, and not a log."""
    if not path.is_file():
        return False
    with _reading(path, str(path)) as file:
        return _OPENING.match(file.read(200).removeprefix(BOM_UTF8)) is not None


def open_results(path: Path) -> Iterable[TraceResult]:
    if not is_stream(path):
        return ResultsFile(path)
    with _reading(path, str(path)) as pipe:  # It can be read only once.
        return ResultsInMemory(map(encode, _rows(pipe, str(path))))


def store(lines: Iterable[bytes], out: FilePath | None, *, keep: bool) -> Iterable[TraceResult] | None:
    """Write encoded rows to `out`. With `keep`, hold them in memory if there is no file to read them back from."""
    with replacing(Path(out), private=True) if out is not None else contextlib.nullcontext() as file:
        if file:
            lines = _copied(lines, file)
        in_file = out is not None and not is_stream(Path(out))
        held = ResultsInMemory(lines) if keep and not in_file else None
        deque(lines, maxlen=0)
    return ResultsFile(Path(out)) if out is not None and in_file else held


def _copied(lines: Iterable[bytes], file: BinaryIO) -> Iterator[bytes]:
    for line in lines:
        file.write(line + b"\n")
        yield line


@contextlib.contextmanager
def _reading(path: Path, name: str) -> Iterator[BinaryIO]:
    try:
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise RulewrightError(f"Cannot read it: {error.strerror}.", code="file.unreadable", where=name) from error


def _rows(file: BinaryIO, name: str) -> Iterator[TraceResult]:
    for number, line in enumerate(file, 1):
        if line := line.removeprefix(BOM_UTF8).strip():
            yield _read(line, f"{name}:{number}")


def _read(line: bytes, where: str) -> TraceResult:
    try:
        row = decode(line)
        return from_format_1(row) if row.format_version == 1 else _of_known_format(row, where)
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        raise _not_a_result(line, where, error) from None


def _of_known_format(row: TraceResult, where: str) -> TraceResult:
    require_version(row.format_version, VERSION, where)
    return row


def _not_a_result(line: bytes, where: str, error: Exception) -> RulewrightError:
    try:
        require_version(msgspec.json.decode(line)[VERSION_KEY], VERSION, where)
    except (ValueError, TypeError, KeyError, RecursionError, msgspec.DecodeError):
        if VERSION_KEY.encode() not in line:
            hint = "To compare logs, add --pack PACK. To make results: rulewright eval PACK LOG --out results.jsonl"
            return RulewrightError("This is not a file of results.", code="results.format", where=where, hint=hint)
    return RulewrightError(f"This result is damaged: {error}.", code="results.format", where=where)
