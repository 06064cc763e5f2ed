"""The worker process that owns Monty's client.

The client has a process-wide thread pool that does not survive a fork: in a child of any process that has used it,
every call hangs. So it is kept out of the caller's process.
"""

import pickle
import sys
from contextlib import ExitStack
from typing import IO, Any, Literal

from pydantic_monty import Monty, MontyCrashedError, MontyRuntimeError, MontySession

from rulewright.sandboxes import _wire as wire

Outcome = Literal["value", "time", "memory", "failure"]

_WALL_SECONDS_PER_CPU_SECOND = 10


def serve(requests: IO[bytes], replies: IO[bytes]) -> None:
    with ExitStack() as open_pools:
        _answer_requests(requests, replies, open_pools)


def _run(session: MontySession, code: str, inputs: dict[str, Any]) -> tuple[Outcome, Any]:
    try:
        return "value", session.feed_run(code, inputs=inputs, print_callback=lambda stream, text: None)
    except MontyRuntimeError as error:
        cause = str(error)
        if cause.startswith("TimeoutError: sleep"):
            return "failure", "It may not sleep."
        if cause.startswith(("TimeoutError", "MemoryError")):
            return "time" if cause.startswith("TimeoutError") else "memory", None
        lines = [frame.line for frame in error.traceback()]
        return "failure", f"{cause[:200]} (line {lines[-1]})" if lines else cause[:200]
    except MontyCrashedError as error:
        return ("time", None) if error.timed_out else ("failure", "The interpreter died.")


def _answer_requests(requests: IO[bytes], replies: IO[bytes], stack: ExitStack) -> None:
    pools: dict[int, Monty] = {}
    while True:
        request = wire.receive(requests)
        # The reply goes out before the session is cleared, so the caller does not wait for that.
        with ExitStack() as cleared:
            try:
                code, inputs, now, seconds, memory = pickle.loads(request)
                if seconds not in pools:
                    # Counting CPU time, where that is possible, keeps a busy machine from changing a verdict.
                    clock: Literal["cpu", "wall"] = "cpu" if sys.platform == "linux" else "wall"
                    backstop = seconds * _WALL_SECONDS_PER_CPU_SECOND
                    pool = Monty(max_processes=1, execution_clock=clock, request_timeout=backstop)
                    pools[seconds] = stack.enter_context(pool)
                session = pools[seconds].checkout(
                    limits={"max_feed_duration_secs": seconds, "max_memory": memory, "max_total_sleep_secs": 0},
                    os_policy={"datetime": now, "random_start": {"seed": 0}},
                )
                wire.send(replies, _run(cleared.enter_context(session), code, inputs))
            except Exception as error:
                wire.send(replies, ("failure", f"{type(error).__name__}: {str(error)[:200]}"))
