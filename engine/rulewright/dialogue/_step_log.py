"""What happened in a conversation, as the steps of a trace and as the chat history that the model is shown."""

import itertools
import re
import time
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from rulewright._core.trace import Focus, Step, StepKind, Trace
from rulewright.llm._messages import Message, ToolCall

_WITHHELD = "withheld"
_NOT_IN_A_NAME = re.compile(r"[^\w-]", re.A)


class StepLog:
    """Only text that was sent has a place here. A call that was refused is a span, since no tool ran."""

    def __init__(self, steps: Iterable[Step] = ()) -> None:
        self.steps = list(steps)
        self._for_rules = [_unreadable(step) if _is_withheld(step) else step for step in self.steps]
        self.history: list[dict[str, Any]] = []
        for step in self.steps:
            self.show(step)

    def add(self, kind: StepKind, **fields: Any) -> Step:
        """Add a step that is over."""
        step = self.begin(kind, **fields)
        step.end = time.time()
        step.answered = True
        self.show(step)
        return step

    def begin(self, kind: StepKind, *, start: float | None = None, **fields: Any) -> Step:
        step = Step(kind=kind, id=str(len(self.steps) + 1), start=start or time.time(), **fields)
        step.answered = kind != "tool"
        self.steps.append(step)
        self._for_rules.append(step)
        return step

    def so_far(self, **fields: Any) -> Trace:
        """The trace that rules read. A dropped message gives no consent and no evidence, and reaches no judge."""
        return Trace(steps=tuple(self._for_rules), **fields)

    def for_reply(self, **fields: Any) -> Trace:
        """The trace for a draft: the calls since the user's message are judged with it, and nothing that was sent."""
        places = reversed(range(len(self.steps)))
        asked = next((place for place in places if self.steps[place].kind == "user"), 0)
        return self.so_far(focus=Focus(calls=asked, turns=len(self.steps)), **fields)

    def latest(self, most: int) -> list[dict[str, Any]]:
        """The whole turns among the last `most` chat messages, and at least the last turn."""
        history = self.history
        cut = len(history) - most
        if cut <= 0:
            return history[:]
        starts = itertools.chain(range(cut, len(history)), reversed(range(cut)))
        return history[next((at for at in starts if history[at]["role"] == "user"), 0) :]

    def show(self, step: Step) -> None:
        if step.kind in ("user", "model") and step.text is not None and not _is_withheld(step):
            self.history.append({"role": "user" if step.kind == "user" else "assistant", "content": step.text})
        elif step.kind in ("tool", "span"):
            # A call and its result go in together: servers refuse a history in which one is missing,
            # or in which the name that a model made up is one that no tool can have.
            name = _NOT_IN_A_NAME.sub("_", step.name[:64]) or "_"
            call = ToolCall(name, _models_arguments(step), id=f"c{step.id:0>8}")
            # An exception's text was not written for a model, and may hold a secret.
            problem = step.error if step.kind == "span" else "The tool failed."
            self.history += [Message(tool_calls=(call,)).to_chat(), call.reply(problem if step.error else step.result)]

    def withhold(self, message: Step) -> None:
        """Keep the user's latest message from the model and the rules from now on."""
        message.name = _WITHHELD
        self._for_rules[int(message.id) - 1] = _unreadable(message)
        del self.history[next(at for at in reversed(range(len(self.history))) if self.history[at]["role"] == "user")]


def _is_withheld(step: Step) -> bool:
    return step.kind == "user" and step.name == _WITHHELD


def _unreadable(message: Step) -> Step:
    """Still a message, so that a yes which came before it is not taken for the user's last word."""
    return replace(message, text="(withheld)")


def _models_arguments(step: Step) -> Any:
    """A call that ran also holds the values of the tool's private parameters."""
    if step.kind != "tool" or not isinstance(step.arguments, dict):
        return step.arguments
    return {name: value for name, value in step.arguments.items() if not name.startswith("_")}
