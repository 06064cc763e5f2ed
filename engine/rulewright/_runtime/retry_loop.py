"""The verify loop, written once and free of I/O: it yields steps, and a driver carries them out."""

from collections.abc import Callable, Generator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from rulewright._core.agent import AgentRequest, Budget
from rulewright._core.dataclass import dataclass
from rulewright._core.errors import AgentError, RulewrightError
from rulewright._core.run import Event, Iteration, Run, StopReason
from rulewright._core.trace import Attempt, Focus, Trace, current_attempt
from rulewright._core.values import detach
from rulewright._core.verdict import Verdict
from rulewright._runtime import retry_policy
from rulewright._runtime.draft import Draft
from rulewright._runtime.retry_messages import Messages, opening_messages, with_draft, without_draft
from rulewright._runtime.review import Review

if TYPE_CHECKING:
    from rulewright._runtime.stream_filters import Filter

T = TypeVar("T")
Streaming = bool | Literal["cut", "observe"]


@dataclass(slots=True)
class Ask:
    """Call the agent, recording into `attempt`."""

    request: AgentRequest
    attempt: Attempt


@dataclass(slots=True)
class Read:
    """Get the next chunk of the agent's stream, or `END`."""

    stream: Any


@dataclass(slots=True)
class Close:
    stream: Any


@dataclass(slots=True)
class Work:
    """Run something that may block, such as the rules."""

    function: Callable[[], Any]


Action = Ask | Read | Close | Work
Steps = Generator[Action | Event, Any, T]

END = object()


class OutOfTime(BaseException):
    """Thrown into the loop by a driver. Not an Exception, so that it is never taken for the agent's own."""


_BUDGETS = ("time_budget", "token_budget", "max_iterations")
_STOPPED = "Your reply was stopped at its first problem, so the rest was not checked.\n"


class Loop:
    def __init__(
        self,
        review: Review,
        budget: Budget | None,
        *,
        unwrap: bool = True,
        constrain: bool = False,
        streaming: Streaming = False,
        resend_draft: bool = False,
        opening: Messages | None = None,
        decide: Callable[[Draft], Verdict] | None = None,
    ) -> None:
        """A caller that keeps the conversation itself gives the `opening` messages, and `decide` for a verdict."""
        if budget is not None and not isinstance(budget, Budget):
            raise RulewrightError("budget must be a Budget, such as Budget(max_iterations=3).", code="budget.invalid")
        if streaming not in (False, True, "cut", "observe"):
            message = f'streaming is True, False, "cut" or "observe", not {streaming!r}.'
            raise RulewrightError(message, code="stream.option", hint="To mask findings, use guard_stream().")
        self.streaming = streaming
        self.review = review
        self.budget = budget or _DEFAULT_BUDGET
        self.unwrap = unwrap
        self.decide = decide  # Not `_check`, which would leave every run to the cycle collector.
        self.recorded: list[Attempt] = []
        self.outer = current_attempt.get()
        self.attempts: list[Iteration] = []
        self.drafts: list[Draft] = []
        self.resend_draft = resend_draft
        self.messages = opening or opening_messages(review.input)
        self.kept_messages = self.messages
        self.constraints: dict[str, Any] | None = None
        if constrain:
            from rulewright._runtime.constraints import compile_constraints

            self.constraints = compile_constraints(review.rubric)

    def steps(self, *, events: bool) -> Steps[None]:
        """The last step is the `done` event, which holds the Run. The other events are made only if `events`."""
        reason: StopReason | None = None
        feedback = None
        try:
            if self.review.rubric.references:
                yield Work(self.review.resolve_feeds)
            while reason is None:
                if events:
                    yield Event("attempt", len(self.attempts) + 1)
                attempt = yield from self._attempt(feedback, events)
                reason = retry_policy.stop_reason(self.attempts, self.budget, self._tokens, self._escalated)
                if events:
                    yield Event("verdict", attempt.index, verdict=attempt.verdict)
                if reason is None:
                    feedback = (_STOPPED if attempt.cut else "") + attempt.verdict.feedback
                    self._prepare_retry(attempt.output, feedback)
                    if events:
                        yield Event("retry", attempt.index, text=feedback)
        except OutOfTime:
            reason = reason or "time_budget"
        for recorded in self.recorded:
            recorded.abandoned = reason in _BUDGETS
        yield Event("done", len(self.attempts), run=self._run(reason))

    def _prepare_retry(self, draft: str, feedback: str) -> None:
        """A small model copies prose that it is shown, so a draft goes back only where the next one depends on it.

        Findings on JSON and SQL point into the draft, and after a tool call it is all that says what was done.
        """
        has_acted = any(step.kind == "tool" for recorded in self.recorded for step in recorded.steps)
        if self.resend_draft or self.review.rubric.expects or has_acted:
            self.messages = self.kept_messages = with_draft(self.kept_messages, draft, feedback)
        else:
            self.messages = without_draft(self.kept_messages, feedback)

    def _attempt(self, feedback: str | None, events: bool) -> Steps[Iteration]:
        index = len(self.attempts) + 1
        draft = Draft(self._request(index, feedback))
        self.drafts.append(draft)
        earlier = tuple([step for recorded in self.recorded for step in recorded.steps])
        self.recorded.append(Attempt(earlier=earlier, outer=self.outer))
        guard = self._guard() if self.streaming else None
        yield from self._receive(draft, guard, events)
        if self.budget.max_tokens is not None:
            draft.estimate_usage()  # Or an agent that counts nothing would never reach the budget.
        verdict = cut = guard.cut if guard else None
        if verdict is None:
            verdict = yield Work(partial(self.decide or self._check, draft))
        attempt = Iteration(
            index=index,
            raw=draft.text,
            verdict=verdict,
            prompt_tokens=draft.prompt_tokens,
            completion_tokens=draft.completion_tokens,
            usage=draft.usage,
            cut=cut is not None,
        )
        self.attempts.append(attempt)
        if guard and events and cut is None and (rest := self._rest(guard, draft, verdict)):
            yield Event("text", index, text=rest)
        return attempt

    def _check(self, draft: Draft) -> Verdict:
        """What earlier attempts did still counts. What they said was thrown away."""
        recorded = self.recorded[-1]
        trace = None
        if steps := (*recorded.earlier, *recorded.steps):
            focus = Focus(turns=len(recorded.earlier), attempt=len(recorded.earlier))
            trace = Trace(input=self.review.input, output=draft.text, steps=steps, focus=focus)
        return draft.check(self.review, trace=trace, unwrap=self.unwrap)

    def _guard(self) -> "Filter":
        from rulewright._runtime.stream_filters import Cutter, Filter, watches_of

        rubric = self.review.rubric
        if self.streaming == "observe":
            return Filter()
        if self.unwrap and rubric.expects:  # Until the reply ends, any of it may be wrapping, which no rule sees.
            return Cutter(self.review, {rule.id: "hold" for rule in rubric.rules})
        return Cutter(self.review, watches_of(rubric))

    def _rest(self, guard: "Filter", draft: Draft, verdict: Verdict) -> str:
        """The text that is left to show. A reply that came whole has had its whole verdict, and is shown only now."""
        shown = "" if draft.streamed else guard.feed(draft.chunks[0])
        shown += guard.flush() if guard.cut is None else ""
        return shown + (guard.finish(verdict) if guard.cut is None else "")

    def _receive(self, draft: Draft, guard: "Filter | None", events: bool) -> Steps[None]:
        stream = None
        try:
            reply = yield Ask(draft.request, self.recorded[-1])
            stream = draft.open(reply)
            if stream is None:
                draft.add(reply, whole=True)
                return
            while not draft.overflowed and (chunk := (yield Read(stream))) is not END:
                text = draft.add(chunk, whole=False)
                if guard and not draft.overflowed:
                    if (shown := guard.feed(text)) and events:
                        yield Event("text", draft.request.iteration, text=shown)
                    if guard.cut is not None:
                        break
            yield Close(stream)
        except Exception as cause:
            if stream is not None:
                yield Close(stream)
            raise self._agent_error(cause) from cause

    def _request(self, index: int, feedback: str | None) -> AgentRequest:
        return AgentRequest(
            detach(self.review.input),
            feedback=feedback,
            iteration=index,
            previous=self.attempts[-1].output if self.attempts else None,
            context=detach(self.review.context),
            constraints=detach(self.constraints),
            messages=list(map(detach, self.messages)),
            references=self.review.references,
            streaming=bool(self.streaming),
        )

    def _agent_error(self, cause: Exception) -> AgentError:
        where = f"attempt {len(self.drafts)}"
        if isinstance(cause, RulewrightError):
            error = AgentError(f"The agent failed: {cause}", code="agent.failed", where=where)
        else:
            error = AgentError(f"The agent raised {type(cause).__name__}: {cause}", code="agent.failed", where=where)
        error.run = self._run("agent_error")
        return error

    def _escalated(self, verdict: Verdict) -> bool:
        judge = self.review.judge
        if judge is None:
            return False
        failed = {result.rule_id for result in verdict.failures if result.blocks}
        return any(rule.id in failed and rule.check.judged and judge.escalates(rule) for rule in verdict.rubric.rules)

    def _tokens(self) -> int:
        spent = self.review.judge.total_tokens if self.review.judge else 0
        for draft in self.drafts:
            spent += draft.prompt_tokens + draft.completion_tokens
        return spent

    def _run(self, reason: StopReason) -> Run:
        kept = retry_policy.best(self.attempts, reason) if self.attempts else None
        review = self.review
        return Run(
            verdict=kept.verdict if kept else review.nothing("No attempt was finished."),
            stop_reason=reason,
            iterations=tuple(self.attempts),
            shipped_iteration=kept.index if kept else None,
            total_tokens=self._tokens(),
            judge=review.judge.record() if review.judge else None,
            constraints=self.constraints and {**self.constraints, **self._constraints_reported()},
        )

    def _constraints_reported(self) -> Mapping[str, Any]:
        return next((draft.constraints for draft in reversed(self.drafts) if draft.constraints), {})


_DEFAULT_BUDGET = Budget()
