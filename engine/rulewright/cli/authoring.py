"""`init`, `test`, `build`, `validate` and `inspect`: a pack author's commands."""

import json
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rulewright.cli import options
from rulewright.cli.output import note, printable, show_json, show_table, styled
from rulewright.core.errors import RulewrightError
from rulewright.core.values import counted, plain_fields

if TYPE_CHECKING:
    from rulewright.packs.cases import CaseResult
    from rulewright.packs.inspecting import Examined


@click.command()
@click.argument("name", metavar="[NS/NAME]", required=False)
@click.argument("folder", metavar="[DIR]", default=".", type=click.Path(file_okay=False, path_type=Path))
def init(name: str | None, folder: Path) -> None:
    """Start a pack, in DIR or the current folder.

    With no arguments, it is named acme/check and is built at once.
    """
    from rulewright.packs.building import build_pack
    from rulewright.packs.scaffold import STARTER, start_pack

    for path in [*start_pack(name or STARTER, folder), *([] if name else [build_pack(folder)])]:
        click.echo(f"Wrote {path}")
    pack = str(folder) if folder.is_absolute() or folder == Path() else f"./{folder}"
    note(f"Edit {folder / 'pack.yaml'}, then: rulewright test {shlex.quote(pack)}")


@click.command()
@click.argument("pack", default=".")
@options.allow_code_option
@options.format_option
def test(pack: str, allow_code: bool, form: str) -> None:
    """Run a pack's own test cases.

    PACK is a name, a source folder or an .rlpack, which need not be signed. By default, it is the current folder.
    Exits 1 if a case fails or there are none.
    """
    from rulewright.packs.cases import run_cases
    from rulewright.packs.finding import find_pack
    from rulewright.packs.loading import permitted_host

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
    from rulewright.packs.archive import Archive
    from rulewright.packs.building import build_pack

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
    from rulewright.packs.building import check_pack
    from rulewright.packs.inspecting import examine
    from rulewright.security.keys import read_public_key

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
        show_table(_identity(found), indent=2)
    sys.exit(0 if valid else 1)


@click.command()
@click.argument("pack", default=".")
@options.format_option
def inspect(pack: str, form: str) -> None:
    """Show a pack's rules, parameters and signer, without running it."""
    from rulewright.packs.inspecting import examine

    found = examine(pack)
    described = found.to_dict()
    if form == "json":
        show_json(described)
        return
    click.echo(f"{styled(found.pack.title, bold=True)}\n{printable(described['description'])}\n")
    facts = {
        "Licence": described["license"],
        "Extends": ", ".join(f"{each['name']} {each['version']}" for each in described["extends"]),
        "Asks to": "; ".join(described["capabilities"].values()) or "read the output, and nothing else",
        "Tests": counted(described["tests"], "case"),
    }
    show_table([*_identity(found), *(fact for fact in facts.items() if fact[1])])
    click.echo()
    rules = [(rule["id"], rule["check"], rule["severity"], rule.get("description", "")) for rule in described["rules"]]
    show_table(rules, header=("Rule", "Check", "Severity", ""))
    if params := [
        (name, json.dumps(schema["default"]) if "default" in schema else "required", schema.get("description", ""))
        for name, schema in described["params"].items()
    ]:
        click.echo()
        show_table(params, header=("Parameter", "Default", ""))


def _identity(found: "Examined") -> list[tuple[str, object]]:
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
