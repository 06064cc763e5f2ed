"""What a run over logs comes to."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec

from rulewright._core.errors import RulewrightError
from rulewright._core.files import FilePath
from rulewright._core.fingerprint import definitions
from rulewright._core.result import FindingRecord
from rulewright._core.rule import Rubric, Severity
from rulewright._core.values import as_tuple, counted, plain
from rulewright.evals._calls import CallSummary
from rulewright.evals._results import PackId, TraceResult, decode, encode
from rulewright.evals._store import store
from rulewright.evals._suggestions import Suggestion, instruction
from rulewright.evals._waivers import Waivers, WaiverUse
from rulewright.evals._wording import percent, some

_HEALTH = {"excellent": 0.99, "good": 0.9, "fair": 0.7, "poor": 0.0}
_MOST_EXAMPLES = 20
_MOST_SUGGESTIONS = 5


@dataclass(slots=True)
class RuleSummary:
    rule_id: str
    severity: Severity
    counts: dict[str, int] = field(
        default_factory=lambda: dict.fromkeys(("pass", "fail", "abstain", "error", "skip"), 0)
    )
    """The number of traces with each status."""
    example: str | None = None
    """Its first failure or, without one, why it first could not decide."""
    calls: int | None = None
    """For a rule that is decided call by call, how many calls it saw."""
    waived: int = 0
    """The number of its findings that were waived."""

    @property
    def undecided(self) -> int:
        return self.counts["abstain"] + self.counts["error"]


class Evaluation:
    """The summary of a run. `results` gives each trace's result, in the order of the logs, as often as it is asked."""

    pack: PackId

    def __init__(
        self,
        rubric: Rubric,
        lines: Iterable[bytes],
        *,
        min_pass_rate: float = 1.0,
        waivers: Waivers | None = None,
        out: FilePath | None = None,
        keep: bool = True,
    ) -> None:
        """Count encoded rows as they come, and store them in `out` or, with `keep`, in memory."""
        self.min_pass_rate = min_pass_rate
        self.counts = dict.fromkeys(("pass", "fail", "undecided", "unchecked"), 0)
        self.rules = {rule.id: RuleSummary(rule.id, rule.severity) for rule in rubric.rules}
        self.duplicate_ids: Counter[str] = Counter()
        """How many times each id came again."""
        self.errors: list[str] = []
        """Why the first few unchecked records were not checked."""
        self.examples: list[tuple[str, str]] = []
        """The first few traces that did not pass, each with a reason."""
        self.calls = CallSummary()
        """The tool calls: how many a gate stopped or would have stopped, and which no rule guards."""
        self._rubric = rubric
        self._first_failures: dict[str, FindingRecord] = {}
        self._no_rule_applied = 0
        self._waived: list[str] = []
        self._results = store(self._counting(lines), out, keep=keep)
        self.waivers = WaiverUse.of(waivers or Waivers({}), self._waived)
        """The waivers that were `applied`, had `expired`, or were `unused`."""

    @property
    def results(self) -> Iterable[TraceResult]:
        if self._results is None:
            raise RulewrightError("The results were not kept.", code="results.dropped", hint="Leave out keep=False.")
        return self._results

    @property
    def total(self) -> int:
        return sum(self.counts.values())

    @property
    def pass_rate(self) -> float:
        return self.counts["pass"] / self.total

    @property
    def passed(self) -> bool:
        """Whether every record was checked, the rules decided some, and enough of the traces passed."""
        return self.health != "incomplete" and self.pass_rate >= self.min_pass_rate

    @property
    def untested(self) -> bool:
        """Whether every trace was undecided or unchecked."""
        return not (self.counts["pass"] or self.counts["fail"])

    @property
    def health(self) -> str:
        if self.counts["unchecked"] or self.untested:
            return "incomplete"
        return next(rating for rating, least in _HEALTH.items() if self.pass_rate >= least)

    @property
    def suggestions(self) -> list[Suggestion]:
        """Lines for the system prompt, from the rules that failed most."""
        lines: dict[str, Suggestion] = {}
        failing = [rule for rule in self._rubric.rules if rule.id in self._first_failures]
        for rule in sorted(failing, key=lambda rule: -self.rules[rule.id].counts["fail"]):
            summary = self.rules[rule.id]
            if text := instruction(rule, self._first_failures[rule.id]):
                lines.setdefault(text, Suggestion(rule.id, text, summary.counts["fail"], summary.example or ""))
        return list(lines.values())[:_MOST_SUGGESTIONS]

    @property
    def notes(self) -> list[str]:
        notes = []
        if unchecked := self.counts["unchecked"]:
            notes.append(f"{counted(unchecked, 'record')} could not be checked, so the run does not pass.")
        elif self.untested:
            notes.append("The rules decided no trace, so the run does not pass.")
        if self._no_rule_applied:
            notes.append(f"{counted(self._no_rule_applied, 'trace')} passed with no blocking rule that applied.")
        if self.duplicate_ids:
            notes.append(f"Duplicate ids, each checked every time it came: {some(list(self.duplicate_ids))}.")
        if idle := [id for id, rule in self.rules.items() if rule.counts["skip"] == sum(rule.counts.values()) > 0]:
            notes.append(f"Skipped on every trace, and so not tested: {some(idle)}.")
        if blind := [id for id, rule in self.rules.items() if rule.calls == 0 and id not in idle]:
            notes.append(f"Rules that saw no call: {some(blind)}.")
        return [*notes, *self.calls.notes(), *self.waivers.notes()]

    def summary(self) -> str:
        rate = f"{self.counts['pass']:,} of {counted(self.total, 'trace')} passed ({percent(self.pass_rate)})"
        outcome = "Passed" if self.passed else "Did not pass"
        return (
            f"{outcome} {self.pack.name}: {rate}, with {self.min_pass_rate * 100:g}% required. Health: {self.health}."
        )

    def to_dict(self) -> dict[str, Any]:
        names: tuple[str, ...] = (
            "passed",
            "pack",
            "total",
            "counts",
            "pass_rate",
            "min_pass_rate",
            "health",
            "errors",
            "notes",
        )
        names += ("calls", "waivers")
        lists = {"rules": self.rules.values(), "duplicate_ids": self.duplicate_ids, "suggestions": self.suggestions}
        return {name: plain(getattr(self, name)) for name in names} | {
            name: plain(list(items)) for name, items in lists.items()
        }

    def write_html(self, path: FilePath, *, trend: Sequence[FilePath] = ()) -> None:
        """Write the HTML report.

        Args:
            path: The file to write.
            trend: Results files of earlier runs, oldest first, or folders of them.
        """
        from rulewright.evals._reports.page import write_evaluation
        from rulewright.evals._trend import read_trend

        write_evaluation(self, path, read_trend(as_tuple(trend)))

    def write_junit(self, path: FilePath) -> None:
        """Write the results as JUnit XML, for a CI server.

        Args:
            path: The file to write.
        """
        from rulewright.evals._reports.junit import write_evaluation

        write_evaluation(self, path)

    def to_markdown(self) -> str:
        from rulewright.evals._reports.markdown import of_evaluation

        return of_evaluation(self)

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return f"<Evaluation: {self.summary()}>"

    def __str__(self) -> str:
        return "\n  ".join([self.summary(), *self.notes])

    def _counting(self, lines: Iterable[bytes]) -> Iterator[bytes]:
        seen: set[str] = set()
        last = b""
        for line in lines:
            if last:
                yield last
            row = decode(last := line)
            self._count(row)
            if row.id in seen:
                self.duplicate_ids[row.id] += 1
            elif row.id is not None:
                seen.add(row.id)
        if not last:
            raise RulewrightError("The logs hold no trace, so there is nothing to pass.", code="log.empty")
        yield encode(msgspec.structs.replace(row, total=self.total, definitions=definitions(self._rubric)))

    def _count(self, row: TraceResult) -> None:
        self.pack = row.pack
        self.counts[row.status] += 1
        self._no_rule_applied += row.no_rule_applied
        self.calls.add(row)
        for waived in row.waived:
            self._waived.append(waived.id)
            self.rules[waived.rule_id].waived += 1
        if row.error and len(self.errors) < _MOST_EXAMPLES:
            self.errors.append(f"{row.label}: {row.error}")
        elif not row.error and not row.passed and len(self.examples) < _MOST_EXAMPLES:
            self.examples.append((row.label, row.reason()))
        for result in row.results:
            id = result.rule_id
            rule = self.rules.get(id) or self.rules.setdefault(id, RuleSummary(id, result.severity))
            rule.counts[result.status] += 1
            if result.calls is not None:
                rule.calls = (rule.calls or 0) + result.calls
            if result.findings and id not in self._first_failures:
                if result.status == "fail":
                    self._first_failures[id] = result.findings[0]
                if result.status == "fail" or (rule.example is None and not result.is_met):
                    rule.example = f"{row.label}: {result.findings[0]}"
