"""Building a trace's steps from events, so that what a log tells twice counts once."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Any

from rulewright.core.trace import Step, Trace
from rulewright.traces.fields import canonical
from rulewright.traces.messages import Event


class Transcript:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        self._ids: Counter[str] = Counter()
        self._turn: Step | None = None
        self._said: Counter[Hashable] = Counter()
        self._calls: defaultdict[Hashable, list[Step]] = defaultdict(list)
        self._unanswered = _Waiting()
        self._unrun: defaultdict[str, list[tuple[str, Step]]] = defaultdict(list)

    def add(self, step: Step) -> Step:
        """Append `step` under an id of its own: call ids recur, and parents must be unambiguous."""
        id = step.id or f"{step.kind}-{len(self.steps)}"
        self._ids[id] += 1
        step.id = id if self._ids[id] == 1 else f"{id}#{self._ids[id]}"
        self.steps.append(step)
        return step

    def say(self, events: list[Event], parent: str | None = None) -> None:
        """Add events that are all new."""
        for event in events:
            if event.kind == "call":
                self._call(event)
            elif event.kind == "result":
                self._answer(self._unanswered.take(event), event)
            else:
                self._text(event, parent)

    def resend(self, events: list[Event], parent: str | None = None, *, whole: bool = True) -> None:
        """Add what is new in a request. Unless it is `whole`, the server keeps the history and the rest is all new."""
        if not whole:
            self.say([each for each in events if each.kind != "system" or not self._said[each.signature]], parent)
            return
        last_reply = max((at for at, event in enumerate(events) if event.kind in ("model", "call")), default=-1)
        seen: Counter[Hashable] = Counter()
        known, waiting, turn = _Resent(self._calls), _Waiting(), None
        for at, event in enumerate(events):
            if event.kind == "call":
                if (step := known.take(event)) is None:
                    if turn:
                        self._text(turn, parent)
                    known.taken.add(id(step := self._call(event)))
                waiting.add(event.id, step)
                turn = None
            elif event.kind == "result":
                self._answer(self._resent_call(event, waiting), event)
            elif event.kind == "model" and not event.text:
                turn = event
            elif event.kind == "user" and 0 <= last_reply < at:
                # A second "yes" is new if it answers something new, even when the first has left the history.
                answer = (event.signature, events[last_reply].signature, at - last_reply)
                seen[event.signature] += 1
                if not self._said[answer] or seen[event.signature] > self._said[event.signature]:
                    self._said[answer] += 1
                    self._text(event, parent)
            else:
                seen[event.signature] += 1
                if seen[event.signature] > self._said[event.signature]:
                    self._text(event, parent)

    def reply(self, events: list[Event], turn: Step) -> None:
        """Add a model's response. `turn` has its name, timing and tokens, and takes its first text."""
        self._turn = self.add(turn)
        if events and events[0].kind == "model":
            turn.text = events[0].text
            self._said[events[0].signature] += 1
            events = events[1:]
        for event in events:
            if event.kind == "call":
                self._unrun[event.name].append((event.id, self._call(event)))
            else:
                self.say([event], turn.parent)

    def requested(self, name: str, call_id: str, arguments: Any) -> Step | None:
        """The call that a model asked for and that a span with these details carries out. Each is given once."""
        asked = self._unrun.get(name, [])
        ways: tuple[Callable[[str, Step], object], ...] = (
            lambda id, step: id and id == call_id and _agree(step.arguments, arguments),
            lambda id, step: id and id == call_id,
            lambda id, step: step.arguments == arguments and self._unanswered.holds(step),
            lambda id, step: _agree(step.arguments, arguments) and self._unanswered.holds(step),
            lambda id, step: step.arguments == arguments,  # A skewed clock can put a span after its own result.
        )
        for fits in ways:
            for at, (id, step) in enumerate(asked):
                if fits(id, step):
                    del asked[at]
                    if not _agree(step.arguments, arguments):
                        step.arguments = step.arguments | arguments  # What ran counts, over what was asked.
                    return step
        return None

    def awaits(self, name: str) -> bool:
        """Whether a model has asked for a call of this tool that no span has carried out."""
        return bool(self._unrun.get(name))

    def name_asked(self, label: str, call_id: str) -> str:
        """The name under which a model asked for the tool whose span is labelled, say, "Tool: search"."""
        words = label.replace(":", " ").replace(".", " ").split()
        for name in () if self.awaits(label) else self._unrun:
            if any(id == call_id if id and call_id else name in words for id, _ in self._unrun[name]):
                return name
        return label

    def unrequested(self, name: str, call_id: str, arguments: Any) -> Step:
        """Add a call that only a span tells of so far. Later history may repeat it."""
        step = self._call(Event("call", id=call_id, name=name, value=arguments))
        self._calls[name].append(step)
        return step

    def last_text(self) -> str | None:
        """The last assistant text. A blank one counts only if there is no other."""
        texts = [step.text for step in self.steps if step.kind == "model" and step.text is not None]
        return next((text for text in reversed(texts) if text.strip()), texts[-1] if texts else None)

    def trace(self, id: str | None, context: Mapping[str, Any], input: Any = None) -> Trace:
        if input is None:
            input = next((step.text for step in self.steps if step.kind == "user" and step.text), None)
        return Trace(id=id, input=input, output=self.last_text(), steps=tuple(self.steps), context=context)

    def _text(self, event: Event, parent: str | None) -> None:
        assert event.kind not in ("call", "result")
        step = self.add(Step(kind=event.kind, text=event.text, parent=parent))
        self._said[event.signature] += 1
        self._turn = step if event.kind == "model" else None

    def _call(self, event: Event) -> Step:
        parent = self._turn.id if self._turn else None
        step = self.add(Step(kind="tool", id=event.id, parent=parent, name=event.name, arguments=event.value))
        step.call_id = event.id or None
        step.answered = False
        for key in _keys(event):
            self._calls[key].append(step)
        self._unanswered.add(event.id, step)
        return step

    def _resent_call(self, result: Event, waiting: "_Waiting") -> Step | None:
        """Some tracers give a resent call another id than its result, which keeps the id that it was asked under."""
        if result.id and not waiting.knows(result.id) and (asked := self._calls.get(("id", result.id))):
            waiting.drop(asked[-1])
            return asked[-1]
        return waiting.take(result) or self._unanswered.take(result)

    def _answer(self, step: Step | None, result: Event) -> None:
        if step is None:
            self._turn = None
            step = self._call(Event("call", id=result.id, name=result.name))
        self._unanswered.drop(step)
        step.answered = True
        if self._turn and step.parent == self._turn.id:
            self._turn = None
        if step.result is None or step.result == {}:
            step.result = result.value
        step.error = step.error or result.error


class _Waiting:
    """Calls that have no result yet."""

    def __init__(self) -> None:
        self._open: dict[int, tuple[str, Step]] = {}
        self._by_id: defaultdict[str, list[Step]] = defaultdict(list)

    def add(self, call_id: str, step: Step) -> None:
        self._open[id(step)] = call_id, step
        if call_id:
            self._by_id[call_id].append(step)

    def knows(self, call_id: str) -> bool:
        return call_id in self._by_id

    def holds(self, step: Step) -> bool:
        return id(step) in self._open

    def drop(self, step: Step) -> None:
        call_id, _ = self._open.pop(id(step), ("", step))
        if call_id:
            self._by_id[call_id] = [each for each in self._by_id[call_id] if each is not step]

    def take(self, result: Event) -> Step | None:
        """The call that `result` answers: by id, or else by name, and the first such call of the latest turn."""
        fitting = self._by_id.get(result.id) or [step for _, step in self._open.values()]
        named = [step for step in fitting if step.name == result.name]
        if named or (result.name and not self._by_id.get(result.id)):
            fitting = named
        step = next((each for each in fitting if each.parent == fitting[-1].parent), None)
        if step:
            self.drop(step)
        return step


class _Resent:
    """Pairs the calls in one request's history with the steps that they repeat, one to one."""

    def __init__(self, calls: Mapping[Hashable, list[Step]]) -> None:
        self._calls = calls
        self._remaining: dict[Hashable, Iterator[Step]] = {}
        self.taken: set[int] = set()

    def take(self, call: Event) -> Step | None:
        for key in (*_keys(call)[:3], call.name):
            for step in self._remaining.setdefault(key, iter(self._calls.get(key, ()))):
                if id(step) not in self.taken and (key != call.name or _agree(step.arguments, call.value)):
                    self.taken.add(id(step))
                    return step
        return None


def _keys(call: Event) -> list[Hashable]:
    """The ways to find a call again, from the surest to the least sure."""
    content = call.name, canonical(call.value)
    return [(call.id, content), content, ("named", call.id, call.name), ("id", call.id)] if call.id else [content]


def _agree(asked: Any, run: Any) -> bool:
    """A tool may be run with defaults added or types converted, but not with other values."""
    if not isinstance(asked, dict) or not isinstance(run, dict):
        return True
    return all(run[key] == value or str(run[key]) == str(value) for key, value in asked.items() if key in run)
