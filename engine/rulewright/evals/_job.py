"""Checking one batch. The same code runs in this process and on any worker."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial

from rulewright._core.errors import RulewrightError
from rulewright._core.masking import excerpt
from rulewright._core.rule import Rubric
from rulewright._core.trace import Trace
from rulewright._core.verdict import Verdict
from rulewright._runtime.checker import Checker
from rulewright.evals._batches import Batch, place_of
from rulewright.evals._results import encode
from rulewright.evals._rows import RowMaker
from rulewright.evals._waived_rows import waived_row
from rulewright.evals._waivers import Waiver


@dataclass(frozen=True)
class Job:
    """All that is the same for every trace of a run."""

    checker: Checker
    unwrap: bool
    rows: RowMaker
    waivers: Mapping[str, Waiver]

    def run(self, batch: Batch) -> Iterator[bytes]:
        for outcome in batch.outcomes():
            yield self._line(outcome) if isinstance(outcome, Trace) else encode(self.rows.unchecked(outcome))

    def _line(self, trace: Trace) -> bytes:
        try:
            decide = partial(self._decide, trace)
            return encode(waived_row(decide(self.checker.rubric), trace, self.waivers, self.rows, decide))
        except Exception as error:  # One odd trace must not cost the results of the others.
            message = f"The trace cannot be checked ({type(error).__name__}: {excerpt(str(error), 300)})."
            return encode(self.rows.unchecked(RulewrightError(message, where=place_of(trace))))

    def _decide(self, trace: Trace, rubric: Rubric) -> Verdict:
        checker = self.checker
        if rubric is not checker.rubric:
            other = Checker(
                rubric, context=checker.context, sandbox=checker.sandbox, judge=checker.judge, now=checker.now
            )
            checker = other.pinned(checker.references)
        return checker.review(trace=trace).output(None, unwrap=self.unwrap)
