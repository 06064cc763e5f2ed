"""Checking one batch. The same code runs in this process and on any worker."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from rulewright.core.errors import RulewrightError
from rulewright.core.rule import Rubric
from rulewright.core.trace import Trace
from rulewright.evals.batches import Batch, place_of
from rulewright.evals.results import encode
from rulewright.evals.rows import RowMaker
from rulewright.receipts.making import check_trace


@dataclass(frozen=True)
class Job:
    """All that is the same for every trace of a run. `options` are those of `check_trace`."""

    rubric: Rubric
    options: Mapping[str, Any]
    rows: RowMaker

    def run(self, batch: Batch) -> Iterator[bytes]:
        for outcome in batch.outcomes():
            yield self._line(outcome) if isinstance(outcome, Trace) else encode(self.rows.unchecked(outcome))

    def _line(self, trace: Trace) -> bytes:
        try:
            return encode(self.rows.row(trace.id, check_trace(trace, self.rubric, **self.options), trace))
        except Exception as error:  # One odd trace must not cost the results of the others.
            message = f"The trace cannot be checked ({type(error).__name__}: {str(error)[:300]})."
            return encode(self.rows.unchecked(RulewrightError(message, where=place_of(trace))))
