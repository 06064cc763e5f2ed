"""The DuckDB sandbox."""

import importlib.util
from typing import Unpack

from rulewright.core.errors import import_extra
from rulewright.sandboxes.base import LimitOptions, WorkerSandbox


class DuckDBSandbox(WorkerSandbox):
    """A DuckDB database with external access off, built from `ddl` and `seed_sql` or read `from_file`.

    `max_seconds`, `max_memory_bytes`, `max_rows` and `max_value_bytes` cap each query, and the seeding.
    """

    dialect = "duckdb"
    _engine = "rulewright.sandboxes.duckdb_engine"
    _log_suffix = ".wal"

    def __init__(self, ddl: str = "", seed_sql: str = "", **limits: Unpack[LimitOptions]) -> None:
        if importlib.util.find_spec("duckdb") is None:  # Only the worker pays for importing it.
            import_extra("duckdb", "duckdb")
        super().__init__(ddl, seed_sql, **limits)
