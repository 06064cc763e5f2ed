"""A parsed expression, ready for either back end. CPython parses it, and never runs it."""

import ast
import functools
import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from typing import cast

from rulewright.checks._expressions import prelude
from rulewright.checks._expressions.closures import compile_closures
from rulewright.checks._expressions.meter import Closure
from rulewright.checks._expressions.rewriter import Origins, Rewriter, Site
from rulewright.checks._expressions.syntax import compose_literals, invalid

_LONGEST = 10_000


@dataclass(frozen=True, eq=False)
class Program:
    source: str
    """The expression on one line."""
    is_test: bool
    """It must give True or False, and notes what it compared. Otherwise it gives any data."""
    sites: tuple[Site, ...]
    names: Mapping[str, frozenset[str] | None]
    """The names that it reads: for each, the keys that it asks for, or None if it needs the whole."""
    origins: Origins
    """The names that its value is taken from."""
    closure: Closure | None
    """None if only Monty can run it."""
    main: str

    @functools.cached_property
    def code(self) -> str:
        """For Monty. Beside the names, its inputs are `_answers`, and `_json`: the output, if it is to be parsed."""
        return "\n".join([*_prelude_for(ast.parse(self.main)), self.main])


@functools.lru_cache(maxsize=1024)
def compile_expression(source: str, values: frozenset[str] = frozenset(), *, is_test: bool = True) -> Program:
    """`values` are the names of the fixed values. Whether its other names exist is for an `Expression` to say."""
    if len(source) > _LONGEST:
        raise invalid(f"An expression may have {_LONGEST:,} characters.", "Split the rule, or move data to values.")
    if not source.strip():
        raise invalid("The expression is empty.")
    text = f"({source}\n)"  # In brackets it may be indented and span lines.
    try:
        ast.parse(f"[{source}\n]")  # Or those brackets would mend `1) or (2`.
        tree = ast.parse(text, mode="eval").body
        compose_literals(tree)
        rewriter = Rewriter(text, values)
        if is_test:
            whole = rewriter.test(tree)
            main = f"_evaluate(lambda: {whole.code}, _as_test)"
        else:
            whole = rewriter.value(tree)
            main = f"_evaluate(lambda: {whole.code}, _as_value)"
        main = f"_known.extend(_answers)\n{main}"
        if "output" in rewriter.names:
            main = f"output = output if _json is None else _parse(_json)\n{main}"
        ast.parse(main)
        closure = compile_closures(tree, rewriter, values)
    except SyntaxError as error:
        raise invalid(f"The expression is not valid Python: {error.msg}.") from None
    except (RecursionError, MemoryError, ValueError):
        raise invalid("The expression is nested too deeply, or holds a character that Python refuses.") from None
    sites = tuple(rewriter.sites)
    return Program(rewriter.source_of(tree), is_test, sites, rewriter.names, whole.origins, closure, main)


def _prelude_for(tree: ast.AST) -> list[str]:
    """Only what `tree` needs, because Monty compiles it anew on every call."""
    parts = _prelude()
    needed = set()
    waiting = _names_in(tree)
    while waiting:
        if (name := waiting.pop()) in parts and name not in needed:
            needed.add(name)
            waiting |= parts[name][1]
    return [code for name, (code, _) in parts.items() if name in needed]


@functools.cache
def _prelude() -> dict[str, tuple[str, set[str]]]:
    """For each name that the prelude defines, its code and the names which that uses."""
    parts: dict[str, tuple[str, set[str]]] = {}
    for node in ast.parse(inspect.getsource(prelude)).body:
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
    node.returns = None
    if ast.get_docstring(node):
        del node.body[0]
    return node


def _names_in(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
