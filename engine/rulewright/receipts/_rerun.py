"""Running a receipt's deterministic rules again, and comparing the results."""

from collections import Counter
from collections.abc import Iterator

from rulewright._core.result import ResultRecord
from rulewright._core.rule import Rubric, Rule
from rulewright._core.values import counted
from rulewright._core.verdict import Verdict
from rulewright._runtime.build import FunctionCheck
from rulewright.receipts._record import Receipt


def rule_differences(receipt: Receipt, rubric: Rubric) -> Iterator[str]:
    """A receipt can lie by leaving a rule out or softening it, even one that cannot be run again."""
    recorded = _by_rule(receipt)
    for rule in rubric.rules:
        if (result := recorded.pop(rule.id, None)) is None:
            yield f"{rule.id}: the receipt leaves this rule out."
            continue
        for name, true in (("check", rule.check.kind), ("severity", rule.severity), ("on_fail", rule.on_fail)):
            if getattr(result, name) != true:
                yield f'{rule.id}: its {name} is "{true}", and the receipt says "{getattr(result, name)}".'
    yield from (f"{id}: {rubric.name} has no such rule." for id in recorded)


def not_replayable(receipt: Receipt, rubric: Rubric) -> dict[str, str]:
    """The ids of the results that cannot be had again, with the reasons."""
    recorded = _by_rule(receipt)
    cut = _was_cut(receipt, rubric)
    reasons: dict[str, str] = {}
    for rule in rubric.order:
        if receipt.digests.output is None:
            reasons[rule.id] = "there was no output"
        elif reason := _not_deterministic(rule):
            reasons[rule.id] = reason
        elif cut and recorded[rule.id].status == "skip":
            reasons[rule.id] = "the stream was cut before it was decided"
        elif behind := [id for id in rubric.needs.get(rule.id, ()) if id in reasons]:
            reasons[rule.id] = f'it builds on "{behind[0]}"'
    faults = {each.rule_id: "it is about how the output arrived" for each in receipt.results if each.check is None}
    return faults | reasons


def result_differences(receipt: Receipt, rubric: Rubric, verdict: Verdict) -> Iterator[str]:
    """How `verdict`, of the rules that can be run again, differs from what the receipt says."""
    recorded = _by_rule(receipt)
    cut = _was_cut(receipt, rubric)
    faults = {each.rule_id for each in receipt.results if each.check is None}
    for result in verdict.results:
        if result.check is None:
            if receipt.passed and result.rule_id not in faults:
                yield f"{result.rule_id}: {result.findings[0].message} The receipt leaves that out."
            continue
        then = recorded[result.rule_id]
        if then.status != result.status:
            reason = f" {result.findings[0].message}" if result.status in ("abstain", "error") else ""
            yield f'{result.rule_id}: the receipt says "{then.status}", and the replay gives "{result.status}".{reason}'
        elif receipt.format_version > 1 and then.reason != result.reason:
            yield f'{result.rule_id}: it was skipped for "{result.reason}", and the receipt says "{then.reason}".'
        elif not cut and (said := _marks(then)) != (found := _marks(result.record(content=False))):
            # A cut stream records only its first findings.
            counts = f"{counted(said.total(), 'finding')} in the receipt, {found.total():,} in the replay"
            yield f"{result.rule_id}: the labels or spans of the findings differ ({counts})."


def _not_deterministic(rule: Rule) -> str | None:
    check = rule.check
    if check.judged:
        return "a judge decides it"
    if isinstance(check, FunctionCheck) or callable(rule.when):
        return "it is a Python function" if isinstance(check, FunctionCheck) else "its condition is a Python function"
    # Loading the model could use the network, and its scores vary with the hardware.
    if check.kind == "grounding.entailment" or check.parameters().get("nli") is True:
        return "an NLI model decides it"
    return None


def _was_cut(receipt: Receipt, rubric: Rubric) -> bool:
    """A cut stream skips rules that nothing holds back. A receipt that passed cannot plead that, to hide a failure."""
    recorded = _by_rule(receipt)
    return receipt.outcome == "fail" and any(
        recorded[rule.id].status == "skip"
        and not rule.check.judged
        and all(finding.label != "when" for finding in recorded[rule.id].findings)
        and all(recorded[id].status == "pass" for id in rubric.needs.get(rule.id, ()))
        for rule in rubric.rules
    )


def _by_rule(receipt: Receipt) -> dict[str, ResultRecord]:
    return {each.rule_id: each for each in receipt.results if each.check is not None}


def _marks(result: ResultRecord) -> Counter[tuple[object, ...]]:
    return Counter((each.label, each.span) for each in result.findings)
