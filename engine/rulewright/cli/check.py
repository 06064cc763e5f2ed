"""`rulewright check`: apply a pack to one reply or file."""

import sys
from datetime import datetime
from itertools import islice
from pathlib import Path

import click

from rulewright._core import strictjson
from rulewright._core.errors import RulewrightError
from rulewright._core.files import read_bytes, refuse_overwriting
from rulewright._core.finding import Reject
from rulewright._core.rule import Rubric
from rulewright._core.trace import Trace
from rulewright._core.verdict import Verdict
from rulewright.cli import options
from rulewright.cli.output import note, show_json
from rulewright.cli.receipt import include_content_option, is_log, signing_key_option

_TURN_KEYS = {"content", "tool_calls", "parts"}


@click.command()
@click.argument("pack")
@click.argument("file", required=False, type=click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path))
@options.param_option
@options.context_option
@options.db_option
@click.option("--input", "prompt", help="What the agent was asked, for rules that read it.")
@click.option("--trace", "log", type=options.FILE, help="A log of one conversation. FILE, if given, is its last reply.")
@click.option("--artifact", "attached", multiple=True, type=options.FILE, help="A file that came with the reply.")
@options.unwrap_option
@options.now_option
@options.judge_options
@click.option("--receipt", type=options.NEW_FILE, help="Write a receipt to this file, or add one to a .jsonl log.")
@signing_key_option
@include_content_option
@click.option("--save-content", type=options.NEW_FILE, help="Write what a replay of the receipt needs to this file.")
@options.allow_code_option
@options.allow_unsigned_option
@options.format_option
def check(
    pack: str,
    file: Path | None,
    params: tuple[str, ...],
    context: Path | None,
    db: str | None,
    prompt: str | None,
    log: Path | None,
    attached: tuple[Path, ...],
    unwrap: bool,
    now: datetime | None,
    judge_model: str | None,
    judge_base_url: str | None,
    judge_api_key_ref: str | None,
    receipt: Path | None,
    key: Path | None,
    include_content: bool,
    save_content: Path | None,
    allow_code: bool,
    allow_unsigned: bool,
    form: str,
) -> None:
    """Check a reply, a conversation or a file against a pack.

    PACK is a built-in or locked name, a source folder or an .rlpack. Without FILE, standard input is checked.
    A workbook, presentation, Word document, PDF, CSV, HTML or image file is checked as an artifact, a JSON list of chat
    messages as a conversation, and any other file as the text of a reply.
    """
    from rulewright._core.artifacts import Artifact
    from rulewright._runtime import checker
    from rulewright.cli.findings import show_verdict

    if receipt is None and (key or include_content or save_content):
        raise click.UsageError("--key, --include-content and --save-content need --receipt FILE.")
    inputs = [*options.pack_files(pack), file, log, context, db, key, *attached]
    refuse_overwriting(inputs, [receipt, save_content])
    rules = options.open_pack(pack, params, allow_code=allow_code, allow_unsigned=allow_unsigned)
    judge = options.open_judge(judge_model, judge_base_url, judge_api_key_ref)
    artifacts = [Artifact.from_path(path) for path in attached]
    trace = None if log is None else _one_trace(log)
    file = file or (None if log else Path("-"))
    name = "<stdin>" if str(file) == "-" else str(file or log)
    output = None
    if file is not None and file.is_file() and str(file) != "-" and not _is_reply(file, rules):
        output = ""
        artifacts.insert(0, Artifact.from_path(file))
    elif file is not None:
        output = options.read_output(file, name)
    if trace is None and output and rules.expects != "json" and (trace := _as_chat(output)) is not None:
        output = None
    verdict = checker.check(
        output,
        rules,
        input=prompt,
        context=options.read_context(context),
        sandbox=options.open_database(db),
        artifact=artifacts,
        trace=trace,
        judge=judge,
        unwrap=unwrap,
        now=now,
    )
    if receipt:
        _write_receipt(verdict, receipt, key, include_content, save_content)
    if form == "json":
        show_json(verdict)
    else:
        show_verdict(verdict, name)
    sys.exit(0 if verdict.passed else 1)


def _one_trace(log: Path) -> Trace:
    from rulewright.traces._loader import load_traces

    traces = list(islice(load_traces(log), 2))
    if len(traces) != 1:
        message = f"It holds {'several conversations' if traces else 'no conversation'}, and this command checks one."
        raise RulewrightError(message, code="usage", where=str(log), hint="For a whole log, use `rulewright eval`.")
    return traces[0]


def _as_chat(text: str) -> Trace | None:
    """Read as one reply, a conversation would have its calls unchecked and its user's words held against the agent."""
    if not text.lstrip().startswith(("[", "{")):
        return None
    try:
        data = strictjson.parse(text)
    except Reject:
        return None
    messages = data.get("messages") if isinstance(data, dict) else data
    if not isinstance(messages, list) or not any(_is_turn(each) for each in messages):
        return None
    from rulewright.traces._history import read_history

    return read_history(data)


def _is_turn(item: object) -> bool:
    return isinstance(item, dict) and item.get("role") in ("assistant", "model") and bool(item.keys() & _TURN_KEYS)


def _write_receipt(verdict: Verdict, path: Path, key: Path | None, include_content: bool, beside: Path | None) -> None:
    from rulewright.receipts._content import save_content
    from rulewright.receipts._maker import make_receipt

    made = make_receipt(verdict, key=key, include_content=include_content)
    if beside:
        save_content(verdict, beside)
    (made.append_to if is_log(path) else made.save)(path)
    note(f"Wrote {'a signed' if made.signer else 'an unsigned'} receipt to {path}.")


def _is_reply(file: Path, rules: Rubric) -> bool:
    from rulewright._core.artifacts import UNKNOWN, Artifact

    head = Artifact.from_bytes(read_bytes(file, 16), name=file.name)
    claimed = any(spec.artifact and head.matches(spec.artifact) for spec in rules.extract)
    return not claimed and head.media_type in ("text/plain", "application/json", UNKNOWN)
