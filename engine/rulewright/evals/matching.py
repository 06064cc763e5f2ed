"""Pairing the cases of two runs."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from rulewright.core.errors import RulewrightError
from rulewright.evals.results import PackId, TraceResult

Change = Literal["regressed", "fixed", "still_failing", "still_passing", "missing", "new"]


class RuleSets(NamedTuple):
    """The ids of a row's rules, by how they ended."""

    passed: frozenset[str]
    skipped: frozenset[str]
    undecided: frozenset[str]
    unmet: frozenset[str]
    blocking: frozenset[str]

    @classmethod
    def of(cls, row: TraceResult) -> "RuleSets":
        return cls(
            frozenset(each.rule_id for each in row.results if each.status == "pass"),
            frozenset(each.rule_id for each in row.results if each.status == "skip"),
            frozenset(each.rule_id for each in row.results if each.status in ("abstain", "error")),
            frozenset(each.rule_id for each in row.results if not each.is_met),
            frozenset(each.rule_id for each in row.results if each.blocks),
        )


class Case(NamedTuple):
    """As little of a row as a comparison needs."""

    position: int
    id: str | None
    passed: bool
    checked: bool
    rules: RuleSets
    reason: str
    asked: int | None
    """A hash of the input."""


class Side:
    """One run, read once."""

    def __init__(self, rows: Iterable[TraceResult], name: str) -> None:
        self.rows, self.name = rows, name
        self.cases: list[Case] = []
        self.packs: dict[PackId, None] = {}
        self.rule_ids: dict[str, None] = {}
        self.untested = True
        written = 0
        shared: dict[RuleSets, RuleSets] = {}
        for position, row in enumerate(rows):
            self.packs[row.pack] = None
            self.untested &= not row.tested
            written += row.total or 0
            self.rule_ids |= {result.rule_id: None for result in row.results}
            rules = RuleSets.of(row)
            rules = shared.setdefault(rules, rules)
            checked, asked = row.status != "unchecked", hash(row.trace.input) if row.trace.input else None
            self.cases.append(Case(position, row.id, row.passed, checked, rules, row.reason(), asked))
        if not self.cases:
            raise RulewrightError("It holds no results.", code="results.empty", where=name)
        self.is_whole = written == len(self.cases)

    @property
    def has_ids(self) -> bool:
        return any(case.id is not None for case in self.cases)

    @property
    def unchecked(self) -> int:
        return sum(not case.checked for case in self.cases)

    def duplicate_ids(self) -> list[str]:
        return [id for id, count in Counter(case.id for case in self.cases).items() if id is not None and count > 1]

    def keyed(self, by_position: bool) -> dict[tuple[str | None, int], Case]:
        """Each case under its id, and how many times that id has come. Cases without one count among themselves."""
        times: Counter[str | None] = Counter()
        cases = {}
        for case in self.cases:
            if case.checked or by_position:  # A bad record keeps its place, so that those after it still line up.
                id = None if by_position else case.id
                times[id] += 1
                if case.checked:
                    cases[id, times[id]] = case
        return cases


@dataclass(frozen=True, slots=True)
class Pair:
    label: str
    before: Case | None
    after: Case | None

    @property
    def change(self) -> Change:
        if self.before is None or self.after is None:
            return "new" if self.before is None else "missing"
        if self.before.passed:
            return "still_passing" if self.after.passed else "regressed"
        return "fixed" if self.after.passed else "still_failing"

    @property
    def newly_broken(self) -> frozenset[str]:
        """The rules that a case which was failing already now breaks as well."""
        if self.before is None or self.after is None or self.before.passed:
            return frozenset()
        before, after = self.before.rules, self.after.rules
        # Once a failure is mended, a rule that was held back behind it may fail. That is progress.
        return after.blocking - before.blocking if after.blocking >= before.blocking else after.blocking & before.passed

    @property
    def newly_skipped(self) -> frozenset[str]:
        """The rules that ran in the baseline, and that the candidate passes without."""
        if self.before is None or self.after is None or not self.after.passed:
            return frozenset()
        return self.after.rules.skipped & (self.before.rules.passed | self.before.rules.unmet)


def misplaced(paired: Sequence[Pair], by_position: bool) -> Iterator[Pair]:
    """Cases that do not pass and have no true partner, though their like passed elsewhere in the baseline.

    Matching by order would hide these regressions: the cases were reordered, or one was repeated.
    """
    good = [pair.before for pair in paired if pair.before and pair.before.passed]
    passed = {(None if by_position else case.id, case.asked) for case in good}
    passed_ids = {id for id, _ in passed if id is not None}
    for pair in paired:
        before, after = pair.before, pair.after
        if after is None or after.passed or (before and (before.passed or before.asked == after.asked)):
            continue
        id = None if by_position else after.id
        if (before is None and id in passed_ids) or (after.asked is not None and (id, after.asked) in passed):
            yield pair


def pairs(baseline: Side, candidate: Side, by_position: bool) -> Iterator[Pair]:
    before, after = baseline.keyed(by_position), candidate.keyed(by_position)
    for key in before | after:
        id, time = key
        label = f"#{time}" if id is None else id if time == 1 else f"{id} #{time}"
        yield Pair(label, before.get(key), after.get(key))
