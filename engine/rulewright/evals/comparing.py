"""`compare`: what a change fixed and what it broke."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from rulewright.core.errors import RulewrightError
from rulewright.core.values import counted, plain
from rulewright.evals.matching import Change, Pair, Side, pairs
from rulewright.evals.results import ResultsFile
from rulewright.evals.significance import mcnemar
from rulewright.evals.summary import Evaluation, percent, some
from rulewright.evals.writing import FilePath

_SIGNIFICANT = 0.05


@dataclass(frozen=True, slots=True)
class RuleChange:
    """Among the matched cases, how many did not meet a rule in each run, and how many changed."""

    rule_id: str
    baseline: int
    candidate: int
    fixed: int
    regressed: int
    p_value: float


class Comparison:
    """Two runs, case by case. The lists hold ids; a case without one is named by its position, as `#3`."""

    def __init__(self, baseline: Side, candidate: Side, *, by_position: bool, allow_missing: bool) -> None:
        self.sides = baseline, candidate
        self.by_position = by_position or not (baseline.has_ids and candidate.has_ids)
        self.pairs = list(pairs(baseline, candidate, self.by_position))
        self._allow_missing = allow_missing
        self._matched = [(pair.before, pair.after) for pair in self.pairs if pair.before and pair.after]
        if not self._matched:
            hint = "If each run gives its cases new ids, match them in order with --by-position (by_position=True)."
            raise RulewrightError("The two runs have no checked case in common.", code="compare.disjoint", hint=hint)
        self.regressed, self.fixed = self._labels("regressed"), self._labels("fixed")
        self.still_failing, self.still_passing = self._labels("still_failing"), self._labels("still_passing")
        self.missing, self.new = self._labels("missing"), self._labels("new")
        """Only in the baseline, and only in the candidate."""
        self.worsened = [pair.label for pair in self.pairs if pair.newly_broken]
        """Still failing, and now on a rule that was met before."""
        self.p_value = mcnemar(len(self.fixed), len(self.regressed))
        self.baseline_pass_rate = (len(self.still_passing) + len(self.regressed)) / len(self._matched)
        self.candidate_pass_rate = (len(self.still_passing) + len(self.fixed)) / len(self._matched)
        self.same_pack = len(baseline.packs | candidate.packs) == 1
        self.rules = self._rule_changes()

    @property
    def passed(self) -> bool:
        """Whether nothing regressed, and nothing could have regressed unseen."""
        hidden = any(side.unchecked for side in self.sides) or (self.missing and not self._allow_missing)
        return not (self.regressed or self.worsened or hidden or self.sides[1].untested)

    @property
    def counts(self) -> dict[str, int]:
        return {change: len(getattr(self, change)) for change in get_args(Change)}

    @property
    def notes(self) -> list[str]:
        notes = [] if self.same_pack else [self._about_packs()]
        notes += self._about_rules()
        for name, side in zip(("baseline", "candidate"), self.sides, strict=True):
            if side.unchecked:
                notes.append(f"The {name} has {counted(side.unchecked, 'unchecked record')}, so this does not pass.")
            if not self.by_position and (repeated := side.duplicate_ids()):
                notes.append(f"Duplicate ids in the {name} are matched in their order: {some(repeated)}.")
        if placed := [pair for pair in self._matched if self.by_position or pair[0].id is None]:
            unlike = sum(before.asked != after.asked for before, after in placed)
            warning = f" The input differs in {unlike:,} of them: check that the order is the same." if unlike else ""
            notes.append(f"{counted(len(placed), 'case')} matched by position, not by id.{warning}")
        if self.missing:
            outcome = "" if self._allow_missing else " A regression could hide there; --allow-missing accepts that."
            notes.append(f"Missing from the candidate: {some(self.missing)}.{outcome}")
        if self.new:
            failing = sum(
                pair.before is None and pair.after is not None and not pair.after.passed for pair in self.pairs
            )
            notes.append(f"Missing from the baseline: {some(self.new)} ({failing:,} not passing).")
        return notes

    def having(self, change: Change) -> list[Pair]:
        return [pair for pair in self.pairs if pair.change == change]

    def summary(self) -> str:
        counts = ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in self.counts.items() if count)
        return f"{'Passed' if self.passed else 'Did not pass'}: {counts}."

    def significance(self) -> str:
        rates = f"{percent(self.baseline_pass_rate)} to {percent(self.candidate_pass_rate)}"
        meaning = "a significant change" if self.p_value < _SIGNIFICANT else "no significant change"
        test = f"p {'< 0.001' if self.p_value < 0.001 else f'= {self.p_value:.3f}'}, exact McNemar test"
        return f"Pass rate {rates} on {counted(len(self._matched), 'matched case')}: {meaning} ({test})."

    def to_dict(self) -> dict[str, Any]:
        rates = ("baseline_pass_rate", "candidate_pass_rate", "p_value")
        names: tuple[str, ...] = ("passed", "counts", *rates, "same_pack", "by_position", "notes", "rules", "worsened")
        names += get_args(Change)
        return {name: plain(getattr(self, name)) for name in names}

    def write_html(self, path: FilePath) -> None:
        from rulewright.evals.reports.page import write_comparison

        write_comparison(self, path)

    def write_junit(self, path: FilePath) -> None:
        from rulewright.evals.reports.junit import write_comparison

        write_comparison(self, path)

    def to_markdown(self) -> str:
        from rulewright.evals.reports.markdown import of_comparison

        return of_comparison(self)

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return f"<Comparison: {self.summary()}>"

    def __str__(self) -> str:
        regressed = [f"Regressed: {some(self.regressed)}."] if self.regressed else []
        return "\n  ".join([self.summary(), *regressed, self.significance(), *self.notes])

    def _labels(self, change: Change) -> list[str]:
        return [pair.label for pair in self.having(change)]

    def _rule_changes(self) -> list[RuleChange]:
        kinds = Counter((before.rules.unmet, after.rules.unmet) for before, after in self._matched)
        changes = []
        for id in self.sides[0].rule_ids | self.sides[1].rule_ids:
            table: Counter[tuple[bool, bool]] = Counter()
            for (before, after), count in kinds.items():
                table[id in before, id in after] += count
            both, fixed, regressed = table[True, True], table[True, False], table[False, True]
            changes.append(RuleChange(id, both + fixed, both + regressed, fixed, regressed, mcnemar(fixed, regressed)))
        return changes

    def _about_rules(self) -> Iterator[str]:
        if worse := [f"{pair.label} ({some(sorted(pair.newly_broken))})" for pair in self.pairs if pair.newly_broken]:
            yield f"Failing before, and now on another rule, so this does not pass: {some(worse)}."
        if self.sides[1].untested:
            yield "No rule ran on any case of the candidate, so this does not pass."
        if skipped := Counter(id for pair in self.pairs for id in sorted(pair.newly_skipped)):
            listed = some([f"{id} ({counted(count, 'case')})" for id, count in skipped.items()])
            yield f"Ran in the baseline but skipped in the candidate, where a regression could hide: {listed}."

    def _about_packs(self) -> str:
        before, after = (some([f"{pack} ({pack.fingerprint[:8]})" for pack in side.packs]) for side in self.sides)
        return (
            f"The results were made with different packs or parameters: {before} and {after}. "
            "A change may come from the rules, not the agent."
        )


class RegressionError(RulewrightError):
    """A comparison did not pass. `comparison` holds it."""

    comparison: Comparison


def compare(
    baseline: Evaluation | FilePath,
    candidate: Evaluation | FilePath,
    *,
    fail_on_regression: bool = False,
    by_position: bool = False,
    allow_missing: bool = False,
) -> Comparison:
    """Match two runs by id. Each is an `Evaluation` or a results file.

    The comparison does not pass if a case regressed or a failing one broke another rule, if a record was not checked,
    or if the candidate lacks a case and `allow_missing` is false. With `fail_on_regression`, it then raises
    `RegressionError`.
    """
    sides = _side(baseline, "baseline"), _side(candidate, "candidate")
    comparison = Comparison(*sides, by_position=by_position, allow_missing=allow_missing)
    if fail_on_regression and not comparison.passed:
        error = RegressionError(str(comparison), code="compare.regression")
        error.comparison = comparison
        raise error
    return comparison


def _side(run: Evaluation | FilePath, name: str) -> Side:
    if isinstance(run, Evaluation):
        return Side(run.results, name)
    if not isinstance(run, str | os.PathLike):
        message = f"The {name} is an Evaluation or a results file, not {type(run).__name__}."
        raise RulewrightError(message, code="compare.source", hint="Pass logs through evaluate() first.")
    return Side(ResultsFile(Path(run)), str(run))
