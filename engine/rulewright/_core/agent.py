"""What an agent is given, what it returns, and how much it may spend."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, field
from typing import TYPE_CHECKING, Any, Literal

from rulewright._core.dataclass import dataclass
from rulewright._core.errors import RulewrightError

if TYPE_CHECKING:
    from rulewright._core.artifacts import Artifact
    from rulewright._core.references import Reference

Usage = Literal["reported", "estimated", "incomplete"]


@dataclass(frozen=True, slots=True)
class AgentRequest:
    """One attempt's input. `context` and `messages` are the agent's own copies.

    Attributes:
        prompt: The prompt that `verify` was given.
        feedback: What was wrong with the last draft. It is None in the first attempt.
        iteration: The number of this attempt, from 1.
        previous: The last draft.
        context: The facts that the rules read.
        constraints: With `constrain=True`, the response format that was compiled from the rules.
        messages: The prompt and the feedback, ready for a chat model, with the drafts if a retry needs them.
        references: The same snapshot of each feed that the rules will use.
        streaming: The caller would like chunks as they come.

    Example:
        from rulewright import AgentRequest

        request = AgentRequest("Where is my order?", feedback="Be brief.", iteration=2)
    """

    prompt: Any
    _: KW_ONLY
    feedback: str | None = None
    iteration: int = 1
    previous: str | None = None
    context: dict[str, Any] = field(default_factory=dict)
    constraints: dict[str, Any] | None = None
    messages: list[dict[str, Any]] = field(default_factory=list)
    references: "Mapping[str, Reference]" = field(default_factory=dict)
    streaming: bool = False


@dataclass(frozen=True, slots=True)
class AgentResponse:
    """A reply with what is known about it. As a chunk of a stream, its token counts are running totals.

    Attributes:
        content: The reply: a string, or data that is checked as JSON.
        prompt_tokens: The tokens that the model read.
        completion_tokens: The tokens that the model wrote.
        artifacts: Files that come with the reply.
        truncated: The reply stopped before its end, so it cannot pass.
        usage: Whether the counts are `reported`, `incomplete` or `estimated`.
        constraints: What became of `request.constraints`: what was applied and what the server refused.

    Example:
        from rulewright import AgentResponse

        def agent(request):
            return AgentResponse("It ships today.", prompt_tokens=12, completion_tokens=4)
    """

    content: Any
    prompt_tokens: int = 0
    completion_tokens: int = 0
    _: KW_ONLY
    artifacts: "Artifact | Sequence[Artifact]" = ()
    truncated: bool = False
    usage: Usage = "reported"
    constraints: Mapping[str, Any] | None = None


@dataclass(frozen=True, slots=True)
class Budget:
    """When `verify` stops trying.

    Attributes:
        max_iterations: The most attempts.
        max_tokens: No attempt begins once this many tokens have been spent.
        max_seconds: The longest that the whole run may take.

    Example:
        from rulewright import Budget

        budget = Budget(max_iterations=5, max_seconds=30)
    """

    max_iterations: int = 3
    max_tokens: int | None = None
    max_seconds: float | None = None

    def __post_init__(self) -> None:
        _require_positive("max_iterations", self.max_iterations, (int,))
        if self.max_tokens is not None:
            _require_positive("max_tokens", self.max_tokens, (int,))
        if self.max_seconds is not None:
            _require_positive("max_seconds", self.max_seconds, (int, float))


def estimate_tokens(text: str) -> int:
    """About four bytes to a token, for when nobody counted."""
    return math.ceil(len(text.encode(errors="replace")) / 4)


def _require_positive(name: str, value: float, types: tuple[type, ...]) -> None:
    if isinstance(value, bool) or not isinstance(value, types) or not 0 < value < math.inf:
        kind = "number" if float in types else "whole number"
        raise RulewrightError(f"{name} must be a positive {kind}, not {value!r}.", code="budget.invalid")
