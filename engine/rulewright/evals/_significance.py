"""Whether a change between two runs on the same cases is more than chance."""

import math


def mcnemar(fixed: int, regressed: int) -> float:
    """The exact two-sided p-value: how often a fair coin splits the changed cases at least this unevenly."""
    changed = fixed + regressed
    fewer = min(fixed, regressed)
    scale = math.lgamma(changed + 1) - changed * math.log(2)
    tail = math.fsum(math.exp(scale - math.lgamma(k + 1) - math.lgamma(changed - k + 1)) for k in range(fewer + 1))
    return min(1.0, float(f"{2 * tail:.10g}"))
