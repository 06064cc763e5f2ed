"""Threads that queue for one SQLite file share a commit, because a write to the disk costs more than a decision."""

import contextlib
import threading
import time
from collections.abc import Iterator
from typing import Any

from rulewright._core.limits import limit

_LONGEST_GROUP_SECONDS = 0.02


class Unavailable(Exception):
    """The file cannot be opened or written, or another thread holds it for too long."""


class _Group:
    """One of SQLite's transactions."""

    def __init__(self, transaction: contextlib.AbstractContextManager[Any]) -> None:
        self._transaction = transaction
        self.connection = transaction.__enter__()
        self.closes = time.monotonic() + _LONGEST_GROUP_SECONDS
        self.ended = threading.Event()
        self.failure: BaseException | None = None

    def end(self) -> None:
        """Commit it or, after a failure, roll it back."""
        try:
            if self.failure is None:
                self._transaction.__exit__(None, None, None)
            else:
                self._transaction.__exit__(type(self.failure), self.failure, None)
        except BaseException as error:
            self.failure = error
            raise
        finally:
            self.ended.set()

    @contextlib.contextmanager
    def savepoint(self) -> Iterator[None]:
        self._execute("SAVEPOINT part")
        try:
            yield
        except BaseException:
            # After some faults, such as a full disk, SQLite has already undone the whole group.
            with contextlib.suppress(Exception):
                self._execute("ROLLBACK TO part")
            raise
        self._execute("RELEASE part")

    def _execute(self, statement: str) -> None:
        try:
            self.connection.execute(statement)
        except BaseException as error:
            self.failure = error
            raise


class SharedCommits:
    """SQLite has one writer, and makes the others poll. Within a process, a lock hands over at once."""

    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._queued: set[int] = set()
        self._group: _Group | None = None

    @contextlib.contextmanager
    def join(self, transaction: contextlib.AbstractContextManager[Any]) -> Iterator[Any]:
        """The connection of the open transaction, or else of this one.

        The block's writes are undone if it raises. Otherwise it ends only once they, and all that it read, are on disk.
        """
        self._take_turn()
        try:
            group = self._group = self._group or _Group(transaction)
            is_left_open = False
            try:
                with group.savepoint():
                    yield group.connection
                is_left_open = bool(self._queued) and time.monotonic() < group.closes
            finally:
                if not is_left_open:
                    self._end(group)
        finally:
            self._turn.release()
        self._await_end(group)

    def _take_turn(self) -> None:
        self._queued.add(threading.get_ident())
        try:
            if not self._turn.acquire(timeout=limit("store_seconds")):
                raise Unavailable("database is locked")
        finally:
            self._queued.remove(threading.get_ident())

    def _await_end(self, group: _Group) -> None:
        while not group.ended.wait(_LONGEST_GROUP_SECONDS):
            if self._turn.acquire(blocking=False):  # The thread that was to end it may have given up its place.
                try:
                    self._end(group)
                finally:
                    self._turn.release()
        if group.failure is not None:
            raise Unavailable("a write that shared this one's commit failed")

    def _end(self, group: _Group) -> None:
        if group is self._group:
            self._group = None
            group.end()
