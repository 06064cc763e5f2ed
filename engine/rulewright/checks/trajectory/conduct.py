"""Loops, failed calls, and turns that do several things at once."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Unpack

import msgspec

from rulewright.checks.text.linear import Pattern
from rulewright.checks.trajectory.differences import comparable
from rulewright.checks.trajectory.steps import (
    Names,
    TrajectoryCheck,
    arguments_of,
    at_step,
    calls_of,
    failure_of,
    shown,
    steps_of,
)
from rulewright.core.finding import Abstain, Finding
from rulewright.core.parameters import Text, doc
from rulewright.core.rule import Rule, RuleOptions, make_rule
from rulewright.core.subject import Subject
from rulewright.core.trace import Step
from rulewright.traces.fields import as_text


@dataclass(frozen=True, kw_only=True)
class NoLoops(TrajectoryCheck):
    """Limit how often the same call, with the same arguments, is made between two messages of the user.

    Other calls may come between the repeats, so a cycle of any length is found.
    """

    kind = "trajectory.no_loops"
    maximum: Annotated[int, msgspec.Meta(ge=1), doc("The most equal calls allowed.")] = 2
    ignore: Annotated[tuple[Text, ...], doc("Tools that may repeat, such as one that polls.")] = ()

    def run(self, subject: Subject) -> Iterator[Finding]:
        made: Counter[Any] = Counter()
        for index, step in enumerate(steps_of(subject)):
            if step.kind == "user":
                made.clear()
            elif step.kind == "tool" and step.name not in self.ignore:
                made[call := (step.name, comparable(step.arguments))] += 1
                if made[call] == self.maximum + 1:
                    arguments = shown(arguments_of((index, step)))
                    message = (
                        f"{step.name} was called {made[call]} times with {arguments}; the limit is {self.maximum}."
                    )
                    yield at_step(index, message, "Use the result you have, or try something else.", "loop")


@dataclass(frozen=True, kw_only=True)
class NoToolErrors(TrajectoryCheck):
    """Forbid tool calls that failed.

    A call failed if the log marks it so, if its result is an object with an `error`, a list of `errors` or a false
    `success` or `ok`, or if its result is a text that begins like "Error:" or "ValueError:".
    """

    kind = "trajectory.no_tool_errors"
    tool: Annotated[tuple[Text, ...], doc("The tools to look at. By default, all.")] = ()
    pattern: Annotated[Text | None, doc("A result that matches this regular expression is an error too.")] = None
    allow_recovered: Annotated[bool, doc("Allow an error if a later call of that tool succeeded.")] = False

    @cached_property
    def _pattern(self) -> Pattern | None:
        return Pattern(self.pattern) if self.pattern else None

    def run(self, subject: Subject) -> Iterator[Finding]:
        calls = [(index, step, self._failure(step)) for index, step in calls_of(subject, self.tool)]
        recovered = {step.name: index for index, step, failure in calls if not failure and _has_ended(step)}
        for index, step, failure in calls:
            if failure and not (self.allow_recovered and recovered.get(step.name, -1) > index):
                yield at_step(index, f"{step.name} failed: {shown(failure)}", None, "tool_error")

    def _failure(self, step: Step) -> str | None:
        text = as_text(step.result) if self._pattern else None
        return failure_of(step) or (text if self._pattern and text and any(self._pattern.spans(text)) else None)


@dataclass(frozen=True, kw_only=True)
class OneActionPerTurn(TrajectoryCheck):
    """Require each turn of the model to make at most one tool call, and to say nothing when it makes one."""

    kind = "trajectory.one_action_per_turn"
    allow_text: Annotated[bool, doc("Allow words beside the one call.")] = False

    def run(self, subject: Subject) -> Iterator[Finding]:
        turns = {step.id: step for step in steps_of(subject) if step.kind == "model" and step.id}
        called: set[str] = set()
        for index, step in calls_of(subject):
            if (turn := turns.get(step.parent or "")) is None:
                raise Abstain(f"The trace does not say which turn of the model asked for step {index}.")
            if turn.id in called:
                message = f"{step.name} was called in the same turn as another tool."
                yield at_step(index, message, "Make one call, and wait for its result.", "parallel")
            elif turn.text and turn.text.strip() and not self.allow_text:
                message = f"{step.name} was called in a turn that also says {shown(turn.text)}."
                yield at_step(index, message, "Either reply or call a tool, not both.", "text_and_call")
            called.add(turn.id)


def _has_ended(step: Step) -> bool:
    return step.result is not None or step.end is not None


def no_loops(id: str = NoLoops.kind, maximum: int = 2, *, ignore: Names = (), **options: Unpack[RuleOptions]) -> Rule:
    """Limit how often the same call is made between two messages of the user."""
    return make_rule(id, NoLoops, options, maximum=maximum, ignore=ignore)


def no_tool_errors(
    id: str = NoToolErrors.kind,
    tool: Names = (),
    *,
    pattern: str | None = None,
    allow_recovered: bool = False,
    **options: Unpack[RuleOptions],
) -> Rule:
    """Forbid tool calls that failed."""
    return make_rule(id, NoToolErrors, options, tool=tool, pattern=pattern, allow_recovered=allow_recovered)


def one_action_per_turn(
    id: str = OneActionPerTurn.kind, *, allow_text: bool = False, **options: Unpack[RuleOptions]
) -> Rule:
    """Require each turn of the model to be one tool call or a reply."""
    return make_rule(id, OneActionPerTurn, options, allow_text=allow_text)
