"""Which term a column's name stands for. Wherever databases could differ on that, it stands for none."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlglot import exp

from rulewright.checks._sql.dialects import exact_key_of, fold, key_of
from rulewright.checks._sql.row_filter.claims import Claim, Facts, present
from rulewright.checks._sql.row_filter.relations import NOTHING, Relation, TableRead

_MAY_BE_A_FUNCTION = ("user", "session_user", "system_user", "current_role", "current_schema", "current_catalog", "uid")


class Output(NamedTuple):
    """A column of a table or of a query."""

    keys: Collection[str]
    term: int | None


class Named(NamedTuple):
    """Something in a FROM clause, under the name that qualifies its columns."""

    key: str
    outputs: Sequence[Output]
    is_whole: bool
    schema: str | None = None
    """The key of its schema, if it is a real table without an alias."""
    read: TableRead | None = None


@dataclass
class Rowset:
    """A table, a join or a query."""

    relation: Relation = field(default_factory=lambda: NOTHING)
    claims: Sequence[Claim] = ()
    """What holds of each of its rows, on any data."""
    outputs: Sequence[Output] = ()
    is_whole: bool = False
    """The outputs are all of its columns, in their order."""
    named: Sequence[Named] = ()
    is_opaque: bool = False
    """It is written in a way that is not understood, so it may bring any name into view."""

    @property
    def terms(self) -> frozenset[int]:
        outputs = [*self.outputs, *(output for each in self.named for output in each.outputs)]
        return frozenset(output.term for output in outputs if output.term is not None)

    @property
    def presence(self) -> Facts:
        return frozenset(map(present, self.terms))


@dataclass
class FilterScope:
    dialect: str
    outer: "FilterScope | None" = None
    rows: Rowset = field(default_factory=Rowset)
    qualifiers: frozenset[str] = frozenset()
    """Every name in this SELECT, in view or not, that a qualifier could mean before it means an outer table.

    An empty one stands for a function without an alias, which the database names.
    """
    shadowed: frozenset[str] = frozenset()
    """Names for which an alias may win over the column."""
    invented: frozenset[str] = frozenset()
    """Every name that the statement gives to a value."""

    def term_of(self, node: exp.Expr) -> int | None:
        """The term of an expression that is nothing but a column."""
        node = without_brackets(node)
        if not isinstance(node, exp.Column) or not isinstance(node.this, exp.Identifier):
            return None
        if node.args.get("join_mark") or node.args.get("catalog"):
            return None
        key = key_of(node.this, self.dialect)
        if fold(key) in self.shadowed and (not node.table or self.dialect == "clickhouse"):
            return None
        if not node.table and key in _MAY_BE_A_FUNCTION and not node.this.args.get("quoted"):
            return None
        if not node.table:  # Never an outer query's: a column that nothing lists could stand in between.
            # If "TenantId" is the column, tenantid is not, and may be an alias. Nothing says which it is.
            has_two_spellings = any(key in each.keys and len(each.keys) > 1 for each in self.rows.outputs)
            if has_two_spellings and fold(key) in self.invented:
                return None
            return only_term(self.rows.outputs, key)
        named = self.table_of(node)
        return only_term(named.outputs, key) if named else None

    def table_of(self, column: exp.Column) -> Named | None:
        key = exact_key_of(column.args["table"], self.dialect)
        scope: FilterScope | None = self
        while scope and not scope.rows.is_opaque:
            namesakes = [each for each in scope.rows.named if fold(each.key) == fold(key)]
            if namesakes:
                return self._only_table(namesakes, key, column.args.get("db"))
            is_column = self.dialect != "postgres" and any(key in output.keys for output in scope.rows.outputs)
            if is_column or not scope.qualifiers.isdisjoint((fold(key), "")):  # A column may be a struct.
                return None
            scope = scope.outer
        return None

    def _only_table(self, namesakes: list[Named], key: str, schema: exp.Expr | None) -> Named | None:
        if len(namesakes) > 1 or namesakes[0].key != key:
            return None
        if schema and namesakes[0].schema != key_of(schema, self.dialect):
            return None
        return namesakes[0]


def only_term(outputs: Iterable[Output], key: str) -> int | None:
    terms = [output.term for output in outputs if key in output.keys]
    return terms[0] if len(terms) == 1 else None


def without_brackets(node: exp.Expr) -> exp.Expr:
    while isinstance(node, exp.Paren):
        node = node.this
    return node
