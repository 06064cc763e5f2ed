"""From a FROM clause to a relation: tables, functions and joins."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from rulewright.checks._sql.catalogue import RelationSource
from rulewright.checks._sql.columns import Resolution
from rulewright.checks._sql.dialects import exact_key_of, fold, key_of, keys_of_listed
from rulewright.checks._sql.functions import written_name
from rulewright.checks._sql.kinds import declared_kind
from rulewright.checks._sql.parser import Statement
from rulewright.checks._sql.row_filter.claims import Claim, If, Prover, equal, has_value
from rulewright.checks._sql.row_filter.conditions import Conditions
from rulewright.checks._sql.row_filter.protection import Protection, columns_of
from rulewright.checks._sql.row_filter.relations import Barrier, Filtered, JoinSide, OuterJoin, Relation, TableRead
from rulewright.checks._sql.row_filter.scope import FilterScope, Named, Output, Rowset, only_term
from rulewright.checks._sql.row_filter.values import Wanted
from rulewright.checks._sql.scopes import is_bracketed_join

_JOIN_PARTS = {"this", "on", "using", "side", "kind", "method", "hint", "global_"}
_JOIN_KINDS = ("", "INNER", "CROSS", "OUTER", "STRAIGHT_JOIN")
_RESHAPES_ROWS = ("pivots", "sample", "laterals", "changes", "pattern", "match")
_KNOWN_JOIN_ORDER = ("postgres", "duckdb", "sqlite")


class SourceBuilder(ABC):
    def __init__(self, statement: Statement, resolution: Resolution, protection: Protection, wanted: Wanted) -> None:
        self.statement = statement
        self.dialect = statement.dialect
        self.resolution = resolution
        self.protection = protection
        self.wanted = wanted
        self.prover = Prover()
        self.reached: set[int] = set()
        """The `id` of each table and function in a FROM clause that the proof has accounted for."""

    @abstractmethod
    def query(self, node: exp.Expr, outer: FilterScope | None) -> Rowset: ...

    @abstractmethod
    def cte(self, node: exp.CTE) -> Rowset: ...

    def subqueries(self, expressions: Iterable[exp.Expr], scope: FilterScope) -> dict[int, Rowset]:
        """The queries within some expressions, by the `id` of their nodes."""
        found = {}
        stack = list(expressions)
        while stack:
            node = stack.pop()
            self.prover.spend(1)
            if isinstance(node, exp.Query | exp.Table):
                first_term = self.prover.next_term
                rows = self.query(node, scope)
                # Only IN looks at each row by itself. Elsewhere SQLite, for one, takes the first.
                if node.arg_key != "query" or not isinstance(node.this, exp.Select | exp.SetOperation):
                    rows = self.sealed(rows, first_term)
                found[id(node)] = rows
            else:
                stack += node.iter_expressions()
        return found

    def conditions(self, scope: FilterScope, subqueries: dict[int, Rowset]) -> Conditions:
        return Conditions(scope, self.wanted, subqueries, reads_negation=not self._has_tight_not)

    @cached_property
    def _has_tight_not(self) -> bool:
        """The tree has MySQL's ! as a NOT, though ! a <> b means (! a) <> b."""
        return any(token.token_type == TokenType.NOT and token.text == "!" for token in self.statement.tokens)

    def sealed(self, rows: Rowset, first_term: int) -> Rowset:
        """The same rows, which no later condition can limit."""
        return replace(rows, relation=Barrier(first_term, frozenset(), rows.relation))

    def joined(self, first: Rowset, joins: Sequence[exp.Join], scope: FilterScope) -> Rowset:
        """Apply some joins in turn. A comma binds more loosely than JOIN, except in SQLite."""
        before_comma = Rowset(is_whole=True)
        rows = first
        has_no_condition = False
        for join in joins:
            if _is_comma(join) and self.dialect != "sqlite":
                before_comma = _product(before_comma, rows)
                rows = self.source(join.this, _seeing(scope, before_comma))
            else:
                right = self.source(join.this, _seeing(scope, _product(before_comma, rows)))
                is_unclear = (
                    has_no_condition and join.side in ("RIGHT", "FULL") and self.dialect not in _KNOWN_JOIN_ORDER
                )
                if is_unclear:
                    rows = _product(before_comma, rows)
                    before_comma = Rowset(is_whole=True)
                rows = self._join(rows, right, join, scope, is_unclear)
            has_no_condition |= not _has_condition(join)
            self.prover.spend(len(rows.claims) + len(rows.outputs) + len(before_comma.outputs))
        return _product(before_comma, rows)

    def source(self, node: exp.Expr, scope: FilterScope) -> Rowset:
        """One item of a FROM clause. `scope` shows the items before it."""
        first_term = self.prover.next_term
        self.reached.add(id(node))
        inner = node.this if isinstance(node, exp.Table | exp.Lateral | exp.TableFromRows) else node
        if is_bracketed_join(node):
            rows = self.source(node.this, scope)
        elif isinstance(node, exp.Table) and isinstance(inner, exp.Identifier | exp.Dot):
            rows = self._table(node, node.parts[-1])
        elif isinstance(inner, exp.Query):
            sees_siblings = isinstance(node, exp.Lateral) or self.dialect == "duckdb"
            rows = self.query(inner, scope if sees_siblings else replace(scope, rows=Rowset()))
        else:
            rows = self.function(inner or node, scope)
        if alias := node.args.get("alias") or (inner.args.get("alias") if isinstance(inner, exp.Subquery) else None):
            rows = self._aliased(rows, alias)
        if isinstance(node, exp.Lateral) and (node.args.get("outer") or node.args.get("cross_apply") is False):
            rows = replace(rows, claims=[If(rows.presence, rows.claims)])
        if any(node.args.get(part) for part in _RESHAPES_ROWS):
            rows = Rowset(Barrier(first_term, frozenset(), rows.relation), is_opaque=True)
        if joins := node.args.get("joins"):
            rows = self.joined(rows, joins, scope)
        return rows

    def _table(self, node: exp.Expr, name: exp.Expr) -> Rowset:
        target = self.resolution.reads.get(id(node))
        key = exact_key_of(name, self.dialect)
        if isinstance(target, exp.CTE):
            rows = self.cte(target)
            return replace(rows, named=[Named(key, rows.outputs, rows.is_whole)])
        if target is None:
            return Rowset(TableRead(node, name.name, self.protection.column, None, "form"), is_opaque=True)
        column = self.protection.column_of(target)
        columns = [column] if column and target.open else columns_of(target)
        outputs = []
        for each in columns:
            carries_value = each is column or self.wanted.takes_numbers or declared_kind(each.type) == "text"
            outputs.append(
                Output(keys_of_listed(each.name, self.dialect), self.prover.new_term() if carries_value else None)
            )
        read = self.read_of(node, target, outputs[columns.index(column)].term if column else None)
        schema = self.protection.catalogue.key_of_listed(target.name).rpartition(".")[0]
        if written_schema := node.args.get("db"):
            schema = key_of(written_schema, self.dialect)
        is_whole = target.table is not None and len(columns) == len(target.table.columns)
        named = Named(key, outputs, is_whole, schema, read)
        return Rowset(Filtered((), [read] if read else []), (), outputs, is_whole, [named])

    def read_of(self, node: exp.Expr, source: RelationSource, term: int | None) -> TableRead | None:
        """What has to be proved of one read of a table, if anything."""
        if self.protection.is_shared(source):
            return None
        if column := self.protection.column_of(source):
            return TableRead(node, source.name, column.name, term, "form" if term is None else "")
        if source.table and source.table.is_view and self.protection.view_leaks(source.table):
            return TableRead(node, source.name, self.protection.column, None, "view")
        return None

    def function(self, node: exp.Expr, scope: FilterScope) -> Rowset:
        self.reached.add(id(node))
        arguments = [each for each in node.iter_expressions() if each.arg_key not in ("alias", "joins")]
        parts = [each.relation for each in self.subqueries(arguments, scope).values()]
        name = exp.to_identifier(written_name(node, self.statement.text))
        rows = Rowset(named=[Named(fold(name.name), (), False)])
        if id(node) in self.resolution.reads:  # The user's own function, which counts as a table.
            rows = self._table(node, name)
        elif isinstance(node, exp.Values):
            rows = self._constants(node)
        return replace(rows, relation=Filtered((), [rows.relation, *parts]))

    def _constants(self, node: exp.Values) -> Rowset:
        outputs = []
        claims: list[Claim] = []
        for cells in zip(*(row.expressions or [row] for row in node.expressions), strict=False):
            term = None
            if all(map(self.wanted.is_written, cells)):
                term = self.prover.new_term()
                claims += has_value(term)
            outputs.append(Output((), term))
        return Rowset(claims=claims, outputs=outputs, is_whole=True)

    def _aliased(self, rows: Rowset, alias: exp.TableAlias) -> Rowset:
        rows = self.renamed(rows, alias)
        reads = [each.read for each in rows.named if each.read]
        key = exact_key_of(alias.this, self.dialect) if alias.this else ""
        return replace(rows, named=[Named(key, rows.outputs, rows.is_whole, read=reads[0] if reads else None)])

    def renamed(self, rows: Rowset, alias: exp.TableAlias) -> Rowset:
        if not alias.columns:
            return rows
        names = [each.this if isinstance(each, exp.ColumnDef) else each for each in alias.columns]
        old = rows.outputs if rows.is_whole else []
        terms = [*(output.term for output in old), *(None for _ in names[len(old) :])]
        outputs = [Output({key_of(name, self.dialect)}, term) for name, term in zip(names, terms, strict=False)]
        return replace(rows, outputs=[*outputs, *old[len(names) :]])

    def _join(self, left: Rowset, right: Rowset, join: exp.Join, scope: FilterScope, is_unclear: bool) -> Rowset:
        both = _product(left, right)
        inner = replace(scope, rows=both)
        condition = join.args.get("on")
        subqueries = self.subqueries([condition] if condition else [], inner)
        relations = [each.relation for each in subqueries.values()]
        if is_unclear or not _is_understood(join):
            return Rowset(Filtered((), [both.relation, *relations]), is_opaque=True)
        claims = self.conditions(inner, subqueries).claims(condition)
        if join.method or join.args.get("using"):
            both, shared = self._merged(left, right, join)
            claims += shared
        if not join.side:
            claims = [*both.claims, *claims]
            return replace(both, relation=Filtered(claims, [both.relation, *relations]), claims=claims)
        return self._outer_join(left, right, both, join.side, claims, Filtered((), relations))

    def _outer_join(
        self, left: Rowset, right: Rowset, both: Rowset, kind: str, condition: list[Claim], subqueries: Relation
    ) -> Rowset:
        sides = []
        claims: list[Claim] = []
        for rows, name, opposite in ((left, "LEFT", "RIGHT"), (right, "RIGHT", "LEFT")):
            # ClickHouse fills a missing row with zeros and empty strings, so nothing shows that a row is real.
            presence = frozenset() if self.dialect == "clickhouse" else rows.presence
            sides.append(JoinSide(rows.relation, kind != opposite, presence))
            if kind == name:
                claims += rows.claims
                continue
            claims.append(If(presence, rows.claims if kind == "FULL" else [*rows.claims, *condition]))
            for read in filter(None, (each.read for each in rows.named)):
                read.join = read.join or kind
        if kind == "FULL":
            claims.append(If(sides[0].presence, [If(sides[1].presence, condition)]))
        relation = OuterJoin(sides[0], sides[1], [*both.claims, *condition], subqueries)
        return replace(both, relation=relation, claims=claims)

    def _merged(self, left: Rowset, right: Rowset, join: exp.Join) -> tuple[Rowset, list[Claim]]:
        """USING and NATURAL make one column of two, and say that the two are equal."""
        names = [each.this if isinstance(each, exp.Column) else each for each in join.args.get("using") or ()]
        keys = [key_of(name, self.dialect) for name in names]
        if join.method:
            theirs = {frozenset(output.keys) for output in right.outputs}
            keys = [max(output.keys) for output in left.outputs if output.keys and frozenset(output.keys) in theirs]
        outputs = []
        claims: list[Claim] = []
        for key in keys:
            ours = only_term(left.outputs, key)
            theirs_term = only_term(right.outputs, key)
            if ours is not None and theirs_term is not None:
                claims += equal(ours, theirs_term)
            merged = {"": ours, "LEFT": ours, "RIGHT": theirs_term}.get(join.side)
            outputs.append(Output({key}, merged))
        # A column that only one side is known to have may be merged with one that is not known.
        are_known = left.is_whole and right.is_whole and all(each.keys for each in (*left.outputs, *right.outputs))
        is_sure = are_known or not (join.method and join.side)
        for output in (*left.outputs, *right.outputs):
            if not any(key in output.keys for key in keys):
                outputs.append(output if is_sure else Output(output.keys, None))
        return replace(_product(left, right), outputs=outputs, is_whole=False), claims


def _product(left: Rowset, right: Rowset) -> Rowset:
    is_opaque = left.is_opaque or right.is_opaque
    return Rowset(
        Filtered((), [*_parts(left.relation), *_parts(right.relation)]),
        [*left.claims, *right.claims],
        [] if is_opaque else [*left.outputs, *right.outputs],
        left.is_whole and right.is_whole,
        [*left.named, *right.named],
        is_opaque,
    )


def _parts(relation: Relation) -> Sequence[Relation]:
    return relation.parts if isinstance(relation, Filtered) and not relation.claims else [relation]


def _seeing(scope: FilterScope, rows: Rowset) -> FilterScope:
    return replace(scope, rows=_product(scope.rows, rows))


def _has_condition(join: exp.Join) -> bool:
    condition = join.args.get("on")
    return bool(join.method or join.args.get("using") or (condition and not isinstance(condition, exp.Boolean)))


def _is_comma(join: exp.Join) -> bool:
    is_applied = isinstance(join.this, exp.Lateral) and join.this.args.get("cross_apply") is not None
    return not is_applied and not any(value for part, value in join.args.items() if part != "this")


def _is_understood(join: exp.Join) -> bool:
    parts = {part for part, value in join.args.items() if value}
    if join.side and not parts & {"on", "using", "method"} and not isinstance(join.this, exp.Unnest):
        return False
    is_plain = join.kind in _JOIN_KINDS and join.method in ("", "NATURAL") and parts <= _JOIN_PARTS
    return is_plain and join.side in ("", "LEFT", "RIGHT", "FULL") and bool(join.side or join.kind != "OUTER")
