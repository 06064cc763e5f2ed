"""A package's public names, which are listed in its `__init__.pyi` and imported when they are first used."""

import functools
import importlib
import re
import sys
from collections.abc import Callable
from typing import Any


def lazy_exports(package: str, file: str) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """The package's `__getattr__` and `__dir__`. Importing one of its modules does not even read the list."""

    @functools.cache
    def modules() -> dict[str, str]:
        with open(f"{file.rpartition('.')[0]}.pyi", encoding="utf-8") as stub:  # noqa: PTH123
            return {name: module for module, name in re.findall(r"from (\S+) import \(?\s*(\w+)", stub.read())}

    def look_up(name: str) -> Any:
        if name == "__all__":
            return sorted(modules())
        if name not in modules():
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        value = getattr(importlib.import_module(modules()[name], package), name)
        setattr(sys.modules[package], name, value)
        return value

    return look_up, lambda: sorted(modules())
