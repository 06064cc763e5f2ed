"""SQLite authorizers: the database itself asks these before it compiles any part of a statement."""

import sqlite3
from collections.abc import Collection, Mapping

from rulewright.sandboxes._protocol import Allowed

Read = tuple[str, str, str | None]
"""A table, a column, and the view through which it is read."""

_UNSAFE_FUNCTIONS = {"load_extension", "fts3_tokenizer", "readfile", "writefile", "edit"}
_UNREPEATABLE_FUNCTIONS = {
    *("random", "randomblob", "date", "time", "datetime", "julianday", "unixepoch", "strftime", "timediff"),
    *("current_date", "current_time", "current_timestamp"),
}
_ROW_SOURCES = {"json_each", "json_tree", "jsonb_each", "jsonb_tree", "generate_series"}
# Full-text and R-tree tables ask for these themselves. Without a value, they only read.
_INNER_PRAGMAS = {"data_version", "page_size"}


def while_seeding(action: int, first: str | None, second: str | None, *_: str | None) -> int:
    """Anything that stays within this database. VACUUM attaches another, so it is refused too."""
    if action == sqlite3.SQLITE_PRAGMA:
        # Every dump made by the sqlite3 shell starts with this one. It is passed over, not run.
        return sqlite3.SQLITE_IGNORE if str(first).lower() == "foreign_keys" else _pragma(first, second)
    unsafe = action == sqlite3.SQLITE_FUNCTION and second in _UNSAFE_FUNCTIONS
    return sqlite3.SQLITE_DENY if unsafe or action in (sqlite3.SQLITE_ATTACH, sqlite3.SQLITE_DETACH) else 0


def _pragma(name: str | None, value: str | None) -> int:
    return sqlite3.SQLITE_OK if name in _INNER_PRAGMAS and value is None else sqlite3.SQLITE_DENY


class ReadGuard:
    """Lets one statement select, and read only what `allowed` lists. `refusal` says what it stopped."""

    def __init__(self, allowed: Allowed | None, tables: Collection[str], inner: Mapping[str, set[Read]]) -> None:
        self._columns = None if allowed is None else dict(allowed)
        self._tables = tables
        self._inner = [inner[name] for name in self._columns or () if name in inner]
        self.refusal: str | None = None
        self.repeatable = True
        self._selects = False

    def __call__(self, action: int, first: str | None, second: str | None, _: str | None, view: str | None) -> int:
        if action in (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_RECURSIVE):
            self._selects = True
            return sqlite3.SQLITE_OK
        if action == sqlite3.SQLITE_READ:
            if self._may_read(first or "", second or "", view):
                return sqlite3.SQLITE_OK
            self.refusal = "It reads a table or a column that is not allowed."
        elif action == sqlite3.SQLITE_FUNCTION:
            self.repeatable &= second not in _UNREPEATABLE_FUNCTIONS
            if second not in _UNSAFE_FUNCTIONS:
                return sqlite3.SQLITE_OK
            self.refusal = f"The function {second} is not allowed."
        elif action == sqlite3.SQLITE_PRAGMA and self._selects and _pragma(first, second) == sqlite3.SQLITE_OK:
            return sqlite3.SQLITE_OK
        else:
            self.refusal = "Only a read-only query is allowed."
        return sqlite3.SQLITE_DENY

    def _may_read(self, table: str, column: str, view: str | None) -> bool:
        if self._columns is None or column in self._columns.get(table, ()):
            return True
        if any((table, column, view) in reads or (table, "*", None) in reads for reads in self._inner):
            return True
        name = table.lower()
        if column in ("", "ROWID"):  # It only counts or numbers the rows, and `table` is as the query spelt it.
            behind = (read[0] for reads in self._inner for read in reads)
            if name in map(str.lower, (*self._columns, *behind)):
                return True
        if name in self._tables:
            return False
        return name in _ROW_SOURCES or not (column or name.startswith(("sqlite_", "pragma_", "dbstat")))
