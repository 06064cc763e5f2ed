"""`rulewright hook`: a pack in front of a coding agent's tools."""

import contextlib
import json
import os
import sys
from pathlib import Path
from typing import Any

import click

from rulewright.cli import options
from rulewright.cli.guard_options import guard_options, open_checker

_PATHS = ("context", "log", "store", "db")


@click.command()
@click.argument("pack")
@click.option("--print-config", is_flag=True, help="Print the settings that attach this command, and check nothing.")
@click.option("--agent", type=click.Choice(["claude-code", "codex"]), help="Default: told from the event.")
@click.option("--announce-approvals", is_flag=True, help="Tell the user when a call runs on a stored approval.")
@guard_options
def hook(print_config: bool, **given: Any) -> None:
    """Guard a coding agent's tools, as the PreToolUse hook of Claude Code or Codex.

    It reads one event on standard input. It prints nothing if PACK allows the call, and otherwise the answer that
    denies it or asks the user. Any failure exits 2, which blocks the call.
    """
    if print_config:
        _print_config(given)
    else:
        _answer(given)


def _answer(given: dict[str, Any]) -> None:
    import logging

    from rulewright.core.context import as_context
    from rulewright.frontends.decision_lines import logging_decisions
    from rulewright.frontends.hook.answer import answer_event
    from rulewright.frontends.hook.event import read_event
    from rulewright.frontends.hook.project import project_of
    from rulewright.runtime.sessions.store import as_store

    event = read_event(sys.stdin.buffer, given["agent"])
    context = as_context(options.read_context(given["context"]))
    store = as_store(given["store"])
    project = project_of(event, context, store)
    with logging_decisions(given["log"], logging.WARNING), contextlib.ExitStack() as stack:
        # The agent starts the hook wherever it has gone, and another folder may have other settings or another pack.
        if os.path.isdir(project):  # noqa: PTH112
            given = _with_absolute_paths(given, Path(project))
            stack.enter_context(contextlib.chdir(project))
        checker = open_checker(given["pack"], {**context, "cwd": event.cwd, "project": project}, given)
        mode: Any = "shadow" if given["shadow"] else "enforce"
        answer = answer_event(event, checker, store, mode, announce=given["announce_approvals"])
    if answer is not None:
        click.echo(json.dumps(answer))


def _print_config(given: dict[str, Any]) -> None:
    from rulewright.cli.output import note, show_json
    from rulewright.frontends.hook.settings import FILES, hook_settings
    from rulewright.frontends.needs import unmet_needs

    rubric = open_checker(given["pack"], options.read_context(given["context"]), given).rubric
    agent = given["agent"] or "claude-code"
    given = _with_absolute_paths({**given, "announce_approvals": True}, Path.cwd())
    # -P, or a folder named rulewright wherever the agent stands would be run in place of this program.
    command = [sys.executable, "-P", "-m", "rulewright", "hook", given["pack"]]
    for option in hook.params:
        value = given.get(option.name or "")
        if isinstance(option, click.Option) and value:
            for each in value if option.multiple else [value]:
                command += [option.opts[0]] if option.is_flag else [option.opts[0], str(each)]
    show_json(hook_settings(command, rubric, agent))
    note(f"Add this to {FILES[agent]}, in the project or in your home folder.")
    for sentence in unmet_needs(rubric, "A hook's event"):
        note(sentence)


def _with_absolute_paths(given: dict[str, Any], project: Path) -> dict[str, Any]:
    """A pack is looked for in the project, and only then where the command was started."""
    from rulewright.packs.finding import is_built_in, is_locked

    pack = given["pack"]
    paths = {}
    for name in _PATHS:
        if given[name] is not None and "://" not in str(given[name]):
            paths[name] = Path(given[name]).expanduser().absolute()
    with contextlib.chdir(project):
        is_named = is_built_in(pack) or is_locked(pack)
    if not is_named:
        found = (folder / pack for folder in (project, Path.cwd()) if os.path.exists(folder / pack))  # noqa: PTH110
        paths["pack"] = next(found, pack)
    return {**given, **{name: str(path) for name, path in paths.items()}}
