"""Building a trace's steps from events that are each told once."""

from collections.abc import Mapping
from typing import Any

from rulewright._core.trace import Step, Trace, TraceGap
from rulewright.traces._events import LogEvent, Speaker
from rulewright.traces._unanswered import Waiting


class Transcript:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.gaps: list[TraceGap] = []
        self.turn: Step | None = None
        """The model's turn that a call made now belongs to."""
        self._ids: dict[str, int] = {}
        self._unanswered = Waiting()
        self._has_met_summary = False

    def add(self, step: Step) -> Step:
        """Append `step` under an id of its own: call ids recur, and parents must be unambiguous."""
        id = step.id or f"{step.kind}-{len(self.steps)}"
        if id in self._ids:
            self._ids[id] += 1
            id = f"{id}#{self._ids[id]}"
        self._ids[id] = 1
        step.id = id
        self.steps.append(step)
        return step

    def say(self, events: list[LogEvent], parent: str | None = None) -> None:
        """Add events that are all new."""
        for event in events:
            if event.kind == "call":
                if not (event.restates and event.id in self._ids):
                    self.call(event.id, event.name, event.value)
            elif event.kind == "result":
                self.result(event.id, event.name, event.value, event.error)
            elif event.kind == "gap":
                self.gap(event)
            else:
                step = self.text(event.kind, event.text, parent)
                step.prompt_tokens, step.completion_tokens = event.tokens

    def text(self, speaker: Speaker, text: str | None, parent: str | None = None) -> Step:
        step = self.add(Step(kind=speaker, text=text, parent=parent))
        self.turn = step if speaker == "model" else None
        return step

    def call(self, id: str, name: str, arguments: Any) -> Step:
        parent = self.turn.id if self.turn else None
        step = Step(
            kind="tool", id=id, parent=parent, name=name, arguments=arguments, call_id=id or None, answered=False
        )
        self._unanswered.add(id, step)
        return self.add(step)

    def result(self, id: str, name: str, value: Any, error: str | None) -> Step:
        return self._answer(self._unanswered.take(id, name) or self._unseen_call(id, name), value, error)

    def gap(self, event: LogEvent) -> None:
        if not (event.restates and self._covers_summary()):
            self.gaps.append(TraceGap(event.text or "", event.value, len(self.steps)))

    def last_text(self) -> str | None:
        """The last assistant text. A blank one counts only if there is no other."""
        blank = None
        for step in reversed(self.steps):
            if step.kind == "model" and step.text is not None:
                if step.text.strip():
                    return step.text
                if blank is None:
                    blank = step.text
        return blank

    def trace(self, id: str | None, context: Mapping[str, Any], input: Any = None) -> Trace:
        if input is None:
            input = next((step.text for step in self.steps if step.kind == "user" and step.text), None)
        steps = tuple(self.steps)
        return Trace(id=id, input=input, output=self.last_text(), steps=steps, context=context, gaps=tuple(self.gaps))

    def _covers_summary(self) -> bool:
        """Whether what a summary replaces is here: as the model's earlier turns, or as the gap of an earlier one."""
        if self._has_met_summary:
            return True
        self._has_met_summary = True
        return any(step.kind == "tool" or (step.kind == "model" and step.text) for step in self.steps)

    def _unseen_call(self, id: str, name: str) -> Step:
        """A result shows that there was a call, even if the log lacks it."""
        self.turn = None
        step = self.call(id, name, None)
        self._unanswered.drop(step)
        return step

    def _answer(self, step: Step, value: Any, error: str | None) -> Step:
        if self.turn and step.parent == self.turn.id:
            self.turn = None
        if step.result is None or step.result == {}:
            step.result = value
        step.error = step.error or error
        step.answered = True
        return step
