"""Appending finished traces to their files from a background thread."""

import atexit
import os
import sys
import threading
from pathlib import Path
from queue import Empty, SimpleQueue

from rulewright._core.logs import get_logger
from rulewright._core.trace import Trace
from rulewright.traces._readers.native import to_line

_BATCH = 256
_SECONDS_AT_EXIT = 10


class _Writer:
    def __init__(self, *, direct: bool = False) -> None:
        self.direct = direct
        self.lost = False
        self._queue: SimpleQueue[tuple[str, Trace] | threading.Event] = SimpleQueue()
        self._starting = threading.Lock()
        self._started = False

    def write(self, file: str, trace: Trace) -> None:
        if self._started or self._start():
            self._queue.put((file, trace))
        else:
            self._append(file, [trace])

    def flush(self, timeout: float | None) -> bool:
        if self._started:
            self._queue.put(reached := threading.Event())
            if not reached.wait(timeout):
                return False
        lost = self.lost
        self.lost = False
        return not lost

    def _start(self) -> bool:
        # A worker process can be ended without running its exit handlers, so it keeps nothing waiting.
        workers = sys.modules.get("multiprocessing")
        if self.direct or (workers and workers.parent_process()):
            return False
        with self._starting:
            if not self._started:
                try:
                    threading.Thread(target=self._serve, name="rulewright-traces", daemon=True).start()
                except RuntimeError:
                    return False
                self._started = True
        return True

    def _serve(self) -> None:
        while True:
            batch = [self._queue.get()]
            try:
                while len(batch) < _BATCH:
                    batch.append(self._queue.get_nowait())
            except Empty:
                pass
            files: dict[str, list[Trace]] = {}
            for file, trace in (job for job in batch if isinstance(job, tuple)):
                files.setdefault(file, []).append(trace)
            for file, traces in files.items():
                self._append(file, traces)
            for reached in (job for job in batch if isinstance(job, threading.Event)):
                reached.set()

    def _append(self, file: str, traces: list[Trace]) -> None:
        """One write in append mode, so that the lines of several processes do not mix."""
        try:
            data = b"".join(map(to_line, traces))
            with open(file, "a+b", buffering=0, opener=_open_private) as log:
                # After a crash in mid-line, the next record must not be glued to the broken one.
                if log.seekable() and (size := log.seek(0, os.SEEK_END)) and log.seek(size - 1) >= 0:
                    data = data if log.read(1) == b"\n" else b"\n" + data
                while data:
                    data = data[log.write(data) :]
        except Exception as error:
            if not self.lost:
                get_logger("rulewright").warning("Traces could not be written to %s: %s", file, error)
            self.lost = True


def write(file: str, trace: Trace) -> None:
    _writer.write(file, trace)


def flush(timeout: float | None = None) -> bool:
    """Wait until every finished trace is in its file. False if time ran out, or one was lost since the last flush.

    Args:
        timeout: The most seconds to wait. By default, there is no limit.

    Example:
        from rulewright.traces import flush

        flush(timeout=5)
    """
    return _writer.flush(timeout)


def _open_private(file: str, flags: int) -> int:
    Path(file).parent.mkdir(parents=True, exist_ok=True)
    return os.open(file, flags, 0o600)


def _write_directly() -> None:
    global _writer
    _writer = _Writer(direct=True)


@atexit.register
def _finish() -> None:
    last = _writer
    _write_directly()
    last.flush(_SECONDS_AT_EXIT)


_writer = _Writer()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_write_directly)
