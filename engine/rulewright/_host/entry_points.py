"""The entry points of installed plugins."""

import os
import sys
from collections.abc import Iterable
from importlib.machinery import PathFinder
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

_GROUP = "rulewright"


def installed_entry_points() -> "Iterable[EntryPoint]":
    # Importing the library would be a tenth of a short process, and most environments have no plugin.
    if "importlib.metadata" not in sys.modules and not _may_have_plugins():
        return ()
    from importlib.metadata import entry_points

    return entry_points(group=_GROUP)


def _may_have_plugins() -> bool:
    if any(finder is not PathFinder and hasattr(finder, "find_distributions") for finder in sys.meta_path):
        return True
    for folder in sys.path:
        try:
            names = os.listdir(folder or ".")  # noqa: PTH208
        except FileNotFoundError:
            continue
        except OSError:  # Such as a ZIP file.
            return True
        for name in names:
            if name.lower().endswith((".dist-info", "egg-info")) and _names_group(f"{folder or os.curdir}/{name}"):
                return True
    return False


def _names_group(metadata: str) -> bool:
    try:
        with open(f"{metadata}/entry_points.txt", "rb", buffering=0) as file:  # noqa: PTH123 (a Path triples the time)
            return f"[{_GROUP}]".encode() in file.read()
    except OSError:
        return False
