"""Choosing the sandbox for a database file."""

import os

from rulewright.core.errors import RulewrightError
from rulewright.core.files import read_bytes
from rulewright.sandboxes.base import WorkerSandbox
from rulewright.sandboxes.duckdb import DuckDBSandbox
from rulewright.sandboxes.sqlite import SQLiteSandbox


def open_file(path: str | os.PathLike[str]) -> WorkerSandbox:
    """A sandbox on a SQLite or DuckDB file, told apart by its first bytes."""
    header = read_bytes(path, 16)
    if header.startswith(b"SQLite format 3\0"):
        return SQLiteSandbox.from_file(path)
    if header[8:12] == b"DUCK":
        return DuckDBSandbox.from_file(path)
    raise RulewrightError(
        "This is neither a SQLite nor a DuckDB database." if header else "This file is empty.",
        code="sandbox.setup",
        where=str(path),
        hint="To make one from a SQL script: sqlite3 shop.sqlite < script.sql",
    )
