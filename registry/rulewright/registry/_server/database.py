"""The hosted index's SQLite database."""

import contextlib
import sqlite3
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rulewright._core.errors import RulewrightError
from rulewright._core.files import require_version

_VERSION = 1
_TABLES = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS organisations (name TEXT PRIMARY KEY);
CREATE TABLE IF NOT EXISTS members (
    organisation TEXT NOT NULL REFERENCES organisations, user TEXT NOT NULL, PRIMARY KEY (organisation, user)
);
CREATE TABLE IF NOT EXISTS api_keys (
    id TEXT PRIMARY KEY, hash TEXT NOT NULL UNIQUE, user TEXT NOT NULL, scope TEXT NOT NULL,
    revoked INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE IF NOT EXISTS repositories (
    name TEXT PRIMARY KEY, organisation TEXT NOT NULL REFERENCES organisations, visibility TEXT NOT NULL,
    serial INTEGER NOT NULL DEFAULT 0, version TEXT, description TEXT, signed_index BLOB
);
CREATE TABLE IF NOT EXISTS collaborators (
    repository TEXT NOT NULL REFERENCES repositories, user TEXT NOT NULL, scope TEXT NOT NULL,
    PRIMARY KEY (repository, user)
);
CREATE TABLE IF NOT EXISTS releases (
    repository TEXT NOT NULL REFERENCES repositories, version TEXT NOT NULL, digest TEXT NOT NULL,
    bundle TEXT NOT NULL, summary TEXT NOT NULL, PRIMARY KEY (repository, version)
);
PRAGMA user_version = {_VERSION};
COMMIT;
"""


class IndexDatabase:
    """The database and the blobs of one data folder. Each thread has its own connection."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._path = folder / "registry.sqlite"
        self._local = threading.local()
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if found := self.rows("PRAGMA user_version")[0][0]:
                require_version(found, _VERSION, str(self._path))
            else:
                self._connection.execute("PRAGMA journal_mode = WAL")
                self._connection.executescript(_TABLES)
        except (OSError, sqlite3.DatabaseError) as error:
            raise RulewrightError(f"Cannot open it: {error}.", code="server.database", where=str(self._path)) from error

    def rows(self, query: str, *values: Any) -> list[sqlite3.Row]:
        return self._connection.execute(query, values).fetchall()

    def row(self, query: str, *values: Any) -> sqlite3.Row | None:
        return next(iter(self.rows(query, *values)), None)

    def change(self, statement: str, *values: Any) -> bool:
        """True if a row was changed."""
        return self._connection.execute(statement, values).rowcount > 0

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        with self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield

    @property
    def _connection(self) -> sqlite3.Connection:
        if not hasattr(self._local, "connection"):
            self._local.connection = sqlite3.connect(self._path, timeout=30, isolation_level=None)
            self._local.connection.row_factory = sqlite3.Row
            self._local.connection.execute("PRAGMA foreign_keys = ON")
        connection: sqlite3.Connection = self._local.connection
        return connection
