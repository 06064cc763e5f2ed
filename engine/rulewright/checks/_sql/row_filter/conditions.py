"""What is true of a row that meets a condition."""

from collections.abc import Mapping
from dataclasses import dataclass

from sqlglot import exp

from rulewright.checks._sql.row_filter.claims import Claim, Either, equal, has_value, present
from rulewright.checks._sql.row_filter.scope import FilterScope, Rowset, without_brackets
from rulewright.checks._sql.row_filter.values import Wanted

_FALSE_ON_NULL = (exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE)
_OPERATORS = (exp.Binary, exp.Unary, exp.Between, exp.Interval, exp.AtTimeZone)


@dataclass
class Conditions:
    scope: FilterScope
    wanted: Wanted
    subqueries: Mapping[int, Rowset]
    """The condition's subqueries, by the `id` of their nodes."""
    reads_negation: bool

    def claims(self, condition: exp.Expr | None) -> list[Claim]:
        if condition is None or _has_loose_or(condition):
            return []
        return self._when_true(condition)

    def _when_true(self, node: exp.Expr) -> list[Claim]:
        node = without_brackets(node)
        if isinstance(node, exp.And):
            return [claim for part in node.flatten(unnest=False) for claim in self._when_true(part)]
        if isinstance(node, exp.Or):
            return [Either([self._when_true(part) for part in node.flatten(unnest=False)])]
        if isinstance(node, exp.Not):
            return self._when_false(node.this) if self.reads_negation else []
        if node.args.get("negate"):
            is_not_null = isinstance(node, exp.Is) and isinstance(node.expression, exp.Null)
            return self._present(node.this) if is_not_null else []
        if isinstance(node, exp.EQ):
            return self._equality(node.this, node.expression)
        if isinstance(node, exp.NullSafeEQ):
            return self._pin(node.this, node.expression) + self._pin(node.expression, node.this)
        if isinstance(node, exp.Is):
            return self._test(node)
        if isinstance(node, exp.In):
            return self._membership(node)
        if isinstance(node, exp.Between):
            return self._pin(node.this, node.args["low"], node.args["high"]) or self._present(node.this)
        if isinstance(node, exp.Exists) and id(node.this) in self.subqueries:
            return list(self.subqueries[id(node.this)].claims)
        if isinstance(node, _FALSE_ON_NULL) and not isinstance(node.expression, exp.All | exp.Any | exp.Func):
            return self._present(node.this) + self._present(node.expression)
        return []

    def _when_false(self, node: exp.Expr) -> list[Claim]:
        node = without_brackets(node)
        if isinstance(node, exp.Not):
            return self._when_true(node.this)
        if isinstance(node, exp.Or):
            return [claim for part in node.flatten(unnest=False) for claim in self._when_false(part)]
        if isinstance(node, exp.NEQ) and not isinstance(node.expression, exp.All | exp.Any):
            return self._equality(node.this, node.expression)
        if isinstance(node, exp.Is) and isinstance(node.expression, exp.Null) and not node.args.get("negate"):
            return self._present(node.this)
        return []

    def _test(self, node: exp.Is) -> list[Claim]:
        if isinstance(node.expression, exp.Boolean) and node.expression.this:
            return self._when_true(node.this)
        return self._pin(node.this, node.expression)  # SQLite's IS is an equality.

    def _equality(self, left: exp.Expr, right: exp.Expr) -> list[Claim]:
        left = without_brackets(left)
        right = without_brackets(right)
        if isinstance(right, exp.Any):
            if self.wanted.is_every_item(right.this) and (term := self._term(left)) is not None:
                return has_value(term)
            return self._among(left, right.this)
        if isinstance(left, exp.Tuple) and isinstance(right, exp.Tuple):
            pairs = zip(left.expressions, right.expressions, strict=False)
            return [claim for pair in pairs for claim in self._equality(*pair)]
        one = self.scope.term_of(left)
        other = self.scope.term_of(right)
        if one is not None and other is not None:
            return equal(one, other)
        claims = self._pin(left, right) + self._pin(right, left)
        if isinstance(right, exp.Subquery):
            claims += self._among(left, right)
        elif isinstance(left, exp.Subquery) and not isinstance(right, exp.All):
            claims += self._among(right, left)
        if not isinstance(right, exp.All | exp.Func):  # = ALL is true of NULL when the list is empty.
            claims += self._present(left) + self._present(right)
        return claims

    def _membership(self, node: exp.In) -> list[Claim]:
        if query := node.args.get("query"):
            return self._among(node.this, query)
        if listed := node.args.get("field"):
            term = self._term(node.this)
            return has_value(term) if term is not None and self.wanted.is_every_item(listed) else []
        if not node.expressions:
            return []
        if self.scope.term_of(node.this) is not None and all(
            each.is_number or each.is_string for each in node.expressions
        ):
            return self._pin(node.this, *node.expressions) or self._present(node.this)
        return [Either([self._equality(node.this, each) for each in node.expressions])]

    def _among(self, left: exp.Expr, query: exp.Expr) -> list[Claim]:
        """The left side equals a row of the query."""
        rows = self.subqueries.get(id(query))
        if rows is None:
            return []
        claims = list(rows.claims)
        items = left.expressions if isinstance(left, exp.Tuple) else [left]
        if rows.is_whole and len(items) == len(rows.outputs):
            for item, output in zip(items, rows.outputs, strict=True):
                term = self.scope.term_of(item)
                if term is not None and output.term is not None:
                    claims += equal(term, output.term)
        return claims

    def _pin(self, column: exp.Expr, *values: exp.Expr) -> list[Claim]:
        term = self._term(column)
        if term is None or not all(map(self.wanted.is_written, values)):
            return []
        return has_value(term)

    def _term(self, node: exp.Expr) -> int | None:
        """In PostgreSQL two different values never have the same text, so tenant_id::text = '7' is as good."""
        node = without_brackets(node)
        if isinstance(node, exp.Cast) and self.scope.dialect == "postgres" and node.to.is_type("text"):
            node = node.this
        return self.scope.term_of(node)

    def _present(self, node: exp.Expr) -> list[Claim]:
        term = self.scope.term_of(node)
        return [] if term is None else [present(term)]


def _has_loose_or(condition: exp.Expr) -> bool:
    """True if the parser put an OR under an operator without brackets, where a database would put it on top."""
    stack = [(condition, False)]
    while stack:
        node, is_operand = stack.pop()
        if isinstance(node, exp.Or | exp.Xor) and is_operand:
            return True
        if isinstance(node, _OPERATORS):
            is_tight = not isinstance(node, exp.Paren | exp.Or | exp.Xor)
            stack += [(part, is_tight) for part in node.iter_expressions()]
    return False
