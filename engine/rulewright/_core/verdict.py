"""What the rules said about one output."""

from collections.abc import Callable, Iterable
from dataclasses import field
from typing import TYPE_CHECKING, Any

from rulewright._core.dataclass import dataclass
from rulewright._core.finding import Finding, Note
from rulewright._core.result import Outcome, Result, Ruling, Status, outcome_of, ruling_of
from rulewright._core.rule import Rubric
from rulewright._core.subject import Subject
from rulewright._core.values import counted, plain

if TYPE_CHECKING:
    from rulewright._core.facts import FactUsed

_FINDINGS_SHOWN = 10
_STATUS_WORDS = {"pass": "passed", "fail": "failed", "abstain": "abstained", "error": "crashed", "skip": "skipped"}


@dataclass(frozen=True, slots=True)
class Verdict:
    """The results of a rubric on exactly `output`. It is true only if its `outcome` is `pass`."""

    output: str = field(repr=False)
    results: tuple[Result, ...]
    rubric: Rubric = field(repr=False, compare=False)
    subject: Subject = field(repr=False, compare=False)
    judge: Any = field(default=None, repr=False, compare=False)
    """The record of the judge's calls, if there were any."""
    unguarded: tuple[int, ...] = field(default=(), repr=False)
    """In a trace, the steps of the calls that no blocking rule names. A gate would have denied them."""
    _facts: "Callable[[], tuple[FactUsed, ...]]" = field(default=tuple, repr=False, compare=False)
    outcome: Outcome = field(init=False)
    """`fail` if a blocking rule failed; `undecided` if one could not decide, or none had what it needs."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "outcome", outcome_of(self.results))

    @property
    def passed(self) -> bool:
        return self.outcome == "pass"

    @property
    def decision(self) -> Ruling:
        """What a gate makes of it. Anything undecided denies, and so does a rubric in which no blocking rule ran."""
        return ruling_of(self.results)

    @property
    def facts(self) -> "tuple[FactUsed, ...]":
        """The named facts that the rules read, each after those it builds on. A trace has only its reply's."""
        return self._facts()

    @property
    def failures(self) -> list[Result]:
        """The rules that failed, warnings too."""
        return self._having("fail")

    @property
    def abstentions(self) -> list[Result]:
        return self._having("abstain")

    @property
    def errors(self) -> list[Result]:
        return self._having("error")

    @property
    def feedback(self) -> str:
        """What to tell the agent. For a reply it is empty unless a rule failed: a crash is not the agent's to fix."""
        if self.subject.about in ("action", "call"):
            return self._refusal()
        if self.subject.about == "result" and not self.passed:
            # It must not read as an error, or a history that holds it would forget what the call spent.
            lines = _listed([*self.failures, *self.abstentions])
            return "\n".join(["The tool ran, but the rules did not clear its result, so it was withheld.", *lines])
        if not self.failures or self.subject.about == "result":
            return ""
        lines = _listed(self.failures)
        closing = "Send the whole reply again with these fixed, and nothing else."
        return "\n".join(["Your reply did not meet these rules:", *lines, closing])

    def evidence(self) -> dict[str, Any]:
        """What the verdict rests on beside the output, for the features that were used."""
        subject = self.subject
        used = {
            "references": list(subject.references.values()),
            "judge": self.judge,
            "artifacts": subject.artifacts,
            "extractions": subject.extractions,
        }
        return {name: plain(value) for name, value in used.items() if value}

    def to_dict(self) -> dict[str, Any]:
        names = ("outcome", "passed", "output", "results", "failures", "abstentions", "errors", "feedback")
        return {name: plain(getattr(self, name)) for name in names} | self.evidence()

    def summary(self) -> str:
        statuses = [result.status for result in self.results]
        counts = [f"{statuses.count(status)} {word}" for status, word in _STATUS_WORDS.items() if status in statuses]
        line = f"{'Passed' if self.passed else 'Did not pass'} {self.rubric.name} ({', '.join(counts)})."
        if any(result.severity == "error" and result.status != "skip" for result in self.results):
            return line
        if self.passed:
            return f"{line} No rule that can block applied."
        starved = (each for each in self.results if each.severity == "error" and each.reason != "condition")
        reasons = dict.fromkeys(finding.message for result in starved for finding in result.findings)
        return " ".join([line, "Nothing was checked.", *reasons])

    def details(self) -> list[str]:
        """A line for each finding of a rule that failed or is undecided. The output itself is left out."""
        return [
            f"{'warning' if result.status == 'fail' and not result.blocks else result.status} {result.rule_id}: {line}"
            for result in self.results
            if result.status not in ("pass", "skip")
            for line in _shown(result.findings)
        ]

    def __str__(self) -> str:
        return "\n  ".join([self.summary(), *self.details()])

    def __bool__(self) -> bool:
        # Otherwise `if check(...):` would let everything through.
        return self.passed

    def _refusal(self) -> str:
        """What a refused call gets in place of its result."""
        from rulewright._core.history import NOT_RUN

        decision = self.decision
        if decision == "allow":
            return ""
        call = self.subject.call
        opening = NOT_RUN.format(name=call.step.name if call else "The action")
        if decision == "approval":
            closing = "Tell the user that it is waiting. Once it is approved, make the same call again."
            return "\n".join([f"{opening} It needs a person's approval:", *_listed(self.failures), closing])
        if self.outcome == "fail":
            closing = "Fix these and make the call again, or tell the user why it cannot be done."
            return "\n".join([f"{opening} It did not meet these rules:", *_listed(self.failures), closing])
        # A crash's text was not written for a model.
        reasons = _listed([result for result in self.abstentions if result.blocks])
        return "\n".join([f"{opening} The rules could not clear it.", *reasons, "Do not repeat it; tell the user."])

    def _having(self, status: Status) -> list[Result]:
        return [result for result in self.results if result.status == status]


def _listed(results: Iterable[Result]) -> list[str]:
    lines: dict[str, str] = {}  # Keyed by finding: one cause can fail many rules, and is said once.
    for result in sorted(results, key=lambda result: not result.blocks):
        optional = "" if result.blocks else " (optional)"
        for line in _shown(result.findings):
            lines.setdefault(line, f"- {result.rule_id}{optional}: {line}")
    return list(lines.values())


def _shown(findings: Iterable[Finding]) -> list[str]:
    lines = list(dict.fromkeys(str(each) for each in findings if not isinstance(each, Note)))
    if len(lines) > _FINDINGS_SHOWN:
        return [*lines[:_FINDINGS_SHOWN], f"And {counted(len(lines) - _FINDINGS_SHOWN, 'more finding')}."]
    return lines
