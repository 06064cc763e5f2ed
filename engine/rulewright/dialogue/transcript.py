"""What happened in a conversation, as the steps of a trace and as the chat history that the model is shown."""

import functools
import itertools
import re
import time
from collections.abc import Callable, Iterable
from typing import Any

from rulewright.core.trace import Step, StepKind, Trace
from rulewright.llm.messages import Message, ToolCall

_WITHHELD = "withheld"
_NOT_IN_A_NAME = re.compile(r"[^\w-]", re.A)


class _LazyTrace(Trace):
    """Copies its steps when a rule reads them. A copy for every check would make a long session quadratic."""

    _read: Callable[[], tuple[Step, ...]]

    @functools.cached_property
    def steps(self) -> tuple[Step, ...]:
        return self._read()


class Transcript:
    """Only text that was sent has a place here. A call that was refused is a span, since no tool ran."""

    def __init__(self, steps: Iterable[Step] = ()) -> None:
        self.steps = list(steps)
        self.history: list[dict[str, Any]] = []
        for step in self.steps:
            self.show(step)

    def add(self, kind: StepKind, **fields: Any) -> Step:
        """Add a step that is over."""
        step = self.begin(kind, **fields)
        step.end = time.time()
        self.show(step)
        return step

    def begin(self, kind: StepKind, *, start: float | None = None, **fields: Any) -> Step:
        step = Step(kind=kind, id=str(len(self.steps) + 1), start=start or time.time(), **fields)
        self.steps.append(step)
        return step

    def so_far(self, *proposed: Step, **fields: Any) -> Trace:
        """The steps until now, and then `proposed`."""
        trace, count = _LazyTrace(**fields), len(self.steps)
        del vars(trace)["steps"]
        vars(trace)["_read"] = lambda: (*self.steps[:count], *proposed)
        return trace

    def latest(self, most: int) -> list[dict[str, Any]]:
        """The whole turns among the last `most` chat messages, and at least the last turn."""
        history = self.history
        if (cut := len(history) - most) <= 0:
            return history[:]
        starts = itertools.chain(range(cut, len(history)), reversed(range(cut)))
        return history[next((at for at in starts if history[at]["role"] == "user"), 0) :]

    def show(self, step: Step) -> None:
        if step.kind in ("user", "model") and step.text is not None and step.name != _WITHHELD:
            self.history.append({"role": "user" if step.kind == "user" else "assistant", "content": step.text})
        elif step.kind in ("tool", "span"):
            # A call and its result go in together: servers refuse a history in which one is missing,
            # or in which the name that a model made up is one that no tool can have.
            call = ToolCall(_NOT_IN_A_NAME.sub("_", step.name[:64]) or "_", step.arguments, id=f"c{step.id:0>8}")
            # An exception's text was not written for a model, and may hold a secret.
            problem = step.error if step.kind == "span" else "The tool failed."
            self.history += [Message(tool_calls=(call,)).to_chat(), call.reply(problem if step.error else step.result)]

    def withhold(self, message: Step) -> None:
        """Keep the user's latest message from the model from now on."""
        message.name = _WITHHELD
        del self.history[next(at for at in reversed(range(len(self.history))) if self.history[at]["role"] == "user")]
