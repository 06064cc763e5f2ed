"""Edits that cannot change a query's answer, told from its form and the schema's keys, without running anything."""

import sqlglot
from sqlglot import exp

COMPARISONS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Like, exp.Between)


def why_equivalent(edit, sql, tables):
    """The reason that the edited query `sql` means what it did before, or None if none is known."""
    reason = {"DISTINCT added": idle_distinct, "JOIN to LEFT JOIN": idle_left_join}.get(edit)
    return reason and reason(sqlglot.parse_one(sql.lower(), "sqlite"), {each.name.lower(): each for each in tables})


def idle_distinct(tree, tables):
    if isinstance(tree, exp.SetOperation):
        return "DISTINCT under UNION, INTERSECT or EXCEPT" if tree.args.get("distinct") else None
    limit, group = tree.args.get("limit"), tree.args.get("group")
    # With a sort key that is not selected, DISTINCT keeps any one of its values, and the first row may change.
    sort_keys = [term.this for term in tree.args["order"].expressions] if tree.args.get("order") else []
    is_first_row = limit and limit.expression.name == "1" and not tree.args.get("offset")
    if is_first_row and all(key in tree.selects for key in sort_keys):
        return "DISTINCT before LIMIT 1, sorted by what is selected"
    if group:
        return "DISTINCT on the keys of GROUP BY" if all(key in tree.selects for key in group.expressions) else None
    table = tables.get(tree.args["from_"].name)
    if table and not tree.args.get("joins"):
        selected = {each.name for each in tree.selects if isinstance(each, exp.Column)}
        if any({*map(str.lower, key)} <= selected & required(table) for key in table.keys):
            return "DISTINCT on a table's key"
    return None


def idle_left_join(tree, tables):
    joins = [join for join in tree.find_all(exp.Join) if join.side]
    if len(joins) != 1 or joins[0].this.name not in tables:
        return None
    join, select = joins[0], joins[0].parent
    alias, table = join.this.alias_or_name, tables[join.this.name]
    if (where := select.args.get("where")) and drops_nulls(where.this, alias, table):
        return "LEFT JOIN whose added rows WHERE drops"
    on = join.args.get("on")
    if isinstance(on, exp.EQ) and all(isinstance(side, exp.Column) for side in on.iter_expressions()):
        own, theirs = sorted(on.iter_expressions(), key=lambda side: side.table == alias)
        sources = [select.args["from_"].this, *(each.this for each in select.args["joins"])]
        child = next((tables.get(each.name) for each in sources if each.alias_or_name == own.table), None)
        links = [[*link.columns, link.table, *link.references] for link in child.foreign_keys] if child else []
        is_link = [own.name, table.name.lower(), theirs.name] in [[*map(str.lower, link)] for link in links]
        if is_link and theirs.table == alias and own.name in required(child):
            return "LEFT JOIN along a foreign key that is never NULL"
    return None


def drops_nulls(condition, alias, table):
    """True if the condition cannot hold where all of the table's columns are NULL."""
    condition = condition.unnest()
    if isinstance(condition, exp.And | exp.Or):
        combine = any if isinstance(condition, exp.And) else all
        return combine(drops_nulls(part, alias, table) for part in condition.iter_expressions())
    if not isinstance(condition, COMPARISONS) or not isinstance(column := condition.this, exp.Column):
        return False
    return column.table in (alias, "") and column.name in {each.name.lower() for each in table.columns}


def required(table):
    return {column.name.lower() for column in table.columns if column.not_null}
