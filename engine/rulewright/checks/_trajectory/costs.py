"""Time and tokens."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Literal

import msgspec

from rulewright._core.finding import Abstain, Finding
from rulewright._core.parameters import Count, Text, bad_parameter, doc
from rulewright._core.subject import Subject
from rulewright._core.trace import Evidence, Step
from rulewright.checks._trajectory.steps import Numbered, TrajectoryCheck, at_step, calls_of, steps_of

Timed = Literal["trace", "tool", "model"]
Counts = Literal["total", "prompt", "completion"]


@dataclass(frozen=True, kw_only=True)
class Latency(TrajectoryCheck):
    """Limit the time of the whole trace, of each tool call, or of each model call. It abstains without timings."""

    kind = "trajectory.latency"
    example = {"max_seconds": 30}
    max_seconds: Annotated[float, msgspec.Meta(gt=0), doc("The longest time allowed.")]
    of: Annotated[Timed, doc("What is timed.")] = "trace"
    tool: Annotated[tuple[Text, ...], doc("Time only each call of these tools.")] = ()

    def validate(self) -> None:
        if self.tool and self.of == "model":
            raise bad_parameter('"tool" cannot be given when models are timed.')

    def run(self, subject: Subject) -> Iterator[Finding]:
        if self.tool or self.of == "tool":
            yield from self._each(list(calls_of(subject, self.tool)))
        elif self.of == "model":
            if not (turns := _model_calls(subject)):
                raise Abstain("The trace has no timings of model calls.")
            yield from self._each(turns)
        else:
            yield from self._whole([step for _, step in steps_of(subject) if step.start is not None])

    def _each(self, steps: list[Numbered]) -> Iterator[Finding]:
        for index, step in steps:
            if step.seconds is not None and self._over(step.seconds):
                yield at_step(index, self._took(step.name or "The model", step.seconds), None, "too_slow")
        if untimed := [index for index, step in steps if step.seconds is None]:
            raise Abstain(f"The trace has no timing for step {untimed[0]}.")

    def _whole(self, steps: list[Step]) -> Iterator[Finding]:
        moments = [moment for step in steps for moment in (step.start, step.end) if moment is not None]
        if moments and self._over(max(moments) - min(moments)):
            yield Finding(self._took("The trace", max(moments) - min(moments)), label="too_slow")
        elif not steps or any(step.end is None for step in steps):
            raise Abstain("The trace has a step that never ended." if steps else "The trace has no timings.")

    def _over(self, seconds: float) -> bool:
        # A time since the epoch is exact only to a fraction of a microsecond.
        return round(seconds, 6) > self.max_seconds

    def _took(self, what: str, seconds: float) -> str:
        return f"{what} took {round(seconds, 6):g} s; the limit is {self.max_seconds:g} s."


@dataclass(frozen=True, kw_only=True)
class TokenLimit(TrajectoryCheck):
    """Limit the tokens of all model calls together. It abstains if a call has no count."""

    kind = "trajectory.token_limit"
    example = {"maximum": 20000}
    maximum: Annotated[Count, doc("The most tokens allowed.")]
    of: Annotated[Counts, doc("Which tokens are counted.")] = "total"

    @property
    def evidence_read(self) -> tuple[Evidence, ...]:
        return ("calls", "usage")

    def run(self, subject: Subject) -> Iterator[Finding]:
        counts = [(index, step, self._counts(step)) for index, step in _model_calls(subject)]
        total = sum(count or 0 for _, _, pair in counts for count in pair)
        if total > self.maximum:
            which = "" if self.of == "total" else f" {self.of}"
            yield Finding(f"The trace used {total:,}{which} tokens; the limit is {self.maximum:,}.", label="too_many")
        elif not counts:
            raise Abstain("The trace has no token counts.")
        elif uncounted := [index for index, step, pair in counts if None in pair and not step.error]:
            raise Abstain(f"The trace has no token count for step {uncounted[0]}.")

    def _counts(self, step: Step) -> tuple[int | None, ...]:
        prompt = step.prompt_tokens
        completion = step.completion_tokens
        return {"total": (prompt, completion), "prompt": (prompt,), "completion": (completion,)}[self.of]


def _model_calls(subject: Subject) -> list[Numbered]:
    """The calls that were logged as such. A turn known only from history has no model, time or count."""
    return [
        (index, step)
        for index, step in steps_of(subject)
        if step.kind == "model"
        and (step.name or (step.start, step.prompt_tokens, step.completion_tokens) != (None, None, None))
    ]
