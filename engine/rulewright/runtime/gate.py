"""`gate` and `@gated`: deciding whether an action may be carried out."""

import functools
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, ParamSpec, TypeVar, cast

from rulewright.core import strictjson
from rulewright.core.callables import is_async, off_loop, wait_for
from rulewright.core.context import Context
from rulewright.core.errors import RulewrightError, suggest
from rulewright.core.history import Call
from rulewright.core.trace import Trace, current_attempt
from rulewright.core.values import as_tuple
from rulewright.runtime.build import Rules
from rulewright.runtime.checker import Checker
from rulewright.runtime.decision import Decision, GateError
from rulewright.runtime.gated_calls import Reservation, Signature
from rulewright.runtime.live_calls import ending_with, is_pending, place_call, read_arguments, trace_through
from rulewright.runtime.review import as_text, as_trace
from rulewright.traces.recorder import gates_exist
from rulewright.traces.threads import follow_threads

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
        options: Those of `check`.
    """
    checker = _checker(rules, options)
    if approve is not None and not callable(approve):
        raise RulewrightError("approve is a function that takes the decision and returns True.", code="gate.option")
    gates_exist.set()
    follow_threads()

    def decorate(tool: Callable[P, R]) -> Callable[P, R]:
        signature = Signature(tool, as_tuple(exclude), name)

        @functools.wraps(tool)
        def run(*args: P.args, **kwargs: P.kwargs) -> R:
            bound = signature.bind(args, kwargs)
            known = wait_for(context(signature.action(bound))) if callable(context) else context
            with _Admission(checker, signature.name, signature.action(bound), options) as admission:
                decision = admission.decide(known)
                asks = approve is not None and decision.decision == "approval"
                admission.admit(decision, wait_for(approve(decision)) if approve and asks else False)
            with admission.reservation.running(approved=asks) as step:
                step.result = result = tool(*bound.args, **bound.kwargs)
            return result

        @functools.wraps(tool)
        async def run_async(*args: P.args, **kwargs: P.kwargs) -> Any:
            bound = signature.bind(args, kwargs)
            known = await off_loop(context, signature.action(bound)) if callable(context) else context
            with _Admission(checker, signature.name, signature.action(bound), options) as admission:
                decision = await off_loop(admission.decide, known)
                asks = approve is not None and decision.decision == "approval"
                admission.admit(decision, await off_loop(approve, decision) if asks else False)
            with admission.reservation.running(approved=asks) as step:
                step.result = result = await cast(Awaitable[Any], tool(*bound.args, **bound.kwargs))
            return result

        return cast(Callable[P, R], run_async) if is_async(tool) else run

    return decorate


class _Admission:
    """One call on its way through a gate. If the block raises, the call did not run, and is withdrawn."""

    def __init__(self, checker: Checker, name: str, action: dict[str, Any], options: dict[str, Any]) -> None:
        self._checker = checker
        self._name = name
        self._action = action
        self._options = options
        self._text = as_text(action)
        self._arguments = read_arguments(name, self._text)
        self.reservation = Reservation(name, self._arguments)

    def __enter__(self) -> "_Admission":
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        if kind is not None:
            self.reservation.withdraw()

    def decide(self, context: Context) -> Decision:
        if self._options.get("trace") is None:
            trace, call = self.reservation.history()
        else:
            trace = as_trace(self._options["trace"])
            call, _ = place_call(trace, self._name, self._arguments, None)
        return _decide(self._checker, self._action, self._text, trace, call, context, self._options)

    def admit(self, decision: Decision, approved: object) -> None:
        attempt = current_attempt.get()
        is_late = attempt is not None and attempt.is_over  # A person may have taken longer than the run's budget.
        if (decision or approved is True) and not is_late:
            return
        if is_late:
            error = GateError(f"{self._name} did not run. The budget of its run is spent.", code="gate.denied")
        elif decision.decision == "deny":
            error = GateError(f"{self._name} did not run. {decision}", code="gate.denied")
        else:
            error = GateError(
                f"{self._name} did not run, because nobody approved it. {decision}", code="gate.not-approved"
            )
        error.decision = decision
        raise error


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
) -> Decision:
    if trace is not None and call is not None:
        trace = trace_through(trace, call)
    review = checker.review(input=options.get("input"), context=context, artifact=options.get("artifact"), trace=trace)
    return Decision(action, review.action(text, call, unwrap=options.get("unwrap", False)))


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
