"""The DuckDB sandbox."""

import importlib.util
from typing import Unpack

from rulewright._core.errors import import_extra
from rulewright.sandboxes._base import LimitOptions, WorkerSandbox


class DuckDBSandbox(WorkerSandbox):
    """A DuckDB database with external access off, built from SQL or read `from_file`. The limits cap the seeding too.

    Args:
        ddl: The statements that create the tables.
        seed_sql: The statements that fill them.
        max_seconds: The longest that a query may take.
        max_memory_bytes: The most memory that a query may use.
        max_rows: The most rows that a query may give.
        max_value_bytes: The largest value that a query may give.

    Example:
        from rulewright.sandboxes import DuckDBSandbox

        sandbox = DuckDBSandbox("CREATE TABLE orders (id INT)", "INSERT INTO orders VALUES (7)", max_seconds=2)
    """

    dialect = "duckdb"
    _engine = "rulewright.sandboxes._duckdb_engine"
    _log_suffix = ".wal"

    def __init__(self, ddl: str = "", seed_sql: str = "", **limits: Unpack[LimitOptions]) -> None:
        if importlib.util.find_spec("duckdb") is None:  # Only the worker pays for importing it.
            import_extra("duckdb", "duckdb")
        super().__init__(ddl, seed_sql, **limits)
