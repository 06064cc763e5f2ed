"""DuckDB inside the worker process."""

import contextlib
import re
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import pairwise
from typing import IO, Any

import duckdb

from rulewright.sandboxes._protocol import Allowed, Column, ForeignKey, QueryFailed, Row, RowsByTable, Table, Trial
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

_SEEDING = {"CREATE", "INSERT", "UPDATE", "DELETE", "ALTER", "DROP", "MERGE_INTO", "TRANSACTION", "SELECT"}
_HARMLESS_TABLE_FUNCTIONS = {
    "range",
    "generate_series",
    "unnest",
    "repeat",
    "json_each",
    "json_tree",
    "summary",
    "glob",
}
_WORD = re.compile(rb'"?(\w*)')
_PIVOT = re.compile(r"\bpivot(_wider)?\b", re.I)
_NAME = "CASE schema_name WHEN 'main' THEN {0} ELSE schema_name || '.' || {0} END"
_TABLE = _NAME.format("table_name")
_TRIAL_SECONDS = 1


def serve(requests: IO[bytes], replies: IO[bytes]) -> None:
    answer_requests(DuckDBEngine(), requests, replies)


class DuckDBEngine:
    def open(self, limits: Limits, source: DatabaseSource) -> list[Table]:
        self._limits = limits
        try:
            self._connection = connection = _connect(source.path, limits)
            listed = connection.execute("SELECT function_name FROM duckdb_functions() WHERE function_type = 'table'")
            self._unsafe = {name for (name,) in listed.fetchall()} - _HARMLESS_TABLE_FUNCTIONS
            cap_memory(2 * limits.memory_bytes)
            for name, script in (("ddl", source.ddl), ("seed_sql", source.seed_sql)):
                self._seed(name, script.removeprefix("\ufeff"))
            with contextlib.suppress(duckdb.TransactionException):  # A script may have left its transaction open.
                connection.commit()
            self._tables = {table.name: table for table in _read_tables(connection)}
            self._checks = _grouped(
                connection,
                f"SELECT {_TABLE}, constraint_text FROM duckdb_constraints() WHERE constraint_type = 'CHECK'",
            )
        except duckdb.Error as error:
            raise _failure(error, limits) from None
        cap_memory(limits.memory_bytes + limits.memory_bytes // 4)
        return list(self._tables.values())

    def _seed(self, name: str, script: str) -> None:
        try:
            with _deadline(self._connection, self._limits.seconds):
                for statement in self._statements(script):
                    if statement.type.name not in _SEEDING:
                        raise QueryFailed(f"{statement.type.name} statements are not allowed.", "refused")
                    self._connection.execute(statement)
        except (duckdb.Error, QueryFailed) as error:
            failure = error if isinstance(error, QueryFailed) else _failure(error, self._limits)
            raise QueryFailed(f"In {name}: {failure}", failure.reason) from None

    def _statements(self, sql: str) -> list[Any]:
        """Parse `sql`. Some table functions change settings or run a string, even from within a SELECT."""
        data = sql.encode()
        words = [(_WORD.match(data, at), at) for at, _ in duckdb.tokenize(sql)]
        names = [(word[1].decode().lower() if word else "", data[at : at + 1]) for word, at in words]
        if any(before == b";" and name == "pragma" for (_, before), (name, _) in pairwise([("", b";"), *names])):
            raise QueryFailed("PRAGMA statements are not allowed.", "refused")
        for (name, _), (_, following) in pairwise(names):
            if following == b"(" and name in self._unsafe:
                raise QueryFailed(f"The function {name} is not allowed.", "refused")
        return list(self._connection.extract_statements(sql))

    def query(self, limits: Limits, sql: str, allowed: Allowed | None) -> Packed:
        connection = self._connection
        connection.execute("BEGIN TRANSACTION READ ONLY")
        try:
            statements = self._statements(sql)
            kinds = [statement.type.name for statement in statements]
            # DuckDB first stores the column's values in a new type, which takes a statement that writes.
            if {"CREATE", "MULTI"}.intersection(kinds) and _PIVOT.search(sql):
                raise QueryFailed("Here a PIVOT must list its values: ON column IN ('a', 'b').", "error")
            if kinds != ["SELECT"]:
                raise QueryFailed("Only one read-only query is allowed.", "refused")
            with _deadline(connection, limits.seconds):
                columns = tuple(each[0] for each in connection.execute(statements[0]).description)
                return Packed(columns, pack(connection, limits, partial(_frozen, limits)), False)
        except duckdb.Error as error:
            raise _failure(error, limits) from None
        finally:
            connection.rollback()

    def trial(self, limits: Limits, databases: Sequence[RowsByTable], queries: Sequence[str]) -> list[Trial]:
        trials = []
        for database in databases:
            refused = [(table, row) for table, rows in database.items() for row in self._insert(table, rows)]
            trials.append(Trial(refused, [self._try(sql) for sql in queries]))
            self._scratch.execute(";".join(f"DELETE FROM {_path(table)}" for table in database))
        return trials

    @cached_property
    def _scratch(self) -> duckdb.DuckDBPyConnection:
        """The same tables and views with no rows. Keys would make emptying them slow, and the caller keeps to them."""
        scratch = _connect(None, self._limits)
        for name, table in self._tables.items():
            parts = [f"{quoted(column.name)} {column.type}" for column in table.columns]
            parts += [check for (check,) in self._checks[name]]
            with contextlib.suppress(duckdb.Error):
                scratch.execute(f"CREATE SCHEMA IF NOT EXISTS {quoted(name.rpartition('.')[0] or 'main')}")
                scratch.execute(
                    table.definition if table.is_view else f"CREATE TABLE {_path(name)} ({','.join(parts)})"
                )
        return scratch

    def _insert(self, table: str, rows: Sequence[Row]) -> list[Row]:
        """Insert rows, and return those that are refused."""
        if not rows:
            return []
        values = ",".join([f"({','.join('?' * len(rows[0]))})"] * len(rows))
        try:
            self._scratch.execute(f"INSERT INTO {_path(table)} VALUES {values}", [each for row in rows for each in row])
        except duckdb.Error:
            return [bad for row in rows for bad in self._insert(table, [row])] if len(rows) > 1 else list(rows)
        return []

    def _try(self, sql: str) -> list[Row] | None:
        try:
            with _deadline(self._scratch, _TRIAL_SECONDS):
                rows = few_rows(self._scratch.execute(sql))
        except duckdb.Error:
            return None
        return rows and [_frozen(self._limits, row) for row in rows]


def _connect(path: str | None, limits: Limits) -> duckdb.DuckDBPyConnection:
    config: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "allow_community_extensions": False,
        "allow_persistent_secrets": False,
        "python_enable_replacements": False,
        "memory_limit": f"{limits.memory_bytes}B",
        "temp_directory": "",
        "threads": 1,
    }
    connection = duckdb.connect(path or ":memory:", read_only=path is not None, config=config)
    connection.execute("SET enable_external_access = false; SET disabled_filesystems = 'LocalFileSystem'")
    connection.execute("SET lock_configuration = true")
    return connection


@contextlib.contextmanager
def _deadline(connection: duckdb.DuckDBPyConnection, seconds: float) -> Iterator[None]:
    timer = threading.Timer(seconds, connection.interrupt)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()


def _path(name: str) -> str:
    return ".".join(map(quoted, name.split(".", 1)))


def _frozen(limits: Limits, value: Any) -> Any:
    """A row or a value in a form that can be hashed, if it is within the size limit."""
    if isinstance(value, dict):
        value = tuple(value.items())
    if isinstance(value, list | tuple):
        return tuple([_frozen(limits, item) for item in value])
    if isinstance(value, str | bytes) and len(value) > limits.value_bytes:
        raise limits.exceeded("value_size")
    return value


def _failure(error: duckdb.Error, limits: Limits) -> QueryFailed:
    if isinstance(error, duckdb.InterruptException):
        return limits.exceeded("time")
    if isinstance(error, duckdb.OutOfMemoryException) or "bad_alloc" in str(error):
        return limits.exceeded("memory")
    # The lines after the first suggest names, hidden ones among them.
    return QueryFailed(f"DuckDB says: {str(error).partition(chr(10))[0].rstrip('.!')}.")


def _grouped(connection: duckdb.DuckDBPyConnection, sql: str) -> defaultdict[str, list[Any]]:
    groups = defaultdict(list)
    for name, *rest in connection.execute(sql).fetchall():
        groups[name].append(rest)
    return groups


def _read_tables(connection: duckdb.DuckDBPyConnection) -> Iterator[Table]:
    columns = _grouped(
        connection,
        f"SELECT {_TABLE}, column_name, data_type, NOT is_nullable FROM duckdb_columns() "
        "WHERE NOT internal ORDER BY column_index",
    )
    constraints = _grouped(
        connection,
        f"SELECT {_TABLE}, constraint_type, constraint_column_names, {_NAME.format('referenced_table')}, "
        "referenced_column_names FROM duckdb_constraints()",
    )
    listed = connection.execute(
        f"SELECT {_TABLE}, sql, false, table_oid FROM duckdb_tables() UNION ALL "
        f"SELECT {_NAME.format('view_name')}, sql, true, view_oid FROM duckdb_views() WHERE NOT internal ORDER BY 3, 4"
    )
    for name, definition, is_view, _ in listed.fetchall():
        keys = tuple(tuple(own) for kind, own, *_ in constraints[name] if kind in ("PRIMARY KEY", "UNIQUE"))
        links = tuple(
            ForeignKey(tuple(own), parent, tuple(theirs))
            for kind, own, parent, theirs in constraints[name]
            if kind == "FOREIGN KEY"
        )
        yield Table(name, tuple(Column(*column) for column in columns[name]), keys, links, definition, is_view)
