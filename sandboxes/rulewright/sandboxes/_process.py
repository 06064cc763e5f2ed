"""The parent's side of a worker process: starting it, asking it, and killing it at a deadline."""

import contextlib
import os
import select
import subprocess
import sys
import time
import weakref
from typing import IO, Any, cast

from rulewright._core.errors import RulewrightError
from rulewright.sandboxes import _wire as wire

# A new interpreter, not multiprocessing: that would import the user's script again, and so need a __main__ guard.
_BOOT = "import sys; sys.path[:] = sys.argv[2:]; import rulewright.sandboxes._wire as w; w.run_worker(sys.argv[1])"
_START_SECONDS = 60


class WorkerProcess:
    """One process that runs a module's `serve`. It ends when this is stopped or collected, or the program exits.

    `grace_seconds` is how long it may take to end its own children before it is killed.
    """

    def __init__(self, module: str, grace_seconds: float = 0) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-B", "-c", _BOOT, module, *map(str, filter(None, sys.path))],
            bufsize=0,  # So that a forked child inherits no half-written message and no held lock.
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self.stop = weakref.finalize(self, _end, self._process, os.getpid(), grace_seconds)
        try:
            self.ask(None, _START_SECONDS)
        except TimeoutError:
            raise RulewrightError("The sandbox's worker process did not start.", code="sandbox.worker") from None

    @property
    def running(self) -> bool:
        return self.stop.alive and self._process.poll() is None

    def ask(self, message: object, seconds: float) -> Any:
        """The reply to `message`. Past the deadline the worker is killed, and this raises TimeoutError."""
        replies = cast(IO[bytes], self._process.stdout)
        try:
            wire.send(cast(IO[bytes], self._process.stdin), message)
            if not _has_data_within(replies, seconds):
                raise TimeoutError
            return wire.receive(replies)
        except BaseException as error:
            self._process.kill()
            self.stop()  # After Ctrl-C too: its late reply must never be taken for the next query's.
            if isinstance(error, TimeoutError) or not isinstance(error, EOFError | OSError):
                raise
            message = f"The sandbox's worker process ended unexpectedly, with status {self._process.returncode}."
            raise RulewrightError(message, code="sandbox.worker", hint="The next query starts a new one.") from None


def _has_data_within(pipe: IO[bytes], seconds: float) -> bool:
    """Also true if the other end has closed."""
    if sys.platform == "win32":  # It has no poll() for pipes.
        import _winapi
        import msvcrt

        end = time.monotonic() + seconds
        while not _winapi.PeekNamedPipe(msvcrt.get_osfhandle(pipe.fileno()))[0]:
            if time.monotonic() > end:
                return False
            time.sleep(0.001)
        return True
    poller = select.poll()
    poller.register(pipe, select.POLLIN)
    return bool(poller.poll(min(seconds * 1000, 2**31 - 1)))


def _end(process: "subprocess.Popen[bytes]", owner: int, grace_seconds: float) -> None:
    for pipe in (process.stdin, process.stdout):
        cast(IO[bytes], pipe).close()
    if os.getpid() != owner:
        process.returncode = 0  # A forked child only lets go of its copy: the worker is still the parent's.
        return
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(grace_seconds)
    process.kill()
    process.wait()
