"""`PolicySession`: one live conversation, whose calls are decided and reserved one at a time."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

from rulewright._core import strictjson
from rulewright._core.context import Context, as_context
from rulewright._core.errors import RulewrightError, suggest
from rulewright._core.files import FilePath
from rulewright._core.finding import Finding
from rulewright._core.history import Call
from rulewright._core.trace import Focus, Trace
from rulewright._core.values import as_tuple, detach
from rulewright._core.verdict import Verdict
from rulewright._runtime.decision import Decision
from rulewright._runtime.live_calls import REPEATED_ID, read_arguments
from rulewright._runtime.review import as_text
from rulewright._runtime.rule_runner import fault
from rulewright._runtime.sessions.approvals import ApprovalRequest, Approvals, claim, is_storable
from rulewright._runtime.sessions.decision_log import log_decision, log_verdict
from rulewright._runtime.sessions.journal import Journal
from rulewright._runtime.sessions.store import SessionStore, Transaction, as_store
from rulewright.traces._fields import as_fields
from rulewright.traces._lost_answers import recorded_error
from rulewright.traces._results import error_in
from rulewright.traces._snapshots import printable, snapshot

if TYPE_CHECKING:
    from rulewright._core.result import Result
    from rulewright._runtime.checker import Checker

Mode = Literal["enforce", "shadow"]
Observer = Callable[[Decision], object]
Location = SessionStore | FilePath | None
Judge = Callable[[Call, "tuple[Result, ...]"], Verdict]

_LONGEST_ID = 500


class PolicySession:
    """One conversation under a `Checker`, made by `Checker.session`. Threads and tasks can share it."""

    def __init__(
        self,
        checker: "Checker",
        id: str,
        *,
        mode: Mode,
        context: Context,
        store: Location,
        approvals: Location,
        approval_seconds: float,
        observers: Observer | Sequence[Observer],
    ) -> None:
        _require_id(id, "A session's id")
        if mode not in ("enforce", "shadow"):
            hint = suggest(mode, ("enforce", "shadow"))
            raise RulewrightError(f"There is no mode {mode!r}.", code="session.mode", hint=hint)
        if not isinstance(approval_seconds, int | float) or not 0 < approval_seconds < 1e9:
            raise RulewrightError("approval_seconds is a number above zero.", code="session.option")
        if store is not None and approvals is not None:
            raise RulewrightError("A session with a store keeps its approvals there.", code="session.option")
        self.checker = checker
        self.id = id
        self.mode = mode
        self._context = as_context(context)
        self._store = None if store is None else as_store(store)
        self._approvals_at = self._store or approvals
        self._approval_seconds = approval_seconds
        self._observers: tuple[Observer, ...] = as_tuple(observers)
        if not all(map(callable, self._observers)):
            raise RulewrightError("An observer is a function that takes a Decision.", code="session.option")
        self._lock = threading.RLock()
        self._journal = Journal()
        self._events = 0
        """How many of the store's events the journal holds."""

    @property
    def approvals(self) -> Approvals:
        """Where this session's held calls are settled."""
        return Approvals(self._approvals_at)

    @property
    def trace(self) -> Trace:
        """A copy of the history so far, in which denied and approved calls are marked."""
        with self._exclusive():
            return self._journal.trace(self.id, snapshot(self.context_with(None)))

    @property
    def size(self) -> int:
        """Roughly the bytes that its history takes in memory."""
        return self._journal.size

    def add(self, *messages: Any) -> None:
        """Tell the session what the user and the model said.

        Args:
            messages: Messages in any format that `load_traces` reads, or an SDK's objects. One that repeats a call or
                a result which the session already has counts once. After one that cannot be read, the rules that
                read the history no longer allow anything.
        """
        # A copy, because the caller may change a message later, and a store must read back what was read here.
        copies = [snapshot(as_fields(message)) for message in messages]
        try:
            with self._exclusive() as transaction:
                at = time.time()
                self._record(transaction, {"messages": copies, "at": at})
                unreadable = self._journal.add(copies, at)
            if unreadable is not None:
                raise unreadable
        except RulewrightError as error:
            log_verdict(self.id, self.mode, "a message", self._only_in_shadow(error))

    def call(self, name: str, arguments: Any, id: str | None = None, *, context: Context = None) -> Decision:
        """Decide a tool call and, if it may run, count it as running, in one step.

        Args:
            name: The tool.
            arguments: A dict, a dataclass, a Pydantic model, or JSON text.
            id: The call's id, which `result` takes. Without one, the decision's `call_id` gives it.
            context: More facts, for this call alone.
        """

        def judge(call: Call, faults: "tuple[Result, ...]") -> Verdict:
            return self.checker.review(context=self.context_with(context)).placed_call(call, faults)

        return self.decide(name, arguments, id, judge)

    def result(
        self, id: str, value: Any = None, *, error: str | BaseException | None = None, context: Context = None
    ) -> Verdict:
        """Record what a call returned, and apply the rules with `scope: results` to it.

        If the verdict does not pass, give the model its `feedback` in place of the result.

        Args:
            id: The call's id.
            value: What the tool returned: data, JSON text, or an MCP result.
            error: What the tool raised. Rules take a call that failed to have done nothing, but after a timeout or a
                lost connection it goes on counting as running, until it is given another result.
            context: More facts, for this check alone.
        """
        if isinstance(error, bool):  # An SDK's flag, passed on as it came.
            error = "" if error else None
        if isinstance(value, BaseException):
            error = value
            value = None
        copy = snapshot(as_fields(value))
        failure = _error_text(error) if error is not None else error_in(copy)
        try:
            with self._exclusive() as transaction:
                call = self._journal.awaiting_result(id, copy, failure)
                at = time.time()
                self._journal.answer(call, copy, failure, at)
                self._record(transaction, {"result": id, "value": copy, "error": failure, "at": at})
            with self._lock:
                verdict = self.checker.review(context=self.context_with(context)).result(call)
        except RulewrightError as unusable:
            verdict = self._only_in_shadow(unusable)
        log_verdict(self.id, self.mode, f"the result of {id!r}", verdict)
        return verdict

    def inspect(self, id: str, value: Any = None, *, error: str | None = None) -> Verdict:
        """`result`, for the package's front ends, of an answer that does not end the call. Nothing is recorded.

        Args:
            id: The call's id.
            value: What the tool returned: data, JSON text, or an MCP result.
            error: The error that the answer reports, if any.
        """
        try:
            with self._exclusive():
                call = self._journal.decided(id)
                step = replace(call.step, result=snapshot(as_fields(value)), error=error, answered=True)
                verdict = self.checker.review(context=self._context).result(replace(call, step=step))
        except RulewrightError as unusable:
            verdict = self._only_in_shadow(unusable)
        log_verdict(self.id, self.mode, f"the result of {id!r}", verdict)
        return verdict

    def reply(self, output: Any, *, context: Context = None) -> Verdict:
        """The verdict on the agent's answer, with the session as its evidence. Calls are not judged a second time.

        Args:
            output: The answer. It does not join the history until it is given to `add`.
            context: More facts, for this check alone.
        """
        try:
            verdict = self._reply(output, context)
        except RulewrightError as error:
            verdict = self._only_in_shadow(error)
        log_verdict(self.id, self.mode, "the reply", verdict)
        return verdict

    def _reply(self, output: Any, context: Context) -> Verdict:
        whole = self.trace
        asked = next((place for place in reversed(range(len(whole.steps))) if whole.steps[place].kind == "user"), None)
        focus = Focus(calls=len(whole.steps) + 1, turns=asked or 0)  # Past a gap at the very end, too.
        said = None if asked is None else whole.steps[asked].text
        trace = replace(whole, focus=focus, context={}, output=None)
        review = self.checker.review(input=said, context=self.context_with(context), trace=trace)
        return review.reply(as_text(output))

    async def aadd(self, *messages: Any) -> None:
        """`add` in a thread, so that a store does not hold up the event loop.

        Args:
            messages: Messages in any format that `load_traces` reads, or an SDK's objects. One that repeats a call or a
                result which the session already has counts once. After one that cannot be read, the rules that read the
                history no longer allow anything.
        """
        import asyncio

        await asyncio.to_thread(self.add, *messages)

    async def acall(self, name: str, arguments: Any, id: str | None = None, *, context: Context = None) -> Decision:
        """`call` in a thread.

        Args:
            name: The tool.
            arguments: A dict, a dataclass, a Pydantic model, or JSON text.
            id: The call's id, which `result` takes. Without one, the decision's `call_id` gives it.
            context: More facts, for this call alone.
        """
        import asyncio

        return await asyncio.to_thread(self.call, name, arguments, id, context=context)

    async def aresult(
        self, id: str, value: Any = None, *, error: str | BaseException | None = None, context: Context = None
    ) -> Verdict:
        """`result` in a thread.

        Args:
            id: The call's id.
            value: What the tool returned: data, JSON text, or an MCP result.
            error: What the tool raised. Rules take a call that failed to have done nothing, but after a timeout or a
                lost connection it goes on counting as running, until it is given another result.
            context: More facts, for this check alone.
        """
        import asyncio

        return await asyncio.to_thread(self.result, id, value, error=error, context=context)

    async def areply(self, output: Any, *, context: Context = None) -> Verdict:
        """`reply` in a thread.

        Args:
            output: The answer. It does not join the history until it is given to `add`.
            context: More facts, for this check alone.
        """
        import asyncio

        return await asyncio.to_thread(self.reply, output, context=context)

    def context_with(self, context: Context) -> Context:
        return {**self.checker.context, **self._context, **as_context(context)}

    def decide(self, name: str, arguments: Any, id: str | None, judge: Judge, *, caller_asks: bool = False) -> Decision:
        """`call`, for the package's own gates, which bring their rules as `judge`.

        With `caller_asks`, a held call is put to a person whose answer the session never learns. It gets no approval
        id, and counts as running.
        """
        started = time.time()
        try:
            if id is not None:
                _require_id(id, "A call's id")
            decision = self._decide(name, read_arguments(name, arguments), id, judge, started, caller_asks)
        except RulewrightError as error:
            verdict = self._only_in_shadow(error)
            decision = Decision(arguments, verdict, tool=name, call_id=id, session=self.id, shadow=True)
        log_decision(decision)
        return decision

    def _decide(
        self, name: str, arguments: Any, id: str | None, judge: Judge, started: float, caller_asks: bool
    ) -> Decision:
        with self._exclusive() as transaction:
            at = time.time()
            call, is_repeated = self._journal.place(name, arguments, id, at)
            try:
                decision = Decision(
                    detach(arguments),  # A tool that changes its arguments must not change the history.
                    judge(call, (REPEATED_ID,) if is_repeated else ()),
                    tool=name,
                    call_id=call.step.call_id,
                    session=self.id,
                    shadow=self.mode == "shadow",
                    started=started,
                )
                decision = self._conclude(decision, transaction, caller_asks)
            except BaseException as error:
                runs_anyway = self.mode == "shadow" and isinstance(error, RulewrightError)
                self._journal.settle(call, runs=runs_anyway, approved=False)
                raise
            may_run = bool(decision) or (caller_asks and decision.decision == "approval")
            outcome = {"runs": may_run, "approved": decision.approved_by is not None}
            self._journal.settle(call, **outcome)
            self._record(transaction, {"call": name, "arguments": arguments, "id": id, "at": at, **outcome})
            return decision

    def _only_in_shadow(self, error: RulewrightError) -> Verdict:
        """A session that only watches must not break its agent, so its own failure becomes a verdict."""
        if self.mode == "enforce":
            raise error
        return self.checker.review().settled("", [fault(error.code, "error", Finding(str(error)))])

    def _conclude(self, decision: Decision, transaction: Transaction | None, caller_asks: bool) -> Decision:
        """Ask for or use an approval, and tell the observers. If one of them fails, no approval is spent."""
        is_held = decision.decision == "approval" and self.mode == "enforce" and not caller_asks
        with contextlib.ExitStack() as stack:
            if is_held:
                transaction = transaction or stack.enter_context(self.approvals.store.transaction(self.id))
                request = ApprovalRequest.of(self.id, decision.tool or "", decision.action, decision.verdict)
                held = claim(transaction, request, self._approval_seconds)
                decision = replace(decision, held=held)
            for observe in self._observers:
                try:
                    observe(decision)
                except Exception as error:
                    message = f"The decision could not be recorded: {type(error).__name__}: {printable(error)}"
                    raise RulewrightError(message, code="session.observer") from error
        return decision

    @contextlib.contextmanager
    def _exclusive(self) -> Iterator[Transaction | None]:
        """Be the session's only user, with everything that other processes have added to it."""
        with self._lock:
            if self._store is None:
                yield None
                return
            try:
                with self._store.transaction(self.id) as transaction:
                    self._catch_up(transaction)
                    yield transaction
            except BaseException:
                # The journal may hold what the store did not take, so it is read again.
                self._journal = Journal()
                self._events = 0
                raise

    def _catch_up(self, transaction: Transaction) -> None:
        statement = "SELECT event FROM rulewright_events WHERE session = ? AND number >= ? ORDER BY number"
        for (text,) in transaction.rows(statement, self.id, self._events):
            _replay(self._journal, strictjson.load(text, f"the stored session {self.id!r}"))
            self._events += 1

    def _record(self, transaction: Transaction | None, event: dict[str, Any]) -> None:
        if transaction is None:
            return
        text = printable(strictjson.dump(event))
        strictjson.load(text, "the session's next event")  # What cannot be read back would end the session.
        transaction.rows("INSERT INTO rulewright_events VALUES (?, ?, ?)", self.id, self._events, text)
        self._events += 1


def _replay(journal: Journal, event: dict[str, Any]) -> None:
    at = float(event["at"])
    if "messages" in event:
        journal.add(event["messages"], at)
    elif "call" in event:
        call, _ = journal.place(event["call"], event["arguments"], event["id"], at)
        journal.settle(call, runs=event["runs"], approved=event["approved"])
    else:
        call = journal.awaiting_result(event["result"], event["value"], event["error"])
        journal.answer(call, event["value"], event["error"], at)


def _error_text(error: str | BaseException) -> str:
    if isinstance(error, BaseException):
        return recorded_error(error)
    return printable(error) or "The call failed."


def _require_id(id: object, what: str) -> None:
    if not isinstance(id, str) or not 0 < len(id) <= _LONGEST_ID or not is_storable(id):
        raise RulewrightError(f"{what} is a text of 1 to {_LONGEST_ID} characters.", code="session.id")
