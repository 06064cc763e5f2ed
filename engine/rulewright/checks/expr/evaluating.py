"""Running an expression on a subject, and saying whose fault it is when there is no answer."""

import ast
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from rulewright.checks.expr.program import Program
from rulewright.checks.expr.rewriting import Part, Site
from rulewright.checks.expr.vocabulary import JSON_TYPES
from rulewright.core import strictjson
from rulewright.core.data import NotData, to_data
from rulewright.core.finding import Abstain, Finding, Reject
from rulewright.core.subject import Subject
from rulewright.core.values import plain
from rulewright.sandboxes.isolated.interpreter import IsolationError, run_isolated

_AGENTS = frozenset(["output", "text"])
_CALLERS = frozenset(["context", "input", "references", "trace"])


class Operand(NamedTuple):
    part: Part
    type: str
    shown: str

    @property
    def is_agents(self) -> bool:
        return bool(self.part.origins & _AGENTS)

    def __str__(self) -> str:
        return f"{_short(self.part.source)} is {self.shown}"


def why_false(program: Program, subject: Subject, values: Mapping[str, Any]) -> Finding | None:
    """None if the expression is true. Raises `Reject` for a fault of the output, `Abstain` for a missing input."""
    inputs = {name: values[name] for name in program.names if name in values}
    for name, keys in program.names.items():
        if name == "output":
            # Monty parses JSON faster, and in less memory, than it takes in objects.
            inputs |= {name: subject.json, "_json": None} if isinstance(subject.json, str) else _unparsed(subject)
        elif name not in values:
            inputs[name] = subject.view(_input, name, keys)
    answer, noted, fault = run_isolated(program.code, inputs, subject.now)
    if answer == ("bool", "True"):
        return None
    seen = [
        f"{_short(program.sites[site].source)} is {_shown(type, text)}"
        for site, (type, text) in noted
        if site is not None and not (type == "str" and _is_from_text(program.sites[site]))
    ]
    if answer == ("bool", "False"):
        return Finding(f"This must be true: {_short(program.source)}.{_here(seen)}", label="false")
    if answer:
        raise TypeError(f"an expression must give True or False, not {answer[0]}; compare it, or wrap it in bool()")
    index, error, message, described = fault
    site = program.sites[index]
    operands = [
        Operand(part, type.rpartition(".")[2], _shown(type, text))
        for part, (type, text) in zip(site.operands, described, strict=True)
    ]
    raise _blame(site, operands, error, message, seen) or IsolationError(f"{_short(site.source)}: {error}: {message}")


def _is_from_text(site: Site) -> bool:
    """The agent knows its own reply, and a report should not repeat it."""
    return site.operands[0].origins == {"text"}


def _unparsed(subject: Subject) -> dict[str, Any]:
    return {"output": None, "_json": subject.text}


def _input(subject: Subject, name: str, keys: frozenset[str] | None) -> Any:
    if name == "trace":
        if subject.trace is None:
            raise Abstain("The expression reads the trace, and there is none. Pass one with trace=.")
        value = subject.trace.to_dict() | {"tool_calls": plain(subject.trace.tool_calls)}
    else:
        value = getattr(subject, name)
    if name == "input" and value is None:
        raise Abstain("The expression reads the input, and there is none. Pass one with input=.")
    if keys is not None and isinstance(value, Mapping):
        value = {key: value[key] for key in keys if key in value}
    if name == "references":
        value = {id: reference.data for id, reference in value.items()}
    try:
        return to_data(value, "exact")
    except NotData as unfit:
        raise Abstain(f"What the expression reads of the {name} holds {unfit.what}.") from None


def _blame(site: Site, operands: list[Operand], error: str, message: str, seen: list[str]) -> Exception | None:
    """The output's fault, or something that the caller left out. None if it is neither, or there is no telling."""
    source = _short(site.source)
    if isinstance(site.node, ast.Subscript) and error in ("KeyError", "IndexError"):
        holder, key = operands
        which = _here([*seen, key] if key.part.origins else seen)
        if holder.part.origins & _CALLERS:
            return Abstain(f"The expression needs {source}, which is missing.{which}")
        if holder.is_agents:
            return Reject(Finding(f"{source} is missing.{which}", "Add it.", label="missing"))
        if key.is_agents:
            return Reject(Finding(f"{key}, which is not in {_short(holder.part.source)}.", label="unknown"))
        return None
    given = [each for each in operands if each.part.origins and not each.is_agents]
    for each in given:
        if each.type == "NoneType" and each.part.origins & _CALLERS:
            return Abstain(f"The expression needs {_short(each.part.source)}, which is None.")
    agents = [each for each in operands if each.is_agents]
    if not agents or not _is_bad_data(site, operands, given, error):
        return None
    found = _here([*seen, *agents, *given])
    if error in ("TypeError", "AttributeError"):
        hint = "Send a value of the right type: a number, for one, has no quotes."
        return Reject(Finding(f"A value has the wrong type for {source}.{found}", hint, label="type"))
    cause = f" ({message})" if error == "ValueError" else ""
    return Reject(Finding(f"{source} cannot be worked out{cause}.{found}", label="value"))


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


def _shown(type: str, text: str) -> str:
    """A value that the prelude described, spelt more or less as JSON."""
    if type == "str":
        text = strictjson.dump(text)
    elif type in ("bool", "NoneType"):
        text = text.lower().replace("none", "null")
    else:
        text = re.sub(r"Decimal\('([^']*)'\)", r"\1", text)
    return _short(f"an object with the keys {text}" if type == "dict" else text, 100)


def _short(text: str, longest: int = 200) -> str:
    return text if len(text) <= longest else f"{text[: longest - 3]}..."
