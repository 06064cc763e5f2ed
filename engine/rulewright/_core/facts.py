"""What a policy's named facts came to in one decision."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from rulewright._core.dataclass import dataclass

Places = tuple[Sequence[int], int]
"""The first so many of a list of steps. The list only grows, so a long history need not be copied to be named."""


@dataclass(frozen=True, slots=True)
class FactUsed:
    """A fact that a rule read. Secrets and personal data in it are masked, as in a finding.

    Attributes:
        name: The fact's name in the pack.
        value: As JSON data. None if there is a `problem`.
        steps: The steps of the earlier calls that it read, itself or through other facts.
        problem: Why it has no value, such as a look-up that was never made.

    Example:
        from rulewright import FactUsed

        fact = FactUsed(name="order", value={"total": 80}, steps=(1,))
    """

    name: str
    value: Any
    steps: tuple[int, ...] = ()
    problem: str | None = None


class ComputedFact(NamedTuple):
    """A fact as an expression left it: not masked, and cheap to keep for the few verdicts that are explained."""

    name: str
    value: Any
    places: tuple[Places, ...]
    problem: str | None = None

    @property
    def steps(self) -> tuple[int, ...]:
        return tuple(sorted({place for places, count in self.places for place in places[:count]}))
