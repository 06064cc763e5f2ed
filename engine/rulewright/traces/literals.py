"""The data in the `str()` of a dict or a list, which is how some SDKs and tracers write one. Nothing is run."""

import ast
from typing import Any

from rulewright.core.limits import MIB

_LONGEST = MIB
"""Python's parser needs a few hundred bytes of memory for each character."""


def read_literal(text: str) -> Any:
    """The data, or else `text` itself. A value such as `datetime.date(2025, 3, 1)` is kept as that text."""
    if len(text) > _LONGEST:
        return text
    try:
        tree = ast.parse(text.strip(), mode="eval").body
        return _value(tree) if isinstance(tree, ast.Dict | ast.List) else text
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return text


def _value(node: ast.expr | None) -> Any:
    match node:
        case ast.Constant(value=str() | int() | float() | None as value):
            return value
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as number)):
            return -number
        case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
            return [_value(item) for item in items]
        case ast.Dict(keys=keys, values=values):
            members = {_value(key): _value(item) for key, item in zip(keys, values, strict=True)}
            if len(members) < len(keys):
                raise ValueError("a key is repeated")
            return members
        case ast.Call(func=ast.Name(id="Decimal"), args=[ast.Constant(value=str() as digits)]):
            return float(digits)
        case ast.Call(func=ast.Name(id="UUID"), args=[ast.Constant(value=str() as id)]):
            return id
        case ast.Call() | ast.Constant(value=bytes()):
            return ast.unparse(node)
    raise ValueError("it is not a literal")
