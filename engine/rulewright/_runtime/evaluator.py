"""From a rubric and a subject to a verdict. Only `Checker` calls this, so every way in agrees."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from rulewright._core.result import Result
from rulewright._core.rule import Rubric, Rule
from rulewright._core.subject import Subject
from rulewright._core.verdict import Verdict
from rulewright._runtime.rule_runner import Results, decide_all, result_of, skipped, unfit

if TYPE_CHECKING:
    from rulewright._core.facts import FactUsed

NO_OUTPUT = "output.missing"


def evaluate(rubric: Rubric, subject: Subject, faults: Sequence[Result] = ()) -> Verdict:
    """Decide every rule. `faults` are failures of the output as a whole, such as having been cut off."""
    results: Results = {}
    unguarded: tuple[int, ...] = ()
    if subject.about in ("reply", "action") and (too_odd := unfit(subject.text)):
        results = {rule.id: result_of(rule, "fail", [too_odd]) for rule in rubric.rules}
    elif subject.about == "reply" and not rubric.on_calls and (subject.trace is None or not subject.trace.gaps):
        decide_all(rubric.at_end, rubric, subject, results, faults)
    else:
        from rulewright._runtime.with_calls import decide_with_calls

        faults, unguarded = decide_with_calls(rubric, subject, results, faults)
    ordered = [results.get(rule.id) or _not_applicable(rule) for rule in rubric.rules]
    return conclude(rubric, subject, (*faults, *ordered), unguarded)


def conclude(rubric: Rubric, subject: Subject, results: Sequence[Result], unguarded: tuple[int, ...] = ()) -> Verdict:
    """The one exit: whichever check wrote a finding, it is masked here."""
    shown = _masked(results, rubric, subject)
    subject.drop_views()
    record = subject.judge.record() if subject.judge else None
    facts = partial(_masked_facts, results, rubric, subject) if subject.facts else tuple
    return Verdict(subject.text, shown, rubric, subject, record, unguarded, facts)


def _masked(results: Sequence[Result], rubric: Rubric, subject: Subject) -> tuple[Result, ...]:
    for result in results:
        if result.findings and result.status != "skip":
            from rulewright._runtime.exit_mask import mask_results

            return mask_results(results, rubric, subject)
    return tuple(results)


def _masked_facts(results: Sequence[Result], rubric: Rubric, subject: Subject) -> "tuple[FactUsed, ...]":
    from rulewright._runtime.exit_mask import mask_facts

    return mask_facts(results, rubric, subject)


def _not_applicable(rule: Rule) -> Result:
    return skipped(rule, "not_applicable", "It does not apply here.")
