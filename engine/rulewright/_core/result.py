"""One rule's result, the record that stores it, and the one place where results become an outcome."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Protocol

import msgspec
from msgspec import UNSET, UnsetType

from rulewright._core.dataclass import dataclass
from rulewright._core.finding import Finding
from rulewright._core.parameters import Count, Text
from rulewright._core.rule import OnFail, Severity

Status = Literal["pass", "fail", "abstain", "error", "skip"]
Outcome = Literal["pass", "fail", "undecided"]
Ruling = Literal["allow", "approval", "deny"]
SkipReason = Literal["condition", "no_evidence", "no_calls", "not_applicable", "blocked"]


class FindingRecord(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """A stored finding. A receipt without content has no message, hint, path, place or call id."""

    message: str | UnsetType = UNSET
    hint: str | UnsetType | None = UNSET
    # With a factory, these two are written even where they are null.
    label: str | None = msgspec.field(default_factory=lambda: None)
    path: str | UnsetType | None = UNSET
    span: tuple[Count, Count] | None = msgspec.field(default_factory=lambda: None)
    where: str | None = None
    step: Count | None = None
    call_id: str | None = None
    rests_on: tuple[Count, ...] = ()
    sensitive: bool = False
    opinion: bool = False

    def __str__(self) -> str:
        place = ", ".join(part for part in (self.where, self.path) if part)
        opening = f"At {place}: " if place else ""
        closing = " (A model's opinion.)" if self.opinion else ""
        return f"{opening}{self.message or ''}{closing}"


class ResultRecord(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """A rule's result as results files, receipts and JSON output all hold it."""

    rule_id: Text
    check: str | None = msgspec.field(default_factory=lambda: None)
    """The kind of its check; null for a fault of the whole output."""
    status: Status
    severity: Severity
    on_fail: OnFail = msgspec.field(default_factory=lambda: "deny")
    reason: SkipReason | None = None
    calls: Annotated[int, msgspec.Meta(ge=0)] | None = None
    findings: tuple[FindingRecord, ...] = msgspec.field(default_factory=lambda: ())

    @property
    def is_met(self) -> bool:
        return self.status in ("pass", "skip")

    @property
    def blocks(self) -> bool:
        return self.severity == "error" and not self.is_met

    def to_dict(self) -> dict[str, Any]:
        fields: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        return fields


@dataclass(frozen=True, slots=True)
class Result:
    """One rule's status. For `abstain`, `error` and `skip`, a finding says why."""

    rule_id: str
    status: Status
    severity: Severity
    findings: tuple[Finding, ...] = ()
    on_fail: OnFail = "deny"
    check: str | None = None
    """The kind of the rule's check; None for a fault of the whole output."""
    reason: SkipReason | None = None
    """Why it was skipped: its `condition` was false, it had `no_evidence`, it is about calls and there were `no_calls`
    to read, it is `not_applicable` to this call, or it was `blocked` by a failure."""
    calls: int | None = None
    """For a rule that is decided call by call, how many calls it saw."""

    @property
    def blocks(self) -> bool:
        return self.severity == "error" and self.status not in ("pass", "skip")

    @property
    def asks_approval(self) -> bool:
        return self.status == "fail" and self.on_fail == "approval"

    def record(self, *, content: bool = True) -> ResultRecord:
        """Its stored form.

        Args:
            content: If false, the findings keep nothing that could quote the output.
        """
        return ResultRecord(
            rule_id=self.rule_id,
            check=self.check,
            status=self.status,
            severity=self.severity,
            on_fail=self.on_fail,
            reason=self.reason,
            calls=self.calls,
            findings=tuple([_finding_record(each, content) for each in self.findings]) if self.findings else (),
        )

    def to_dict(self) -> dict[str, Any]:
        return self.record().to_dict()


class _Graded(Protocol):
    @property
    def status(self) -> Status: ...
    @property
    def severity(self) -> Severity: ...
    @property
    def on_fail(self) -> OnFail: ...
    @property
    def reason(self) -> SkipReason | None: ...


def outcome_of(results: Sequence[_Graded]) -> Outcome:
    blocking = {result.status for result in results if result.severity == "error"}
    if "fail" in blocking:
        return "fail"
    if "abstain" in blocking or "error" in blocking:
        return "undecided"
    if "pass" in blocking:
        return "pass"
    starved = any(each.severity == "error" and each.reason in ("no_evidence", "no_calls") for each in results)
    return "undecided" if starved else "pass"


def ruling_of(results: Sequence[_Graded]) -> Ruling:
    """What a gate does. Anything undecided denies, and so do results among which no blocking rule ran."""
    ran = [result for result in results if result.severity == "error" and result.status != "skip"]
    unmet = [result for result in ran if result.status != "pass"]
    if not unmet:
        return "allow" if ran else "deny"
    return "approval" if all(each.status == "fail" and each.on_fail == "approval" for each in unmet) else "deny"


def _finding_record(finding: Finding, content: bool) -> FindingRecord:
    label = finding.label and _encodable(finding.label)
    if not content:
        return FindingRecord(label=label, span=finding.span, step=finding.step)
    return FindingRecord(
        message=_encodable(finding.message),
        hint=finding.hint and _encodable(finding.hint),
        label=label,
        path=finding.path and _encodable(finding.path),
        span=finding.span,
        where=finding.where and _encodable(finding.where),
        step=finding.step,
        call_id=finding.call_id and _encodable(finding.call_id),
        rests_on=finding.rests_on,
        sensitive=finding.sensitive,
        opinion=finding.opinion,
    )


def _encodable(text: object) -> str:
    return str(text).encode(errors="replace").decode()
