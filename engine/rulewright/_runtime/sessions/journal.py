"""A session's history: the messages that it was given, and the calls that it decided, each counted once."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, get_args

from rulewright._core import strictjson
from rulewright._core.errors import RulewrightError
from rulewright._core.history import Call, was_denied
from rulewright._core.limits import limit, over_limit
from rulewright._core.trace import Evidence, Step, Trace, TraceGap
from rulewright._core.values import detach
from rulewright.traces._events import Speaker
from rulewright.traces._lost_answers import HistoryOfCalls
from rulewright.traces._transcript import Transcript

if TYPE_CHECKING:
    from rulewright.traces._history import Conversation

_BYTES_OF_A_STEP = 1000
_BYTES_OF_A_PARSED_VALUE = 250
_MOST_RUNNING = 1000
_TICK = 1e-6


class Journal:
    """The same events in the same order give the same journal, which is how processes share a session."""

    _conversation: "Conversation | None"

    def __init__(self) -> None:
        self._clock = 0.0
        self._decided: dict[str, Call] = {}
        """The latest call that was decided under each id."""
        self._begin()

    @property
    def size(self) -> int:
        """Roughly its memory, with the copies that rules make of its data. The bound on a history leaves those out."""
        return self._transcript.size + _BYTES_OF_A_PARSED_VALUE * self._transcript.values

    def add(self, messages: Sequence[Any], at: float) -> RulewrightError | None:
        """Returns why a message could not be read, if so. It then leaves a gap, which a store must keep too."""
        from rulewright.traces._history import Conversation  # A hook is given no message, and starts for every call.

        self._make_room()
        if self._conversation is None:
            self._conversation = Conversation(self._transcript)
        try:
            answered = self._conversation.add(*messages)
        except RulewrightError as unreadable:
            return unreadable
        for step in answered:
            if step.start is not None and step.end is None:
                step.end = self._tick(at)
        return None

    def place(self, name: str, arguments: Any, id: str | None, at: float) -> tuple[Call, bool]:
        """Give a call its step, where it counts as running. Also says whether its id is one that is in use."""
        self._make_room()
        transcript = self._transcript
        steps = transcript.steps
        place = self._announcement_of(name, arguments, id)
        is_repeated = id is not None and self._is_in_use(id, is_announced=place is not None)
        if place is not None:
            transcript.announced.remove(place)
            if not _is_call(steps[place], name, arguments):
                # Other calls may have been cleared on the arguments that the message gave, so this one comes last.
                transcript.withdraw(steps[place])
                place = None
        if place is None:
            place = len(steps)
            earlier = self._decided.get(id or "")
            if earlier is not None and earlier.step.denied:
                transcript.withdraw(earlier.step)
            made = transcript.unannounced_call(id or f"call-{place}-{int(at * 1000):x}", name, arguments)
            if is_repeated:
                transcript.withdraw(made)
            else:
                transcript.expect(made, has_id=id is not None)
        step = steps[place]
        step.call_id = step.call_id or id or f"call-{place}-{int(at * 1000):x}"
        step.start = self._tick(at)
        call = Call(self.history, place, step)
        if not is_repeated:
            self._decided[step.call_id] = call
        return call, is_repeated

    def settle(self, call: Call, *, runs: bool, approved: bool) -> None:
        call.step.denied = not runs
        call.step.approved = approved or None
        if not runs:
            self._transcript.refused.setdefault(call.step.name, []).append(call)

    def decided(self, id: str) -> Call:
        call = self._decided.get(id)
        if call is None:
            hint = "Pass the id that `call` was given, or the decision's `call_id`."
            raise RulewrightError(f"The session decided no call with the id {id!r}.", code="session.call", hint=hint)
        return call

    def awaiting_result(self, id: str, value: Any, error: str | None) -> Call:
        call = self.decided(id)
        if not call.step.denied and (refused := self._transcript.refusal_of(id, call.step.name, value, error)):
            return refused
        is_final = call.step.id in self._transcript.final and not call.history.lost_answer_of(call.step)
        if is_final and not call.step.denied:
            raise RulewrightError(f"The call {id!r} already has its result.", code="session.answered")
        return call

    def answer(self, call: Call, value: Any, error: str | None, at: float) -> None:
        step = call.step
        if step.answered:  # A message gave another answer, on which totals may rest.
            call.history.revised.append(call.place)
        step.result = value
        step.error = error
        step.end = self._tick(at)
        step.answered = True
        self._transcript.close(step)

    def trace(self, id: str, context: Mapping[str, Any]) -> Trace:
        whole = self._transcript.trace(id, context)
        steps = (replace(step, arguments=detach(step.arguments), result=detach(step.result)) for step in whole.steps)
        return replace(whole, steps=tuple(steps))

    def _begin(self) -> None:
        self._transcript = _Transcript()
        self._conversation = None
        self.history = HistoryOfCalls(self._transcript.steps, self._transcript.gaps)

    def _make_room(self) -> None:
        """Past the bound the history is dropped whole, and a gap says so: no rule can then take it for a short one."""
        if self._transcript.size <= limit("session_bytes"):
            return
        running = [call for call in self._decided.values() if not call.step.answered and not call.step.denied]
        self._begin()
        reason = over_limit("The session's history is gone, because its size in bytes", "session_bytes")
        gap = TraceGap(reason, frozenset(get_args(Evidence)), 0)
        self._transcript.gaps.append(gap)
        alone = [Call(HistoryOfCalls([call.step], [gap]), 0, call.step) for call in running[-_MOST_RUNNING:]]
        self._decided = {call.step.call_id or "": call for call in alone}

    def _announcement_of(self, name: str, arguments: Any, id: str | None) -> int | None:
        """The place of this call among those of the model's last turn that are neither decided nor answered."""
        steps = self._transcript.steps
        waiting = [place for place in self._transcript.announced if not steps[place].answered]
        for place in waiting:
            if id is not None and steps[place].call_id == id:
                return place
        for place in waiting:
            step = steps[place]
            is_another = id is not None and step.call_id is not None
            if not is_another and _is_call(step, name, arguments):
                return place
        return None

    def _is_in_use(self, id: str, *, is_announced: bool) -> bool:
        """Some models number each turn's calls afresh, so a new turn may reuse the id of a call that is over."""
        steps = self._transcript.steps
        if sum(steps[place].call_id == id for place in self._transcript.announced) > 1:
            return True
        earlier = self._decided.get(id)
        if earlier is None or earlier.step.denied:
            return False
        return not (is_announced and earlier.step.answered)

    def _tick(self, at: float) -> float:
        """Times only rise, whatever the clocks of the machines say, because they tell which results a call had seen."""
        self._clock = max(at, self._clock + _TICK)
        return self._clock


class _Transcript(Transcript):
    """A call or a result may arrive twice, from the session and in a message, and in either order."""

    def __init__(self) -> None:
        super().__init__()
        self.size = 0
        self.values = 0
        """Roughly how many values its arguments and results hold."""
        self.announced: list[int] = []
        """The places of the calls of the model's last turn that are not decided yet."""
        self.final: set[str] = set()
        """The steps whose answers the session was given. A message that repeats one changes nothing."""
        self.refused: dict[str, list[Call]] = {}
        """The denied calls of each tool that may not have been told so yet."""
        self._unannounced: dict[Hashable, dict[str, tuple[Step, bool]]] = {}
        """The decided calls that no message has told of: by tool and arguments, then by id, and if that was given."""

    def add(self, step: Step) -> Step:
        self.size += _BYTES_OF_A_STEP
        self._weigh(step.text, step.arguments)
        return super().add(step)

    def text(self, speaker: Speaker, text: str | None, parent: str | None = None) -> Step:
        if speaker != "system":
            self.announced.clear()
        return super().text(speaker, text, parent)

    def call(self, id: str, name: str, arguments: Any) -> Step:
        alike = self._unannounced.get((name, strictjson.identity(arguments)), {})
        # Two ids tell two calls apart. Where the message or the caller gave none, the arguments have to do.
        known = id if id in alike else next((own for own, (_, has_id) in alike.items() if not (id and has_id)), None)
        if known is not None:
            decided, _ = alike.pop(known)
            if known != id:
                self._unanswered.add(id, decided)
            return decided
        self.announced.append(len(self.steps))
        return super().call(id, name, arguments)

    def unannounced_call(self, id: str, name: str, arguments: Any) -> Step:
        return super().call(id, name, arguments)

    def expect(self, step: Step, *, has_id: bool) -> None:
        """A message that tells of this call later does not add another."""
        alike = self._unannounced.setdefault((step.name, strictjson.identity(step.arguments)), {})
        alike[step.call_id or ""] = (step, has_id)

    def result(self, id: str, name: str, value: Any, error: str | None) -> Step:
        for tool in [name] if name else self.refused:
            if (refused := self.refusal_of(id, tool, value, error)) is not None:
                self._unanswered.drop(refused.step)
                return self._answer(refused.step, value, error)
        return super().result(id, name, value, error)

    def refusal_of(self, id: str, name: str, value: Any, error: str | None) -> Call | None:
        """The denied call whose feedback this is. Taken for a running call's error, it would give an amount back."""
        waiting = self.refused.get(name)
        if not waiting or not was_denied(Step(kind="tool", name=name, result=value, error=error)):
            return None
        waiting[:] = [call for call in waiting if not call.step.answered]
        return next((call for call in reversed(waiting) if not id or call.step.call_id == id), None)

    def withdraw(self, step: Step) -> None:
        """It does not run, and the answer with its id belongs to another step."""
        step.denied = True
        self._unanswered.drop(step)

    def close(self, step: Step) -> None:
        self.final.add(step.id)
        self._weigh(step.result, step.error)
        if self.turn and step.parent == self.turn.id:
            self.turn = None

    def _answer(self, step: Step, value: Any, error: str | None) -> Step:
        if step.id in self.final:
            return step
        self._weigh(value)
        return super()._answer(step, value, error)

    def _weigh(self, *parts: Any) -> None:
        for part in parts:
            if part is None:
                continue
            is_text = isinstance(part, str)
            text = part if is_text else repr(part)
            self.size += len(text) if is_text else 4 * len(text)  # Parsed data takes several times its text.
            if text.startswith(("{", "[")):
                self.values += text.count(",")


def _is_call(step: Step, name: str, arguments: Any) -> bool:
    return step.name == name and strictjson.identity(step.arguments) == strictjson.identity(arguments)
