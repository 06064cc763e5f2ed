"""`rulewright plugins` and `rulewright checks`: what is installed."""

import sys
import textwrap
from typing import Any

import click

from rulewright._core.errors import RulewrightError
from rulewright._host.describe import describe_check, describe_plugins, parameter_rows
from rulewright._host.host import default_host
from rulewright.cli.options import format_option
from rulewright.cli.output import note, printable, show_json, show_table, styled


@click.command()
@format_option
def plugins(form: str) -> None:
    """List the installed plugins and what each provides.

    Exits 2 if a plugin does not load or two provide the same name.
    """
    found = describe_plugins(default_host())
    if form == "json":
        show_json(found)
    else:
        for plugin, groups in found["plugins"].items():
            click.echo(styled(plugin, bold=True))
            for group, names in groups.items():
                label = f"  {group.replace('_', ' ')}:".ljust(16)
                listed = printable(", ".join(names))
                click.echo(textwrap.fill(listed, 100, initial_indent=label, subsequent_indent=" " * 16))
        for problem in found["problems"]:
            note(problem)
    sys.exit(2 if found["problems"] else 0)


@click.command()
@click.argument("kind", required=False)
@format_option
def checks(kind: str | None, form: str) -> None:
    """List the kinds of check, or show the parameters of one."""
    described = (
        describe_check(default_host(), kind) if kind else [_entry(name) for name in default_host().names("checks")]
    )
    if form == "json":
        show_json(described)
    elif isinstance(described, list):
        show_table([(each["kind"], each["summary"]) for each in described])
    else:
        click.echo(f"{styled(kind, bold=True)}\n\n{printable(described['description'])}\n")
        if rows := parameter_rows(described["parameters"]):
            show_table(rows, header=("Parameter", "Type", "Default", "Meaning"))
        else:
            click.echo("It has no parameters.")


def _entry(kind: str) -> dict[str, Any]:
    try:
        return describe_check(default_host(), kind)
    except RulewrightError as error:
        return {"kind": kind, "summary": f"Not usable: {error}"}
