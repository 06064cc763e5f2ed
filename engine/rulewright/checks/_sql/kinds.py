"""What kind of value a column or an expression holds, as far as that can be told."""

import functools
import re
from collections.abc import Iterable, Mapping
from typing import Literal

from sqlglot import exp

from rulewright.checks._sql.catalogue import Origin, RelationField

Kind = Literal["integer", "real", "text", "boolean", "date", "timestamp", "unknown"]

_DECLARED: tuple[tuple[str, Kind], ...] = (
    (r"\[|STRUCT|MAP|INTERVAL|POINT|ENUM", "unknown"),
    ("INT|SERIAL", "integer"),
    ("CHAR|CLOB|TEXT|STRING", "text"),
    ("REAL|FLOA|DOUB|DEC|NUM|MONEY", "real"),
    ("BOOL", "boolean"),
    ("TIMESTAMP|DATETIME", "timestamp"),
    ("DATE", "date"),
)
_INTEGERS = (exp.Count, exp.CountIf, exp.Length, exp.RowNumber, exp.Rank, exp.DenseRank, exp.Ntile, exp.IntDiv)
_REALS = (exp.Avg, exp.Sqrt, exp.Pow, exp.Ln, exp.Exp)
_TEXTS = (exp.Lower, exp.Upper, exp.Trim, exp.Substring, exp.DPipe, exp.Concat, exp.Replace)
_AS_FIRST_PART = (exp.Paren, exp.Alias, exp.Neg, exp.Abs, exp.Min, exp.Max, exp.Sum, exp.Nullif, exp.Window, exp.Filter)
_AS_ALL_PARTS = (exp.Add, exp.Sub, exp.Mul, exp.Mod, exp.Coalesce, exp.Greatest, exp.Least, exp.Distinct)


@functools.lru_cache(maxsize=512)
def declared_kind(declared: str) -> Kind:
    return next((kind for pattern, kind in _DECLARED if re.search(pattern, declared.upper())), "unknown")


class Kinds:
    """The kinds of the expressions of one query, in its own dialect."""

    def __init__(self, origins: Mapping[int, Origin], dialect: str) -> None:
        self._origins = origins
        self._dialect = dialect
        self._known: dict[int, Kind] = {}

    def of(self, node: exp.Expr | RelationField) -> Kind:
        if isinstance(node, RelationField):
            return declared_kind(node.column.type)
        if id(node) not in self._known:
            self._known[id(node)] = self._infer(node)
        return self._known[id(node)]

    def _infer(self, node: exp.Expr) -> Kind:
        if isinstance(node, exp.Column):
            return self._common(self._origins.get(id(node), ()))
        if isinstance(node, exp.Literal):
            return "text" if node.is_string else "integer" if node.name.isdigit() else "real"
        if isinstance(node, exp.Cast):
            return declared_kind(node.to.this.name) if isinstance(node.to.this, exp.DType) else "unknown"
        if isinstance(node, exp.Sum) and self._dialect == "postgres" and self._is_bigint(node.this):
            return "real"  # In Postgres, a sum of bigints is numeric.
        if isinstance(node, exp.Round | exp.Floor | exp.Ceil):
            return "real" if self._dialect in ("postgres", "sqlite") else "unknown"
        if isinstance(node, exp.Div):
            whole = node.args.get("typed")
            return self._common([node.this, node.expression]) if whole else "real"
        if isinstance(node, (*_AS_FIRST_PART, exp.Lag, exp.Lead)):
            return self.of(node.this)
        if isinstance(node, _AS_ALL_PARTS):
            return self._common(node.iter_expressions())
        if isinstance(node, exp.Case | exp.If):
            branches = node.args.get("ifs") or [node]
            return self._common(
                [*(each.args["true"] for each in branches), node.args.get("default") or node.args.get("false")]
            )
        if isinstance(node, exp.Subquery) and isinstance(node.this, exp.Select):
            return self.of(node.this.expressions[0])
        groups: dict[Kind, tuple[type, ...]] = {"integer": _INTEGERS, "real": _REALS, "text": _TEXTS}
        return next((kind for kind, types in groups.items() if isinstance(node, types)), "unknown")

    def _common(self, parts: Iterable[exp.Expr | RelationField | None]) -> Kind:
        kinds = {self.of(part) for part in parts if part is not None and not isinstance(part, exp.Null)}
        if "real" in kinds and kinds <= {"integer", "real", "unknown"}:
            return "real"
        return kinds.pop() if len(kinds) == 1 else "unknown"

    def _is_bigint(self, node: exp.Expr | RelationField) -> bool:
        if isinstance(node, RelationField):
            return node.column.type.upper() in ("BIGINT", "INT8", "BIGSERIAL")
        if isinstance(node, exp.Column):
            return any(map(self._is_bigint, self._origins.get(id(node), ())))
        if isinstance(node, exp.Cast):
            return node.to.is_type("bigint")
        if isinstance(node, exp.Case):
            return any(
                map(
                    self._is_bigint,
                    filter(None, [*(e.args["true"] for e in node.args["ifs"]), node.args.get("default")]),
                )
            )
        wide = isinstance(node, exp.Count | exp.Sum | exp.RowNumber | exp.Rank | exp.DenseRank)
        return wide or any(map(self._is_bigint, node.iter_expressions()))
