"""When to try again and which attempt to keep. Pure functions of the attempts so far."""

from collections.abc import Callable, Sequence

from rulewright._core.agent import Budget
from rulewright._core.run import Iteration, StopReason
from rulewright._core.verdict import Verdict


def stop_reason(
    attempts: Sequence[Iteration], budget: Budget, tokens: Callable[[], int], escalates: Callable[[Verdict], bool]
) -> StopReason | None:
    last = attempts[-1]
    if last.passed:
        return "passed"
    if _cannot_be_undone(last):
        return "irreversible"
    if escalates(last.verdict):
        return "judge_escalation"
    if not any(result.blocks for result in last.failures):
        return "undecided"
    if _is_cycle(last, attempts[:-1]):
        return "cycle_rollback"
    if budget.max_tokens is not None and tokens() >= budget.max_tokens:
        return "token_budget"
    return "max_iterations" if len(attempts) >= budget.max_iterations else None


def best(attempts: Sequence[Iteration], reason: StopReason) -> Iteration:
    """A finished attempt over a cut one; then the most error-severity rules passed, the fewest failed, the latest."""
    return attempts[-1] if reason in ("passed", "irreversible") else max(attempts, key=_merit)


def _merit(attempt: Iteration) -> tuple[int, ...]:
    statuses = [result.status for result in attempt.results if result.severity == "error"]
    return not attempt.cut, statuses.count("pass"), -statuses.count("fail"), -len(attempt.failures), attempt.index


def _cannot_be_undone(attempt: Iteration) -> bool:
    """A call that ran broke a rule, so no later attempt could pass, and each could do more harm."""
    on_calls = attempt.verdict.rubric.on_calls
    lasting = {rule.id for rule in on_calls if rule.check.lasting and rule.scope != "results"}
    return any(
        result.blocks and result.rule_id in lasting and any(finding.step is not None for finding in result.findings)
        for result in attempt.failures
    )


def _is_cycle(last: Iteration, earlier: Sequence[Iteration]) -> bool:
    """A repeated draft is a cycle at once. A new draft that fails in just the same way gets one more chance."""
    if not earlier:
        return False
    failures = _measured_failures(last)
    alike = [attempt for attempt in earlier if _measured_failures(attempt) == failures]
    return len(alike) >= 2 or any(_content(attempt) == _content(last) for attempt in alike)


def _measured_failures(attempt: Iteration) -> list[tuple[str | None, ...]]:
    return [
        # A step's number grows from one attempt to the next.
        (result.rule_id, finding.message, finding.path, finding.where if finding.step is None else None)
        for result in attempt.failures
        if result.blocks
        for finding in result.findings
    ]


def _content(attempt: Iteration) -> tuple[str, ...]:
    return attempt.output, *(artifact.sha256 for artifact in attempt.verdict.subject.artifacts)
