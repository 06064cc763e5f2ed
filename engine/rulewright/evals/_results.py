"""The record of one trace's results: a line of the results file."""

from collections.abc import Iterator
from datetime import date
from typing import Any, Literal

import msgspec

from rulewright._core.result import FindingRecord, ResultRecord
from rulewright._core.trace import StepKind

VERSION_KEY = "rulewright_result"
VERSION = 2

TraceStatus = Literal["pass", "fail", "undecided", "unchecked"]
Gating = Literal["denied", "held", "approved", "would_deny", "would_hold"]


class _Record(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    def to_dict(self) -> dict[str, Any]:
        fields: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        return fields


class PackId(_Record, frozen=True, kw_only=True):
    name: str
    version: str
    fingerprint: str
    """It changes with the pack, its rules and their parameters."""

    def __str__(self) -> str:
        return f"{self.name} {self.version}"


class StoredStep(_Record, frozen=True, kw_only=True):
    kind: StepKind
    parent: int | None = None
    """The index of another step."""
    name: str | None = None
    text: str | None = None
    arguments: str | None = None
    result: str | None = None
    error: str | None = None
    start: float | None = None
    """Seconds since the trace began."""
    seconds: float | None = None
    tokens: int | None = None
    gate: Gating | None = None
    """What a gate did with this call; or, if nothing stopped it, what a gate with these rules would have done."""


class StoredTrace(_Record, frozen=True, kw_only=True):
    """What the reports show of a trace: masked, and with long texts cut."""

    input: str | None = None
    output: str | None = None
    source: str | None = None
    steps: tuple[StoredStep, ...] = ()


class WaivedFinding(_Record, frozen=True, kw_only=True):
    """A finding that a waiver took out of its rule's result."""

    id: str
    rule_id: str
    finding: FindingRecord
    reason: str
    expires: date


class TraceResult(_Record, frozen=True, kw_only=True):
    """One trace's results; or, with the status `unchecked`, why a record or a part of a log has none."""

    format_version: int = msgspec.field(name=VERSION_KEY)
    id: str | None
    passed: bool
    status: TraceStatus
    """The outcome of its verdict."""
    where: str | None = None
    error: str | None = None
    pack: PackId
    results: tuple[ResultRecord, ...]
    violations: dict[str, int] = {}
    """For each rule that failed, how often it was broken. A result holds only its first findings."""
    finding_ids: dict[str, tuple[str, ...]] = {}
    """For each rule that failed, the ids by which a waiver names its findings, in their order."""
    waived: tuple[WaivedFinding, ...] = ()
    unguarded: tuple[int, ...] = ()
    """The steps of the calls that no blocking rule names."""
    trace: StoredTrace = StoredTrace()
    total: int | None = None
    """In the last row of a run, the number of its rows. It shows whether a file has lost any."""
    definitions: dict[str, str] | None = None
    """In the last row of a run, a digest of each blocking rule."""
    migrated_from: int | None = None
    """The format in which it was written, if that was an earlier one."""

    def __post_init__(self) -> None:
        if self.passed != (self.status == "pass") or (self.passed and any(each.blocks for each in self.results)):
            raise ValueError('"passed" does not agree with the results')

    @property
    def label(self) -> str:
        return self.id or self.where or "(no id)"

    @property
    def no_rule_applied(self) -> bool:
        """Whether it passed although no rule that can block ran."""
        return self.passed and not any(each.severity == "error" and each.status == "pass" for each in self.results)

    def details(self) -> list[str]:
        """A line for each finding of a rule that was not met."""
        if self.error:
            return [self.error]
        return [line for result in self.results if not result.is_met for line in self._lines(result)]

    def reason(self) -> str:
        """The first thing that kept it from passing."""
        if self.error or self.passed:
            return self.error or ""
        blocking = sorted((each for each in self.results if each.blocks), key=lambda each: each.status != "fail")
        starved = [each for each in self.results if each.severity == "error" and lacked_evidence(each)]
        return next((line for result in blocking or starved for line in self._lines(result)), "")

    def _lines(self, result: ResultRecord) -> Iterator[str]:
        ids = self.finding_ids.get(result.rule_id, ())
        for index, finding in enumerate(result.findings):
            line = f"{result.rule_id}: {finding}"
            yield f"{line} [{ids[index]}]" if index < len(ids) else line


def lacked_evidence(result: ResultRecord) -> bool:
    """Whether it was skipped for want of something to read. Format 1 gave no reason, so there it may have been."""
    is_rule = result.check is not None
    return is_rule and result.status == "skip" and result.reason in ("no_evidence", "no_calls", None)


encode = msgspec.json.Encoder().encode
decode = msgspec.json.Decoder(TraceResult).decode
