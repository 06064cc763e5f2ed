"""What the SQL checks ask of a sandbox, and the records that they exchange."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable

from rulewright._core.protocols import Database

Row = tuple[Any, ...]
Allowed = tuple[tuple[str, tuple[str, ...]], ...]
"""Pairs of a table's name and the columns of it that may be read."""
RowsByTable = Mapping[str, Sequence[Row]]
"""Rows by table. Each has a value for every column that is not generated."""


class Column(NamedTuple):
    """A column of a table or a view.

    Attributes:
        name: Its name.
        type: Its declared type.
        not_null: Whether it refuses NULL.
        generated: Whether the database computes its value.

    Example:
        from rulewright.sandboxes import Column

        column = Column("total", "REAL", not_null=True)
    """

    name: str
    type: str = ""
    not_null: bool = False
    generated: bool = False


class ForeignKey(NamedTuple):
    """Columns whose values have to be in another table.

    Attributes:
        columns: The columns of this table.
        table: The other table.
        references: Its columns, in the same order.

    Example:
        from rulewright.sandboxes import ForeignKey

        key = ForeignKey(("customer_id",), "customers", ("id",))
    """

    columns: tuple[str, ...]
    table: str
    references: tuple[str, ...]


class Table(NamedTuple):
    """A table or a view. Only the probe reads more than its name and its columns.

    Attributes:
        name: Its name.
        columns: Its columns, in order.
        keys: The primary key and every other set of unique columns.
        foreign_keys: Its references to other tables.
        definition: Its CREATE statement.
        is_view: Whether it is a view.

    Example:
        from rulewright.sandboxes import Column, Table

        table = Table("orders", (Column("id"), Column("total")), keys=(("id",),))
    """

    name: str
    columns: tuple[Column, ...]
    keys: tuple[tuple[str, ...], ...] = ()
    foreign_keys: tuple[ForeignKey, ...] = ()
    definition: str = ""
    is_view: bool = False


class Rows(NamedTuple):
    """A query's whole result.

    Attributes:
        columns: The names of the columns.
        rows: A tuple for each row. The values must be hashable.

    Example:
        from rulewright.sandboxes import Rows

        result = Rows(("id", "total"), [(7, 80)])
    """

    columns: tuple[str, ...]
    rows: Sequence[Row]


class Trial(NamedTuple):
    """What some queries gave on one made-up database."""

    refused: Sequence[tuple[str, Row]]
    """The rows that broke a constraint and were left out, each with its table."""
    results: Sequence[Sequence[Row] | None]
    """For each query its rows, or None if it failed."""


class Plan(NamedTuple):
    """A step of a query's plan, with the planner's estimates for it and its inputs together.

    Attributes:
        kind: What the step does, such as `Seq Scan`.
        cost: The cost that the planner expects, in its own units.
        rows: The rows that it expects.
        table: What it scans, if it is a scan.
        is_join: Whether it joins its inputs.
        inputs: The steps that feed it.

    Example:
        from rulewright.sandboxes import Plan

        plan = Plan("Seq Scan", cost=35.5, rows=2550, table="orders")
    """

    kind: str
    cost: float
    rows: int
    table: str = ""
    is_join: bool = False
    inputs: "tuple[Plan, ...]" = ()


class QueryFailed(Exception):
    """The query is at fault, and not the sandbox.

    Args:
        message: What went wrong.
        reason: One of error, refused, time, memory, rows and value_size.

    Example:
        from rulewright.sandboxes import QueryFailed

        failure = QueryFailed("The query took over 5 seconds.", "time")
    """

    def __init__(self, message: str, reason: str = "error") -> None:
        super().__init__(message, reason)
        self.message = message
        self.reason = reason

    def __str__(self) -> str:
        return self.message


@runtime_checkable
class Sandbox(Database, Protocol):
    """A database that no query can change. Any exception but `QueryFailed` is the sandbox's own fault."""

    def tables(self) -> Sequence[Table]:
        """Every table and view, with all of its columns."""

    def query(self, sql: str, allowed: Allowed | None = None) -> Rows:
        """Run one query. The checks have already held it to `allowed`; a database that can do so too, should.

        Args:
            sql: One read-only query.
            allowed: The tables and columns that the query may read.
        """


@runtime_checkable
class Probeable(Sandbox, Protocol):
    """A sandbox that `probe=True` can use."""

    def trial(self, databases: Sequence[RowsByTable], queries: Sequence[str]) -> Sequence[Trial]:
        """Run the queries on each database in turn, in an empty copy of the schema."""
