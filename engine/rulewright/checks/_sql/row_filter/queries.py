"""From a query to a relation: SELECTs, set operations and CTEs."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from rulewright.checks._sql.catalogue import RelationSource
from rulewright.checks._sql.columns import Resolution
from rulewright.checks._sql.dialects import fold, key_of
from rulewright.checks._sql.functions import written_name
from rulewright.checks._sql.parser import Statement
from rulewright.checks._sql.row_filter import grouping
from rulewright.checks._sql.row_filter.claims import Claim, Either, If, has_value, pinned, present, same
from rulewright.checks._sql.row_filter.protection import Protection
from rulewright.checks._sql.row_filter.relations import Barrier, BesideTotal, Filtered, Relation, TableRead
from rulewright.checks._sql.row_filter.scope import FilterScope, Output, Rowset, without_brackets
from rulewright.checks._sql.row_filter.sources import SourceBuilder
from rulewright.checks._sql.row_filter.values import Wanted

_SOURCE_CLAUSES = ("with_", "from_", "joins", "laterals")
_UNDERSTOOD_CLAUSES = {
    *(*_SOURCE_CLAUSES, "expressions", "where", "group", "having", "windows", "qualify", "distinct", "order", "limit"),
    *("offset", "kind", "hint", "options", "for_", "sort", "cluster", "distribute", "operation_modifiers"),
}
_STEPS_PER_NODE = 60
_EXPANDS = re.compile(r"unnest|unlist|untuple|(pos|variant_)?explode|inline|stack|json_tuple|parse_url_tuple")


class _Summary(NamedTuple):
    """What the queries that read a CTE need to know of it."""

    outputs: Sequence[Output]
    is_whole: bool
    limited: frozenset[int]
    """The positions of the columns that hold the filter's value or NULL."""


class QueryBuilder(SourceBuilder):
    def __init__(self, statement: Statement, resolution: Resolution, protection: Protection, wanted: Wanted) -> None:
        super().__init__(statement, resolution, protection, wanted)
        self._cte_scopes: dict[int, FilterScope | None] = {}
        self._summaries: dict[int, _Summary] = {}
        """Of the CTEs that are proved on their own, and of a recursive one while it is being read."""
        self._used_ctes: set[int] = set()

    def unproved_reads(self) -> list[TableRead]:
        relations = [self.query(self.statement.nodes[0], None).relation]
        for node in self.statement.nodes:
            if isinstance(node, exp.CTE) and id(node) in self._cte_scopes.keys() - self._used_ctes:
                relations.append(self.cte(node).relation)
        reads = [*Filtered((), relations).unproved(frozenset(), self.prover), *self._unreached()]
        return list({id(read.node): read for read in reads}.values())

    def _unreached(self) -> Iterator[TableRead]:
        for node in self.statement.nodes:
            target = self.resolution.reads.get(id(node))
            if id(node) in self.reached or node.arg_key == "indexed":
                continue
            if isinstance(target, RelationSource):
                yield from filter(None, [self.read_of(node, target, None)])
            elif target is not None or isinstance(node, exp.Table):
                yield TableRead(node, node.name, self.protection.column, None, "form")

    def query(self, node: exp.Expr, outer: FilterScope | None) -> Rowset:
        if clause := node.args.get("with_"):
            self._cte_scopes |= {id(cte): outer for cte in clause.expressions}
        if isinstance(node, exp.Select):
            return self._select(node, outer)
        if isinstance(node, exp.SetOperation):
            return self._combination(node, outer)
        first_term = self.prover.next_term
        if isinstance(node, exp.Table):
            return Rowset(self.sealed(self.source(node, FilterScope(self.dialect, outer)), first_term).relation)
        if not isinstance(node, exp.Subquery):
            return self.function(node, self._blind(outer))
        rows = self.query(node.this, outer)
        if clauses := _clauses(node, ("this", "with_", "alias", "joins")):
            parts = self.subqueries(clauses, self._blind(outer))
            relation = Filtered((), [rows.relation, *(each.relation for each in parts.values())])
            rows = self.sealed(replace(rows, relation=relation), first_term)
        return rows

    def _blind(self, outer: FilterScope | None) -> FilterScope:
        return FilterScope(self.dialect, outer, Rowset(is_opaque=True))

    def _select(self, node: exp.Select, outer: FilterScope | None) -> Rowset:
        first_term = self.prover.next_term
        scope = self._from(node, outer)
        in_where = self.subqueries(filter(None, [node.args.get("where")]), scope)
        elsewhere = self.subqueries(_clauses(node, (*_SOURCE_CLAUSES, "where")), scope)
        early = Filtered((), [scope.rows.relation, *(each.relation for each in in_where.values())])
        late = Filtered((), [each.relation for each in elsewhere.values()])
        if not self._is_understood(node):
            return Rowset(Barrier(first_term, frozenset(), Filtered((), [early, late])))
        claims = [*scope.rows.claims, *self.conditions(scope, in_where).claims(_condition(node, "where"))]
        late_scope = replace(scope, shadowed=scope.shadowed | _renamings(node.expressions))
        keys = grouping.group_keys(node, late_scope)
        may_be_total = keys is not None and not keys
        relation: Relation = Filtered(claims, [early, late])
        if may_be_total:
            relation = Filtered((), [Filtered(claims, [early]), BesideTotal(first_term, claims, late)])
        if keys and (having := _condition(node, "having")):
            claims = [*claims, *self.conditions(late_scope, elsewhere).claims(having)]
            relation = Filtered(claims, [Barrier(first_term, keys, relation)])
        relation = Barrier(first_term, grouping.passable_terms(node, late_scope, keys), relation)
        if may_be_total:  # A total has a row even where no row met the conditions.
            claims = []
        return self._projected(node, scope, Rowset(relation, claims), keys)

    def _from(self, node: exp.Select, outer: FilterScope | None) -> FilterScope:
        scope = FilterScope(
            self.dialect, outer, Rowset(is_whole=True), self._qualifiers(node), self._rebound, self._invented
        )
        rows = scope.rows
        if source := node.args.get("from_"):
            rows = self.source(source.this, scope)
        rows = self.joined(rows, node.args.get("joins") or [], scope)
        for lateral in node.args.get("laterals") or ():
            more = self.source(lateral, replace(scope, rows=rows))
            relation = Filtered((), [rows.relation, more.relation])
            rows = replace(rows, relation=relation, is_whole=False, named=[*rows.named, *more.named])
        return replace(scope, rows=rows)

    def _qualifiers(self, node: exp.Select) -> frozenset[str]:
        names: set[str] = set()
        if self.dialect != "postgres":
            names |= _renamings(node.expressions)
        sources = [each for each in node.iter_expressions() if each.arg_key in ("from_", "joins", "laterals")]
        for each in (part for source in sources for part in source.dfs(prune=lambda n: isinstance(n, exp.Select))):
            if isinstance(each, exp.TableAlias) or (isinstance(each, exp.Table | exp.Lateral) and not each.alias):
                if each.name or not isinstance(each.parent, exp.Unnest):
                    names.add(fold(each.name))
                names.update(fold(column.name) for column in each.args.get("columns") or ())
        return frozenset(names)

    @cached_property
    def _invented(self) -> frozenset[str]:
        aliases = (node for node in self.statement.nodes if isinstance(node, exp.TableAlias))
        return _renamings(self.statement.nodes) | {fold(column.name) for alias in aliases for column in alias.columns}

    @cached_property
    def _rebound(self) -> frozenset[str]:
        """In ClickHouse an alias, wherever it is given, wins over a column in every clause."""
        if self.dialect != "clickhouse":
            return frozenset()
        scalars = {fold(node.alias) for node in self.statement.nodes if isinstance(node, exp.CTE | exp.Subquery)}
        return _renamings(self.statement.nodes) | scalars

    @cached_property
    def _has_pipes(self) -> bool:
        """sqlglot folds the steps of `|> LIMIT 5 |> WHERE ...` into one SELECT, and so loses their order."""
        return any(token.token_type == TokenType.PIPE_GT for token in self.statement.tokens)

    def _is_understood(self, node: exp.Select) -> bool:
        if self._has_pipes or any(value and part not in _UNDERSTOOD_CLAUSES for part, value in node.args.items()):
            return False
        return not any(each.args.get("join_mark") for each in grouping.own_nodes([node.args.get("where")]))

    def _projected(self, node: exp.Select, scope: FilterScope, rows: Rowset, keys: frozenset[int] | None) -> Rowset:
        kept = scope.rows.terms if keys is None else keys
        outputs: list[Output] = []
        claims = list(rows.claims)
        is_whole = True
        for projection in node.expressions:
            # Where two columns share a name, PostgreSQL refuses it. Others take the first, which may be unknown.
            is_in_doubt = not is_whole and self.dialect != "postgres"
            if self._may_expand(projection):
                selected, are_all = self._starred(projection, scope)
                is_whole &= are_all
                selected = [Output(each.keys, each.term if each.term in kept else None) for each in selected]
            else:
                selected = [self._output(projection, scope, kept, claims)]
            outputs += [Output(each.keys, None) if is_in_doubt else each for each in selected]
            self.prover.spend(len(selected))
        if node.args.get("kind"):  # SELECT AS STRUCT
            return replace(rows, claims=claims)
        return replace(rows, claims=claims, outputs=outputs, is_whole=is_whole)

    def _may_expand(self, projection: exp.Expr) -> bool:
        """True if it may stand for several columns. In PostgreSQL (t.*) and t.* AS x do."""
        if without_brackets(projection.unalias()).is_star or projection.find(exp.Columns, exp.Aliases):
            return True
        calls = (node for node in grouping.own_nodes([projection]) if isinstance(node, exp.Func))
        names = (fold(written_name(call, self.statement.text)) for call in calls)
        return self.dialect != "postgres" and any(_EXPANDS.match(name) for name in names)

    def _starred(self, projection: exp.Expr, scope: FilterScope) -> tuple[Sequence[Output], bool]:
        star = projection.this if isinstance(projection, exp.Column) else projection
        if not isinstance(star, exp.Star) or any(star.args.values()):
            return (), False
        if not isinstance(projection, exp.Column):
            return scope.rows.outputs, scope.rows.is_whole
        named = scope.table_of(projection)
        return (named.outputs, named.is_whole) if named else ((), False)

    def _output(self, projection: exp.Expr, scope: FilterScope, kept: frozenset[int], claims: list[Claim]) -> Output:
        value = without_brackets(projection.unalias())
        term = scope.term_of(value)
        if self.wanted.is_written(value):
            term = self.prover.new_term()
            claims += has_value(term)
        elif term not in kept:  # A computed value has no term, since its type may equal several: to MySQL, 0 = 'b'.
            term = None
        if isinstance(projection, exp.Alias | exp.Subquery) and (alias := projection.args.get("alias")):
            return Output({key_of(alias.this if isinstance(alias, exp.TableAlias) else alias, self.dialect)}, term)
        if isinstance(value, exp.Column):
            return Output({key_of(value.this, self.dialect)}, term)
        # The database names it, perhaps after a column within it.
        guesses = {key_of(column.this, self.dialect) for column in value.find_all(exp.Column)}
        if guesses and self.dialect != "postgres":
            return Output(guesses, None)
        return Output((), term)

    def _combination(self, node: exp.SetOperation, outer: FilterScope | None) -> Rowset:
        """A row of the result is a row of some arm, and only equal rows of other arms affect it."""
        first_term = self.prover.next_term
        chain = [node]
        while isinstance(inner := chain[-1].this, exp.SetOperation) and not inner.args.get("with_"):
            chain.append(inner)
        arms = [self.query(arm, outer) for arm in (chain[-1].this, *(link.expression for link in reversed(chain)))]
        clauses = [clause for link in chain for clause in _clauses(link, ("this", "expression", "with_"))]
        parts = [each.relation for each in self.subqueries(clauses, self._blind(outer)).values()]
        by_position = not any(link.args.get(part) for link in chain for part in ("by_name", "on", "side", "kind"))
        lines_up = by_position and all(arm.is_whole and len(arm.outputs) == len(arms[0].outputs) for arm in arms)
        terms = [self.prover.new_term() for _ in arms[0].outputs] if lines_up else []
        branches = []
        for arm in arms:
            claims = list(arm.claims)
            for term, output in zip(terms, arm.outputs, strict=False):
                if output.term is not None:
                    claims += same(term, output.term)
            branches.append(claims)
            parts.append(Filtered(claims, [arm.relation]))
        is_cut = any(clause.arg_key != "order" for clause in clauses)
        relation = Barrier(first_term, frozenset(() if is_cut else terms), Filtered((), parts))
        outputs = []
        for at, term in enumerate(terms):
            is_plain = all(arm.outputs[at].term is not None for arm in arms)
            outputs.append(Output(arms[0].outputs[at].keys, term if is_plain else None))
        return Rowset(relation, [Either(branches)], outputs, lines_up)

    def cte(self, node: exp.CTE) -> Rowset:
        """Each read of a CTE is proved by itself, as if it were written out there."""
        self._used_ctes.add(id(node))
        if id(node) in self._summaries:
            return self._from_summary(self._summaries[id(node)])
        first_term = self.prover.next_term
        body = list(node.this.dfs())
        self.prover.spend(_STEPS_PER_NODE * len(body))
        if any(self.resolution.reads.get(id(each)) is node for each in body):
            rows = self.sealed(self._recursive(node), first_term)
        elif self._may_be_misread(node):
            rows = self.sealed(self._body(node, node.this), first_term)
        else:
            rows = self._body(node, node.this)
        if next(rows.relation.unproved(frozenset(), self.prover), None) is None:
            self._summaries[id(node)] = self._summary(rows)
        return rows

    def _body(self, node: exp.CTE, query: exp.Expr) -> Rowset:
        outer = self._cte_scopes.get(id(node))
        # SQLite looks up an outer name where the CTE is read, not where it is defined.
        scope = outer if self.dialect == "postgres" else None
        return self.renamed(self.query(query, scope), node.args["alias"])

    def _may_be_misread(self, node: exp.CTE) -> bool:
        """Dialects differ on where a CTE hides a table of its name, so what was taken for that table may be the CTE."""
        if self.dialect in ("postgres", "sqlite"):
            return False
        tables = (
            each for each in self.statement.nodes if isinstance(self.resolution.reads.get(id(each)), RelationSource)
        )
        return any(fold(table.name) == fold(node.alias) for table in tables)

    def _recursive(self, node: exp.CTE) -> Rowset:
        """Assume what holds of the first arm, and assume less until the other arms keep it true."""
        anchor = node.this.unnest()
        while isinstance(anchor, exp.SetOperation) and not anchor.args.get("with_"):
            anchor = anchor.this
        assumed = self._summary(self._assuming(_Summary((), False, frozenset()), node, anchor))
        while True:
            rows = self._assuming(assumed, node, node.this)
            limited = assumed.limited & self._summary(rows).limited
            if not rows.is_whole:
                limited = frozenset()
            if limited == assumed.limited:
                return rows
            assumed = assumed._replace(limited=limited)

    def _assuming(self, summary: _Summary, node: exp.CTE, query: exp.Expr) -> Rowset:
        """What is learnt of other CTEs on the way rests on the assumption, so it is forgotten with it."""
        proved = self._summaries
        self._summaries = {**proved, id(node): summary}
        rows = self._body(node, query)
        self._summaries = proved
        return rows

    def _summary(self, rows: Rowset) -> _Summary:
        limited = set()
        for at, output in enumerate(rows.outputs):
            if output.term is not None and pinned(output.term) in self.prover.closure(
                rows.claims, [present(output.term)]
            ):
                limited.add(at)
        return _Summary(rows.outputs, rows.is_whole, frozenset(limited))

    def _from_summary(self, summary: _Summary) -> Rowset:
        outputs = []
        claims: list[Claim] = []
        for at, output in enumerate(summary.outputs):
            term = self.prover.new_term()
            outputs.append(Output(output.keys, None if output.term is None else term))
            if at in summary.limited:
                claims.append(If(frozenset([present(term)]), [pinned(term)]))
        return Rowset(claims=claims, outputs=outputs, is_whole=summary.is_whole)


def _clauses(node: exp.Expr, without: Sequence[str]) -> list[exp.Expr]:
    return [each for each in node.iter_expressions() if each.arg_key not in without]


def _condition(select: exp.Select, clause: str) -> exp.Expr | None:
    found = select.args.get(clause)
    return found.this if found else None


def _renamings(nodes: Sequence[exp.Expr]) -> frozenset[str]:
    """The aliases among some nodes, but for those that only repeat a column's name."""
    aliases = (node for node in nodes if isinstance(node, exp.Alias))
    return frozenset(
        fold(each.alias)
        for each in aliases
        if not (isinstance(each.this, exp.Column) and fold(each.this.name) == fold(each.alias))
    )
