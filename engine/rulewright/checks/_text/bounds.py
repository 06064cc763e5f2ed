"""What every check that counts something shares."""

from collections.abc import Callable, Iterator
from typing import Annotated

from rulewright._core.check import Check
from rulewright._core.dataclass import dataclass
from rulewright._core.finding import Finding
from rulewright._core.parameters import Count, bad_parameter, doc
from rulewright._core.values import counted
from rulewright._core.watch import Ceiling, Watch


@dataclass(frozen=True, kw_only=True)
class Counted(Check):
    minimum: Annotated[Count | None, doc("The fewest allowed.")] = None
    maximum: Annotated[Count | None, doc("The most allowed.")] = None

    def validate(self) -> None:
        if self.minimum is None and self.maximum is None:
            raise bad_parameter(f"{self.kind} needs a minimum, a maximum or both.")
        if self.minimum is not None and self.maximum is not None and self.minimum > self.maximum:
            raise bad_parameter(f"The minimum ({self.minimum}) is above the maximum ({self.maximum}).")

    def watch(self) -> Watch:
        if self.maximum is None:
            return "end"
        count = self._running_count()
        return Ceiling(self.maximum, count) if count else "hold"

    def _running_count(self) -> Callable[[str], int] | None:
        """What `run` counts, if more text can never lower it."""
        return None

    def compare(self, count: int, noun: str, of: str = "") -> Iterator[Finding]:
        if self.minimum is not None and count < self.minimum:
            verb = "Add"
            gap = self.minimum - count
            label = "too_few"
        elif self.maximum is not None and count > self.maximum:
            verb = "Remove"
            gap = count - self.maximum
            label = "too_many"
        else:
            return
        amount = counted(gap, noun) if self.minimum == self.maximum else f"at least {counted(gap, noun)}"
        message = f"The text has {counted(count, noun)}{of}; it must have {self._allowed()}."
        yield Finding(message, f"{verb} {amount}.", label=label)

    def _allowed(self) -> str:
        if self.minimum == self.maximum:
            return f"exactly {self.minimum}"
        if self.minimum is None:
            return f"at most {self.maximum}"
        return f"at least {self.minimum}" if self.maximum is None else f"{self.minimum} to {self.maximum}"
