"""`rulewright registry`: running and administering a hosted index, and a folder's catalogue."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from rulewright._core.files import home
from rulewright.cli import options
from rulewright.cli.output import note, show_json, show_table

if TYPE_CHECKING:
    from rulewright.registry._server.database import IndexDatabase

data_option = click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    default=lambda: home() / "server",
    help="The server's data folder. Default: server/ in RULEWRIGHT_HOME.",
)
scope_option = click.option(
    "--scope", type=click.Choice(["read", "write"]), default="read", show_default=True, help="write allows pushes too."
)
remove_option = click.option("--remove", is_flag=True, help="Take the access away instead.")


@click.group()
def registry() -> None:
    """Run a hosted index, or write a folder's catalogue."""


@registry.command()
@data_option
@click.option(
    "--host",
    metavar="ADDRESS",
    default="127.0.0.1",
    show_default=True,
    help="Put a TLS proxy in front before you change this.",
)
@click.option(
    "--port", type=click.IntRange(0, 65535), metavar="N", default=8700, show_default=True, help="0 picks a free one."
)
@click.option(
    "--rate-limit",
    type=click.IntRange(1),
    metavar="N",
    default=1200,
    show_default=True,
    help="Requests a minute, per client.",
)
def serve(data: Path, host: str, port: int, rate_limit: int) -> None:
    """Serve the hosted index. It needs the extra `server`."""
    from rulewright.registry._server import launch as serving

    serving.serve(data, host, port, rate_limit, lambda url: click.echo(f"Serving {data} at {url}"))


@registry.command()
@click.option("--registry", metavar="DIR", help="The folder. Default: the one that `push` writes to.")
@click.option("--url", metavar="URL", help="Where people will reach the folder, for the pull command on each page.")
def catalogue(registry: str | None, url: str | None) -> None:
    """Write pages to browse into a folder registry."""
    from rulewright.registry._catalogue.site import write_catalogue

    click.echo(write_catalogue(registry, url, note))


@registry.command()
@click.argument("name")
@data_option
def org(name: str, data: Path) -> None:
    """Create an organisation, which owns the namespace NAME."""
    from rulewright.registry._server import access

    access.add_organisation(_open(data), name)
    click.echo(f"The organisation {name} owns the namespace {name}/.")


@registry.command()
@click.argument("organisation", metavar="ORG")
@click.argument("user")
@remove_option
@data_option
def member(organisation: str, user: str, remove: bool, data: Path) -> None:
    """Let a user see and change all of an organisation's repositories."""
    from rulewright.registry._server import access

    (access.remove_member if remove else access.add_member)(_open(data), organisation, user)
    click.echo(f"{user} is {'no longer ' if remove else ''}a member of {organisation}.")


@registry.command()
@click.argument("repository", metavar="NS/NAME")
@click.argument("user")
@scope_option
@remove_option
@data_option
def collaborator(repository: str, user: str, scope: str, remove: bool, data: Path) -> None:
    """Let a user see, or also push to, one repository."""
    from rulewright.registry._server import access

    if remove:
        access.remove_collaborator(_open(data), repository, user)
    else:
        access.add_collaborator(_open(data), repository, user, scope)
    click.echo(f"{user} {'is no longer a collaborator on' if remove else f'may {scope}'} {repository}.")


@registry.group()
def key() -> None:
    """Make, list and revoke API keys."""


@key.command("new")
@click.argument("user")
@scope_option
@data_option
def new_key(user: str, scope: str, data: Path) -> None:
    """Print a new API key for a user. Only its hash is kept."""
    from rulewright.registry._server import access

    key_id, secret = access.new_api_key(_open(data), user, scope)
    click.echo(secret)
    note(f"Its id is {key_id}. The key is not shown again.")


@key.command("list")
@data_option
@options.format_option
def list_keys(data: Path, form: str) -> None:
    """List the API keys by id."""
    from rulewright.registry._server import access

    keys = access.list_api_keys(_open(data))
    if form == "json":
        show_json(keys)
    elif keys:
        show_table([(each["id"], each["user"], "revoked" if each["revoked"] else each["scope"]) for each in keys])
    else:
        note(f"There are no API keys in {data}.")


@key.command("revoke")
@click.argument("key_id", metavar="ID")
@data_option
def revoke_key(key_id: str, data: Path) -> None:
    """Revoke an API key, at once."""
    from rulewright.registry._server import access

    access.revoke_api_key(_open(data), key_id)
    click.echo(f"Revoked {key_id}.")


def _open(data: Path) -> "IndexDatabase":
    from rulewright.registry._server.database import IndexDatabase

    return IndexDatabase(data)
