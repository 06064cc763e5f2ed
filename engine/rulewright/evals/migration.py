"""Reading results of format 1 as the present format."""

import re

from msgspec.structs import replace

from rulewright.core.result import FindingRecord, ResultRecord
from rulewright.evals.results import VERSION, TraceResult
from rulewright.evals.trace_mask import stored_id

_UNKNOWN_CHECK = "unknown"
_STEP = re.compile(r"step (\d+)")
_MORE = re.compile(r"And ([\d,]+) more\.")


def from_format_1(row: TraceResult) -> TraceResult:
    """The outcome stays as it was recorded. Format 1 named neither a rule's check nor the reason for a skip."""
    calls = {index for index, step in enumerate(row.trace.steps) if step.kind == "tool"}
    return replace(
        row,
        format_version=VERSION,
        migrated_from=1,
        id=row.id and stored_id(row.id),
        results=tuple(_result(result, calls) for result in row.results),
        violations={result.rule_id: _violations(result) for result in row.results if result.status == "fail"},
    )


def _result(result: ResultRecord, calls: set[int]) -> ResultRecord:
    is_fault = result.rule_id.startswith(("output.", "stress."))
    findings = tuple(_finding(finding, calls) for finding in result.findings)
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
