"""A piece of work that speed.py times in both tools. It imports neither: each runs in its own environment."""

import importlib
from collections.abc import Callable
from typing import NamedTuple


class Workload(NamedTuple):
    title: str
    prepare: Callable
    """Takes the tool's top-level module and returns the calls of one round. Their mean time is what counts."""


def part(tool, name):
    """A subpackage of the tool, such as its checks."""
    return importlib.import_module(f"{tool.__name__}.{name}")
