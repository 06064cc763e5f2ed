"""A rule's `message`: text that quotes expressions in braces."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from rulewright._core import strictjson
from rulewright._core.data import holds_opaque, to_data
from rulewright._core.errors import RulewrightError
from rulewright._core.masking import excerpt
from rulewright._core.subject import Subject
from rulewright.checks._expressions.evaluation import value_of
from rulewright.checks._expressions.expression import Expression, Facts
from rulewright.checks._expressions.program import compile_expression
from rulewright.checks._expressions.syntax import invalid

_LONGEST = 2000
_LONGEST_VALUE = 200
_MOST_QUOTED = 20
_BRACES = re.compile(r"\{\{|\}\}|[{}]")
_NUMBER_FORMAT = re.compile(r":(,?\.\d[f%]|,)$")
_NOT_ONE_LINE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]+")


class Template:
    def __init__(self, source: str, values: dict[str, Any], facts: Facts) -> None:
        if not source.strip() or len(source) > _LONGEST:
            raise invalid(f"A message has from 1 to {_LONGEST:,} characters.")
        self._pieces: list[str | tuple[Expression, str]] = []
        for text, quoted, number_format in _split(source, frozenset(values)):
            self._pieces.append(text)
            if quoted:
                self._pieces.append((Expression(quoted, values, facts, is_test=False), number_format))
        if len(self._pieces) > 2 * _MOST_QUOTED + 1 + len(re.findall(r"\{\{|\}\}", source)):
            raise invalid(f"A message may quote {_MOST_QUOTED} values.")

    @property
    def reads(self) -> frozenset[str]:
        """The inputs that it quotes, itself or through facts."""
        return frozenset().union(*(each[0].reads for each in self._pieces if not isinstance(each, str)))

    def render(self, subject: Subject) -> str | None:
        """None if a value cannot be worked out. The rule has failed already, and nothing here changes that."""
        try:
            return "".join(each if isinstance(each, str) else _quoted(subject, *each) for each in self._pieces)
        except Exception:
            return None


def _split(source: str, values: frozenset[str]) -> Iterator[tuple[str, str, str]]:
    """Each stretch of text, with the expression and the number format that follow it."""
    start = 0
    while brace := _BRACES.search(source, start):
        text = source[start : brace.start()]
        if len(brace[0]) == 2:
            yield text + brace[0][0], "", ""
            start = brace.end()
        elif brace[0] == "{":
            quoted, number_format, start = _expression_at(source, brace.end(), values)
            yield text, quoted, number_format
        else:
            raise invalid('The message has a "}" that closes nothing.', 'Write "}}" for the brace itself.')
    yield source[start:], "", ""


def _expression_at(source: str, start: int, values: frozenset[str]) -> tuple[str, str, int]:
    """An expression may hold braces of its own, so it ends at the first one after which it is whole."""
    refusals = []
    for brace in list(re.finditer("}", source[start:]))[:_MOST_QUOTED]:
        inside = source[start : start + brace.start()]
        number_format = _NUMBER_FORMAT.search(inside)
        quoted = inside[: number_format.start()] if number_format else inside
        try:
            compile_expression(quoted, values, is_test=False)
        except RulewrightError as error:
            refusals.append(error)
        else:
            return quoted, number_format[1] if number_format else "", start + brace.end()
    problem = refusals[0].message if refusals else 'It has no "}".'
    hint = 'Quote a value as {order["total"]} or {amount:.2f}, and write "{{" for the brace itself.'
    raise invalid(f'In the message, at "{source[start - 1 : start + 30]}": {problem}', hint)


def _quoted(subject: Subject, expression: Expression, number_format: str) -> str:
    value = value_of(expression, subject)
    if number_format:
        if type(value) not in (int, Decimal) or abs(Decimal(value).adjusted()) > 100:
            raise TypeError("only a number has a format")
        return format(Decimal(value), number_format)
    data = to_data(value)
    if holds_opaque(data):
        raise LookupError("it was not recorded")
    # An argument must not start a line of its own in the feedback, or in a terminal.
    return excerpt(_NOT_ONE_LINE.sub(" ", data if isinstance(data, str) else strictjson.dump(data)), _LONGEST_VALUE)
