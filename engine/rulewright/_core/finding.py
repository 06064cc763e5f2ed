"""What a check reports: a Finding, or one of two ways to stop early."""

from dataclasses import KW_ONLY
from typing import Any

from rulewright._core.dataclass import dataclass

UNDECIDED = "undecided"
"""The label of a note that says what a rule which failed could not decide."""


@dataclass(frozen=True, slots=True)
class Finding:
    """One thing that is wrong. It never repeats a secret or a piece of personal data that it matched.

    Attributes:
        message: What is wrong.
        hint: What the agent should do about it.
        label: A short, stable name for this kind of fault.
        span: Start and end in code points of the output, or of the text that `where` names.
        path: A JSON Pointer into a JSON output.
        where: The place, when it is not the reply: `report.xlsx, Sheet2!C40` or `step 3`.
        step: For a finding about a tool call, the index of that call in the trace.
        call_id: That call's id, as the log spelt it.
        rests_on: The steps of the earlier calls that the rule read, or the latest of them if there were many.
        sensitive: Reports mask the text under `span`.
        opinion: A model said so; no code proved it.

    Example:
        from rulewright import Finding

        finding = Finding("An internal ticket is named.", hint="Leave it out.", span=(4, 12))
    """

    message: str
    hint: str | None = None
    _: KW_ONLY
    label: str | None = None
    span: tuple[int, int] | None = None
    path: str | None = None
    where: str | None = None
    step: int | None = None
    call_id: str | None = None
    rests_on: tuple[int, ...] = ()
    sensitive: bool = False
    opinion: bool = False

    def __str__(self) -> str:
        place = ", ".join(part for part in (self.where, self.path) if part)
        parts = (place and f"At {place}:", self.opinion and "(A model's opinion.)", self.message, self.hint)
        return " ".join(part for part in parts if part)

    def to_dict(self) -> dict[str, Any]:
        always: dict[str, Any] = {"message": self.message, "hint": self.hint, "label": self.label, "path": self.path}
        always["span"] = list(self.span) if self.span else None
        optional = {name: getattr(self, name) for name in ("where", "step", "call_id", "sensitive", "opinion")}
        optional["rests_on"] = list(self.rests_on) or None
        return always | {name: value for name, value in optional.items() if value is not None and value is not False}


@dataclass(frozen=True, slots=True)
class Note(Finding):
    """How a result was reached, such as "transpiled from postgres". It fails nothing and is no feedback."""


class Abstain(Exception):
    """Raised by a check when something it needs is missing. The rule then blocks the pass, and says why."""


class Reject(Exception):
    """Raised by a view of the subject, such as `subject.json`, that the output does not allow. The rule fails."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding)
        self.finding = finding


class MissingLookup(Reject):
    """A rule needs the result of a call that the agent has not made. It fails, even if only its condition asked."""
