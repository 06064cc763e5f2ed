"""`rulewright vet`: should I depend on this pack?"""

import sys
from typing import TYPE_CHECKING

import click

from rulewright.cli import options
from rulewright.cli.authoring import show_case, tally
from rulewright.cli.output import printable, show_json, show_table, styled
from rulewright.core.values import counted

if TYPE_CHECKING:
    from rulewright.packs.vetting import Vetting


@click.command()
@click.argument("pack", metavar="[PACK_OR_REF]", default=".")
@click.option("--against", metavar="PACK_OR_REF", help="An earlier version to compare with. Default: the locked one.")
@click.option("--strict", is_flag=True, help="Exit 1 for warnings too.")
@options.allow_code_option
@options.registry_option
@options.format_option
def vet(pack: str, against: str | None, strict: bool, allow_code: bool, registry: str | None, form: str) -> None:
    """Report whether a pack is fit to depend on.

    It shows the signer and the capabilities, runs the cases, breaks each rule to see whether a case notices, and times
    the rules. A reference such as acme/returns@1.2.0 is fetched, but nothing is trusted or installed. Exits 1 for a
    failing case or a bad signature.
    """
    from rulewright.registry.remote import vet_pack

    report = vet_pack(pack, against=against, allow_code=allow_code, registry=registry)
    if form == "json":
        show_json(report)
    else:
        _show(report)
    sys.exit(0 if report.passed and not (strict and report.warnings) else 1)


def _show(report: "Vetting") -> None:
    from rulewright.packs.capabilities import in_words
    from rulewright.packs.vetting import LARGE_INPUT

    click.echo(styled(f"{report.name} {report.version}", bold=True))
    noticed = report.mutants - len(report.unnoticed)
    facts = {
        "Digest": report.digest,
        "Signature": report.signature or "none: this is a source folder or a built-in pack",
        "Asks to": "; ".join(map(in_words, report.capabilities)) or "read the output, and nothing else",
        "Tests": tally(report.cases) if report.cases else "none ran",
        "Mutations": report.mutants and f"its cases notice {noticed} of {report.mutants}",
    }
    show_table([fact for fact in facts.items() if fact[1]], indent=2)
    if report.milliseconds:
        click.echo()
        times = [(id, f"{spent:.1f} ms") for id, spent in report.milliseconds.items()]
        show_table(times, header=("Rule", f"Time on {LARGE_INPUT // 1000} KB"), indent=2)
    click.echo()
    for case in report.cases:
        if not case.passed:
            show_case(case)
    for word, colour, lines in (("error", "red", report.errors), ("warning", "yellow", report.warnings)):
        for line in lines:
            click.echo(f"{styled(f'{word}:', colour, bold=True)} {printable(line)}")
    summary = f"{counted(len(report.errors), 'error')}, {counted(len(report.warnings), 'warning')}."
    click.echo(styled(summary, "green" if report.passed else "red", bold=True))
