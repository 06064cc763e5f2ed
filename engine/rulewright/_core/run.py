"""The record of a verify loop."""

from dataclasses import field
from typing import TYPE_CHECKING, Any, Literal

from rulewright._core.agent import Usage
from rulewright._core.dataclass import dataclass
from rulewright._core.result import Result
from rulewright._core.values import counted, plain
from rulewright._core.verdict import Verdict

if TYPE_CHECKING:
    from rulewright._core.artifacts import Artifact, Extraction
    from rulewright._core.references import Reference

StopReason = Literal[
    "passed",
    "max_iterations",
    "token_budget",
    "time_budget",
    "cycle_rollback",
    "judge_escalation",
    "undecided",
    "irreversible",
    "agent_error",
]


@dataclass(frozen=True, slots=True, kw_only=True)
class Iteration:
    """One attempt. `raw` is what the agent sent, and `output` what the rules saw."""

    index: int
    raw: str = field(repr=False)
    verdict: Verdict
    prompt_tokens: int = 0
    completion_tokens: int = 0
    usage: Usage = "reported"
    cut: bool = False
    """The stream was closed at its first decisive failure."""

    @property
    def output(self) -> str:
        return self.verdict.output

    @property
    def passed(self) -> bool:
        return self.verdict.passed

    @property
    def results(self) -> tuple[Result, ...]:
        return self.verdict.results

    @property
    def failures(self) -> list[Result]:
        return self.verdict.failures

    @property
    def total_tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    def to_dict(self) -> dict[str, Any]:
        names = ("index", "output", "raw", "passed", "results", "failures", "cut")
        tokens = ("prompt_tokens", "completion_tokens", "total_tokens", "usage")
        return {name: plain(getattr(self, name)) for name in names + tokens}


@dataclass(frozen=True, slots=True, kw_only=True)
class Run:
    """How a loop ended. `output` is the passing attempt or else the best one, so look at `passed` before using it."""

    verdict: Verdict
    stop_reason: StopReason
    iterations: tuple[Iteration, ...]
    shipped_iteration: int | None
    """The index of the attempt in `output`; None if no attempt was finished."""
    total_tokens: int
    judge: Any = field(default=None, repr=False)
    constraints: dict[str, Any] | None = field(default=None, repr=False)

    @property
    def passed(self) -> bool:
        return self.stop_reason == "passed"

    @property
    def output(self) -> str:
        return self.verdict.output

    @property
    def rolled_back(self) -> bool:
        return self.shipped_iteration not in (None, len(self.iterations))

    @property
    def references(self) -> "tuple[Reference, ...]":
        return tuple(self.verdict.subject.references.values())

    @property
    def artifacts(self) -> "tuple[Artifact, ...]":
        return self.verdict.subject.artifacts

    @property
    def extractions(self) -> "tuple[Extraction, ...]":
        return self.verdict.subject.extractions

    def to_dict(self) -> dict[str, Any]:
        names = ("passed", "output", "stop_reason", "shipped_iteration", "rolled_back", "total_tokens", "verdict")
        always = {name: plain(getattr(self, name)) for name in (*names, "iterations")}
        used = {"judge": self.judge, "constraints": self.constraints}
        return always | self.verdict.evidence() | {name: plain(value) for name, value in used.items() if value}

    def __str__(self) -> str:
        outcome = "Passed" if self.passed else f"Did not pass ({self.stop_reason})"
        spent = f" and {counted(self.total_tokens, 'token')}" if self.total_tokens else ""
        lines = [f"{outcome} after {counted(len(self.iterations), 'attempt')}{spent}."]
        for attempt in self.iterations:
            kept = " (kept)" if self.rolled_back and attempt.index == self.shipped_iteration else ""
            lines.append(f"  Attempt {attempt.index}{kept}: {attempt.verdict.summary()}")
            lines += [f"    {line}" for line in attempt.verdict.details()]
        return "\n".join(lines)

    def __bool__(self) -> bool:
        return self.passed


@dataclass(frozen=True, slots=True)
class Event:
    """Progress of a loop, for `on_event`.

    `attempt`: the agent is about to be called. `text`: checked text of a stream that may be shown. `verdict`: an
    attempt was checked. `retry`: it is discarded, and `text` is the feedback. `done`: `run` is the outcome.
    """

    type: Literal["attempt", "text", "verdict", "retry", "done"]
    iteration: int
    text: str | None = None
    verdict: Verdict | None = None
    run: Run | None = None
