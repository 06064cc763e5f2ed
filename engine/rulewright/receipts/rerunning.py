"""Running a receipt's deterministic rules again, and comparing the results."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import msgspec

from rulewright.core.rule import Rubric, Rule
from rulewright.core.subject import Subject
from rulewright.core.values import counted
from rulewright.receipts.making import faults_of_trace, results_of
from rulewright.receipts.record import Receipt, ResultRecord
from rulewright.runtime.build import FunctionCheck
from rulewright.runtime.evaluate import evaluate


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
    recorded, cut = _by_rule(receipt), _was_cut(receipt, rubric)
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


def result_differences(receipt: Receipt, rubric: Rubric, rules: tuple[Rule, ...], subject: Subject) -> Iterator[str]:
    ids = {rule.id for rule in rules}
    narrowed = replace(rubric, rules=rules, order=tuple(rule for rule in rubric.order if rule.id in ids))
    recorded, cut = _by_rule(receipt), _was_cut(receipt, rubric)
    if receipt.kind == "trace" and subject.trace and receipt.passed and faults_of_trace(subject.trace, rubric):
        yield "output.missing: the trace has no final reply, and the receipt leaves that out."
    verdict = evaluate(narrowed, subject)
    for again, result in zip(results_of(verdict), verdict.results, strict=True):
        then = recorded[result.rule_id]
        if then.status != result.status:
            reason = f" {result.findings[0].message}" if result.status in ("abstain", "error") else ""
            yield f'{result.rule_id}: the receipt says "{then.status}", and the replay gives "{result.status}".{reason}'
            continue
        said, found = _marks(msgspec.to_builtins(then.findings)), _marks(again["findings"])
        if said != found and not cut:  # A cut stream records only its first findings.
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


def _marks(findings: list[Mapping[str, Any]]) -> Counter[str]:
    return Counter(repr((each["label"], each["span"])) for each in findings)
