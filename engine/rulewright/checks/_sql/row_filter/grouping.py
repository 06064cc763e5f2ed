"""The clauses of a SELECT in which rows affect each other, and the terms that keep rows apart in each."""

from collections.abc import Iterable, Iterator, Sequence

from sqlglot import exp

from rulewright.checks._sql.dialects import POSTGRES_FAMILY, fold
from rulewright.checks._sql.functions import harmless_functions
from rulewright.checks._sql.row_filter.scope import FilterScope, without_brackets

_SURELY_SCALAR = (
    *(exp.And, exp.Or, exp.Cast, exp.Case, exp.If, exp.Coalesce, exp.Nullif, exp.Round, exp.Abs, exp.Lower, exp.Upper),
    *(exp.Concat, exp.Length, exp.Extract, exp.DateTrunc, exp.TimestampTrunc, exp.CurrentDate, exp.CurrentTimestamp),
)
_TAKES_SOME_ROWS = ("limit", "offset", "sample")


def takes_some_rows(query: exp.Expr) -> bool:
    return any(query.args.get(part) for part in _TAKES_SOME_ROWS)


def own_nodes(expressions: Iterable[exp.Expr | None]) -> Iterator[exp.Expr]:
    """The nodes of some clauses, without those of their subqueries."""
    for expression in expressions:
        if expression is not None:
            yield from expression.dfs(prune=lambda node: isinstance(node, exp.Query))


def group_keys(select: exp.Select, scope: FilterScope) -> frozenset[int] | None:
    """The terms in which all rows of a group agree, or None if the rows are not grouped."""
    if select.args.get("for_"):  # FOR XML and FOR JSON make one value of all the rows.
        return frozenset()
    if group := select.args.get("group"):
        is_plain = not any(value for part, value in group.args.items() if part != "expressions")
        if not is_plain or group.find(exp.Rollup, exp.Cube, exp.GroupingSets):
            return frozenset()
        return _terms(group.expressions, select, scope)
    return frozenset() if _may_aggregate(select, scope) else None


def _may_aggregate(select: exp.Select, scope: FilterScope) -> bool:
    if select.args.get("having"):
        return True
    if scope.dialect == "postgres":  # It refuses a plain column beside an aggregate.
        for projection in select.expressions:
            if isinstance(projection, exp.Star) or scope.term_of(projection.unalias()) in scope.rows.terms:
                return False
    clauses = [*select.expressions, *(select.args.get(part) for part in ("order", "qualify", "distinct"))]
    clauses += select.args.get("windows") or []
    # Subqueries count: an aggregate in one belongs to the query whose columns it reads.
    for node in (node for clause in clauses if clause for node in clause.dfs()):
        over = node.parent if isinstance(node.parent, exp.Filter) else node
        is_windowed = isinstance(over.parent, exp.Window) and over.arg_key == "this"
        if isinstance(node, exp.Func) and not is_windowed and not isinstance(node, _SURELY_SCALAR):
            return True
        if scope.dialect in POSTGRES_FAMILY and _may_be_a_call(node, scope):
            return True
    return False


def _may_be_a_call(node: exp.Expr, scope: FilterScope) -> bool:
    """In PostgreSQL o.count is count(o), unless there is such a column, and (id).sum is sum(id)."""
    if isinstance(node, exp.Column) and node.table and scope.term_of(node) is None:
        return fold(node.name) in harmless_functions(scope.dialect)
    return isinstance(node, exp.Dot)


def passable_terms(select: exp.Select, scope: FilterScope, keys: frozenset[int] | None) -> frozenset[int]:
    """The terms on which a later filter could as well be applied before everything in this SELECT."""
    nodes = list(own_nodes([*select.expressions, *map(select.args.get, ("where", "order", "qualify", "distinct"))]))
    counts_rows = any(fold(node.name) == "rownum" for node in nodes if isinstance(node, exp.Column | exp.Var))
    if takes_some_rows(select) or counts_rows:
        return frozenset()
    passable = scope.rows.terms if keys is None else keys
    for node in nodes:
        if isinstance(node, exp.Window):
            partition = _partition(node, select)
            passable &= {scope.term_of(each) for each in partition}
        elif isinstance(node, exp.Distinct) and (on := node.args.get("on")):
            clear = [key for key in on.expressions or [on] if not _may_name_another_output(key, select, scope)]
            passable &= _terms(clear, select, scope)
    return passable


def _may_name_another_output(key: exp.Expr, select: exp.Select, scope: FilterScope) -> bool:
    """In DISTINCT ON a bare name means a selected value first, and tenant_id::bool is named tenant_id too."""
    key = without_brackets(key)
    if not isinstance(key, exp.Column) or key.table:
        return False
    term = scope.term_of(key)
    for projection in select.expressions:
        for column in projection.find_all(exp.Column):
            if column.is_star:
                table = scope.table_of(column)
                outputs = table.outputs if table else ()
                if not table or any(fold(key.name) in each.keys and each.term != term for each in outputs):
                    return True
            elif fold(column.name) == fold(key.name) and scope.term_of(projection.unalias()) != term:
                return True
    return False


def _partition(window: exp.Window, select: exp.Select) -> Sequence[exp.Expr]:
    own: Sequence[exp.Expr] = window.args.get("partition_by") or []
    if own or not window.alias:
        return own
    defined = [each for each in select.args.get("windows") or () if fold(each.name) == fold(window.alias)]
    return (defined[0].args.get("partition_by") or []) if len(defined) == 1 else []


def _terms(expressions: Sequence[exp.Expr], select: exp.Select, scope: FilterScope) -> frozenset[int]:
    """The columns among the keys of GROUP BY or DISTINCT ON, where a number stands for what is selected there."""
    terms = set()
    has_star = any(without_brackets(each.unalias()).is_star for each in select.expressions)
    for written in expressions:
        key = without_brackets(written)
        is_position = written.is_int and scope.dialect not in ("oracle", "tsql", "fabric", "hive", "clickhouse")
        if is_position and not has_star and 0 < int(key.to_py()) <= len(select.expressions):
            key = select.expressions[int(key.to_py()) - 1].unalias()
        terms.add(scope.term_of(key))
    return scope.rows.terms & terms
