"""The record of one trace's results: a line of the results file."""

from typing import Any, Literal

import msgspec

from rulewright.core.result import ResultRecord
from rulewright.core.trace import StepKind

VERSION_KEY, VERSION = "rulewright_result", 2

Outcome = Literal["pass", "fail", "undecided", "unchecked"]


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


class StoredTrace(_Record, frozen=True, kw_only=True):
    """What the reports show of a trace: masked, and with long texts cut."""

    input: str | None = None
    output: str | None = None
    source: str | None = None
    steps: tuple[StoredStep, ...] = ()


class TraceResult(_Record, frozen=True, kw_only=True):
    """One trace's results; or, with the status `unchecked`, why a record or a part of a log has none."""

    format_version: int = msgspec.field(name=VERSION_KEY)
    id: str | None
    passed: bool
    status: Outcome
    where: str | None = None
    error: str | None = None
    pack: PackId
    results: tuple[ResultRecord, ...]
    unguarded: tuple[int, ...] = ()
    """The steps of the calls that no blocking rule names."""
    trace: StoredTrace = StoredTrace()
    total: int | None = None
    """In the last row of a run, the number of its rows. It shows whether a file has lost any."""

    def __post_init__(self) -> None:
        if self.passed != (self.status == "pass") or (self.passed and any(each.blocks for each in self.results)):
            raise ValueError('"passed" does not agree with the results')

    @property
    def label(self) -> str:
        return self.id or self.where or "(no id)"

    @property
    def tested(self) -> bool:
        """Whether the outcome rests on a rule that ran. A warning counts only where there is no other kind."""
        deciding = [each for each in self.results if each.severity == "error"] or self.results
        return self.status == "fail" or (self.passed and any(each.status in ("pass", "fail") for each in deciding))

    def details(self) -> list[str]:
        """A line for each finding of a rule that was not met."""
        lines = [f"{each.rule_id}: {found}" for each in self.results if not each.is_met for found in each.findings]
        return [self.error] if self.error else lines

    def reason(self) -> str:
        """The first thing that kept it from passing."""
        blocking = sorted((each for each in self.results if each.blocks), key=lambda each: each.status != "fail")
        return self.error or next((f"{each.rule_id}: {found}" for each in blocking for found in each.findings), "")


encode = msgspec.json.Encoder().encode
decode = msgspec.json.Decoder(TraceResult).decode
