"""Messages between a program and any of its worker processes: a length, then a pickle."""

import contextlib
import importlib
import os
import pickle
import signal
import sys
from typing import IO, Any

_HEADER = 8


def run_worker(module: str) -> None:
    """A worker's whole life: the module's `serve(requests, replies)` runs until the parent closes the pipe."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    requests = sys.stdin.buffer
    replies = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)  # Whatever a library prints must not end up among the replies.
    serve = importlib.import_module(module).serve
    with contextlib.suppress(EOFError, BrokenPipeError):
        send(replies, receive(requests))
        serve(requests, replies)


def send(pipe: IO[bytes], message: object) -> None:
    body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    left = memoryview(len(body).to_bytes(_HEADER) + body)
    while left:
        left = left[pipe.write(left) :]


def receive(pipe: IO[bytes]) -> Any:
    return pickle.loads(_exactly(pipe, int.from_bytes(_exactly(pipe, _HEADER))))


def _exactly(pipe: IO[bytes], size: int) -> bytearray:
    data = bytearray()
    while len(data) < size:
        if not (part := pipe.read(min(size - len(data), 1 << 16))):
            raise EOFError
        data += part
    return data
