"""From a request's body to its answer, through the pack's `Checker` or one of its sessions."""

from dataclasses import replace
from typing import Any

from msgspec import UNSET

from rulewright._core.errors import RulewrightError
from rulewright._core.history import Call
from rulewright._core.trace import Trace
from rulewright._core.verdict import Verdict
from rulewright._frontends.server import bodies
from rulewright._frontends.server.metrics import Metrics
from rulewright._frontends.server.policies import Policy
from rulewright._runtime.live_calls import ending_with
from rulewright._runtime.sessions.decision_log import log_decision, log_verdict


class Service:
    def __init__(self, metrics: Metrics) -> None:
        self._metrics = metrics

    def check(self, policy: Policy, body: bodies.CheckRequest) -> bodies.VerdictAnswer:
        context = policy.context(body.context)
        if body.session is not None:
            with policy.session(body.session) as session:
                verdict = session.reply(body.output, context=context)
        else:
            review = policy.checker.review(input=body.input, context=context, trace=policy.trace(body.history))
            verdict = review.output(body.output)
            log_verdict(None, policy.mode, "an output", verdict)
        return self._answer(policy, "output", verdict)

    def call(self, policy: Policy, body: bodies.CallRequest) -> bodies.DecisionAnswer:
        context = policy.context(body.context)
        if body.session is not None:
            with policy.session(body.session) as session:
                decision = session.call(body.name, body.arguments, body.id, context=context)
        else:
            history = policy.trace(body.history)
            decision = policy.checker.call(body.name, body.arguments, history, body.id, context=context)
            if policy.mode == "shadow":
                decision = replace(decision, shadow=True)
            log_decision(decision)
        ruling = decision.decision
        self._metrics.count("call", ruling, decision.verdict)
        return bodies.DecisionAnswer(
            decision=ruling,
            allowed=bool(decision),
            feedback=decision.feedback,
            call_id=decision.call_id,
            approval=decision.approval,
            **_common_fields(policy, decision.verdict),
        )

    def result(self, policy: Policy, body: bodies.ResultRequest) -> bodies.VerdictAnswer:
        context = policy.context(body.context)
        value = None if body.value is UNSET else body.value
        if body.session is not None:
            with policy.session(body.session) as session:
                verdict = session.result(body.id, value, error=body.error, context=context)
        else:
            trace = policy.trace(body.history) or Trace()
            call = _answered(trace, body.id, value, body.error)
            verdict = policy.checker.review(context=context, trace=trace).result(call)
            log_verdict(None, policy.mode, f"the result of {body.id!r}", verdict)
        return self._answer(policy, "result", verdict)

    def add(self, policy: Policy, body: bodies.MessagesRequest) -> bodies.Added:
        with policy.session(body.session) as session:
            session.add(*body.messages)
        return bodies.Added(len(body.messages))

    def _answer(self, policy: Policy, about: str, verdict: Verdict) -> bodies.VerdictAnswer:
        self._metrics.count(about, verdict.outcome, verdict)
        allowed = verdict.passed or policy.mode == "shadow"
        return bodies.VerdictAnswer(
            passed=verdict.passed,
            allowed=allowed,
            feedback="" if allowed else verdict.feedback,
            **_common_fields(policy, verdict),
        )


def _common_fields(policy: Policy, verdict: Verdict) -> dict[str, Any]:
    return {
        "outcome": verdict.outcome,
        "shadow": policy.mode == "shadow",
        "pack": policy.name,
        "results": [result.record() for result in verdict.results if result.reason != "not_applicable"],
    }


def _answered(trace: Trace, id: str, value: Any, error: str | None) -> Call:
    """The history's last call with this id, with the answer that the request gives for it."""
    for place, step in reversed(list(enumerate(trace.steps))):
        if step.kind == "tool" and step.call_id == id:
            return ending_with(trace, place, replace(step, result=value, error=error, answered=True))
    raise RulewrightError(f"The history holds no call with the id {id!r}.", code="session.call")
