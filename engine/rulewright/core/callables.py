"""What kind of function a callable is, whether it is a function or an object with `__call__`."""

import inspect
from collections.abc import Callable


def is_a(test: Callable[[object], bool], function: object) -> bool:
    return callable(function) and (test(function) or test(type(function).__call__))


def is_async(function: object) -> bool:
    return is_a(inspect.iscoroutinefunction, function)
