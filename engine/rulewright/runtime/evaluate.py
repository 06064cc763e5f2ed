"""Running a rubric's rules on one subject. Every entry point ends here, so all of them agree."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import replace

from rulewright.core import strictjson
from rulewright.core.finding import Abstain, Finding, Note, Reject
from rulewright.core.limits import limit, over_limit
from rulewright.core.rule import OnFail, Rubric, Rule, Severity
from rulewright.core.subject import Subject
from rulewright.core.verdict import Result, Status, Verdict
from rulewright.runtime.build import condition
from rulewright.runtime.targets import Target, targets


def evaluate(rubric: Rubric, subject: Subject, faults: Sequence[Result] = ()) -> Verdict:
    """Decide every rule. `faults` are failures of the output as a whole, such as having been cut off."""
    if unfit := _unfit(subject.text):
        failed = (result_of(rule, "fail", [unfit]) for rule in rubric.rules)
        return Verdict(subject.text, (*faults, *failed), rubric, subject)
    results: dict[str, Result] = {}
    judged = []
    for rule in rubric.order:
        if rule.check.judged:
            judged.append(rule)
        else:
            results[rule.id] = _held_back(rule, rubric, results) or _decide(rule, _applicable(rule, subject))
    if judged:
        _judge(judged, rubric, subject, results, faults)
    subject.drop_views()
    record = subject.judge.record() if subject.judge else None
    return Verdict(subject.text, (*faults, *[results[rule.id] for rule in rubric.rules]), rubric, subject, record)


def undecided(rubric: Rubric, subject: Subject, reason: str) -> Verdict:
    """The verdict when there is no output to check."""
    missing = Result("output.missing", "abstain", "error", (Finding(reason),))
    return Verdict(
        subject.text, (missing, *(_because(rule, "abstain", reason) for rule in rubric.rules)), rubric, subject
    )


def result_of(rule: Rule, status: Status, findings: Iterable[Finding] = ()) -> Result:
    return Result(rule.id, status, rule.severity, tuple(findings), rule.on_fail)


def _because(rule: Rule, status: Status, reason: str, label: str | None = None) -> Result:
    return result_of(rule, status, [Finding(reason, label=label)])


def _unfit(text: str) -> Finding | None:
    most = limit("output_bytes")
    if len(text) > most or (len(text) * 4 > most and len(text.encode(errors="replace")) > most):
        return Finding(over_limit("The output's size in bytes", "output_bytes"), label="too_large")
    if not text.isascii() and not strictjson.is_unicode(text):
        return Finding("The output is not valid Unicode: it holds half of a surrogate pair.", label="encoding")
    return None


def _held_back(rule: Rule, rubric: Rubric, results: dict[str, Result]) -> Result | None:
    needed = rubric.needs.get(rule.id)
    return _behind(rule, [results[id] for id in needed]) if needed else None


def _behind(rule: Rule, earlier: Sequence[Result]) -> Result | None:
    """Skip a rule only where the outcome is a denial anyway. Behind anything softer, a skip could let it through."""
    for result in earlier:
        if result.status == "fail" and result.blocks and result.on_fail == "deny":
            return _because(rule, "skip", f'Not run, because "{result.rule_id}" failed.', "blocked")
        if result.status == "skip" and result.findings[0].label == "blocked":
            return result_of(rule, "skip", result.findings)
    for result in earlier:
        if result.status not in ("pass", "skip"):
            return _because(rule, "abstain", f'Not run, because "{result.rule_id}" did not pass.', "blocked")
    return None


def _applicable(rule: Rule, subject: Subject) -> list[Target] | Result:
    """What the rule applies to, or its result if that is already settled."""
    try:
        if rule.when is not None and not _holds(rule.when, subject):
            return _because(rule, "skip", "Its condition is false.", "when")
        return targets(rule, subject)
    except BaseException as stop:
        return _stopped(rule, stop, [])


def _holds(when: object, subject: Subject) -> bool:
    try:
        answer = condition(when)(subject)
    except Reject as unreadable:
        raise Abstain(f"Its condition cannot be decided. {unreadable.finding.message}") from None
    if not isinstance(answer, bool):
        raise TypeError(f'"when" must give a bool, not {type(answer).__name__}')
    return answer


def _decide(rule: Rule, applicable: list[Target] | Result) -> Result:
    if isinstance(applicable, Result):
        return applicable
    findings: list[Finding] = []
    notes: list[Finding] = []
    stop: BaseException | None = None
    for target in applicable:
        try:
            for finding in rule.check.run(target.subject):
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
    else:
        result = _failed(rule, findings) if findings else _passed(rule.id, rule.severity, rule.on_fail)
    return replace(result, findings=(*result.findings, *dict.fromkeys(notes))) if notes else result


@functools.lru_cache(maxsize=4096)
def _passed(id: str, severity: Severity, on_fail: OnFail) -> Result:
    return Result(id, "pass", severity, (), on_fail)


def _failed(rule: Rule, findings: list[Finding]) -> Result:
    return result_of(rule, "fail", [replace(each, hint=rule.hint) for each in findings] if rule.hint else findings)


def _stopped(rule: Rule, stop: BaseException, findings: list[Finding]) -> Result:
    # Not only Exception: a plugin's sys.exit() and a Rust library's panic are crashes of one rule too.
    if isinstance(stop, KeyboardInterrupt):
        raise stop
    if isinstance(stop, Reject):
        return _failed(rule, [stop.finding])
    if not isinstance(stop, Abstain):
        return _because(rule, "error", f"The check broke: {type(stop).__name__}: {str(stop)[:300]}")
    # What was found is certain, but a person must not be asked to approve a text that was read only in part.
    if findings and rule.on_fail == "deny":
        return _failed(rule, findings)
    return _because(rule, "abstain", str(stop) or "Something that this rule needs is missing.")


def _judge(
    rules: list[Rule], rubric: Rubric, subject: Subject, results: dict[str, Result], faults: Sequence[Result]
) -> None:
    """Put every judged rule to the judge in one call, unless the outcome is settled without it."""
    settled = [each for each in (*faults, *results.values()) if each.blocks and not each.asks_approval]
    applicable = {
        rule.id: _held_back(rule, rubric, results) or _behind(rule, settled) or _applicable(rule, subject)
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
