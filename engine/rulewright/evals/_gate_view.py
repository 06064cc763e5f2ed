"""What a gate did with each call of a log, and what it would have done with those that nothing stopped."""

from rulewright._core.finding import UNDECIDED, Note
from rulewright._core.history import was_denied
from rulewright._core.result import Ruling
from rulewright._core.trace import Step
from rulewright._core.verdict import Verdict
from rulewright.evals._results import Gating


def rulings(verdict: Verdict) -> dict[int, Ruling]:
    """By step, the calls that a blocking rule denies or holds. A rule on a result stops no call."""
    on_calls = {rule.id for rule in verdict.rubric.on_calls if rule.scope != "results"}
    found: dict[int, Ruling] = {}
    for result in verdict.results:
        if not result.blocks or result.rule_id not in on_calls:
            continue
        for finding in result.findings:
            is_note = isinstance(finding, Note)
            if finding.step is None or (is_note and finding.label != UNDECIDED):
                continue
            if result.asks_approval and not is_note:
                found.setdefault(finding.step, "approval")
            else:
                found[finding.step] = "deny"
    return found


def gating(step: Step, ruling: Ruling | None) -> Gating | None:
    if step.kind != "tool":
        return None
    if was_denied(step):
        return "held" if ruling == "approval" else "denied"
    if ruling == "deny":
        return "would_deny"
    if step.approved:
        return "approved"
    return "would_hold" if ruling == "approval" else None
