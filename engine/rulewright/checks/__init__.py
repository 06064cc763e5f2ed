"""Typed constructors of rules, one for each kind of check, id first."""

import importlib
from typing import Any

_AREAS = ("text", "json", "pii", "sql", "expr", "judged", "media", "feeds", "trajectory", "grounding", "coherence")


def __getattr__(name: str) -> Any:
    for area in _AREAS:
        try:
            module = importlib.import_module(f"{__name__}.{area}")
        except ModuleNotFoundError:
            continue
        if name in getattr(module, "__all__", ()):
            return getattr(module, name)
    raise AttributeError(name)
