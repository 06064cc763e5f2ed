"""Saying why an expression is false, and whose fault it is when it has no answer."""

import ast
import re
from collections.abc import Sequence
from typing import NamedTuple

from rulewright._core import strictjson
from rulewright._core.finding import Abstain, Finding, Reject
from rulewright._core.masking import excerpt
from rulewright.checks._expressions.expression import Expression
from rulewright.checks._expressions.rewriter import Origins, Part, Site
from rulewright.checks._expressions.vocabulary import JSON_TYPES

Described = tuple[str, str]
"""The type of a value, and the beginning of its text."""
Noted = Sequence[tuple[int | None, Described]]

_LAST_KEY = re.compile(r"""(?:\[|\.get\()["']([\w-]+)["'][\])]$""")
_AGENTS = frozenset(["output", "text"])
_EARLIER = frozenset(["calls", "results"])
_CALLERS = frozenset(["context", "input", "references", "trace"]) | _EARLIER


class ExpressionError(Exception):
    """An expression broke, through no fault of the output."""


class Operand(NamedTuple):
    part: Part
    origins: Origins
    type: str
    shown: str

    @property
    def is_agents(self) -> bool:
        return bool(self.origins & _AGENTS)

    def __str__(self) -> str:
        return f"{_short(self.part.source)} is {self.shown}"


def false_finding(expression: Expression, noted: Noted) -> Finding:
    source = _short(expression.program.source)
    return Finding(f"This must be true: {source}.{_here(_seen(expression, noted))}", label="false")


def fault_of(
    expression: Expression, noted: Noted, index: int, error: str, message: str, described: Sequence[Described]
) -> Exception:
    """`Reject` for a fault of the output, `Abstain` for something that was not given, and otherwise an error."""
    site = expression.program.sites[index]
    operands = [
        Operand(part, expression.traced(part.origins), type.rpartition(".")[2], _shown(part.source, type, text))
        for part, (type, text) in zip(site.operands, described, strict=True)
    ]
    blamed = _whose_fault(site, operands, error, message, _seen(expression, noted))
    return blamed or ExpressionError(f"{_short(site.source)}: {error}: {message}")


def _seen(expression: Expression, noted: Noted) -> list[str]:
    seen = []
    for index, (type, text) in noted:
        if index is None:
            continue
        site = expression.program.sites[index]
        # The agent knows its own reply, and a report should not repeat it.
        if type != "str" or expression.traced(site.operands[0].origins) != {"text"}:
            seen.append(f"{_short(site.source)} is {_shown(site.source, type, text)}")
    return seen


def _whose_fault(site: Site, operands: list[Operand], error: str, message: str, seen: list[str]) -> Exception | None:
    """The output's fault, or something that the caller left out. None if it is neither, or there is no telling."""
    source = _short(site.source)
    if error == "LookupError":
        return Abstain(f"The expression needs {source}, which holds something that was not recorded as data.")
    if isinstance(site.node, ast.Subscript) and error in ("KeyError", "IndexError"):
        holder, key = operands
        which = _here([*seen, key] if key.origins else seen)
        if holder.origins & _CALLERS:
            return Abstain(f"The expression needs {source}, which is missing.{which}")
        if holder.is_agents:
            return Reject(Finding(f"{source} is missing.{which}", "Add it.", label="missing"))
        if key.is_agents:
            return Reject(Finding(f"{key}, which is not in {_short(holder.part.source)}.", label="unknown"))
        return None
    given = [each for each in operands if each.origins and not each.is_agents]
    for each in given:
        if each.type == "NoneType" and each.origins & _CALLERS:
            return Abstain(f"The expression needs {_short(each.part.source)}, which is None.")
    agents = [each for each in operands if each.is_agents]
    earlier = [each for each in operands if each.origins & _EARLIER]
    if earlier and error in ("TypeError", "AttributeError") and not _is_mistyped(agents, earlier):
        return Abstain(f"An earlier call holds a value of the wrong type for {source}.{_here([*seen, *earlier])}")
    if not agents or not _is_bad_data(site, operands, given, error):
        return None
    found = _here([*seen, *agents, *given])
    if error in ("TypeError", "AttributeError"):
        hint = "Send a value of the right type: a number, for one, has no quotes."
        return Reject(Finding(f"A value has the wrong type for {source}.{found}", hint, label="type"))
    cause = f" ({message})" if error == "ValueError" else ""
    return Reject(Finding(f"{source} cannot be worked out{cause}.{found}", label="value"))


def _is_mistyped(agents: list[Operand], earlier: list[Operand]) -> bool:
    """Whether the agent sent something else where an earlier call has a number."""
    numbers = ("int", "Decimal")
    return any(each.type not in numbers for each in agents) and any(each.type in numbers for each in earlier)


def _is_bad_data(site: Site, operands: list[Operand], given: list[Operand], error: str) -> bool:
    if error == "AttributeError":
        node = site.node.func if isinstance(site.node, ast.Call) else site.node
        owners = {each.__name__ for each in JSON_TYPES if hasattr(each, getattr(node, "attr", ""))}
        return bool(owners) and operands[0].is_agents and operands[0].type not in owners
    if error != "TypeError":
        return error.rpartition(".")[2] not in ("NotImplementedError", "RecursionError", "PatternError", "NameError")
    if isinstance(site.node, ast.Compare | ast.BinOp):
        # A limit given as "50", or a time without a zone, is not something that the agent can put right.
        sent = {each.type for each in operands if each.is_agents}
        if any(each.type in ("str", "bool", "list", "dict") for each in given) and sent <= {"int", "Decimal"}:
            return False
        return not sent <= {"date", "datetime", "timedelta"}
    return True


def _here(values: Sequence[object]) -> str:
    return f" Here {'; '.join(dict.fromkeys(map(str, values)))}." if values else ""


def _shown(source: str, type: str, text: str) -> str:
    """A value that the prelude described, spelt more or less as JSON."""
    from rulewright.checks._pii.scan import is_secret_name

    # Only here is it known that a value from a tool's result was read under a name such as "password".
    if type in ("str", "int") and (key := _LAST_KEY.search(source)) and is_secret_name(key[1]):
        text = "*" * len(text)
    if type == "str":
        text = strictjson.dump(text)
    elif type in ("bool", "NoneType"):
        text = text.lower().replace("none", "null")
    else:
        text = re.sub(r"Decimal\('([^']*)'\)", r"\1", text)
    return _short(f"an object with the keys {text}" if type == "dict" else text, 100)


def _short(text: str, longest: int = 200) -> str:
    return excerpt(text, longest)
