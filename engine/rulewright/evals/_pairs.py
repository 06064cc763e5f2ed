"""Pairing the cases of two runs."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

from rulewright._core.errors import RulewrightError
from rulewright._core.result import ResultRecord
from rulewright.evals._calls import CallSummary
from rulewright.evals._results import PackId, TraceResult, TraceStatus, lacked_evidence
from rulewright.evals._wording import some

Change = Literal["regressed", "fixed", "still_failing", "still_passing", "missing", "new"]
Kind = Literal[
    "regressed", "worsened", "new_failing", "unproven", "missing", "fixed", "still_failing", "new", "still_passing"
]
"""A change as the reports name it, the most urgent first."""
KIND_WORDS: dict[Kind, str] = {kind: kind.replace("_", " ") for kind in get_args(Kind)} | {
    "new_failing": "new and not passing"
}
BLOCKING: tuple[Kind, ...] = ("regressed", "worsened", "new_failing", "unproven")


class RuleSets(NamedTuple):
    """The ids of a row's rules, by how they ended."""

    passed: frozenset[str]
    failed: frozenset[str]
    skipped: frozenset[str]
    undecided: frozenset[str]
    blocking: frozenset[str]
    held_back: frozenset[str]
    """Not run, because another rule was not met."""
    blind: frozenset[str]
    """Blocking rules that could not decide, or were skipped for lack of evidence."""
    violations: frozenset[tuple[str, int]]
    """How often each blocking rule was broken."""

    @property
    def unmet(self) -> frozenset[str]:
        return self.failed | self.undecided

    @classmethod
    def of(cls, row: TraceResult) -> "RuleSets":
        def having(*statuses: str) -> frozenset[str]:
            return frozenset(each.rule_id for each in row.results if each.status in statuses)

        blocking = frozenset(each.rule_id for each in row.results if each.blocks)
        return cls(
            passed=having("pass"),
            failed=having("fail"),
            skipped=having("skip"),
            undecided=having("abstain", "error"),
            blocking=blocking,
            held_back=frozenset(each.rule_id for each in row.results if _was_held_back(each, row)),
            blind=frozenset(each.rule_id for each in row.results if _was_blind(each, row)),
            violations=frozenset(each for each in row.violations.items() if each[0] in blocking),
        )


def _was_held_back(result: ResultRecord, row: TraceResult) -> bool:
    if result.status == "skip":
        return result.reason == "blocked" or (result.reason is None and not row.passed)
    return result.status == "abstain" and any(finding.label == "blocked" for finding in result.findings)


def _was_blind(result: ResultRecord, row: TraceResult) -> bool:
    if result.severity != "error" or result.status in ("pass", "fail") or _was_held_back(result, row):
        return False
    if result.status != "skip":
        return True
    reads_only_calls = result.calls is not None or result.check == "trajectory.latency"
    had_nothing_to_see = reads_only_calls and not any(step.kind == "tool" for step in row.trace.steps)
    return lacked_evidence(result) and not had_nothing_to_see


class ComparedCase(NamedTuple):
    """As little of a row as a comparison needs."""

    position: int
    id: str | None
    where: str | None
    status: TraceStatus
    rules: RuleSets
    reason: str
    asked: int | None
    """A hash of the input."""

    @property
    def passed(self) -> bool:
        return self.status == "pass"


class Side:
    """One run, read once."""

    def __init__(self, rows: Iterable[TraceResult], name: str) -> None:
        self.rows = rows
        self.name = name
        self.cases: list[ComparedCase] = []
        self.packs: dict[PackId, None] = {}
        self.severities: dict[str, str] = {}
        """Of each rule of its pack."""
        self.rule_ids: dict[str, None] = {}
        """Those of the rules, and of the faults that belong to no rule."""
        self.definitions: set[tuple[str, str]] | None = None
        """The digests of the blocking rules, if the results have them."""
        self.calls_seen: Counter[str] = Counter()
        self.calls = CallSummary()
        self.waived = 0
        self.is_migrated = False
        self._written = 0
        self._shared: dict[RuleSets, RuleSets] = {}
        for row in rows:
            self._add(row)
        if not self.cases:
            raise RulewrightError("It holds no results.", code="results.empty", where=name)
        self.counts = Counter(case.status for case in self.cases)

    @property
    def is_whole(self) -> bool:
        return self._written == len(self.cases)

    @property
    def has_ids(self) -> bool:
        return any(case.id is not None for case in self.cases)

    def duplicate_ids(self) -> list[str]:
        return [id for id, count in Counter(case.id for case in self.cases).items() if id is not None and count > 1]

    def keyed(self, by_position: bool) -> dict[tuple[str | None, int], ComparedCase]:
        """Each case under its id, and how many times that id has come. Cases without one count among themselves."""
        times: Counter[str | None] = Counter()
        cases = {}
        for case in self.cases:
            is_checked = case.status != "unchecked"
            if is_checked or by_position:  # A bad record keeps its place, so that those after it still line up.
                id = None if by_position else case.id
                times[id] += 1
                if is_checked:
                    cases[id, times[id]] = case
        return cases

    def _add(self, row: TraceResult) -> None:
        self.packs[row.pack] = None
        self._written += row.total or 0
        self.waived += len(row.waived)
        self.is_migrated |= row.migrated_from is not None
        self.calls.add(row)
        if row.definitions is not None:
            self.definitions = (self.definitions or set()) | set(row.definitions.items())
        for result in row.results:
            self.rule_ids[result.rule_id] = None
            if result.check is not None:
                self.severities[result.rule_id] = result.severity
            if result.calls is not None and result.severity == "error":
                self.calls_seen[result.rule_id] += result.calls
        rules = RuleSets.of(row)
        rules = self._shared.setdefault(rules, rules)
        asked = hash(row.trace.input) if row.trace.input else None
        self.cases.append(ComparedCase(len(self.cases), row.id, row.where, row.status, rules, row.reason(), asked))


@dataclass(frozen=True, slots=True)
class Pair:
    label: str
    before: ComparedCase | None
    after: ComparedCase | None
    altered: frozenset[str] = frozenset()
    """The rules whose change has not been accepted. Nothing that was fixed under one of them is proven."""

    @property
    def title(self) -> str:
        """The label, and for a case that was matched by position, what else it is known by."""
        case = self.after or self.before
        name = case and (case.id or case.where)
        return f"{self.label} ({name})" if name and self.label.startswith("#") and name != self.label else self.label

    @property
    def change(self) -> Change:
        if self.before is None:
            return "new"
        if self.after is None:
            return "missing"
        if self.before.passed:
            return "still_passing" if self.after.passed else "regressed"
        return "fixed" if self.after.passed else "still_failing"

    @property
    def kind(self) -> Kind:
        change = self.change
        if change == "new" and self.after and not self.after.passed:
            return "new_failing"
        if change == "still_failing" and self.worsenings:
            return "worsened"
        if change != "regressed" and self.unproven:
            return "unproven"
        return change

    @property
    def why(self) -> str:
        """What to say of it in one line."""
        kind = self.kind
        if kind == "worsened":
            return f"Failing before, and now worse on {some(self.worsenings)}."
        if kind == "unproven":
            return f"No longer checked by {some(sorted(self.unproven))}."
        case = self.before if kind in ("fixed", "missing") else self.after
        return case.reason if case else ""

    @property
    def worsenings(self) -> list[str]:
        """The rules that a case which was failing already now breaks as well, or breaks more often."""
        if self.before is None or self.after is None or self.before.passed:
            return []
        before = self.before.rules
        after = self.after.rules
        added = after.blocking - before.blocking
        if not after.blocking >= before.blocking:
            # Once a failure is mended, a rule that was held back behind it may fail. That is progress.
            added -= before.held_back
        times = dict(before.violations)
        more = [
            f"{id} ({times.get(id, 0):,} to {count:,} violations)"
            for id, count in sorted(after.violations)
            if id in before.blocking - before.held_back and count > times.get(id, 0)
        ]
        return sorted(added) + more

    @property
    def unproven(self) -> frozenset[str]:
        """The blocking rules that decided this case in the baseline, and do not in the candidate."""
        if self.before is None or self.after is None:
            return frozenset()
        before = self.before.rules
        after = self.after.rules
        return (after.blind & (before.passed | before.failed)) | ((self.altered & before.blocking) - after.blocking)

    @property
    def newly_skipped(self) -> frozenset[str]:
        """The other rules that ran in the baseline, and that the candidate passes without."""
        if self.before is None or self.after is None or not self.after.passed:
            return frozenset()
        return (self.after.rules.skipped & (self.before.rules.passed | self.before.rules.unmet)) - self.unproven


def misplaced(paired: Sequence[Pair], by_position: bool) -> Iterator[Pair]:
    """Cases that do not pass and have no true partner, though their like passed elsewhere in the baseline.

    Matching by order would hide these regressions, since the cases were reordered.
    """
    good = [pair.before for pair in paired if pair.before and pair.before.passed]
    passed = {(None if by_position else case.id, case.asked) for case in good}
    for pair in paired:
        if pair.before is None or pair.after is None or pair.change != "still_failing":
            continue
        asked = pair.after.asked
        id = None if by_position else pair.after.id
        if asked is not None and asked != pair.before.asked and (id, asked) in passed:
            yield pair


def pairs(baseline: Side, candidate: Side, by_position: bool, altered: frozenset[str]) -> Iterator[Pair]:
    before = baseline.keyed(by_position)
    after = candidate.keyed(by_position)
    for key in before | after:
        yield Pair(_label(*key), before.get(key), after.get(key), altered)


def _label(id: str | None, time: int) -> str:
    if id is None:
        return f"#{time}"
    return id if time == 1 else f"{id} #{time}"
