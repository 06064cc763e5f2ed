"""Compiling an expression to closures that run in this process, on the operations of a fixed table.

Variables and sites are those of the rewriter, so a failure reads the same from either back end.
"""

import ast
from collections.abc import Callable, Hashable, Iterator, Sequence
from datetime import UTC
from decimal import Decimal
from typing import Any

from rulewright.checks._expressions import operations, steps
from rulewright.checks._expressions.meter import Closure, Handover, Unrolled
from rulewright.checks._expressions.operations import Operation
from rulewright.checks._expressions.rewriter import Rewriter
from rulewright.checks._expressions.sieve import Match
from rulewright.checks._expressions.steps import LoopClause
from rulewright.checks._expressions.syntax import Comprehension, assigns, conjuncts, is_field, leading_matches, names_in
from rulewright.checks._expressions.vocabulary import FUNCTIONS, INPUTS, ON_NUMBERS

_LONGEST_FREE_KEY = 64


def compile_closures(tree: ast.expr, rewriter: Rewriter, values: frozenset[str]) -> Closure | None:
    """None if the expression uses anything that only Monty supports."""
    try:
        return _Compiler(rewriter, INPUTS | values).compile(tree)
    except Handover:
        return None


class _Compiler:
    def __init__(self, rewriter: Rewriter, inputs: frozenset[str]) -> None:
        self._rewriter = rewriter
        self._inputs = inputs
        self._variables: dict[str, int] = {}
        self._slots = 0
        self._compiled: dict[ast.expr, Closure] = {}

    def compile(self, node: ast.expr, *, consumed: bool = False) -> Closure:
        """`consumed` says that only its items will be read, so it may be a generator or the like."""
        # A loop also looks ahead at what it compares with. Compiled anew, nested loops would take exponential time.
        if node not in self._compiled:
            closure = self._unwatched(node, consumed)
            site = self._rewriter.site_of.get((node, "watch"))
            self._compiled[node] = closure if site is None else steps.watched(site, closure)
        return self._compiled[node]

    def _unwatched(self, node: ast.expr, consumed: bool) -> Closure:
        match node:
            case ast.Constant(float()):
                return steps.constant(Decimal(self._rewriter.source_of(node).replace("_", "")))
            case ast.Constant(str() | int() | None as value):
                return steps.constant(value)
            case ast.Name(name):
                return self._name(name)
            case ast.Subscript(whole, ast.Slice(lower, upper, step)):
                bounds = [self.compile(each or ast.Constant(None)) for each in (lower, upper, step)]
                return steps.sliced(self.compile(whole), bounds)
            case ast.Subscript(whole, ast.Constant(str(name))) if len(name) <= _LONGEST_FREE_KEY:
                return steps.field(self._site(node), self.compile(whole), name)
            case ast.Subscript(whole, key):
                return steps.item(self._site(node), self.compile(whole), self.compile(key))
            case ast.Attribute(ast.Name("timezone"), "utc") if "timezone" not in self._variables:
                return steps.constant(UTC)
            case ast.Attribute(owner, name) if name in operations.ATTRIBUTES:
                return steps.step(self._site(node), operations.ATTRIBUTES[name], [self.compile(owner)])
            case ast.Call():
                return self._call(node, consumed)
            case ast.Compare():
                return self._comparison(node)
            case ast.BinOp(left, op, right) if type(op) in operations.ARITHMETIC:
                return self._on_numbers(node, operations.ARITHMETIC[type(op)], [left, right])
            case ast.UnaryOp(ast.USub(), operand):
                return self._on_numbers(node, operations.ARITHMETIC[ast.USub], [operand])
            case ast.UnaryOp(ast.Not(), operand):
                negated = self.compile(operand)
                return lambda meter: not negated(meter)
            case ast.BoolOp(op, values):
                return steps.short_circuit(isinstance(op, ast.Or), self._each(values))
            case ast.IfExp(test, body, orelse):
                condition, if_true, if_false = self._each([test, body, orelse])
                return lambda meter: if_true(meter) if condition(meter) else if_false(meter)
            case ast.NamedExpr(target, value) if not self._is_taken(target.id):
                assigned = self.compile(value)
                return steps.assignment(self._bind(target.id), assigned)
            case ast.List(items) | ast.Tuple(items) | ast.Set(items):
                return steps.collected(_COLLECTIONS[type(node)], steps.listed(self._each(items)))
            case ast.Dict(keys, values) if None not in keys:
                pairs = [steps.listed(self._each([key, value])) for key, value in zip(keys, values, strict=True) if key]
                return steps.collected(steps.make_dict, steps.listed(pairs))
            case ast.ListComp() | ast.SetComp() | ast.DictComp():
                return steps.collected(_COLLECTIONS[type(node)], steps.comprehension(*self._loop(node)))
            case ast.GeneratorExp() if consumed:
                return steps.collected(_COLLECTIONS[type(node)], steps.comprehension(*self._loop(node)))
        raise Handover

    def _each(self, nodes: Sequence[ast.expr]) -> list[Closure]:
        return [self.compile(each) for each in nodes]

    def _site(self, node: ast.AST, role: Hashable = "step") -> int:
        return self._rewriter.site_of[node, role]

    def _is_taken(self, name: str) -> bool:
        return name in self._variables or name in self._rewriter.names or name in FUNCTIONS or name == "last"

    def _bind(self, name: str) -> int:
        self._slots += 1
        self._variables[name] = self._slots
        return self._slots

    def _name(self, name: str) -> Closure:
        if name in self._variables:
            return steps.variable(self._variables[name])
        if name in FUNCTIONS:
            raise Handover
        if name in self._inputs:
            return lambda meter: meter.inputs[name]
        return lambda meter: meter.source.name(name)

    def _on_numbers(self, node: ast.expr, operation: Operation, operands: Sequence[ast.expr]) -> Closure:
        fields = [index for index, each in enumerate(operands) if is_field(each)]
        return steps.step(self._site(node), steps.refusing_bools(operation, fields), self._each(operands))

    def _comparison(self, node: ast.Compare) -> Closure:
        operands = [self.compile(node.left)]
        links = []
        for index, (op, right) in enumerate(zip(node.ops, node.comparators, strict=True)):
            is_singleton = isinstance(right, ast.Constant) and type(right.value) in (bool, type(None))
            if isinstance(op, ast.Is | ast.IsNot) and not is_singleton:
                raise Handover
            is_searched = isinstance(op, ast.In | ast.NotIn) and len(node.ops) == 1
            operands.append(self.compile(right, consumed=is_searched))
            links.append((self._site(node, index), operations.COMPARISONS[type(op)]))
        return steps.chain(links, operands)

    def _call(self, node: ast.Call, consumed: bool) -> Closure:
        match node:
            case ast.Call(ast.Name(name)) if name in self._variables or name in self._inputs:
                raise Handover
            case ast.Call(ast.Name("all" | "any" as name), [ast.GeneratorExp() | ast.ListComp() as loop], []):
                site = self._rewriter.site_of.get((loop, "index"))
                return steps.quantifier(name == "any", site, *self._loop(loop, seeks=name == "any"))
            case ast.Call(ast.Name("sum"), [ast.GeneratorExp() as loop], []) if self._is_running_total(loop):
                return steps.running_total(*self._loop(loop))
            case ast.Call(ast.Name("len"), [ast.ListComp() as loop], []) if self._is_running_total(loop):
                clauses, element = self._loop(loop)
                return steps.running_total(clauses, steps.counted(element))
            case ast.Call(ast.Name("isinstance"), [value, kinds], []):
                return self._instance_test(value, kinds)
            case ast.Call(ast.Name("next"), [first, *_]) if not isinstance(first, ast.GeneratorExp):
                raise Handover
            case ast.Call(ast.Name(name)) if name in operations.FUNCTIONS:
                operation, counts = operations.FUNCTIONS[name]
                operands = []
            case ast.Call(ast.Attribute(owner, name), _, []) if name in operations.METHODS:
                operation, counts = operations.METHODS[name]
                operands = [self.compile(owner)]
            case _:
                raise Handover
        if len(node.args) not in counts or (name in operations.UNROLLING and not consumed):
            raise Handover
        for index, each in enumerate(node.args):
            reads_items = name in operations.CONSUMING and (len(node.args) == 1 or name == "zip")
            operands.append(self.compile(each, consumed=reads_items or (index == 0 and name in ("next", "sum"))))
        operands += [self._keyword(name, each) for each in node.keywords]
        if node.keywords:
            operation = steps.with_keywords(operation, [str(each.arg) for each in node.keywords])
        if name in ON_NUMBERS:
            given = [*node.args, *(each.value for each in node.keywords)]
            operation = steps.refusing_bools(operation, [index for index, each in enumerate(given) if is_field(each)])
        return steps.step(self._site(node), operation, operands)

    def _keyword(self, function: str, keyword: ast.keyword) -> Closure:
        if function == "last" and keyword.arg:
            return self.compile(keyword.value)
        if keyword.arg not in operations.KEYWORDS.get(function, ()):
            raise Handover
        if keyword.arg != "key":
            return self.compile(keyword.value)
        match keyword.value:
            case ast.Lambda(ast.arguments([], [parameter], None, [], [], None, []), body) if not assigns(body):
                outer = dict(self._variables)
                slot = self._bind(parameter.arg)
                function_of_item = steps.key_function(slot, _size(body), self.compile(body))
                self._variables = outer
                return function_of_item
        raise Handover

    def _instance_test(self, value: ast.expr, kinds: ast.expr) -> Closure:
        names = [getattr(each, "id", "") for each in (kinds.elts if isinstance(kinds, ast.Tuple) else [kinds])]
        if not all(name in operations.TYPES and name not in self._variables for name in names):
            raise Handover
        types = tuple(operations.TYPES[name] for name in names)
        tested = self.compile(value)
        return lambda meter: isinstance(tested(meter), types)

    def _loop(self, node: Comprehension, *, seeks: bool = False) -> tuple[list[LoopClause], Closure]:
        """`seeks` says that an item whose element is false counts for nothing, as in `any`."""
        outer = dict(self._variables)
        clauses = [self._clause(each, self._matches(node, seeks), _size(node)) for each in node.generators]
        if isinstance(node, ast.DictComp):
            element = steps.listed(self._each([node.key, node.value]))
        else:
            element = self.compile(node.elt)
        self._variables = outer
        return clauses, element

    def _matches(self, node: Comprehension, seeks: bool) -> list[Match]:
        if len(node.generators) > 1 or assigns(node):
            return []
        sought = [node.elt] if seeks and not isinstance(node, ast.DictComp) else []
        found = leading_matches(node.generators[0].target, [*node.generators[0].ifs, *sought])
        return [Match(keys, self.compile(wanted)) for keys, wanted in found]

    def _clause(self, node: ast.comprehension, matches: list[Match], cost: int) -> LoopClause:
        selection = None
        if narrowing := self._rewriter.narrowings.get(node):
            equals = None if narrowing.equals is None else self.compile(narrowing.equals)
            selection = steps.selected_calls(narrowing.tools, narrowing.argument, equals)
            items = steps.entries_of(selection)
        else:
            source = self.compile(node.iter, consumed=True)
            items = steps.items_of(self._site(node), source, refuses_text=isinstance(node.iter, ast.Subscript))
        targets = node.target.elts if isinstance(node.target, ast.Tuple) else [node.target]
        if node.is_async or not all(isinstance(each, ast.Name) for each in targets):
            raise Handover
        slots = [self._bind(getattr(each, "id", "")) for each in targets]
        target = slots if isinstance(node.target, ast.Tuple) else slots[0]
        return LoopClause(items, selection, target, self._each(node.ifs), matches, cost)

    def _is_running_total(self, loop: ast.GeneratorExp | ast.ListComp) -> bool:
        """Whether it adds up earlier calls, and each call's share is the same whoever asks."""
        clause = loop.generators[0]
        narrowing = self._rewriter.narrowings.get(clause)
        if narrowing is None or len(loop.generators) > 1 or assigns(loop):
            return False
        if (loop, "watch") in self._rewriter.site_of:  # A failure would show its items.
            return False
        parts = [loop.elt, *_without(narrowing.equals, clause.ifs)]
        read = {name for part in parts for name in names_in(part)}
        own = {each.id for each in ast.walk(loop) if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}
        fixed = (FUNCTIONS | own) - self._variables.keys() - self._rewriter.names.keys()
        return read <= fixed


def _without(operand: ast.expr | None, conditions: list[ast.expr]) -> Iterator[ast.expr]:
    for each in conjuncts(conditions):
        if operand is None or operand not in ast.iter_child_nodes(each):
            yield each


def _size(node: ast.AST) -> int:
    return sum(isinstance(each, ast.expr) for each in ast.walk(node))


_COLLECTIONS: dict[type, Callable[..., Any]] = {
    ast.List: lambda meter, items: items,
    ast.ListComp: lambda meter, items: items,
    ast.Tuple: lambda meter, items: tuple(items),
    ast.GeneratorExp: lambda meter, items: Unrolled(items),
    ast.Set: operations.make_set,
    ast.SetComp: operations.make_set,
    ast.DictComp: steps.make_dict,
}
