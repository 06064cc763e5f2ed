"""One call of a decorated function, as steps."""

import inspect
import time
from collections.abc import Callable, Mapping
from typing import Any, Literal

from rulewright._core.agent import AgentRequest, AgentResponse
from rulewright._core.logs import get_logger
from rulewright._core.trace import Step, current_attempt
from rulewright.traces._fields import as_text
from rulewright.traces._recorder import File, Place, Recording, current, destination, end_step, gates_exist, join
from rulewright.traces._snapshots import snapshot

TraceId = str | Callable[..., object] | None


class Traced:
    """A decorated function and the decorator's options."""

    def __init__(
        self, function: Callable[..., Any], kind: Literal["span", "tool"], name: str | None, file: File, id: TraceId
    ) -> None:
        self.kind = kind
        self.file = file
        self.id = id
        self.name = name or getattr(getattr(function, "func", function), "__name__", type(function).__name__)
        try:
            parameters = list(inspect.signature(function).parameters.values())
        except (TypeError, ValueError):
            parameters = []
        self._names = [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
        self._rest = next((each.name for each in parameters if each.kind is each.VAR_POSITIONAL), "args")

    def begin(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> "TracedCall | None":
        """None if nothing would read the record."""
        try:
            here = current()
            if self.kind == "tool" and here.gated == self.name:
                return None
            if here.recording or gates_exist.is_set() or current_attempt.get() is not None or destination(self.file):
                return TracedCall(self, here, args, kwargs)
        except Exception:
            _report(self.name)
        return None

    def arguments(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        """The arguments that were passed, by name."""
        named = dict(zip(self._names, args, strict=False))
        if self._names and self._names[0] in ("self", "cls"):
            named.pop(self._names[0], None)
        if len(args) > len(self._names):
            named[self._rest] = args[len(self._names) :]
        return named | kwargs

    def trace_id(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        try:
            return self.id(*args, **kwargs) if callable(self.id) else self.id
        except Exception:
            _report(self.name)
            return None


class TracedCall:
    def __init__(self, traced: Traced, here: Place, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        arguments = traced.arguments(args, kwargs)
        self._is_agent = traced.kind == "span" and here.recording is None
        self._owned: Recording | None = None
        if here.recording is None:
            input, context = _input_and_context(arguments) if self._is_agent else (arguments, None)
            self._owned = Recording(id=traced.trace_id(args, kwargs), input=input, context=context, file=traced.file)
            here = Place(self._owned, here.parent)
        elif traced.file and not here.recording.file:
            here.recording.file = destination(traced.file)
        if self._is_agent and self._owned and isinstance(self._owned.input, str):
            join(Step(kind="user", text=self._owned.input), here)
        kept = None if self._is_agent else snapshot(arguments)
        step = Step(kind=traced.kind, name=traced.name, arguments=kept, start=time.time())
        step.answered = traced.kind != "tool"
        self._step = join(step, here)
        self.inside = Place(here.recording, self._step.id)

    def finish(self, result: Any = None, error: BaseException | None = None) -> None:
        try:
            self._step.result = None if self._is_agent else result
            end_step(self._step, error)
            if self._is_agent and result is not None:
                self._reply(result)
            if self._owned:
                self._owned.close()
        except Exception:
            _report(self._step.name)

    def _reply(self, result: Any) -> None:
        """What the agent returned is its last turn, unless a model step inside it has just said the same."""
        text = as_text(snapshot(result.content if isinstance(result, AgentResponse) else result))
        turns = [step for step in self._owned.steps if step.kind == "model"] if self._owned else []
        if turns and turns[-1].text == text:
            return
        reply = Step(kind="model", text=text)
        if isinstance(result, AgentResponse) and not turns and (result.prompt_tokens or result.completion_tokens):
            reply.prompt_tokens = result.prompt_tokens
            reply.completion_tokens = result.completion_tokens
        join(reply, self.inside)


def _input_and_context(arguments: dict[str, Any]) -> tuple[Any, Mapping[str, Any] | None]:
    """An argument named `context` is the trace's context. The others are its input; a single one, as it is."""
    given = dict(arguments)
    context = given.pop("context", None) if isinstance(given.get("context"), str | list | Mapping | None) else None
    input = next(iter(given.values())) if len(given) == 1 else given or None
    if isinstance(input, AgentRequest):
        return input.prompt, input.context
    return input, {"source": context} if isinstance(context, str | list) else context


def _report(name: str) -> None:
    get_logger("rulewright").warning("A call of %s was not recorded in full.", name, exc_info=True)
