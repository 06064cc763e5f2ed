"""`rulewright hook`: a pack in front of a coding agent's tools."""

import sys
from pathlib import Path
from typing import Any

import click

from rulewright.cli import options
from rulewright.cli.guard_options import guard_options, open_checker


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
        from rulewright.cli.hook_call import answer_standard_input

        answer_standard_input(given)


def _print_config(given: dict[str, Any]) -> None:
    from rulewright._frontends.hook.settings import FILES, hook_settings
    from rulewright._frontends.needs import unmet_needs
    from rulewright.cli.hook_call import with_absolute_paths
    from rulewright.cli.output import note, show_json

    rubric = open_checker(given["pack"], options.read_context(given["context"]), given).rubric
    agent = given["agent"] or "claude-code"
    given = with_absolute_paths({**given, "announce_approvals": True}, Path.cwd())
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
