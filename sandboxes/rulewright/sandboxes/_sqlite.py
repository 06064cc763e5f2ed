"""The SQLite sandbox."""

from rulewright.sandboxes._base import WorkerSandbox


class SQLiteSandbox(WorkerSandbox):
    """A SQLite database that no query can change, built from SQL or read `from_file`. The limits cap the seeding too.

    Args:
        ddl: The statements that create the tables.
        seed_sql: The statements that fill them.
        max_seconds: The longest that a query may take.
        max_memory_bytes: The most memory that a query may use.
        max_rows: The most rows that a query may give.
        max_value_bytes: The largest value that a query may give.

    Example:
        from rulewright.sandboxes import SQLiteSandbox

        sandbox = SQLiteSandbox("CREATE TABLE orders (id INT)", "INSERT INTO orders VALUES (7)", max_seconds=2)
    """

    dialect = "sqlite"
    _engine = "rulewright.sandboxes._sqlite_engine"
    _log_suffix = "-wal"
