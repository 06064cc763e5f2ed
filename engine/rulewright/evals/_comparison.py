"""`compare`: what a change fixed and what it broke."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from rulewright._core.errors import RulewrightError
from rulewright._core.files import FilePath
from rulewright._core.values import as_tuple, counted, plain
from rulewright.evals._pack_change import PackChange
from rulewright.evals._pairs import BLOCKING, KIND_WORDS, Change, Kind, Pair, Side, misplaced, pairs
from rulewright.evals._significance import mcnemar
from rulewright.evals._store import holds_results, open_results
from rulewright.evals._summary import Evaluation
from rulewright.evals._wording import percent, some

if TYPE_CHECKING:
    from rulewright._runtime.build import Rules
    from rulewright.traces._shares import Logs

_SIGNIFICANT = 0.05
_SIDES = ("baseline", "candidate")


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

    def __init__(
        self,
        baseline: Side,
        candidate: Side,
        *,
        by_position: bool,
        allow_missing: bool,
        allow_pack_change: bool,
        waiver_notes: Sequence[str] = (),
    ) -> None:
        self.sides = baseline, candidate
        self.by_position = by_position or not (baseline.has_ids and candidate.has_ids)
        self._waiver_notes = waiver_notes
        self._allow_missing = allow_missing
        self._allow_pack_change = allow_pack_change
        self._pack_change = PackChange.between(baseline, candidate)
        altered = frozenset() if allow_pack_change else self._pack_change.rule_ids
        self.pairs = list(pairs(baseline, candidate, self.by_position, altered))
        self._matched = [(pair.before, pair.after) for pair in self.pairs if pair.before and pair.after]
        if not self._matched:
            hint = "If each run gives its cases new ids, match them in order with --by-position (by_position=True)."
            raise RulewrightError("The two runs have no checked case in common.", code="compare.disjoint", hint=hint)
        self._by_kind: dict[Kind, list[Pair]] = {kind: [] for kind in get_args(Kind)}
        for pair in self.pairs:
            self._by_kind[pair.kind].append(pair)
        self.regressed = self._labels("regressed")
        self.fixed = self._labels("fixed")
        self.still_failing = self._labels("still_failing")
        self.still_passing = self._labels("still_passing")
        self.missing = self._labels("missing")
        """Only in the baseline."""
        self.new = self._labels("new")
        """Only in the candidate."""
        self.worsened = [pair.label for pair in self.having("worsened")]
        """Still failing, and now on another rule, or with more violations of the same one."""
        self.new_failing = [pair.label for pair in self.having("new_failing")]
        """New, and not passing."""
        self.unproven = [pair.label for pair in self.having("unproven")]
        """No longer decided by a blocking rule that decided them in the baseline."""
        self.p_value = mcnemar(len(self.fixed), len(self.regressed))
        self.baseline_pass_rate = (len(self.still_passing) + len(self.regressed)) / len(self._matched)
        self.candidate_pass_rate = (len(self.still_passing) + len(self.fixed)) / len(self._matched)
        self.same_pack = len(baseline.packs | candidate.packs) == 1
        self.rules = self._rule_changes()
        self.doubts = [*self._doubts_about_cases(), *self._doubts_about_rules()]
        """Why a regression could have gone unseen. Any of them keeps the comparison from passing."""

    @property
    def passed(self) -> bool:
        """Whether nothing got worse, and nothing could have got worse unseen."""
        return not self.doubts and not any(self.having(kind) for kind in BLOCKING)

    @property
    def counts(self) -> dict[str, int]:
        return {change: len(getattr(self, change)) for change in get_args(Change)}

    @property
    def notes(self) -> list[str]:
        return [*self.doubts, *self._about_rules(), *self._about_cases()]

    def having(self, kind: Kind) -> list[Pair]:
        return self._by_kind[kind]

    def summary(self) -> str:
        counts = ", ".join(f"{len(cases):,} {KIND_WORDS[kind]}" for kind, cases in self._by_kind.items() if cases)
        return f"{'Passed' if self.passed else 'Did not pass'}: {counts}."

    def significance(self) -> str:
        matched = counted(len(self._matched), "matched case")
        if self.passed or self.candidate_pass_rate < 1:
            rates = f"Pass rate {percent(self.baseline_pass_rate)} to {percent(self.candidate_pass_rate)} on {matched}"
        else:  # A comparison that is blocked must not read as a full score.
            rates = f"Of {matched}, {len(self.still_passing):,} passed before, and none fails a rule that ran now"
        meaning = "a significant change" if self.p_value < _SIGNIFICANT else "no significant change"
        p_value = "< 0.001" if self.p_value < 0.001 else f"= {self.p_value:.3f}"
        return f"{rates}: {meaning} (p {p_value}, exact McNemar test)."

    def to_dict(self) -> dict[str, Any]:
        rates = ("baseline_pass_rate", "candidate_pass_rate", "p_value")
        names: tuple[str, ...] = ("passed", "counts", *rates, "same_pack", "by_position", "notes", "rules", "doubts")
        names += get_args(Kind)
        return {name: plain(getattr(self, name)) for name in names}

    def write_html(self, path: FilePath, *, trend: Sequence[FilePath] = ()) -> None:
        """Write the HTML report.

        Args:
            path: The file to write.
            trend: Results files of runs before the baseline, oldest first, or folders of them.
        """
        from rulewright.evals._reports.page import write_comparison
        from rulewright.evals._trend import read_trend

        write_comparison(self, path, read_trend(as_tuple(trend)))

    def write_junit(self, path: FilePath) -> None:
        """Write the comparison as JUnit XML, for a CI server.

        Args:
            path: The file to write.
        """
        from rulewright.evals._reports.junit import write_comparison

        write_comparison(self, path)

    def to_markdown(self) -> str:
        from rulewright.evals._reports.markdown import of_comparison

        return of_comparison(self)

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return f"<Comparison: {self.summary()}>"

    def __str__(self) -> str:
        lines = [self.summary()]
        for kind in BLOCKING:
            named = [
                pair.title if kind == "regressed" else f"{pair.title} ({pair.why.rstrip('.')})"
                for pair in self.having(kind)
            ]
            if named:
                lines.append(f"{KIND_WORDS[kind].capitalize()}: {some(named)}.")
        return "\n  ".join([*lines, self.significance(), *self.notes])

    def _labels(self, change: Change) -> list[str]:
        return [pair.label for pair in self.pairs if pair.change == change]

    def _rule_changes(self) -> list[RuleChange]:
        kinds = Counter((before.rules, after.rules) for before, after in self._matched)
        changes = []
        for id in self.sides[0].rule_ids | self.sides[1].rule_ids:
            unmet_before = unmet_after = fixed = regressed = 0
            is_gone = id in self.sides[0].severities and id not in self.sides[1].severities
            for (before, after), count in kinds.items():
                was_unmet = id in before.unmet
                is_unmet = id in after.unmet
                unmet_before += count * was_unmet
                unmet_after += count * is_unmet
                regressed += count * (is_unmet and not was_unmet)
                # A rule that is gone or did not run has not been met.
                fixed += count * (was_unmet and not (is_unmet or is_gone or id in after.blind | after.held_back))
            changes.append(RuleChange(id, unmet_before, unmet_after, fixed, regressed, mcnemar(fixed, regressed)))
        return changes

    def _doubts_about_cases(self) -> Iterator[str]:
        candidate = self.sides[1]
        for name, side in zip(_SIDES, self.sides, strict=True):
            if unchecked := side.counts["unchecked"]:
                yield f"The {name} has {counted(unchecked, 'unchecked record')}, so this does not pass."
        if 2 * candidate.counts["undecided"] > len(candidate.cases):
            part = f"{candidate.counts['undecided']:,} of {len(candidate.cases):,}"
            yield f"Most of the candidate is undecided ({part}), so this does not pass."
        if self.missing and not self._allow_missing:
            yield f"Missing from the candidate, which does not pass without --allow-missing: {some(self.missing)}."
        if moved := [pair.title for pair in misplaced(self.pairs, self.by_position)]:
            yield f"The same input passed at another place in the baseline, so this does not pass: {some(moved)}."

    def _doubts_about_rules(self) -> Iterator[str]:
        baseline, candidate = self.sides
        if not self._allow_pack_change and (changes := list(self._pack_change.sentences())):
            yield f"{' '.join(changes)} This does not pass without --allow-pack-change."
        idle = [id for id, seen in candidate.calls_seen.items() if not seen and baseline.calls_seen[id]]
        idle = [id for id in idle if id not in self._pack_change.rule_ids]
        strangers = [tool for tool in candidate.calls.unguarded if tool not in baseline.calls.unguarded]
        if idle and strangers:
            yield (
                f"No call reached {some(idle)} any more, and no rule guards {some(strangers)}. "
                "A tool may have been renamed, so this does not pass until a blocking rule names it."
            )

    def _about_rules(self) -> Iterator[str]:
        if not self.same_pack:
            before, after = (some([f"{pack} ({pack.fingerprint[:8]})" for pack in side.packs]) for side in self.sides)
            yield (
                f"The results were made with different packs or parameters: {before} and {after}. "
                "A change may come from the rules, not the agent."
            )
        if self._allow_pack_change:
            yield from self._pack_change.sentences()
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
        for name, side in zip(_SIDES, self.sides, strict=True):
            if not side.is_whole:
                yield f"The {name} was cut or edited: it does not have the number of lines that its run wrote."
            if not self.by_position and (repeated := side.duplicate_ids()):
                yield f"Duplicate ids in the {name} are matched in their order: {some(repeated)}."
            if side.waived:
                yield f"The {name} has {counted(side.waived, 'waived finding')}."
        if placed := [pair for pair in self._matched if self.by_position or pair[0].id is None]:
            unlike = sum(before.asked != after.asked for before, after in placed)
            warning = f" The input differs in {unlike:,} of them: check that the order is the same." if unlike else ""
            yield f"{counted(len(placed), 'case')} matched by position, not by id.{warning}"
        if self.missing and self._allow_missing:
            yield f"Missing from the candidate: {some(self.missing)}."
        if self.new:
            yield f"Missing from the baseline: {some(self.new)} ({len(self.new_failing):,} not passing)."
        yield from self._waiver_notes


class RegressionError(RulewrightError):
    """A comparison did not pass. `comparison` holds it."""

    comparison: Comparison


def compare(
    baseline: "Evaluation | Logs",
    candidate: "Evaluation | Logs",
    *,
    rules: "Rules | None" = None,
    fail_on_regression: bool = False,
    by_position: bool = False,
    allow_missing: bool = False,
    allow_pack_change: bool = False,
    **options: Any,
) -> Comparison:
    """Match two runs by id. The comparison passes only if nothing got worse, and nothing could have unseen.

    Args:
        baseline: An `Evaluation` or a results file. With `rules`, it may also be anything that `evaluate` reads.
        candidate: The same, for the run that is being judged.
        rules: What to check a side that is a log against.
        fail_on_regression: Raise `RegressionError` if the comparison does not pass.
        by_position: Match the cases in order, whatever their ids.
        allow_missing: Pass even if the candidate lacks cases of the baseline.
        allow_pack_change: Pass even if a blocking rule was removed, changed or made a warning.
        options: Options of `evaluate` for the logs, such as `context` and `waivers`.

    Example:
        from rulewright import compare
        from rulewright.checks import word_count

        comparison = compare("chats.jsonl", "chats.jsonl", rules=word_count(maximum=5))
        assert comparison.passed
    """
    before, after = _evaluated([baseline, candidate], rules, options)
    comparison = Comparison(
        _side(before, baseline, "baseline"),
        _side(after, candidate, "candidate"),
        by_position=by_position,
        allow_missing=allow_missing,
        allow_pack_change=allow_pack_change,
        waiver_notes=after.waivers.notes() if isinstance(after, Evaluation) else (),
    )
    if fail_on_regression and not comparison.passed:
        error = RegressionError(str(comparison), code="compare.regression")
        error.comparison = comparison
        raise error
    return comparison


def _evaluated(runs: list[Any], rules: "Rules | None", options: dict[str, Any]) -> list[Any]:
    """The runs, with each that is a log checked against `rules`, all by one clock."""
    if rules is None:
        if options:
            message = f"{some(list(options))} can be given only with rules to check the logs against."
            raise RulewrightError(message, code="compare.option", hint="Pass rules=, or --pack.")
        return runs
    if "out" in options:
        message = "Two runs cannot share one results file."
        raise RulewrightError(message, code="compare.option", hint="Call evaluate() for a run that you want to keep.")
    checked = [_is_checked(run) for run in runs]
    if all(checked):
        message = "Both sides are results, which are checked already, so the rules would be applied to nothing."
        raise RulewrightError(message, code="compare.option", hint="Give a log, or leave out rules= or --pack.")
    from rulewright.evals._runner import evaluate

    options = options | {"now": options.get("now") or datetime.now(UTC)}
    return [
        run if is_checked else evaluate(run, rules, **options) for run, is_checked in zip(runs, checked, strict=True)
    ]


def _is_checked(run: object) -> bool:
    return isinstance(run, Evaluation) or (isinstance(run, str | os.PathLike) and holds_results(Path(run)))


def _side(run: object, given: object, role: str) -> Side:
    name = str(given) if isinstance(given, str | os.PathLike) else role
    if isinstance(run, Evaluation):
        return Side(run.results, name)
    if not isinstance(run, str | os.PathLike):
        message = f"The {role} is an Evaluation or a results file, not {type(run).__name__}."
        raise RulewrightError(message, code="compare.source", hint="To compare logs, pass rules= too.")
    return Side(open_results(Path(run)), name)
