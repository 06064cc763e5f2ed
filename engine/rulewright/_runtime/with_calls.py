"""Deciding a rubric where tool calls come into it: on a call, a result, an action or a trace."""

from collections.abc import Sequence
from dataclasses import replace

from rulewright._core.finding import Finding
from rulewright._core.history import Call
from rulewright._core.result import Result
from rulewright._core.rule import Rubric, Rule
from rulewright._core.subject import Subject
from rulewright._core.trace import Evidence, Trace
from rulewright._runtime import all_calls, one_call
from rulewright._runtime.rule_runner import Results, abstained, decide_all, fault

UNGUARDED = "call.unguarded"


def decide_with_calls(
    rubric: Rubric, subject: Subject, results: Results, faults: Sequence[Result]
) -> tuple[Sequence[Result], tuple[int, ...]]:
    """Add each rule's result to `results`. Returns all the faults, and the steps of the calls that no rule guards."""
    if subject.about in ("call", "result"):
        return (*faults, *_decide_live(rubric, subject, results)), ()
    if subject.about == "action":
        _decide_action(rubric, subject, results, faults)
    elif subject.trace is not None:
        return faults, _decide_trace(rubric, subject, subject.trace, results, faults)
    else:
        for rule in rubric.on_calls:
            results[rule.id] = all_calls.without_trace(rule, subject)
        decide_all(rubric.at_end, rubric, subject, results, faults)
    return faults, ()


def _decide_trace(
    rubric: Rubric, subject: Subject, trace: Trace, results: Results, faults: Sequence[Result]
) -> tuple[int, ...]:
    by_call: Results = {}
    unguarded: tuple[int, ...] = ()
    if rubric.on_calls:
        by_call, unguarded = all_calls.decide_calls(rubric, subject, trace)
    results |= by_call
    decide_all(rubric.at_end, rubric, subject, results, faults)
    for id, result in by_call.items():
        if results[id] is not result:  # A count has a maximum for each call, and a minimum for the end.
            results[id] = replace(all_calls.worst([result, results[id]]), calls=result.calls)
    if trace.gaps:
        results |= {rule.id: _despite_gaps(rule, results[rule.id], trace) for rule in rubric.rules}
    return unguarded


def _despite_gaps(rule: Rule, result: Result, trace: Trace) -> Result:
    """Beside a part that was not read, only a violation that was seen is certain."""
    read: tuple[Evidence, ...] = rule.check.evidence_read
    if rule.scope == "results":
        read = ("calls", "results")
    elif rule.tool is not None:
        read = ("calls",)
    # Calls before the focus are not judged, so it does not matter that some of them are unseen.
    start = trace.focus.calls if trace.focus and not rule.decides_at_end else 0
    gap = next((gap for gap in trace.gaps if gap.step >= start and not gap.hides.isdisjoint(read)), None)
    was_seen = rule.check.forbids or any(finding.step is not None for finding in result.findings)
    if gap is None or result.reason == "blocked" or (result.status == "fail" and was_seen):
        return result
    if result.reason == "no_evidence" and rule.severity != "error":
        return result
    return replace(abstained(rule, gap.reason), calls=result.calls)


def _decide_action(rubric: Rubric, subject: Subject, results: Results, faults: Sequence[Result]) -> None:
    """At a gate, plain rules read the action, and rules about calls decide as they do for that call."""
    if subject.call is None:
        why = "The rule is about tool calls, and a bare action names no tool. Use @gated or Checker.call."
        for rule in rubric.rules:
            if rule.about_calls and rule.scope != "results":
                results[rule.id] = _without_call(rule, subject, why)
    elif rubric.on_calls:  # Only these need the history to be read.
        about_call = one_call.call_subject(subject, subject.call)
        results |= _on_call(rubric, about_call, subject.call)
        subject.facts += about_call.facts
    decide_all([rule for rule in rubric.at_end if not rule.about_calls], rubric, subject, results, faults)


def _without_call(rule: Rule, subject: Subject, why: str) -> Result:
    result = all_calls.without_trace(rule, subject)
    # A condition on the context may switch the rule off. The mere lack of a call may not.
    return result if result.reason in ("condition", "no_evidence") else abstained(rule, why)


def _decide_live(rubric: Rubric, subject: Subject, results: Results) -> list[Result]:
    """Decide one call or its result, and return the faults that deny it whatever the rules say."""
    call = subject.call
    assert call is not None
    tool = call.step.name
    if subject.about == "result":
        rules = one_call.rules_for(rubric, tool, results=True)
        found = one_call.decide_result(rules, rubric, subject)
        results |= {id: all_calls.placed(result, call) for id, result in found.items()}
        return []
    results |= _on_call(rubric, subject, call)
    if any(result.status == "fail" and result.blocks and not result.asks_approval for result in results.values()):
        return []
    if not isinstance(call.step.arguments, dict):
        return [all_calls.placed(fault("call.arguments", "fail", one_call.not_an_object(call.step)), call)]
    if one_call.is_guarded(one_call.rules_for(rubric, tool), results, tool):
        return []
    hint = f'To let it run, list it in a trajectory.allowed_tools rule, or give a rule "tool: {tool}".'
    finding = Finding(f"No blocking rule that names {tool} applied, such as trajectory.allowed_tools.", hint)
    return [all_calls.placed(fault(UNGUARDED, "abstain", finding), call)]


def _on_call(rubric: Rubric, subject: Subject, call: Call) -> Results:
    found = one_call.decide_call(one_call.rules_for(rubric, call.step.name), rubric, subject)
    return {id: all_calls.placed(result, call) for id, result in found.items()}
