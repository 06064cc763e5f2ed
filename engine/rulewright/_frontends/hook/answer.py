"""Deciding an event, and spelling the decision as the agents read it."""

from typing import Any

from rulewright._core.errors import RulewrightError
from rulewright._core.history import Call
from rulewright._core.result import Result
from rulewright._core.verdict import Verdict
from rulewright._frontends.hook.event import BEFORE, HookEvent
from rulewright._frontends.hook.own_approval import own_approval
from rulewright._frontends.needs import reads_history
from rulewright._runtime.checker import Checker
from rulewright._runtime.sessions.session import Mode, PolicySession
from rulewright._runtime.sessions.store import SessionStore
from rulewright.traces._results import error_in

Answer = dict[str, Any] | None


def answer_event(event: HookEvent, checker: Checker, store: SessionStore, mode: Mode, *, announce: bool) -> Answer:
    """What to print, if anything. `announce` tells the user of each call that runs on an approval."""
    if reads_history(checker.rubric):
        session = checker.session(event.session, mode, store=store)
    elif event.name == BEFORE:
        session = checker.session(event.session, mode, approvals=store)
    else:
        return None
    return _before(event, session, store, announce) if event.name == BEFORE else _after(event, session)


def _before(event: HookEvent, session: PolicySession, store: SessionStore, announce: bool) -> Answer:
    own_faults = own_approval(event.arguments, store)

    def judge(call: Call, faults: tuple[Result, ...]) -> Verdict:
        return session.checker.review().placed_call(call, (*faults, *own_faults))

    decision = session.decide(event.tool, event.arguments, event.id, judge, caller_asks=event.can_ask)
    if announce and decision.approved_by is not None:
        notice = f"Rulewright lets this {event.tool} call run on the approval {decision.approval}"
        return {
            "systemMessage": f"{notice}, given as {decision.approved_by!r}. If you did not give it, stop the agent."
        }
    if decision:  # "allow" would switch the agent's own permission prompts off.
        return None
    if decision.decision == "approval" and event.can_ask:
        return _permission(
            "ask", f"{session.checker.rubric.name} asks for your approval:\n{_reasons(decision.verdict)}"
        )
    return _permission("deny", decision.feedback)


def _after(event: HookEvent, session: PolicySession) -> Answer:
    assert event.id is not None
    failure = event.error or error_in(event.result)
    try:
        # A command that failed or was interrupted may have had its effect, so it goes on counting.
        if failure is None:
            verdict = session.result(event.id, event.result)
        else:
            verdict = session.inspect(event.id, event.result, error=failure)
    except RulewrightError as error:
        if error.code != "session.answered":
            raise
        verdict = session.inspect(event.id, event.result)
    if verdict.passed or session.mode == "shadow":
        return None
    reason = f"{event.tool} ran, but the rules did not clear its result. Do not use it.\n{_reasons(verdict)}"
    return {"decision": "block", "reason": reason}


def _permission(ruling: str, reason: str) -> Answer:
    decided = {"hookEventName": BEFORE, "permissionDecision": ruling, "permissionDecisionReason": reason}
    return {"hookSpecificOutput": decided}


def _reasons(verdict: Verdict) -> str:
    return "\n".join(f"- {line.removeprefix('fail ')}" for line in verdict.details())
