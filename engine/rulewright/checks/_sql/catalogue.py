"""The tables that a query may name: the user's list, laid over what the database really holds."""

import functools
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlglot import exp

from rulewright._core.errors import RulewrightError, suggest
from rulewright._core.parameters import bad_parameter
from rulewright.checks._sql.access import EVERY_COLUMN, EVERYTHING, Access
from rulewright.checks._sql.definitions import read_definitions
from rulewright.checks._sql.dialects import fold, keys_of_listed, quoted_key
from rulewright.sandboxes._protocol import Allowed, Column, Table

_DEFAULT_SCHEMAS = {"sqlite": "main", "duckdb": "main", "tsql": "dbo", "fabric": "dbo"}
_ROW_IDS = ("rowid", "oid", "_rowid_")


class RelationField(NamedTuple):
    """A column of a real table."""

    table: str
    column: Column


Origin = tuple[RelationField | exp.Expr, ...]
"""Where a column's values come from: real columns or expressions, one for each arm of a UNION."""


@dataclass(slots=True)
class RelationSource:
    """Something in a FROM clause, with its columns by key."""

    name: str = ""
    outputs: list[tuple[str, Origin]] = field(default_factory=list)
    """What `*` gives, in order."""
    columns: dict[str, Origin] = field(default_factory=dict)
    hidden: frozenset[str] = frozenset()
    """Columns that exist and must not be read."""
    open: bool = False
    """It may have more columns, and they may be read."""
    partial: bool = False
    """It may have more columns, and they must not be read: there is no sandbox to say which."""
    has_fields: bool = False
    """It unpacks values that may be structs, whose fields nothing lists."""
    table: Table | None = None
    mentioned: tuple[str, ...] = ()
    """The columns that the user's settings give it, even if they are denied or the sandbox lacks them."""


def derived(outputs: list[tuple[str, Origin]], is_open: bool = False) -> RelationSource:
    return RelationSource(outputs=outputs, columns=dict(reversed(outputs)), open=is_open)


class Contents(NamedTuple):
    """What a sandbox holds."""

    tables: tuple[Table, ...]
    dialect: str
    search_path: tuple[str, ...] | None
    """None if it has no such setting."""


class Catalogue:
    def __init__(self, access: Access, contents: Contents | None, dialect: str) -> None:
        self.dialect = dialect
        self.contents = contents
        self._access = access
        self._default_schema = _DEFAULT_SCHEMAS.get(dialect, "public")
        self._path = self._search_path()
        self._database = None
        self._defined: tuple[Table, ...] = ()
        if access.definitions is not None:
            self._defined, self._database = read_definitions(access.definitions, dialect)
        self._tables = self._known_tables()
        self._keys_in_any_case = {fold(key): key for key in self._tables}
        self.is_open = access.listed is None and access.definitions is None and contents is None
        self.sources: dict[str, RelationSource] = {}
        """The allowed tables, by the key of their whole name."""
        self._fill()
        self._sources_in_any_case = {fold(key): source for key, source in self.sources.items()}
        self.names = [source.name for source in self.sources.values()]
        self.allowed: Allowed | None = None if contents is None else tuple(self._readable().items())
        """The same list in the sandbox's own spelling, for its authorizer."""

    def find(self, keys: Sequence[str]) -> RelationSource | None:
        """The allowed table with this name. Another schema's table of the same name is another table."""
        if self.is_open:
            return RelationSource(keys[-1], open=True)
        if len(keys) == 3 and self._database and keys[0] in keys_of_listed(self._database, self.dialect):
            keys = keys[1:]
        candidates = self._candidates(keys)
        for key in candidates:
            if key in self.sources:
                return self.sources[key]
            if key in self._tables:  # It comes first on the search path, so the database would read it.
                return None
        return next((self._sources_in_any_case[key] for key in candidates if key in self._sources_in_any_case), None)

    @functools.cached_property
    def unrestricted(self) -> "Catalogue":
        """Every table that is known, in the dialect in which its views are defined."""
        if self.contents:
            return _catalogue(EVERYTHING, self.contents, self.contents.dialect)
        access = Access(definitions=self._access.definitions, search_path=self._access.search_path)
        return Catalogue(access, None, self.dialect)

    def _search_path(self) -> tuple[str, ...]:
        wanted = self._access.search_path
        if self.contents is None or self.contents.dialect != self.dialect:
            return wanted or (self._default_schema,)
        actual = self.contents.search_path
        if actual is None:
            actual = (self._default_schema,)
        existing = {self._default_schema, *actual, *(table.name.rpartition(".")[0] for table in self.contents.tables)}
        if wanted and tuple(name for name in wanted if name in existing) != actual:
            raise bad_parameter(
                f"The search path is {', '.join(wanted)}, and the sandbox's is {', '.join(actual) or 'empty'}.",
                "A query would be checked on one table and run on another. Give both the same path.",
            )
        return actual

    def _candidates(self, keys: Sequence[str]) -> list[str]:
        if len(keys) > 1:
            return [".".join(keys)]
        return [*(f"{self._schema_key(schema)}.{keys[0]}" for schema in self._path), keys[0]]

    def _schema_key(self, schema: str) -> str:
        return schema if self.dialect == "postgres" else fold(schema)

    def _whole_key(self, name: str, default_schema: str) -> str:
        schema, _, table = name.rpartition(".")
        return f"{self._schema_key(schema or default_schema)}.{quoted_key(table, self.dialect)}"

    def _known_tables(self) -> dict[str, Table]:
        if self.contents:
            return {self._whole_key(table.name, self._default_schema): table for table in self.contents.tables}
        return {self._whole_key(table.name, self._first_schema): table for table in self._defined}

    @property
    def _first_schema(self) -> str:
        return self._path[0] if self._path else self._default_schema

    def key_of_listed(self, name: str) -> str:
        """The key of the table that a name in the user's settings stands for."""
        key = self._whole_key(name, self._first_schema)
        candidates = [key] if "." in name else self._candidates([quoted_key(name, self.dialect)])
        for candidate in candidates:
            if candidate in self._tables:
                return candidate
            if fold(candidate) in self._keys_in_any_case:
                return self._keys_in_any_case[fold(candidate)]
        return key

    def _table(self, key: str) -> Table | None:
        if key not in self._tables and self.contents and self.contents.search_path is None:
            # A sandbox that stands in for a server may hold sales.orders as orders.
            key = self._keys_in_any_case.get(fold(f"{self._default_schema}.{key.rpartition('.')[2]}"), key)
        table = self._tables.get(key)
        return table if table and table.columns else None

    def _entries(self) -> dict[str, tuple[str, Sequence[str]]]:
        """The name and the listed columns of each allowed table, by its key."""
        if self._access.listed is not None:
            return {self.key_of_listed(name): (name, columns) for name, columns in self._access.listed}
        if not self._defined:
            return {key: (table.name, [EVERY_COLUMN]) for key, table in self._tables.items()}
        return {
            self.key_of_listed(table.name): (table.name, [column.name for column in table.columns] or [EVERY_COLUMN])
            for table in self._defined
        }

    def _fill(self) -> None:
        entries = self._entries()
        denied: dict[str, set[str]] = {key: set() for key in entries}
        for table, column in () if self.is_open else self._access.denied:
            keys = [self.key_of_listed(table)] if table else list(entries)
            if table and keys[0] not in entries:
                hint = suggest(table, [name for name, _ in entries.values()])
                raise bad_parameter(f'"{table}.{column}" is denied, but no allowed table is named "{table}".', hint)
            self._require_column(column, [self._table(key) for key in keys], table or "any table")
            for key in keys:
                denied[key].add(fold(column))
        for key, (name, columns) in entries.items():
            self.sources[key] = self._source(name, columns, denied[key], self._table(key))
            self.sources[key].mentioned += tuple(
                column for table, column in self._access.denied if table and self.key_of_listed(table) == key
            )

    def _require_column(self, column: str, tables: Sequence[Table | None], place: str) -> None:
        """A misspelt denial would let the real column through."""
        names = {fold(each.name) for table in tables if table for each in table.columns}
        if all(tables) and fold(column) not in names:
            raise bad_parameter(f'"{column}" is denied, but it is no column of {place}.', suggest(column, names))

    def _source(self, name: str, listed: Sequence[str], denied: Collection[str], table: Table | None) -> RelationSource:
        everything = EVERY_COLUMN in listed
        source = RelationSource(name, table=table, open=everything and not table, partial=not everything and not table)
        wanted = {fold(each): Column(each) for each in listed if each != EVERY_COLUMN}
        source.mentioned = tuple(column.name for column in wanted.values())
        hidden = set() if table else set(denied)
        for column in table.columns if table else wanted.values():
            if (everything or fold(column.name) in wanted) and fold(column.name) not in denied:
                origin = (RelationField(table.name if table else name, column),)
                source.outputs.append((fold(column.name), origin))
                source.columns |= dict.fromkeys(keys_of_listed(column.name, self.dialect), origin)
            else:
                hidden |= keys_of_listed(column.name, self.dialect)
        # A row id can be another name for a hidden key, and a full-text table searches all of its columns at once.
        implicit = {*_ROW_IDS} if self.dialect == "sqlite" else set()
        if table and table.definition.upper().startswith("CREATE VIRTUAL"):
            implicit |= {fold(table.name), "rank", "docid"}
        implicit -= source.columns.keys()
        if table and not hidden:
            source.columns |= dict.fromkeys(implicit, ())
        source.hidden = frozenset(hidden | implicit if hidden else ())
        return source

    def _readable(self) -> dict[str, tuple[str, ...]]:
        tables = [(source.table, source) for source in self.sources.values() if source.table]
        return {
            table.name: tuple(column.name for column in table.columns if fold(column.name) in source.columns)
            for table, source in tables
        }


def catalogue_of(access: Access, sandbox: object, dialect: str) -> Catalogue:
    if sandbox is None:
        return _catalogue(access, None, dialect)
    if not hasattr(sandbox, "tables") or not hasattr(sandbox, "dialect"):
        hint = "Pass SQLiteSandbox(ddl=...), SQLiteSandbox.from_file(path) or PostgresSandbox(url)."
        raise RulewrightError(f"A {type(sandbox).__name__} is not a sandbox.", code="sandbox.type", hint=hint)
    contents = Contents(tuple(sandbox.tables()), sandbox.dialect, getattr(sandbox, "search_path", None))
    return _catalogue(access, contents, dialect)


_catalogue = functools.lru_cache(maxsize=64)(Catalogue)
