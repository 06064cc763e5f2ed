"""The results file: JSON Lines, one trace a line. Each line stands alone, so files can be cut and joined."""

import zlib
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, Literal

import msgspec

from rulewright.core.errors import RulewrightError
from rulewright.core.files import require_version
from rulewright.core.rule import Severity
from rulewright.core.trace import StepKind
from rulewright.core.verdict import Status

VERSION_KEY, VERSION = "rulewright_result", 1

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


class StoredFinding(_Record, frozen=True, kw_only=True):
    message: str
    hint: str | None = None
    label: str | None = None
    span: tuple[int, int] | None = None
    path: str | None = None
    where: str | None = None
    sensitive: bool = False
    opinion: bool = False

    def __str__(self) -> str:
        place = ", ".join(part for part in (self.where, self.path) if part)
        return f"{place and f'At {place}: '}{self.message}" + (" (A model's opinion.)" if self.opinion else "")


class RuleResult(_Record, frozen=True, kw_only=True):
    rule_id: str
    status: Status
    severity: Severity
    findings: tuple[StoredFinding, ...] = ()

    @property
    def is_met(self) -> bool:
        return self.status in ("pass", "skip")

    @property
    def blocks(self) -> bool:
        return self.severity == "error" and not self.is_met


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
    results: tuple[RuleResult, ...]
    trace: StoredTrace = StoredTrace()

    def __post_init__(self) -> None:
        if self.passed != (self.status == "pass") or (self.passed and any(each.blocks for each in self.results)):
            raise ValueError('"passed" does not agree with the results')

    @property
    def label(self) -> str:
        return self.id or self.where or "(no id)"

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


class ResultsFile:
    """The results in a file, read afresh for each pass over them."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def __iter__(self) -> Iterator[TraceResult]:
        try:
            with self.path.open("rb") as file:
                for number, line in enumerate(file, 1):
                    if line := line.removeprefix(BOM_UTF8).strip():
                        yield _read(line, f"{self.path}:{number}")
        except OSError as error:
            message = f"Cannot read it: {error.strerror}."
            raise RulewrightError(message, code="file.unreadable", where=str(self.path)) from error


class ResultsInMemory:
    """Results held in compressed blocks."""

    def __init__(self, lines: Iterable[bytes]) -> None:
        rest = iter(lines)
        self._blocks = [zlib.compress(block, 1) for block in iter(lambda: b"\n".join(islice(rest, 200)), b"")]

    def __iter__(self) -> Iterator[TraceResult]:
        for block in self._blocks:
            yield from map(decode, zlib.decompress(block).split(b"\n"))


def _read(line: bytes, where: str) -> TraceResult:
    try:
        row = decode(line)
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        raise _not_a_result(line, where, error) from None
    require_version(row.format_version, VERSION, where)
    return row


def _not_a_result(line: bytes, where: str, error: Exception) -> RulewrightError:
    try:
        require_version(msgspec.json.decode(line)[VERSION_KEY], VERSION, where)
    except (ValueError, TypeError, KeyError, RecursionError, msgspec.DecodeError):
        if VERSION_KEY.encode() not in line:
            hint = "Make results from a log with: rulewright eval PACK LOG --out results.jsonl"
            return RulewrightError("This is not a file of results.", code="results.format", where=where, hint=hint)
    return RulewrightError(f"This result is damaged: {error}.", code="results.format", where=where)
