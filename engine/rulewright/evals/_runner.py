"""`evaluate`: rules over logs."""

import contextlib
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from rulewright._core.context import Context
from rulewright._core.errors import RulewrightError
from rulewright._core.files import FilePath, refuse_overwriting
from rulewright._runtime.build import Rules
from rulewright._runtime.checker import Checker
from rulewright.evals._batches import batches
from rulewright.evals._job import Job
from rulewright.evals._rows import RowMaker
from rulewright.evals._summary import Evaluation
from rulewright.evals._waivers import Waivers, read_waivers
from rulewright.evals._workers import Checked, run_batches
from rulewright.traces._shares import FileShare, Logs, whole_shares

OnProgress = Callable[[int, float | None], object]


def evaluate(
    logs: Logs,
    rules: Rules,
    *,
    format: str | None = None,
    context: Context = None,
    sandbox: Any = None,
    judge: Any = None,
    unwrap: bool = False,
    now: datetime | None = None,
    min_pass_rate: float = 1.0,
    waivers: FilePath | None = None,
    out: FilePath | None = None,
    keep: bool = True,
    workers: int | None = None,
    scheduler: str | None = None,
    on_progress: OnProgress | None = None,
) -> Evaluation:
    """Apply `rules` to each trace of `logs`.

    Args:
        logs: Anything that `load_traces` takes.
        rules: A pack from `load_pack`, a rubric, a rule or a list of rules.
        format: The log reader to use. By default, each record's shape decides.
        context: Facts for the rules. A trace's own context is laid over it.
        sandbox: The database that SQL rules run queries on.
        judge: The model that decides judged rules.
        unwrap: Take JSON or SQL out of a code fence or a lead-in first.
        now: The time that the rules see. By default, when the run starts.
        min_pass_rate: The part of the traces that must pass, from 0 to 1.
        waivers: A file of findings that were reviewed and accepted.
        out: The results file. Without one the results are held in memory.
        keep: If false, and there is no `out`, only the summary is kept.
        workers: The number of processes. By default a long run moves to one for each core.
        scheduler: The address of a Dask cluster to run on.
        on_progress: Gets the number of traces so far, and the part of the logs that is done or None.

    Example:
        from rulewright import evaluate
        from rulewright.checks import word_count

        evaluation = evaluate("chats.jsonl", word_count(maximum=5), out="results.jsonl")
        assert evaluation.passed
    """
    _validate(min_pass_rate, workers, scheduler)
    checker = Checker(rules, context=context, sandbox=sandbox, judge=judge, now=now or datetime.now(UTC))
    checker.review()  # A judge that cannot be set up is refused here, and not in each trace.
    shares = whole_shares(logs, format)
    read = [share.path for share in shares if isinstance(share, FileShare)]
    refuse_overwriting([*read, None if waivers is None else Path(waivers)], [out])
    # By the real date, since an earlier `now` must not bring a waiver back.
    accepted = Waivers({}) if waivers is None else read_waivers(waivers, datetime.now(UTC).date())
    job = Job(checker.pinned(), unwrap, RowMaker(checker.rubric), accepted.active)
    with contextlib.closing(run_batches(job, batches(shares), workers, scheduler)) as checked:
        lines = _lines(checked, on_progress or (lambda count, done: None))
        return Evaluation(checker.rubric, lines, min_pass_rate=min_pass_rate, waivers=accepted, out=out, keep=keep)


def _lines(checked: Checked, on_progress: OnProgress) -> Iterator[bytes]:
    count = 0
    done = None
    for batch, lines in checked:
        for line in lines:
            yield line
            on_progress(count := count + 1, done)
        on_progress(count, done := batch.done)


def _validate(min_pass_rate: float, workers: int | None, scheduler: str | None) -> None:
    if type(min_pass_rate) not in (int, float) or not 0 <= min_pass_rate <= 1:
        message = f"min_pass_rate is a number from 0 to 1, not {min_pass_rate!r}."
        raise RulewrightError(message, code="eval.option", hint="For 95%, pass 0.95.")
    if workers is not None and (type(workers) is not int or workers < 1):
        raise RulewrightError(f"workers is a whole number from 1 up, not {workers!r}.", code="eval.option")
    if scheduler is not None and (not isinstance(scheduler, str) or not scheduler.strip()):
        raise RulewrightError("scheduler is an address, such as tcp://127.0.0.1:8786.", code="eval.option")
    if workers is not None and scheduler is not None:
        raise RulewrightError("A cluster has its own workers: give workers or a scheduler.", code="eval.option")
