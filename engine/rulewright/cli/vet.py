"""`rulewright vet`: should I depend on this pack?"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rulewright._core.values import counted
from rulewright.cli import options
from rulewright.cli.output import printable, show_json, show_table, styled
from rulewright.cli.pack_commands import show_case, tally

if TYPE_CHECKING:
    from rulewright.packs._rehearsal import ChangedVerdict
    from rulewright.packs._vet import Vetting

_MOST_SHOWN = 50


@click.command()
@click.argument("pack", metavar="[PACK_OR_REF]", default=".")
@click.option("--against", metavar="PACK_OR_REF", help="An earlier version to compare with. Default: the locked one.")
@click.option("--strict", is_flag=True, help="Exit 1 for warnings too.")
@options.logs_option
@options.context_option
@options.db_option
@options.tools_option
@options.allow_code_option
@options.registry_option
@options.format_option
def vet(
    pack: str,
    against: str | None,
    strict: bool,
    logs: tuple[Path, ...],
    context: Path | None,
    db: str | None,
    tools: Path | None,
    allow_code: bool,
    registry: str | None,
    form: str,
) -> None:
    """Report whether a pack is fit to depend on.

    It shows the signer and the capabilities, runs the cases, breaks each rule to see whether a case notices, and times
    the rules. A reference such as acme/returns@1.2.0 is fetched, but nothing is trusted or installed. With --registry,
    a locked name means what `pull` would fetch. With --logs, it lists the conversations whose verdict would change.
    Exits 1 for a failing case or a bad signature.
    """
    from rulewright.packs._tool_definitions import read_definitions
    from rulewright.registry._remote import vet_pack

    report = vet_pack(
        pack,
        against=against,
        allow_code=allow_code,
        registry=registry,
        logs=list(logs) or None,
        context=options.read_context(context),
        sandbox=options.open_database(db),
        tools=[each.name for each in read_definitions(tools)] if tools else (),
    )
    if form == "json":
        show_json(report)
    else:
        _show(report)
    sys.exit(0 if report.passed and not (strict and report.warnings) else 1)


def _show(report: "Vetting") -> None:
    from rulewright.packs._capabilities import reach_in_words
    from rulewright.packs._vet import LARGE_INPUT

    click.echo(styled(f"{report.name} {report.version}", bold=True))
    noticed = report.mutants - len(report.unnoticed)
    facts = {
        "Digest": report.digest,
        "Signature": report.signature or "none: this is a source folder or a built-in pack",
        "Asks to": reach_in_words(report.capabilities),
        "Tests": tally(report.cases) if report.cases else "none ran",
        "Mutations": report.mutants and f"its cases notice {noticed} of {report.mutants}",
        "Unguarded, allowed": ", ".join(tool for tool in report.unguarded_tools if tool not in report.denied_tools),
        "Unguarded, denied": ", ".join(report.denied_tools),
        "Logs": report.logs
        and f"{counted(report.logs.conversations, 'conversation')}, {len(report.logs.changed):,} changed",
    }
    show_table([fact for fact in facts.items() if fact[1]], indent=2)
    if report.milliseconds:
        click.echo()
        times = [(id, f"{spent:.1f} ms") for id, spent in report.milliseconds.items()]
        show_table(times, header=("Rule", f"Time on {LARGE_INPUT // 1000} KB"), indent=2)
    if report.logs and report.logs.changed:
        click.echo()
        _show_verdicts(report.logs.changed)
    click.echo()
    for line in report.other_changes:
        click.echo(f"note: {printable(line)}")
    for case in report.cases:
        if not case.passed:
            show_case(case)
    for word, colour, lines in (("error", "red", report.errors), ("warning", "yellow", report.warnings)):
        for line in lines:
            click.echo(f"{styled(f'{word}:', colour, bold=True)} {printable(line)}")
    summary = f"{counted(len(report.errors), 'error')}, {counted(len(report.warnings), 'warning')}."
    click.echo(styled(summary, "green" if report.passed else "red", bold=True))


def _show_verdicts(changed: "list[ChangedVerdict]") -> None:
    rows = []
    # What newly gets through comes first.
    for each in sorted(changed, key=lambda each: each.after != "pass" and not each.calls_freed)[:_MOST_SHOWN]:
        calls = [f"step {step} now runs" for step in each.calls_freed]
        calls += [f"step {step} is stopped" for step in each.calls_stopped]
        rows.append((each.trace, each.before or "-", each.after, ", ".join(each.rules), ", ".join(calls)))
    show_table(rows, header=("Conversation", "Before", "After", "Rules", "Calls"), indent=2)
    if len(changed) > _MOST_SHOWN:
        click.echo(f"  {len(changed) - _MOST_SHOWN:,} more are in --format json.")
