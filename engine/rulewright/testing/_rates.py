"""How often a test passed."""

import math
import re
import traceback
from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from rulewright._core.values import counted
from rulewright.testing._mocks import MockError
from rulewright.testing._result import RulesNotMet

_Z = 1.959964  # For 95% confidence.
_LONGEST_CAUSE = 200


@dataclass(kw_only=True)
class PassRate:
    """The runs of one `@statistical` test. It has passed once `needed` of at most `n` runs have."""

    n: int
    threshold: float
    runs: int = 0
    passes: int = 0
    tokens: int = 0
    causes: Counter[str] = field(default_factory=Counter)
    """The number of failures with each cause."""
    stop_reason: Literal["completed", "certain", "token_budget"] = "completed"

    @property
    def needed(self) -> int:
        # Rounded first, since 0.07 * 100 is a little over 7.
        return max(1, math.ceil(round(self.threshold * self.n, 9)))

    @property
    def passed(self) -> bool:
        return self.passes >= self.needed

    @property
    def is_certain(self) -> bool:
        return self.passed or self.runs - self.passes > self.n - self.needed

    @property
    def rate(self) -> float:
        return self.passes / self.runs

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval of the true pass rate."""
        centre = self.passes + _Z**2 / 2
        spread = _Z * math.sqrt(self.passes * (1 - self.rate) + _Z**2 / 4)
        low, high = ((centre + sign * spread) / (self.runs + _Z**2) for sign in (-1, 1))
        return round(low, 9) + 0.0, round(high, 9)

    def __str__(self) -> str:
        low, high = self.interval
        parts = [
            f"{self.passes} of {counted(self.runs, 'run')} passed ({self.rate:.0%}; 95% interval {low:.0%} to "
            f"{high:.0%}); {self.needed} of {self.n} must."
        ]
        if self.stop_reason == "certain":
            parts.append("Stopped early.")
        if self.stop_reason == "token_budget":
            parts.append("The token cap was reached" + ("." if self.is_certain else " before the outcome was known."))
        if self.tokens:
            parts.append(f"{counted(self.tokens, 'token')}.")
        return "\n".join([" ".join(parts), *(f"  {count} x {cause}" for cause, count in self.causes.most_common())])


class Causes:
    """Names failures, so that those of one assertion share a name though the values in their messages differ."""

    def __init__(self) -> None:
        self._names: dict[object, str] = {}

    def name(self, error: BaseException) -> str:
        first = str(error).strip().partition("\n")[0][:_LONGEST_CAUSE]
        shown = first if first and isinstance(error, AssertionError) else f"{type(error).__name__}: {first}"
        return self._names.setdefault((type(error), _place(error), _kind(error, first)), shown.removesuffix(": "))


def _place(error: BaseException) -> tuple[tuple[str, int], ...]:
    return tuple((frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__))


def _kind(error: BaseException, first_line: str) -> object:
    """What tells two failures on one line apart."""
    if isinstance(error, RulesNotMet):
        blocking = [result for result in error.verdict.results if result.blocks]
        return frozenset((each.rule_id, found.label, found.path) for each in blocking for found in each.findings)
    if isinstance(error, MockError):
        return first_line.partition("{")[0]
    return None if first_line.startswith("assert ") else re.sub(r"\d+", "", first_line)
