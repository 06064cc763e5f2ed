"""One call of a gated function: its arguments as an action, and its step in the trace that is open around it."""

import contextlib
import copy
import inspect
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, get_args

from rulewright._core.data import NotData, to_data
from rulewright._core.errors import RulewrightError, suggest
from rulewright._core.history import Call
from rulewright._core.trace import Evidence, Step, Trace, TraceGap, current_attempt
from rulewright._runtime.live_calls import ending_with
from rulewright.traces import _recorder as recorder
from rulewright.traces._snapshots import snapshot

_NO_TRACE = TraceGap(
    "The rule reads the earlier steps, and there is no trace. Pass one with trace=, or record the agent with @trace.",
    frozenset(get_args(Evidence)),
    0,
)


class ToolSignature:
    """Turns the calls of one tool into private arguments and actions."""

    def __init__(self, tool: Callable[..., Any], exclude: Sequence[str], name: str | None) -> None:
        own_name = getattr(getattr(tool, "func", tool), "__name__", type(tool).__name__)
        self.name: str = name or getattr(tool, "rulewright_tool_name", own_name)
        self._signature = inspect.signature(tool)
        names = list(self._signature.parameters)
        if unknown := sorted(set(exclude).difference(names)):
            raise self._bad_call(f'There is no parameter "{unknown[0]}" to exclude.', suggest(unknown[0], names))
        self._excluded = set(exclude)
        is_method = "." in getattr(tool, "__qualname__", "").rpartition("<locals>.")[2]
        if is_method and names and names[0] in ("self", "cls"):
            self._excluded.add(names[0])

    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> inspect.BoundArguments:
        """The arguments, copied so that nobody else can change them between the check and the call."""
        bound = self._signature.bind(*args, **kwargs)
        bound.apply_defaults()
        for name in bound.arguments.keys() - self._excluded:
            try:
                bound.arguments[name] = copy.deepcopy(bound.arguments[name])
            except (TypeError, RecursionError, copy.Error) as error:
                raise self._not_data(name, f"something that cannot be copied ({error})") from None
        return bound

    def action(self, bound: inspect.BoundArguments) -> dict[str, Any]:
        """A new dict that shares nothing changeable with `bound`."""
        action: dict[str, Any] = {}
        for name, value in bound.arguments.items():
            if name in self._excluded:
                continue
            try:
                data = to_data(value, "python")
            except NotData as unfit:
                raise self._not_data(name, unfit.what) from None
            is_spread = self._signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD
            members = data if is_spread else {name: data}
            if twice := sorted(members.keys() & action.keys()):
                raise self._bad_call(f'Two arguments are named "{twice[0]}", so the rules could see only one.')
            action |= members
        return action

    def _not_data(self, name: str, what: str) -> RulewrightError:
        return self._bad_call(f'The argument "{name}" holds {what}.', f'To pass it unchecked, set exclude=["{name}"].')

    def _bad_call(self, message: str, hint: str | None = None) -> RulewrightError:
        return RulewrightError(message, code="gate.argument", where=self.name, hint=hint)


class Reservation:
    """The call's step in the open trace. It is there before the decision, so a parallel call counts it as running."""

    def __init__(self, name: str, arguments: Any) -> None:
        self._here = recorder.current()
        self._attempt = current_attempt.get()
        self._arguments = arguments
        self._around = self._attempt.around if self._attempt else []
        holders = (self._here.recording, self._attempt, *self._around)
        self._lists = [holder.steps for holder in holders if holder is not None]
        recorded = self._recorded_by_trace_tool(name)
        self._is_own = recorded is None
        self.step = recorded or Step(
            kind="tool", name=name, arguments=snapshot(arguments), start=time.time(), answered=False
        )
        if self._is_own and self._lists:
            recorder.join(self.step, self._here)

    def history(self) -> tuple[Trace, Call]:
        """The open trace with the earlier attempts of its run and of the runs around it, and this call in it."""
        step = replace(self.step, arguments=self._arguments)
        if not self._lists:
            trace = Trace(gaps=(_NO_TRACE,))
            return trace, ending_with(trace, 0, step)
        steps = tuple(self._lists[0])
        if self._attempt is not None:
            known = {each.id for each in steps}
            before = [each for run in (self._attempt, *self._around) for each in (*run.earlier, *run.steps)]
            missing = {each.id: each for each in before if each.id not in known}.values()
            steps = tuple(sorted((*missing, *steps), key=lambda each: int(each.id)))
        opened = self._here.recording.trace() if self._here.recording else Trace()
        trace = replace(opened, steps=steps)
        place = next(place for place, each in enumerate(steps) if each is self.step)
        return trace, ending_with(trace, place, step)

    def withdraw(self) -> None:
        """The call will not run."""
        self.step.denied = True
        if self._is_own:
            for steps in self._lists:
                steps.remove(self.step)

    @contextlib.contextmanager
    def running(self, *, approved: bool) -> Iterator[Step]:
        """Record the block as the call. Set the step's result inside it."""
        self.step.approved = approved or None
        if not self._is_own or not self._lists:
            yield Step(kind="tool")
            return
        with recorder.inside(self.step, gated=self.step.name):
            yield self.step

    def _recorded_by_trace_tool(self, name: str) -> Step | None:
        """The step of a `@trace_tool` that stands directly around the gate."""
        if not self._lists or self._here.parent is None or self._here.gated is not None:
            return None
        parent = next((step for step in reversed(self._lists[0]) if step.id == self._here.parent), None)
        return parent if parent is not None and parent.kind == "tool" and parent.name == name else None
