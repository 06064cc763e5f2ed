"""`compare`: what a change fixed and what it broke."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from rulewright.core.errors import RulewrightError
from rulewright.core.files import FilePath
from rulewright.core.values import counted, plain
from rulewright.evals.matching import Change, Pair, Side, misplaced, pairs
from rulewright.evals.significance import mcnemar
from rulewright.evals.storing import open_results
from rulewright.evals.summary import Evaluation
from rulewright.evals.wording import percent, some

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
        self.doubts = list(self._doubts())
        """Why a regression could have gone unseen. Any of them keeps the comparison from passing."""

    @property
    def passed(self) -> bool:
        """Whether nothing regressed, and nothing could have regressed unseen."""
        return not (self.regressed or self.worsened or self.doubts)

    @property
    def counts(self) -> dict[str, int]:
        return {change: len(getattr(self, change)) for change in get_args(Change)}

    @property
    def notes(self) -> list[str]:
        worse = [f"{pair.label} ({some(sorted(pair.newly_broken))})" for pair in self.pairs if pair.newly_broken]
        notes = [f"Failing before, and now on another rule, so this does not pass: {some(worse)}."] if worse else []
        return [*notes, *self.doubts, *self._about_rules(), *self._about_cases()]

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

    def _doubts(self) -> Iterator[str]:
        baseline, candidate = self.sides
        for name, side in (("baseline", baseline), ("candidate", candidate)):
            if side.unchecked:
                yield f"The {name} has {counted(side.unchecked, 'unchecked record')}, so this does not pass."
        if candidate.untested:
            yield "The rules decided no case of the candidate, so this does not pass."
        if self.missing and not self._allow_missing:
            yield f"Missing from the candidate, which does not pass without --allow-missing: {some(self.missing)}."
        if not baseline.is_whole and (failing := self._new_failures()):
            yield f"The baseline was cut or edited and lacks failing cases, so this does not pass: {some(failing)}."
        if moved := [pair.label for pair in misplaced(self.pairs, self.by_position)]:
            yield f"The same id or input passed at another place in the baseline, so this does not pass: {some(moved)}."

    def _about_rules(self) -> Iterator[str]:
        if not self.same_pack:
            before, after = (some([f"{pack} ({pack.fingerprint[:8]})" for pack in side.packs]) for side in self.sides)
            yield (
                f"The results were made with different packs or parameters: {before} and {after}. "
                "A change may come from the rules, not the agent."
            )
            own = [id for id in self.sides[0].rule_ids if not id.startswith("output.")]  # Those are faults, not rules.
            if gone := [id for id in own if id not in self.sides[1].rule_ids]:
                yield f"Rules that the candidate no longer has: {some(gone)}."
        skipped = (pair.newly_skipped for pair in self.pairs)
        undecided = (before.rules.undecided & after.rules.undecided for before, after in self._matched)
        for what, ids in (
            ("Ran in the baseline but skipped in the candidate", skipped),
            ("Undecided in both runs", undecided),
        ):
            if counts := Counter(id for each in ids for id in sorted(each)):
                listed = some([f"{id} ({counted(count, 'case')})" for id, count in counts.items()])
                yield f"{what}, where a regression could hide: {listed}."

    def _about_cases(self) -> Iterator[str]:
        for name, side in zip(("baseline", "candidate"), self.sides, strict=True):
            if not self.by_position and (repeated := side.duplicate_ids()):
                yield f"Duplicate ids in the {name} are matched in their order: {some(repeated)}."
        if placed := [pair for pair in self._matched if self.by_position or pair[0].id is None]:
            unlike = sum(before.asked != after.asked for before, after in placed)
            warning = f" The input differs in {unlike:,} of them: check that the order is the same." if unlike else ""
            yield f"{counted(len(placed), 'case')} matched by position, not by id.{warning}"
        if self.missing and self._allow_missing:
            yield f"Missing from the candidate: {some(self.missing)}."
        if self.new:
            yield f"Missing from the baseline: {some(self.new)} ({len(self._new_failures()):,} not passing)."

    def _new_failures(self) -> list[str]:
        return [pair.label for pair in self.having("new") if pair.after and not pair.after.passed]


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

    The comparison does not pass if a case regressed or a failing one broke another rule; or if a regression could
    hide, as in an unchecked record or, without `allow_missing`, in a case that the candidate lacks. With
    `fail_on_regression`, it then raises `RegressionError`.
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
    return Side(open_results(Path(run)), str(run))
