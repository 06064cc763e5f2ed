"""Connections to PostgreSQL, each lent to one thread for one read-only transaction that is rolled back."""

import contextlib
import math
import os
import socket
import threading
import weakref
from collections.abc import Iterator, Mapping
from typing import Any

import psycopg
from psycopg import sql
from psycopg.abc import Buffer
from psycopg.adapt import Loader

from rulewright._core.errors import RulewrightError
from rulewright.sandboxes._postgres_address import PostgresAddress

Connection = psycopg.Connection[tuple[Any, ...]]

_CONNECT_SECONDS = 5
_GRACE_SECONDS = 2
_TIME_TYPES = ("date", "timestamp", "timestamptz", "time", "timetz", "interval")


class ConnectionPool:
    def __init__(self, address: PostgresAddress, size: int, seconds: float, settings: Mapping[str, str]) -> None:
        """`settings` hold within each transaction. A server that is silent well past `seconds` is given up."""
        self._address = address
        self._size = size
        self._seconds = seconds
        calls = [sql.SQL("pg_catalog.set_config({}, {}, true)").format(*pair) for pair in settings.items()]
        # One snapshot for the whole transaction, after which it can no longer be made writable.
        self._begin = sql.SQL("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SELECT ") + sql.SQL(", ").join(calls)
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._owner = os.getpid()
        self._idle: list[Connection] = []
        self._turns = threading.BoundedSemaphore(self._size)
        weakref.finalize(self, _close_all, self._idle, self._owner)

    def close(self) -> None:
        _close_all(self._idle, self._owner)

    @contextlib.contextmanager
    def transaction(self) -> Iterator[Connection]:
        if self._owner != os.getpid():  # After a fork, the connections are still the parent's.
            self._start_afresh()
        with self._turns:
            connection = self._begun()
            try:
                with _deadline(connection, 2 * self._seconds + _GRACE_SECONDS):
                    yield connection
            finally:
                self._give_back(connection)

    def _begun(self) -> Connection:
        while True:
            try:
                connection = self._idle.pop()
            except IndexError:
                break
            if self._run(connection, self._begin) is None:
                return connection
            self.close()  # The server has dropped one, and so most likely all.
        connection = self._connect()
        if problem := self._run(connection, self._begin):
            raise self.unavailable(problem)
        return connection

    def _give_back(self, connection: Connection) -> None:
        # A rollback undoes every setting, but frees no advisory lock that was taken for the session.
        if self._run(connection, sql.SQL("ROLLBACK; SELECT pg_catalog.pg_advisory_unlock_all()")) is None:
            self._idle.append(connection)

    def _run(self, connection: Connection, statements: sql.SQL | sql.Composed) -> str | None:
        """Run our own statements. If they fail, the connection is closed, and this returns why."""
        try:
            with _deadline(connection, _CONNECT_SECONDS):
                connection.execute(statements)
        except psycopg.Error as error:
            connection.close()
            return str(error) or type(error).__name__
        return None

    def _connect(self) -> Connection:
        settings: dict[str, Any] = {"connect_timeout": _CONNECT_SECONDS, "application_name": "rulewright"}
        settings |= self._address.settings
        settings["client_encoding"] = "utf8"
        try:
            connection = psycopg.connect(autocommit=True, prepare_threshold=None, **settings)
        except psycopg.Error as error:
            problem = str(error)
        else:
            for name in _TIME_TYPES:
                connection.adapters.register_loader(name, _TimeLoader)
            return connection
        raise self.unavailable(problem)  # Out here, because the driver's error holds the password.

    def unavailable(self, problem: str) -> RulewrightError:
        reason = self._address.without_secrets(problem).partition("\n")[0].rstrip(".")
        return RulewrightError(
            f"The database could not be used: {reason}.", code="sandbox.server", where=str(self._address)
        )


class _TimeLoader(Loader):
    """Python has no value for 'infinity' or for a date BC, so those stay text."""

    def __init__(self, oid: int, context: Any = None) -> None:
        super().__init__(oid, context)
        self._usual = psycopg.adapters.get_loader(oid, self.format)(oid, context)  # type: ignore[misc]

    def load(self, data: Buffer) -> Any:
        try:
            return self._usual.load(data)
        except (psycopg.DataError, NotImplementedError):
            return bytes(data).decode()


@contextlib.contextmanager
def _deadline(connection: Connection, seconds: float) -> Iterator[None]:
    """The server's own time limit is of no use once it stops answering. Then the socket is shut."""
    with socket.socket(fileno=socket.dup(connection.fileno())) as line:
        line.setblocking(False)
        timer = threading.Timer(min(math.ceil(seconds), threading.TIMEOUT_MAX), _shut, [line])
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()


def _shut(line: socket.socket) -> None:
    with contextlib.suppress(OSError):
        line.shutdown(socket.SHUT_RDWR)


def _close_all(idle: list[Connection], owner: int) -> None:
    with contextlib.suppress(IndexError):
        while owner == os.getpid():
            idle.pop().close()
