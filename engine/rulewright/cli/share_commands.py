"""Commands that talk to a registry."""

import contextlib
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rulewright import registry as client
from rulewright._core.errors import RulewrightError
from rulewright.cli import options
from rulewright.cli.output import note, printable, show_json, show_table
from rulewright.cli.progress import ProgressLine

if TYPE_CHECKING:
    from rulewright.registry._publication import Pushed
    from rulewright.registry._pull import Installed
    from rulewright.registry._transport import Progress


@click.command()
@click.argument("text", nargs=-1)
@options.registry_option
@options.format_option
def search(text: tuple[str, ...], registry: str | None, form: str) -> None:
    """Find packs by name or description, in a registry and among the built-in ones."""
    from rulewright.registry._transport import locate

    found = client.search(" ".join(text), registry=registry, built_in=True)
    if form == "json":
        show_json(found)
    elif found:
        show_table([(each.name, "built in" if each.built_in else each.version, each.description) for each in found])
    else:
        note(f"No pack was found in {locate(registry)} or among the built-in ones.")


@click.command()
@click.argument("reference", metavar="NS/NAME[@REF]")
@click.option("--trust", multiple=True, metavar="FINGERPRINT", help="Trust this key for the pack's namespace.")
@options.allow_code_option
@click.option("--grant", is_flag=True, help="Grant what the pack asks for, other than native code.")
@click.option("--allow-looser", is_flag=True, help="Accept a version that may let more through than the locked one.")
@click.option("--registry", metavar="DIR|URL", help="Default: the locked one, or else as for `search`.")
@options.format_option
def pull(
    reference: str,
    trust: tuple[str, ...],
    allow_code: bool,
    grant: bool,
    allow_looser: bool,
    registry: str | None,
    form: str,
) -> None:
    """Fetch a pack, verify it and pin it in rulewright.lock.

    REF is a version, a tag, a range such as ^1.2 or '>=1,<3', or a digest. A pack that is already locked keeps to its
    registry and its range. What changes is shown, and a version that may be looser waits for a yes.
    """
    questions = []

    def ask(question: str) -> bool:
        questions.append(question)
        return _ask(question)

    with _progress_bar() as progress:
        installed = client.pull(
            reference,
            registry=registry,
            trust=trust,
            allow_code=allow_code,
            grant=grant,
            allow_looser=allow_looser,
            confirm=ask if sys.stdin.isatty() else None,
            on_progress=progress,
        )
    for change in installed.changes if form == "text" else ():
        if not any(change.text in question for question in questions):
            click.echo(printable(change))
    _show(installed, "Locked", form)


@click.command()
@click.option("--registry", metavar="DIR|URL", help="A mirror, in place of the registries that the lockfile names.")
@options.format_option
def sync(registry: str | None, form: str) -> None:
    """Fetch what rulewright.lock pins, and check for yanks and revocations."""
    with _progress_bar() as progress:
        installed = client.sync(registry=registry, on_progress=progress)
    _show(installed, "Verified", form)


@click.command()
@click.argument("name", metavar="NS/NAME")
@click.option("--visibility", type=click.Choice(["private", "public"]), help="A new repository is private by default.")
@options.registry_option
def create(name: str, visibility: Any, registry: str | None) -> None:
    """Make a repository on a hosted index, or change its visibility."""
    click.echo(printable(f"{name} is {client.create(name, visibility=visibility, registry=registry)}."))


@click.command()
@options.archive_argument
@click.option("--tag", "tags", multiple=True, metavar="TAG", help="Point this tag at the version.")
@options.key_option
@click.option(
    "--expires-days", type=click.IntRange(0, 36500), metavar="N", help="Clients refuse an index this old; 0 for never."
)
@options.registry_option
@options.format_option
def push(
    file: Path, tags: tuple[str, ...], key: Path | None, expires_days: int | None, registry: str | None, form: str
) -> None:
    """Publish an archive, signing it if need be.

    A version never changes, but the same content may be pushed again.
    """
    from rulewright.security import _keys as keys

    signer = keys.given_key(key) or keys.keychain_key()
    if signer is None and sys.stdin.isatty() and _ask("You have no signing key. Make one in the OS keychain?"):
        signer = keys.new_key()
    pushed = client.push(file, tags=tags, key=key or signer, registry=registry, expires_days=expires_days)
    if form == "json":
        show_json(pushed)
        return
    click.echo(f"Pushed {pushed.name} {pushed.version} {pushed.digest} to {pushed.registry}")
    _show_pull_command(file, pushed)


@click.command()
@click.argument("name", metavar="NS/NAME")
@click.option(
    "--seen", type=click.IntRange(0, 2**52), default=0, metavar="N", help="The highest index that a user reports."
)
@options.key_option
@options.registry_option
def recover(name: str, seen: int, key: Path | None, registry: str | None) -> None:
    """Carry on after a registry was restored from a backup.

    The restored index is signed again, with a serial above any that was seen, so clients accept it. Whatever you
    pushed, tagged, yanked, rotated or revoked after the backup has to be done again.
    """
    index = client.recover(name, seen=seen, key=key, registry=registry)
    click.echo(f"{name} is at index {index.serial}, and holds:")
    rows = []
    for version, release in index.versions.items():
        marks = [tag for tag, target in index.tags.items() if target == version]
        rows.append((version, ", ".join(marks if release.yanked is None else [*marks, "yanked"])))
    show_table(rows, indent=2)
    note("Now repeat each push, tag, yank, rotation and revocation that came after the backup.")


@click.command()
@click.argument("reference", metavar="NS/NAME@VERSION")
@click.argument("name", metavar="TAG")
@options.key_option
@options.registry_option
def tag(reference: str, name: str, key: Path | None, registry: str | None) -> None:
    """Point a tag at a version."""
    client.tag(reference, name, key=key, registry=registry)
    click.echo(f"Tagged {reference} as {name}.")


@click.command()
@click.argument("reference", metavar="NS/NAME@VERSION")
@click.option("--reason", default="", help="Shown to those who have it locked.")
@click.option("--undo", is_flag=True, help="Let it be chosen again.")
@options.key_option
@options.registry_option
def yank(reference: str, reason: str, undo: bool, key: Path | None, registry: str | None) -> None:
    """Stop a version from being chosen, without breaking lockfiles."""
    client.yank(reference, reason=reason, undo=undo, key=key, registry=registry)
    click.echo(f"{'Restored' if undo else 'Yanked'} {reference}.")


@click.command()
@click.option("--api-key", metavar="KEY", help="Without this, it is asked for, or read from standard input.")
@options.registry_option
def login(api_key: str | None, registry: str | None) -> None:
    """Keep a hosted index's API key in the OS keychain."""
    if api_key is None:
        api_key = click.prompt("API key", hide_input=True, err=True) if sys.stdin.isatty() else sys.stdin.readline()
    click.echo(printable(f"Logged in as {client.login(str(api_key), registry=registry)}."))


@click.command()
@options.registry_option
def logout(registry: str | None) -> None:
    """Remove a hosted index's API key from the OS keychain."""
    click.echo("Logged out." if client.logout(registry=registry) else "You were not logged in.")


def _show_pull_command(file: Path, pushed: "Pushed") -> None:
    """With every flag that a first pull needs, and a word on those that grant something."""
    from rulewright.packs._archive import Archive
    from rulewright.packs._capabilities import capabilities, pull_flags, reach_in_words
    from rulewright.packs._lockfile import read_lockfile
    from rulewright.packs._lookup import locked_parent
    from rulewright.registry._transport import command_at
    from rulewright.security._keys import fingerprint

    try:
        pack = Archive.read(file).to_pack("unverified", locked_parent)
        asked = capabilities(pack)
        parents = {each.digest for each in pack.family()}
        keys = {fingerprint(entry.key) for entry in read_lockfile() if entry.digest in parents}
    except RulewrightError:  # It was built elsewhere, or by another tool. `pull` will name what it needs.
        asked = []
        keys = set()
    flags = pull_flags([pushed.fingerprint, *sorted(keys)], asked)
    if asked:
        note(f"It asks to {reach_in_words(asked)}. The command below allows that, so tell those who get it.")
    note(f"To use it: {command_at(pushed.registry, 'pull', pushed.name)} {shlex.join(flags)}")


def _ask(question: str) -> bool:
    return click.confirm(printable(question), default=False, err=True)


def _show(installed: "Installed", verb: str, form: str) -> None:
    import msgspec

    for warning in installed.warnings:
        note(f"warning: {warning}")
    if form == "json":
        show_json(msgspec.to_builtins(installed))
    else:
        show_table([(verb, each.name, each.version, each.digest) for each in installed.packs])


@contextlib.contextmanager
def _progress_bar() -> Iterator["Progress | None"]:
    if not sys.stderr.isatty():
        yield None
        return
    line = ProgressLine()

    def advance(_: str, done: int, total: int) -> None:
        if done < total:
            line.show("Downloading", done / total)
        else:
            line.clear()  # It is gone again before any question is asked.

    with line:
        yield advance
