"""`rulewright receipt`: verify and replay receipts, and make them from logs."""

import sys
from collections import Counter, deque
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rulewright._core.errors import RulewrightError
from rulewright._core.files import refuse_overwriting
from rulewright._core.values import counted
from rulewright.cli import options
from rulewright.cli.output import note, printable, show_json, styled

if TYPE_CHECKING:
    from rulewright._core.trace import Trace
    from rulewright.receipts._replay import Replay
    from rulewright.receipts._verification import Verification

# The gravest first: it gives a log its exit status.
_EXIT = {"tampered": 3, "inconsistent": 4, "malformed": 2, "differs": 1, "incomplete": 1}
_FLAGS = {"sandbox": "--db", "artifacts": "--artifact", "feeds": "--content"}

_public_key_option = click.option(
    "--key", "keys", multiple=True, type=options.FILE, metavar="KEY.pub", help="A public key that must have signed."
)
signing_key_option = click.option(
    "--key", type=options.FILE, metavar="PEM", help="Sign receipts with this key, in place of RULEWRIGHT_SIGNING_KEY."
)
include_content_option = click.option(
    "--include-content", is_flag=True, help="Put the content and the findings' messages in the receipt."
)


@click.group()
def receipt() -> None:
    """Verify and replay proof of what was checked."""


@receipt.command()
@click.argument("file", type=options.FILE)
@_public_key_option
@click.option("--last", metavar="FINGERPRINT", help="A receipt that the log must hold, to show that it was not cut.")
@options.format_option
def verify(file: Path, keys: tuple[Path, ...], last: str | None, form: str) -> None:
    """Verify a receipt, or every receipt in a log, offline.

    Exit status: 0 valid, 2 malformed, 3 tampered or not signed by a --key, 4 inconsistent.
    """
    from rulewright.receipts._verification import verify_log

    counts: Counter[str] = Counter()
    reports = []
    for found in verify_log(file, key=keys or None, last=last):
        counts[found.status] += 1
        if form == "json":
            reports.append(found.to_dict())
        elif not found or found.where == str(file):
            click.echo(_describe(found))
    if form == "text" and found.where != str(file):
        click.echo(_tally(counts))
    _finish(counts, reports, "valid", form, keys)


@receipt.command()
@click.argument("file", type=options.FILE)
@click.option("--pack", help="The pack, as a name, folder or .rlpack. Default: the name in the receipt.")
@options.param_option
@click.option("--content", type=options.FILE, help="A file from `check --save-content` or `save_content`.")
@click.option("--output", type=options.FILE, help="A file that holds exactly the text that was checked.")
@click.option("--input", "prompt", help="What the agent was asked.")
@options.context_option
@click.option("--trace", "log", type=click.Path(exists=True, path_type=Path), help="A log that holds the trace.")
@options.db_option
@click.option("--artifact", "attached", multiple=True, type=options.FILE, help="A file that was checked.")
@_public_key_option
@options.allow_code_option
@options.allow_unsigned_option
@options.format_option
def replay(
    file: Path,
    pack: str | None,
    params: tuple[str, ...],
    content: Path | None,
    output: Path | None,
    prompt: str | None,
    context: Path | None,
    log: Path | None,
    db: str | None,
    attached: tuple[Path, ...],
    keys: tuple[Path, ...],
    form: str,
    **grants: bool,
) -> None:
    """Run the rules again, offline, and report any difference.

    Content that the receipt includes need not be given. For a log, every receipt is replayed.
    Exit status: 0 confirmed, 1 it differs or is incomplete, and otherwise as for verify.
    """
    from rulewright._core.artifacts import Artifact
    from rulewright.receipts._content import read_content
    from rulewright.receipts._replay import Replay, pack_named_by, replay_receipt, turn_to_trace
    from rulewright.receipts._verification import verify_log
    from rulewright.traces._loader import load_traces

    given: dict[str, Any] = {
        "content": content and read_content(content),
        "output": output and options.read_output(output, str(output)),
        "input": prompt,
        "context": options.read_context(context),
        "sandbox": options.open_database(db),
        "artifact": [Artifact.from_path(path) for path in attached],
        **grants,
    }
    traces = deque(load_traces(log, on_error=lambda error: note(f"Skipped: {error}")) if log else ())
    counts: Counter[str] = Counter()
    reports = []
    for found in verify_log(file, key=keys or None):
        result = Replay(status="invalid", verification=found)
        if record := found.receipt:
            rules = options.open_pack(pack or pack_named_by(record), params, **grants) if params else pack
            again = replay_receipt(record, rules, trace=turn_to_trace(record, traces), **given)
            result = replace(again, verification=found)
        counts[result.status if found else found.status] += 1
        if form == "json":
            reports.append(result.to_dict())
        else:
            click.echo("\n  ".join(_describe_replay(result)))
    if form == "text" and counts.total() > 1:
        click.echo(_tally(counts))
    _finish(counts, reports, "confirmed", form, keys)


@receipt.command("from-trace")
@click.argument("pack")
@click.argument("logs", metavar="[LOG]...", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--id", "trace_id", help="Only the trace with this id.")
@click.option("--log-format", help="The logs' format, where it cannot be recognised.")
@click.option("--langfuse", metavar="TRACE_ID", help="Fetch this trace from Langfuse, in place of reading a log.")
@click.option("--host", metavar="URL", help="The Langfuse server, in place of LANGFUSE_BASE_URL or LANGFUSE_HOST.")
@click.option("--public-key-ref", default="env:LANGFUSE_PUBLIC_KEY", show_default=True, help="Langfuse's public key.")
@click.option("--secret-key-ref", default="env:LANGFUSE_SECRET_KEY", show_default=True, help="Langfuse's secret key.")
@click.option("--out", type=options.NEW_FILE, help="A .jsonl log to add to, or a file for one receipt. Default: print.")
@options.param_option
@options.context_option
@options.db_option
@signing_key_option
@include_content_option
@options.allow_code_option
@options.allow_unsigned_option
def from_trace(
    pack: str,
    logs: tuple[Path, ...],
    trace_id: str | None,
    log_format: str | None,
    langfuse: str | None,
    out: Path | None,
    params: tuple[str, ...],
    context: Path | None,
    db: str | None,
    key: Path | None,
    include_content: bool,
    allow_code: bool,
    allow_unsigned: bool,
    **server: Any,
) -> None:
    """Make receipts from logs or from Langfuse.

    Each trace is checked against PACK.
    Exit status: 0 every trace passed, 1 some did not, 2 bad set-up or a record that could not be read.
    """
    from rulewright._core import strictjson
    from rulewright.cli.output import show_error
    from rulewright.receipts._maker import make_receipt
    from rulewright.security._keys import given_key
    from rulewright.traces._loader import load_traces
    from rulewright.traces._records import log_files

    if bool(logs) == (langfuse is not None):
        raise click.UsageError("Give either a LOG or --langfuse TRACE_ID.")
    files = [file for log in logs for file in log_files(log)]
    refuse_overwriting([*options.pack_files(pack), *files, context, db, key], [out])
    rules = options.open_pack(pack, params, allow_code=allow_code, allow_unsigned=allow_unsigned)
    given = {"key": given_key(key), "context": options.read_context(context), "sandbox": options.open_database(db)}
    unread: list[RulewrightError] = []
    traces: Iterable[Trace]
    if langfuse is None:
        traces = load_traces(list(logs), format=log_format, on_error=unread.append)
    else:
        from rulewright.receipts._langfuse import fetch_langfuse_trace

        traces = [fetch_langfuse_trace(langfuse, **server)]
    traces = (each for each in traces if trace_id in (None, each.id))
    if out and not is_log(out):
        traces = list(islice(traces, 2))
        if len(traces) > 1:
            hint = "Name a .jsonl file to get a log, or choose one trace with --id."
            raise RulewrightError("There is more than one trace.", code="usage", where="--out", hint=hint)
    outcomes: Counter[str] = Counter()
    for trace in traces:
        made = make_receipt(trace, rules, include_content=include_content, **given)
        outcomes[made.outcome] += 1
        if out is None:
            click.echo(strictjson.dump(made.to_dict()))
        else:
            (made.append_to if is_log(out) else made.save)(out)
        note(f"{made.outcome}  {made.fingerprint}  {trace.id or trace.source or ''}")
    for error in unread:
        show_error(error)
    if not outcomes:
        raise RulewrightError(f'No trace has the id "{trace_id}".' if trace_id else "There is no trace.", code="usage")
    note(f"Made {counted(outcomes.total(), 'signed receipt' if given['key'] else 'unsigned receipt')}.")
    sys.exit(2 if unread else 1 if outcomes["fail"] else 0)


@receipt.command()
def schema() -> None:
    """Print the JSON Schema of a receipt."""
    from rulewright.receipts._record import schema_text

    click.echo(schema_text())


def is_log(path: Path) -> bool:
    return path.suffix.lower() in (".jsonl", ".ndjson")


def _describe(found: "Verification") -> str:
    heading = f"{styled(found.status, 'green' if found else 'red', bold=True)} {printable(found.where)}"
    if (record := found.receipt) is None:
        return f"{heading}: {printable(found.problem)}"
    signed = f"signed by {found.signer}" if found.signer else "not signed"
    pack = f"{record.pack.name} {record.pack.version}"
    return f"{heading}: {printable(f'outcome {record.outcome} under {pack!r} at {record.clock}, {signed}')}"


def _describe_replay(result: "Replay") -> list[str]:
    found = result.verification
    if found.receipt is None:
        return [_describe(found)]
    lines = [*result.differences]
    lines += [f"{part}: not given. Pass {_FLAGS.get(part, f'--{part} or --content')}." for part in result.missing]
    lines += [f"{id}: not replayable, because {reason}." for id, reason in result.not_replayable.items()]
    ran = f"{counted(len(result.replayed), 'rule')} of {len(found.receipt.results)} ran again"
    heading = f"{styled(result.status, 'green' if result else 'red', bold=True)} {printable(found.where)}"
    return [f"{heading}: {ran}; the receipt's outcome is {found.receipt.outcome}.", *map(printable, lines)]


def _tally(counts: Counter[str]) -> str:
    return f"{counted(counts.total(), 'receipt')}: {', '.join(f'{n:,} {status}' for status, n in counts.items())}."


def _finish(counts: Counter[str], reports: list[Any], success: str, form: str, keys: Sequence[Path]) -> None:
    status = next((each for each in _EXIT if counts[each]), success)
    if form == "json":
        show_json({"status": status, "receipts": reports})
    if counts[success] and not keys:
        note(
            "No --key was given, so this shows only that there was no accidental change: "
            "anyone can recompute a fingerprint, or sign with a key of their own."
        )
    sys.exit(_EXIT.get(status, 0))
