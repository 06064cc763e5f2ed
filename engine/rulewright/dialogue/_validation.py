"""Checks on what the developer declares, made when it is declared."""

from collections.abc import Iterable
from typing import Any

from rulewright._core.callables import is_async
from rulewright._core.errors import RulewrightError
from rulewright._core.rule import Rubric
from rulewright._runtime.build import Rules, as_rubric
from rulewright.llm._tools import Tool


def invalid(message: str, hint: str | None = None) -> RulewrightError:
    return RulewrightError(message, code="dialogue.setup", hint=hint)


def as_rubrics(rules: Rules | None) -> tuple[Rubric, ...]:
    return () if rules is None else (as_rubric(rules),)


def as_names(names: str | Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(dict.fromkeys(names))


def as_tools(tools: Iterable[Tool]) -> tuple[Tool, ...]:
    listed: tuple[Any, ...] = (tools,) if callable(tools) else tuple(tools)
    for each in listed:
        if not isinstance(each, Tool):
            raise invalid(f"A {type(each).__name__} is not a tool.", "Decorate the function with @tool.")
    return listed


def require_async(function: object, what: str) -> None:
    if not is_async(function):
        raise invalid(f"{what} must be an async function of the chat.", "Write `async def name(chat): ...`.")


def require_count(name: str, value: object) -> None:
    if type(value) is not int or value < 1:
        raise invalid(f"{name} is a whole number from 1 up, not {value!r}.")


def require_text(name: str, value: object) -> None:
    if not isinstance(value, str) or not value.strip():
        raise invalid(f"{name} must be a string that is not empty, not {value!r}.")
