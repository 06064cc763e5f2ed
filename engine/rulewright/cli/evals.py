"""`rulewright eval` and `rulewright compare`: rules over logs, and the change between two runs."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rulewright._core.errors import RulewrightError
from rulewright._core.files import is_stream, refuse_overwriting, replacing
from rulewright._core.rule import Rubric
from rulewright._core.values import counted
from rulewright.cli import options
from rulewright.cli.output import note, printable, show_json, show_table, styled
from rulewright.cli.progress import ProgressLine
from rulewright.evals._wording import one_line

if TYPE_CHECKING:
    from rulewright.evals._comparison import Comparison
    from rulewright.evals._runner import OnProgress
    from rulewright.evals._summary import Evaluation

_CASES_SHOWN = 10


def _report_options(command: Callable[..., None]) -> Callable[..., None]:
    command = click.option(
        "--trend",
        multiple=True,
        type=click.Path(exists=True, path_type=Path),
        help="Results of an earlier run, or a folder of them, for a trend in the HTML report. Oldest first.",
    )(command)
    reports = {"markdown": "Markdown for a pull request", "junit": "JUnit XML", "html": "a self-contained HTML report"}
    for name, what in reports.items():
        command = click.option(f"--{name}", type=options.NEW_FILE, help=f"Write {what} here.")(command)
    return command


def _checking_options(command: Callable[..., None]) -> Callable[..., None]:
    """How logs are checked. `_open` turns them into the rules and the options of `evaluate`."""
    decorators: list[Callable[..., Any]] = [
        click.option("--waivers", type=options.FILE, help="A file of findings that were reviewed and accepted."),
        click.option(
            "--workers", type=click.IntRange(min=1), metavar="N", help="Processes. Default: one a core, if needed."
        ),
        click.option(
            "--scheduler", metavar="ADDRESS", help="Run on this Dask cluster. Its workers must see the same paths."
        ),
        click.option("--log-format", metavar="NAME", help="The log reader to use. Default: by each record's shape."),
        options.unwrap_option,
        options.now_option,
        options.judge_options,
        options.param_option,
        options.context_option,
        options.db_option,
        options.allow_code_option,
        options.allow_unsigned_option,
    ]
    for decorator in reversed(decorators):
        command = decorator(command)
    return command


def _rate(context: click.Context, parameter: click.Parameter, text: str) -> float:
    with contextlib.suppress(ArithmeticError):
        number = Decimal(text.strip().removesuffix("%"))
        if 0 <= (rate := number / 100 if "%" in text or number > 1 else number) <= 1:
            return float(rate)
    raise click.BadParameter(f'"{text}" is not a rate. Write it as 95% or 0.95.')


@click.command("eval")
@click.argument("pack")
@click.argument("logs", metavar="LOG...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--out", type=options.NEW_FILE, help="Write each trace's results here, as JSON Lines for `compare`.")
@_report_options
@click.option(
    "--min-pass-rate", default="100%", metavar="RATE", callback=_rate, help="Such as 95% or 0.95. Default: 100%."
)
@_checking_options
@options.format_option
def evaluate(
    pack: str,
    logs: tuple[Path, ...],
    out: Path | None,
    html: Path | None,
    junit: Path | None,
    markdown: Path | None,
    trend: tuple[Path, ...],
    min_pass_rate: float,
    form: str,
    **checking: Any,
) -> None:
    """Check every trace of some logs against a pack.

    LOG is a JSON or JSON Lines file, plain or gzipped; a CSV file or a workbook of cases; or a folder of them. The
    exit status is 1 if too few traces pass, if the rules decided none, or if any record could not be checked.
    """
    from rulewright.evals import _runner as runner

    rules, settings = _open(pack, **checking)
    earlier = _earlier_runs(trend, html, shown_anyway=[out])
    _check_outputs([*_inputs(pack, logs, checking), *earlier], [out, html, junit, markdown])
    with _progress_bar() as on_progress:
        evaluation = runner.evaluate(
            logs,
            rules,
            min_pass_rate=min_pass_rate,
            out=out,
            keep=bool(html or junit),
            on_progress=on_progress,
            **settings,
        )
    _write_reports(evaluation, html, junit, markdown, earlier)
    (show_json if form == "json" else _show_evaluation)(evaluation)
    sys.exit(0 if evaluation.passed else 1)


@click.command()
@click.argument("baseline", type=click.Path(exists=True, path_type=Path))
@click.argument("candidate", type=click.Path(exists=True, path_type=Path))
@click.option("--pack", metavar="PACK", help="Check each side that is a log against this pack first.")
@_report_options
@click.option("--by-position", is_flag=True, help="Match the cases in order, whatever their ids.")
@click.option("--allow-missing", is_flag=True, help="Pass even if the candidate lacks cases of the baseline.")
@click.option("--allow-pack-change", is_flag=True, help="Pass even if a blocking rule was removed or changed.")
@_checking_options
@options.format_option
def compare(
    baseline: Path,
    candidate: Path,
    pack: str | None,
    html: Path | None,
    junit: Path | None,
    markdown: Path | None,
    trend: tuple[Path, ...],
    by_position: bool,
    allow_missing: bool,
    allow_pack_change: bool,
    form: str,
    **checking: Any,
) -> None:
    """Show what was fixed and what regressed between two runs.

    BASELINE and CANDIDATE are files from `rulewright eval --out`. With --pack they may be logs, and the options of
    `eval` apply to those. The exit status is 1 if anything got worse, or could have got worse unseen.
    """
    from rulewright.evals import _comparison as comparison

    sides = [baseline, candidate]
    if pack is None:
        _refuse_without_pack(sides, checking)
    rules, settings = (None, {}) if pack is None else _open(pack, **checking)
    earlier = _earlier_runs(trend, html, shown_anyway=sides)
    inputs = sides if pack is None else _inputs(pack, sides, checking)
    _check_outputs([*inputs, *earlier], [html, junit, markdown])
    compared = comparison.compare(
        baseline,
        candidate,
        rules=rules,
        by_position=by_position,
        allow_missing=allow_missing,
        allow_pack_change=allow_pack_change,
        **settings,
    )
    _write_reports(compared, html, junit, markdown, earlier)
    (show_json if form == "json" else _show_comparison)(compared)
    sys.exit(0 if compared.passed else 1)


def _open(
    pack: str,
    *,
    log_format: str | None,
    judge_model: str | None,
    judge_base_url: str | None,
    judge_api_key_ref: str | None,
    params: tuple[str, ...],
    context: Path | None,
    db: str | None,
    allow_code: bool,
    allow_unsigned: bool,
    **settings: Any,
) -> tuple[Rubric, dict[str, Any]]:
    rules = options.open_pack(pack, params, allow_code=allow_code, allow_unsigned=allow_unsigned)
    return rules, settings | {
        "format": log_format,
        "context": options.read_context(context),
        "sandbox": options.open_database(db),
        "judge": options.open_judge(judge_model, judge_base_url, judge_api_key_ref),
    }


def _refuse_without_pack(sides: Sequence[Path], checking: Mapping[str, Any]) -> None:
    given = [each.opts[0] for each in compare.params if checking.get(each.name or "")]
    if given:
        message = f"{given[0]} is for checking logs, and results are checked already."
        raise RulewrightError(message, code="usage", hint="Give it to `rulewright eval`, or compare logs with --pack.")
    for path in sides:
        if path.is_dir():
            hint = "To compare folders of logs, add --pack PACK."
            raise RulewrightError("This is a folder, not a file of results.", code="usage", where=str(path), hint=hint)


def _inputs(pack: str, logs: Sequence[Path], checking: Mapping[str, Any]) -> list[Path]:
    from rulewright.traces._records import log_files

    named = [checking[name] for name in ("context", "db", "waivers") if checking[name]]
    return [*options.pack_files(pack), *(file for log in logs for file in log_files(log)), *named]


def _earlier_runs(trend: Sequence[Path], html: Path | None, shown_anyway: Sequence[Path | None]) -> list[Path]:
    """The files of the trend. One that is not results is refused now, and not when a long run is over."""
    from rulewright.evals._store import holds_results
    from rulewright.evals._trend import result_files

    if trend and html is None:
        raise RulewrightError("A trend is shown in the HTML report.", code="usage", hint="Add --html report.html.")
    own = {path.resolve() for path in shown_anyway if path}
    earlier = [path for path in result_files(trend) if path.resolve() not in own]
    for path in earlier:
        if not holds_results(path):
            hint = "Make results from a log with: rulewright eval PACK LOG --out results.jsonl"
            raise RulewrightError("This is not a file of results.", code="results.format", where=str(path), hint=hint)
    return earlier


def _check_outputs(inputs: Sequence[Path | None], outputs: Sequence[Path | None]) -> None:
    """Refuse now what would cost a file, or fail only when a long run is over."""
    refuse_overwriting([*inputs, Path("/dev/stdout"), Path("/dev/stderr")], outputs)
    for path in outputs:
        if path and not is_stream(path):
            folder = next(each for each in path.resolve().parents if os.access(each, os.F_OK))
            if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
                message = f"Cannot write it: {folder} is not a folder that you may write to."
                raise RulewrightError(message, code="file.unwritable", where=str(path))


@contextlib.contextmanager
def _progress_bar() -> "Iterator[OnProgress | None]":
    if not sys.stderr.isatty():
        yield None
        return
    with ProgressLine() as line:
        yield lambda count, done: line.show(counted(count, "trace"), done)


def _show_evaluation(evaluation: "Evaluation") -> None:
    from rulewright.evals._reports.tables import rule_counts

    header, *rows = rule_counts(evaluation)
    show_table(rows, header=header)
    counts = evaluation.counts
    examples = [f"{label}: {reason}" for label, reason in evaluation.examples]
    _show_list("Did not pass", examples, counts["fail"] + counts["undecided"])
    _show_list("Could not be checked", evaluation.errors, counts["unchecked"])
    if suggestions := evaluation.suggestions:
        click.echo(styled("\nSuggested for the system prompt", bold=True))
        for each in suggestions:
            click.echo(f"  - {printable(each.text)}")
            click.echo(styled(f"    {counted(each.count, 'failure')}, such as {one_line(each.example)}", dim=True))
    _show_outcome(evaluation)


def _show_comparison(comparison: "Comparison") -> None:
    from rulewright.evals._reports.tables import named_cases, rule_changes

    header, *rows = rule_changes(comparison)
    show_table(rows, header=header)
    for title, cases in named_cases(comparison).items():
        _show_list(title, [f"{name}: {why}" for name, why in cases], len(cases))
    _show_outcome(comparison, comparison.significance())


def _show_list(title: str, lines: Sequence[str], total: int) -> None:
    if lines:
        click.echo(styled(f"\n{title}", bold=True))
        for line in lines[:_CASES_SHOWN]:
            click.echo(f"  {printable(one_line(line))}")
        if total > _CASES_SHOWN:
            click.echo(styled(f"  And {total - _CASES_SHOWN:,} more; --html shows them all.", dim=True))


def _show_outcome(run: "Evaluation | Comparison", *lines: str) -> None:
    click.echo()
    for line in (*(styled(each, "yellow") for each in run.notes), *lines):
        click.echo(line)
    click.echo(styled(run.summary(), "green" if run.passed else "red", bold=True))


def _write_reports(
    run: "Evaluation | Comparison", html: Path | None, junit: Path | None, markdown: Path | None, trend: Sequence[Path]
) -> None:
    """This comes before any printing, which ends the command if its reader has gone, as after `| head`."""
    if html:
        run.write_html(html, trend=trend)
    if junit:
        run.write_junit(junit)
    if markdown:
        with replacing(markdown, private=True) as file:
            file.write(run.to_markdown().encode())
    if written := [str(path) for path in (html, junit, markdown) if path]:
        note(f"Wrote {', '.join(written)}.")
