"""What the built-in sandboxes share: a lazily started worker, limits, and safety across threads and forks."""

import hashlib
import math
import os
import pickle
import threading
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Self, TypedDict, Unpack

from rulewright._core.errors import RulewrightError, suggest
from rulewright._core.files import digest, read_bytes
from rulewright._core.limits import limit
from rulewright.sandboxes._process import WorkerProcess
from rulewright.sandboxes._protocol import Allowed, QueryFailed, Rows, RowsByTable, Table, Trial
from rulewright.sandboxes._worker_loop import DatabaseSource, Limits, Packed

# An engine first tries to stop by itself, which saves seeding again.
_GRACE_SECONDS = 0.25
_SET_UP_SECONDS = 5
_REMEMBERED_RESULTS = 8
_REMEMBERED_BYTES = 1 << 20


class LimitOptions(TypedDict, total=False):
    max_seconds: float
    max_memory_bytes: int
    max_rows: int
    max_value_bytes: int


class WorkerSandbox:
    """A read-only database in a process of its own. Queries from several threads take turns."""

    dialect: ClassVar[str]
    _engine: ClassVar[str]
    _log_suffix: ClassVar[str]
    """Ends the name of the file in which the database keeps its latest changes."""
    _worker: WorkerProcess | None
    _tables: Sequence[Table] | None
    _digest: str | None

    def __init__(self, ddl: str = "", seed_sql: str = "", **limits: Unpack[LimitOptions]) -> None:
        if not isinstance(ddl, str) or not isinstance(seed_sql, str):
            hint = f"For a database file, use {type(self).__name__}.from_file(path)."
            raise RulewrightError("ddl and seed_sql are SQL text.", code="sandbox.setup", hint=hint)
        self.__setstate__((DatabaseSource(ddl, seed_sql), read_limits(limits)))

    @classmethod
    def from_file(cls, path: str | os.PathLike[str], **limits: Unpack[LimitOptions]) -> Self:
        """A sandbox that reads a database file where it lies, and never changes it.

        Args:
            path: The database file.
            max_seconds: The longest that a query may take.
            max_memory_bytes: The most memory that a query may use.
            max_rows: The most rows that a query may give.
            max_value_bytes: The largest value that a query may give.
        """
        read_bytes(path, 0)
        sandbox = cls(**limits)
        sandbox._source = DatabaseSource(path=str(Path(path).resolve()))
        return sandbox

    @property
    def digest(self) -> str:
        """The SHA-256 of the file with its write-ahead log, or of the dialect and the two scripts."""
        with self._lock:
            self._notice_changes()
            if self._digest is None:
                self._digest = self._file_digest() if self._source.path else self._script_digest()
            return self._digest

    def tables(self) -> Sequence[Table]:
        """Every table and view."""
        with self._lock:
            self._notice_changes()
            if self._tables is None:
                self._start()
            return self._tables or ()

    def query(self, sql: str, allowed: Allowed | None = None) -> Rows:
        """Run one query. Raises `QueryFailed` if it is wrong, is not read-only or goes past a limit.

        Args:
            sql: One read-only query.
            allowed: The tables and columns that the query may read.
        """
        with self._lock:
            self._notice_changes()
            packed = self._results.pop((sql, allowed), None) or self._ask("query", sql, allowed)
            if packed.repeatable and sum(map(len, packed.batches)) <= _REMEMBERED_BYTES:
                self._results[sql, allowed] = packed
                if len(self._results) > _REMEMBERED_RESULTS:
                    del self._results[next(iter(self._results))]
        return Rows(packed.columns, [row for batch in packed.batches for row in pickle.loads(batch)])

    def trial(self, databases: Sequence[RowsByTable], queries: Sequence[str]) -> Sequence[Trial]:
        """Run the queries on each made-up database in turn, in an empty copy of the schema."""
        with self._lock:
            trials: Sequence[Trial] = self._ask("trial", databases, queries)
            return trials

    def close(self) -> None:
        """End the worker. A later query starts a new one."""
        with self._lock:
            if self._worker:
                self._worker.stop()
            self._worker = None
            self._tables = None
            self._results.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getstate__(self) -> tuple[DatabaseSource, Limits]:
        return self._source, self._limits

    def __setstate__(self, state: tuple[DatabaseSource, Limits]) -> None:
        self._source, self._limits = state
        self._lock = threading.RLock()
        self._worker = None
        self._tables = None
        self._results: dict[tuple[str, Allowed | None], Packed] = {}
        self._digest = None
        self._stamp: object = None
        _SANDBOXES.add(self)

    def _start(self) -> WorkerProcess:
        self.close()
        worker = WorkerProcess(self._engine)
        try:
            self._tables = self._exchange(worker, "open", self._source)
        except QueryFailed as failure:
            worker.stop()
            what = "The database cannot be read." if self._source.path else "The sandbox cannot be seeded."
            hint = None if failure.reason in ("error", "refused") else "For a large database, use from_file()."
            raise RulewrightError(
                f"{what} {failure}", code="sandbox.setup", where=self._source.path, hint=hint
            ) from None
        self._worker = worker
        return worker

    def _ask(self, method: str, *arguments: object) -> Any:
        worker = self._worker if self._worker and self._worker.running else self._start()
        return self._exchange(worker, method, *arguments)

    def _exchange(self, worker: WorkerProcess, method: str, *arguments: object) -> Any:
        seconds = self._limits.seconds + (_GRACE_SECONDS if method == "query" else _SET_UP_SECONDS)
        try:
            reply = worker.ask((method, arguments, self._limits, seconds), seconds)
        except TimeoutError:
            self.close()
            raise self._limits.exceeded("time") from None
        if isinstance(reply, Exception):
            raise reply
        return reply

    def _files(self) -> list[Path]:
        paths = [Path(self._source.path + suffix) for suffix in ("", self._log_suffix)] if self._source.path else []
        return [path for path in paths if path.exists()]

    def _notice_changes(self) -> None:
        """Its owner may write to the file between two queries, and then nothing that we remember holds."""
        stamp = [(stat.st_ino, stat.st_size, stat.st_mtime_ns) for stat in map(Path.stat, self._files())]
        if stamp != self._stamp:
            self.close()
            self._stamp = stamp
            self._digest = None

    def _script_digest(self) -> str:
        return digest("\0".join((self.dialect, self._source.ddl, self._source.seed_sql)).encode())

    def _file_digest(self) -> str:
        read_bytes(self._source.path or "", 0)
        hashed = hashlib.sha256()
        for path in self._files():
            with path.open("rb") as file:
                hashlib.file_digest(file, lambda: hashed)
        return f"sha256:{hashed.hexdigest()}"


def read_limits(given: LimitOptions) -> Limits:
    names = [f"max_{field}" for field in Limits._fields]
    for name, value in given.items():
        if name not in names:
            hint = suggest(name, [*names, "ddl", "seed_sql"])
            raise RulewrightError(f'A sandbox has no parameter "{name}".', code="sandbox.setup", hint=hint)
        whole = name != "max_seconds"
        if not isinstance(value, int if whole else int | float) or not 0 < value < math.inf:
            message = f"{name} must be a positive {'whole ' if whole else ''}number, not {value!r}."
            raise RulewrightError(message, code="sandbox.setup")
    values: dict[str, Any] = dict(given)
    return Limits(*(values.get(f"max_{field}") or limit(f"sql_{field}") for field in Limits._fields))


_SANDBOXES: "weakref.WeakSet[WorkerSandbox]" = weakref.WeakSet()


def _after_fork() -> None:
    for sandbox in list(_SANDBOXES):
        sandbox._lock = threading.RLock()
        sandbox.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
