"""Checking one batch. The same code runs in this process and on any worker."""

from collections.abc import Iterator
from dataclasses import dataclass

from rulewright.core.errors import RulewrightError
from rulewright.core.masking import excerpt
from rulewright.core.trace import Trace
from rulewright.evals.batches import Batch, place_of
from rulewright.evals.results import encode
from rulewright.evals.rows import RowMaker
from rulewright.runtime.checker import Checker


@dataclass(frozen=True)
class Job:
    """All that is the same for every trace of a run."""

    checker: Checker
    unwrap: bool
    rows: RowMaker

    def run(self, batch: Batch) -> Iterator[bytes]:
        for outcome in batch.outcomes():
            yield self._line(outcome) if isinstance(outcome, Trace) else encode(self.rows.unchecked(outcome))

    def _line(self, trace: Trace) -> bytes:
        try:
            verdict = self.checker.review(trace=trace).output(None, unwrap=self.unwrap)
            return encode(self.rows.row(trace.id, verdict, trace))
        except Exception as error:  # One odd trace must not cost the results of the others.
            message = f"The trace cannot be checked ({type(error).__name__}: {excerpt(str(error), 300)})."
            return encode(self.rows.unchecked(RulewrightError(message, where=place_of(trace))))
