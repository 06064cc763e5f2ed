"""`test`, `build` and `validate`: a pack author's commands."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rulewright._core.errors import RulewrightError
from rulewright._core.values import counted, plain_fields
from rulewright.cli import options
from rulewright.cli.output import note, printable, show_json, show_table, styled

if TYPE_CHECKING:
    from rulewright.packs._cases import CaseResult
    from rulewright.packs._inspection import Examined


@click.command()
@click.argument("pack", default=".")
@options.allow_code_option
@options.format_option
def test(pack: str, allow_code: bool, form: str) -> None:
    """Run a pack's own test cases.

    PACK is a name, a source folder or an .rlpack, which need not be signed. By default, it is the current folder.
    Exits 1 if a case fails or there are none.
    """
    from rulewright.packs._cases import run_cases
    from rulewright.packs._loader import permitted_host
    from rulewright.packs._lookup import find_pack

    found = find_pack(pack, allow_unsigned=True)
    if found.standing == "unverified":
        note(f"warning: {pack} is unsigned, or its signature could not be checked.")
    results = list(run_cases(found, permitted_host(found, allow_code=allow_code, offline=True)))
    passed = bool(results) and all(result.passed for result in results)
    if form == "json":
        cases = [{"passed": result.passed, **plain_fields(result)} for result in results]
        show_json({"name": found.name, "version": found.source.version, "passed": passed, "cases": cases})
    else:
        for result in results:
            show_case(result)
        click.echo(styled(f"{found.title}: {tally(results)}.", "green" if passed else "red", bold=True))
    sys.exit(0 if passed else 1)


@click.command()
@click.argument("folder", metavar="[DIR]", default=".", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--key", type=options.FILE, metavar="PEM", help="Sign with this key, in place of RULEWRIGHT_SIGNING_KEY.")
@click.option(
    "--out",
    default="dist",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="The folder to write to. Default: dist.",
)
def build(folder: Path, key: Path | None, out: Path) -> None:
    """Make a pack's archive, dist/NS-NAME.rlpack.

    The same source always gives the same bytes. None of the pack's code runs.
    """
    from rulewright.packs._archive import Archive
    from rulewright.packs._builder import build_pack

    path = build_pack(folder, key=key, out=out)
    archive = Archive.read(path)
    click.echo(path)
    state = "signed" if archive.signatures else "unsigned; `push` and `sign` add a signature"
    note(f"Built {archive.name} {archive.manifest.package.version} {archive.digest} ({state}).")


@click.command()
@click.argument("pack", default=".")
@click.option("--key", type=options.FILE, metavar="KEY.pub", help="Require a signature by this public key.")
@options.format_option
def validate(pack: str, key: Path | None, form: str) -> None:
    """Check a pack's structure, digests and signature.

    An unsigned archive is valid, and is called unsigned. Exits 1 for a signature that should check out and does not.
    """
    from rulewright.packs._builder import check_pack
    from rulewright.packs._inspection import examine
    from rulewright.security._keys import read_public_key

    found = examine(pack, read_public_key(key) if key else None)
    try:
        check_pack(found.pack)
    except RulewrightError as error:
        if found.signer is None or error.code not in ("plugin.unknown-check", "plugin.missing"):
            raise
        note(f"warning: It cannot be run here. {error.message}")  # Another tool's pack, or one that needs a plugin.
    status = found.signer.status if found.signer else "unsigned"
    valid = status == "good" or (key is None and status in ("unsigned", "unchecked"))
    if form == "json":
        described = found.to_dict()
        show_json({"valid": valid} | {name: described[name] for name in ("name", "version", "digest", "signature")})
    else:
        click.echo(styled(f"{found.pack.title} is {'valid' if valid else 'refused'}.", "green" if valid else "red"))
        show_table(identity(found), indent=2)
    sys.exit(0 if valid else 1)


def identity(found: "Examined") -> list[tuple[str, object]]:
    return [("Digest", found.pack.digest), *([("Signature", found.signer)] if found.signer else [])]


def tally(results: Sequence["CaseResult"]) -> str:
    if not results:
        return "it has no test cases"
    return f"{sum(result.passed for result in results)} of {counted(len(results), 'case')} passed"


def show_case(result: "CaseResult") -> None:
    if result.passed:
        click.echo(f"{styled('ok', 'green')}    {printable(result.name)}")
        return
    click.echo(f"{styled('FAIL', 'red', bold=True)}  {printable(result.name)} ({printable(result.where)})")
    rows = [(each.about, each.expected, each.actual, " ".join(each.details)) for each in result.mismatches]
    show_table(rows, header=("Rule", "Expected", "Actual", ""), indent=6)
