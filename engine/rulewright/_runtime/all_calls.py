"""Deciding the rules about calls for a whole trace: each call given what came before it, and then their sum."""

from collections import defaultdict
from dataclasses import replace

from rulewright._core.finding import UNDECIDED, Finding, Note
from rulewright._core.history import Call, was_denied
from rulewright._core.result import Result
from rulewright._core.rule import Rubric, Rule
from rulewright._core.subject import Subject
from rulewright._core.trace import Focus, Step, Trace
from rulewright._runtime.one_call import call_subject, decide_call, decide_result, is_guarded, rules_for
from rulewright._runtime.rule_runner import ONLY_TEXT, Results, abstained, passed, skipped, unless_condition
from rulewright.traces._lost_answers import HistoryOfCalls

_WORST_FIRST = ("fail", "error", "abstain", "pass", "skip")


def decide_calls(rubric: Rubric, subject: Subject, trace: Trace) -> tuple[Results, tuple[int, ...]]:
    """The result of each rule about calls, and the steps of the calls that no blocking rule guards."""
    history = HistoryOfCalls(trace.steps, trace.gaps)
    seen: dict[str, list[Result]] = defaultdict(list)
    unguarded = []
    nameless = None
    for place in history.calls():
        step = trace.steps[place]
        if trace.focus and (place < trace.focus.calls or was_denied(step)):
            continue
        if not step.name and nameless is None:
            nameless = place
        call = Call(history, place, step, trace.focus.attempt if trace.focus else 0)
        on_call = _in_focus(rules_for(rubric, step.name), step, place, trace.focus)
        on_result = _in_focus(rules_for(rubric, step.name, results=True), step, place, trace.focus)
        results = _decide(on_call, on_result, rubric, subject, call)
        if not is_guarded(on_call, results, step.name):
            unguarded.append(place)
        for id, result in results.items():
            seen[id].append(result)
    merged = {rule.id: _summed(rule, seen[rule.id], subject, nameless) for rule in rubric.on_calls}
    return merged, tuple(unguarded)


def without_trace(rule: Rule, subject: Subject) -> Result:
    """The result of a rule about calls where there is only a text."""
    if rule.check.about_calls:
        why = "There is no trace. Pass one with trace=, or record the agent with @trace."
        return unless_condition(rule, subject) or abstained(rule, why)
    return skipped(rule, "no_calls", ONLY_TEXT)


def placed(result: Result, call: Call, where: str | None = None) -> Result:
    """`result` with each finding tied to its call."""
    if result.status == "skip" or not result.findings:
        return result
    findings = [replace(each, step=call.place, call_id=call.step.call_id, where=where) for each in result.findings]
    return replace(result, findings=tuple(findings))


def worst(results: list[Result]) -> Result:
    """One rule's results as one. Why a call was undecided stays in view beside another's failure, as a note."""
    chosen = min(results, key=lambda result: _WORST_FIRST.index(result.status))
    if chosen.status == "skip":
        return min(results, key=lambda result: result.reason == "condition")
    findings = [finding for result in results if result.status == chosen.status for finding in result.findings]
    for result in results:
        if result.status != chosen.status and result.status in ("error", "abstain"):
            findings += [_undecided(each) for each in result.findings]
    return replace(chosen, findings=tuple(findings))


def _undecided(why: Finding) -> Note:
    message = f"Undecided at {why.where or 'the end'}: {why.message}"
    return Note(message, label=UNDECIDED, step=why.step, call_id=why.call_id)


def _decide(on_call: list[Rule], on_result: list[Rule], rubric: Rubric, around: Subject, call: Call) -> Results:
    if not call.step.answered or was_denied(call.step):
        on_result = []
    if not on_call and not on_result:
        return {}
    subject = call_subject(around, call)
    results = {}
    for id, result in decide_call(on_call, rubric, subject).items():
        results[id] = placed(result, call, f"step {call.place}")
    if on_result:
        for id, result in decide_result(on_result, rubric, subject).items():
            results[id] = placed(result, call, f"the result of step {call.place}")
    subject.drop_views()
    return results


def _in_focus(rules: list[Rule], step: Step, place: int, focus: Focus | None) -> list[Rule]:
    """While a reply is drafted, an approval stands, and an earlier attempt counts only for what cannot be undone."""
    if focus is None:
        return rules
    if step.approved:
        rules = [rule for rule in rules if rule.on_fail != "approval"]
    if place < focus.attempt:
        rules = [rule for rule in rules if rule.check.lasting and rule.scope != "results"]
    return rules


def _summed(rule: Rule, results: list[Result], subject: Subject, nameless: int | None) -> Result:
    count = sum(result.status != "skip" for result in results)
    if nameless is not None and rule.watched_tools:
        why = f"The log has a result at step {nameless}, but not the call that it answers."
        results = [*results, abstained(rule, why)]
    if results:
        return replace(worst(results), calls=count)
    # A named condition asks what was given, which can be answered without a call.
    is_named = isinstance(rule.when, str) and rule.when.strip().startswith("has_")
    result = (unless_condition(rule, subject) if is_named else None) or passed(rule)
    return replace(result, calls=0)
