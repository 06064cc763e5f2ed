"""Turning an expression into a program for Monty. CPython parses it, and never runs it."""

import ast
import functools
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import resources
from typing import cast

from rulewright.checks.expr.rewriting import Rewriter, Site, invalid

_LONGEST = 10_000


@dataclass(frozen=True)
class Program:
    code: str
    """Its inputs are `names`, and `_json`: the text of the output, if that is still to be parsed."""
    source: str
    """The expression on one line."""
    sites: tuple[Site, ...]
    names: Mapping[str, frozenset[str] | None]
    """The inputs that it reads: for each, the keys that it asks for, or None if it needs the whole."""


@functools.lru_cache(maxsize=1024)
def compile_expression(source: str, extra_names: frozenset[str] = frozenset()) -> Program:
    if len(source) > _LONGEST:
        raise invalid(f"An expression may have {_LONGEST:,} characters.", "Split the rule, or move data to values.")
    if not source.strip():
        raise invalid("The expression is empty.")
    text = f"({source}\n)"  # In brackets it may be indented and span lines.
    try:
        ast.parse(f"[{source}\n]")  # Or those brackets would mend `1) or (2`.
        tree = ast.parse(text, mode="eval").body
        rewriter = Rewriter(text, extra_names)
        body = rewriter.test(tree).code
        main = f"_evaluate(lambda: {body})"
        if "output" in rewriter.names:
            main = f"output = output if _json is None else _parse(_json)\n{main}"
        code = "\n".join([*_prelude_for(ast.parse(main)), main])
    except SyntaxError as error:
        raise invalid(f"The expression is not valid Python: {error.msg}.") from None
    except (RecursionError, MemoryError, ValueError):
        raise invalid("The expression is nested too deeply, or holds a character that Python refuses.") from None
    return Program(code, rewriter.source_of(tree), tuple(rewriter.sites), rewriter.names)


def _prelude_for(tree: ast.AST) -> list[str]:
    """Only what `tree` needs, because Monty compiles it anew on every call."""
    parts = _prelude()
    needed, waiting = set(), _names_in(tree)
    while waiting:
        if (name := waiting.pop()) in parts and name not in needed:
            needed.add(name)
            waiting |= parts[name][1]
    return [code for name, (code, _) in parts.items() if name in needed]


@functools.cache
def _prelude() -> dict[str, tuple[str, set[str]]]:
    """For each name that the prelude defines, its code and the names which that uses."""
    parts: dict[str, tuple[str, set[str]]] = {}
    for node in ast.parse(resources.files(__package__).joinpath("prelude.py").read_text(encoding="utf-8")).body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            parts |= {alias.asname or alias.name: (ast.unparse(node), set()) for alias in node.names}
        elif isinstance(node, ast.FunctionDef | ast.AnnAssign):
            name = node.name if isinstance(node, ast.FunctionDef) else ast.unparse(node.target)
            bare = _bare(node)
            parts[name] = (ast.unparse(bare), _names_in(bare))
    return parts


def _bare(node: ast.FunctionDef | ast.AnnAssign) -> ast.stmt:
    """A definition without the annotations and docstring that Monty would spend time on."""
    if isinstance(node, ast.AnnAssign):
        return ast.Assign([node.target], cast(ast.expr, node.value), lineno=node.lineno)
    for each in ast.walk(node.args):
        if isinstance(each, ast.arg):
            each.annotation = None
    node.returns, node.body = None, node.body[bool(ast.get_docstring(node)) :]
    return node


def _names_in(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
