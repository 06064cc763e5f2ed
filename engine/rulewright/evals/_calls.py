"""What became of the tool calls of a run."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import get_args

from rulewright._core.values import counted
from rulewright.evals._results import Gating, TraceResult
from rulewright.evals._wording import some


@dataclass(slots=True)
class CallSummary:
    """The tool calls of a run."""

    total: int = 0
    gated: dict[str, int] = field(default_factory=lambda: dict.fromkeys(get_args(Gating), 0))
    """How many were `denied`, `held` or `approved`, and how many ran that the rules `would_deny` or `would_hold`."""
    unguarded: dict[str, int] = field(default_factory=Counter)
    """For each tool, its calls that no blocking rule names."""

    def add(self, row: TraceResult) -> None:
        steps = row.trace.steps
        for step in steps:
            if step.kind == "tool":
                self.total += 1
            if step.gate:
                self.gated[step.gate] += 1
        for index in row.unguarded:
            self.unguarded[steps[index].name or "(no name)"] += 1

    def notes(self) -> Iterator[str]:
        gated = self.gated
        if gated["denied"] or gated["held"] or gated["approved"]:
            counts = (
                f"denied {gated['denied']:,}, held {gated['held']:,}, and let {gated['approved']:,} run once approved"
            )
            yield f"Of {counted(self.total, 'call')}, a gate {counts}."
        if stoppable := gated["would_deny"] + gated["would_hold"]:
            counts = f"denied {gated['would_deny']:,} and held {gated['would_hold']:,}"
            yield f"{counted(stoppable, 'call')} ran against the rules. A gate would have {counts}."
        if self.unguarded:
            tools = some([f"{tool} ({count:,})" for tool, count in Counter(self.unguarded).most_common()])
            yield f"Unguarded calls, whose tool no blocking rule names: {tools}."
