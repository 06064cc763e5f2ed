"""The smallest things that a log tells of. Every format is read into these, and they are then built into steps."""

from typing import Any, Literal

from rulewright._core.dataclass import dataclass
from rulewright._core.trace import Evidence
from rulewright.traces._fields import canonical
from rulewright.traces._usage import NO_TOKENS, Tokens

Speaker = Literal["system", "user", "model"]
Kind = Literal["system", "user", "model", "call", "result", "gap"]

CONTENT: frozenset[Evidence] = frozenset(("calls", "results", "replies", "user"))
EVERYTHING: frozenset[Evidence] = CONTENT | {"usage"}
RESPONSE: frozenset[Evidence] = frozenset(("calls", "replies", "usage"))


@dataclass(slots=True)
class LogEvent:
    kind: Kind
    text: str | None = None
    """What was said, or the reason for a gap."""
    id: str = ""
    name: str = ""
    value: Any = None
    """A call's arguments, a result, or what a gap hides."""
    error: str | None = None
    tokens: Tokens = NO_TOKENS
    restates: bool = False
    """It stands for something earlier, and so counts only if the log lacks that."""

    @property
    def signature(self) -> tuple[str, str, bytes]:
        """What stays the same when it is sent again as history."""
        if self.kind == "call":
            return self.kind, self.name, canonical(self.value)
        return self.kind, (self.text or "").strip(), b""


def gap(reason: str, hides: frozenset[Evidence] = CONTENT) -> LogEvent:
    return LogEvent("gap", reason, value=hides)


def unknown(what: str, label: object, hides: frozenset[Evidence] = CONTENT) -> LogEvent:
    """The gap left by something that no reader knows, such as `unknown("a part of the type", "hologram")`."""
    return gap(f'The log has {what} "{str(label)[:60]}", which cannot be read.', hides)
