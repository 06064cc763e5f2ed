"""Where a query's bind values come from: the context, or for a tool's argument, the call."""

from collections.abc import Iterator, Mapping
from typing import Any

from rulewright._core.finding import Abstain
from rulewright._core.subject import Subject
from rulewright.checks._sql.parser import Statement
from rulewright.checks._sql.placeholders import PARAMETERS, values_of

_ARGUMENT_NAMES = (PARAMETERS, "params")


def bind_values(statement: Statement, subject: Subject) -> list[Any]:
    """The value of each placeholder. They must be those that the query will run with, or a proof would be void."""
    arguments = subject.shared_view(_arguments)
    if arguments is None:
        return _values(statement, subject.context.get(PARAMETERS), f'context["{PARAMETERS}"]')
    holders = list(_holders(subject.text, arguments))
    named = [holder[name] for holder in holders for name in _ARGUMENT_NAMES if holder.get(name) is not None]
    values = _values(statement, named[0] if named else None, f'the argument "{PARAMETERS}"')
    # The agent writes the arguments, and could add a decoy beside the one that the tool reads.
    for other in (each for holder in holders for each in holder.values()):
        if _differs(statement, other, values) or (other in named and other != named[0]):
            raise Abstain("The call has several arguments that could hold the query's values, and they differ.")
    return values


def _values(statement: Statement, given: Any, place: str) -> list[Any]:
    return values_of(statement.text, statement.placeholders, given, statement.dialect, place)


def _differs(statement: Statement, given: Any, values: list[Any]) -> bool:
    try:
        return _values(statement, given, "") != values
    except Abstain:
        return False


def _arguments(whole: Subject) -> Any:
    """The arguments of the call or the action that is being decided, if it has any."""
    if whole.call is not None and whole.about != "result":
        return whole.call.step.arguments
    if whole.about == "action" and whole.is_json:
        return whole.json
    return None


def _holders(query: str, arguments: Any) -> Iterator[Mapping[str, Any]]:
    """The objects in which the query is a value."""
    stack = [arguments]
    while stack:
        value = stack.pop()
        if isinstance(value, Mapping):
            if query in value.values():
                yield value
            stack += value.values()
        elif isinstance(value, list):
            stack += value
