"""`key`, `sign` and `trust`: who signs, and whose signatures count."""

import re
from pathlib import Path

import click

from rulewright._core.errors import RulewrightError
from rulewright.cli import options
from rulewright.cli.output import note, show_json, show_table


@click.group()
def key() -> None:
    """Make, show, rotate or revoke a signing key."""


@key.command("new")
@click.option("--out", type=options.NEW_FILE, metavar="NAME.pem", help="Write NAME.pem and NAME.pub, not the keychain.")
def new_key(out: Path | None) -> None:
    """Make an Ed25519 key, in the OS keychain or in a file."""
    from rulewright.security import _keys as keys

    click.echo(keys.fingerprint(keys.new_key(out).public))
    if out:
        note(f"Keep {out} secret and out of version control. Give {out.with_suffix('.pub')} to those who trust you.")
    else:
        note("The key is in the OS keychain. `rulewright key show` prints its public half.")


@key.command("show")
@options.key_option
def show_key(key: Path | None) -> None:
    """Print the public half of your key as PEM, for `trust add`."""
    from rulewright.security import _keys as keys

    public = keys.signing_key(key).public
    click.echo(keys.public_pem(public), nl=False)
    note(f"Fingerprint: {keys.fingerprint(public)}")


@key.command("rotate")
@click.argument("name", metavar="NS/NAME")
@click.option("--new-key", required=True, type=options.FILE, metavar="PEM", help="The private key that takes over.")
@click.option("--revoke", is_flag=True, help="Also revoke the old key: nothing that it signed will load.")
@options.key_option
@options.registry_option
def rotate_key(name: str, new_key: Path, revoke: bool, key: Path | None, registry: str | None) -> None:
    """Hand a repository over to a new key. Its users are asked to confirm."""
    from rulewright.registry import rotate

    rotate(name, new_key, revoke=revoke, key=key, registry=registry)
    click.echo(f"{name} is now signed with {new_key}{', and the old key is revoked' if revoke else ''}.")


@key.command("revoke")
@click.argument("name", metavar="NS/NAME")
@click.argument("fingerprint")
@options.key_option
@options.registry_option
def revoke_key(name: str, fingerprint: str, key: Path | None, registry: str | None) -> None:
    """Revoke one of a repository's earlier keys."""
    from rulewright.registry import revoke

    revoke(name, fingerprint, key=key, registry=registry)
    click.echo(f"Revoked {fingerprint}.")


@click.command()
@options.archive_argument
@options.key_option
def sign(file: Path, key: Path | None) -> None:
    """Add your signature to an archive."""
    from rulewright.packs._builder import sign_pack
    from rulewright.security._keys import fingerprint

    click.echo(f"Signed {file} with {fingerprint(sign_pack(file, key=key))}.")


@click.group()
def trust() -> None:
    """Choose whose packs may load, and what they may do."""


@trust.command("add")
@click.argument("namespace", metavar="NS")
@click.argument("file", metavar="KEY.pub", type=options.FILE)
def add(namespace: str, file: Path) -> None:
    """Trust a PEM public key for the packs of one namespace."""
    from rulewright.packs._source import SLUG
    from rulewright.packs._trust import changing_trust
    from rulewright.security._keys import fingerprint, read_public_key

    if not re.fullmatch(SLUG, namespace):
        raise RulewrightError(
            f'"{namespace}" is not a namespace.', code="usage", hint='For acme/returns, it is "acme".'
        )
    public = read_public_key(file)
    with changing_trust() as store:
        store.add_key(namespace, public)
    click.echo(f"Trusted {fingerprint(public)} for {namespace}/.")


@trust.command("list")
@options.format_option
def list_trust(form: str) -> None:
    """List the trusted and revoked keys, and the grants."""
    from rulewright.packs._trust import read_trust
    from rulewright.security._keys import fingerprint

    store = read_trust()
    keys = [
        {"namespace": namespace, "fingerprint": fingerprint(each), "revoked": each in store.revoked_for(namespace)}
        for namespace in sorted({*store.keys, *store.revoked})
        for each in sorted(store.keys_for(namespace) | store.revoked_for(namespace))
    ]
    if form == "json":
        show_json({"keys": keys, "grants": store.grants})
        return
    show_table([(each["namespace"], each["fingerprint"], "revoked" if each["revoked"] else "trusted") for each in keys])
    show_table([(digest, "granted", ", ".join(sorted(granted))) for digest, granted in store.grants.items()])
    if not keys and not store.grants:
        note("Nothing is trusted yet.")


@trust.command("remove")
@click.argument("subject", metavar="NS|DIGEST")
@click.argument("which", metavar="[FINGERPRINT|KEY.pub]", required=False)
def remove(subject: str, which: str | None) -> None:
    """Stop trusting a namespace's keys, or one of them; or take back a digest's grants."""
    from rulewright.packs._trust import changing_trust
    from rulewright.security._keys import fingerprint, read_public_key

    wanted = fingerprint(read_public_key(which)) if which and Path(which).is_file() else which
    with changing_trust() as store:
        keys = store.keys.get(subject, set())
        removed = {each for each in keys if wanted in (None, fingerprint(each))}
        keys -= removed
        if not removed and not store.grants.pop(subject, None):
            raise RulewrightError(
                "Nothing like that is trusted.", code="trust.unknown", hint="See `rulewright trust list`."
            )
    click.echo(f"Removed {', '.join(map(fingerprint, removed)) or 'the grants'} for {subject}.")


@trust.command("grant")
@click.argument("pack")
@options.allow_code_option
def grant(pack: str, allow_code: bool) -> None:
    """Grant a locked pack or a signed archive what it asks for, for that digest alone."""
    from rulewright.packs._capabilities import CODE, capabilities, in_words
    from rulewright.packs._lookup import find_pack
    from rulewright.packs._trust import changing_trust, namespace_of

    found = find_pack(pack, allow_unsigned=True)
    if found.standing == "unverified":
        hint = f"If it is signed and you trust its publisher: rulewright trust add {namespace_of(found.name)} KEY.pub"
        message = "Only an archive signed by a trusted key takes a grant."
        raise RulewrightError(message, code="grant.unsigned", where=pack, hint=hint)
    asked = capabilities(found)
    if found.standing == "own" or not asked:
        raise RulewrightError("Only a signed pack that asks for something takes a grant.", code="usage", where=pack)
    if CODE in asked and not allow_code:
        raise RulewrightError(
            f"It asks to {in_words(CODE)}.", code="grant.code", hint="Add --allow-code to grant that."
        )
    with changing_trust() as store:
        store.grants[found.digest] = set(asked)
    click.echo(f"{found.title} ({found.digest}) may now {'; '.join(map(in_words, asked))}.")
