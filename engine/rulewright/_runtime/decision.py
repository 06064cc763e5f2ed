"""What a gate said about an action."""

from dataclasses import KW_ONLY, field
from typing import TYPE_CHECKING, Any

from rulewright._core.data import to_data
from rulewright._core.dataclass import dataclass
from rulewright._core.errors import HaltError
from rulewright._core.history import NOT_RUN
from rulewright._core.masking import masked_text
from rulewright._core.result import Ruling
from rulewright._core.verdict import Verdict

if TYPE_CHECKING:
    from rulewright._runtime.sessions.approvals import HeldCall

_OPENINGS = {"allow": "Allowed by", "approval": "Needs approval under", "deny": "Denied by"}
_ONCE_SETTLED: dict[str, Ruling] = {"approved": "allow", "denied": "deny", "pending": "approval"}


@dataclass(frozen=True, slots=True)
class Decision:
    """What the rules said about `action`, the arguments of a call. It is true only if the call may run."""

    action: Any = field(repr=False)
    verdict: Verdict
    _: KW_ONLY
    tool: str | None = None
    call_id: str | None = None
    session: str | None = None
    shadow: bool = False
    """The session only watches, so the call may run whatever `decision` is."""
    held: "HeldCall | None" = field(default=None, repr=False)
    """In a session, the request for a person's approval that this call made or met."""
    started: float | None = field(default=None, repr=False, compare=False)

    @property
    def decision(self) -> Ruling:
        """`allow`, `approval` or `deny`. A person's answer turns `approval` into one of the others."""
        return self.verdict.decision if self.held is None else _ONCE_SETTLED[self.held.status]

    @property
    def approval(self) -> str | None:
        """The id by which a person settles a held call. Outside a session there is none."""
        return None if self.held is None else self.held.id

    @property
    def approved_by(self) -> str | None:
        return self.held.by if self.held is not None and self.held.status == "approved" else None

    @property
    def feedback(self) -> str:
        """What to give the model in place of the tool's result. It is empty if the call may run."""
        if self:
            return ""
        if self.held is None:
            return self.verdict.feedback
        if self.held.status == "pending":
            return f"{self.verdict.feedback} The approval's id is {self.held.id}."
        why = f" Their note: {masked_text(self.held.note)}" if self.held.note else ""
        return f"{NOT_RUN.format(name=self.tool)} A person refused it. Do not repeat it; tell the user.{why}"

    def explain(self) -> str:
        """Each rule that applied, with its status, and each fact's value with the steps that it came from."""
        from rulewright._runtime.explanation import explain

        return "\n".join([self._heading(), *explain(self.verdict)])

    def to_dict(self) -> dict[str, Any]:
        known = {"tool": self.tool, "call_id": self.call_id, "session": self.session, "approval": self.approval}
        return {
            "decision": self.decision,
            **{name: value for name, value in known.items() if value is not None},
            **({"shadow": True} if self.shadow else {}),
            "action": to_data(self.action, "record"),
            "verdict": self.verdict.to_dict(),
        }

    def __str__(self) -> str:
        lines = [self._heading()]
        if self.decision == "deny" and not any(result.blocks for result in self.verdict.results):
            lines.append("No rule that can block applied to this action.")
        return "\n  ".join([*lines, *self.verdict.details()])

    def __bool__(self) -> bool:
        return self.shadow or self.decision == "allow"

    def _heading(self) -> str:
        name = self.verdict.rubric.name
        if self.held is not None and self.held.status != "pending":
            return f"Held by {name}, and {self.held.status} by {self.held.by}."
        watching = " It may run, because the session is in shadow mode." if self.shadow else ""
        return f"{_OPENINGS[self.decision]} {name}.{watching if self.decision != 'allow' else ''}"


class GateError(HaltError):
    """A gated tool did not run: the call was denied, or was not approved. `decision` says why."""

    decision: Decision
