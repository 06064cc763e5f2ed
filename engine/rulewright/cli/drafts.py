"""`init` and `case`: starting a pack, and growing its cases, from what a team already has."""

import shlex
from pathlib import Path
from typing import Any, get_args

import click

from rulewright.cli import options
from rulewright.cli.output import note, printable
from rulewright.packs._source import Expectation


@click.command()
@click.argument("name", metavar="[NS/NAME]", required=False)
@click.argument("folder", metavar="[DIR]", default=".", type=click.Path(file_okay=False, path_type=Path))
@options.tools_option
@options.logs_option
def init(name: str | None, folder: Path, tools: Path | None, logs: tuple[Path, ...]) -> None:
    """Start a pack, in DIR or the current folder.

    With --tools or --logs, it is a policy that allows those tools, holds their arguments to a schema, and has passing
    cases. No model is used, and no value from a log is copied. With no arguments, it is named acme/check and is built
    at once.
    """
    from rulewright.packs._builder import build_pack
    from rulewright.packs._scaffold import STARTER, start_pack

    source = None
    if tools or logs:
        from rulewright.packs._policy_draft import draft_policy

        source = draft_policy(name or STARTER, tools, list(logs), lambda text: note(f"warning: {text}"))
    written = start_pack(name or STARTER, folder, source)
    if name is None and source is None:
        written.append(build_pack(folder))
    for path in written:
        click.echo(f"Wrote {path}")
    note(f"Edit {folder / 'pack.yaml'}, then: {_test_command(folder)}")


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(exists=True, path_type=Path))
@click.argument("log", type=click.Path(exists=True, path_type=Path))
@click.option("--id", "trace_id", metavar="ID", help="The conversation, if the log has several.")
@click.option("--step", type=click.IntRange(min=0), metavar="N", help="Make it a case about the call at this step.")
@click.option("--expect", type=click.Choice(get_args(Expectation)), help="Default: what the pack says now.")
@click.option("--name", help="The case's name.")
@click.option("--mask", multiple=True, metavar="TEXT", help="Hide this too, such as a person's name.")
@click.option("--print", "only_print", is_flag=True, help="Print the case, and leave pack.yaml alone.")
@options.context_option
@options.param_option
@options.allow_code_option
def case(
    folder: Path,
    log: Path,
    trace_id: str | None,
    step: int | None,
    expect: Any,
    name: str | None,
    mask: tuple[str, ...],
    only_print: bool,
    context: Path | None,
    params: tuple[str, ...],
    allow_code: bool,
) -> None:
    """Add a logged conversation to the pack in DIR, as a masked case.

    Secrets, personal data that has a form, and fields such as first_name are replaced, the same value always by the
    same stand-in. A name in free text is not recognised, so read the case before you commit it.
    """
    from rulewright.packs._logged_case import find_trace, logged_case
    from rulewright.packs._lookup import find_pack
    from rulewright.packs._params import read_typed
    from rulewright.packs._yaml_writer import append_case, dump_yaml

    pack = find_pack(folder)
    made = logged_case(
        pack,
        find_trace(log, trace_id),
        step=step,
        expect=expect,
        name=name,
        hidden=mask,
        context=options.read_context(context),
        params=read_typed(pack, options.typed_params(params)),
        allow_code=allow_code,
    )
    if only_print:
        click.echo(dump_yaml([made.fields]), nl=False)
    else:
        append_case(pack, made.fields)
        click.echo(printable(f'Added "{made.fields["name"]}" to {pack.origin}. It expects {made.fields["expect"]}.'))
    for warning in made.warnings:
        note(f"warning: {warning}")
    note(f"Values masked: {made.masked}. Read the case for names in free text, and hide those with --mask.")


def _test_command(folder: Path) -> str:
    pack = str(folder) if folder.is_absolute() or folder == Path() else f"./{folder}"
    return shlex.join(["rulewright", "test", pack])
