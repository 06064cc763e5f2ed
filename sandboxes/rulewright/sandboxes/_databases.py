"""Choosing the sandbox for a database's file or URL."""

import os
import re

from rulewright._core.errors import RulewrightError
from rulewright._core.files import read_bytes
from rulewright.sandboxes._base import WorkerSandbox
from rulewright.sandboxes._duckdb import DuckDBSandbox
from rulewright.sandboxes._postgres import PostgresSandbox
from rulewright.sandboxes._sqlite import SQLiteSandbox

_LOOKS_LIKE_A_SERVER = re.compile(r"\s*\w[\w+.-]+://|.*\b(password|host|dbname)\s*=|[^/\\]*:.*@")
_PLAN_ONLY = re.compile(r"(?<=[?&])plan_only=true(&|$)")


def open_database(place: str) -> WorkerSandbox | PostgresSandbox:
    """A sandbox on a file, or on the PostgreSQL server at a URL, to which `plan_only=true` may be added."""
    # Messages name a file, so nothing that could hold a password is taken for one, unless there is such a file.
    if os.path.exists(place) or not _LOOKS_LIKE_A_SERVER.match(place):  # noqa: PTH110 (Path.exists can raise)
        return open_file(place)
    url, count = _PLAN_ONLY.subn("", place)
    return PostgresSandbox(url.rstrip("?&") if count else url, plan_only=bool(count))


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
