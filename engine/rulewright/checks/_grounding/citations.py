"""The check that a reply cites only passages that were retrieved, and for figures that they hold."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

from rulewright._core.check import Check
from rulewright._core.finding import Abstain, Finding
from rulewright._core.parameters import Count, doc
from rulewright._core.subject import Subject
from rulewright._core.values import counted
from rulewright.checks._grounding.absences import is_stated, stated_facts, ungrounded
from rulewright.checks._grounding.evidence import Evidence
from rulewright.checks._grounding.excerpts import is_private, quoted
from rulewright.checks._grounding.markers import Citation, citations
from rulewright.checks._grounding.retrieved import Retrieved
from rulewright.checks._grounding.sources import GroundingSource, grounding_source
from rulewright.checks._grounding.stretches import cited_stretches, without_citations
from rulewright.checks._numbers import Mention, Quantity, plain_reading

_HELD_BY_ONE_PASSAGE = ("number", "amount", "date", "time", "quotation")
_MOST_FINDINGS = 50


@dataclass(frozen=True, kw_only=True)
class Citations(Check):
    """Require each citation to name a retrieved passage, and a cited figure to be in the passage cited for it.

    The passages are in the context and in the results of the trace's tool calls. A citation is a passage's number,
    id, title or file name, as in [2], [KB-12] or (Source: Handbook). Without passages, the rule abstains.
    """

    kind = "grounding.citations"
    python_name = "grounded_citations"
    minimum: Annotated[Count, doc("Fewest different passages to cite.")] = 0

    def run(self, subject: Subject) -> Iterator[Finding]:
        retrieved = subject.shared_view(_retrieved)
        cited = citations(subject.text, retrieved.named)
        unknown = {name: each for each in reversed(cited) for name in each.names if not _exists(name, subject)}
        findings = itertools.chain(
            (_unknown(name, each) for name, each in sorted(unknown.items(), key=lambda item: item[1].span)),
            _misattributed(cited, subject),
        )
        findings_shown = list(itertools.islice(findings, _MOST_FINDINGS))
        yield from findings_shown
        if findings_shown:
            return
        names = {name for each in cited for name in each.names}
        if any(name.isdigit() and name not in retrieved.named for name in names):
            raise Abstain("The source does not show where its passages begin. Give them as a list, or label each.")
        count = len({frozenset(retrieved.named.get(name, [name])) for name in names})
        if count < self.minimum:
            message = f"It cites {counted(count, 'passage')}; the minimum is {self.minimum}."
            yield Finding(message, "Cite the passage for each claim, as in [1].", label="too_few")


def _retrieved(subject: Subject) -> Retrieved:
    return Retrieved(subject.view(grounding_source, False).values)


def _evidence(subject: Subject, places: frozenset[int] | None) -> Evidence:
    """What these passages hold, or with None, all of them."""
    if places is None:
        return Evidence(subject.view(grounding_source, False), (), subject.now.year)
    passages = subject.view(_retrieved).passages
    return Evidence(GroundingSource(passages[place] for place in sorted(places)), (), subject.now.year)


def _exists(name: str, subject: Subject) -> bool:
    """False only where no passage can have this name."""
    retrieved = subject.shared_view(_retrieved)
    if name in retrieved.named:
        return True
    if name.isdigit():
        return bool(retrieved.unlabelled) and 0 < int(name) <= len(retrieved.passages) + retrieved.unlabelled
    return subject.shared_view(_evidence, None).mentions(name)


def _unknown(name: str, citation: Citation) -> Finding:
    return Finding(
        f"The citation {quoted(name)} names no retrieved passage.",
        "Cite the passage that supports the claim. If none does, remove the claim.",
        label="unknown",
        span=citation.span,
        sensitive=is_private(name),
    )


def _misattributed(cited: list[Citation], subject: Subject) -> Iterator[Finding]:
    """Figures that another passage holds. One that no passage holds is for `grounding.facts`."""
    retrieved = subject.shared_view(_retrieved)
    if retrieved.unlabelled and len(retrieved.passages) == 1:
        return
    text = without_citations(cited, subject.text)
    for (start, end), names in cited_stretches(text, cited):
        if not all(name in retrieved.named for name in names):
            continue
        places = frozenset(place for name in names for place in retrieved.named[name])
        reading = plain_reading(text[start:end])
        facts = [each for each in stated_facts(reading.text) if each.kind in _HELD_BY_ONE_PASSAGE]
        for fact in _only_elsewhere(reading.text, facts, places, subject):
            first, last = reading.original(fact.start, fact.end)
            written = text[start + first : start + last]
            yield Finding(
                f"The {fact.kind} {quoted(written)} is in another passage, not in {quoted(', '.join(names))}.",
                "Check what it is said of, and cite the passage that holds it.",
                label="misattributed",
                span=(start + first, start + last),
                sensitive=is_private(written),
            )


def _only_elsewhere(text: str, facts: list[Mention], places: frozenset[int], subject: Subject) -> list[Mention]:
    lacking = ungrounded(text, facts, subject.shared_view(_evidence, places))
    whole = subject.shared_view(_evidence, None)
    return [fact for fact in lacking if _is_written(fact, text, whole)]


def _is_written(fact: Mention, text: str, evidence: Evidence) -> bool:
    return evidence.amounts.has(fact.value) if isinstance(fact.value, Quantity) else is_stated(fact, text, evidence)
