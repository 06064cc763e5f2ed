"""Running code in a fresh interpreter state, on worker processes that start when first needed."""

import os
import pickle
import threading
from datetime import datetime
from typing import Any
from weakref import WeakSet

from rulewright._core.data import with_fixed_offset
from rulewright._core.errors import RulewrightError
from rulewright._core.limits import limit, over_limit
from rulewright.sandboxes._process import WorkerProcess

_RELAY = "rulewright.sandboxes._isolated.relay"
_GRACE_SECONDS = 2
_MOST_WORKERS = min(os.cpu_count() or 1, 8)
# A worker enforces the time limit itself. One that is silent for this many times as long has frozen.
_PATIENCE = 60


class IsolationError(Exception):
    """The code raised, went past a limit or lost its interpreter."""


def run_isolated(code: str, inputs: dict[str, Any], now: datetime) -> Any:
    """The value of the last expression of `code`, with `inputs` as its globals and its clock stopped at `now`."""
    request = (code, inputs, with_fixed_offset(now), limit("isolated_seconds"), limit("isolated_bytes"))
    outcome, value = _pool.ask(pickle.dumps(request), _PATIENCE * limit("isolated_seconds"))
    if outcome == "time":
        raise IsolationError(over_limit("Its running time in seconds", "isolated_seconds"))
    if outcome == "memory":
        raise IsolationError(over_limit("Its memory in bytes", "isolated_bytes"))
    if outcome == "failure":
        raise IsolationError(value)
    return value


class _Pool:
    def __init__(self) -> None:
        self._workers: WeakSet[WorkerProcess] = WeakSet()
        self._idle: list[WorkerProcess] = []
        self._places = threading.Semaphore(_MOST_WORKERS)

    def ask(self, request: bytes, seconds: float) -> Any:
        with self._places:
            while True:
                worker = self._take_idle()
                is_fresh = worker is None
                try:
                    worker = worker or WorkerProcess(_RELAY, _GRACE_SECONDS)
                    self._workers.add(worker)
                    reply = worker.ask(request, seconds)
                except TimeoutError:
                    raise IsolationError("The worker process stopped answering.") from None
                except RulewrightError:
                    # One that had been idle may have died long ago, and the code has no effects to repeat.
                    if is_fresh:
                        raise IsolationError("The worker process died. Is pydantic-monty installed?") from None
                else:
                    self._idle.append(worker)
                    return reply

    def close(self) -> None:
        while worker := self._take_idle():
            worker.stop()

    def disown(self) -> None:
        """After a fork, leave the parent's workers to the parent."""
        for worker in list(self._workers):
            worker.stop()
        self._idle = []
        self._places = threading.Semaphore(_MOST_WORKERS)

    def _take_idle(self) -> WorkerProcess | None:
        try:
            return self._idle.pop()
        except IndexError:
            return None


_pool = _Pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.disown)
