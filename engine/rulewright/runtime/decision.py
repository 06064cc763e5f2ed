"""What a gate said about an action."""

from dataclasses import dataclass
from typing import Any

from rulewright.core.data import to_data
from rulewright.core.errors import HaltError
from rulewright.core.result import Ruling
from rulewright.core.verdict import Verdict

_OPENINGS = {"allow": "Allowed by", "approval": "Needs approval under", "deny": "Denied by"}


@dataclass(frozen=True, slots=True)
class Decision:
    """What the rules said about `action`, the arguments of a call. It is true only if the call may run."""

    action: Any
    verdict: Verdict

    @property
    def decision(self) -> Ruling:
        """`allow`, `approval` or `deny`."""
        return self.verdict.decision

    @property
    def feedback(self) -> str:
        """What to give the model in place of the tool's result. It is empty if the call may run."""
        return "" if self else self.verdict.feedback

    def to_dict(self) -> dict[str, Any]:
        return {"decision": self.decision, "action": to_data(self.action, "record"), "verdict": self.verdict.to_dict()}

    def __str__(self) -> str:
        lines = [f"{_OPENINGS[self.decision]} {self.verdict.rubric.name}."]
        if self.decision == "deny" and not any(result.blocks for result in self.verdict.results):
            lines.append("No rule that can block applied to this action.")
        return "\n  ".join([*lines, *self.verdict.details()])

    def __bool__(self) -> bool:
        return self.decision == "allow"


class GateError(HaltError):
    """A gated tool did not run: the call was denied, or was not approved. `decision` says why."""

    decision: Decision
    receipt = None
