"""`gate` and `@gated`: deciding whether an action may be carried out."""

import copy
import functools
import inspect
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, ParamSpec, TypeVar, cast

from rulewright.core.callables import awaited, is_async
from rulewright.core.data import NotData, to_data
from rulewright.core.errors import HaltError, RulewrightError, suggest
from rulewright.core.values import plain
from rulewright.core.verdict import Verdict
from rulewright.runtime.build import Rules, as_rubric
from rulewright.runtime.checking import check
from rulewright.runtime.setting import Context

P = ParamSpec("P")
R = TypeVar("R")


@dataclass(frozen=True, slots=True)
class Decision:
    """What a gate said about `action`. It is true only for `allow`."""

    action: Any
    verdict: Verdict

    @property
    def decision(self) -> Literal["allow", "approval", "deny"]:
        return self.verdict.decision

    def to_dict(self) -> dict[str, Any]:
        return {"decision": self.decision, "action": plain(self.action), "verdict": self.verdict.to_dict()}

    def __str__(self) -> str:
        opening = {"allow": "Allowed by", "approval": "Needs approval under", "deny": "Denied by"}[self.decision]
        unchecked = ["No rule that can block applied to this action."] if self.verdict.passed and not self else []
        return "\n  ".join([f"{opening} {self.verdict.rubric.name}.", *unchecked, *self.verdict.details()])

    def __bool__(self) -> bool:
        return self.decision == "allow"


class GateError(HaltError):
    """A gated tool did not run: the call was denied, or was not approved. `decision` says why."""

    decision: Decision
    receipt = None


def gate(action: Any, rules: Rules, *, context: Context = None, **options: Any) -> Decision:
    """Decide on `action`, a dict or JSON text, without retrying or editing it. The options are those of `check`.

    The decision is `approval` only if every rule in the way failed and has `on_fail="approval"`. Anything undecided
    denies, and so does an action that no error-severity rule applied to.
    """
    return Decision(action, check(action, rules, context=context, **options))


def gated(
    rules: Rules,
    *,
    approve: Callable[[Decision], bool | Awaitable[bool]] | None = None,
    context: Context | Callable[[dict[str, Any]], Context | Awaitable[Context]] = None,
    exclude: Sequence[str] = (),
    **options: Any,
) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Let a sync or async tool run only once `gate` allows its arguments, and raise `GateError` otherwise.

    The action is a dict of the arguments by name, defaults included, and the tool gets a private copy of them.
    `approve` is asked when the decision is `approval`, and only `True` approves. `context` may be a function of the
    action. `exclude` names parameters that are not data, such as a connection: they are passed on unchecked.
    """
    rubric = as_rubric(rules)
    _refuse_bad_options(approve, options)

    def decorate(tool: Callable[P, R]) -> Callable[P, R]:
        calls = _Calls(tool, [exclude] if isinstance(exclude, str) else exclude)

        @functools.wraps(tool)
        def run(*args: P.args, **kwargs: P.kwargs) -> R:
            call = calls.bind(args, kwargs)
            known = _wait(context(calls.action(call))) if callable(context) else context
            decision = gate(calls.action(call), rubric, context=known, **options)
            calls.admit(decision, _wait(approve(decision)) if approve and decision.decision == "approval" else False)
            return tool(*call.args, **call.kwargs)

        @functools.wraps(tool)
        async def run_async(*args: P.args, **kwargs: P.kwargs) -> Any:
            call = calls.bind(args, kwargs)
            known = await _off_loop(context, calls.action(call)) if callable(context) else context
            decision = await _off_loop(gate, calls.action(call), rubric, context=known, **options)
            asks = approve and decision.decision == "approval"
            calls.admit(decision, await _off_loop(approve, decision) if asks else False)
            return await cast(Awaitable[Any], tool(*call.args, **call.kwargs))

        return cast(Callable[P, R], run_async) if is_async(tool) else run

    return decorate


class _Calls:
    """The calls of one tool, as private arguments and as actions."""

    def __init__(self, tool: Callable[..., Any], exclude: Sequence[str]) -> None:
        self._name = getattr(tool, "__name__", type(tool).__name__)
        self._signature = inspect.signature(tool)
        names = list(self._signature.parameters)
        for name in set(exclude).difference(names):
            raise self._bad_call(f'There is no parameter "{name}" to exclude.', suggest(name, names))
        is_method = "." in getattr(tool, "__qualname__", "").rpartition("<locals>.")[2]
        self._excluded = {*exclude, *(name for name in names[:1] if is_method and name in ("self", "cls"))}

    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> inspect.BoundArguments:
        """The arguments, copied so that nobody else can change them between the check and the call."""
        call = self._signature.bind(*args, **kwargs)
        call.apply_defaults()
        for name in call.arguments.keys() - self._excluded:
            try:
                call.arguments[name] = copy.deepcopy(call.arguments[name])
            except (TypeError, RecursionError, copy.Error) as error:
                raise self._not_data(name, f"something that cannot be copied ({error})") from None
        return call

    def action(self, call: inspect.BoundArguments) -> dict[str, Any]:
        """A new dict that shares nothing changeable with `call`."""

        action: dict[str, Any] = {}
        for name, value in call.arguments.items():
            if name in self._excluded:
                continue
            try:
                data = to_data(value, "python")
            except NotData as unfit:
                raise self._not_data(name, unfit.what) from None
            members = data if self._signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD else {name: data}
            for twice in members.keys() & action.keys():
                raise self._bad_call(f'Two arguments are named "{twice}", so the rules could see only one.')
            action |= members
        return action

    def admit(self, decision: Decision, approved: object) -> None:
        if decision or approved is True:
            return
        denied = decision.decision == "deny"
        message = f"{self._name} did not run{'' if denied else ', because nobody approved it'}. {decision}"
        error = GateError(message, code="gate.denied" if denied else "gate.not-approved")
        error.decision = decision
        raise error

    def _not_data(self, name: str, what: str) -> RulewrightError:
        return self._bad_call(f'The argument "{name}" holds {what}.', f'To pass it unchecked, set exclude=["{name}"].')

    def _bad_call(self, message: str, hint: str | None = None) -> RulewrightError:
        return RulewrightError(message, code="gate.argument", where=self._name, hint=hint)


def _refuse_bad_options(approve: object, options: dict[str, Any]) -> None:
    if approve is not None and not callable(approve):
        raise RulewrightError("approve is a function that takes the decision and returns True.", code="gate.option")
    known = {*(check.__kwdefaults__ or ()), *(gated.__kwdefaults__ or ())}
    for name in options.keys() - known:
        raise RulewrightError(f'gated has no option "{name}".', code="gate.option", hint=suggest(name, known))


async def _off_loop(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Call a sync or async function. A sync one may wait for a person or a query, so it gets a thread."""
    import asyncio

    if is_async(function):
        return await function(*args, **kwargs)
    return await awaited(await asyncio.to_thread(function, *args, **kwargs))


def _wait(answer: Any) -> Any:
    """The result of a sync or async function, for a sync tool."""
    if not inspect.isawaitable(answer):
        return answer
    import asyncio

    async def result() -> Any:
        return await answer

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        if inspect.iscoroutine(answer):
            answer.close()
        message = "A sync tool that is called on an event loop cannot wait for an async function."
        raise RulewrightError(message, code="gate.async", hint="Make the tool async, or call it in a thread.")
    return asyncio.run(result())
