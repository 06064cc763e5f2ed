"""A rule's `when`."""

import functools
from collections.abc import Callable

from rulewright.checks.expr.evaluating import why_false
from rulewright.checks.expr.program import compile_expression
from rulewright.core.subject import Subject


@functools.lru_cache(maxsize=1024)
def compile_condition(source: str) -> Callable[[Subject], bool]:
    """A function that decides `source`, once for each subject. Where it cannot, it raises: it never says False."""
    program = compile_expression(source)

    def holds(subject: Subject) -> bool:
        return why_false(program, subject, {}) is None

    return lambda subject: subject.view(holds)
