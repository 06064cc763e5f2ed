"""Taking sync and async callables alike, whether they are functions or objects with `__call__`."""

import inspect
from collections.abc import Callable
from typing import Any


def is_a(test: Callable[[object], bool], function: object) -> bool:
    return callable(function) and (test(function) or test(type(function).__call__))


def is_async(function: object) -> bool:
    return is_a(inspect.iscoroutinefunction, function)


async def awaited(result: Any) -> Any:
    """The value of a call to a function that may be sync or async."""
    return await result if inspect.isawaitable(result) else result
