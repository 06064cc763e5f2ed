"""SIGTERM, which by default ends Python on the spot and leaves partial files and worker processes behind."""

import contextlib
import os
import signal
import threading
from collections.abc import Iterator


class Terminated(KeyboardInterrupt):
    """Code that lets Ctrl-C through lets this through too."""


@contextlib.contextmanager
def unwinding_on_sigterm() -> Iterator[None]:
    """On SIGTERM, run the block's clean-up, and only then die of the signal. A program's own handler is left alone."""
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    process = os.getpid()
    received = False

    def unwind(number: int, frame: object) -> None:
        nonlocal received
        if os.getpid() != process:  # A forked child must not clean up what its parent is using.
            _die()
        if not received:  # `timeout` sends the signal twice, and the second must not cut the clean-up short.
            received = True
            raise Terminated

    signal.signal(signal.SIGTERM, unwind)
    try:
        yield
    finally:
        if received:
            _die()
        if signal.getsignal(signal.SIGTERM) is unwind:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _die() -> None:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.raise_signal(signal.SIGTERM)
    raise SystemExit(128 + signal.SIGTERM)  # A container's first process does not die of the signal.
