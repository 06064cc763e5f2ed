"""Running and planning one query on a PostgreSQL connection, and telling its faults from the server's."""

import contextlib
import re
from collections.abc import Generator, Mapping, Sequence
from typing import Any, cast

import psycopg
from psycopg import errors

from rulewright.sandboxes._postgres_pool import Connection
from rulewright.sandboxes._protocol import Plan, QueryFailed, Row, Rows
from rulewright.sandboxes._worker_loop import Limits

# The server takes only a query as a cursor: no write, not even in a CTE, and no COPY, DO, CALL or SET.
_DECLARE = "DECLARE checked NO SCROLL CURSOR FOR "
# What a read-only transaction permits and a rollback does not undo. set_config can make the transaction writable.
_ESCAPES = re.compile(
    r"\b(set_config|setseed|dblink\w*|lo_export|ts_stat|ts_rewrite|query_to_xml\w*|pg_(file_\w+|stat_\w*reset\w*"
    r"|(terminate|cancel)_backend|reload_conf|rotate_logfile|promote|switch_wal|(create|drop|copy)_\w+|backup_\w+"
    r"|(start|stop)_backup|wal_replay_\w+|logical_\w+|replication_\w+))\"?\s*(\(|/\*|--)",
    re.I,
)
# Classes of SQLSTATE: the connection, the login, a deadlock, resources, a lock, a shutdown, the system, a bug.
_FAULTS_OF_THE_SERVER = ("08", "28", "3D", "40", "53", "55P03", "57", "58", "72", "F0", "HV", "XX")
_QUOTES_NO_DATA = ("0A", "21", "25", "26", "34", "3F", "42", "54")
_JOINS = ("Nested Loop", "Hash Join", "Merge Join")
_BYTES_PER_VALUE = 16


def fetch(connection: Connection, sql: str, limits: Limits, plan_only: bool) -> Rows:
    columns = tuple(each.name for each in _describe(connection, sql))
    if plan_only:
        return Rows(columns, [])
    rows: list[Row] = []
    size = 0
    # Row by row, so that a result that is too large is never held whole.
    stream = connection.cursor().stream(f"FETCH {limits.rows + 1} FROM checked".encode())
    with contextlib.closing(cast(Generator[Row, None, None], stream)):
        for row in stream:
            sizes = [_size(value) for value in row]
            size += sum(sizes) + _BYTES_PER_VALUE * len(row)
            if max(sizes, default=0) > limits.value_bytes:
                raise limits.exceeded("value_size")
            if size * 3 > limits.memory_bytes:
                raise limits.exceeded("memory")
            rows.append(tuple(map(_frozen, row)))
    if len(rows) > limits.rows:
        raise limits.exceeded("rows")
    return Rows(columns, rows)


def explain(connection: Connection, sql: str) -> Plan:
    explained = _execute_one(connection, "EXPLAIN (FORMAT JSON) ", sql).fetchall()
    return _plan(explained[0][0][0]["Plan"])


def _describe(connection: Connection, sql: str) -> Sequence[psycopg.Column]:
    _execute_one(connection, "", sql)
    return connection.execute("FETCH 0 FROM checked").description or []


def _execute_one(connection: Connection, prefix: str, sql: str) -> psycopg.Cursor[tuple[Any, ...]]:
    if "\0" in sql:
        raise QueryFailed("The query holds a NUL character.")
    if match := _ESCAPES.search(sql):
        raise QueryFailed(f"The function {match[1].lower()} is not allowed.", "refused")
    try:
        statement = f"{prefix}{_DECLARE}{sql}".encode()
    except UnicodeEncodeError:
        raise QueryFailed("The query is not valid Unicode.") from None
    # Asking for binary results selects the protocol in which the server refuses a second statement.
    return connection.execute(statement, binary=True)


def _plan(step: Mapping[str, Any]) -> Plan:
    return Plan(
        step["Node Type"].replace("Seq ", "Sequential "),
        step["Total Cost"],
        int(step["Plan Rows"]),
        step.get("Relation Name") or step.get("Function Name") or "",
        step["Node Type"] in _JOINS,
        tuple(map(_plan, step.get("Plans", ()))),
    )


def failure_of(error: psycopg.Error, limits: Limits, elapsed: float) -> QueryFailed | None:
    """The query's fault, or None if it is the server's."""
    state = error.sqlstate
    if isinstance(error, errors.QueryCanceled) and elapsed >= limits.seconds:
        return limits.exceeded("time")
    if state is None or state.startswith(_FAULTS_OF_THE_SERVER):
        return None
    if isinstance(error, errors.ReadOnlySqlTransaction):
        return QueryFailed("Only a read-only query is allowed.", "refused")
    # A failed cast quotes the value, and the server may try it on a row that the query's filter would have dropped.
    if state.startswith(_QUOTES_NO_DATA) or error.diag.statement_position:
        said = (error.diag.message_primary or "").rstrip(".")
    else:
        said = " ".join(re.findall(r"[A-Z][a-z]*", type(error).__name__)).lower()
    reason = "refused" if isinstance(error, errors.InsufficientPrivilege) else "error"
    return QueryFailed(f"PostgreSQL says: {said}.", reason)


def _size(value: Any) -> int:
    if isinstance(value, str | bytes):
        return len(value)
    if isinstance(value, dict):
        value = tuple(value.items())
    if isinstance(value, list | tuple):
        return sum(map(_size, value)) + _BYTES_PER_VALUE * len(value)
    return 0


def _frozen(value: Any) -> Any:
    """A value in a form that can be hashed."""
    if isinstance(value, dict):
        return tuple((key, _frozen(item)) for key, item in sorted(value.items()))
    if isinstance(value, Sequence) and not isinstance(value, str | bytes):
        return tuple(map(_frozen, value))
    return value
