"""Files of receipts: one as JSON, or a log of many as JSON Lines."""

import codecs
import json
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

from rulewright._core.errors import RulewrightError
from rulewright._core.files import locked
from rulewright._core.limits import limit, over_limit

_OPENING = b'{"format":"rulewright.receipt"'
_LINE_OF_A_LOG = re.compile(rb'^\{ ?".*\}\s*$', re.M)
_BLOCK = 1 << 16


def readable_again(data: bytes) -> bytes:
    """`data`, if it is small enough to be read as one receipt."""
    if len(data) > limit("log_record_bytes"):
        raise RulewrightError(over_limit("The receipt's size in bytes", "log_record_bytes"), code="receipt.too-large")
    return data


def append(path: Path, line: bytes | Callable[[bytes], bytes], mode: int) -> None:
    """Add one line, which is on the disk when this returns. A function makes it from the line before."""
    real = path.resolve()
    # The lock is beside the log, because its writers may not share an account or a container.
    with locked(path, real.with_name(f"{real.name}.lock")):
        try:
            real.touch(mode)
            if not mode & 0o077:
                real.chmod(real.stat().st_mode & 0o700)
            with real.open("a+b") as log:
                separator = _recover(log, real.with_name(f"{real.name}.torn"))
                if callable(line):
                    log.seek(_start_of_last_line(log, past_break=not separator))
                    line = line(log.read())
                _write_through(log, separator + readable_again(line))
        except OSError as error:
            message = f"Cannot write it: {error.strerror}."
            raise RulewrightError(message, code="file.unwritable", where=str(path)) from error


def documents(path: Path) -> Iterator[tuple[str, bytes]]:
    """Each receipt's place and bytes, and always at least one. One over the limit is cut just past it."""
    most = limit("log_record_bytes")
    try:
        with path.open("rb") as file:
            head = file.read(most + 1)
            if not _LINE_OF_A_LOG.search(head.removeprefix(codecs.BOM_UTF8)) or (len(head) <= most and _is_json(head)):
                yield str(path), head
                return
            file.seek(0)
            for number, line in enumerate(iter(lambda: file.readline(most + 1), b""), 1):
                rest = line
                while rest and not rest.endswith(b"\n"):
                    rest = file.readline(_BLOCK)
                if line.strip():
                    yield f"{path}:{number}", line
    except OSError as error:
        raise RulewrightError(f"Cannot read it: {error.strerror}.", code="file.unreadable", where=str(path)) from error


def _recover(log: BinaryIO, torn: Path) -> bytes:
    """Move the half line that a crashed writer left to `torn`. Return what must go before the next line."""
    start = _start_of_last_line(log)
    log.seek(start)
    last = log.read()
    if not last:
        return b""
    if not _OPENING.startswith(last[: len(_OPENING)]) or _is_json(last):
        return b"\n"
    torn.touch(0o600)
    with torn.open("ab") as kept:
        _write_through(kept, last + b"\n")
    log.truncate(start)
    return b""


def _start_of_last_line(log: BinaryIO, *, past_break: bool = False) -> int:
    end = max(log.seek(0, os.SEEK_END) - past_break, 0)
    while end:
        start = log.seek(max(end - _BLOCK, 0))
        if (found := log.read(end - start).rfind(b"\n")) >= 0:
            return start + found + 1
        end = start
    return 0


def _write_through(file: BinaryIO, data: bytes) -> None:
    file.write(data)
    file.flush()
    os.fsync(file.fileno())


def _is_json(data: bytes) -> bool:
    try:
        json.loads(data)
    except (ValueError, RecursionError):
        return False
    return True
