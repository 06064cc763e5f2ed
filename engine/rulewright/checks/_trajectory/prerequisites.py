"""What has to happen before an action."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import Annotated, Any

from rulewright._core.finding import Finding
from rulewright._core.history import Call, tool_matcher
from rulewright._core.parameters import Text, bad_parameter, doc
from rulewright._core.subject import Subject
from rulewright._core.trace import Step
from rulewright.checks._text.linear import Pattern
from rulewright.checks._trajectory.consent import agreed_words
from rulewright.checks._trajectory.coverage import why_uncovered
from rulewright.checks._trajectory.differences import comparable
from rulewright.checks._trajectory.qualifiers import objection
from rulewright.checks._trajectory.steps import (
    CallCheck,
    Tools,
    arguments_of,
    call_of,
    either,
    failure_of,
    shown,
)

_LONGEST_TEXT = 10_000
_RECENT_STEPS = 20


@dataclass(frozen=True, kw_only=True)
class PrecededBy(CallCheck):
    """Require an earlier step before every call of a tool: another call, a state, or words that were said.

    Give one or more of `call`, `state`, `user_said` and `assistant_said`; any one of them will do. A call counts only
    if it did not fail and had ended, and not if the model asked for both in one turn.
    """

    kind = "trajectory.preceded_by"
    positional = ("tool", "call")
    example = {"tool": "refund", "call": "get_order"}
    tool: Annotated[Tools, doc("The actions.")]
    call: Annotated[tuple[Text, ...], doc("Tools, one of which must have been called.")] = ()
    same: Annotated[tuple[Text, ...], doc("Arguments that must be equal in that call and in the action.")] = ()
    state: Annotated[tuple[Text, ...], doc("States, one of which must be the current one.")] = ()
    user_said: Annotated[Text | None, doc("A pattern that a message of the user must have matched.")] = None
    assistant_said: Annotated[Text | None, doc("A pattern that a message of the assistant must have matched.")] = None

    def validate(self) -> None:
        if not (self.call or self.state or self.user_said or self.assistant_said):
            raise bad_parameter(f'{self.kind} needs "call", "state", "user_said" or "assistant_said".')
        if self.same and not self.call:
            raise bad_parameter('"same" compares two calls, so it needs "call".')

    @cached_property
    def _patterns(self) -> dict[str, Pattern]:
        sources = {"user": self.user_said, "model": self.assistant_said}
        return {kind: Pattern(source) for kind, source in sources.items() if source}

    def run(self, subject: Subject) -> Iterator[Finding]:
        call = call_of(subject)
        if self._is_in_state(call) or self._was_called(call) or self._was_said(call):
            return
        call.require("calls", "results", "replies", "user")
        wanted = self._wanted(call.step)
        yield Finding(f"{call.step.name} was called without {wanted}.", f"It needs {wanted}.", label="missing")

    def _is_in_state(self, call: Call) -> bool:
        latest = next(call.earlier(call.history.of_kind("state")), None) if self.state else None
        return latest is not None and call.history.steps[latest].name in self.state

    def _was_called(self, call: Call) -> bool:
        if not self.call:
            return False
        shared = _values(arguments_of((call.place, call.step)) if self.same else {}, self.same)
        places = call.history.index(_as_lookup, self.call, self.same).get(shared, ())
        lookups = (call.history.steps[place] for place in call.earlier(places))
        return any(call.saw_answer(step) and not failure_of(step) for step in lookups)

    def _was_said(self, call: Call) -> bool:
        for kind, pattern in self._patterns.items():
            places = call.history.index(_as_matching, kind, pattern).get(True)
            if places and places[0] < call.place:
                return True
        return False

    def _wanted(self, action: Step) -> str:
        given = action.arguments if isinstance(action.arguments, dict) else {}
        same = " and ".join(f"{name} = {shown(given.get(name))}" for name in self.same)
        wanted = (
            self.call and f"an earlier successful call of {either(self.call)}{same and f' with {same}'}",
            self.state and f"the state {either(self.state)}",
            self.user_said and f'earlier words of the user that match "{self.user_said}"',
            self.assistant_said and f'earlier words of the assistant that match "{self.assistant_said}"',
        )
        return either([each for each in wanted if each])


@dataclass(frozen=True, kw_only=True)
class UserConfirmed(CallCheck):
    """Require the user's consent before every call of a tool.

    The user's latest message must answer a proposal, and agree: in plain English, with a yes or by picking one of the
    options that were offered. A question, a condition or a request for a person is no yes. A yes covers the actions
    that the proposal listed, and no more.
    """

    kind = "trajectory.user_confirmed"
    example = {"tool": "refund"}
    tool: Annotated[Tools, doc("The actions.")]
    pattern: Annotated[Text | None, doc("What counts as consent instead, as a regular expression.")] = None
    each: Annotated[bool, doc("One yes covers one call only, whatever the proposal listed.")] = False

    @cached_property
    def _pattern(self) -> Pattern | None:
        return Pattern(self.pattern) if self.pattern else None

    def run(self, subject: Subject) -> Iterator[Finding]:
        call = call_of(subject)
        call.require("user", "replies", "calls")
        if lack := self._lack(call):
            hint = "Say what you are about to do, with its details, and wait for the user's yes."
            yield Finding(f"{call.step.name} was called without confirmation: {lack}.", hint, label="unconfirmed")

    def _lack(self, call: Call) -> str | None:
        """Why the user's latest message is no consent to this call."""
        steps = call.history.steps
        users = call.earlier(call.history.of_kind("user"))
        latest = next(users, None)
        if latest is None:
            return "the user had said nothing"
        turns = (place for place in call.earlier(call.history.of_kind("model")) if place < latest and steps[place].text)
        asked = next(turns, None)
        if asked is None:
            return "the user had not been asked"
        previous = next((place for place in users if place < asked), -1)
        parts = [asked, *takewhile(lambda place: place > previous, turns)]
        proposal = "\n".join(steps[place].text or "" for place in reversed(parts))[-_LONGEST_TEXT:]
        agreed = self._agreed(proposal, steps[latest].text or "", call.step.name)
        if agreed is None:
            return f"the user's last words (step {latest}) were {shown(steps[latest].text or '')}"
        if self._pattern is None and (why := objection(call.step, proposal, steps[latest].text or "")):
            return why
        since = takewhile(lambda place: place > latest, call.earlier(call.history.calls(self.tool)))
        used = [place for place in since if not (call.saw_answer(steps[place]) and failure_of(steps[place]))]
        if self.each and used:
            return f"the user's consent was used at step {used[0]}"
        recent = steps[max(parts[-1] - _RECENT_STEPS, 0) : parts[-1]]
        said = "\n".join(step.text or "" for step in recent if step.kind in ("user", "model"))
        return why_uncovered(call.step, agreed, [steps[place] for place in used], said[-_LONGEST_TEXT:])

    def _agreed(self, proposal: str, answer: str, tool: str) -> str | None:
        if self._pattern is not None:
            return f"{proposal}\n{answer}" if _matches(self._pattern, answer) else None
        return agreed_words(proposal, answer, tool) if len(answer) <= _LONGEST_TEXT else None


def _matches(pattern: Pattern, text: str) -> bool:
    return next(pattern.spans(text), None) is not None


def _values(arguments: Any, names: tuple[str, ...]) -> tuple[Any, ...] | None:
    """The values of these arguments. None if one is missing, since two absences are not a match."""
    if names and (not isinstance(arguments, dict) or any(name not in arguments for name in names)):
        return None
    return tuple(comparable(arguments[name]) for name in names)


def _as_lookup(step: Step, tools: tuple[str, ...], same: tuple[str, ...]) -> list[tuple[Any, ...]]:
    if step.kind != "tool" or not tool_matcher(tools)(step.name):
        return []
    values = _values(step.arguments, same)
    return [] if values is None else [values]


def _as_matching(step: Step, kind: str, pattern: Pattern) -> list[bool]:
    return [True] if step.kind == kind and step.text and _matches(pattern, step.text) else []
