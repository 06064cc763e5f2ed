"""Running batches here, on local processes or on a Dask cluster, with their results always in order."""

import functools
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager
from itertools import chain, islice

from rulewright._core.errors import RulewrightError
from rulewright.evals._batches import Batch
from rulewright.evals._job import Job
from rulewright.evals._pools import WorkerPool, cluster, processes
from rulewright.evals._results import encode
from rulewright.evals._transport import CANNOT_TRAVEL, pickled, run_pickled

Checked = Generator[tuple[Batch, Iterable[bytes]], None, None]

_SECONDS_ALONE = 0.5
"""About what starting processes costs. A run that ends sooner starts none."""

OpenPool = Callable[[], AbstractContextManager[WorkerPool]]


def run_batches(job: Job, batches: Iterator[Batch], workers: int | None, scheduler: str | None) -> Checked:
    if scheduler is not None:
        yield from _spread(job, batches, functools.partial(cluster, scheduler), or_here=False)
        return
    began = time.monotonic()
    for batch in batches:
        if workers == 1 or (workers is None and time.monotonic() - began < _SECONDS_ALONE):
            yield batch, job.run(batch)
            continue
        import loky

        ahead = [batch, *islice(batches, workers or loky.cpu_count())]
        count = min(len(ahead), workers or loky.cpu_count())
        rest = chain(ahead, batches)
        if count == 1:
            yield from _here(job, rest)
        else:
            yield from _spread(job, rest, functools.partial(processes, count), or_here=workers is None)


def _here(job: Job, batches: Iterable[Batch]) -> Checked:
    yield from ((batch, job.run(batch)) for batch in batches)


def _spread(job: Job, batches: Iterator[Batch], open_pool: OpenPool, *, or_here: bool) -> Checked:
    """After a worker dies, the batches that were under way are run one at a time, to find the one that kills."""
    waiting: deque[Batch] = deque()
    try:
        payload = pickled(job)
        suspects = 0
        while True:
            with open_pool() as pool:
                futures: deque[Future[list[bytes]]] = deque()
                try:
                    while True:
                        room = 1 if suspects else 2 * pool.slots() + 2
                        waiting.extend(islice(batches, max(room - len(waiting), 0)))
                        if not waiting:
                            return
                        for batch in islice(waiting, len(futures), max(room, len(futures))):
                            futures.append(pool.executor.submit(run_pickled, payload, pickled(batch)))
                        lines = pool.result(futures.popleft())
                        suspects = max(suspects - 1, 0)
                        yield waiting.popleft(), lines
                except pool.lost:
                    was_alone = suspects > 0
                    suspects = suspects - 1 if suspects else len(waiting)
            if was_alone:
                message = "These traces were not checked: the worker that had them died, and did so again."
                error = RulewrightError(message, where=waiting[0].describe())
                yield waiting.popleft(), [encode(job.rows.unchecked(error))]
    except RulewrightError as error:
        if not or_here or error.code != CANNOT_TRAVEL:
            raise
    yield from _here(job, chain(waiting, batches))
