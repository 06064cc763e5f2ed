"""Running batches here, on local processes or on a Dask cluster, with their results always in order."""

import contextlib
import functools
import gc
import io
import pickle
import sys
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future, wait
from contextlib import AbstractContextManager
from itertools import chain, islice
from typing import Any, NamedTuple

from rulewright.core.errors import RulewrightError, import_extra
from rulewright.evals.batches import Batch, Job
from rulewright.evals.results import encode

Checked = Generator[tuple[Batch, Iterable[bytes]], None, None]

_SECONDS_ALONE = 0.5
"""About what starting processes costs. A run that ends sooner starts none."""
_SECONDS_TO_CONNECT = 10
_SECONDS_WITHOUT_WORKERS = 60
_CANNOT_TRAVEL = "eval.cannot-send"


class Pool(NamedTuple):
    executor: Executor
    slots: Callable[[], int]
    """How many batches it can run at once, as of now."""
    lost: tuple[type[BaseException], ...]
    """What a future raises when its worker died."""


OpenPool = Callable[[], AbstractContextManager[Pool]]


def run_batches(job: Job, batches: Iterator[Batch], workers: int | None, scheduler: str | None) -> Checked:
    if scheduler is not None:
        yield from _spread(job, batches, functools.partial(_cluster, scheduler), or_here=False)
        return
    began = time.monotonic()
    for batch in batches:
        if workers == 1 or (workers is None and time.monotonic() - began < _SECONDS_ALONE):
            yield batch, job.run(batch)
            continue
        import loky

        ahead = [batch, *islice(batches, workers or loky.cpu_count())]
        count, rest = min(len(ahead), workers or loky.cpu_count()), chain(ahead, batches)
        if count == 1:
            yield from _here(job, rest)
        else:
            yield from _spread(job, rest, functools.partial(_processes, count), or_here=workers is None)


def _here(job: Job, batches: Iterable[Batch]) -> Checked:
    yield from ((batch, job.run(batch)) for batch in batches)


def _spread(job: Job, batches: Iterator[Batch], open_pool: OpenPool, *, or_here: bool) -> Checked:
    """After a worker dies, the batches that were under way are run one at a time, to find the one that kills."""
    waiting: deque[Batch] = deque()
    try:
        payload, suspects = _pickled(job), 0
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
                            futures.append(pool.executor.submit(_run, payload, _pickled(batch)))
                        lines = _result(futures.popleft(), pool)
                        suspects = max(suspects - 1, 0)
                        yield waiting.popleft(), lines
                except pool.lost:
                    was_alone, suspects = suspects > 0, suspects - 1 if suspects else len(waiting)
            if was_alone:
                message = "These traces were not checked: the worker that had them died, and did so again."
                error = RulewrightError(message, where=waiting[0].describe())
                yield waiting.popleft(), [encode(job.rows.unchecked(error))]
    except RulewrightError as error:
        if not or_here or error.code != _CANNOT_TRAVEL:
            raise
    yield from _here(job, chain(waiting, batches))


def _result(future: Future[list[bytes]], pool: Pool) -> list[bytes]:
    while not wait([future], _SECONDS_WITHOUT_WORKERS).done:
        if not pool.slots():
            hint = "Start some with `dask worker ADDRESS`."
            raise RulewrightError("The cluster has no worker.", code="eval.scheduler", hint=hint)
    try:
        return future.result()
    except Exception as error:
        if isinstance(error, (RulewrightError, CancelledError, *pool.lost)):
            raise
        message = f"A batch could not be run ({type(error).__name__}: {error})."
        hint = "A Dask scheduler and its workers all need this version of Rulewright."
        raise RulewrightError(message, code="eval.worker", hint=hint) from error


@contextlib.contextmanager
def _processes(count: int) -> Iterator[Pool]:
    # Unlike the standard library's pool, loky's neither forks nor runs the caller's script again.
    import loky

    executor = loky.ProcessPoolExecutor(count)
    try:
        yield Pool(executor, lambda: count, (BrokenExecutor,))
    except BaseException:
        executor.shutdown(kill_workers=True)
        raise
    executor.shutdown()


@contextlib.contextmanager
def _cluster(address: str) -> Iterator[Pool]:
    distributed = import_extra("distributed", "dask")
    hint = "Start one with `dask scheduler`, and workers with `dask worker ADDRESS`."
    try:
        client = distributed.Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        client, cause = None, str(error)
    if client is None:
        gc.collect()  # Left to the interpreter's exit, the half-made client waits there and prints a traceback.
        message = f"Cannot reach the Dask scheduler: {cause}."
        raise RulewrightError(message, code="eval.scheduler", where=address, hint=hint)
    with client:
        try:
            executor = client.get_executor(pure=False)
            yield Pool(executor, lambda: sum(client.nthreads().values()), (distributed.KilledWorker,))
        except (OSError, CancelledError, distributed.client.ClosedClientError) as error:
            message = f"The Dask scheduler has gone away ({type(error).__name__}: {error})."
            raise RulewrightError(message, code="eval.scheduler", where=address, hint=hint) from error


def _run(job: bytes, batch: bytes) -> list[bytes]:
    try:
        loaded = _load_job(job), pickle.loads(batch)
    except Exception as error:
        raise _cannot_travel(error) from None
    return list(loaded[0].run(loaded[1]))


@functools.lru_cache(maxsize=1)
def _load_job(payload: bytes) -> Job:
    job: Job = pickle.loads(payload)
    return job


def _pickled(value: Job | Batch) -> bytes:
    import cloudpickle

    for name, module in list(sys.modules.items()) if isinstance(value, Job) else ():
        if name.startswith("_rulewright_pack_"):  # A pack's plugins cannot be imported by name.
            cloudpickle.register_pickle_by_value(module)

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, part: Any) -> Any:
            if isinstance(part, functools.cached_property):  # It holds a lock before Python 3.12.
                return functools.cached_property, (part.func,), {"attrname": part.attrname}
            return super().reducer_override(part)

    try:
        Pickler(buffer := io.BytesIO()).dump(value)
    except Exception as error:
        raise _cannot_travel(error) from error
    return buffer.getvalue()


def _cannot_travel(error: Exception) -> RulewrightError:
    message = f"The rules or their context cannot be sent to a worker ({type(error).__name__}: {error})."
    return RulewrightError(message, code=_CANNOT_TRAVEL, hint="Use one worker, or install what they need on each.")
