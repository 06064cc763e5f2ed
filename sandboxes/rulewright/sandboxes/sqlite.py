"""The SQLite sandbox."""

from rulewright.sandboxes.base import WorkerSandbox


class SQLiteSandbox(WorkerSandbox):
    """A SQLite database that no query can change, built from `ddl` and `seed_sql` or read `from_file`.

    `max_seconds`, `max_memory_bytes`, `max_rows` and `max_value_bytes` cap each query, and the seeding.
    """

    dialect = "sqlite"
    _engine = "rulewright.sandboxes.sqlite_engine"
    _log_suffix = "-wal"
