"""`init`, `test`, `build`, `validate` and `inspect`: a pack author's commands."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rulewright.cli import options
from rulewright.cli.output import note, printable, show_json, show_table, styled
from rulewright.core.values import counted, plain_fields

if TYPE_CHECKING:
    from rulewright.packs.cases import CaseResult


@click.command()
@click.argument("pack", default=".")
@options.allow_code_option
@options.format_option
def test(pack: str, allow_code: bool, form: str) -> None:
    """Run a pack's own test cases.

    PACK is a name, a source folder or an .rlpack, which need not be signed.
    """
    from rulewright.packs.cases import run_cases
    from rulewright.packs.finding import find_pack
    from rulewright.packs.loading import permitted_host

    found = find_pack(pack, allow_unsigned=True)
    if found.standing == "unverified":
        note(f"{pack} is unsigned, or its signature could not be checked.")
    results = list(run_cases(found, permitted_host(found, allow_code=allow_code)))
    passed = bool(results) and all(result.passed for result in results)
    if form == "json":
        cases = [{"passed": result.passed, **plain_fields(result)} for result in results]
        show_json({"pack": found.name, "version": found.source.version, "passed": passed, "cases": cases})
    else:
        for result in results:
            show_case(result)
        click.echo(styled(f"{found.title}: {tally(results)}.", "green" if passed else "red", bold=True))
    sys.exit(0 if passed else 1)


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
