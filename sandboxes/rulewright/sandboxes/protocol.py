"""What the SQL checks ask of a sandbox, and the records that they exchange."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable

from rulewright.core.protocols import Database

Row = tuple[Any, ...]
Allowed = tuple[tuple[str, tuple[str, ...]], ...]
"""Pairs of a table's name and the columns of it that may be read."""
RowsByTable = Mapping[str, Sequence[Row]]
"""Rows by table. Each has a value for every column that is not generated."""


class Column(NamedTuple):
    name: str
    type: str = ""
    not_null: bool = False
    generated: bool = False


class ForeignKey(NamedTuple):
    columns: tuple[str, ...]
    table: str
    references: tuple[str, ...]


class Table(NamedTuple):
    """A table or a view. Only the probe reads more than its name and its columns."""

    name: str
    columns: tuple[Column, ...]
    keys: tuple[tuple[str, ...], ...] = ()
    """The primary key and every other set of unique columns."""
    foreign_keys: tuple[ForeignKey, ...] = ()
    definition: str = ""
    """Its CREATE statement."""
    is_view: bool = False


class Rows(NamedTuple):
    """A query's whole result. The values must be hashable."""

    columns: tuple[str, ...]
    rows: Sequence[Row]


class Trial(NamedTuple):
    """What some queries gave on one made-up database."""

    refused: Sequence[tuple[str, Row]]
    """The rows that broke a constraint and were left out, each with its table."""
    results: Sequence[Sequence[Row] | None]
    """For each query its rows, or None if it failed."""


class Plan(NamedTuple):
    """A step of a query's plan, with the planner's estimates for it and its inputs together."""

    kind: str
    cost: float
    rows: int
    table: str = ""
    """What it scans, if it is a scan."""
    is_join: bool = False
    inputs: "tuple[Plan, ...]" = ()


class QueryFailed(Exception):
    """The query is at fault. `reason` is error, refused, time, memory, rows or value_size."""

    def __init__(self, message: str, reason: str = "error") -> None:
        super().__init__(message, reason)
        self.message, self.reason = message, reason

    def __str__(self) -> str:
        return self.message


@runtime_checkable
class Sandbox(Database, Protocol):
    """A database that no query can change. Any exception but `QueryFailed` is the sandbox's own fault."""

    def tables(self) -> Sequence[Table]:
        """Every table and view, with all of its columns."""

    def query(self, sql: str, allowed: Allowed | None = None) -> Rows:
        """Run one query. The checks have already held it to `allowed`; a database that can do so too, should."""


@runtime_checkable
class Probeable(Sandbox, Protocol):
    """A sandbox that `probe=True` can use."""

    def trial(self, databases: Sequence[RowsByTable], queries: Sequence[str]) -> Sequence[Trial]:
        """Run the queries on each database in turn, in an empty copy of the schema."""
