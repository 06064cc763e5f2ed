"""Whether an expression is certain to be the filter's value."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sqlglot import exp

from rulewright.checks._sql.row_filter.scope import without_brackets

Value = int | str | uuid.UUID
ANY_VALUE = object()
"""Stands for a placeholder's missing value, to find out whether some value would make the query pass."""

_INTEGER_BITS = {exp.DType.SMALLINT: 15, exp.DType.INT: 31, exp.DType.BIGINT: 63}
_SHORTEST_DEFAULT_LENGTH = 30  # Of T-SQL's VARCHAR.


@dataclass(frozen=True)
class Wanted:
    value: Value | None
    takes_numbers: bool
    """False where a number, or a column of numbers, could match other text too: to MySQL, '7b' = 7 and 'b' = 0."""
    bound_value: Callable[[exp.Expr], Any]
    """The value of a placeholder, or None for any other node."""
    dialect: str

    def is_written(self, node: exp.Expr) -> bool:
        node = without_brackets(node)
        if isinstance(node, exp.Cast):
            return self._survives(node) and self.is_written(node.this)
        if isinstance(node, exp.Literal | exp.National):
            is_text = isinstance(node, exp.National) or node.is_string
            return self._is_text(node.name) if is_text else self._is_number(node.name)
        if isinstance(node, exp.Neg) and isinstance(node.this, exp.Literal) and not node.this.is_string:
            return self._is_number(f"-{node.this.name}")
        return self._is_given(self.bound_value(node))

    def is_every_item(self, node: exp.Expr) -> bool:
        """True for a list that holds nothing else, as in = ANY(ARRAY[7]) and IN :tenants."""
        node = without_brackets(node)
        if isinstance(node, exp.Cast) and node.to.is_type("array") and len(node.to.expressions) == 1:
            return self._keeps(node.to.expressions[0]) and self.is_every_item(node.this)
        if isinstance(node, exp.Array):
            return bool(node.expressions) and all(map(self.is_written, node.expressions))
        if node.is_string:
            return str(self.value).isdigit() and node.name == f"{{{self.value}}}"
        items = self.bound_value(node)
        if isinstance(items, list | tuple):
            return all(map(self._is_given, items))
        return items is ANY_VALUE

    def _is_given(self, given: Any) -> bool:
        if isinstance(given, str | uuid.UUID):
            return self._is_text(str(given))
        if isinstance(given, int) and not isinstance(given, bool):
            return self._is_number(str(int(given)))
        return given is ANY_VALUE

    def _is_text(self, text: str) -> bool:
        return self.value is not None and text == str(self.value)

    def _is_number(self, digits: str) -> bool:
        is_plain = digits.removeprefix("-").isdecimal() and (digits == "0" or not digits.lstrip("-").startswith("0"))
        return self.takes_numbers and is_plain and self._is_text(digits)

    def _survives(self, cast: exp.Cast) -> bool:
        return not cast.args.get("format") and not cast.args.get("default") and self._keeps(cast.to)

    def _keeps(self, target: exp.Expr) -> bool:
        """True if a cast to this type cannot cut, round or wrap the value."""
        text = str(self.value)
        if target.expressions:
            return False
        if target.this in _INTEGER_BITS:
            return self._is_number(text) and abs(int(text)) < 2 ** _INTEGER_BITS[target.this]
        if self.dialect == "sqlite":  # It takes STRING and UUID for numbers, so '7b' becomes 7.
            return False
        if target.this in (exp.DType.VARCHAR, exp.DType.NVARCHAR):
            return len(text) <= _SHORTEST_DEFAULT_LENGTH and text.isascii()
        return target.this in (exp.DType.TEXT, exp.DType.UUID)
