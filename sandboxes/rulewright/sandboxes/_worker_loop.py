"""The worker's side: the loop that answers a sandbox, and what both database engines have in common."""

import contextlib
import math
import pickle
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

from rulewright._core.errors import RulewrightError
from rulewright.sandboxes import _wire as wire
from rulewright.sandboxes._protocol import QueryFailed, Row

TRIAL_ROWS = 5000
"""A made-up database on which a query returns more than this is of no use as an example."""
_BATCH = 256


class Limits(NamedTuple):
    seconds: float
    memory_bytes: int
    rows: int
    value_bytes: int

    def exceeded(self, reason: str) -> QueryFailed:
        what = {
            "time": f"It ran for more than {self.seconds:g} s.",
            "memory": f"It needed more than {self.memory_bytes / 2**20:g} MiB of memory.",
            "rows": f"It returned more than {self.rows:,} rows.",
            "value_size": f"It made a value of more than {self.value_bytes:,} bytes.",
        }
        name = {"time": "seconds", "memory": "memory_bytes", "value_size": "value_bytes"}.get(reason, reason)
        return QueryFailed(f"{what[reason]} max_{name} or RULEWRIGHT_MAX_SQL_{name.upper()} raises that limit.", reason)


class DatabaseSource(NamedTuple):
    """Where the data comes from: a file, or else two scripts."""

    ddl: str = ""
    seed_sql: str = ""
    path: str | None = None


class Packed(NamedTuple):
    """A result in pickled batches, which take a fraction of the memory of its rows."""

    columns: tuple[str, ...]
    batches: Sequence[bytes]
    repeatable: bool
    """The same query is known to give the same rows again: it reads no clock and draws no random number."""


def pack(cursor: Any, limits: Limits, prepare: Any = None) -> list[bytes]:
    """Fetch every row within the limits. `prepare` turns a row into the form in which it is sent."""
    batches = []
    count = 0
    size = 0
    while batch := cursor.fetchmany(_BATCH):
        batches.append(pickle.dumps(list(map(prepare, batch)) if prepare else batch, pickle.HIGHEST_PROTOCOL))
        count = count + len(batch)
        size = size + len(batches[-1])
        if count > limits.rows:
            raise limits.exceeded("rows")
        if size * 3 > limits.memory_bytes:  # Sending it takes two more copies.
            raise limits.exceeded("memory")
    return batches


def few_rows(cursor: Any) -> list[Row] | None:
    rows: list[Row] = cursor.fetchmany(TRIAL_ROWS + 1)
    return rows if len(rows) <= TRIAL_ROWS else None


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def cap_memory(more: int) -> None:
    """Let this process grow by `more` bytes. Linux alone enforces that; elsewhere the engine's own limit stands."""
    if sys.platform == "linux":
        import resource

        with contextlib.suppress(OSError):
            used = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
            hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
            soft = used + more if hard == resource.RLIM_INFINITY else min(used + more, hard)
            resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))


def answer_requests(engine: Any, requests: IO[bytes], replies: IO[bytes]) -> None:
    """Call one of the engine's methods for each request."""
    while True:
        method, arguments, limits, deadline = wire.receive(requests)
        _end_in(math.ceil(deadline) + 2)
        try:
            reply = getattr(engine, method)(limits, *arguments)
        except QueryFailed as failure:
            reply = QueryFailed(failure.message, failure.reason)
        except MemoryError:
            reply = limits.exceeded("memory")
        except Exception as error:
            reply = RulewrightError(f"The sandbox broke: {type(error).__name__}: {error}", code="sandbox.worker")
        _end_in(0)
        wire.send(replies, reply)
        del reply


def _end_in(seconds: int) -> None:
    """If the parent is killed in the middle of an endless query, nobody else is left to stop it."""
    if sys.platform != "win32":
        signal.alarm(seconds)
