"""Taking waived findings out of a trace's results, without letting through anything that they stood in front of."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

from msgspec import structs

from rulewright._core.finding import UNDECIDED
from rulewright._core.masking import masked_text
from rulewright._core.result import FindingRecord, ResultRecord, outcome_of
from rulewright._core.rule import Rubric
from rulewright._core.trace import Trace
from rulewright._core.verdict import Verdict
from rulewright.evals._results import TraceResult, WaivedFinding
from rulewright.evals._rows import RowMaker
from rulewright.evals._waivers import Waiver


def waived_row(
    verdict: Verdict, trace: Trace, waivers: Mapping[str, Waiver], rows: RowMaker, decide: Callable[[Rubric], Verdict]
) -> TraceResult:
    """The row of a trace. Once all of a rule's findings are waived, `decide` runs the rules that it held back."""
    rubric = verdict.rubric
    first = row = rows.row(trace.id, verdict, trace)
    if not any(id in waivers for ids in row.finding_ids.values() for id in ids):
        return row
    cleared: set[str] = set()
    while _holds_back(rubric, newly := _wholly_waived(row, waivers) - cleared):
        cleared |= newly
        again = {result.rule_id: result for result in decide(_without(rubric, cleared)).results}
        verdict = replace(verdict, results=tuple(again.get(each.rule_id, each) for each in verdict.results))
        row = rows.row(trace.id, verdict, trace)
    return _applied(_gated_as(first, row), verdict, trace, waivers)


def _wholly_waived(row: TraceResult, waivers: Mapping[str, Waiver]) -> set[str]:
    return {rule for rule, ids in row.finding_ids.items() if sum(id in waivers for id in ids) == row.violations[rule]}


def _holds_back(rubric: Rubric, failed: set[str]) -> bool:
    return any(failed if rule.check.judged else failed & set(rubric.needs.get(rule.id, ())) for rule in rubric.rules)


def _without(rubric: Rubric, ids: Collection[str]) -> Rubric:
    rules = tuple(rule for rule in rubric.rules if rule.id not in ids)
    return replace(rubric, rules=rules, order=tuple(rule for rule in rubric.order if rule.id not in ids))


def _gated_as(first: TraceResult, row: TraceResult) -> TraceResult:
    """A live gate knows no waiver, so what it would do with each call is what it was before any was applied."""
    both = zip(row.trace.steps, first.trace.steps, strict=True)
    steps = tuple(structs.replace(step, gate=before.gate) for step, before in both)
    return structs.replace(row, trace=structs.replace(row.trace, steps=steps))


def _applied(row: TraceResult, verdict: Verdict, trace: Trace, waivers: Mapping[str, Waiver]) -> TraceResult:
    waived = []
    results = []
    violations = {}
    finding_ids = {}
    for record, result in zip(row.results, verdict.results, strict=True):
        rule = record.rule_id
        ids = row.finding_ids.get(rule, ())
        taken = {index: waivers[id] for index, id in enumerate(ids) if id in waivers}
        waived += [_waived(record, index, waiver) for index, waiver in taken.items()]
        left = tuple(finding for index, finding in enumerate(record.findings) if index not in taken)
        if record.status != "fail":
            results.append(record)
        elif len(taken) < row.violations[rule]:
            results.append(structs.replace(record, findings=left))
            violations[rule] = row.violations[rule] - len(taken)
            finding_ids[rule] = tuple(id for id in ids if id not in waivers)
        else:
            # A violation was certain where the lack of one is not.
            left += tuple(
                FindingRecord(message=masked_text(gap.reason), hint=None, path=None) for gap in trace.gaps[:1]
            )
            is_open = bool(trace.gaps) or any(finding.label == UNDECIDED for finding in result.findings)
            results.append(structs.replace(record, status="abstain" if is_open else "pass", findings=left))
    outcome = outcome_of(results)
    return structs.replace(
        row,
        passed=outcome == "pass",
        status=outcome,
        results=tuple(results),
        violations=violations,
        finding_ids=finding_ids,
        waived=tuple(waived),
    )


def _waived(record: ResultRecord, index: int, waiver: Waiver) -> WaivedFinding:
    return WaivedFinding(
        id=waiver.finding,
        rule_id=record.rule_id,
        finding=record.findings[index],
        reason=masked_text(waiver.reason),
        expires=waiver.expires,
    )
