"""`GuardedSession`: what every integration does with a call, from its decision to its result, and with a reply."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from rulewright._core.context import Context
from rulewright._core.errors import HaltError, RulewrightError
from rulewright._core.history import Call
from rulewright._core.result import Result
from rulewright._core.trace import Step, Trace
from rulewright._core.verdict import Verdict
from rulewright._runtime.decision import Decision
from rulewright._runtime.live_calls import last_turn, read_arguments
from rulewright._runtime.review import Review
from rulewright._runtime.sessions.approvals import HeldCall
from rulewright._runtime.sessions.session import PolicySession
from rulewright.integrations._argument_types import Schema, mistyped
from rulewright.integrations._backlog import backlog, finished_calls, latest_calls, not_run
from rulewright.traces._lost_answers import ANSWER_LOST, answer_was_lost
from rulewright.traces._snapshots import snapshot

_SECONDS_FOR_EARLIER_CALLS = 0.25
_STOPPED = "The call was stopped before it ran."


class ReplyError(HaltError):
    """An agent's answer did not pass the rules, and was not delivered. `verdict` says why."""

    verdict: Verdict


def reply_error(verdict: Verdict) -> ReplyError:
    error = ReplyError(" ".join([verdict.summary(), *verdict.details()]), code="integration.reply")
    error.verdict = verdict
    return error


@dataclass(eq=False)
class SharedSession:
    session: PolicySession
    changed: threading.Condition = field(default_factory=threading.Condition)
    delegating: set[str] = field(default_factory=set)
    """The calls inside which other calls were decided."""
    cleared: Any = None
    """The answer that has passed and is on its way to the user."""


@dataclass(frozen=True)
class GuardedSession:
    """One agent's view of a session. Every method may wait for a store, so async code calls it in a thread."""

    shared: SharedSession
    context: Context
    within: str = ""
    """For an agent that runs as a tool, the ids of the calls around it. They go before its own calls' ids."""

    @property
    def is_enforced(self) -> bool:
        return self._session.mode == "enforce"

    @property
    def _session(self) -> PolicySession:
        return self.shared.session

    def catch_up(self, history: Sequence[Any], said: Sequence[Any] = ()) -> None:
        """Add what is new in the framework's `history`, and then what the model has just `said`."""
        with self.shared.changed:
            if self.within:
                messages = list(finished_calls(history, self._trace(), self.within))
            else:
                messages = [*backlog(history, self._trace()), *said]
            if messages:
                self._session.add(*messages)

    def decide(self, name: str, arguments: Any, id: str, schema: Schema | None = None) -> Decision:
        """Decide a call, which counts as running if the decision is true. `schema` is that of the tool's arguments."""

        def judge(call: Call, faults: tuple[Result, ...]) -> Verdict:
            if findings := mistyped(call.step.arguments, schema):
                faults = (*faults, Result("call.argument_type", "fail", "error", tuple(findings)))
            return self._review().placed_call(call, faults)

        id = self.within + id
        with self.shared.changed:
            self.shared.delegating.add(self.within)
            # An earlier call of the turn counts as running until it is denied, so it goes first if it is on its way.
            self.shared.changed.wait_for(lambda: not _waits_behind(id, self._trace().steps), _SECONDS_FOR_EARLIER_CALLS)
            try:
                return self._session.decide(name, arguments, self._place(name, arguments, id), judge)
            finally:
                self.shared.changed.notify_all()

    def feedback(self, decision: Decision, id: str) -> str:
        """The answer to a call that may not run. If it is a retry, the attempt that was cut off may have run."""
        first = latest_calls(self._trace().steps).get(self.within + id)
        if first is None or first.denied is not False or decision.call_id == self.within + id:
            return decision.feedback
        return ANSWER_LOST if not first.answered or answer_was_lost(first.result, first.error) else decision.feedback

    def has_delegated(self, id: str) -> bool:
        """Whether an agent made calls inside this call, which the framework's history will not show."""
        return self.is_enforced and f"{self.within}{id}/" in self.shared.delegating

    def held(self, name: str, arguments: Any) -> HeldCall | None:
        """The request for approval that this call has made and not used, whatever has become of it."""
        session = self._session
        if not self.is_enforced:
            return None
        wanted = (session.checker.rubric.name, name, read_arguments(name, arguments))
        for held in reversed(session.approvals.list(None, session=session.id)):
            if (held.policy, held.tool, held.arguments) == wanted:
                return None if held.status == "used" else held
        return None

    def settle(self, name: str, arguments: Any, *, approve: bool, by: str | None, note: str | None = None) -> None:
        """Record what a person told the framework. It counts only for a call that was held just as it is."""
        with self.shared.changed:
            held = self.held(name, arguments)
            if held is None:
                return
            if approve and held.status == "pending":
                self._session.approvals.approve(held.id, by=by, note=note)
            elif not approve and held.status in ("pending", "approved"):
                self._session.approvals.deny(held.id, by=by, note=note)

    def finish(self, decision: Decision, value: Any = None, *, error: str | BaseException | None = None) -> str | None:
        """Record a call's answer. Returns what the model gets in its place, if it must not get it."""
        verdict = self._session.result(decision.call_id or "", value, error=error, context=self.context)
        if not self.is_enforced:
            return None
        if not verdict.passed:
            return verdict.feedback
        return ANSWER_LOST if error is not None and answer_was_lost(value, error) else None

    def fail(self, decision: Decision, error: Exception) -> None:
        """Record an exception that goes on to other code, which may show it to the model. Raises if it must not."""
        replacement = self.finish(decision, error=error)
        if replacement and replacement != ANSWER_LOST:
            raise RulewrightError(replacement, code="integration.withheld") from error

    def abandon(self, decision: Decision) -> None:
        """The call was cleared, but the framework stopped it, or paused it and will make it again from the start."""
        name = decision.tool or ""
        id = decision.call_id or ""
        self._session.result(id, error=_STOPPED, context=self.context)
        if decision.approved_by is None:
            return
        # Its approval was spent on nothing, so it gets another.
        again = replace(self, within="").decide(name, decision.action, id)
        if again:
            self._session.result(again.call_id or "", error=_STOPPED, context=self.context)
        self.settle(name, decision.action, approve=True, by=decision.approved_by, note=f"As in {decision.approval}.")

    def objection(self, output: Any, said: Sequence[Any] = ()) -> Verdict | None:
        """The verdict on a final answer that must not be delivered. Any other joins the history as `said`."""
        if self.within:
            return None  # It is the result of the call around it, and is checked as that.
        verdict = self._session.reply(_as_answer(output), context=self.context)
        if not verdict.passed and self.is_enforced:
            return verdict
        self.catch_up((), said)
        self.shared.cleared = _as_answer(output)
        return None

    def deliver(self, outputs: Sequence[Any]) -> None:
        """Check what a run ends with, unless it is the answer that has just passed."""
        cleared = self.shared.cleared
        try:
            for output in outputs:
                if _as_answer(output) != cleared and (objection := self.objection(output)) is not None:
                    raise reply_error(objection)
        finally:
            self.shared.cleared = None

    def _review(self) -> Review:
        return self._session.checker.review(context=self._session.context_with(self.context))

    def _place(self, name: str, arguments: Any, id: str) -> str:
        """Make the session ready for a call, and give the id under which it is decided."""
        steps = self._trace().steps
        calls = latest_calls(steps)
        step = calls.get(id)
        if step is not None and _is_undecided(step):
            is_stale = all(steps[place] is not step for place in last_turn(steps))
            # Later calls may have run while it was held, so it must come after them.
            if is_stale or (step is not steps[-1] and self.held(name, arguments)):
                self._session.add(not_run(id, step.name))
            return id
        # A framework that retries a call keeps its id, and each attempt counts.
        attempt = id
        count = 1
        while attempt in calls and calls[attempt].denied is False:
            count += 1
            attempt = f"{id}#{count}"
        return attempt

    def _trace(self) -> Trace:
        try:
            return self._session.trace
        except RulewrightError:
            if self.is_enforced:
                raise
            return Trace()  # The session logs its own failure at the next decision.


def request_for(held: HeldCall) -> dict[str, Any]:
    """What a framework's pause says of a held call."""
    return {"approval": held.id, "description": "\n".join(held.reasons)}


def _is_undecided(step: Step) -> bool:
    return step.kind == "tool" and step.denied is None and not step.answered


def _waits_behind(id: str, steps: Sequence[Step]) -> bool:
    undecided = [steps[place].call_id for place in last_turn(steps) if _is_undecided(steps[place])]
    return id in undecided[1:]


def _as_answer(output: Any) -> Any:
    data = snapshot(output)
    return data if isinstance(data, str | dict | list) else "" if data is None else str(data)
