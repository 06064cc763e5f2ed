"""One run of `rulewright hook`. It does without click, which would be a tenth of its time."""

import contextlib
import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rulewright._core.context import as_context
from rulewright._frontends.hook.answer import answer_event
from rulewright._frontends.hook.event import read_event
from rulewright._frontends.hook.project import project_and_store
from rulewright._frontends.hook.settings import FILES
from rulewright._runtime.checker import Checker
from rulewright._runtime.sessions.session import Mode
from rulewright.packs._loader import load_pack
from rulewright.packs._lookup import is_built_in, is_locked

_PATHS = ("context", "log", "store", "db")


def read_usual_arguments(arguments: Sequence[str]) -> dict[str, Any] | None:
    """The options of `PACK [--agent NAME] [--announce-approvals]`. Any other command line is for click to read."""
    match [each for each in arguments if each != "--announce-approvals"]:
        case [pack]:
            agent = None
        case [pack, "--agent", agent] if agent in FILES:
            pass
        case _:
            return None
    if pack.startswith("-"):
        return None
    return {
        "pack": pack,
        "agent": agent,
        "announce_approvals": "--announce-approvals" in arguments,
        "store": os.environ.get("RULEWRIGHT_STORE") or None,
    }


def answer_standard_input(given: dict[str, Any], *, is_usual: bool = False) -> None:
    """`given` holds the command's options, or with `is_usual` only those of `read_usual_arguments`."""
    event = read_event(sys.stdin.buffer, given["agent"])
    context = as_context(None)
    if not is_usual:
        from rulewright.cli.guard_options import open_checker
        from rulewright.cli.options import read_context

        context = as_context(read_context(given["context"]))
    project, store = project_and_store(event, context, given["store"])
    context = {**context, "cwd": event.cwd, "project": project}
    mode: Mode = "shadow" if given.get("shadow") else "enforce"
    with contextlib.ExitStack() as stack:
        if given.get("log") or mode == "shadow":
            from rulewright._frontends.decision_lines import logging_decisions

            stack.enter_context(logging_decisions(given["log"], only_warnings=True))
        # The agent starts the hook wherever it has gone, and another folder may have other settings or another pack.
        if os.path.isdir(project):  # noqa: PTH112
            given = with_absolute_paths(given, Path(project))
            stack.enter_context(contextlib.chdir(project))
        pack = given["pack"]
        checker = Checker(load_pack(pack), context=context) if is_usual else open_checker(pack, context, given)
        answer = answer_event(event, checker, store, mode, announce=given["announce_approvals"])
    if answer is not None:
        print(json.dumps(answer))


def with_absolute_paths(given: dict[str, Any], project: Path) -> dict[str, Any]:
    """A pack is looked for in the project, and only then where the command was started."""
    pack = given["pack"]
    paths = {}
    for name in _PATHS:
        if given.get(name) is not None and "://" not in str(given[name]):
            paths[name] = Path(given[name]).expanduser().absolute()
    with contextlib.chdir(project):
        is_named = is_built_in(pack) or is_locked(pack)
    if not is_named:
        found = (folder / pack for folder in (project, Path.cwd()) if os.path.exists(folder / pack))  # noqa: PTH110
        paths["pack"] = next(found, pack)
    return {**given, **{name: str(path) for name, path in paths.items()}}
