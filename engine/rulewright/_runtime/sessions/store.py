"""The database that holds sessions and approvals: a SQLite file, or PostgreSQL for several machines."""

import contextlib
import hashlib
import os
import time
import weakref
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from rulewright._core.errors import RulewrightError, import_extra
from rulewright._core.files import FilePath, home, require_version
from rulewright._core.limits import limit
from rulewright._runtime.sessions.shared_commits import SharedCommits, Unavailable

VERSION = 1

_TABLES = (
    "CREATE TABLE IF NOT EXISTS rulewright_format (version INTEGER NOT NULL)",
    """CREATE TABLE IF NOT EXISTS rulewright_events (
        session TEXT NOT NULL, number BIGINT NOT NULL, event TEXT NOT NULL, PRIMARY KEY (session, number))""",
    """CREATE TABLE IF NOT EXISTS rulewright_approvals (
        id TEXT PRIMARY KEY, call TEXT NOT NULL, session TEXT NOT NULL, status TEXT NOT NULL,
        created DOUBLE PRECISION NOT NULL, expires DOUBLE PRECISION NOT NULL, request TEXT NOT NULL,
        settled DOUBLE PRECISION, settled_by TEXT, note TEXT)""",
    "CREATE INDEX IF NOT EXISTS rulewright_approvals_by_call ON rulewright_approvals (call)",
)
_POSTGRES = ("postgresql://", "postgres://")
_MOST_IDLE = 16


class Transaction:
    """Statements with `?` for each value, on either database."""

    def __init__(self, connection: Any, marker: str) -> None:
        self._connection = connection
        self._marker = marker

    def rows(self, statement: str, *values: Any) -> Sequence[Any]:
        cursor = self._connection.execute(statement.replace("?", self._marker), values)
        return cursor.fetchall() if cursor.description else ()


class SessionStore:
    """Where sessions and approvals outlive a process. Threads can share one, and nothing is opened until it is used.

    Args:
        location: A SQLite file, or a `postgresql://` URL. By default, `sessions.db` under `RULEWRIGHT_HOME`.

    Example:
        from rulewright import Approvals, SessionStore

        approvals = Approvals(SessionStore("sessions.db"))
    """

    def __init__(self, location: FilePath | None = None) -> None:
        given = None if location is None else os.fspath(location)
        self._database: _Sqlite | _Postgres
        if given is not None and given.startswith(_POSTGRES):
            self._database = _Postgres(given)
        elif given is not None and ("://" in given or given in ("", ":memory:")):
            raise RulewrightError("A store is a file's path or a postgresql:// URL.", code="store.location")
        else:
            self._database = _Sqlite(Path(given).expanduser().absolute() if given else home() / "sessions.db")
        self._idle: list[Any] = []
        self._commits = SharedCommits()
        self._process = os.getpid()
        self._is_prepared = False
        weakref.finalize(self, _close_all, self._idle, self._process)

    @property
    def file(self) -> Path | None:
        """None for PostgreSQL."""
        return self._database.path if isinstance(self._database, _Sqlite) else None

    @property
    def exists(self) -> bool:
        """False for a file that nothing has been written to yet."""
        return not isinstance(self._database, _Sqlite) or self._database.path.exists()

    @contextlib.contextmanager
    def transaction(self, name: str) -> Iterator[Transaction]:
        """All of the block's writes or none, while no other transaction of this name runs in any process."""
        database = self._database
        self._leave_parents_connections()
        whole = self._whole_transaction(name)
        try:
            with self._commits.join(whole) if isinstance(database, _Sqlite) else whole as connection:
                yield Transaction(connection, database.marker)
        except database.errors as error:
            reason = str(error).strip().partition("\n")[0].rstrip(".")
            message = f"The store of sessions and approvals cannot be used: {database.hide_password(reason)}."
            raise RulewrightError(message, code="store.unavailable", where=database.name) from None

    def close(self) -> None:
        """Close the idle connections. The store opens new ones if it is used again."""
        _close_all(self._idle, self._process)

    def __repr__(self) -> str:
        return f"SessionStore({self._database.name!r})"

    @contextlib.contextmanager
    def _whole_transaction(self, name: str) -> Iterator[Any]:
        connection = self._connection()
        try:
            if not self._is_prepared:
                self._prepare(connection)
            self._database.begin(connection, name)
            yield connection
            connection.execute("COMMIT")
        except BaseException:
            connection.close()  # That rolls back, and a broken connection is not used again.
            raise
        self._release(connection)

    def _leave_parents_connections(self) -> None:
        if self._process != os.getpid():
            _inherited.extend([*self._idle, self._commits])
            self._idle = []
            self._commits = SharedCommits()
            self._process = os.getpid()

    def _connection(self) -> Any:
        while True:
            try:
                connection = self._idle.pop()
            except IndexError:
                return self._database.connect()
            if self._database.is_alive(connection):
                return connection
            connection.close()

    def _release(self, connection: Any) -> None:
        if len(self._idle) < _MOST_IDLE:
            self._idle.append(connection)
        else:
            connection.close()

    def _prepare(self, connection: Any) -> None:
        self._database.begin(connection, "")
        connection.execute(_TABLES[0])
        if found := connection.execute("SELECT version FROM rulewright_format").fetchone():
            require_version(found[0], VERSION, self._database.name)
        else:
            for statement in (*_TABLES[1:], f"INSERT INTO rulewright_format VALUES ({VERSION})"):
                connection.execute(statement)
        connection.execute("COMMIT")
        self._is_prepared = True


def _close_all(connections: list[Any], process: int) -> None:
    while connections and process == os.getpid():
        connections.pop().close()


_inherited: list[Any] = []
"""A forked child must neither use nor close its parent's connections."""


class _Sqlite:
    marker = "?"

    def __init__(self, path: Path) -> None:
        import sqlite3

        self.path = path
        self.name = str(path)
        self.errors: tuple[type[Exception], ...] = (sqlite3.Error, Unavailable)

    def connect(self) -> Any:
        import sqlite3

        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            # Opening and closing a file that SQLite has open would drop this process's locks on it.
            with contextlib.suppress(FileExistsError):
                self.path.touch(0o600, exist_ok=False)
        except OSError as error:
            raise Unavailable(error.strerror) from None
        seconds = limit("store_seconds")
        connection = sqlite3.connect(self.path, timeout=seconds, isolation_level=None, check_same_thread=False)
        deadline = time.monotonic() + seconds
        while True:
            try:
                connection.execute("PRAGMA journal_mode = WAL")
                break
            except sqlite3.OperationalError as error:  # This statement does not wait for a lock by itself.
                if "locked" not in str(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.005)
        # Anything less could forget, at a power cut, that an approval was used.
        connection.execute("PRAGMA synchronous = FULL")
        return connection

    def is_alive(self, connection: Any) -> bool:
        return True

    def begin(self, connection: Any, name: str) -> None:
        connection.execute("BEGIN IMMEDIATE")

    def hide_password(self, text: str) -> str:
        return text


class _Postgres:
    marker = "%s"

    def __init__(self, url: str) -> None:
        self._psycopg = import_extra("psycopg", "postgres")
        self.errors: tuple[type[Exception], ...] = (self._psycopg.Error,)
        try:
            self._settings = self._psycopg.conninfo.conninfo_to_dict(url)
        except self._psycopg.Error:
            raise RulewrightError("The store's PostgreSQL URL cannot be read.", code="store.location") from None
        self.name = f"postgresql://{self._settings.get('host', '')}/{self._settings.get('dbname', '')}"

    def connect(self) -> Any:
        seconds = limit("store_seconds")
        connection = self._psycopg.connect(autocommit=True, **{"connect_timeout": seconds, **self._settings})
        connection.execute(f"SET lock_timeout = '{seconds}s'")
        return connection

    def is_alive(self, connection: Any) -> bool:
        """An idle connection has something to read only if the server has ended it."""
        import selectors

        with selectors.DefaultSelector() as selector:
            selector.register(connection.fileno(), selectors.EVENT_READ)
            return not selector.select(0)

    def begin(self, connection: Any, name: str) -> None:
        key = int.from_bytes(hashlib.sha256(f"rulewright {name}".encode()).digest()[:7])
        # Each statement must see what the lock's last holder wrote, whatever the server's default is.
        connection.execute(f"BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock({key})")

    def hide_password(self, text: str) -> str:
        password = self._settings.get("password")
        return text.replace(password, "***") if password else text


def as_store(given: "SessionStore | FilePath | None") -> SessionStore:
    """One store for each location, so that sessions share its connections."""
    if isinstance(given, SessionStore):
        return given
    if given is not None and not isinstance(given, str | os.PathLike):
        message = f"A store is a SessionStore, a path or a URL, not {type(given).__name__}."
        raise RulewrightError(message, code="store.location")
    location = os.fspath(home() / "sessions.db" if given is None else given)
    key = location if "://" in location else str(Path(location).expanduser().absolute())
    known = _stores.get(key)
    if known is None or (known._is_prepared and not known.exists):
        known = _stores[key] = SessionStore(location)
    return known


_stores: dict[str, SessionStore] = {}
