"""Rewriting an expression so that its numbers are exact, and so that it can say what it compared and what broke.

Each operation becomes `_step(site, lambda operands: operation, operands)`. A site remembers which inputs each operand
was computed from, which is how a missing field of the output is told from a missing key of the context.
"""

import ast
import copy
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from rulewright.checks._expressions.syntax import Comprehension, Narrowing, invalid, is_field, narrowing_of
from rulewright.checks._expressions.vocabulary import ATTRIBUTES, FUNCTIONS, HISTORY, INPUTS, ON_NUMBERS

Origins = frozenset[str]

_WHOLE_INPUTS = (INPUTS | HISTORY) - {"output", "now", "tool"}
_COMPARISONS: dict[type, str] = {
    ast.Eq: "_same(_0, _1)",
    ast.NotEq: "not _same(_0, _1)",
    ast.In: "_among(_0, _1)",
    ast.NotIn: "not _among(_0, _1)",
    ast.Is: "_0 is _1",
    ast.IsNot: "_0 is not _1",
    ast.Lt: "_ordered(_0, _1) < _1",
    ast.LtE: "_ordered(_0, _1) <= _1",
    ast.Gt: "_ordered(_0, _1) > _1",
    ast.GtE: "_ordered(_0, _1) >= _1",
}


class Part(NamedTuple):
    """A part of an expression: its rewritten code, its own words, and the inputs that its value comes from."""

    code: str
    source: str
    origins: Origins


class Site(NamedTuple):
    node: ast.expr
    source: str
    operands: tuple[Part, ...]


class Rewriter:
    def __init__(self, text: str, extra_names: frozenset[str]) -> None:
        self.sites: list[Site] = []
        self.site_of: dict[tuple[ast.AST, Hashable], int] = {}
        """The index of each site, by its node and its role there: step, watch, index, or a link of a comparison."""
        self.narrowings: dict[ast.comprehension, Narrowing] = {}
        self.names: dict[str, frozenset[str] | None] = {}
        self._lines = text.encode().splitlines()
        self._inputs = INPUTS | extra_names
        self._locals: dict[str, Origins] = {}

    def test(self, node: ast.expr) -> Part:
        """Rewrite a part whose truth decides the answer. It notes the values that it looks at."""
        match node:
            case ast.BoolOp(op, values):
                parts = [self.test(value) for value in values]
                word = " and " if isinstance(op, ast.And) else " or "
                return self._part(node, word.join(part.code for part in parts), parts)
            case ast.UnaryOp(ast.Not(), operand):
                return self._part(node, f"not {(part := self.test(operand)).code}", [part])
            case ast.IfExp(test, body, orelse):
                parts = [self.test(test), self.test(body), self.test(orelse)]
                return self._part(node, f"{parts[1].code} if {parts[0].code} else {parts[2].code}", parts)
            case ast.Compare():
                return self._comparison(node, watched=True)
            case ast.Call(ast.Name("all" | "any" as name), [ast.GeneratorExp() | ast.ListComp() as loop], []):
                return self._quantifier(node, name, loop, watched=True)
            case ast.Call():
                return self._call(node, watched=True)
        return self._watched(node, self.value(node))

    def source_of(self, node: ast.expr) -> str:
        if node.lineno == node.end_lineno and node.lineno <= len(self._lines):
            written = self._lines[node.lineno - 1][node.col_offset : node.end_col_offset]
            return written.decode(errors="replace")
        return ast.unparse(node)

    def value(self, node: ast.expr) -> Part:
        match node:
            case ast.Constant(float()):
                return self._part(node, f"Decimal({self.source_of(node).replace('_', '')!r})", [])
            case ast.Name(name):
                return self._name(node, name)
            case ast.Subscript(whole, key):
                return self._subscript(node, whole, key)
            case ast.Attribute(owner, name):
                return self._step(node, f"_0.{_attribute(name)}", [self.value(owner)])
            case ast.Call(ast.Name("all" | "any" as name), [ast.GeneratorExp() | ast.ListComp() as loop], []):
                return self._quantifier(node, name, loop, watched=False)
            case ast.Call():
                return self._call(node, watched=False)
            case ast.Compare():
                return self._comparison(node, watched=False)
            case ast.BinOp(left, op, right):
                a = _number(left, "_0")
                b = _number(right, "_1")
                exact = {ast.Div: f"_divide({a}, {b})", ast.Pow: f"_power({a}, {b})"}.get(type(op))
                operation = exact or ast.unparse(ast.BinOp(ast.Name(a), op, ast.Name(b)))
                return self._step(node, operation, [self.value(left), self.value(right)])
            case ast.UnaryOp(ast.USub(), operand):
                return self._step(node, f"-{_number(operand, '_0')}", [self.value(operand)])
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                return self._comprehension(node)
            case ast.Lambda(arguments, body):
                if arguments.defaults or any(arguments.kw_defaults):
                    raise invalid("A lambda in an expression cannot have default values.")
                outer = dict(self._locals)
                self._bind(arguments, frozenset())
                part = self.value(body)
                self._locals = outer
                return self._part(node, f"lambda {ast.unparse(arguments)}: {part.code}", [part])
            case ast.NamedExpr(target, value):
                self._bind(target, (part := self.value(value)).origins)
                return self._part(node, f"{target.id} := {part.code}", [part])
            case ast.JoinedStr(values):
                parts = [self.value(value) for value in values]
                return self._part(node, f"''.join([{', '.join(part.code for part in parts)}])", parts)
            case ast.FormattedValue(value, conversion, spec):
                shown = {ord("s"): "str(_0)", -1: "_0"}.get(conversion, "repr(_0)")
                specs = [self.value(spec)] if spec else []
                return self._step(node, f"format({shown}{', _1' * len(specs)})", [self.value(value), *specs])
            case ast.Await() | ast.Yield() | ast.YieldFrom():
                raise invalid("An expression cannot use await or yield.")
        return self._around_children(node)

    def _around_children(self, node: ast.expr) -> Part:
        """A part that cannot itself go wrong, such as a list or an `or`."""
        parts: list[Part] = []

        def rewritten(child: object) -> object:
            if isinstance(child, ast.Starred):
                parts.append(self.value(child.value))
                return ast.Starred(ast.Name(parts[-1].code))
            if not isinstance(child, ast.expr):
                return [rewritten(each) for each in child] if isinstance(child, list) else child
            parts.append(self.value(child))
            return ast.Name(parts[-1].code)

        changed = copy.copy(node)
        for name, child in ast.iter_fields(node):
            setattr(changed, name, rewritten(child))
        return self._part(node, ast.unparse(changed), parts)

    def _name(self, node: ast.expr, name: str, key: ast.expr | None = None) -> Part:
        if name in self._locals:
            return Part(name, name, self._locals[name])
        if name in FUNCTIONS:
            return self._part(node, "Decimal" if name == "float" else name, [])
        keys = self.names.get(name, frozenset())
        if keys is not None and isinstance(key, ast.Constant) and isinstance(key.value, str):
            self.names[name] = keys | {key.value}
        else:
            self.names[name] = None
        # Any other name is a fact or a part of the history, or else its scope refuses it.
        code = name if name in self._inputs else f"_ask('name', {name!r})"
        return Part(code, name, frozenset([name]))

    def _is_built_in(self, node: ast.expr, name: str) -> bool:
        return isinstance(node, ast.Name) and node.id == name and name not in self._inputs | self._locals.keys()

    def _holder(self, node: ast.expr, key: ast.expr) -> Part:
        """A value that is only asked for `key`. If it is an input, its other keys need not be sent."""
        return self._name(node, node.id, key) if isinstance(node, ast.Name) else self.value(node)

    def _subscript(self, node: ast.expr, whole: ast.expr, key: ast.expr) -> Part:
        holder = self._holder(whole, key)
        if isinstance(key, ast.Slice):
            bounds = [self.value(each) if each else None for each in (key.lower, key.upper, key.step)]
            code = f"slice({', '.join(bound.code if bound else 'None' for bound in bounds)})"
            index = self._part(key, code, filter(None, bounds))
        else:
            index = self.value(key)
        site = self._site((node, "step"), Site(node, self.source_of(node), (holder, index)))
        code = f"_item({site}, {holder.code}, {index.code})"
        return Part(code, self.source_of(node), holder.origins or index.origins)

    def _call(self, node: ast.Call, *, watched: bool) -> Part:
        operands: list[Part] = []

        def operand(child: ast.expr, part: Part | None = None) -> str:
            part = part or self.value(child)
            operands.append(self._watched(child, part) if watched else part)
            name = f"_{len(operands) - 1}"
            return _number(child, name) if getattr(node.func, "id", None) in ON_NUMBERS else name

        match node.func:
            case ast.Attribute(owner, "get") if node.args:
                function = f"{operand(owner, self._holder(owner, node.args[0]))}.get"
                watched = False
            case ast.Attribute(owner, name):
                function = f"{operand(owner)}.{_attribute(name)}"
            case ast.Name() if self._is_built_in(node.func, "last"):
                if len(node.args) != 1 or isinstance(node.args[0], ast.Starred):
                    raise invalid("last() takes one tool or list of tools.", 'Write last("get_order", order_id=...).')
                self.names["calls"] = None
                function = "_last"
            case _:
                function = self.value(node.func).code
        arguments = [
            f"*{operand(each.value)}" if isinstance(each, ast.Starred) else operand(each) for each in node.args
        ]
        arguments += [f"{f'{each.arg}=' if each.arg else '**'}{operand(each.value)}" for each in node.keywords]
        part = self._step(node, f"{function}({', '.join(arguments)})", operands)
        if function == "_last":
            return part._replace(origins=frozenset(["calls"]))
        return part._replace(origins=operands[0].origins or part.origins) if function == "_0.get" else part

    def _comparison(self, node: ast.Compare, *, watched: bool) -> Part:
        children = [node.left, *node.comparators]
        if isinstance(node.ops[0], ast.In | ast.NotIn) and len(children) == 2:
            parts = [self.value(node.left), self._holder(children[1], node.left)]
        else:
            parts = [self.value(child) for child in children]
        if watched:
            parts = [self._watched(child, part) for child, part in zip(children, parts, strict=True)]
        links = []
        for index, op in enumerate(node.ops):
            left, right = parts[index : index + 2]
            if index:  # The middle of a chain is computed once.
                left = left._replace(code="_right[0]")
            if index < len(node.ops) - 1:
                right = right._replace(code=f"_keep({right.code})")
            links.append(self._step(node, _COMPARISONS[type(op)], [left, right], (node, index)).code)
        return self._part(node, " and ".join(links), parts)

    def _quantifier(self, node: ast.expr, name: str, loop: ast.GeneratorExp | ast.ListComp, *, watched: bool) -> Part:
        """Monty's generators are eager. This stops at the item that decides, so that its values are the ones shown."""
        outer = dict(self._locals)
        clauses, sources = self._clauses(loop, " if _next_item(_loop)")
        item = self.test(loop.elt) if watched else self.value(loop.elt)
        self._locals = outer
        site = None
        if len(loop.generators) == 1:
            counted = self.source_of(loop.generators[0].target)
            if loop.generators[0] not in self.narrowings:  # Among some of the calls, an index would mislead.
                site = self._site((loop, "index"), Site(loop, f"the index of {counted}", ()))
        negation = "not " if name == "all" else ""
        deciders = f"[_loop['deciders'].append(None) {clauses} if {negation}{item.code}]"
        code = f"(lambda _loop: {negation}_close_loop(_loop, {deciders}))(_open_loop({site}))"
        return self._part(node, code, [*sources, item])

    def _comprehension(self, node: Comprehension) -> Part:
        outer = dict(self._locals)
        clauses, sources = self._clauses(node, "")
        items = [
            self.value(each) for each in ([node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt])
        ]
        self._locals = outer
        opening, closing = "{}" if isinstance(node, ast.SetComp | ast.DictComp) else "[]"
        code = f"{opening}{': '.join(item.code for item in items)} {clauses}{closing}"
        return self._part(node, f"iter({code})" if isinstance(node, ast.GeneratorExp) else code, [*sources, *items])

    def _clauses(self, node: Comprehension, guard: str) -> tuple[str, list[Part]]:
        clauses = []
        sources = []
        for each in node.generators:
            source = self.value(each.iter)
            if self._is_built_in(each.iter, "calls") and (narrowing := narrowing_of(each)):
                self.narrowings[each] = narrowing
                source = source._replace(code=f"_ask('calls', {narrowing.tools!r})")
            operation = "_items(_0)" if isinstance(each.iter, ast.Subscript) else "iter(_0)"
            sources.append(self._step(each.iter, operation, [source], (each, "step")))
            self._bind(each.target, sources[-1].origins)
            conditions = "".join(f" if {self.value(condition).code}" for condition in each.ifs)
            clauses.append(f"for {ast.unparse(each.target)} in {sources[-1].code}{guard}{conditions}")
        return " ".join(clauses), sources

    def _bind(self, target: ast.AST, origins: Origins) -> None:
        for node in ast.walk(target):
            if isinstance(node, ast.Name | ast.arg):
                name = node.id if isinstance(node, ast.Name) else node.arg
                is_private = name.startswith("_") and name != "_"
                if is_private or name in ("Decimal", "all", "any", "bool", "format", "iter", "slice"):
                    raise invalid(f'"{name}" cannot be the name of a variable.', "Choose another.")
                self._locals[name] = origins

    def _site(self, role: tuple[ast.AST, Hashable], site: Site) -> int:
        self.site_of[role] = len(self.sites)
        self.sites.append(site)
        return self.site_of[role]

    def _step(
        self, node: ast.expr, operation: str, operands: list[Part], role: tuple[ast.AST, Hashable] | None = None
    ) -> Part:
        site = self._site(role or (node, "step"), Site(node, self.source_of(node), tuple(operands)))
        parameters = ", ".join(f"_{index}" for index in range(len(operands)))
        arguments = "".join(f", {part.code}" for part in operands)
        code = f"_step({site}, lambda {parameters}: {operation}{arguments})"
        return Part(code, self.source_of(node), _origins(operands))

    def _watched(self, node: ast.expr, part: Part) -> Part:
        # A literal is in the expression already, and a whole input is long and may be private.
        if not part.origins or part.source in _WHOLE_INPUTS:
            return part
        site = self._site((node, "watch"), Site(node, part.source, (part,)))
        return part._replace(code=f"_watch({site}, {part.code})")

    def _part(self, node: ast.expr, code: str, parts: Iterable[Part]) -> Part:
        return Part(f"({code})", self.source_of(node), _origins(parts))


def _origins(parts: Iterable[Part]) -> Origins:
    return frozenset(origin for part in parts for origin in part.origins)


def _number(node: ast.expr, operand: str) -> str:
    return f"_not_bool({operand})" if is_field(node) else operand


def _attribute(name: str) -> str:
    if name not in ATTRIBUTES:
        raise invalid(f'No value in an expression has the attribute "{name}".', f'Read a field with ["{name}"].')
    return name
