"""The texts that a rule applies to: the reply, parts of its JSON, artifacts, or every turn of a trace."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from rulewright._core.finding import Abstain, Finding, Reject
from rulewright._core.rule import Rule
from rulewright._core.subject import Subject
from rulewright._core.trace import Trace

if TYPE_CHECKING:
    from rulewright._core.artifacts import Extraction
    from rulewright._core.jsonspans import JsonSpans


class Target(NamedTuple):
    subject: Subject
    place: Callable[[Finding], Finding]
    """Restates a finding about this text in terms of the whole."""
    gaps: tuple[str, ...] = ()
    """Why some of the text could not be read. A rule that finds nothing in the rest has not decided."""


def targets(rule: Rule, subject: Subject) -> list[Target]:
    if rule.within is not None:
        return subject.view(_mount_points, rule.within)
    if rule.at is not None:
        return _earlier_parts(rule, subject) + subject.view(_json_parts, rule.at)
    found = subject.view(_reply)
    if not rule.check.reads_text or rule.scope == "reply" or not rule.decides_at_end:
        return found
    if rule.scope == "turns":
        if subject.trace is None:
            raise Abstain("This rule reads every turn, and there is no trace. Pass one with trace=.")
        return subject.view(_earlier_turns) + found
    if rule.scope == "artifacts":
        return subject.view(_artifacts, not rule.check.forbids)
    if subject.artifacts and not subject.text:
        found = subject.view(_artifacts, not rule.check.forbids)
    elif subject.artifacts and rule.check.forbids:
        found = found + subject.view(_artifacts, False)
    if subject.trace is not None and subject.about == "reply" and rule.check.forbids:
        found = subject.view(_earlier_turns) + found
    return found


def lone_reply(subject: Subject) -> list[Target] | None:
    """The targets of every plain rule, if there are no files or earlier turns for some of them to read."""
    has_turns = subject.trace is not None and subject.about == "reply"
    if subject.artifacts or (has_turns and subject.view(_earlier_turns)):
        return None
    return _reply(subject)


def earlier_turns(rule: Rule, subject: Subject) -> list[Target]:
    """The turns before the reply that the rule also reads, whole."""
    if subject.trace is None or subject.about != "reply" or not rule.reads_every_turn:
        return []
    return subject.view(_earlier_turns)


def parts_of_turn(rule: Rule, turn: Target) -> list[Target]:
    """What `at` selects in an earlier turn. That turn need not have it, or be JSON at all."""
    from rulewright._core.paths import select

    if rule.at is None:
        return [turn]
    parts = select(rule.at, turn.subject.json) if turn.subject.is_json else []
    return [Target(turn.subject.selection(value), partial(_in_turn, turn, path)) for path, value in parts]


def _earlier_parts(rule: Rule, subject: Subject) -> list[Target]:
    return [part for turn in earlier_turns(rule, subject) for part in parts_of_turn(rule, turn)]


def _in_turn(turn: Target, path: str, finding: Finding) -> Finding:
    return turn.place(_in_json(turn.subject, path, finding))


def targets_within(rule: Rule, mount: Target) -> list[Target]:
    """What the rest of a mounted rule's `at` selects from one of the parts that `targets` gave for it."""
    rest = "$" + (rule.at or "").removeprefix(rule.within or "")
    parts = _matches(mount.subject, rest)
    return [Target(mount.subject.selection(value), partial(_in_mount, mount, path)) for path, value in parts]


def _mount_points(subject: Subject, at: str) -> list[Target]:
    parts = _matches(subject, at)
    return [Target(subject.with_json(value), partial(_in_json, subject, path)) for path, value in parts]


def _in_mount(mount: Target, path: str, finding: Finding) -> Finding:
    return mount.place(replace(finding, path=path + (finding.path or "")))


def _reply(subject: Subject) -> list[Target]:
    return [Target(subject, partial(_in_reply, subject))]


def _json_parts(subject: Subject, at: str) -> list[Target]:
    parts = _matches(subject, at)
    return [Target(subject.selection(value), partial(_in_json, subject, path)) for path, value in parts]


def _matches(subject: Subject, at: str) -> list[tuple[str, Any]]:
    from rulewright._core.paths import select

    matches = select(at, subject.json)
    if not matches:
        holder = {"call": "call", "result": "result"}.get(subject.about, "output")
        raise Reject(Finding(f"The {holder} has nothing at {at}.", "Add that field.", label="missing"))
    return matches


def _artifacts(subject: Subject, body_only: bool) -> list[Target]:
    """Deleted text, formulas and file properties can break a ban, but they cannot meet a requirement."""
    if not subject.extractions:
        raise Abstain("There is no artifact to read. Pass one with artifact=, or return one from the agent.")
    return [
        Target(subject.with_text(each.body if body_only else each.text), partial(_in_file, each), each.gaps)
        for each in subject.extractions
    ]


def _earlier_turns(subject: Subject) -> list[Target]:
    """What the assistant said before the reply."""
    trace = subject.trace or Trace()
    steps = trace.steps
    first = trace.focus.turns if trace.focus else 0
    turns = [
        (index, step.text) for index, step in enumerate(steps[first:], first) if step.kind == "model" and step.text
    ]
    reply = subject.text if trace.reply_step is None else steps[trace.reply_step].text
    while turns and turns[-1][1] == reply:
        turns.pop()
    return [Target(subject.with_text(text), partial(replace, where=f"step {index}")) for index, text in turns]


def _spans(subject: Subject) -> "JsonSpans | None":
    from rulewright._core.jsonspans import JsonSpans

    return JsonSpans(subject.text) if subject.is_json else None


def _in_reply(subject: Subject, finding: Finding) -> Finding:
    if finding.path and not finding.span and not finding.where and (spans := subject.view(_spans)):
        return replace(finding, span=spans.of(finding.path))
    return finding


def _in_json(subject: Subject, path: str, finding: Finding) -> Finding:
    path += finding.path or ""
    spans = subject.view(_spans)
    return replace(finding, path=path, span=spans.of(path, finding.span) if spans else None)


def _in_file(extraction: "Extraction", finding: Finding) -> Finding:
    if not finding.span and extraction.gaps:  # "It is missing" would mislead about a file that could not be read.
        finding = replace(finding, message=" ".join([finding.message, *extraction.gaps]))
    return replace(finding, where=extraction.locate(finding.span))
