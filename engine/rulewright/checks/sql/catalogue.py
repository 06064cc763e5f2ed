"""The tables that a query may name: an allow-list, laid over what the sandbox really holds."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlglot import exp

from rulewright.checks.sql.dialects import fold, keys_of_listed
from rulewright.core.errors import RulewrightError
from rulewright.sandboxes.protocol import Allowed, Column, Table

EVERY_COLUMN = "*"
_DEFAULT_SCHEMAS = {"sqlite": "main", "duckdb": "main", "tsql": "dbo", "fabric": "dbo"}
_ROW_IDS = ("rowid", "oid", "_rowid_")


class Field(NamedTuple):
    """A column of a real table."""

    table: str
    column: Column


Origin = tuple[Field | exp.Expr, ...]
"""Where a column's values come from: real columns or expressions, one for each arm of a UNION."""


@dataclass(slots=True)
class Source:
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
    table: Table | None = None


def derived(outputs: list[tuple[str, Origin]], is_open: bool = False) -> Source:
    return Source(outputs=outputs, columns=dict(reversed(outputs)), open=is_open)


class Catalogue:
    def __init__(self, listed: Allowed | None, real: Sequence[Table] | None, dialect: str) -> None:
        self.dialect = dialect
        self.sources: dict[str, Source] = {}
        existing = {fold(table.name): table for table in real or ()}
        entries = [(table.name, (EVERY_COLUMN,)) for table in real or ()] if listed is None else listed
        for name, columns in entries:
            table = existing.get(fold(name)) or existing.get(fold(name.rpartition(".")[2]))
            self.sources[fold(name)] = self._source(name, columns, table)
        self.names = [source.name for source in self.sources.values()]
        self.is_open = listed is None and real is None
        self.allowed: Allowed | None = None if real is None else tuple(self._readable().items())
        """The same list in the sandbox's own spelling, for its authorizer."""

    def find(self, parts: Sequence[str]) -> Source | None:
        """The table with this name. Another schema's table of the same name is another table."""
        default = _DEFAULT_SCHEMAS.get(self.dialect, "public")
        names = [".".join(parts), f"{default}.{parts[0]}" if len(parts) == 1 else ""]
        if len(parts) == 2 and parts[0] == default:
            names.append(parts[1])
        found = next((self.sources[name] for name in names if name in self.sources), None)
        return found or (Source(parts[-1], open=True) if self.is_open else None)

    def _source(self, name: str, listed: Sequence[str], table: Table | None) -> Source:
        everything = EVERY_COLUMN in listed
        source = Source(name, table=table, open=everything and not table, partial=not everything and not table)
        wanted = {fold(each): Column(each) for each in listed if each != EVERY_COLUMN}
        hidden = set()
        for column in table.columns if table else wanted.values():
            if everything or fold(column.name) in wanted:
                origin = (Field(table.name if table else name, column),)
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


def catalogue_of(listed: Allowed | None, sandbox: object, dialect: str) -> Catalogue:
    if sandbox is None:
        return _catalogue(listed, None, dialect)
    if not hasattr(sandbox, "tables"):
        hint = "Pass SQLiteSandbox(ddl=...) or SQLiteSandbox.from_file(path)."
        raise RulewrightError(f"A {type(sandbox).__name__} is not a sandbox.", code="sandbox.type", hint=hint)
    return _catalogue(listed, tuple(sandbox.tables()), dialect)


_catalogue = functools.lru_cache(maxsize=64)(Catalogue)
