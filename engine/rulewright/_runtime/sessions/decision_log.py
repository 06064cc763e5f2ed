"""A session's decisions as log lines, and as OpenTelemetry spans. Neither holds the arguments."""

import functools
import sys
from collections.abc import Callable
from typing import Any

from rulewright._core.errors import import_extra
from rulewright._core.masking import masked_text
from rulewright._core.verdict import Verdict
from rulewright._runtime.decision import Decision


def log_decision(decision: Decision) -> None:
    """What shadow mode would have stopped is a warning, since nothing else shows it."""
    was_waved_through = decision.shadow and decision.decision != "allow"
    if log := _writer(is_warning=was_waved_through):
        verb = "hold" if decision.decision == "approval" else decision.decision
        ruling = f"would {verb}" if was_waved_through else verb
        reasons = " ".join(" ".join(decision.verdict.details()).split())
        line = f"{ruling} {decision.tool!r} session={decision.session!r} call={decision.call_id!r} {reasons}"
        log("%s", line.rstrip())


def log_verdict(session: str | None, mode: str, what: str, verdict: Verdict) -> None:
    if not verdict.passed and (log := _writer(is_warning=mode == "shadow")):
        reasons = " ".join(" ".join(verdict.details()).split())
        log("%s %s session=%r %s", verdict.outcome, what, session, reasons)


def _writer(*, is_warning: bool) -> Callable[..., None] | None:
    """None if nobody would see the line, as in a process that has not even loaded `logging`."""
    if not is_warning and "logging" not in sys.modules:
        return None
    import logging

    level = logging.WARNING if is_warning else logging.INFO
    logger = _logger()
    return functools.partial(logger.log, level) if logger.isEnabledFor(level) else None


@functools.cache
def _logger() -> Any:
    from rulewright._core.logs import get_logger

    return get_logger("rulewright.decisions")


def decision_spans(tracer_provider: Any = None) -> Callable[[Decision], None]:
    """An observer that makes each decision a span under the current one. It needs only `opentelemetry-api`.

    Args:
        tracer_provider: Where the spans go. By default, the provider that the program has set.

    Example:
        from rulewright import decision_spans

        observer = decision_spans()  # Give it to a session as one of its observers.
    """
    tracer = import_extra("opentelemetry.trace", "otel").get_tracer("rulewright", tracer_provider=tracer_provider)

    def observe(decision: Decision) -> None:
        verdict = decision.verdict
        attributes = {
            "rulewright.decision": decision.decision,
            "rulewright.shadow": decision.shadow,
            "rulewright.tool": masked_text(decision.tool or ""),
            "rulewright.call_id": decision.call_id,
            "rulewright.session": masked_text(decision.session or ""),
            "rulewright.policy": verdict.rubric.name,
            "rulewright.policy.version": verdict.rubric.version,
            "rulewright.rules_not_passed": [result.rule_id for result in verdict.results if result.blocks],
            "rulewright.findings": verdict.details(),
            "rulewright.approval": decision.approval,
        }
        started = None if decision.started is None else int(decision.started * 1e9)
        known = {name: value for name, value in attributes.items() if value is not None}
        tracer.start_span("rulewright.decide", attributes=known, start_time=started).end()

    return observe
