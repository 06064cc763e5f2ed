"""Reading the tables, keys and views of a SQLite database."""

import sqlite3
from collections.abc import Sequence
from itertools import groupby

from rulewright.sandboxes._protocol import Column, ForeignKey, Table
from rulewright.sandboxes._sqlite_guards import Read
from rulewright.sandboxes._worker_loop import quoted

_SHADOWS = ("data", "idx", "content", "docsize", "config", "segments", "segdir", "stat", "node", "parent", "rowid")


def definitions(connection: sqlite3.Connection) -> list[tuple[str, str, str]]:
    """The kind, name and CREATE statement of everything that the user made."""
    query = (
        r"SELECT type, name, sql FROM sqlite_master WHERE sql NOTNULL AND name NOT LIKE 'sqlite\_%' ESCAPE '\' "
        "UNION ALL SELECT type, name, sql FROM sqlite_temp_master WHERE sql NOTNULL"
    )
    return connection.execute(query).fetchall()


def read_tables(connection: sqlite3.Connection) -> list[Table]:
    tables = []
    for kind, name, definition in definitions(connection):
        if kind in ("table", "view"):
            try:
                tables.append(_table(connection, name, definition, kind == "view"))
            except sqlite3.OperationalError:
                continue  # A stale view, or a table of a missing extension: no query can read it either.
    return tables


def _table(connection: sqlite3.Connection, name: str, definition: str, is_view: bool) -> Table:
    described = connection.execute('SELECT name, type, "notnull", pk, hidden FROM pragma_table_xinfo(?)', [name])
    columns = tuple(
        Column(column, declared, bool(not_null or primary), hidden > 1)
        for column, declared, not_null, primary, hidden in described
        if hidden != 1
    )
    keys = [_primary_key(connection, name)]
    for (index,) in connection.execute('SELECT name FROM pragma_index_list(?) WHERE "unique" AND NOT partial', [name]):
        keys.append(tuple(column for (column,) in connection.execute("SELECT name FROM pragma_index_info(?)", [index])))
    links = connection.execute('SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?)', [name]).fetchall()
    foreign_keys = []
    for (_, parent), parts in groupby(links, lambda link: link[:2]):
        _, _, own, theirs = zip(*parts, strict=True)
        foreign_keys.append(ForeignKey(own, parent, theirs if all(theirs) else _primary_key(connection, parent)))
    usable = tuple(dict.fromkeys(key for key in keys if key and all(key)))
    return Table(name, columns, usable, tuple(foreign_keys), definition, is_view)


def _primary_key(connection: sqlite3.Connection, table: str) -> tuple[str, ...]:
    found = connection.execute("SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk", [table])
    return tuple(name for (name,) in found)


def inner_reads(connection: sqlite3.Connection, tables: Sequence[Table]) -> dict[str, set[Read]]:
    """What each view and virtual table reads on its own account, so that allowing it allows no more than that."""
    reads: dict[str, set[Read]] = {}
    for table in tables:
        if table.is_view:
            reads[table.name] = _reads_of_view(connection, table.name)
        elif table.definition.upper().startswith("CREATE VIRTUAL"):
            shadows: set[Read] = {(f"{table.name}_{suffix}", "*", None) for suffix in _SHADOWS}
            reads[table.name] = shadows | {(table.name, own, None) for own in (table.name, "rank", "docid")}
    return reads


def _reads_of_view(connection: sqlite3.Connection, name: str) -> set[Read]:
    reads: set[Read] = set()

    def record(action: int, table: str | None, column: str | None, _: str | None, view: str | None) -> int:
        if action == sqlite3.SQLITE_READ and view:
            reads.add((table or "", column or "", view))
        return sqlite3.SQLITE_OK

    connection.set_authorizer(record)
    connection.execute(f"EXPLAIN SELECT * FROM {quoted(name)}").close()
    connection.set_authorizer(None)
    return reads
