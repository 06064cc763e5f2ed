"""Resolving every table and column of a query, scope by scope."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from sqlglot import exp

from rulewright._core.finding import Finding, Reject
from rulewright.checks._sql.catalogue import Catalogue, Origin, RelationSource, derived
from rulewright.checks._sql.columns import ColumnReader, Cte, Ctes, Resolution
from rulewright.checks._sql.dialects import RECURSIVE_BY_DEFAULT, exact_key_of, fold, key_of
from rulewright.checks._sql.functions import harmless_functions, written_name
from rulewright.checks._sql.names import NameScope, nearest
from rulewright.checks._sql.parser import TOO_DEEP

_JSON_COLUMNS = ("key", "value", "type", "atom", "id", "parent", "fullkey", "path")
_ROW_FUNCTIONS = {
    **dict.fromkeys(("json_each", "json_tree", "jsonb_each", "jsonb_tree"), _JSON_COLUMNS),
    **dict.fromkeys(("json_each_text", "jsonb_each_text"), ("key", "value")),
    **dict.fromkeys(("explode", "flatten", "split_to_table"), ("seq", "key", "path", "index", "value", "this")),
    **dict.fromkeys(("json_array_elements", "jsonb_array_elements", "string_split"), ("value",)),
    **dict.fromkeys(("json_array_elements_text", "jsonb_array_elements_text"), ("value",)),
    **dict.fromkeys(("generate_series", "exploding_generate_series"), ("generate_series", "range", "value")),
    **{name: (name,) for name in ("unnest", "range", "regexp_split_to_table", "string_to_table")},
}
_NO_ALIASES_IN_SELECT_LIST = ("sqlite", "postgres", "mysql", "bigquery", "tsql")
_MOST_COLUMNS = 10_000
_SOURCE_CLAUSES = ("with_", "from_", "joins", "laterals")


def resolve(nodes: Sequence[exp.Expr], text: str, catalogue: Catalogue) -> Resolution:
    """`nodes` are all those of a tree, its root first."""
    resolver = _Resolver(text, catalogue)
    try:
        resolver.query(nodes[0], None, {})
    except RecursionError:
        raise Reject(TOO_DEEP) from None
    return resolver.finish(nodes)


class _Resolver(ColumnReader):
    def __init__(self, text: str, catalogue: Catalogue) -> None:
        super().__init__(text, catalogue)
        self._anchors: dict[int, RelationSource] = {}
        """The first arm of each recursive CTE. It is resolved before the CTE's own name comes into view."""

    def query(self, node: exp.Expr, outer: NameScope | None, ctes: Ctes) -> RelationSource:
        """Resolve a query, and return its columns."""
        if id(node) in self._anchors:
            return self._anchors[id(node)]
        ctes = self._define(node.args.get("with_"), outer, ctes)
        if isinstance(node, exp.Select):
            return self._select(node, outer, ctes)
        if isinstance(node, exp.SetOperation):
            return self._combination(node, outer, ctes)
        if isinstance(node, exp.Subquery):
            result = self.query(node.this, outer, ctes)
            self._modifiers(node, NameScope(outer, [("", result)]), ctes, ("this", "with_", "alias", "pivots", "joins"))
            return result
        scope = NameScope(outer)
        if isinstance(node, exp.Values):
            self._modifiers(node, scope, ctes, ("alias", "with_"))
            cells = zip(*(row.expressions or [row] for row in node.expressions), strict=False)
            return derived([(f"column{number}", column) for number, column in enumerate(cells, 1)])
        if isinstance(node, exp.Pivot):
            self._add(node.this, scope, ctes)
            self.read_all(node, [source for _, source in scope.sources])
            self._modifiers(node, scope, ctes, ("this", "with_"))
        elif isinstance(node, exp.Table):
            self._add(node, scope, ctes)
            self.read_all(node, [source for _, source in scope.sources])
        else:
            self.read(node, scope, ctes)
        return RelationSource(open=True)

    def _select(self, node: exp.Select, outer: NameScope | None, ctes: Ctes) -> RelationSource:
        scope = NameScope(outer)
        if source := node.args.get("from_"):
            self._add(source.this, scope, ctes)
        joins = self._join(node, scope, ctes)
        for lateral in node.args.get("laterals") or ():
            self._add(lateral, scope, ctes)
        outputs: list[tuple[str, Origin]] = []
        aliases: dict[str, Origin] = {}
        is_open = False
        scope.clause = "select"
        if self.dialect not in _NO_ALIASES_IN_SELECT_LIST:
            scope.aliases = aliases
        for projection in node.expressions:
            self.read(projection, scope, ctes)
            if starred := self.starred.get(id(projection)):
                outputs += [output for source in starred for output in source.outputs]
                if len(outputs) > _MOST_COLUMNS:  # Each level of `SELECT * FROM a, a` doubles them.
                    raise Reject(Finding(f"The query selects over {_MOST_COLUMNS:,} columns.", label="too_large"))
                is_open |= any(source.open or source.partial for source in starred)
            else:
                outputs.append((self._output_key(projection), (projection.unalias(),)))
                if isinstance(projection, exp.Alias):
                    aliases.setdefault(*outputs[-1])
        scope.aliases = aliases
        scope.clause = "joins"
        for join in joins:
            self._modifiers(join, scope, ctes, ("this", "using"))
        self._modifiers(node, scope, ctes, (*_SOURCE_CLAUSES, "expressions"))
        return derived(outputs, is_open)

    def _combination(self, node: exp.SetOperation, outer: NameScope | None, ctes: Ctes) -> RelationSource:
        chain = [node]
        while isinstance(chain[-1].this, exp.SetOperation) and not chain[-1].this.args.get("with_"):
            chain.append(chain[-1].this)
        arms = [chain[-1].this, *(link.expression for link in reversed(chain))]
        results = [self.query(arm, outer, ctes) for arm in arms]
        outputs = [
            (key, _united(origin for each in results for _, origin in each.outputs[at : at + 1]))
            for at, (key, _) in enumerate(results[0].outputs)
        ]
        # Its ORDER BY may repeat what any arm selects, which has been checked there.
        selected = [
            column for arm in arms for each in getattr(arm, "selects", ()) for column in each.find_all(exp.Column)
        ]
        sortable = derived([(fold(column.name), ()) for column in selected] + [o for r in results for o in r.outputs])
        sortable.open = results[0].open
        scope = NameScope(outer, [(name, sortable) for name in {"", *(fold(column.table) for column in selected)}])
        for link in chain:
            self._modifiers(link, scope, ctes, ("this", "expression", "with_"))
        return derived(outputs, results[0].open)

    def _modifiers(self, node: exp.Expr, scope: NameScope, ctes: Ctes, done: tuple[str, ...]) -> None:
        for child in node.iter_expressions():
            if child.arg_key not in done:
                scope.clause = child.arg_key or ""
                self.read(child, scope, ctes)

    def _output_key(self, projection: exp.Expr) -> str:
        if isinstance(projection, exp.Alias):
            return key_of(projection.args["alias"], self.dialect)
        if isinstance(projection.unnest(), exp.Column):
            return key_of(projection.unnest().this, self.dialect)
        if self.dialect == "postgres" and isinstance(projection, exp.Cast | exp.Window | exp.Filter | exp.WithinGroup):
            return self._output_key(projection.this)
        if self.dialect == "postgres" and isinstance(projection, exp.Func):
            return fold(written_name(projection, self.text))
        is_inner = projection.parent is not None and projection.parent.parent is not None
        return fold(projection.sql(self.dialect)) if is_inner and isinstance(projection, exp.AggFunc) else ""

    def _define(self, clause: exp.With | None, outer: NameScope | None, ctes: Ctes) -> Ctes:
        if not clause:
            return ctes
        recursive = bool(clause.args.get("recursive")) or self.dialect in RECURSIVE_BY_DEFAULT
        defined = dict(ctes)
        sees_later_ones = self.dialect == "sqlite" or (self.dialect == "postgres" and recursive)
        pending = []
        for cte in clause.expressions:
            pending.append(self._cte(cte, outer, defined if sees_later_ones else dict(defined), recursive))
            defined[exact_key_of(cte.args["alias"].this, self.dialect)] = Cte(cte, pending[-1])
        for resolved in pending:
            resolved()
        return defined

    def _cte(
        self, cte: exp.CTE, outer: NameScope | None, ctes: Ctes, recursive: bool
    ) -> Callable[[], RelationSource | None]:
        result: list[RelationSource | None] = []

        def resolved() -> RelationSource | None:
            if not result:
                result.append(None)  # Until it has columns, its name still means the real table.
                seen = ctes
                alias = cte.args["alias"]
                if recursive and isinstance(body := cte.this.unnest(), exp.Union) and not body.args.get("by_name"):
                    first = body.this  # Elsewhere only the last arm recurses, and the others read the real table.
                    while isinstance(first, exp.SetOperation) and self.dialect in RECURSIVE_BY_DEFAULT:
                        first = first.this
                    anchor = self._renamed(self.query(first, outer, ctes), alias)
                    seen = {**ctes, exact_key_of(alias.this, self.dialect): Cte(cte, lambda: anchor)}
                    self._anchors[id(first)] = anchor
                result[0] = self._renamed(self.query(cte.this, outer, seen), alias)
            return result[0]

        return resolved

    def _join(self, node: exp.Expr, scope: NameScope, ctes: Ctes) -> list[exp.Join]:
        joins: list[exp.Join] = node.args.get("joins") or []
        for join in joins:
            count = len(scope.sources)
            self._add(join.this, scope, ctes)
            sources = [source for _, source in scope.sources]
            self.read_join_columns(join, sources[:count], sources[count:])
        return joins

    def _add(self, node: exp.Expr, scope: NameScope, ctes: Ctes) -> None:
        """Bring something that stands in FROM or JOIN into the scope."""
        self.seen.add(id(node))
        alias = node.args.get("alias")
        name = key_of(alias.this, self.dialect) if alias and alias.this else ""
        inner = node.this if isinstance(node, exp.Table | exp.Lateral | exp.TableFromRows) else node
        if is_bracketed_join(node):
            count = len(scope.sources)
            self._add(node.this, scope, ctes)
            source = _merged([each for _, each in scope.sources[count:]])
        elif isinstance(node, exp.Table) and isinstance(inner, exp.Identifier | exp.Dot):
            source = self.table_named(node, node.parts, ctes)
            name = name or key_of(node.parts[-1], self.dialect)
        elif isinstance(inner, exp.Query | exp.Values):
            sees_siblings = isinstance(node, exp.Lateral) or self.dialect == "duckdb"
            source = self.query(inner, scope if sees_siblings else scope.outer, ctes)
        else:
            source = self._row_function(inner or node, name, scope, ctes)
            name = name or _function_name(inner or node)
        if alias and alias.columns:
            self.read_all(node, [source])
        if name or not is_bracketed_join(node):
            scope.sources.append((name, self._renamed(source, alias)))
        for pivot in node.args.get("pivots") or ():
            self.read_all(node, [source])
            self.read(pivot, NameScope(scope, [("", RelationSource(open=True))]), ctes)
            scope.sources[-1] = (fold(pivot.alias) or name, RelationSource(open=True))
        for join in self._join(node, scope, ctes):
            self._modifiers(join, scope, ctes, ("this", "using"))
        if not isinstance(node, exp.Subquery | exp.Values) and inner is not node:
            self._modifiers(node, scope, ctes, ("this", "db", "catalog", "alias", "joins", "pivots", "indexed"))

    def table_named(self, node: exp.Expr, parts: list[exp.Expr], ctes: Ctes) -> RelationSource:
        cte = ctes.get(exact_key_of(parts[0], self.dialect)) if len(parts) == 1 else None
        if cte and (source := cte.columns()):
            self.resolution.reads[id(node)] = cte.node
            return source
        source = self.catalogue.find([key_of(part, self.dialect) for part in parts])
        spelt = ".".join(part.name for part in parts)
        if source is None:
            hint = nearest(spelt, [*self.catalogue.names, *ctes], "tables")
            self.refuse(f'"{spelt[:100]}" is not an allowed table.', hint, "table", parts[-1])
            source = RelationSource(spelt, open=True)
        self.resolution.reads[id(node)] = source
        if source.table:
            self.resolution.tables[id(node)] = source.table
        return source

    def _row_function(self, node: exp.Expr, alias: str, scope: NameScope, ctes: Ctes) -> RelationSource:
        self._modifiers(node, scope, ctes, ("alias", "offset", "joins"))
        name = _function_name(node)
        written = fold(written_name(node, self.text))
        if not (name in _ROW_FUNCTIONS or written in harmless_functions(self.dialect) or node.args.get("rows_from")):
            listed = self.catalogue.find([written])  # The user's own function is listed like a table.
            self.resolution.reads[id(node)] = listed or RelationSource(written, open=True)
            if listed:
                return listed
            hint = nearest(name, self.catalogue.names, "tables")
            self.refuse(f'"{name}" is not an allowed table.', hint, "table", node)
        offset = node.args.get("offset")
        extra = [fold(offset.name)] if isinstance(offset, exp.Identifier) else []
        source = derived([(column, ()) for column in _ROW_FUNCTIONS.get(name, ())], True)
        if self.dialect == "postgres":
            extra += [alias or written, "ordinality"]
        source.columns |= dict.fromkeys(extra, ())
        source.has_fields = isinstance(node, exp.Unnest) and self.dialect != "postgres"
        return source

    def _renamed(self, source: RelationSource, alias: exp.TableAlias | None) -> RelationSource:
        if not alias or not alias.columns:
            return source
        keys = [key_of(each.this if isinstance(each, exp.ColumnDef) else each, self.dialect) for each in alias.columns]
        origins = [origin for _, origin in source.outputs] + [()] * len(keys)
        renamed = derived([*zip(keys, origins, strict=False), *source.outputs[len(keys) :]], source.open)
        renamed.has_fields = source.has_fields
        return renamed


def is_bracketed_join(node: exp.Expr) -> bool:
    if not isinstance(node, exp.Subquery) or isinstance(inner := node.this, exp.Select | exp.SetOperation):
        return False
    return isinstance(inner, exp.Table) or bool(inner.alias or inner.args.get("joins")) or is_bracketed_join(inner)


def _merged(sources: list[RelationSource]) -> RelationSource:
    """Tables joined in brackets, under one name."""
    return replace(
        derived([output for source in sources for output in source.outputs], any(each.open for each in sources)),
        hidden=frozenset().union(*(source.hidden for source in sources)),
        partial=any(source.partial for source in sources),
    )


def _united(origins: Iterable[Origin]) -> Origin:
    return tuple({id(part): part for origin in origins for part in origin}.values())


def _function_name(node: exp.Expr) -> str:
    if isinstance(node, exp.Func) and not isinstance(node, exp.Anonymous):
        return node.sql_name().lower()
    return fold(node.name) or node.key
