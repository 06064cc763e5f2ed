"""A rule's `when`."""

import functools
from collections.abc import Callable

from rulewright._core.context import is_given
from rulewright._core.subject import Subject
from rulewright._core.trace import Step
from rulewright.checks._expressions.evaluation import why_false
from rulewright.checks._expressions.expression import NO_FACTS, Expression, Facts


def _calls(subject: Subject) -> list[Step]:
    return subject.trace.tool_calls if subject.trace else []


def _has_source(subject: Subject) -> bool:
    return bool(subject.evidence) or any(is_given(call.result) for call in _calls(subject))


# Whether something was given at all. An expression cannot ask that, since reading what is missing abstains.
_NAMED: dict[str, Callable[[Subject], bool]] = {
    "has_input": lambda subject: is_given(subject.input),
    "has_context": lambda subject: any(map(is_given, subject.context.values())),
    "has_source": _has_source,
    "has_tool_calls": lambda subject: subject.call is not None or bool(_calls(subject)),
    "has_tool_timings": lambda subject: any(call.start is not None for call in _calls(subject)),
}


def condition_reads(source: str, facts: Facts | None) -> frozenset[str]:
    """The inputs that it needs. A named condition stands for itself."""
    if source.strip() in _NAMED:
        return frozenset([source.strip()])
    return Expression(source, {}, facts or NO_FACTS).reads


@functools.lru_cache(maxsize=1024)
def compile_condition(source: str, facts: Facts | None = None) -> Callable[[Subject], bool]:
    """A function that decides `source`, once for each subject. Where it cannot, it raises: it never says False."""
    if named := _NAMED.get(source.strip()):
        return named
    expression = Expression(source, {}, facts or NO_FACTS)

    def holds(subject: Subject) -> bool:
        return why_false(expression, subject) is None

    return lambda subject: subject.view(holds)
