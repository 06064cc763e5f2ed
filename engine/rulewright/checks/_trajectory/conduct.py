"""Loops, failed calls, and turns that do several things at once."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import Annotated, Any

import msgspec

from rulewright._core.finding import Abstain, Finding
from rulewright._core.history import tool_matcher
from rulewright._core.parameters import Text, doc
from rulewright._core.subject import Subject
from rulewright._core.trace import Evidence, Step
from rulewright.checks._text.linear import Pattern
from rulewright.checks._trajectory.differences import comparable
from rulewright.checks._trajectory.steps import (
    CallCheck,
    TrajectoryCheck,
    arguments_of,
    at_step,
    call_of,
    calls_of,
    failure_of,
    shown,
)
from rulewright.traces._fields import as_text


@dataclass(frozen=True, kw_only=True)
class NoLoops(CallCheck):
    """Limit how often the same call, with the same arguments, is made between two messages of the user.

    Other calls may come between the repeats, so a cycle of any length is found. A call that gets a new answer, as
    polling does, starts the count again.
    """

    kind = "trajectory.no_loops"
    positional = ("maximum",)
    lasting = False
    maximum: Annotated[int, msgspec.Meta(ge=1), doc("The most equal calls allowed.")] = 2
    ignore: Annotated[tuple[Text, ...], doc("Tools that may repeat, such as one that polls.")] = ()

    def run(self, subject: Subject) -> Iterator[Finding]:
        call = call_of(subject)
        step = call.step
        if self.ignore and tool_matcher(self.ignore)(step.name):
            return
        call.require("calls")
        history = call.history
        since = max(next(call.earlier(history.of_kind("user")), 0), call.attempt)
        equal = history.index(_as_made)[step.name, comparable(step.arguments)]
        answers: list[Any] = []
        recent = takewhile(lambda place: place >= since, call.earlier(equal, denied=True))
        for repeats, place in enumerate(recent, 1):
            earlier = history.steps[place]
            if call.saw_answer(earlier):
                answers.append((earlier.error, earlier.result))
            if answers and answers[-1] != answers[0]:
                return
            if repeats == self.maximum:
                arguments = shown(arguments_of((call.place, step)))
                message = f"{step.name} was called {repeats + 1} times with {arguments}; the limit is {self.maximum}."
                yield Finding(message, "Use the result you have, or try something else.", label="loop")
                return


@dataclass(frozen=True, kw_only=True)
class NoToolErrors(TrajectoryCheck):
    """Forbid tool calls that failed.

    A call failed if the log marks it so, if its result is an object with an `error`, a list of `errors` or a false
    `success` or `ok`, or if its result is a text that begins like "Error:" or "ValueError:".
    """

    kind = "trajectory.no_tool_errors"
    positional = ("tool",)
    tool: Annotated[tuple[Text, ...], doc("The tools to look at. By default, all.")] = ()
    pattern: Annotated[Text | None, doc("A result that matches this regular expression is an error too.")] = None
    allow_recovered: Annotated[bool, doc("Allow an error if a later call of that tool succeeded.")] = False

    @cached_property
    def _pattern(self) -> Pattern | None:
        return Pattern(self.pattern) if self.pattern else None

    @property
    def evidence_read(self) -> tuple[Evidence, ...]:
        return ("calls", "results")

    def run(self, subject: Subject) -> Iterator[Finding]:
        focus = subject.trace and subject.trace.focus
        first = focus.calls if focus else 0
        calls = [(index, step, self._failure(step)) for index, step in calls_of(subject, self.tool) if index >= first]
        recovered = {step.name: index for index, step, failure in calls if not failure and _has_ended(step)}
        for index, step, failure in calls:
            if failure and not (self.allow_recovered and recovered.get(step.name, -1) > index):
                yield at_step(index, f"{step.name} failed: {shown(failure)}", None, "tool_error")

    def _failure(self, step: Step) -> str | None:
        text = as_text(step.result) if self._pattern else None
        return failure_of(step) or (text if self._pattern and text and any(self._pattern.spans(text)) else None)


@dataclass(frozen=True, kw_only=True)
class OneActionPerTurn(CallCheck):
    """Require each turn of the model to make at most one tool call, and to say nothing when it makes one."""

    kind = "trajectory.one_action_per_turn"
    lasting = False
    allow_text: Annotated[bool, doc("Allow words beside the one call.")] = False

    def run(self, subject: Subject) -> Iterator[Finding]:
        call = call_of(subject)
        step = call.step
        place = call.history.turn_of(call.place)
        if place is None:
            raise Abstain(f"The trace does not say which turn of the model asked for {step.name}.")
        said = call.history.steps[place].text
        if any(
            other.kind == "tool" and other.parent == step.parent for other in call.history.steps[place : call.place]
        ):
            message = f"{step.name} was called in the same turn as another tool."
            yield Finding(message, "Make one call, and wait for its result.", label="parallel")
        elif said and said.strip() and not self.allow_text:
            message = f"{step.name} was called in a turn that also says {shown(said)}."
            yield Finding(message, "Either reply or call a tool, not both.", label="text_and_call")


def _as_made(step: Step) -> list[tuple[str, Any]]:
    return [(step.name, comparable(step.arguments))] if step.kind == "tool" else []


def _has_ended(step: Step) -> bool:
    return step.answered and (step.result is not None or step.end is not None)
