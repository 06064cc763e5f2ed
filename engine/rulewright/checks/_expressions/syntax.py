"""What can be told from the form of an expression."""

import ast
import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from rulewright._core.errors import RulewrightError

Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


class Narrowing(NamedTuple):
    """What the conditions of a loop over `calls` require, so that an index can leave the other calls out."""

    tools: tuple[str, ...]
    argument: str | None = None
    equals: ast.expr | None = None
    """What that argument is compared with. It does not depend on the loop's variable."""


def invalid(message: str, hint: str | None = None) -> RulewrightError:
    return RulewrightError(message, code="expr.invalid", hint=hint)


def is_field(node: ast.expr) -> bool:
    """Tests may be added up, as in `(a > 1) + (b > 1)`, but a field that holds true is no number."""
    is_get = isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr == "get"
    return is_get or isinstance(node, ast.Subscript | ast.Name)


def names_in(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def assigns(node: ast.AST) -> bool:
    return any(isinstance(each, ast.NamedExpr) for each in ast.walk(node))


def compose_literals(tree: ast.expr) -> None:
    """Put each string in Unicode's composed form, which the inputs have too."""
    patterns = set()
    for node in ast.walk(tree):
        match node:
            case ast.Call(ast.Attribute(ast.Name("re")), [pattern, *_]):
                patterns.add(pattern)
            case ast.Constant(str(text)) if not text.isascii():
                # In a pattern, the ends of a range are code points and not text.
                pieces = re.split(r"(.-.)(?=[^\[]*\])", text) if node in patterns else [text]
                pieces[::2] = [unicodedata.normalize("NFC", piece) for piece in pieces[::2]]
                node.value = "".join(pieces)


def narrowing_of(loop: ast.comprehension) -> Narrowing | None:
    """For `for c in calls if c["name"] == "refund" and c["arguments"]["id"] == x`: that tool, argument and `x`."""
    if not isinstance(loop.target, ast.Name) or assigns(loop):
        return None
    variable = loop.target.id
    conditions = list(conjuncts(loop.ifs))
    tools = next(filter(None, (_tools_required(each, variable) for each in conditions)), None)
    if tools is None:
        return None
    for condition in conditions:
        match _match_of(condition, variable):
            case (["arguments", argument], wanted):
                return Narrowing(tools, argument, wanted)
        # A call that is left out must be one on which the conditions would have come this far, or have been false.
        if not _tools_required(condition, variable) and not _is_about_error(condition, variable):
            break
    return Narrowing(tools)


def leading_matches(target: ast.expr, conditions: list[ast.expr]) -> Iterator[tuple[list[str], ast.expr]]:
    """The keys and the `x` of each condition such as `target["a"]["b"] == x`, up to the first of another form."""
    for condition in conjuncts(conditions):
        found = _match_of(condition, target.id) if isinstance(target, ast.Name) else None
        if found is None:
            return
        yield found


def conjuncts(conditions: list[ast.expr]) -> Iterator[ast.expr]:
    for each in conditions:
        if isinstance(each, ast.BoolOp) and isinstance(each.op, ast.And):
            yield from conjuncts(each.values)
        else:
            yield each


def _match_of(condition: ast.expr, variable: str) -> tuple[list[str], ast.expr] | None:
    for field, other in _equalities(condition):
        if (keys := _keys_read(field, variable)) and variable not in names_in(other):
            return keys, other
    return None


def _is_about_error(condition: ast.expr, variable: str) -> bool:
    match condition:
        case ast.UnaryOp(ast.Not(), field) | ast.Compare(field, [ast.Is() | ast.IsNot()], [ast.Constant(None)]):
            return _keys_read(field, variable) == ["error"]
    return _keys_read(condition, variable) == ["error"]


def _equalities(condition: ast.expr) -> list[tuple[ast.expr, ast.expr]]:
    match condition:
        case ast.Compare(left, [ast.Eq()], [right]):
            return [(left, right), (right, left)]
    return []


def _tools_required(condition: ast.expr, variable: str) -> tuple[str, ...] | None:
    choices = [(field, [other]) for field, other in _equalities(condition)]
    match condition:
        case ast.Compare(left, [ast.In()], [ast.List(names) | ast.Tuple(names) | ast.Set(names)]):
            choices.append((left, names))
    for field, nodes in choices:
        tools = [each.value for each in nodes if isinstance(each, ast.Constant) and isinstance(each.value, str)]
        if _keys_read(field, variable) == ["name"] and len(tools) == len(nodes):
            return tuple(dict.fromkeys(tools))
    return None


def _keys_read(node: ast.expr, variable: str) -> list[str] | None:
    """`["a", "b"]` for `variable["a"]["b"]` or `variable["a"].get("b")`."""
    match node:
        case ast.Name(name) if name == variable:
            return []
        case ast.Subscript(holder, ast.Constant(str(key))) | ast.Call(
            ast.Attribute(holder, "get"), [ast.Constant(str(key))], []
        ):
            keys = _keys_read(holder, variable)
            return None if keys is None else [*keys, key]
    return None
