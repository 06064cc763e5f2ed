"""The built-in checks, with one package for each area, and a typed constructor of rules for each check.

A check is written once, as a class. `python -m docs.generate` finds it and writes the index in `_index.py`, the
signatures that editors and type checkers read in `__init__.pyi`, and the reference.
"""

from typing import Any

from rulewright.checks._index import INDEX

_PLACES = {name: place for _, name, place in INDEX}

__all__ = sorted(_PLACES)


def __getattr__(name: str) -> Any:
    if name not in _PLACES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    import importlib

    from rulewright.checks._constructors import constructor_of

    module, _, cls = _PLACES[name].partition(":")
    constructor = constructor_of(getattr(importlib.import_module(f"{__name__}.{module}"), cls))
    return globals().setdefault(name, constructor)


def __dir__() -> list[str]:
    return __all__
