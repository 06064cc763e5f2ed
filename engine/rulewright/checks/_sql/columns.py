"""Finding every column that an expression reads, however it is written."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from sqlglot import exp

from rulewright._core.finding import Finding
from rulewright.checks._sql.catalogue import Catalogue, Origin, RelationSource, derived
from rulewright.checks._sql.dialects import POSTGRES_FAMILY, fold, key_of
from rulewright.checks._sql.kinds import Kinds
from rulewright.checks._sql.names import NameScope, column_names, compared_with, must_be_alias, nearest
from rulewright.checks._sql.parser import span_of
from rulewright.checks._sql.safety import is_only_tested
from rulewright.sandboxes._protocol import Table


class Cte(NamedTuple):
    node: exp.CTE
    columns: Callable[[], RelationSource | None]
    """None while its name still means the real table."""


Ctes = Mapping[str, Cte]

_MOST_FINDINGS = 50
_ALIASES_WIN = ("bigquery", "clickhouse")
# In PostgreSQL c.to_json is to_json(c), unless there is such a column. These built-in functions show the row.
_TAKES_A_ROW = re.compile(
    r"(row_)?to_jsonb?|jsonb?_(agg.*|build_.*)|array_agg|any_value|concat|quote_(literal|nullable)"
    r"|record_(out|send)|hash_record|pg_column_size|hstore"
)


@dataclass(slots=True)
class Resolution:
    """What a query's names stand for. The keys are the `id` of nodes in its tree."""

    findings: list[Finding] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    """What cannot be decided without knowing all of a table's columns."""
    origins: dict[int, Origin] = field(default_factory=dict)
    tables: dict[int, Table] = field(default_factory=dict)
    reads: dict[int, RelationSource | exp.CTE] = field(default_factory=dict)
    """What each name in a FROM clause stands for."""
    strings: dict[int, exp.Column] = field(default_factory=dict)
    """Double-quoted words that SQLite takes for strings."""
    idle_stars: list[exp.Expr] = field(default_factory=list)
    """Stars under EXISTS, which read nothing, though an authorizer thinks that they do."""
    starred: list[RelationSource] = field(default_factory=list)


class ColumnReader(ABC):
    def __init__(self, text: str, catalogue: Catalogue) -> None:
        self.text = text
        self.catalogue = catalogue
        self.dialect = catalogue.dialect
        self.resolution = Resolution()
        self.starred: dict[int, Sequence[RelationSource]] = {}
        self.seen: set[int] = set()
        self._quoted: list[tuple[exp.Column, NameScope]] = []

    @abstractmethod
    def query(self, node: exp.Expr, outer: NameScope | None, ctes: Ctes) -> RelationSource: ...

    @abstractmethod
    def table_named(self, node: exp.Expr, parts: list[exp.Expr], ctes: Ctes) -> RelationSource: ...

    def finish(self, nodes: Sequence[exp.Expr]) -> Resolution:
        # Dialects have more syntax than is known here. A name that was never looked at must not count as allowed.
        for node in () if self.resolution.findings else nodes:
            is_unread = id(node) not in self.seen and isinstance(node, (exp.Column, exp.Table))
            if is_unread and node.arg_key not in ("using", "except_", "indexed"):
                message = f'"{node.name[:100]}" is used in a way that cannot be checked.'
                self.refuse(message, "Write the query with plain joins and subqueries.", "unchecked", node)
                break
        quoted = {id(column) for column, _ in self._quoted}
        for column, scope in self._quoted:
            if self._is_string(column, quoted):
                self.resolution.strings[id(column)] = column
                if any(source.partial for source in scope.visible()):
                    self._doubt(column)
            else:
                self._unknown(column, column.name, list(scope.visible()), " For text, use single quotes.")
        return self.resolution

    def _is_string(self, word: exp.Column, quoted: set[int]) -> bool:
        other = compared_with(word)
        if not other or all(id(each) in quoted for each in other.find_all(exp.Column)):
            return False
        # Another table's column, where no text belongs, comes from a forgotten join: id = "customer_id".
        is_name = any(fold(word.name) in source.columns for source in self.catalogue.sources.values())
        if is_name and word.arg_key == "this" and not isinstance(word.parent, exp.If):
            return False
        # A word that is compared with a number is such a column too, or a misspelt one: paid < "totl".
        is_number = Kinds(self.resolution.origins, self.dialect).of(other) in ("integer", "real")
        is_word = word.name.isidentifier()
        return not (is_number and (is_name or is_word))

    def _doubt(self, node: exp.Expr) -> None:
        self.resolution.doubts.append(f'"{node.name[:100]}" may also be the name of a column that is not listed')

    def refuse(self, message: str, hint: str, label: str, node: exp.Expr) -> None:
        self.resolution.findings.append(Finding(message, hint, label=label, span=span_of(node)))

    def read(self, expression: exp.Expr, scope: NameScope, ctes: Ctes) -> None:
        stack = [expression]
        while stack and len(self.resolution.findings) < _MOST_FINDINGS:
            node = stack.pop()
            self.seen.add(id(node))
            if isinstance(node, exp.Query | exp.Table):
                self.query(node, scope, ctes)
            elif isinstance(node, exp.Column) and node.arg_key == "field" and self.dialect == "sqlite":
                self.read_all(node, [self.table_named(node, [*node.parts], ctes)])  # x IN a_table
            elif isinstance(node, exp.Star) or (isinstance(node, exp.Column) and node.is_star):
                stack += self._star(node, scope)
            elif isinstance(node, exp.Column):
                self._column(node, [*node.parts], scope)
            elif isinstance(node, exp.Dot) and self.dialect == "sqlite":
                self._column(node, [*node.flatten()], scope)  # 'orders'.id
            elif isinstance(node, exp.Dot) and self.dialect == "postgres" and isinstance(node.this, exp.Paren):
                stack += self._field(node, scope)
            elif isinstance(node, exp.Comprehension):
                inner = NameScope(scope, [("", derived([(key_of(node.expression, self.dialect), ())]))])
                for part in node.iter_expressions():
                    self.read(part, inner if part.arg_key in ("this", "condition") else scope, ctes)
            elif self._is_positional(node):
                self.starred[id(node)] = [source for _, source in scope.sources]
                self.read_all(node, self.starred[id(node)])
            elif isinstance(node, exp.Identifier):
                # DuckDB reads a column in `secret.upper()`, and in `f(secret -> 'key')`, which looks like a lambda.
                declares = node.arg_key == "alias" or isinstance(node.parent, exp.Window)
                if not declares and scope.hides(key_of(node, self.dialect)):
                    self._unknown(node, node.name, list(scope.visible()))
            else:
                stack += node.iter_expressions(reverse=True)

    def read_all(self, node: exp.Expr, sources: Sequence[RelationSource]) -> None:
        self.resolution.starred += sources
        for source in sources:
            if source.hidden:
                message = f'This reads every column of "{source.name or "a table"}", and not all of them are allowed.'
                self.refuse(message, nearest("", column_names([source]), "columns"), "column", node)
            elif source.partial:
                self.resolution.doubts.append(f'It reads every column of "{source.name}", and some may be unlisted')

    def read_join_columns(
        self, join: exp.Join, left: Sequence[RelationSource], right: Sequence[RelationSource]
    ) -> None:
        """USING and NATURAL compare columns that no expression names, and that SQLite's authorizer never sees."""
        for name in join.args.get("using") or ():
            key = key_of(name.this if isinstance(name, exp.Column) else name, self.dialect)
            for side in (left, right):
                if any(key in each.hidden for each in side) or not any(key in e.columns or e.open for e in side):
                    self._unknown(name, name.name, side)
        if join.method == "NATURAL":
            for one, other in ((left, right), (right, left)):
                names = {key for each in other for key in (*each.columns, *each.hidden)} - {"rowid", "oid", "_rowid_"}
                if any(each.hidden & names for each in one):
                    message = "This NATURAL JOIN compares a column that is not allowed."
                    self.refuse(message, "Join with ON.", "column", join.this)
                    return
            sides = (*left, *right)
            may_share_hidden = any(each.hidden for each in sides) and any(each.open for each in sides)
            if may_share_hidden or any(each.partial for each in sides):
                self.resolution.doubts.append("A NATURAL JOIN may compare columns that are not listed")

    def _is_positional(self, node: exp.Expr) -> bool:
        numbered = self.dialect == "snowflake" and isinstance(node, exp.Parameter) and node.name.isdigit()
        return numbered or isinstance(node, exp.Columns | exp.PositionalColumn)

    def _star(self, node: exp.Expr, scope: NameScope) -> list[exp.Expr]:
        """Read a star, and return the expressions of its REPLACE and RENAME."""
        sources = [source for _, source in scope.sources]
        star = node.this if isinstance(node, exp.Column) else node
        if isinstance(node, exp.Column):
            if not (named := scope.named(key_of(node.args["table"], self.dialect))):
                self._column(node, [*node.parts[:-1]], scope)  # The fields of a struct.
            sources = [named or RelationSource(open=True)]
        if excluded := {key_of(each.this, self.dialect) for each in star.args.get("except_") or () if not each.table}:
            sources = [_without(source, excluded) for source in sources]
        self.starred[id(node)] = sources
        if is_only_tested(node):
            self.resolution.idle_stars.append(node)
        elif not isinstance(node.parent, exp.Count):
            self.read_all(node, sources)
        return [each for each in star.iter_expressions() if each.arg_key != "except_"]

    def _field(self, node: exp.Dot, scope: NameScope) -> list[exp.Expr]:
        """Read `(value).field` or `(value).*`, and return what is left to read."""
        value = node.this.unnest()
        if isinstance(node.expression, exp.Star):
            self.starred[id(node)] = [RelationSource(open=True)]
            return [node.this]
        if isinstance(value, exp.Column) and not value.table and isinstance(node.expression, exp.Identifier):
            row = scope.surely_row(key_of(value.this, self.dialect))
            name = key_of(node.expression, self.dialect)
            if row and name in row.columns and name not in row.hidden:
                self.seen.add(id(value))
                self.resolution.origins[id(node)] = row.columns[name]
                return []
        return [node.expression, node.this]

    def _column(self, node: exp.Expr, parts: list[exp.Expr], scope: NameScope) -> None:
        keys = [key_of(part, self.dialect) for part in parts]
        for at, key in enumerate(keys[:-1]):
            if source := scope.named(key):
                name = keys[at + 1]
                if self.dialect == "sqlite":
                    source = scope.qualified(key, name) or source
                disguised = at > 0 and scope.hides(keys[0])
                is_hidden = name in source.hidden or (source.open and fold(name) in source.hidden)
                if disguised or is_hidden or not (name in source.columns or source.open):
                    self._unknown(node, parts[at + 1].name, [source])
                elif self.dialect in POSTGRES_FAMILY and name not in source.columns and _TAKES_A_ROW.fullmatch(name):
                    self.read_all(node, [source])
                self.resolution.origins[id(node)] = source.columns.get(name, ())
                return
        if len(parts) > 1 and (self.dialect == "sqlite" or scope.look_up(keys[0], True) is None):
            names = [name for each in scope.outward() for name, _ in each.sources if name]
            message = f'No table in this part of the query is named "{parts[-2].name[:100]}".'
            self.refuse(message, nearest(parts[-2].name, names, "tables"), "table", node)
        elif len(parts) == 1:
            self._bare(node, keys[0], scope)
        elif scope.may_mask(keys[0]):
            self._doubt(parts[0])

    def _bare(self, node: exp.Expr, key: str, scope: NameScope) -> None:
        if scope.clause == "order" and key in scope.aliases and _is_sort_key(node):
            self.resolution.origins[id(node)] = scope.aliases[key]
            return
        row = None if self.dialect == "sqlite" or scope.has_column(key) else scope.named(key)
        if row and key not in scope.aliases and not scope.hides(key):
            self.read_all(node, [row])
            return
        may_be_alias = key in scope.aliases and scope.clause in ("having", "order", "qualify")
        in_aggregate = may_be_alias and isinstance(node.find_ancestor(exp.AggFunc, exp.Select), exp.AggFunc)
        if (origin := scope.look_up(key, in_aggregate)) is not None:
            self.resolution.origins[id(node)] = origin
            if row:  # An alias of the same name does not hide the row in every clause.
                self.read_all(node, [row])
            if scope.may_mask(key) and not self._is_surely_alias(node, key, scope):
                self._doubt(node)
        elif scope.hides(key):
            self._unknown(node, node.name, list(scope.visible()))
        elif key not in scope.aliases and any(key in each.columns for each in scope.visible()):
            message = f'"{node.name[:100]}" may be a column of the outer query, or an unlisted one of this subquery.'
            self.refuse(message, "Write its table or that table's alias before it.", "column", node)
        elif key not in scope.aliases and (table := next((e for e in scope.visible() if e.open and e.name), None)):
            advice = f' If it is a column of "{table.name}", write that table or its alias before it.'
            self._unknown(node, node.name, list(scope.visible()), advice)
        elif key in scope.aliases:
            message = f'"{node.name}" is an alias, and here a column of that name would be read in its place.'
            self.refuse(message, "Write out the expression instead.", "column", node)
        elif self.dialect == "sqlite" and isinstance(node, exp.Column) and self._is_double_quoted(node):
            self._quoted.append((node, scope))
        else:
            self._unknown(node, node.name, list(scope.visible()))

    def _is_surely_alias(self, node: exp.Expr, key: str, scope: NameScope) -> bool:
        if key not in scope.aliases or self.dialect == "sqlite":  # SQLite lets any column go ungrouped.
            return False
        return self.dialect in _ALIASES_WIN or must_be_alias(node, scope.aliases)

    def _is_double_quoted(self, column: exp.Column) -> bool:
        return bool(column.this.args.get("quoted")) and self.text[column.this.meta.get("start", 0)] == '"'

    def _unknown(self, node: exp.Expr, name: str, sources: Sequence[RelationSource], advice: str = "") -> None:
        # The same words whether it is hidden or does not exist, so that feedback cannot be used to explore.
        if len(self.resolution.findings) < _MOST_FINDINGS:
            of = f' of "{sources[0].name}"' if len(sources) == 1 and sources[0].name else " here"
            hint = nearest(name, filter(None, column_names(sources)), "columns") + advice
            self.refuse(f'"{name[:100]}" is not an allowed column{of}.', hint, "column", node)


def _without(source: RelationSource, keys: set[str]) -> RelationSource:
    outputs = [output for output in source.outputs if output[0] not in keys]
    return replace(source, outputs=outputs, hidden=source.hidden - keys)


def _is_sort_key(node: exp.Expr) -> bool:
    """True for a whole term of a SELECT's own ORDER BY: the one place where an alias wins over a column."""
    term = node.parent
    return isinstance(term, exp.Ordered) and term.parent is not None and isinstance(term.parent.parent, exp.Select)
