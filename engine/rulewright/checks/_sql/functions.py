"""Which functions a query calls, and whether each is known to do nothing but compute a value."""

import functools
from collections.abc import Callable, Collection, Iterator
from importlib import resources
from typing import NamedTuple

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from rulewright._core.finding import Finding
from rulewright.checks._sql.dialects import POSTGRES_FAMILY, fold, grammar, key_of
from rulewright.checks._sql.parser import Statement, span_of

_LISTS = {
    **{name: (name,) for name in ("bigquery", "clickhouse", "duckdb", "oracle", "postgres", "snowflake", "sqlite")},
    **dict.fromkeys(("mysql", "doris", "singlestore", "starrocks"), ("mysql",)),
    **dict.fromkeys(("spark", "spark2", "databricks", "hive"), ("spark",)),
    **dict.fromkeys(("trino", "presto", "athena", "dune"), ("trino",)),
    **dict.fromkeys(("materialize", "risingwave"), ("postgres",)),
    **dict.fromkeys(("tsql", "fabric"), ("tsql",)),
    "redshift": ("postgres", "redshift"),
}
_SYSTEM_SCHEMAS = {**dict.fromkeys(POSTGRES_FAMILY, "pg_catalog"), "bigquery": "safe"}
_RESERVED = frozenset(
    """all and any array as between case distinct else except exists from group having in intersect lateral limit not on
    or row select some then union using values when where with""".split()  # noqa: SIM905
)
# These stand before a bracket as syntax, but a function could have such a name.
_KEYWORDS = frozenset(
    """against apply asymmetric bernoulli both by columns cube div escape exclude filter first for glob groups ilike
    include index interval is join key leading like match materialized minus next nulls of offset operator option
    ordinality over overlaps partition passing pivot placing qualify range regexp rename repeatable replace rlike
    rollup rows sample second seed sets symmetric system table tablesample to top trailing unpivot variadic xor
    zone""".split()  # noqa: SIM905
)
_FIELDS_OF_BUILT_IN_ROWS = ("key", "value")
_GIVES_ROWS = ("_record", "_recordset")


class FunctionCall(NamedTuple):
    name: str
    span: tuple[int, int]
    qualifier: str = ""
    is_quoted: bool = False
    may_be_field: bool = False
    """It is written as a field of a value, and is a call only if the value has no such field."""


@functools.cache
def harmless_functions(dialect: str) -> frozenset[str]:
    names: set[str] = set()
    for list_name in ("standard", *_LISTS.get(dialect, ())):
        file = resources.files(__package__) / "function_lists" / f"{list_name}.txt"
        for line in file.read_text(encoding="utf-8").splitlines():
            names.update(line.partition("#")[0].split())
    return frozenset(names)


def normal_name(name: str) -> str:
    """A function's name as a user may write it in a list."""
    return fold(name.strip().removesuffix("()"))


def calls(statement: Statement) -> Iterator[FunctionCall]:
    """Each name that is followed by a bracket, as it was written: the tree renames many functions."""
    tokens = statement.tokens
    brackets = [at for at, token in enumerate(tokens) if token.token_type == TokenType.L_PAREN and at]
    if not brackets:
        return
    aliases = (node for node in statement.nodes if isinstance(node, exp.TableAlias))
    declared = {name.meta.get("start") for alias in aliases for name in alias.iter_expressions()}
    for at in brackets:
        token = tokens[at - 1]
        initial = statement.text[token.start]
        is_quoted = token.token_type == TokenType.IDENTIFIER
        is_word = initial.isalpha() or initial == "_" or token.token_type == TokenType.VAR
        if (is_quoted or is_word) and token.start not in declared:
            first = at - 1
            while first >= 2 and tokens[first - 1].token_type == TokenType.DOT:
                first -= 2
            qualifier = ".".join(fold(each.text) for each in tokens[first : at - 1 : 2])
            name = key_of(exp.Identifier(this=token.text, quoted=is_quoted), statement.dialect)
            yield FunctionCall(name, (token.start, token.end + 1), qualifier, is_quoted)


def unlisted_calls(
    statement: Statement, allowed: Collection[str], could_call: Callable[[str], bool] | None = None
) -> Iterator[Finding]:
    """A finding for each call of a function that neither the dialect's list nor the user's names.

    `could_call` asks the database whether a name that is written as a field could be a function with an effect.
    """
    for call in (*calls(statement), *_calls_without_brackets(statement)):
        name = f"{call.qualifier}.{call.name}".lstrip(".")
        if fold(name) in allowed or _is_harmless(call, statement.dialect) or _is_syntax(call, statement):
            continue
        if not call.may_be_field:
            message = f"The function {name[:100]} is not known to be free of side effects."
            hint = "Do without it, unless its owner adds it to allowed_functions."
            yield Finding(message, hint, label="function", span=call.span)
        elif could_call is None or could_call(name):
            message = f"PostgreSQL may read .{name[:100]} as a function, which is not known to be free of side effects."
            hint = "Write a table's column as table.column. Any other field has to be in allowed_functions."
            yield Finding(message, hint, label="function", span=call.span)


def _is_harmless(call: FunctionCall, dialect: str) -> bool:
    listed = harmless_functions(dialect)
    # In DuckDB, name.upper() is upper(name).
    if call.qualifier in ("", _SYSTEM_SCHEMAS.get(dialect)) or dialect == "duckdb":
        return call.name in listed
    return f"{call.qualifier}.{call.name}" in listed


def _is_syntax(call: FunctionCall, statement: Statement) -> bool:
    """True for a keyword or a type before a bracket, as in OVER (...) and numeric(10, 2)."""
    if call.qualifier or call.is_quoted:
        return False
    word = call.name.split()[-1]
    if word in _RESERVED:
        return True
    start = call.span[0]
    if word in _KEYWORDS:
        return start not in statement.function_starts
    kind = statement.token_types[start]
    is_type = kind in grammar(statement.dialect).parser_class.TYPE_TOKENS
    return is_type and not isinstance(statement.function_starts.get(start), exp.Anonymous)


def _calls_without_brackets(statement: Statement) -> Iterator[FunctionCall]:
    """In PostgreSQL, (id).cancel_order is cancel_order(id), and OPERATOR(...) runs a function of any schema."""
    if statement.dialect not in POSTGRES_FAMILY:
        return
    results = _columns_of_row_functions(statement)
    for node in statement.nodes:
        if isinstance(node, exp.Column) and fold(node.table) in results and not node.is_star:
            name = key_of(node.this, statement.dialect)
            if fold(name) not in results[fold(node.table)]:  # FROM unnest(ids) AS n ... n.cancel_order
                yield FunctionCall(name, span_of(node) or statement.span, is_quoted=True, may_be_field=True)
        elif isinstance(node, exp.Dot) and isinstance(node.expression, exp.Identifier):
            name = key_of(node.expression, statement.dialect)
            is_name = node.find_ancestor(exp.DataType, exp.Collate) or isinstance(node.this, exp.Identifier)
            if not is_name and name not in _FIELDS_OF_BUILT_IN_ROWS:
                yield FunctionCall(name, span_of(node.expression) or statement.span, is_quoted=True, may_be_field=True)
        elif isinstance(node, exp.Operator):
            schema = fold(node.args["operator"]).rpartition(".")[0]
            if schema not in ("", "pg_catalog"):
                yield FunctionCall(node.args["operator"], statement.span, is_quoted=True)


def _columns_of_row_functions(statement: Statement) -> dict[str, set[str]]:
    """For each function in a FROM clause, by its alias, the names that are surely its columns."""
    results: dict[str, set[str]] = {}
    for node in statement.nodes:
        function = node if isinstance(node, exp.Unnest) else node.args.get("this")
        is_source = isinstance(node, exp.Table | exp.Lateral | exp.Unnest)
        if not is_source or isinstance(function, exp.Identifier | exp.Query) or _is_wrapped(node):
            continue
        name = fold(node.alias or written_name(function or node, statement.text))
        if not fold(written_name(function or node, statement.text)).endswith(_GIVES_ROWS):
            columns = {name, "ordinality", *_FIELDS_OF_BUILT_IN_ROWS, *map(fold, node.alias_column_names)}
            if isinstance(offset := node.args.get("offset"), exp.Identifier):
                columns.add(fold(offset.name))
            results.setdefault(name, set()).update(columns)
    return results


def _is_wrapped(node: exp.Expr) -> bool:
    return isinstance(node, exp.Unnest) and not isinstance(node.parent, exp.From | exp.Join | exp.Subquery)


def written_name(function: exp.Expr, text: str) -> str:
    """A function's name as the query spells it."""
    if isinstance(function, exp.Anonymous) or not isinstance(function, exp.Func):
        return function.name
    if "start" in function.meta:
        return text[function.meta["start"] : function.meta["end"] + 1]
    return function.sql_name()
