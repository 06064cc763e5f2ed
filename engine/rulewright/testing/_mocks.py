"""What a mocked tool answers."""

import builtins
import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from rulewright._core.errors import RulewrightError
from rulewright._core.trace import Step
from rulewright._core.values import counted, detach
from rulewright.checks._trajectory.differences import has_arguments
from rulewright.traces._fields import as_text
from rulewright.traces._snapshots import snapshot

Arguments = dict[str, Any]
Answer = Callable[[Arguments], Any]
Mock = Callable[[], Answer]
"""Gives a fresh tool for each run, so that every run starts a sequence from its beginning."""
Predicate = Callable[[Arguments], object]
Conditions = Mapping[Predicate, Any] | Iterable[tuple[Predicate, Any]]


class MockError(AssertionError):
    """The agent made a call that the mocks have no answer for. It fails the run even if the agent catches it."""


def returning(value: Any) -> Mock:
    return lambda: lambda _: detach(value)


def in_sequence(name: str, values: Iterable[Any]) -> Mock:
    if isinstance(values, str | bytes | Mapping | set) or not isinstance(values, Sequence):
        raise bad_mock(name, f"sequence is a list of results, not {type(values).__name__}.")
    listed = list(values)

    def start() -> Answer:
        left = listed[::-1]

        def answer(_: Arguments) -> Any:
            if not left:
                raise MockError(f'"{name}" was called again, but its sequence has {counted(len(listed), "result")}.')
            return _given(left.pop())

        return answer

    return start


def with_effect(name: str, effect: Any) -> Mock:
    if _is_exception(effect):
        return lambda: lambda _: _given(effect)
    if not callable(effect):
        raise bad_mock(name, f"side_effect is a function or an exception, not {type(effect).__name__}.")
    return lambda: effect


def on_conditions(name: str, conditions: Conditions) -> Mock:
    given = conditions.items() if isinstance(conditions, Mapping) else conditions
    pairs: list[Any] = list(given) if isinstance(given, Iterable) else []
    if not pairs or not all(isinstance(pair, tuple | list) and len(pair) == 2 and callable(pair[0]) for pair in pairs):
        raise bad_mock(name, "conditional maps functions of the arguments to results.")

    def answer(arguments: Arguments) -> Any:
        for number, (predicate, value) in enumerate(pairs, 1):
            try:
                matched = predicate(arguments)
            except Exception as error:
                raise MockError(f'Condition {number} of "{name}" raised {error!r} on {written(arguments)}.') from error
            if inspect.iscoroutine(matched):  # It would count as true.
                matched.close()
                raise MockError(f'Condition {number} of "{name}" is async. Write it with def, or use side_effect.')
            if matched:
                return _given(value)
        raise MockError(f'No condition of "{name}" matches {written(arguments)}.')

    return lambda: answer


def replaying(name: str, calls: Sequence[Step], match_arguments: bool) -> Mock:
    def start() -> Answer:
        left = list(calls)

        def answer(arguments: Arguments) -> Any:
            made = 0, Step(kind="tool", name=name, arguments=snapshot(arguments))
            for index, call in enumerate(left):
                if not match_arguments or has_arguments(made, call.arguments, exact=True):
                    del left[index]
                    return _given(_recorded_error(call.error) if call.error else call.result)
            unused = "; ".join(written(call.arguments) for call in left[:5]) or "none"
            raise MockError(f'The trace has no unused call of "{name}" with {written(arguments)}. Left: {unused}.')

        return answer

    return start


def bad_mock(name: str, message: str) -> RulewrightError:
    return RulewrightError(message, code="testing.mock", where=f'mock "{name}"')


def written(value: Any) -> str:
    return as_text(snapshot(value)) or "null"


def _is_exception(value: Any) -> bool:
    return isinstance(value, BaseException) or (isinstance(value, type) and issubclass(value, BaseException))


def _given(value: Any) -> Any:
    if _is_exception(value):
        raise value.with_traceback(None) if isinstance(value, BaseException) else value
    return detach(value)


def _recorded_error(text: str) -> Exception:
    """A built-in exception comes back as itself, so that the agent's `except TimeoutError` works in a replay."""
    name, _, message = text.partition(": ")
    known = getattr(builtins, name, None)
    if isinstance(known, type) and issubclass(known, Exception) and not issubclass(known, _NOT_REBUILT):
        return known(message)
    return RuntimeError(text)


_NOT_REBUILT = (AssertionError, UnicodeError, ExceptionGroup)
