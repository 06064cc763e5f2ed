"""A check from a pack's own Python file, which runs in Monty."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, ClassVar

import msgspec

from rulewright._core.check import Check
from rulewright._core.data import NotData, holds_opaque, to_data
from rulewright._core.errors import RulewrightError
from rulewright._core.finding import Abstain, Finding, Reject
from rulewright._core.parameters import Count, Text, bad_parameter
from rulewright._core.subject import Subject
from rulewright.checks._expressions import ledger, prelude
from rulewright.checks._expressions.evaluation import last_result, run_answering
from rulewright.checks._expressions.exact import to_exact
from rulewright.checks._expressions.inputs import read_input

# It goes after the author's code, so that errors give the author's line numbers.
_DRIVER = """

_rulewright_stops = []

def _rulewright_stop(kind, detail):
    # The list decides, so code that catches the exception cannot go on to pass.
    _rulewright_stops.append((kind, detail))
    raise KeyError(kind)

def _rulewright_abstain(reason):
    _rulewright_stop("abstain", str(reason))

def _rulewright_last(*tools, **arguments):
    question = (list(tools[0]) if isinstance(tools[0], (list, tuple)) else list(tools), arguments)
    for asked, answer in _answers:
        if asked == question:
            return answer
    _rulewright_stop("question", question)

def _rulewright_main(subject, params, unparsed):
    import json
    from decimal import Decimal

    def number(literal):
        is_short = len(literal) < 16 and "e" not in literal.lower()
        return float(literal) if is_short or Decimal(repr(float(literal))) == Decimal(literal) else Decimal(literal)

    if unparsed:
        subject["json"] = json.loads(subject["text"], parse_float=number)
    crash = None
    try:
        findings = check(subject, params)
    except Exception as error:
        crash = error
    if crash is not None and not _rulewright_stops:
        check(subject, params)  # Monty forgets the line of an exception that was caught, so let it happen again.
        raise crash
    return _rulewright_stops[0] if _rulewright_stops else ("value", findings)

"""
_HELPERS = ("abstain", "last")
_HISTORY = frozenset(["calls", "tool", "trace"])
_MOST_FINDINGS = 1000
_LONGEST_MESSAGE = 2000


class _Reported(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    message: Text
    hint: str | None = None
    span: tuple[Count, Count] | None = None


@dataclass(frozen=True, kw_only=True)
class IsolatedCheck(Check):
    """Run `check(subject, params)` from `source`. `name` is the kind that its pack gives it."""

    kind: ClassVar[str] = "isolated"
    name: str
    source: str = field(repr=False)
    params: dict[str, Any] = field(default_factory=dict)

    def validate(self) -> None:
        try:
            body = ast.parse(self.source).body
        except SyntaxError as error:
            raise self._invalid(f"is not valid Python: {error.msg} (line {error.lineno})") from None
        except (RecursionError, MemoryError, ValueError):
            raise self._invalid("is nested too deeply, or holds a character that Python refuses") from None
        if not any(isinstance(node, ast.FunctionDef) and node.name == "check" for node in body):
            raise self._invalid("defines no check", "Write def check(subject, params): and return a list of dicts.")

    @cached_property
    def _params(self) -> Any:
        try:
            return to_data(self.params, "python")
        except NotData as unfit:
            raise bad_parameter(f"A parameter of {self.name} holds {unfit.what}.") from None

    @cached_property
    def _code(self) -> str:
        """The author's code, and the helpers whose names it does not use for something of its own."""
        own = {name for statement in ast.parse(self.source).body for name in _defined_by(statement)}
        helpers = "".join(f"{name} = _rulewright_{name}\n" for name in _HELPERS if name not in own)
        return f"{self.source}{_DRIVER}{helpers}_rulewright_main(*_rulewright_arguments)\n"

    @cached_property
    def _history_keys(self) -> frozenset[str]:
        """The history can be long or unreadable, so only code that names a part of it is sent that part."""
        nodes = list(ast.walk(ast.parse(self.source)))
        parameters = {node.arg for node in nodes if isinstance(node, ast.arg)}
        keys = set()
        for node in nodes:
            match node:
                case ast.Subscript(ast.Name(holder), ast.Constant(key)) | ast.Call(
                    ast.Attribute(ast.Name(holder), "get"), [ast.Constant(key), *_]
                ) if holder in parameters and holder != "params":
                    keys.add(key)
        return _HISTORY & keys

    def run(self, subject: Subject) -> Iterator[Finding]:
        seen, unparsed = subject.view(_as_dict)
        seen = seen | {key: subject.view(_history, key) for key in self._history_keys}
        inputs = {"_rulewright_arguments": (seen, self._params, unparsed)}
        kind, answer = run_answering(self._code, inputs, subject, partial(_last, subject))
        if kind == "abstain":
            raise Abstain(str(answer)[:_LONGEST_MESSAGE])
        if not isinstance(answer, list):
            raise TypeError(f"{self.name} must return a list of dicts, not {type(answer).__name__}")
        try:
            reports = msgspec.convert(answer, list[_Reported])
        except msgspec.ValidationError as error:
            raise TypeError(f"{self.name} must return dicts of message, hint and span. {error}") from None
        for each in reports[:_MOST_FINDINGS]:
            if each.span and not each.span[0] <= each.span[1] <= len(subject.text):
                raise ValueError(f"{self.name} returned a span that is not inside the text")
            yield Finding(each.message[:_LONGEST_MESSAGE], each.hint and each.hint[:_LONGEST_MESSAGE], span=each.span)

    def _invalid(self, problem: str, hint: str | None = None) -> RulewrightError:
        return RulewrightError(f"The code of {self.name} {problem}.", code="isolated.invalid", hint=hint)


def _as_dict(subject: Subject) -> tuple[dict[str, Any], bool]:
    """The subject for isolated code, and whether its `json` is still to be parsed from its `text`."""
    context: dict[str, Any] = {}
    for key, value in subject.context.items():
        with suppress(NotData):  # A connection that other rules use must not break this one.
            context |= to_data({key: value}, "python")
    seen = {"text": subject.text, "json": None, "input": to_data(subject.input, "python"), "context": context}
    try:
        return (seen | {"json": subject.json}, False) if isinstance(subject.json, str) else (seen, True)
    except Reject:
        return seen, False


def _history(subject: Subject, key: str) -> Any:
    if key == "tool":
        return subject.call.step.name if subject.call else None
    if key == "trace":
        return to_data(read_input(subject, "trace", None), "record")
    listing = ledger.earlier_calls(ledger.viewpoint(subject), None)
    calls = []
    for place, entry in zip(listing.places, listing.entries, strict=True):
        if not holds_opaque(entry):
            calls.append(entry)
        elif entry["error"]:
            calls.append(entry | {"arguments": None, "result": None})
        else:
            raise Abstain(f"The call of {entry['name']} at step {place} was not recorded in full.")
    return to_data(calls, "record")


def _last(subject: Subject, tools: list[Any], arguments: dict[str, Any]) -> Any:
    place, result = last_result(subject, prelude._tool_names([tools]), to_exact(arguments))
    if holds_opaque(result):
        raise Abstain(f"The result at step {place} was not recorded in full.")
    return to_data(result, "record")


def _defined_by(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    nodes = ast.walk(statement)
    return {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
