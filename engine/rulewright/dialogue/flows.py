"""Combining steps. A step is a function of the chat, such as a skill, and so is every flow."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from rulewright.core.callables import awaited
from rulewright.core.errors import RulewrightError
from rulewright.dialogue.chat import Chat, scope_of
from rulewright.dialogue.conversation import logger
from rulewright.dialogue.declaring import invalid, require_count
from rulewright.dialogue.pausing import Strand

Flow = Callable[[Chat[Any]], Any]
Condition = str | Callable[[Chat[Any]], Any]


def sequence(*steps: Flow) -> Flow:
    """Run the steps in order, and give the list of their results."""
    _require_steps(*steps)

    async def run_sequence(chat: Chat[Any]) -> list[Any]:
        return [await _call(step, chat) for step in steps]

    return run_sequence


def branch(on: Condition, steps: Mapping[Any, Flow]) -> Flow:
    """Run the step whose key `on` gives: a function of the chat, or a question for the model."""
    _require_steps(*steps.values())
    yes_or_no = all(isinstance(key, bool) for key in steps)

    async def run_branch(chat: Chat[Any]) -> Any:
        if yes_or_no:
            key = await _holds(on, chat)
            return await _call(steps[key], chat) if key in steps else None
        name = await (chat.choose(on, list(steps)) if isinstance(on, str) else _call(on, chat))
        if name not in steps:
            raise RulewrightError(f"The branch has no step for {name!r}.", code="flow.branch")
        return await _call(steps[name], chat)

    return run_branch


def repeat(step: Flow, *, times: int, until: Condition | None = None) -> Flow:
    """Run the step until the condition holds after it, and at most `times` times. Gives the list of results."""
    _require_steps(step)
    require_count("times", times)

    async def run_repeat(chat: Chat[Any]) -> list[Any]:
        results = [await _call(step, chat)]
        while len(results) < times and not (until is not None and await _holds(until, chat)):
            results.append(await _call(step, chat))
        return results

    return run_repeat


def retry(step: Flow, *, times: int = 3, on: type[Exception] | tuple[type[Exception], ...] = Exception) -> Flow:
    """Run the step again if it raises `on`, `times` times in all. What it has said or done is not undone."""
    _require_steps(step)
    require_count("times", times)

    async def run_retry(chat: Chat[Any]) -> Any:
        for _ in range(times - 1):
            try:
                return await _call(step, chat)
            except on:
                continue
        return await _call(step, chat)

    return run_retry


def fork(*steps: Flow, join: Callable[..., Any] | None = None) -> Flow:
    """Run the steps at once, and give `join(chat, *results)` or the list. One that fails cancels the others."""
    _require_steps(*steps)

    async def run_fork(chat: Chat[Any]) -> Any:
        scope = scope_of(chat)
        strands, was_abandoned = [Strand(scope.strand) for _ in steps], scope.strand.abandoned

        async def run(step: Flow, strand: Strand) -> Any:
            try:
                with scope.conversation.own_task():
                    result = await _call(step, Chat(replace(scope, strand=strand)))
            except BaseException as error:
                for each in strands:
                    each.cancelled = True
                task = asyncio.current_task()
                if isinstance(error, asyncio.CancelledError) and task and not task.cancelling():
                    # A task group takes no notice of this, and the turn would wait for the branch for ever.
                    raise RulewrightError("What a branch waited for was cancelled.", code="flow.fork") from error
                raise
            # A branch that failed stays listed, so that the turn lasts until the others have been cancelled.
            scope.strand.branches.remove(strand)
            if scope.activity:
                scope.activity.notify()
            return result

        scope.strand.branches += strands
        try:
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(run(step, strand)) for step, strand in zip(steps, strands, strict=True)]
        except BaseExceptionGroup as failures:
            first = failures.exceptions[0]
            if scope.strand.abandoned and not was_abandoned:
                # A task group puts a failure before a cancellation, and a retry would then carry on.
                logger.info("A branch failed as it was cancelled.", exc_info=first)
                raise asyncio.CancelledError from first
            raise first from first.__cause__
        finally:
            scope.strand.branches = [each for each in scope.strand.branches if each not in strands]
        results = [task.result() for task in tasks]
        return results if join is None else await _call(join, chat, *results)

    return run_fork


async def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    return await awaited(function(*arguments))


async def _holds(condition: Condition, chat: Chat[Any]) -> bool:
    return await chat.decide(condition) if isinstance(condition, str) else bool(await _call(condition, chat))


def _require_steps(*steps: object) -> None:
    if not steps or not all(map(callable, steps)):
        raise invalid("A flow takes one step or more.", "Pass the functions themselves, without calling them.")
