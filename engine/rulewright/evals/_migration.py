"""Reading results of format 1 as the present format."""

import re
from collections.abc import Mapping
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from rulewright._core.result import FindingRecord, ResultRecord
from rulewright.evals._results import VERSION, TraceResult
from rulewright.evals._trace_mask import mask_together, named_secrets, stored_id

Record = TypeVar("Record", bound=Struct)

_TEXT_FIELDS = ("input", "output", "source", "text", "arguments", "result", "error", "message", "hint", "path")
_UNKNOWN_CHECK = "unknown"
_STEP = re.compile(r"step (\d+)")
_MORE = re.compile(r"And ([\d,]+) more\.")


def from_format_1(row: TraceResult) -> TraceResult:
    """The outcome stays as it was recorded. Format 1 masked less, so its texts are masked again for the reports."""
    findings = [finding for result in row.results for finding in result.findings]
    texts = [text for record in (row.trace, *row.trace.steps, *findings) for text in _texts(record).values()]
    shown = mask_together(texts, (), named_secrets(texts))
    calls = {index for index, step in enumerate(row.trace.steps) if step.kind == "tool"}
    return replace(
        row,
        format_version=VERSION,
        migrated_from=1,
        id=row.id and stored_id(row.id),
        results=tuple(_result(result, calls, shown) for result in row.results),
        violations={result.rule_id: _violations(result) for result in row.results if result.status == "fail"},
        trace=replace(_masked(row.trace, shown), steps=tuple(_masked(step, shown) for step in row.trace.steps)),
    )


def _texts(record: Struct) -> dict[str, str]:
    return {name: text for name in _TEXT_FIELDS if isinstance(text := getattr(record, name, None), str)}


def _masked(record: Record, shown: Mapping[str, str]) -> Record:
    return replace(record, **{name: shown[text] for name, text in _texts(record).items()})


def _result(result: ResultRecord, calls: set[int], shown: Mapping[str, str]) -> ResultRecord:
    """Format 1 did not name a rule's check, and knew a fault that belongs to no rule only by its id."""
    is_fault = result.rule_id.startswith(("output.", "stress."))
    findings = tuple(_finding(_masked(finding, shown), calls) for finding in result.findings)
    return replace(result, check=None if is_fault else _UNKNOWN_CHECK, findings=findings)


def _finding(finding: FindingRecord, calls: set[int]) -> FindingRecord:
    place = _STEP.fullmatch(finding.where or "")
    step = int(place[1]) if place and int(place[1]) in calls else None
    return replace(finding, hint=finding.hint or None, path=finding.path or None, step=step)


def _violations(result: ResultRecord) -> int:
    more = _MORE.fullmatch(result.findings[-1].message or "") if result.findings else None
    if more:
        return len(result.findings) - 1 + int(more[1].replace(",", ""))
    return max(len(result.findings), 1)
