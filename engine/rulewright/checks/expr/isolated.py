"""A check from a pack's own Python file, which runs in Monty."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import msgspec

from rulewright.core.check import Check
from rulewright.core.data import NotData, to_data
from rulewright.core.errors import RulewrightError
from rulewright.core.finding import Finding, Reject
from rulewright.core.parameters import Count, Text, bad_parameter
from rulewright.core.subject import Subject
from rulewright.sandboxes.isolated.interpreter import run_isolated

# It goes after the author's code, so that errors give the author's line numbers.
_DRIVER = """

def _rulewright_main(subject, params, unparsed):
    import json
    from decimal import Decimal

    def number(literal):
        is_short = len(literal) < 16 and "e" not in literal.lower()
        return float(literal) if is_short or Decimal(repr(float(literal))) == Decimal(literal) else Decimal(literal)

    if unparsed:
        subject["json"] = json.loads(subject["text"], parse_float=number)
    return check(subject, params)

_rulewright_main(*_rulewright_arguments)
"""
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

    def run(self, subject: Subject) -> Iterator[Finding]:
        seen, unparsed = subject.view(_as_dict)
        inputs = {"_rulewright_arguments": (seen, self._params, unparsed)}
        answer = run_isolated(self.source + _DRIVER, inputs, subject.now)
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
