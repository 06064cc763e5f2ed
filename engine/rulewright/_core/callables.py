"""Taking sync and async callables alike, whether they are functions or objects with `__call__`."""

import inspect
from collections.abc import Callable
from typing import Any

from rulewright._core.errors import RulewrightError


def is_a(test: Callable[[object], bool], function: object) -> bool:
    return callable(function) and (test(function) or test(type(function).__call__))


def is_async(function: object) -> bool:
    return is_a(inspect.iscoroutinefunction, function)


async def awaited(result: Any) -> Any:
    """The value of a call to a function that may be sync or async."""
    return await result if inspect.isawaitable(result) else result


async def off_loop(function: Any, /, *args: Any) -> Any:
    """Call a sync or async function. A sync one may wait for a person or a query, so it gets a thread."""
    import asyncio

    if is_async(function):
        return await function(*args)
    return await awaited(await asyncio.to_thread(function, *args))


def wait_for(answer: Any) -> Any:
    """The result of a sync or async function, for a sync caller."""
    if not inspect.isawaitable(answer):
        return answer
    import asyncio

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        if inspect.iscoroutine(answer):
            answer.close()
        message = "A sync tool that is called on an event loop cannot wait for an async function."
        raise RulewrightError(message, code="gate.async", hint="Make the tool async, or call it in a thread.")
    return asyncio.run(awaited(answer))
