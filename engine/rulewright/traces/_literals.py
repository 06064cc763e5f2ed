"""The data in the `str()` of a dict, a list or an SDK's object, as some SDKs and tracers write one. Nothing is run."""

import ast
import io
import tokenize
from typing import Any

from rulewright._core.limits import MIB
from rulewright._core.regexes import lazy_regex

_LONGEST = MIB
"""Python's parser needs a few hundred bytes of memory for each character."""
_OPENS_AS_FIELDS = lazy_regex(r"""meta=.{0,1000}? content=\[|content=['"\[]""")
OPENS_AS_LITERAL = lazy_regex(rf"\s*([\[{{]|CallToolResult\(|ToolMessage\(|{_OPENS_AS_FIELDS.pattern})")


def read_literal(text: str) -> Any:
    """The data, or else `text` itself. A value such as `datetime.date(2025, 3, 1)` is kept as that text."""
    if len(text) > _LONGEST:
        return text
    try:
        source = _as_call(text) if _OPENS_AS_FIELDS.match(text) else text.strip()
        tree = ast.parse(source, mode="eval").body
        return _value(tree) if isinstance(tree, ast.Dict | ast.List | ast.Call) else text
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError, tokenize.TokenError):
        return text


def _as_call(fields: str) -> str:
    """Pydantic's `str()` is its `repr` without the class's name and without commas between the fields."""
    words: list[str] = []
    depth = 0
    for token in tokenize.generate_tokens(io.StringIO(fields).readline):
        depth += (token.string in ("(", "[", "{")) - (token.string in (")", "]", "}"))
        if token.string == "=" and depth == 0 and len(words) > 1:
            words.insert(-1, ",")
        words.append(token.string)
    return f"Fields({' '.join(words)})"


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
        case ast.Call(func=ast.Name(), args=[], keywords=[_, *_] as fields):
            return {field.arg: _value(field.value) for field in fields}
        case ast.Call() | ast.Constant(value=bytes()):
            return ast.unparse(node)
    raise ValueError("it is not a literal")
