"""Finding log files, and the records in them."""

import gzip
import json
import os
import re
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from itertools import chain, count
from pathlib import Path
from typing import Any, NamedTuple

from rulewright._core.errors import RulewrightError
from rulewright._core.files import decode
from rulewright._core.limits import MIB, limit, over_limit
from rulewright.traces._fields import parse_json
from rulewright.traces._messages import is_message

GZIP = b"\x1f\x8b"
_LINE_SUFFIXES = {".jsonl", ".ndjson"}
_TABLE_SUFFIXES = {".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods"}
_BLANK = re.compile(r"\s*")


class LogRecord(NamedTuple):
    position: int
    """The line of a file, or the index in a list."""
    where: str
    value: Any
    """A `RulewrightError` if it could not be read."""


def log_files(path: Path) -> list[Path]:
    """The file itself, or the logs and tables of cases at any depth of a folder, rotated and gzipped logs too."""
    if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises for a name that is too long)
        raise RulewrightError("There is no such file or folder.", code="file.unreadable", where=str(path))
    if not path.is_dir():
        return [path]
    visible = (each for each in path.rglob("*") if not any(part[0] == "." for part in each.relative_to(path).parts))
    files = sorted(each for each in visible if not each.is_dir() and _is_log(each))
    if not files:
        message = "This folder has no .json, .jsonl or .ndjson file, and no table of cases."
        raise RulewrightError(message, code="log.empty", where=str(path))
    return files


def is_table(path: Path) -> bool:
    return path.suffix.lower() in _TABLE_SUFFIXES


def _is_log(path: Path) -> bool:
    if not is_table(path):
        return bool(_suffixes(path) & {".json", *_LINE_SUFFIXES})
    from rulewright.traces._tables import may_hold_cases

    # Excel keeps a lock file beside a workbook that is open.
    return not path.name.startswith("~$") and may_hold_cases(path)


def file_records(path: Path) -> Iterator[LogRecord]:
    """The records of JSON Lines or JSON documents. A top-level list is a list of records, and so is a table."""
    try:
        if is_table(path):
            from rulewright.traces._tables import table_records

            yield from (LogRecord(index, *row) for index, row in enumerate(table_records(path)))
            return
        with _opened(path) as file:
            lines = _lines(file, 1)
            head = _head(lines)
            if not head:
                raise RulewrightError("The file is empty.", code="log.empty", where=str(path))
            if b"\0" in head[0][1][:1024]:
                hint = "A log is JSON or JSON Lines in UTF-8, plain or gzipped."
                raise RulewrightError("This is not UTF-8 text.", code="file.encoding", where=str(path), hint=hint)
            if _is_document(path, head):
                yield from _document_records(path, head, file)
            else:
                yield from _line_records(path, chain(head, lines))
    except RulewrightError as error:
        yield LogRecord(0, str(path), error)


def range_records(path: Path, offset: int, numbers: range) -> Iterator[LogRecord]:
    """The records of some lines of a plain JSON Lines file. The first of them starts at byte `offset`."""
    try:
        with _opened(path) as file:
            file.seek(offset)
            lines = (line for _, line in zip(numbers, _lines(file, numbers.start), strict=False))
            yield from _line_records(path, lines)
    except RulewrightError as error:
        yield LogRecord(numbers.start, str(path), error)


def line_ranges(path: Path, size: int) -> list[tuple[int, range]]:
    """Offsets and line numbers that cut a plain JSON Lines file into parts of about `size` bytes. Otherwise none."""
    ranges = []
    offset = 0
    line = 1
    with _opened(path) as file:
        if isinstance(file, gzip.GzipFile) or not (head := _head(_lines(file, 1))) or _is_document(path, head):
            return []
        file.seek(0)
        while block := file.read(size):
            lines = block.count(b"\n")
            if not block.endswith(b"\n"):
                lines += 1
                _skip_line(file)
            ranges.append((offset, range(line, line + lines)))
            offset = file.tell()
            line = line + lines
    return ranges


@contextmanager
def _opened(path: Path) -> Iterator[BufferedIOBase]:
    try:
        with path.open("rb") as file:
            yield gzip.GzipFile(fileobj=file) if file.peek(2).startswith(GZIP) else file
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise RulewrightError(f"Cannot read it: {cause}.", code="file.unreadable", where=str(path)) from error


def _lines(file: BufferedIOBase, first: int) -> Iterator[tuple[int, bytes]]:
    """Numbered lines. One that is too long is cut just past the limit, and the rest of it is never held."""
    most = limit("log_record_bytes")
    for number in count(first):
        if not (line := file.readline(most + 1)):
            return
        cut = len(line) > most and not line.endswith(b"\n")
        if cut and not isinstance(file, gzip.GzipFile):
            _skip_line(file)
        yield number, line if cut else line.removeprefix(BOM_UTF8)
        if cut and isinstance(file, gzip.GzipFile) and not _skip_line(file, 4 * most):
            raise OSError(f"line {number} unpacks without end, so the rest of the file was not read")


def _skip_line(file: BufferedIOBase, most: float = float("inf")) -> bool:
    while most > 0:
        if not (part := file.readline(MIB)) or part.endswith(b"\n"):
            return True
        most -= len(part)
    return False


def _head(lines: Iterator[tuple[int, bytes]]) -> list[tuple[int, bytes]]:
    """The first line that is not blank; and the second too, if the first is the start of something longer."""
    head: list[tuple[int, bytes]] = []
    for number, line in lines:
        if line.strip() or _too_long(line):
            head.append((number, line))
            if len(head) == 2 or _too_long(line) or not line.lstrip().startswith((b"{", b"[")) or _is_json(line):
                break
    return head


def _is_document(path: Path, head: list[tuple[int, bytes]]) -> bool:
    """Tells a document of many lines from JSON Lines whose first record is broken."""
    if len(head) < 2:
        return False
    (_, first), (_, second) = head
    if first.strip() == b"[":
        return True
    if second.startswith(b"{") and _is_json(second):
        return False
    return first.strip() in (b"{", b"[{") or not _suffixes(path) & _LINE_SUFFIXES


def _line_records(path: Path, lines: Iterator[tuple[int, bytes]]) -> Iterator[LogRecord]:
    name = str(path)
    most = limit("log_record_bytes")
    for number, line in lines:
        where = f"{name}:{number}"
        if len(line) > most and not line.endswith(b"\n"):
            yield LogRecord(number, where, _too_large(where, "The record's size in bytes"))
        elif line and not line.isspace():
            try:
                value = parse_json(line)
            except (ValueError, RecursionError) as error:
                value = _unparsed(error, where)
            if isinstance(value, list) and any(map(is_message, value)):
                value = {"messages": value}
            for item in value if isinstance(value, list) and value else (value,):
                yield LogRecord(number, where, item)


def _document_records(path: Path, head: list[tuple[int, bytes]], file: BufferedIOBase) -> Iterator[LogRecord]:
    (first_line, first), (second_line, second) = head
    most = limit("log_record_bytes")
    data = b"\n" * (first_line - 1) + first + b"\n" * (second_line - first_line - 1) + second + file.read(most + 1)
    if len(data) > most:
        raise _too_large(str(path), "The document's size in bytes", "JSON Lines files can be of any size.")
    text = decode(data, str(path))
    line = 1
    counted = 0
    try:
        for start, value in _values(text):
            line = line + text.count("\n", counted, start)
            counted = start
            yield LogRecord(line, f"{path}:{line}", value)
    except (ValueError, RecursionError) as error:
        raise _unparsed(error, f"{path}:{getattr(error, 'lineno', line)}") from None


def _values(text: str) -> Iterator[tuple[int, Any]]:
    """Each value and its offset. Console exporters print one document after another."""
    read = json.JSONDecoder().raw_decode
    at = _after_blanks(text, 0)
    while at < len(text):
        if text[at] != "[" or text.startswith("]", _after_blanks(text, at + 1)):
            value, end = read(text, at)
            yield at, value
        else:
            end = at
            while not text.startswith("]", end):
                if end > at and not text.startswith(",", end):
                    raise json.JSONDecodeError("Expecting ',' or ']'", text, end)
                start = _after_blanks(text, end + 1)
                value, end = read(text, start)
                yield start, value
                end = _after_blanks(text, end)
            end += 1
        at = _after_blanks(text, end)


def _after_blanks(text: str, at: int) -> int:
    blanks = _BLANK.match(text, at)
    return blanks.end() if blanks else at


def _is_json(line: bytes) -> bool:
    try:
        parse_json(line)
    except (ValueError, RecursionError):
        return False
    return True


def _too_long(line: bytes) -> bool:
    return len(line) > limit("log_record_bytes")


def _suffixes(path: Path) -> set[str]:
    return {suffix.lower() for suffix in path.suffixes}


def _too_large(where: str, what: str, hint: str | None = None) -> RulewrightError:
    return RulewrightError(over_limit(what, "log_record_bytes"), code="log.too-large", where=where, hint=hint)


def _unparsed(error: Exception, where: str) -> RulewrightError:
    if isinstance(error, UnicodeError):
        return RulewrightError("This is not UTF-8 text.", code="file.encoding", where=where, hint="Save it as UTF-8.")
    cause = "it is nested too deeply" if isinstance(error, RecursionError) else str(error)
    if isinstance(error, json.JSONDecodeError):
        ends_early = not error.doc[error.pos :].strip()
        cause = "it is cut off" if ends_early else f"{error.msg.removesuffix(' at').lower()} at column {error.colno}"
    return RulewrightError(f"This is not valid JSON: {cause}.", code="log.json", where=where)
