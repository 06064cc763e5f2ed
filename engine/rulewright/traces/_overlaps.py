"""A transcript of requests, responses and spans, which overlap: what a log tells twice counts once."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping
from itertools import islice
from typing import Any

from rulewright._core.trace import Step
from rulewright.traces._events import LogEvent, Speaker
from rulewright.traces._fields import canonical
from rulewright.traces._transcript import Transcript
from rulewright.traces._unanswered import Waiting

_MOST_COMPARED = 64
"""A call that matches no other exactly is compared loosely with this many, so that the cost stays in step."""


class OverlappingTranscript(Transcript):
    def __init__(self) -> None:
        super().__init__()
        self._said: Counter[Hashable] = Counter()
        self._calls: defaultdict[Hashable, list[Step]] = defaultdict(list)
        self._unrun = _Unrun()

    def text(self, speaker: Speaker, text: str | None, parent: str | None = None) -> Step:
        self._said[LogEvent(speaker, text).signature] += 1
        return super().text(speaker, text, parent)

    def call(self, id: str, name: str, arguments: Any) -> Step:
        step = super().call(id, name, arguments)
        for key in _keys(id, name, arguments):
            self._calls[key].append(step)
        return step

    def gap(self, event: LogEvent) -> None:
        self._said[event.signature] += 1
        super().gap(event)

    def resend(self, events: list[LogEvent], parent: str | None = None, *, whole: bool = True) -> None:
        """Add what is new in a request. Unless it is `whole`, the server keeps the history and the rest is all new."""
        if not whole:
            self.say([each for each in events if each.kind != "system" or not self._said[each.signature]], parent)
            return
        last_reply = max((at for at, event in enumerate(events) if event.kind in ("model", "call")), default=-1)
        seen: Counter[Hashable] = Counter()
        known = _Resent(self._calls)
        waiting = Waiting()
        opens_turn = False
        for at, event in enumerate(events):
            if event.kind == "call":
                if self._is_restated(event):
                    continue
                if (step := known.take(event)) is None:
                    if opens_turn:
                        self.text("model", None, parent)
                    step = self.call(event.id, event.name, event.value)
                    known.taken.add(id(step))
                waiting.add(event.id, step)
                opens_turn = False
            elif event.kind == "result":
                step = self._resent_call(event, waiting) or self._unseen_call(event.id, event.name)
                self._unanswered.drop(step)
                self._answer(step, event.value, event.error)
            elif event.kind == "model" and not event.text:
                opens_turn = True
            else:
                seen[event.signature] += 1
                is_new = seen[event.signature] > self._said[event.signature]
                if event.kind == "user" and 0 <= last_reply < at:
                    # A second "yes" is new if it answers something new, even when the first has left the history.
                    answer = (event.signature, events[last_reply].signature, at - last_reply)
                    is_new = is_new or not self._said[answer]
                    self._said[answer] += is_new
                if is_new and event.kind == "gap":
                    self.gap(event)
                elif is_new and event.kind != "gap":
                    self.text(event.kind, event.text, parent)

    def reply(self, events: list[LogEvent], turn: Step) -> None:
        """Add a model's response. `turn` has its name, timing and tokens, and takes its first text."""
        self.turn = self.add(turn)
        if events and events[0].kind == "model":
            turn.text = events[0].text
            self._said[events[0].signature] += 1
            events = events[1:]
        for event in events:
            if event.kind == "call":
                if not self._is_restated(event):
                    self._unrun.add(self.call(event.id, event.name, event.value))
            elif event.kind == "result":
                self.result(event.id, event.name, event.value, event.error)
            elif event.kind != "gap":
                self.text(event.kind, event.text, turn.parent)
            elif not event.restates:  # A summary in a response is of the request, which has been read.
                self.gap(event)

    def requested(self, name: str, call_id: str, arguments: Any) -> Step | None:
        """The call that a model asked for and that a span with these details carries out. Each is given once."""
        step = next(self._candidates(name, call_id, arguments), None)
        if step is not None:
            self._unrun.remove(step)
            if not _agree(step.arguments, arguments):
                step.arguments = step.arguments | arguments  # What ran counts, over what was asked.
        return step

    def awaits(self, name: str) -> bool:
        """Whether a model has asked for a call of this tool that no span has carried out."""
        return bool(self._unrun.some(name))

    def name_asked(self, label: str, call_id: str) -> str:
        """The name under which a model asked for the tool whose span is labelled, say, "Tool: search"."""
        if self.awaits(label):
            return label
        if call_id and (asked := self._unrun.some(("id", call_id))):
            return asked[0].name
        for word in label.replace(":", " ").replace(".", " ").split():
            if any(not (call_id and step.call_id) for step in self._unrun.some(word)):
                return word
        return label

    def unrequested(self, name: str, call_id: str, arguments: Any) -> Step:
        """Add a call that only a span tells of so far. Later history may repeat it."""
        step = self.call(call_id, name, arguments)
        self._calls[name].append(step)
        return step

    def _is_restated(self, call: LogEvent) -> bool:
        return call.restates and ("id", call.id) in self._calls

    def _candidates(self, name: str, call_id: str, arguments: Any) -> Iterator[Step]:
        """The calls that a span could carry out, from the surest to the least sure."""
        same_id = self._unrun.some(("named", call_id, name))
        yield from (step for step in same_id if _agree(step.arguments, arguments))
        yield from same_id
        equal = self._unrun.some((name, canonical(arguments)))
        yield from filter(self._unanswered.holds, equal)
        for step in self._unrun.some(name):
            if _agree(step.arguments, arguments) and self._unanswered.holds(step):
                yield step
        yield from equal  # A skewed clock can put a span after its own result.

    def _resent_call(self, result: LogEvent, waiting: Waiting) -> Step | None:
        """Some tracers give a resent call another id than its result, which keeps the id that it was asked under."""
        if result.id and not waiting.knows(result.id) and (asked := self._calls.get(("id", result.id))):
            waiting.drop(asked[-1])
            return asked[-1]
        return waiting.take(result.id, result.name) or self._unanswered.take(result.id, result.name)


class _Unrun:
    """The calls that models asked for and that no span has carried out, by name and by each of `_keys`."""

    def __init__(self) -> None:
        self._steps: defaultdict[Hashable, dict[int, Step]] = defaultdict(dict)

    def add(self, step: Step) -> None:
        for key in self._keys(step):
            self._steps[key][id(step)] = step

    def remove(self, step: Step) -> None:
        for key in self._keys(step):
            del self._steps[key][id(step)]

    def some(self, key: Hashable) -> list[Step]:
        """The oldest and the newest, in order."""
        steps = self._steps.get(key, {}).values()
        if len(steps) <= 2 * _MOST_COMPARED:
            return list(steps)
        return [*islice(steps, _MOST_COMPARED), *reversed(list(islice(reversed(steps), _MOST_COMPARED)))]

    def _keys(self, step: Step) -> list[Hashable]:
        return [step.name, *_keys(step.call_id or "", step.name, step.arguments)]


class _Resent:
    """Pairs the calls in one request's history with the steps that they repeat, one to one."""

    def __init__(self, calls: Mapping[Hashable, list[Step]]) -> None:
        self._calls = calls
        self._remaining: dict[Hashable, Iterator[Step]] = {}
        self.taken: set[int] = set()

    def take(self, call: LogEvent) -> Step | None:
        for key in (*_keys(call.id, call.name, call.value)[:3], call.name):
            for step in self._remaining.setdefault(key, iter(self._calls.get(key, ()))):
                if id(step) not in self.taken and (key != call.name or _agree(step.arguments, call.value)):
                    self.taken.add(id(step))
                    return step
        return None


def _keys(id: str, name: str, arguments: Any) -> list[Hashable]:
    """The ways to find a call again, from the surest to the least sure."""
    content = name, canonical(arguments)
    return [(id, content), content, ("named", id, name), ("id", id)] if id else [content]


def _agree(asked: Any, run: Any) -> bool:
    """A tool may be run with defaults added or types converted, but not with other values."""
    if not isinstance(asked, dict) or not isinstance(run, dict):
        return True
    return all(run[key] == value or str(run[key]) == str(value) for key, value in asked.items() if key in run)
