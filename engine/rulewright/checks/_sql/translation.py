"""Rewriting a query for a sandbox of another dialect. It keeps its meaning, or the rule abstains."""

import re
from collections.abc import Set as AbstractSet
from typing import NoReturn

from sqlglot import exp
from sqlglot.errors import ErrorLevel, UnsupportedError

from rulewright._core.finding import Abstain
from rulewright.checks._sql.catalogue import RelationField
from rulewright.checks._sql.columns import Resolution
from rulewright.checks._sql.dialects import MYSQL_FAMILY, TSQL_FAMILY, fold
from rulewright.checks._sql.kinds import Kind, Kinds

_IGNORES_CASE = (*MYSQL_FAMILY, *TSQL_FAMILY)
_BACKSLASH_ESCAPES = (*MYSQL_FAMILY, "postgres", "redshift", "bigquery", "clickhouse", "spark", "databricks", "hive")
_CAST_TRUNCATES = (*TSQL_FAMILY, "sqlite", "spark", "spark2", "databricks", "hive", "clickhouse", "teradata")
_DATE_PARTS = {"YEAR": "%Y", "MONTH": "%m", "DAY": "%d", "HOUR": "%H", "MINUTE": "%M"}
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_MOMENT = re.compile(_DAY.pattern + r" \d\d:\d\d:\d\d")
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_TRUTHS = {"t": 1, "true": 1, "1": 1, "f": 0, "false": 0, "0": 0}
_MOST_DIVISIONS_IN_A_DIVISOR = 16

# SQLite has no date or decimal type and never refuses an argument, so only what is known to carry over is run on it.
_SAME_IN_SQLITE = (
    *(exp.And, exp.Or, exp.Exists, exp.Case, exp.If, exp.Coalesce, exp.Nullif, exp.Greatest, exp.Least),
    *(exp.Count, exp.CountIf, exp.Sum, exp.Avg, exp.Min, exp.Max, exp.GroupConcat, exp.LogicalAnd, exp.LogicalOr),
    *(exp.RowNumber, exp.Rank, exp.DenseRank, exp.PercentRank, exp.CumeDist, exp.Ntile, exp.Lag, exp.Lead),
    *(exp.FirstValue, exp.LastValue, exp.NthValue, exp.Abs, exp.Floor, exp.Ceil, exp.Sqrt, exp.Pow, exp.Ln, exp.Exp),
    *(exp.Sign, exp.Lower, exp.Upper, exp.Trim, exp.Replace, exp.CurrentDate, exp.CurrentTimestamp),
)
_NOT_IN_SQLITE = (exp.Interval, exp.SimilarTo, exp.Any, exp.All, exp.Bracket, exp.Lateral, exp.Cube, exp.Rollup)


def transpile(tree: exp.Expr, resolution: Resolution, source: str, target: str) -> exp.Expr:
    """Change `tree`, which `resolution` describes, so that `target` gives the answer that `source` would."""
    rewriter = _Rewriter(resolution, source, target)
    _rename_ctes(tree, resolution)
    nodes = list(tree.dfs())
    for node in reversed(nodes):
        rewriter.kinds.of(node)  # While every node still means what it does in the source.
    operands = {id(node): [rewriter.kinds.of(part) for part in node.iter_expressions()] for node in nodes}
    for node in reversed(nodes):
        parent = node.parent
        key = node.arg_key
        index = node.index
        if (new := rewriter.rewrite(node, operands[id(node)])) is not node and parent and key:
            parent.set(key, new, index)
    return tree


def _rename_ctes(tree: exp.Expr, resolution: Resolution) -> None:
    """Dialects disagree on where a CTE hides a table of the same name, so none keeps a name that a table could have."""
    names = {fold(cte.alias) for cte in tree.find_all(exp.CTE)}
    for node in list(tree.find_all(exp.CTE, exp.Table)):
        named = node.args["alias"] if isinstance(node, exp.CTE) else node
        if fold(named.name) in names and id(node) not in resolution.tables:
            if named is node and not node.alias:
                node.set("alias", exp.TableAlias(this=node.this.copy()))
            named.set("this", exp.to_identifier(f"{named.name} (cte)", quoted=True))
    for clause in tree.find_all(exp.With):
        used = {table.name.lower() for table in clause.find_all(exp.Table)}
        clause.set("recursive", any(cte.alias.lower() in used for cte in clause.expressions))


def write(tree: exp.Expr, dialect: str) -> str:
    try:
        return tree.sql(dialect, unsupported_level=ErrorLevel.RAISE, comments=False)
    except UnsupportedError as error:
        raise Abstain(f"The query cannot be written for a {dialect} sandbox: {error}") from None


def raising(message: str, dialect: str) -> exp.Expr:
    """An expression that fails when it is reached. SQLite has no function for that, but a bad JSON path will do."""
    text = exp.Literal.string(message)
    if dialect == "sqlite":
        return exp.Anonymous(this="json_extract", expressions=[exp.Literal.string("{}"), text])
    return exp.Anonymous(this="error", expressions=[text])


class _Rewriter:
    def __init__(self, resolution: Resolution, source: str, target: str) -> None:
        self.resolution = resolution
        self.source = source
        self.target = target
        self.kinds = Kinds(resolution.origins, source)

    def rewrite(self, node: exp.Expr, operands: list[Kind]) -> exp.Expr:
        if isinstance(node, exp.Table) and (table := self.resolution.tables.get(id(node))):
            schema, _, name = table.name.rpartition(".")
            node.set("catalog", None)
            node.set("db", exp.to_identifier(schema, quoted=True) if schema else None)
            node.set("this", exp.to_identifier(name, quoted=True))
        elif isinstance(node, exp.Column):
            return self._column(node)
        elif isinstance(node, exp.Like | exp.ILike) and not isinstance(node.parent, exp.Escape):
            return self._like(node, "\\" if self.source in _BACKSLASH_ESCAPES else "")
        elif isinstance(node, exp.Escape):
            return self._like(node.this, node.expression.name)
        elif isinstance(node, exp.Div | exp.IntDiv | exp.Mod):
            return self._divide(node, operands)
        elif isinstance(node, exp.Cast):
            return self._cast(node, operands[0])
        elif isinstance(node, exp.Avg) and self.source in (*TSQL_FAMILY, "redshift") and operands != ["real"]:
            self._cannot("AVG of whole numbers")
        elif isinstance(node, exp.Add | exp.Sub) and {"text", "date", "timestamp"} & {*operands}:
            if self.target == "sqlite" or self.source == "sqlite":
                self._cannot("arithmetic on dates or text")
        elif isinstance(node, exp.Predicate) and self.source in _IGNORES_CASE and {*operands} == {"text"}:
            if not node.find(exp.Collate):
                node.set("this", exp.Collate(this=exp.Paren(this=node.this), expression=exp.var("NOCASE")))
            return self._for_sqlite(node, operands) if self.target == "sqlite" else node
        elif self.target == "sqlite":
            return self._for_sqlite(node, operands)
        return node

    def _cannot(self, what: str) -> NoReturn:
        raise Abstain(
            f"In this query, {what} may not mean in a {self.target} sandbox what it means in {self.source}. "
            f"Use a {'DuckDB sandbox or a ' if self.target == 'sqlite' else ''}sandbox of that dialect."
        )

    def _column(self, node: exp.Column) -> exp.Expr:
        if id(node) in self.resolution.strings:
            return exp.Literal.string(node.name)
        origin = self.resolution.origins.get(id(node), ())
        if origin and isinstance(origin[0], RelationField):
            node.set("db", None)
            node.set("catalog", None)
            if self.source in _IGNORES_CASE and self.kinds.of(node) == "text":
                selected = isinstance(node.parent, exp.Select)
                collated = exp.Collate(this=node, expression=exp.var("NOCASE"))
                return exp.Alias(this=collated, alias=node.this.copy()) if selected else collated
        return node

    def _like(self, node: exp.Expr, escape: str) -> exp.Expr:
        written = node.expression
        if not isinstance(node, exp.Like | exp.ILike) or (self.source in TSQL_FAMILY and "[" in written.name):
            self._cannot("this kind of pattern")
        any_case = isinstance(node, exp.ILike) or self.source in (*_IGNORES_CASE, "sqlite")
        parts = {"this": node.this, "expression": written}
        match: exp.Expr
        if self.target == "sqlite" and not any_case:
            if not written.is_string:
                self._cannot("LIKE with a computed pattern")
            match = exp.Glob(this=node.this, expression=exp.Literal.string(_as_glob(written.name, escape)))
        else:
            if "sqlite" in (self.source, self.target) and not written.name.isascii():
                self._cannot("ignoring the case of letters outside ASCII")
            match = exp.ILike(**parts) if any_case and self.target != "sqlite" else exp.Like(**parts)
            match = exp.Escape(this=match, expression=exp.Literal.string(escape)) if escape else match
        return exp.Paren(this=exp.Not(this=match)) if node.args.get("negate") else match

    def _divide(self, node: exp.Expr, operands: list[Kind]) -> exp.Expr:
        whole = operands == ["integer", "integer"]
        if isinstance(node, exp.Div):
            if node.args.get("typed") and not whole and "real" not in operands:
                self._cannot("division of values whose type is not known")
            whole = whole and bool(node.args.get("typed"))
        elif not whole and "sqlite" in (self.source, self.target):
            self._cannot("the remainder or quotient of values that may not be whole")
        left = exp.Paren(this=node.this)
        right = self._divisor(node)
        if isinstance(node, exp.Mod):
            return exp.Paren(this=exp.Mod(this=left, expression=right))
        if isinstance(node, exp.IntDiv) and not whole:
            self._cannot("the quotient of values that may not be whole")
        if whole and self.target != "sqlite":
            return exp.Paren(this=exp.IntDiv(this=left, expression=right))
        dividend = left if whole else exp.Cast(this=left, to=exp.DataType.build("DOUBLE"))
        return exp.Paren(this=exp.Div(this=dividend, expression=right, typed=self.target == "sqlite", safe=False))

    def _divisor(self, node: exp.Expr) -> exp.Expr:
        """Dividing by zero is an error in most dialects, and gives NULL or infinity in the rest."""
        divisor: exp.Expr = node.expression
        if (divisor.is_number and float(divisor.to_py()) != 0) or (self.source == "duckdb" and node.key != "div"):
            return exp.Paren(this=divisor)
        if node.args.get("safe") or self.source in (*MYSQL_FAMILY, "sqlite"):
            return exp.Nullif(this=divisor, expression=exp.Literal.number(0))
        if sum(1 for _ in divisor.find_all(exp.Div, exp.IntDiv, exp.Mod)) > _MOST_DIVISIONS_IN_A_DIVISOR:
            self._cannot("division nested so deeply")
        is_zero = exp.EQ(this=exp.Paren(this=divisor.copy()), expression=exp.Literal.number(0))
        return exp.Case(ifs=[exp.If(this=is_zero, true=raising("division by zero", self.target))], default=divisor)

    def _cast(self, node: exp.Cast, operand: str) -> exp.Expr:
        wanted = self.kinds.of(node)
        if "sqlite" not in (self.source, self.target) and not (wanted == "integer" and operand == "real"):
            return node
        if wanted == "integer" and operand == "real":
            if self.source not in _CAST_TRUNCATES:
                node.set("this", exp.Round(this=node.this))
            elif self.target != "sqlite":
                node.set("this", exp.Anonymous(this="trunc", expressions=[node.this]))
        elif wanted == "real" and operand in ("integer", "real"):
            sizes = [each.this for each in node.to.expressions] if node.to.is_type("decimal") else []
            if node.to.is_type("decimal") and not sizes and self.source not in ("postgres", "bigquery", "sqlite"):
                self._cannot("a cast to DECIMAL without a scale")
            number = exp.Cast(this=node.this, to=exp.DataType.build("DOUBLE"))
            rounds = sizes and self.source != "sqlite"
            return exp.Round(this=number, decimals=sizes[1] if len(sizes) > 1 else None) if rounds else number
        elif wanted == "date" and self.target == "sqlite" and operand in ("date", "timestamp", "text"):
            return exp.Anonymous(this="date", expressions=[node.this])
        elif node.to.expressions or (operand, wanted) not in (("integer",) * 2, ("text",) * 2, ("integer", "text")):
            self._cannot(f"a cast to {node.to.sql(self.source)}")
        return node

    def _for_sqlite(self, node: exp.Expr, operands: list[Kind]) -> exp.Expr:
        if isinstance(node, exp.Extract | exp.Year | exp.Month | exp.Day):
            part, date = (
                (node.name.upper(), node.expression) if node.key == "extract" else (node.key.upper(), node.this)
            )
            if part not in _DATE_PARTS:
                self._cannot(f"EXTRACT({part})")
            digits = exp.Anonymous(this="strftime", expressions=[exp.Literal.string(_DATE_PARTS[part]), date])
            return exp.Cast(this=digits, to=exp.DataType.build("INT"))
        if isinstance(node, exp.Predicate) and (times := {"date", "timestamp"} & {*operands}):
            self._compare_times(node, times)
        elif isinstance(node, exp.Predicate) and "text" in operands and {"integer", "real", "boolean"} & {*operands}:
            self._compare_text(node, operands)
        if isinstance(node, exp.DPipe | exp.Concat) and {"real", "boolean"} & {*operands}:
            self._cannot("writing a fraction or a boolean as text")
        if isinstance(node, exp.DPipe):  # It binds tighter than arithmetic in SQLite alone.
            return exp.DPipe(this=exp.Paren(this=node.this), expression=exp.Paren(this=node.expression))
        if isinstance(node, exp.Concat):
            joined: exp.Expr = exp.Literal.string("")
            for each in node.expressions:
                piece = (
                    exp.Coalesce(this=each, expressions=[exp.Literal.string("")]) if node.args.get("coalesce") else each
                )
                joined = exp.DPipe(this=joined, expression=exp.Paren(this=piece))
            return exp.Paren(this=joined)
        if isinstance(node, exp.Length) and node.args.get("binary") and self.source in MYSQL_FAMILY:
            return exp.Length(this=exp.Cast(this=node.this, to=exp.DataType.build("VARBINARY")))
        if not self._is_same_in_sqlite(node):
            name = node.name if isinstance(node, exp.Anonymous) else node.key
            self._cannot(name.upper())
        return node

    def _compare_times(self, comparison: exp.Expr, kinds: AbstractSet[str]) -> None:
        """SQLite compares dates as text, so both sides must be written in the same form."""
        if len(kinds) > 1:
            self._cannot("comparing a date with a timestamp")
        for text in [each for each in comparison.iter_expressions() if each.is_string]:
            if "timestamp" in kinds and _DAY.fullmatch(text.name):
                text.set("this", f"{text.name} 00:00:00")
            elif not (_DAY if "date" in kinds else _MOMENT).fullmatch(text.name):
                self._cannot(f"the date '{text.name[:40]}'")

    def _compare_text(self, comparison: exp.Expr, operands: list[Kind]) -> None:
        """Others convert text to the type that it is compared with. To SQLite, it is often just unequal."""
        for part, kind in zip(list(comparison.iter_expressions()), operands, strict=False):
            if kind == "text":
                spelt = part.name.lower() if part.is_string else ""
                is_truth = "boolean" in operands and self.source not in MYSQL_FAMILY
                if not _NUMBER.fullmatch(number := str(_TRUTHS.get(spelt)) if is_truth else spelt):
                    self._cannot("comparing text with a number or a boolean")
                part.replace(exp.Literal.number(number))

    def _is_same_in_sqlite(self, node: exp.Expr) -> bool:
        if isinstance(node, exp.Substring | exp.Round):
            # SQLite counts a negative position from the end, and ignores negative places.
            numbers = [each for each in node.iter_expressions() if each.arg_key != "this"]
            return all(each.is_int and int(each.to_py()) >= (each.arg_key == "start") for each in numbers)
        if isinstance(node, exp.Trim) and node.expression and self.source in MYSQL_FAMILY:
            return node.expression.is_string and len(node.expression.name) == 1  # MySQL trims a word, not its letters.
        if isinstance(node, exp.Length):
            return self.source not in TSQL_FAMILY
        if isinstance(node, exp.TsOrDsToDate):
            return not node.args.get("format")
        if isinstance(node, exp.StrPosition):
            return self.source not in _IGNORES_CASE
        if isinstance(node, exp.LimitOptions):
            return not node.args.get("percent") and not node.args.get("with_ties")
        return isinstance(node, _SAME_IN_SQLITE) or not isinstance(node, (exp.Func, *_NOT_IN_SQLITE))


def _as_glob(pattern: str, escape: str) -> str:
    """GLOB is the one match in SQLite that minds letter case."""

    def translate(piece: re.Match[str]) -> str:
        last = piece[0][-1]
        return {"%": "*", "_": "?"}.get(piece[0], f"[{last}]" if last in "*?[" else last)

    return re.sub(f"{re.escape(escape)}.|." if escape else ".", translate, pattern, flags=re.S)
