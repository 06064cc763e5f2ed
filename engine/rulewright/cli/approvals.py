"""`rulewright approvals`: settling the calls that wait for a person."""

import json
import unicodedata
from typing import TYPE_CHECKING

import click

from rulewright.cli import options
from rulewright.cli.output import note, printable, show_json, styled

if TYPE_CHECKING:
    from rulewright._runtime.sessions.approvals import HeldCall

store_option = click.option(
    "--store",
    metavar="FILE|URL",
    envvar="RULEWRIGHT_STORE",
    help="A SQLite file or a postgresql:// URL. Default: RULEWRIGHT_STORE, then sessions.db in RULEWRIGHT_HOME.",
)
_by_option = click.option("--by", metavar="NAME", help="Who decides. Default: your account's name.")
_note_option = click.option("--note", "reason", metavar="TEXT", help="Why. After a denial, the agent is told.")


@click.group()
def approvals() -> None:
    """List, approve and deny the calls that wait for a person."""


@approvals.command("list")
@click.option("--all", "everything", is_flag=True, help="Also those that are settled, used or expired.")
@click.option("--session", metavar="ID", help="Only this session's.")
@store_option
@options.format_option
def list_held(everything: bool, session: str | None, store: str | None, form: str) -> None:
    """Show each waiting call, with its arguments in full."""
    from rulewright._runtime.sessions.approvals import Approvals

    found = Approvals(store).list(None if everything else "pending", session=session)
    if form == "json":
        show_json({"approvals": found})
    elif found:
        click.echo("\n\n".join(map(_describe, found)))
    else:
        note("No call has been held." if everything else "No call is waiting.")


@approvals.command()
@click.argument("id")
@_by_option
@_note_option
@store_option
def approve(id: str, by: str | None, reason: str | None, store: str | None) -> None:
    """Let a held call run once, when its session makes it again."""
    from rulewright._runtime.sessions.approvals import Approvals

    click.echo(_describe(Approvals(store).approve(id.strip(), by=by, note=reason)))


@approvals.command()
@click.argument("id")
@_by_option
@_note_option
@store_option
def deny(id: str, by: str | None, reason: str | None, store: str | None) -> None:
    """Refuse a held call, or withdraw an approval that was not used yet."""
    from rulewright._runtime.sessions.approvals import Approvals

    click.echo(_describe(Approvals(store).deny(id.strip(), by=by, note=reason)))


def _describe(held: "HeldCall") -> str:
    from rulewright._core.strictjson import dump

    state = held.status if held.by is None else f"{held.status}, settled by {held.by}"
    rows = [
        ("call", f"{held.tool} {dump(held.arguments)}"),
        *(("reason", reason) for reason in held.reasons),
        ("session", held.session),
        ("policy", held.policy),
        ("expires", f"{held.expires:%Y-%m-%d %H:%M} UTC"),
        *([("note", held.note)] if held.note else []),
    ]
    lines = [f"  {name:<8} {printable(_visible(value))}" for name, value in rows]
    return "\n".join([f"{styled(held.id, bold=True)}  {_visible(state)}", *lines])


def _visible(text: str) -> str:
    """An agent wrote these, so line breaks and invisible characters are spelt out and cannot fake or hide anything."""
    hidden = ("Cc", "Cf", "Zl", "Zp")
    return "".join(json.dumps(each)[1:-1] if unicodedata.category(each) in hidden else each for each in text)
