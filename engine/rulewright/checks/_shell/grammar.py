"""Arranging the simple commands of a script in a tree, with tree-sitter-bash."""

import functools
import importlib.util
from importlib.machinery import PathFinder
from typing import TYPE_CHECKING, Any

from rulewright.checks._shell.syntax import (
    NOTHING,
    Choice,
    Command,
    ForLoop,
    Function,
    Node,
    Parameter,
    Pipeline,
    Redirect,
    Redirected,
    Series,
    Subshell,
    UnreadableScript,
    WhileLoop,
    Word,
    bare_text,
)

if TYPE_CHECKING:
    import tree_sitter

_INVALID = "The command is not valid Bash: a keyword, bracket or operator is missing or out of place."
_TESTS = ("[", "[[", "test", "false", "grep", "command", "which")


class Outline:
    """A script's keywords and operators, with a letter in place of each simple command."""

    def __init__(self) -> None:
        self.tokens: list[str] = []
        self.last = ""
        self.commands: dict[int, Command] = {}
        """What each token stands for, by the offset at which it starts."""
        self.redirects: dict[int, list[Redirect]] = {}
        """The redirections of each compound command, by the offset at which it ends."""
        self._offset = 0

    def add(self, token: str, command: Command | None = None) -> None:
        if command is not None:
            self.commands[self._offset] = command
        self.tokens.append(token)
        self.last = token
        self._offset += len(token) + 1

    def close(self, token: str, redirects: list[Redirect]) -> None:
        self.add(token)
        self.redirects[self._offset - 1] = redirects


def arrange(outline: Outline) -> Node:
    if outline.tokens in ([], ["c"], ["c", ";"]):
        return outline.commands.get(0, NOTHING)
    import tree_sitter

    root = tree_sitter.Parser(_language()).parse(" ".join(outline.tokens).encode()).root_node
    if root.has_error:
        raise UnreadableScript(_INVALID)
    builder = _Builder(outline)
    tree = builder.series(root.children)
    if outline.commands or outline.redirects:  # Whatever the tree left out would go unchecked.
        raise UnreadableScript(_INVALID)
    return tree


@functools.cache
def _language() -> "tree_sitter.Language":
    import tree_sitter

    return tree_sitter.Language(_binding().language())


def _binding() -> Any:
    """The grammar's compiled module. The package around it loads as slowly as all of the shell rules, for nothing."""
    package = importlib.util.find_spec("tree_sitter_bash")
    folders = package.submodule_search_locations if package else None
    spec = PathFinder.find_spec("tree_sitter_bash._binding", folders) if folders else None
    if spec is None or spec.loader is None:
        return importlib.import_module("tree_sitter_bash")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


class _Builder:
    def __init__(self, outline: Outline) -> None:
        self._outline = outline

    def series(self, nodes: "list[tree_sitter.Node]") -> Node:
        steps: list[Node] = []
        for node in nodes:
            if node.is_named:
                steps.append(self._statement(node))
            elif node.type == "&" and steps:
                steps[-1] = Subshell(steps[-1])
        if len(steps) == 1:
            return steps[0]
        return Series(steps)

    def _command(self, node: "tree_sitter.Node") -> Command:
        if node.start_byte not in self._outline.commands:
            raise UnreadableScript(_INVALID)
        return self._outline.commands.pop(node.start_byte)

    def _statement(self, node: "tree_sitter.Node") -> Node:
        kind = node.type
        if kind == "command" and node.child_count == 1:
            return self._command(node)
        if kind == "list":
            return self._list(node)
        if kind == "pipeline":
            return Pipeline([self._statement(stage) for stage in node.named_children])
        if kind == "function_definition":
            return Function(bare_text(self._command(node).words[0]), self._statement(node.children[-1]))
        redirects = self._outline.redirects.pop(node.end_byte, None)
        body = self._compound(node)
        if redirects:
            return Redirected(body, redirects)
        return body

    def _compound(self, node: "tree_sitter.Node") -> Node:
        children = node.children
        match node.type:
            case "subshell":
                return Subshell(self.series(children))
            case "compound_statement" | "do_group":
                return self.series(children)
            case "while_statement":
                return WhileLoop(self.series(children))
            case "for_statement":
                variable, *rest = self._command(node).words
                arguments: Word = (Parameter("@", True),)
                items = rest[1:] if rest else [arguments]
                return ForLoop(bare_text(variable), items, self._statement(children[-1]))
            case "if_statement":
                return self._conditional(children)
            case "case_statement":
                arms = [self._case_arm(child) for child in children if child.type == "case_item"]
                return Series([self._command(node), Choice([*arms, NOTHING])])
        raise UnreadableScript(_INVALID)

    def _case_arm(self, item: "tree_sitter.Node") -> Node:
        return Series([self._command(item), self.series(item.children[1:])])

    def _conditional(self, children: "list[tree_sitter.Node]") -> Node:
        clauses = [children, *(child.children for child in children if child.type == "elif_clause")]
        otherwise: Node = NOTHING
        if children[-2].type == "else_clause":
            otherwise = self.series(children[-2].children)
        for clause in reversed(clauses):
            own = [child for child in clause if child.type not in ("elif_clause", "else_clause")]
            then = [child.type for child in own].index("then")
            otherwise = Series([self.series(own[:then]), Choice([self.series(own[then:]), otherwise])], "&&")
        return otherwise

    def _list(self, node: "tree_sitter.Node") -> Node:
        """A command before `&&` is taken to succeed, unless it is a test. What follows `||` may or may not run."""
        links = []
        while node.type == "list":
            node, operator, right = node.children
            links.append((operator.type, right))
        whole = Series([self._statement(node)], "&&")
        tail = whole.steps
        for operator_type, right in reversed(links):
            step = self._statement(right)
            if operator_type == "||":
                whole = Series([whole, Choice([step, NOTHING])], "||")
                tail = whole.steps
            elif _is_test(tail[-1]):
                guarded = Series([step], "&&")
                tail.append(Choice([guarded, NOTHING]))
                tail = guarded.steps
            else:
                tail.append(step)
        return whole


def _is_test(node: Node) -> bool:
    return isinstance(node, Command) and bool(node.words) and bare_text(node.words[0]) in _TESTS
