"""Checking what the developer declares, when it is declared."""

import functools
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from rulewright.core.callables import is_async
from rulewright.core.errors import RulewrightError
from rulewright.core.rule import Rubric, Rule
from rulewright.llm.tools import Tool
from rulewright.runtime.build import Rules, as_rubric, rubric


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


@functools.lru_cache(maxsize=256)
def combined(*parts: Rubric) -> Rubric:
    """One rubric with all the rules. An id that is taken gets a number, so that no rule replaces another."""
    parts = tuple(dict.fromkeys(parts))
    if len(parts) == 1:
        return parts[0]
    rules: dict[str, Rule] = {}
    for number, part in enumerate(parts, 1):
        ids: dict[str, str] = {}
        for each in part.rules:
            id = each.id
            while id in rules:
                id += f".{number}"
            ids[each.id] = id
            rules[id] = replace(each, id=id, after=[ids[needed] for needed in each.after])
    feeds = {feed.id: feed for part in parts for feed in part.references}
    sandboxes = [part.sandbox for part in parts if part.sandbox is not None]
    if any(feed != feeds[feed.id] for part in parts for feed in part.references):
        raise invalid("Two sets of rules that apply together declare different feeds under one name.")
    if any(each is not sandboxes[0] for each in sandboxes):
        raise invalid("Two sets of rules that apply together each bring a sandbox.", "Give each a state of its own.")
    return replace(
        rubric("dialogue", *rules.values(), references=tuple(feeds.values())),
        sandbox=next(iter(sandboxes), None),
        host=next((part.host for part in parts if part.host), None),
    )
