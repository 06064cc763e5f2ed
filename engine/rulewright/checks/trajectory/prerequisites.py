"""What has to happen before an action."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Unpack

from rulewright.checks.text.linear import Pattern
from rulewright.checks.trajectory.consent import agrees
from rulewright.checks.trajectory.differences import comparable
from rulewright.checks.trajectory.steps import (
    Call,
    Names,
    Tools,
    TrajectoryCheck,
    arguments_of,
    at_step,
    calls_of,
    either,
    failure_of,
    shown,
    steps_of,
)
from rulewright.core.finding import Finding
from rulewright.core.parameters import Text, bad_parameter, doc
from rulewright.core.rule import Rule, RuleOptions, make_rule
from rulewright.core.subject import Subject
from rulewright.core.trace import Step


@dataclass(frozen=True, kw_only=True)
class PrecededBy(TrajectoryCheck):
    """Require an earlier step before every call of a tool: another call, a state, or words that were said.

    Give one or more of `call`, `state`, `user_said` and `assistant_said`; any one of them will do. A call counts only
    if it did not fail and had ended, and not if the model asked for both in one turn.
    """

    kind = "trajectory.preceded_by"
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
        steps = steps_of(subject)
        turns = {step.id for step in steps if step.kind == "model" and step.id}
        earlier: dict[Any, list[Step]] = {}
        said, state, reached = False, None, 0
        for index, action in calls_of(subject, self.tool):
            for at, step in enumerate(steps[reached:index], reached):
                if step.kind == "state":
                    state = step.name
                elif step.kind == "tool" and step.name in self.call and not failure_of(step):
                    earlier.setdefault(self._shared((at, step)), []).append(step)
                elif step.text and not said and step.kind in self._patterns:
                    said = _matches(self._patterns[step.kind], step.text)
            reached, shared = index, self._shared((index, action))
            called = shared is not None and any(_was_over(step, action, turns) for step in earlier.get(shared, ()))
            if not (said or called or state in self.state):
                wanted = self._wanted(action)
                yield at_step(index, f"{action.name} was called without {wanted}.", f"It needs {wanted}.", "missing")

    def _shared(self, call: Call) -> tuple[Any, ...] | None:
        """The values of the arguments in `same`. None if one is missing, since two absences are not a match."""
        arguments = arguments_of(call) if self.same else {}
        if not isinstance(arguments, dict) or any(name not in arguments for name in self.same):
            return None
        return tuple(comparable(arguments[name]) for name in self.same)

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
class UserConfirmed(TrajectoryCheck):
    """Require the user's consent before every call of a tool.

    The user's latest message must answer something that the assistant said, and agree. By default that means plain
    English consent ("yes", "go ahead") that is not negated, conditional or a question. It does not check that the
    action is the one that was described.
    """

    kind = "trajectory.user_confirmed"
    tool: Annotated[Tools, doc("The actions.")]
    pattern: Annotated[Text | None, doc("What counts as consent instead, as a regular expression.")] = None
    each: Annotated[bool, doc("One consent covers one call only.")] = False

    @cached_property
    def _pattern(self) -> Pattern | None:
        return Pattern(self.pattern) if self.pattern else None

    def run(self, subject: Subject) -> Iterator[Finding]:
        steps = steps_of(subject)
        asked, reached, lack = False, 0, "the user had said nothing"
        for index, action in calls_of(subject, self.tool):
            latest = None
            for at, step in enumerate(steps[reached:index], reached):
                latest = (at, asked) if step.kind == "user" else latest
                asked = asked or (step.kind == "model" and bool(step.text))
            reached = index
            if latest:
                lack = self._lack(steps[latest[0]].text or "", *latest)
            if lack:
                hint = "Say what you are about to do, and wait for the user's yes."
                yield at_step(index, f"{action.name} was called without confirmation: {lack}.", hint, "unconfirmed")
            elif self.each:
                lack = f"the user's consent was used at step {index}"

    def _lack(self, text: str, index: int, asked: bool) -> str:
        """Why the user's message is not consent. Empty if it is."""
        if not asked:
            return "the user had not been asked"
        if _matches(self._pattern, text) if self._pattern else agrees(text):
            return ""
        return f"the user's last words (step {index}) were {shown(text)}"


def _matches(pattern: Pattern, text: str) -> bool:
    return next(pattern.spans(text), None) is not None


def _was_over(step: Step, action: Step, turns: set[str]) -> bool:
    if step.parent == action.parent and step.parent in turns:
        return False
    return step.start is None or action.start is None or (step.end is not None and step.end <= action.start)


def preceded_by(
    id: str,
    tool: Names,
    call: Names = (),
    *,
    same: Names = (),
    state: Names = (),
    user_said: str | None = None,
    assistant_said: str | None = None,
    **options: Unpack[RuleOptions],
) -> Rule:
    """Require an earlier step before every call of a tool."""
    said = {"user_said": user_said, "assistant_said": assistant_said}
    return make_rule(id, PrecededBy, options, tool=tool, call=call, same=same, state=state, **said)


def user_confirmed(
    id: str, tool: Names, *, pattern: str | None = None, each: bool = False, **options: Unpack[RuleOptions]
) -> Rule:
    """Require the user's consent before every call of a tool."""
    return make_rule(id, UserConfirmed, options, tool=tool, pattern=pattern, each=each)
