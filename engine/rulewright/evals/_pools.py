"""Local processes and Dask clusters, behind one `concurrent.futures` interface."""

import contextlib
import gc
import os
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future, wait
from typing import NamedTuple

from rulewright._core.errors import RulewrightError, import_extra

_SECONDS_TO_CONNECT = 10
_SECONDS_WITHOUT_WORKERS = 60


class WorkerPool(NamedTuple):
    executor: Executor
    slots: Callable[[], int]
    """How many batches it can run at once, as of now."""
    lost: tuple[type[BaseException], ...]
    """What a future raises when its worker died."""

    def result(self, future: Future[list[bytes]]) -> list[bytes]:
        while not wait([future], _SECONDS_WITHOUT_WORKERS).done:
            if not self.slots():
                hint = "Start some with `dask worker ADDRESS`."
                raise RulewrightError("The cluster has no worker.", code="eval.scheduler", hint=hint)
        try:
            return future.result()
        except Exception as error:
            if isinstance(error, (RulewrightError, CancelledError, *self.lost)):
                raise
            message = f"A batch could not be run ({type(error).__name__}: {error})."
            hint = "A Dask scheduler and its workers all need this version of Rulewright."
            raise RulewrightError(message, code="eval.worker", hint=hint) from error


@contextlib.contextmanager
def processes(count: int) -> Iterator[WorkerPool]:
    # Unlike the standard library's pool, loky's neither forks nor runs the caller's script again.
    import loky

    executor = loky.ProcessPoolExecutor(count, initializer=_end_with, initargs=(os.getpid(),))
    try:
        yield WorkerPool(executor, lambda: count, (BrokenExecutor,))
    except BaseException:
        executor.shutdown(kill_workers=True)
        raise
    executor.shutdown()


def _end_with(caller: int) -> None:
    """Without this, the workers of a caller that was killed would wait for ever, and hold its output open."""

    def watch() -> None:
        while os.getppid() == caller:
            time.sleep(0.2)
        os._exit(1)

    if os.name == "posix":  # Elsewhere a launcher can stand between the two, and a parent's id outlives it.
        threading.Thread(target=watch, daemon=True).start()


@contextlib.contextmanager
def cluster(address: str) -> Iterator[WorkerPool]:
    distributed = import_extra("distributed", "dask")
    hint = "Start one with `dask scheduler`, and workers with `dask worker ADDRESS`."
    try:
        client = distributed.Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        client = None
        cause = str(error)
    if client is None:
        gc.collect()  # Left to the interpreter's exit, the half-made client waits there and prints a traceback.
        message = f"Cannot reach the Dask scheduler: {cause}."
        raise RulewrightError(message, code="eval.scheduler", where=address, hint=hint)
    with client:
        try:
            executor = client.get_executor(pure=False)
            yield WorkerPool(executor, lambda: sum(client.nthreads().values()), (distributed.KilledWorker,))
        except (OSError, CancelledError, distributed.client.ClosedClientError) as error:
            message = f"The Dask scheduler has gone away ({type(error).__name__}: {error})."
            raise RulewrightError(message, code="eval.scheduler", where=address, hint=hint) from error
