"""`gate` and `@gated`: deciding whether an action may be carried out."""

import contextlib
import functools
import inspect
from collections.abc import Awaitable, Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar, cast

from rulewright._core import strictjson
from rulewright._core.callables import is_async, off_loop, wait_for
from rulewright._core.context import Context
from rulewright._core.errors import HaltError, RulewrightError, suggest
from rulewright._core.history import Call
from rulewright._core.result import Result
from rulewright._core.trace import Step, Trace, current_attempt
from rulewright._core.values import as_tuple
from rulewright._core.verdict import Verdict
from rulewright._runtime.build import Rules
from rulewright._runtime.checker import Checker
from rulewright._runtime.decision import Decision, GateError
from rulewright._runtime.gated_calls import Reservation, ToolSignature
from rulewright._runtime.live_calls import ending_with, is_pending, place_call, read_arguments, trace_through
from rulewright._runtime.one_call import rules_for
from rulewright._runtime.review import as_text, as_trace
from rulewright.traces._recorder import gates_exist
from rulewright.traces._threads import follow_threads

if TYPE_CHECKING:
    from rulewright._runtime.sessions.session import PolicySession

P = ParamSpec("P")
R = TypeVar("R")

_CHECKER_OPTIONS = ("sandbox", "judge", "extract", "now")
_OPTIONS = (*_CHECKER_OPTIONS, "input", "artifact", "trace", "unwrap")


def gate(action: Any, rules: Rules, *, context: Context = None, **options: Any) -> Decision:
    """Decide on `action` without retrying or editing it.

    The decision is `approval` only if every rule in the way failed and has `on_fail="approval"`. Anything undecided
    denies, and so does an action that no error-severity rule applied to.

    Args:
        action: A dict, a dataclass, a Pydantic model, or JSON text.
        rules: Plain rules read the action. Rules about calls decide the call in `trace` that has these arguments.
        context: Facts for the rules.
        options: Those of `check`.

    Example:
        from rulewright import gate, rule

        limit = rule("limit", "expr", expr='output["amount"] <= 100', on_fail="approval")
        assert gate({"amount": 250}, limit).decision == "approval"
    """
    checker = _checker(rules, options)
    text = as_text(action)
    trace = None if options.get("trace") is None else as_trace(options["trace"])
    call = None
    if trace is not None and any(rule.about_calls and rule.scope != "results" for rule in checker.rubric.rules):
        call = _unanswered_call(trace, read_arguments("the action", text))
    return _decide(checker, action, text, trace, call, context, options)


def gated(
    rules: Rules,
    *,
    approve: Callable[[Decision], bool | Awaitable[bool]] | None = None,
    context: Context | Callable[[dict[str, Any]], Context | Awaitable[Context]] = None,
    exclude: Sequence[str] = (),
    name: str | None = None,
    session: "PolicySession | Callable[[], PolicySession] | None" = None,
    **options: Any,
) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Let a sync or async tool run only once the rules allow its call, and raise `GateError` otherwise.

    The action is a dict of the arguments by name, defaults included, and the tool gets a private copy of them. Rules
    about calls read the `@trace` or `verify` that is open around the call, and the call is recorded there.

    Args:
        rules: Plain rules read the action, and rules about calls decide this call.
        approve: Asked when the decision is `approval`. Only `True` approves.
        context: Facts for the rules, or a function of the action that gives them.
        exclude: Parameters that are not data, such as a connection. They are passed on unchecked.
        name: The tool's name in the rules. By default, the function's.
        session: A session from `Checker.session`, or a function that gives the current one. Its history, context, mode
            and rules then apply too, and a held call gets an approval that lasts.
        options: Those of `check`.

    Example:
        from rulewright import gated, rule

        @gated(rule("limit", "expr", expr='output["amount"] <= 100'))
        def refund(amount):
            return "Refunded."

        assert refund(20) == "Refunded."  # refund(250) raises GateError.
    """
    checker = _checker(rules, options)
    if approve is not None and not callable(approve):
        raise RulewrightError("approve is a function that takes the decision and returns True.", code="gate.option")
    if session is not None and options.get("trace") is not None:
        raise RulewrightError("A session has its own history, so it takes no trace.", code="gate.option")
    gates_exist.set()
    follow_threads()

    def decorate(tool: Callable[P, R]) -> Callable[P, R]:
        signature = ToolSignature(tool, as_tuple(exclude), name)

        def admission_of(bound: inspect.BoundArguments) -> _Admission:
            return _Admission(checker, signature.name, signature.action(bound), options, _current(session))

        @functools.wraps(tool)
        def run(*args: P.args, **kwargs: P.kwargs) -> R:
            bound = signature.bind(args, kwargs)
            known = wait_for(context(signature.action(bound))) if callable(context) else context
            with admission_of(bound) as admission:
                admission.decide(known)
                if approve is not None and admission.is_held:
                    admission.answer(wait_for(approve(admission.decision)), known)
                admission.admit()
            with admission.running() as step:
                step.result = result = tool(*bound.args, **bound.kwargs)
            return result

        @functools.wraps(tool)
        async def run_async(*args: P.args, **kwargs: P.kwargs) -> Any:
            bound = signature.bind(args, kwargs)
            known = await off_loop(context, signature.action(bound)) if callable(context) else context
            with admission_of(bound) as admission:
                await off_loop(admission.decide, known)
                if approve is not None and admission.is_held:
                    await off_loop(admission.answer, await off_loop(approve, admission.decision), known)
                admission.admit()
            with admission.running() as step:
                step.result = result = await cast(Awaitable[Any], tool(*bound.args, **bound.kwargs))
            return result

        return cast(Callable[P, R], run_async) if is_async(tool) else run

    return decorate


class _Admission:
    """One call on its way through a gate. If the block raises, the call did not run, and is withdrawn."""

    decision: Decision

    def __init__(
        self,
        checker: Checker,
        name: str,
        action: dict[str, Any],
        options: dict[str, Any],
        session: "PolicySession | None",
    ) -> None:
        self._checker = checker
        self._name = name
        self._action = action
        self._options = options
        self._session = session
        self._text = as_text(action)
        self._arguments = read_arguments(name, self._text)
        self._is_approved = False
        self._reservation = Reservation(name, self._arguments)

    def __enter__(self) -> "_Admission":
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        if kind is not None:
            self._reservation.withdraw()

    @property
    def is_held(self) -> bool:
        return self.decision.decision == "approval" and not self.decision.shadow

    def decide(self, context: Context) -> None:
        if self._session is not None:
            judge = functools.partial(self._judge, self._session.context_with(context))
            self.decision = self._session.decide(self._name, self._arguments, None, judge)
            return
        if self._options.get("trace") is None:
            trace, call = self._reservation.history()
        else:
            trace = as_trace(self._options["trace"])
            call, _ = place_call(trace, self._name, self._arguments, None)
        self.decision = _decide(self._checker, self._action, self._text, trace, call, context, self._options)

    def answer(self, approved: object, context: Context) -> None:
        """Take the answer of `approve`. A session decides afresh, because other calls may have run meanwhile."""
        if approved is not True:
            return
        if self._session is None or self.decision.approval is None:
            self._is_approved = True
            return
        self._session.approvals.approve(self.decision.approval, by="the gate's approve function")
        self.decide(context)

    def admit(self) -> None:
        attempt = current_attempt.get()
        # A person may have taken longer than the run's budget.
        is_late = attempt is not None and attempt.is_over and self._session is None
        if (self.decision or self._is_approved) and not is_late:
            return
        if is_late:
            raise self._refusal(f"{self._name} did not run. The budget of its run is spent.", "gate.denied")
        if self.decision.decision == "deny":
            raise self._refusal(f"{self._name} did not run. {self.decision}", "gate.denied")
        waits = f" It waits as {self.decision.approval}." if self.decision.approval else ""
        message = f"{self._name} did not run, because nobody approved it.{waits} {self.decision}"
        raise self._refusal(message, "gate.not-approved")

    @contextlib.contextmanager
    def running(self) -> Iterator[Step]:
        """Record the block as the call. Set the step's result inside it."""
        id = self.decision.call_id
        session = self._session
        try:
            with self._reservation.running(approved=self._is_approved or bool(self.decision.approved_by)) as step:
                yield step
        except Exception as error:  # A call that was cancelled may have had its effect, so it stays counted.
            if session is not None and id is not None:
                session.result(id, error=error)
            raise
        if session is not None and id is not None:
            verdict = session.result(id, step.result)
            if not verdict.passed and session.mode == "enforce":
                raise HaltError(verdict.feedback, code="gate.result")

    def _judge(self, context: Context, call: Call, faults: tuple[Result, ...]) -> Verdict:
        trace = Trace(steps=(*call.history.steps[: call.place], call.step), gaps=tuple(call.history.gaps))
        faults = (*faults, *self._objections_of_session(context, call))
        return _decide(self._checker, self._action, self._text, trace, call, context, self._options, faults).verdict

    def _objections_of_session(self, context: Context, call: Call) -> list[Result]:
        """The session's own rules on this tool hold too. The gate guards it, so they need not name it."""
        assert self._session is not None
        checker = self._session.checker
        own = self._checker.rubric.rules
        others = {rule.id for rule in rules_for(checker.rubric, self._name) if rule not in own}
        if not others:
            return []
        results = checker.review(context=context).placed_call(call).results
        return [result for result in results if result.blocks and result.rule_id in others]

    def _refusal(self, message: str, code: str) -> GateError:
        error = GateError(message, code=code)
        error.decision = self.decision
        return error


def _current(session: "PolicySession | Callable[[], PolicySession] | None") -> "PolicySession | None":
    if session is None:
        return None
    from rulewright._runtime.sessions.session import PolicySession

    current = session() if callable(session) else session
    if not isinstance(current, PolicySession):
        hint = "Make one with Checker(rules).session(id)."
        raise RulewrightError(f"A {type(current).__name__} is not a session.", code="gate.option", hint=hint)
    return current


def _checker(rules: Rules, options: dict[str, Any]) -> Checker:
    if unknown := sorted(options.keys() - set(_OPTIONS)):
        hint = suggest(unknown[0], [*_OPTIONS, *(gated.__kwdefaults__ or ())])
        raise RulewrightError(f'A gate has no option "{unknown[0]}".', code="gate.option", hint=hint)
    return Checker(rules, **{name: options[name] for name in _CHECKER_OPTIONS if name in options})


def _decide(
    checker: Checker,
    action: Any,
    text: str,
    trace: Trace | None,
    call: Call | None,
    context: Context,
    options: dict[str, Any],
    faults: tuple[Result, ...] = (),
) -> Decision:
    if trace is not None and call is not None:
        trace = trace_through(trace, call)
    review = checker.review(input=options.get("input"), context=context, artifact=options.get("artifact"), trace=trace)
    verdict = review.action(text, call, unwrap=options.get("unwrap", False), faults=faults)
    return Decision(action, verdict, tool=call.step.name if call else None)


def _unanswered_call(trace: Trace, arguments: Any) -> Call:
    wanted = strictjson.identity(arguments)
    places = [
        place
        for place, step in enumerate(trace.steps)
        if is_pending(step) and strictjson.identity(step.arguments) == wanted
    ]
    if len({trace.steps[place].name for place in places}) != 1:
        found = "several tools' unanswered calls" if places else "no unanswered call"
        message = f"Some rules are about tool calls, and the trace has {found} with this action as its arguments."
        hint = "Name the tool: Checker(rules).call(name, arguments, history=messages)."
        raise RulewrightError(message, code="gate.no-call", hint=hint)
    return ending_with(trace, places[-1], trace.steps[places[-1]])
