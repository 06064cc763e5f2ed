"""The PostgreSQL sandbox."""

import math
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar, Unpack

from rulewright._core.errors import RulewrightError, import_extra
from rulewright._core.files import digest
from rulewright.sandboxes._base import LimitOptions, read_limits
from rulewright.sandboxes._protocol import Allowed, Plan, Rows, Table
from rulewright.sandboxes._worker_loop import quoted

if TYPE_CHECKING:
    from rulewright.sandboxes._postgres_pool import Connection

T = TypeVar("T")
_LONGEST_TIMEOUT = 2**31 - 1


class _Schema(NamedTuple):
    version: object
    search_path: tuple[str, ...]
    tables: tuple[Table, ...]


class PostgresSandbox:
    """A PostgreSQL server on which each query runs alone, in a read-only transaction that is rolled back.

    It connects at the first use, and can be shared by threads.

    Args:
        url: `postgresql://USER:PASSWORD@HOST:PORT/DATABASE`, or any other connection string of libpq's.
        plan_only: Have the server check a query's names and types, and read no rows.
        search_path: The schemas in which a table's bare name is looked up. By default, the role's own.
        max_lock_seconds: How long a query may wait for another session's lock.
        max_connections: How many queries may run at once. Further ones wait for their turn.
        max_seconds: The longest that a query may take.
        max_memory_bytes: The most memory that a query's result may take.
        max_rows: The most rows that a query may give.
        max_value_bytes: The largest value that a query may give.

    Example:
        # Needs a PostgreSQL server.
        from rulewright.sandboxes import PostgresSandbox

        sandbox = PostgresSandbox("postgresql://reader@localhost/shop", max_seconds=2)
    """

    dialect = "postgres"

    def __init__(
        self,
        url: str,
        *,
        plan_only: bool = False,
        search_path: Sequence[str] | str | None = None,
        max_lock_seconds: float = 1,
        max_connections: int = 8,
        **limits: Unpack[LimitOptions],
    ) -> None:
        import_extra("psycopg", "postgres")
        from rulewright.sandboxes._postgres_address import read_address

        if not isinstance(max_lock_seconds, int | float) or not 0 < max_lock_seconds < math.inf:
            raise RulewrightError("max_lock_seconds must be a positive number.", code="sandbox.setup")
        if not isinstance(max_connections, int) or max_connections < 1:
            raise RulewrightError("max_connections must be a positive whole number.", code="sandbox.setup")
        self.plan_only = plan_only
        self._address = read_address(url)
        self._limits = read_limits(limits)
        self._max_connections = max_connections
        self._settings = {
            "statement_timeout": _milliseconds(self._limits.seconds),
            # Shorter than the statement's limit, or a wait for another session would count as a slow query.
            "lock_timeout": _milliseconds(min(max_lock_seconds, self._limits.seconds / 2)),
            "standard_conforming_strings": "on",  # The rules read a backslash as a plain character.
            "cursor_tuple_fraction": "1",  # Plan a cursor as the same query would be planned without one.
        }
        if isinstance(search_path, str):
            search_path = [name.strip() for name in search_path.split(",")]
        if search_path:
            self._settings["search_path"] = ", ".join(map(quoted, search_path))
        self._open_pool()

    @property
    def digest(self) -> str:
        """The SHA-256 of the server's address and its schema. The rows of a live database have none."""
        try:
            schema: object = self._current_schema()[1:]
        except RulewrightError:  # A verdict that says that the server was down can have a receipt too.
            schema = ()
        return digest(repr((str(self._address), schema)).encode())

    @property
    def search_path(self) -> tuple[str, ...]:
        """The schemas in which the server looks up a bare name, as they were when `tables` last read them."""
        return (self._schema or self._current_schema()).search_path

    def tables(self) -> Sequence[Table]:
        """Every table and view. They are read again whenever the schema has changed."""
        return self._current_schema().tables

    def query(self, sql: str, allowed: Allowed | None = None) -> Rows:
        """Run one query. Raises `QueryFailed` if it is wrong, is not read-only or goes past a limit.

        Args:
            sql: One read-only query.
            allowed: The tables and columns that the query may read.
        """
        from rulewright.sandboxes._postgres_engine import fetch

        return self._attempt(lambda connection: fetch(connection, sql, self._limits, self.plan_only), is_ours=False)

    def plan(self, sql: str) -> Plan:
        """The planner's estimates for a query, which is not run.

        Args:
            sql: One read-only query.
        """
        from rulewright.sandboxes._postgres_engine import explain

        return self._attempt(lambda connection: explain(connection, sql), is_ours=False)

    def could_call(self, name: str) -> bool:
        """Whether `(value).name` could run a function, other than a built-in one that only computes a value.

        Args:
            name: A name that a query writes as a field.
        """
        from rulewright.sandboxes._postgres_catalogue import has_function

        return self._attempt(lambda connection: has_function(connection, name), is_ours=True)

    def close(self) -> None:
        """Close the idle connections. A later query opens a new one."""
        self._pool.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"PostgresSandbox({str(self._address)!r})"

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_pool", "_schema")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._open_pool()

    def _open_pool(self) -> None:
        from rulewright.sandboxes._postgres_pool import ConnectionPool

        self._pool = ConnectionPool(self._address, self._max_connections, self._limits.seconds, self._settings)
        self._schema: _Schema | None = None

    def _current_schema(self) -> _Schema:
        schema = self._attempt(self._read_schema, is_ours=True)
        self._schema = schema
        return schema

    def _read_schema(self, connection: "Connection") -> _Schema:
        from rulewright.sandboxes._postgres_catalogue import read_tables, read_version

        search_path, version = read_version(connection)
        known = self._schema
        if known and known.version == version and known.search_path == search_path:
            return known
        return _Schema(version, search_path, read_tables(connection))

    def _attempt(self, work: Callable[["Connection"], T], *, is_ours: bool) -> T:
        """Do some work in a transaction. Only the agent's own query can be at fault."""
        import psycopg

        from rulewright.sandboxes._postgres_engine import failure_of

        with self._pool.transaction() as connection:
            start = time.monotonic()
            try:
                return work(connection)
            except psycopg.Error as error:
                failure = None if is_ours else failure_of(error, self._limits, time.monotonic() - start)
                problem = str(error)
        raise failure or self._pool.unavailable(problem)


def _milliseconds(seconds: float) -> str:
    return str(min(math.ceil(seconds * 1000), _LONGEST_TIMEOUT))
