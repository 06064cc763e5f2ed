"""Deciding rules on one subject, so that nothing which goes wrong inside a check becomes a pass."""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from rulewright._core import strictjson
from rulewright._core.finding import UNDECIDED, Abstain, Finding, MissingLookup, Note, Reject
from rulewright._core.limits import limit, over_limit
from rulewright._core.masking import excerpt
from rulewright._core.result import Result, SkipReason, Status
from rulewright._core.rule import OnFail, Rubric, Rule, Severity
from rulewright._core.subject import Subject
from rulewright._runtime.build import condition
from rulewright._runtime.targets import Target, earlier_turns, lone_reply, parts_of_turn, targets, targets_within

Results = dict[str, Result]
Select = Callable[[Rule, Subject], list[Target]]

_LACKING = {
    "has_source": "There is no source to compare with: give one as the context, or a trace with tool results.",
    "has_input": "There is no input: give what the agent was asked.",
    "has_context": "There is no context: give the facts that the rules need.",
    "has_tool_timings": "The trace has no timings of tool calls.",
}
ONLY_TEXT = "Only a text was given, and the rule is about tool calls: give the conversation or the call."


def decide_all(
    rules: Iterable[Rule],
    rubric: Rubric,
    subject: Subject,
    results: Results,
    faults: Sequence[Result] = (),
    select: Select = targets,
) -> None:
    """Add the result of each rule to `results`. Judged rules come last, in one call of the judge."""
    judged = []
    lone = lone_reply(subject) if select is targets else None
    for rule in rules:
        if rule.check.judged:
            judged.append(rule)
        elif rule.id in rubric.needs and (held := _held_back(rule, rubric, results)):
            results[rule.id] = held
        elif lone and rule.is_plain:
            results[rule.id] = _decide(rule, lone)
        else:
            results[rule.id] = _decide(rule, _applicable(rule, subject, select))
    if judged:
        _judge(judged, rubric, subject, results, faults, select)


def result_of(rule: Rule, status: Status, findings: Iterable[Finding] = ()) -> Result:
    return Result(rule.id, status, rule.severity, tuple(findings), rule.on_fail, rule.check.kind)


def abstained(rule: Rule, why: str) -> Result:
    return result_of(rule, "abstain", [Finding(why)])


def skipped(rule: Rule, reason: SkipReason, why: str, label: str | None = None) -> Result:
    return _plain(rule.id, "skip", rule.severity, rule.on_fail, rule.check.kind, reason, why, label)


def passed(rule: Rule) -> Result:
    return _plain(rule.id, "pass", rule.severity, rule.on_fail, rule.check.kind)


def fault(id: str, status: Status, finding: Finding) -> Result:
    """A blocking result that belongs to no rule, such as that the output was cut off."""
    return Result(id, status, "error", (finding,))


def unfit(text: str) -> Finding | None:
    """Why no rule can read this text, if so."""
    most = limit("output_bytes")
    if len(text) > most or (len(text) * 4 > most and len(text.encode(errors="replace")) > most):
        return Finding(over_limit("The output's size in bytes", "output_bytes"), label="too_large")
    if not text.isascii() and not strictjson.is_unicode(text):
        return Finding("The output is not valid Unicode: it holds half of a surrogate pair.", label="encoding")
    return None


def unless_condition(rule: Rule, subject: Subject) -> Result | None:
    """The rule's result if its condition is false, or cannot be decided. None if the rule applies."""
    try:
        return None if rule.when is None or _holds(rule, subject) else _skip_for_condition(rule, subject)
    except BaseException as stop:
        return _stopped(rule, stop, [])


@functools.lru_cache(maxsize=4096)
def _plain(
    id: str,
    status: Status,
    severity: Severity,
    on_fail: OnFail,
    kind: str,
    reason: SkipReason | None = None,
    why: str | None = None,
    label: str | None = None,
) -> Result:
    """Most results are the same every time, and building a frozen record is slow."""
    findings = (Finding(why, label=label),) if why else ()
    return Result(id, status, severity, findings, on_fail, kind, reason)


def _held_back(rule: Rule, rubric: Rubric, results: Mapping[str, Result]) -> Result | None:
    unmet = [results[id] for id in rubric.needs.get(rule.id, ()) if id in results and results[id].status != "pass"]
    return _behind(rule, unmet) if unmet else None


def _behind(rule: Rule, earlier: Sequence[Result]) -> Result | None:
    """Skip a rule only where the outcome is a denial anyway. Behind anything softer, a skip could let it through."""
    for result in earlier:
        if result.status == "fail" and result.blocks and result.on_fail == "deny":
            return skipped(rule, "blocked", f'Not run, because "{result.rule_id}" failed.', "blocked")
        if result.reason == "blocked":
            return skipped(rule, "blocked", result.findings[0].message, "blocked")
    for result in earlier:
        if result.status not in ("pass", "skip"):
            why = Finding(f'Not run, because "{result.rule_id}" did not pass.', label="blocked")
            return result_of(rule, "abstain", [why])
    return None


def _applicable(rule: Rule, subject: Subject, select: Select) -> list[Target] | Result:
    """What the rule applies to, or its result if that is already settled."""
    try:
        if rule.within is not None:
            return _applicable_within(rule, select(rule, subject))
        if rule.when is not None and (settled := unless_condition(rule, subject)):
            earlier = _turns_that_apply(rule, subject) if settled.reason == "condition" else []
            return earlier or settled
        return select(rule, subject)
    except BaseException as stop:
        return _stopped(rule, stop, [])


def _turns_that_apply(rule: Rule, subject: Subject) -> list[Target]:
    """A condition on the words may be false of the last reply and true of an earlier one."""
    turns = (turn for turn in earlier_turns(rule, subject) if unless_condition(rule, turn.subject) is None)
    return [part for turn in turns for part in parts_of_turn(rule, turn)]


def _applicable_within(rule: Rule, mounts: list[Target]) -> list[Target] | Result:
    """A mounted rule's condition is asked of each part that its pack is mounted on."""
    found: list[Target] = []
    settled = None
    for mount in mounts:
        settled = unless_condition(rule, mount.subject)
        if settled is None:
            found += targets_within(rule, mount)
        elif settled.status != "skip":
            return settled
    return found or settled or []


def _holds(rule: Rule, subject: Subject) -> bool:
    try:
        answer = condition(rule)(subject)
    except MissingLookup:
        raise
    except Reject as unreadable:
        raise Abstain(f"Its condition cannot be decided. {unreadable.finding.message}") from None
    if not isinstance(answer, bool):
        raise TypeError(f'"when" must give a bool, not {type(answer).__name__}')
    return answer


def _skip_for_condition(rule: Rule, subject: Subject) -> Result:
    name = rule.when.strip() if isinstance(rule.when, str) else ""
    if name in _LACKING:
        return skipped(rule, "no_evidence", _LACKING[name], "when")
    if name == "has_tool_calls" and subject.trace is None:
        return skipped(rule, "no_calls", ONLY_TEXT, "when")
    return skipped(rule, "condition", "Its condition is false.", "when")


def _decide(rule: Rule, applicable: list[Target] | Result) -> Result:
    if isinstance(applicable, Result):
        return applicable
    findings: list[Finding] = []
    notes: list[Finding] = []
    stop: BaseException | None = None
    for target in applicable:
        try:
            found = rule.check.run(target.subject)
            for finding in found if rule.message is None else _reworded(found, rule, target.subject):
                if not isinstance(finding, Finding):
                    raise TypeError(f"a check must yield Findings, not {type(finding).__name__}")
                (notes if isinstance(finding, Note) else findings).append(target.place(finding))
            if target.gaps:
                raise Abstain(" ".join(target.gaps))
        except Reject as unreadable:
            findings.append(target.place(unreadable.finding))
        except Abstain as missing:
            stop = missing
        except BaseException as crash:
            return _stopped(rule, crash, findings)
    if stop:
        result = _stopped(rule, stop, findings)
    elif findings:
        result = _failed(rule, findings)
    else:
        result = passed(rule)
    return replace(result, findings=(*result.findings, *dict.fromkeys(notes))) if notes else result


def _reworded(findings: Iterable[Finding], rule: Rule, subject: Subject) -> Iterator[Finding]:
    """What the check found, in the rule's `message`. Input that it could not read raises, and keeps its own words."""
    from rulewright.checks._expressions.scopes import template_of

    render = functools.cache(lambda: template_of(rule).render(subject))
    for finding in findings:
        if type(finding) is Finding and (message := render()):
            yield replace(finding, message=message)
        else:
            yield finding


def _failed(rule: Rule, findings: list[Finding]) -> Result:
    if rule.hint:  # No advice on the rule helps before the look-up is made.
        findings = [each if each.label == "lookup" else replace(each, hint=rule.hint) for each in findings]
    return result_of(rule, "fail", findings)


def _stopped(rule: Rule, stop: BaseException, findings: list[Finding]) -> Result:
    # Not only Exception: a plugin's sys.exit() and a Rust library's panic are crashes of one rule too.
    if isinstance(stop, KeyboardInterrupt):
        raise stop
    if isinstance(stop, Reject):
        return _failed(rule, [stop.finding])
    if not isinstance(stop, Abstain):
        return result_of(rule, "error", [Finding(f"The check broke: {type(stop).__name__}: {excerpt(str(stop), 300)}")])
    why = str(stop) or "Something that this rule needs is missing."
    # What was found is certain, but a person must not be asked to approve a text that was read only in part.
    if findings and rule.on_fail == "deny":
        failed = _failed(rule, findings)
        return replace(failed, findings=(*failed.findings, Note(f"Undecided in part: {why}", label=UNDECIDED)))
    return abstained(rule, why)


def _judge(
    rules: list[Rule], rubric: Rubric, subject: Subject, results: Results, faults: Sequence[Result], select: Select
) -> None:
    """Put every judged rule to the judge in one call, unless the outcome is settled without it."""
    settled = [each for each in (*faults, *results.values()) if each.blocks and not each.asks_approval]
    applicable = {
        rule.id: _held_back(rule, rubric, results) or _behind(rule, settled) or _applicable(rule, subject, select)
        for rule in rules
    }
    questions = [
        (rule, target.subject) for rule in rules if isinstance(found := applicable[rule.id], list) for target in found
    ]
    try:
        if questions and subject.judge:
            subject.judge.ask(questions)
    except BaseException as stop:
        applicable |= {rule.id: _stopped(rule, stop, []) for rule, _ in questions}
    results |= {rule.id: _decide(rule, applicable[rule.id]) for rule in rules}
