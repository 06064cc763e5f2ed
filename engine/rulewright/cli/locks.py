"""`list` and `remove`: the packs that a project has locked."""

import sys
from typing import TYPE_CHECKING

import click

from rulewright import registry as client
from rulewright.cli import options
from rulewright.cli.output import note, show_json, show_table

if TYPE_CHECKING:
    from rulewright.registry._locks import LockStatus


@click.command("list")
@click.option("--offline", is_flag=True, help="Ask no registry.")
@click.option("--registry", metavar="DIR|URL", help="A mirror, in place of the registries that the lockfile names.")
@options.format_option
def list_locked(offline: bool, registry: str | None, form: str) -> None:
    """List the locked packs, with their updates.

    Update is what `pull` would take, and Latest may lie outside the range. Exits 1 if a registry gave no answer that
    can be believed.
    """
    found = client.list_locked(registry=registry, offline=offline)
    if form == "json":
        show_json(found)
    elif found:
        rows = [
            (each.name, each.version, each.range or "-", each.update or "-", each.latest or "-", _remarks(each))
            for each in found
        ]
        show_table(rows, header=("Pack", "Locked", "Range", "Update", "Latest", "Registry"))
    else:
        note("No pack is locked.")
    sys.exit(1 if any(each.problem for each in found) else 0)


@click.command()
@click.argument("name", metavar="NS/NAME")
def remove(name: str) -> None:
    """Take a pack out of rulewright.lock, with the parents that only it needed."""
    removed = client.remove(name)
    show_table([("Removed", each.name, each.version) for each in removed])
    if not any(each.name == name and each.direct for each in removed):
        click.echo(f"{name} no longer loads by name. It stays in the lockfile, because another pack extends it.")


def _remarks(status: "LockStatus") -> str:
    remarks = [status.registry]
    if not status.direct:
        remarks.append("(only as a parent)")
    if status.yanked is not None:
        remarks.append(f"YANKED {status.yanked}")
    if status.problem:
        remarks.append(f"PROBLEM: {status.problem}")
    return "  ".join(remarks)
