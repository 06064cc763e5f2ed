"""Trying two versions of a pack on a team's own conversations, to see whose verdict would change."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from rulewright._core.context import Context
from rulewright._core.errors import RulewrightError
from rulewright._core.masking import masked_text
from rulewright._core.result import Outcome
from rulewright._core.verdict import Verdict
from rulewright._runtime.checker import Checker
from rulewright.packs._assembly import assemble
from rulewright.packs._loader import permitted_host, project_params
from rulewright.packs._pack import Pack

if TYPE_CHECKING:
    from rulewright.traces._shares import Logs


@dataclass(frozen=True)
class Rehearsal:
    """The conversations, and what the rules need for them."""

    logs: "Logs"
    context: Context = None
    sandbox: Any = None


@dataclass(frozen=True, kw_only=True)
class ChangedVerdict:
    """A conversation whose outcome differs, or in which other calls would be stopped."""

    trace: str
    before: Outcome | None
    """None if there is no earlier version."""
    after: Outcome
    rules: list[str]
    """The rules that block under one version and not under the other."""
    calls_freed: list[int]
    """The steps of the calls that only the earlier version denies or holds."""
    calls_stopped: list[int]


@dataclass(kw_only=True)
class LogChanges:
    conversations: int = 0
    changed: list[ChangedVerdict] = field(default_factory=list)
    undecided: int = 0
    """Those that neither version could decide, about which nothing is learnt."""
    unreadable: list[str] = field(default_factory=list)
    tools: set[str] = field(default_factory=set)


def rehearse(rehearsal: Rehearsal, earlier: Pack | None, later: Pack, *, allow_code: bool) -> LogChanges:
    """With no earlier version, the conversations that change are those that would not pass."""
    from rulewright.traces._loader import load_traces

    now = datetime.now(UTC)

    def checker(pack: Pack) -> Checker:
        rules = assemble(pack, project_params(pack), permitted_host(pack, allow_code=allow_code))
        return Checker(rules, context=rehearsal.context, sandbox=rehearsal.sandbox, now=now).pinned()

    old = checker(earlier) if earlier else None
    new = checker(later)
    found = LogChanges()
    for trace in load_traces(rehearsal.logs, on_error=lambda error: found.unreadable.append(str(error))):
        found.conversations += 1
        found.tools.update(call.name for call in trace.tool_calls if call.name)
        before = old.trace(trace) if old else None
        after = new.trace(trace)
        name = masked_text(trace.id or trace.source or f"conversation {found.conversations}")
        if change := _changed(name, before, after):
            found.changed.append(change)
        elif after.outcome == "undecided":
            found.undecided += 1
    if not found.conversations:
        raise RulewrightError("The logs hold no conversation.", code="log.empty", hint=" ".join(found.unreadable[:1]))
    return found


def _changed(name: str, before: Verdict | None, after: Verdict) -> ChangedVerdict | None:
    stopped_before = _stopped_calls(before)
    stopped_now = _stopped_calls(after)
    outcome = None if before is None else before.outcome
    if (outcome or "pass") == after.outcome and stopped_before == stopped_now:
        return None
    return ChangedVerdict(
        trace=name,
        before=outcome,
        after=after.outcome,
        rules=sorted({id for id, *_ in _objections(before) ^ _objections(after)}),
        calls_freed=sorted(stopped_before - stopped_now),
        calls_stopped=sorted(stopped_now - stopped_before),
    )


def _objections(verdict: Verdict | None) -> set[tuple[str, str, int | None]]:
    blocking = [] if verdict is None else [result for result in verdict.results if result.blocks]
    return {(result.rule_id, result.status, finding.step) for result in blocking for finding in result.findings}


def _stopped_calls(verdict: Verdict | None) -> set[int]:
    if verdict is None:
        return set()
    steps = {step for *_, step in _objections(verdict) if step is not None}
    # A pack with no rule about calls is not put before tools, so it stops none.
    return steps.union(verdict.unguarded) if verdict.rubric.on_calls else steps
