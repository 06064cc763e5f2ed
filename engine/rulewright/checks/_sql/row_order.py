"""Finding out what a query leaves unspecified, by running it with every tie broken one way and then the other."""

from collections.abc import Iterator

from sqlglot import exp

from rulewright.checks._sql.translation import raising

_NUMBERS_ROWS = (exp.RowNumber, exp.Ntile, exp.Lag, exp.Lead, exp.FirstValue, exp.LastValue, exp.NthValue)
_COLLECTS_ROWS = (exp.GroupConcat, exp.ArrayAgg, exp.JSONArrayAgg, exp.AnyValue, exp.First, exp.Last)
_OTHER_AGGREGATES = ("total", "json_group_object")


def outermost(tree: exp.Expr) -> exp.Expr:
    """The query whose ORDER BY and LIMIT are those of the result."""
    while isinstance(tree, exp.Subquery) and not any(tree.args.get(name) for name in ("order", "limit", "offset")):
        tree = tree.this
    return tree


def is_sorted(tree: exp.Expr) -> bool:
    return bool(outermost(tree).args.get("order"))


def row_limit(query: exp.Expr) -> exp.Expr | None:
    """The number after LIMIT, TOP or FETCH FIRST."""
    clause = query.args.get("limit")
    if isinstance(clause, exp.Fetch):
        return clause.args.get("count") or exp.Literal.number(1)
    return clause.expression if clause else None


def break_ties(query: exp.Expr, width: int, descending: bool) -> None:
    """Sort by every column of the result, after the query's own keys."""
    _sort_also_by(query, [exp.Literal.number(position) for position in range(1, width + 1)], descending)


def pinned(tree: exp.Expr, width: int, descending: bool, dialect: str) -> exp.Expr:
    """A copy in which no choice is left to the database: ties are broken, and any other choice is an error."""
    tree = tree.copy()
    top = outermost(tree)
    for node in reversed(list(tree.dfs())):
        if isinstance(node, _COLLECTS_ROWS) and not node.find(exp.Order):
            _require_one_value(node, dialect)
        elif isinstance(node, exp.Window) and _depends_on_row_order(node):
            _sort_also_by(node, list(_row_values(node)), descending)
        elif isinstance(node, exp.Query):
            if isinstance(node, exp.Select):
                _pin_groups(node, dialect)
            if node.args.get("limit") or node.args.get("offset") or node.args.get("order") or _picks_a_row(node):
                break_ties(node, width if node is top else len(node.selects), descending)
    return tree


def _sort_also_by(node: exp.Expr, keys: list[exp.Expr], descending: bool) -> None:
    order = node.args.get("order") or exp.Order()
    terms = [exp.Ordered(this=key, desc=descending, nulls_first=not descending) for key in keys]
    order.set("expressions", [*order.expressions, *terms])
    node.set("order", order if order.expressions else None)


def _picks_a_row(query: exp.Expr) -> bool:
    """SQLite takes the first row of a scalar subquery, and DISTINCT ON takes the first of each group."""
    distinct = query.args.get("distinct")
    if isinstance(distinct, exp.Distinct) and distinct.args.get("on"):
        return True
    user = query.parent.parent if isinstance(query.parent, exp.Subquery) else None
    listed = isinstance(user, exp.From | exp.Join | exp.SetOperation) or (query.parent or query).arg_key == "query"
    return user is not None and not listed and not isinstance(query, exp.Subquery)


def _depends_on_row_order(window: exp.Window) -> bool:
    frame = window.args.get("spec")
    return isinstance(window.this, _NUMBERS_ROWS) or bool(frame and str(frame.args.get("kind")).upper() == "ROWS")


def _row_values(window: exp.Window) -> Iterator[exp.Expr]:
    """What tells apart the rows that a window numbers: whatever else is selected, and the function's own argument."""
    select = window.find_ancestor(exp.Select)
    for projection in select.expressions if select else ():
        if not projection.find(exp.Window, exp.Star) and projection.find(exp.Column):
            yield projection.unalias().copy()
    if isinstance(argument := window.this.args.get("this"), exp.Expr) and argument.find(exp.Column):
        yield argument.copy()


def _is_aggregate(node: exp.Expr) -> bool:
    named = isinstance(node, exp.Anonymous) and node.name.lower() in _OTHER_AGGREGATES
    over = node.parent if isinstance(node.parent, exp.Filter) else node
    windowed = isinstance(over.parent, exp.Window) and over.arg_key == "this"
    return (named or isinstance(node, exp.AggFunc | exp.JSONArrayAgg)) and not windowed


def _pin_groups(select: exp.Select, dialect: str) -> None:
    """A column that is neither grouped nor aggregated comes from any row of its group, so all of them must agree."""
    projections = select.expressions
    clauses = [*projections, *filter(None, (select.args.get("having"), select.args.get("order")))]
    inner = [node for clause in clauses for node in clause.dfs(prune=lambda node: isinstance(node, exp.Query))]
    group = select.args.get("group")
    if not group and not any(map(_is_aggregate, inner)):
        if not (select.args.get("distinct") and select.args.get("order")) or select.is_star or select.find(exp.Window):
            return
        # SELECT DISTINCT a ... ORDER BY b makes the same choice.
        group = exp.Group(expressions=[exp.Literal.number(at) for at in range(1, len(projections) + 1)])
        select.set("group", group)
    if dialect != "sqlite":
        return
    aliases = {each.alias.lower(): each.unalias() for each in projections if each.alias}
    keys = [*group.expressions] if group else []
    keys += [
        projections[int(key.name) - 1].unalias() for key in keys if key.is_int and 0 < int(key.name) <= len(projections)
    ]
    keys += [aliases[key.name.lower()] for key in keys if isinstance(key, exp.Column) and key.name.lower() in aliases]

    def is_settled(node: exp.Expr) -> bool:
        return isinstance(node, exp.Query | exp.Filter) or _is_aggregate(node) or node in keys

    for clause in clauses:
        for node in list(clause.dfs(prune=is_settled)):
            names_alias = (
                clause.arg_key != "expressions" and node.name.lower() in aliases and not node.args.get("table")
            )
            if isinstance(node, exp.Column) and not (node.is_star or node in keys or names_alias):
                guarded = _if_rows_agree(node, node, dialect)
                node.replace(exp.Alias(this=guarded, alias=node.this.copy()) if node is clause else guarded)


def _require_one_value(aggregate: exp.Expr, dialect: str) -> None:
    value = aggregate.this.expressions[0] if isinstance(aggregate.this, exp.Distinct) else aggregate.this
    if not isinstance(aggregate.parent, exp.Window | exp.Filter | exp.WithinGroup):
        aggregate.replace(_if_rows_agree(value, aggregate, dialect))


def _if_rows_agree(value: exp.Expr, result: exp.Expr, dialect: str) -> exp.Expr:
    distinct = exp.Count(this=exp.Distinct(expressions=[value.copy()]))
    has_null = exp.Paren(this=exp.LT(this=exp.Count(this=value.copy()), expression=exp.Count(this=exp.Star())))
    values = exp.Add(this=distinct, expression=exp.Cast(this=has_null, to=exp.DataType.build("INT")))
    differ = exp.If(this=exp.GT(this=values, expression=exp.Literal.number(1)), true=raising("unspecified", dialect))
    return exp.Case(ifs=[differ], default=result.copy())
