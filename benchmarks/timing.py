"""Timing that the benchmarks share."""

import statistics
import time
from collections.abc import Callable


def median_seconds(work: Callable[[], object], *, rounds: int = 15, calls: int = 1) -> float:
    """The median time of one call, after one call to warm up."""
    work()
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        for _ in range(calls):
            work()
        times.append((time.perf_counter() - start) / calls)
    return statistics.median(times)
