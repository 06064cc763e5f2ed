"""SQLite inside the worker process."""

import contextlib
import re
import sqlite3
import time
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import IO

from rulewright.sandboxes._protocol import Allowed, QueryFailed, Row, RowsByTable, Table, Trial
from rulewright.sandboxes._sqlite_catalogue import definitions, inner_reads, read_tables
from rulewright.sandboxes._sqlite_guards import ReadGuard, while_seeding
from rulewright.sandboxes._worker_loop import (
    DatabaseSource,
    Limits,
    Packed,
    answer_requests,
    cap_memory,
    few_rows,
    pack,
    quoted,
)

_STEPS_BETWEEN_CLOCK_READS = 20_000
_TRIAL_STEPS = 500_000
_PAGE_BYTES = 4096
_SORTER_SPILLS_AT = 512 << 20
_MAY_SORT = re.compile(r"\bby\b", re.I)
_FAULTS_OF_THE_FILE = {sqlite3.SQLITE_BUSY, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN}


def serve(requests: IO[bytes], replies: IO[bytes]) -> None:
    answer_requests(SQLiteEngine(), requests, replies)


class SQLiteEngine:
    def open(self, limits: Limits, source: DatabaseSource) -> list[Table]:
        cap_memory(2 * limits.memory_bytes)
        try:
            self._connection = connection = _connect(_uri(Path(source.path)) if source.path else ":memory:", limits, 0)
            held = 0 if source.path else self._seed(limits, source)
            tables = read_tables(connection)
            self._definitions = definitions(connection)
            self._inner = inner_reads(connection, tables)
            # The first use of a table-valued function looks like a change of schema to the authorizer.
            with contextlib.suppress(sqlite3.OperationalError):
                connection.execute("SELECT 1 FROM json_each('1'), json_tree('1')").close()
            has_temporary = connection.execute("SELECT 1 FROM sqlite_temp_master").fetchall()
            self._sorts_in_one_block = not (source.path or has_temporary) and limits.memory_bytes < _SORTER_SPILLS_AT
            if self._sorts_in_one_block:
                connection.execute(f"PRAGMA cache_size = -{_SORTER_SPILLS_AT >> 10}")
            connection.execute("PRAGMA query_only = ON")
            connection.execute(f"PRAGMA hard_heap_limit = {held + limits.memory_bytes}")
        except sqlite3.Error as error:
            raise _failure(error, limits) from None
        cap_memory(limits.memory_bytes + limits.memory_bytes // 4)
        self._names = {table.name.lower() for table in tables}
        self._limits = limits
        self._may_spill = False
        return tables

    def _seed(self, limits: Limits, source: DatabaseSource) -> int:
        """Run the scripts, and return the bytes that the database then holds."""
        connection = self._connection
        connection.execute(f"PRAGMA max_page_count = {max(limits.memory_bytes // _PAGE_BYTES, 1)}")
        connection.execute(f"PRAGMA hard_heap_limit = {2 * limits.memory_bytes}")
        connection.set_authorizer(while_seeding)
        for name, script in (("ddl", source.ddl), ("seed_sql", source.seed_sql)):
            try:
                with self._deadline(limits):
                    connection.executescript(script.removeprefix("\ufeff"))
                connection.commit()
            except (sqlite3.Error, ValueError) as error:
                failure = _failure(error, limits)
                denied = "authoriz" in failure.message
                problem = "ATTACH, VACUUM, PRAGMA and extensions are not allowed." if denied else failure.message
                raise QueryFailed(f"In {name}: {problem}", failure.reason) from None
        connection.set_authorizer(None)
        pages: int = connection.execute("PRAGMA page_count").fetchone()[0]
        return pages * _PAGE_BYTES

    def query(self, limits: Limits, sql: str, allowed: Allowed | None) -> Packed:
        guard = ReadGuard(allowed, self._names, self._inner)
        self._connection.set_authorizer(guard)
        try:
            if self._sorts_in_one_block:
                self._choose_temporary_store(sql, guard)
            with self._deadline(limits), contextlib.closing(self._connection.execute(sql)) as cursor:
                if cursor.description is None:
                    raise QueryFailed("Only a read-only query is allowed.", "refused")
                return Packed(tuple(each[0] for each in cursor.description), pack(cursor, limits), guard.repeatable)
        except (sqlite3.Error, ValueError) as error:
            if _code(error) in _FAULTS_OF_THE_FILE:
                raise
            raise (QueryFailed(guard.refusal, "refused") if guard.refusal else _failure(error, limits)) from None

    def _choose_temporary_store(self, sql: str, guard: ReadGuard) -> None:
        """SQLite sorts much faster when it thinks that it may spill to a file. Let it, where it never will.

        The sorter spills only past the heap limit. Other temporary tables spill early, so they stay in memory.
        """
        steps = set()
        if _MAY_SORT.search(sql):
            with contextlib.suppress(sqlite3.Error):  # Running it gives the real message.
                steps = {step[1] for step in self._connection.execute(f"EXPLAIN {sql}")}
        only_sorts = "SorterOpen" in steps and steps.isdisjoint(("OpenEphemeral", "OpenAutoindex", "VOpen"))
        if only_sorts != self._may_spill:
            self._connection.set_authorizer(None)
            self._connection.execute(f"PRAGMA temp_store = {'FILE' if only_sorts else 'MEMORY'}")
            self._connection.set_authorizer(guard)
            self._may_spill = only_sorts

    def trial(self, limits: Limits, databases: Sequence[RowsByTable], queries: Sequence[str]) -> list[Trial]:
        trials = []
        for database in databases:
            self._scratch.execute("BEGIN")
            try:
                refused = [(table, row) for table, rows in database.items() for row in self._insert(table, rows)]
                trials.append(Trial(refused, [self._try(sql) for sql in queries]))
            finally:
                self._scratch.rollback()
        return trials

    @cached_property
    def _scratch(self) -> sqlite3.Connection:
        """The same tables, indexes and views, with no rows and no triggers."""
        scratch = _connect(":memory:", self._limits, 128)
        scratch.set_authorizer(while_seeding)
        for kind, _, definition in self._definitions:
            if kind != "trigger":
                with contextlib.suppress(sqlite3.OperationalError):  # A virtual table has already made its shadows.
                    scratch.execute(definition)
        return scratch

    def _insert(self, table: str, rows: Sequence[Row]) -> Iterator[Row]:
        """Yield the rows that a constraint refuses."""
        statement = f"INSERT OR ABORT INTO {quoted(table)} VALUES ({','.join('?' * len(rows[0]))})" if rows else ""
        for row in rows:
            try:
                self._scratch.execute(statement, row)
            except (sqlite3.Error, OverflowError):
                yield row

    def _try(self, sql: str) -> list[Row] | None:
        # Counted in steps, not seconds, so that a busy machine finds the same counter-example.
        thousands = iter(range(_TRIAL_STEPS // 1000, 0, -1))
        self._scratch.set_progress_handler(lambda: not next(thousands, 0), 1000)
        try:
            with contextlib.closing(self._scratch.execute(sql)) as cursor:
                return few_rows(cursor)
        except sqlite3.Error:
            return None
        finally:
            self._scratch.set_progress_handler(None, 0)

    @contextlib.contextmanager
    def _deadline(self, limits: Limits) -> Iterator[None]:
        end = time.monotonic() + limits.seconds
        self._connection.set_progress_handler(lambda: time.monotonic() > end, _STEPS_BETWEEN_CLOCK_READS)
        try:
            yield
        finally:
            self._connection.set_progress_handler(None, 0)


def _connect(uri: str, limits: Limits, cached_statements: int) -> sqlite3.Connection:
    connection = sqlite3.connect(
        uri, uri=True, isolation_level=None, cached_statements=cached_statements, timeout=limits.seconds / 2
    )
    connection.text_factory = lambda data: data.decode(errors="surrogateescape")
    connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
    connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, min(limits.value_bytes, 2**31 - 1))
    connection.execute("PRAGMA temp_store = MEMORY")
    return connection


def _uri(path: Path) -> str:
    """Even a read-only connection makes files beside a database in WAL mode, unless it is told not to."""
    options = "mode=ro"
    if Path(f"{path}-shm").exists():
        options += "&readonly_shm=1"
    elif path.exists() and not Path(f"{path}-wal").exists():
        with path.open("rb") as file:
            options += "&immutable=1" if file.read(19)[18:] == b"\2" else ""
    return f"{path.as_uri()}?{options}"


def _failure(error: Exception, limits: Limits) -> QueryFailed:
    reasons = {sqlite3.SQLITE_INTERRUPT: "time", sqlite3.SQLITE_TOOBIG: "value_size", sqlite3.SQLITE_FULL: "memory"}
    if _code(error) in reasons:
        return limits.exceeded(reasons[_code(error)])
    return QueryFailed(f"SQLite says: {str(error).rstrip('.')}.")


def _code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
