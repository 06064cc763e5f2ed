"""The slips that an author makes in an expression, each as a changed copy of it."""

import ast
import copy
import re
from collections.abc import Iterator

Edit = tuple[str, str]
"""What was changed, in words, and the expression after it."""

_COMPARISON = re.compile(r"""(["']).*?\1|(?P<sign>(?<![<>])[<>]=?(?![<>]))""")
_NEIGHBOUR = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
_LONGEST_QUOTE = 60


def moved_comparisons(source: str) -> Iterator[Edit]:
    for match in _COMPARISON.finditer(source):
        if sign := match["sign"]:
            near = " ".join(source[match.start() : match.end() + 24].split())
            changed = source[: match.start()] + _NEIGHBOUR[sign] + source[match.end() :]
            yield f'"{near}" changed to {_NEIGHBOUR[sign]}', changed


def forgotten_parts(source: str) -> Iterator[Edit]:
    """Without one part of an `and`, one filter of a loop, one argument of `last`, or what is subtracted."""
    try:
        tree = ast.parse(f"({source}\n)", mode="eval")
    except (SyntaxError, ValueError, RecursionError):
        return
    for place, node in enumerate(ast.walk(tree)):
        for index, part in enumerate(_optional_parts(node)):
            changed = copy.deepcopy(tree)
            _forget(list(ast.walk(changed))[place], index)
            yield f"without {ast.unparse(part)[:_LONGEST_QUOTE]}", ast.unparse(changed)


def _optional_parts(node: ast.AST) -> list[ast.expr] | list[ast.keyword]:
    match node:
        case ast.BoolOp(op=ast.And()):
            return node.values
        case ast.comprehension(ifs=[ast.BoolOp(op=ast.And())]):
            return []  # Its parts are forgotten one by one.
        case ast.comprehension():
            return node.ifs
        case ast.Call(func=ast.Name(id="last")):
            return node.keywords
        case ast.BinOp(op=ast.Sub(), right=ast.Name()):
            return [node.right]
    return []


def _forget(node: ast.AST, index: int) -> None:
    if isinstance(node, ast.BinOp):
        node.right = ast.Constant(0)
    else:
        del _optional_parts(node)[index]
