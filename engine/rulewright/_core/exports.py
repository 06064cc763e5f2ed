"""A package's public names, which are listed in its `__init__.pyi` and imported when they are first used."""

import functools
from collections.abc import Callable
from typing import Any


def lazy_exports(package: str, file: str) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """The package's `__getattr__` and `__dir__`. Importing one of its modules does not even read the list."""

    @functools.cache
    def attached() -> Any:
        import lazy_loader

        return lazy_loader.attach_stub(package, file)

    def look_up(name: str) -> Any:
        find, _, names = attached()
        return names if name == "__all__" else find(name)

    return look_up, lambda: list(attached()[1]())
