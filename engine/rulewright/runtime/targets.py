"""The texts that a rule applies to: the reply, parts of its JSON, artifacts, or every turn of a trace."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from rulewright.core.finding import Abstain, Finding, Reject
from rulewright.core.jsonspans import JsonSpans
from rulewright.core.rule import Rule
from rulewright.core.subject import Subject

if TYPE_CHECKING:
    from rulewright.core.artifacts import Extraction


class Target(NamedTuple):
    subject: Subject
    place: Callable[[Finding], Finding]
    """Restates a finding about this text in terms of the whole."""
    gaps: tuple[str, ...] = ()
    """Why some of the text could not be read. A rule that finds nothing in the rest has not decided."""


def targets(rule: Rule, subject: Subject) -> list[Target]:
    if rule.at is not None:
        return subject.view(_json_parts, rule.at)
    reply = subject.view(_reply)
    if not rule.check.reads_text or rule.scope == "reply":
        return reply
    if rule.scope == "turns":
        return subject.view(_turns)
    if rule.scope == "artifacts" or (subject.artifacts and not subject.text):
        return subject.view(_artifacts, not rule.check.forbids)
    return reply + subject.view(_artifacts, False) if subject.artifacts and rule.check.forbids else reply


def _reply(subject: Subject) -> list[Target]:
    return [Target(subject, partial(_in_reply, subject))]


def _json_parts(subject: Subject, at: str) -> list[Target]:
    from rulewright.runtime.paths import select

    matches = select(at, subject.json)
    if not matches:
        raise Reject(Finding(f"The output has nothing at {at}.", "Add that field.", label="missing"))
    return [Target(subject.with_json(value), partial(_in_json, subject, path)) for path, value in matches]


def _artifacts(subject: Subject, body_only: bool) -> list[Target]:
    """Deleted text, formulas and file properties can break a ban, but they cannot meet a requirement."""
    if not subject.extractions:
        raise Abstain("There is no artifact to read. Pass one with artifact=, or return one from the agent.")
    return [
        Target(subject.with_text(each.body if body_only else each.text), partial(_in_file, each), each.gaps)
        for each in subject.extractions
    ]


def _turns(subject: Subject) -> list[Target]:
    if subject.trace is None:
        raise Abstain("This rule reads every turn, and there is no trace. Pass one with trace=.")
    turns = [(index, step.text) for index, step in enumerate(subject.trace.steps) if step.kind == "model" and step.text]
    if turns and turns[-1][1] == subject.text:
        turns.pop()
    earlier = [Target(subject.with_text(text), partial(replace, where=f"step {index}")) for index, text in turns]
    return [*earlier, *subject.view(_reply)]


def _spans(subject: Subject) -> JsonSpans | None:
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
