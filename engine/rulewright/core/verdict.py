"""What the rules said about one output."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from rulewright.core.finding import Finding, Note
from rulewright.core.rule import OnFail, Rubric, Severity
from rulewright.core.subject import Subject
from rulewright.core.values import counted, plain, plain_fields

Status = Literal["pass", "fail", "abstain", "error", "skip"]

_FINDINGS_SHOWN = 10


@dataclass(frozen=True, slots=True)
class Result:
    """One rule's status. For `abstain`, `error` and `skip`, a finding gives the reason."""

    rule_id: str
    status: Status
    severity: Severity
    findings: tuple[Finding, ...] = ()
    on_fail: OnFail = "deny"

    @property
    def blocks(self) -> bool:
        return self.severity == "error" and self.status not in ("pass", "skip")

    @property
    def asks_approval(self) -> bool:
        return self.status == "fail" and self.on_fail == "approval"

    def to_dict(self) -> dict[str, Any]:
        return plain_fields(self)


@dataclass(frozen=True, slots=True)
class Verdict:
    """The results of a rubric on exactly `output`. It has passed when no error-severity rule failed or is undecided."""

    output: str
    results: tuple[Result, ...]
    rubric: Rubric = field(repr=False, compare=False)
    subject: Subject = field(repr=False, compare=False)
    judge: Any = field(default=None, repr=False, compare=False)
    """The record of the judge's calls, if there were any."""
    passed: bool = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "passed", not [result for result in self.results if result.blocks])

    @property
    def decision(self) -> Literal["allow", "approval", "deny"]:
        """What a gate makes of it. Anything undecided denies, and so does a rubric in which no blocking rule ran."""
        if blocking := [result for result in self.results if result.blocks]:
            return "approval" if all(result.asks_approval for result in blocking) else "deny"
        return "allow" if any(each.severity == "error" and each.status == "pass" for each in self.results) else "deny"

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
        """What to tell the agent; empty if nothing failed. Crashes and abstentions are not its to fix."""
        lines: dict[str, str] = {}  # Keyed by finding: one cause can fail many rules, and is said once.
        for result in sorted(self.failures, key=lambda result: not result.blocks):
            optional = "" if result.blocks else " (optional)"
            for line in _shown(result.findings):
                lines.setdefault(line, f"- {result.rule_id}{optional}: {line}")
        if not lines:
            return ""
        closing = "Send the whole reply again with these fixed, and nothing else."
        return "\n".join(["Your reply did not meet these rules:", *lines.values(), closing])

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
        names = ("passed", "output", "results", "failures", "abstentions", "errors", "feedback")
        return {name: plain(getattr(self, name)) for name in names} | self.evidence()

    def summary(self) -> str:
        statuses = [result.status for result in self.results]
        words = {"pass": "passed", "fail": "failed", "abstain": "abstained", "error": "crashed", "skip": "skipped"}
        counts = ", ".join(f"{statuses.count(status)} {word}" for status, word in words.items() if status in statuses)
        return f"{'Passed' if self.passed else 'Did not pass'} {self.rubric.name} ({counts})."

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

    def _having(self, status: Status) -> list[Result]:
        return [result for result in self.results if result.status == status]


def _shown(findings: Iterable[Finding]) -> list[str]:
    lines = list(dict.fromkeys(str(each) for each in findings if not isinstance(each, Note)))
    if len(lines) > _FINDINGS_SHOWN:
        return [*lines[:_FINDINGS_SHOWN], f"And {counted(len(lines) - _FINDINGS_SHOWN, 'more finding')}."]
    return lines
