"""Running code in a fresh interpreter state, on worker processes that start when first needed."""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from datetime import datetime
from typing import IO, Any, cast

from rulewright.core.data import with_fixed_offset
from rulewright.core.limits import limit, over_limit
from rulewright.sandboxes.isolated import relay
from rulewright.sandboxes.process import has_data_within

_MOST_WORKERS = min(os.cpu_count() or 1, 8)
# A worker enforces the time limit itself. One that is silent for this many times as long has frozen.
_PATIENCE = 60


class IsolationError(Exception):
    """The code raised, went past a limit or lost its interpreter."""


def run_isolated(code: str, inputs: dict[str, Any], now: datetime) -> Any:
    """The value of the last expression of `code`, with `inputs` as its globals and its clock stopped at `now`."""
    request = (code, inputs, with_fixed_offset(now), limit("isolated_seconds"), limit("isolated_bytes"))
    outcome, value = pickle.loads(_pool.ask(pickle.dumps(request), _PATIENCE * limit("isolated_seconds")))
    if outcome == "time":
        raise IsolationError(over_limit("Its running time in seconds", "isolated_seconds"))
    if outcome == "memory":
        raise IsolationError(over_limit("Its memory in bytes", "isolated_bytes"))
    if outcome == "failure":
        raise IsolationError(value)
    return value


class _Worker:
    def __init__(self) -> None:
        # Unbuffered pipes hold no lock and no half-sent bytes for a forked child to inherit.
        self.process = subprocess.Popen(
            [sys.executable, "-P", relay.__file__],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(str(entry) for entry in sys.path if entry)},
            start_new_session=True,  # Ctrl-C is the caller's to handle.
        )
        self.requests, self.replies = cast(IO[bytes], self.process.stdin), cast(IO[bytes], self.process.stdout)

    def hang_up(self) -> None:
        """A worker ends when its input does, so it cannot outlive even a caller that is killed."""
        self.requests.close()
        self.replies.close()


class _Pool:
    def __init__(self) -> None:
        self._workers: set[_Worker] = set()
        self._idle: list[_Worker] = []
        self._places = threading.Semaphore(_MOST_WORKERS)

    def ask(self, request: bytes, seconds: float) -> bytes:
        with self._places:
            while True:
                try:
                    worker, fresh = self._idle.pop(), False
                except IndexError:
                    worker, fresh = _Worker(), True
                    self._workers.add(worker)
                try:
                    relay.send(worker.requests, request)
                    if not has_data_within(worker.replies, seconds):
                        raise IsolationError("The worker process stopped answering.")
                    reply = relay.receive(worker.replies)
                except (EOFError, OSError):
                    self._discard(worker)
                    if fresh:  # One that had been idle may have died long ago, and the code has no effects to repeat.
                        raise IsolationError("The worker process died. Is pydantic-monty installed?") from None
                except BaseException:
                    self._discard(worker)  # Its answer would otherwise go to the next request.
                    raise
                else:
                    self._idle.append(worker)
                    return reply

    def close(self) -> None:
        idle, self._idle = self._idle, []
        for worker in idle:
            worker.hang_up()
        for worker in idle:
            with suppress(subprocess.TimeoutExpired):
                worker.process.wait(timeout=2)
            self._discard(worker)

    def disown(self) -> None:
        """After a fork, leave the parent's workers to the parent."""
        for worker in self._workers:
            worker.hang_up()
            worker.process.poll()
        self._workers, self._idle, self._places = set(), [], threading.Semaphore(_MOST_WORKERS)

    def _discard(self, worker: _Worker) -> None:
        self._workers.discard(worker)
        worker.hang_up()
        worker.process.kill()
        worker.process.wait()


_pool = _Pool()
atexit.register(_pool.close)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.disown)
