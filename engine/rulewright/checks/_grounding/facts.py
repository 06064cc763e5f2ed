"""The check that each fact in a reply is in its source."""

import itertools
import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, get_args

from rulewright._core.check import Check
from rulewright._core.finding import Finding, Reject
from rulewright._core.parameters import Text, bad_parameter, doc
from rulewright._core.subject import Subject
from rulewright.checks._grounding.absences import is_computed, is_stated, stated_facts, ungrounded, without_code
from rulewright.checks._grounding.claims import ClaimFault, contrary_claims, misplaced_values
from rulewright.checks._grounding.echoes import is_echo
from rulewright.checks._grounding.evidence import Evidence
from rulewright.checks._grounding.excerpts import is_private, quoted
from rulewright.checks._grounding.markers import BRACKETED_MARK
from rulewright.checks._grounding.sources import GroundingSource, grounding_source, user_words
from rulewright.checks._numbers.mentions import Kind, Mention, plain_reading
from rulewright.checks._numbers.quantities import Quantity

_ALL_KINDS: tuple[Kind, ...] = get_args(Kind)
_MOST_FINDINGS = 50

_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"(\s*:)?')
_NAMES_AN_ID = re.compile(
    r"(?i)(?:#|\b(?:order|ticket|case|invoice|booking|account|flight|room|reference|number|no\.|id|code|ending(?: in)?)"
    r"(?: is|:)? )\Z"
)


@dataclass(frozen=True, kw_only=True)
class GroundedFacts(Check):
    """Require each number, amount, date, time, id, URL, name and quotation to be in the source.

    The source is the context, text or any JSON, and the results of the trace's tool calls. A fact may be in
    any ordinary spelling, or follow from the source by simple arithmetic. It also fails where the source clearly gives
    it for something else, or says the opposite. Without a source, the rule abstains.
    """

    kind = "grounding.facts"
    python_name = "grounded_facts"
    trust_input: Annotated[bool, doc("Also accept an amount or a promise that only the user named.")] = False
    kinds: Annotated[tuple[Kind, ...], doc("The kinds of fact to check.")] = _ALL_KINDS
    allow: Annotated[tuple[Text, ...], doc("Facts that need no source, such as your company's name.")] = ()

    def validate(self) -> None:
        if not self.kinds:
            raise bad_parameter(f"{self.kind} has no kind of fact to check.", 'Leave "kinds" out to check them all.')

    def run(self, subject: Subject) -> Iterator[Finding]:
        evidence = subject.shared_view(_evidence, self.trust_input, self.allow)
        reading = plain_reading(_without_json_syntax(subject))
        faults = (each for each in _faults(reading.text, evidence, subject) if each.kind in self.kinds)
        for fault in itertools.islice(faults, _MOST_FINDINGS):
            sensitive = is_private(reading.text[slice(*fault.span)])
            span = reading.original(*fault.span)
            yield Finding(fault.message, fault.hint, label=fault.kind, span=span, sensitive=sensitive)


def _faults(text: str, evidence: Evidence, subject: Subject) -> Iterator[ClaimFault]:
    """What the source lacks, and then what it says otherwise. Each stretch of the reply is reported once."""
    mentions = stated_facts(text)
    absent: dict[int, Mention] = {}
    for mention in ungrounded(text, mentions, evidence):
        absent[mention.start] = mention
        if not _repeats_the_user(mention, text, subject):
            yield _absence(mention, text[mention.start : mention.end], evidence)

    def is_derived(mention: Mention) -> bool:
        at = bisect_left(mentions, mention.start, key=lambda each: each.start)
        nearby = (each for each in mentions[max(at - 4, 0) : at + 3] if each is not mention)
        shown = [each for each in nearby if isinstance(each.value, Quantity) and evidence.amounts.has(each.value)]
        return is_computed(mention, text, shown, evidence) or _repeats_the_user(mention, text, subject)

    starts = sorted(absent)
    statements = BRACKETED_MARK.sub(lambda mark: " " * len(mark[0]), without_code(text))
    for fault in itertools.chain(
        misplaced_values(text, mentions, evidence, is_derived), contrary_claims(statements, evidence)
    ):
        if bisect_left(starts, fault.span[0]) == bisect_left(starts, fault.span[1]):
            yield fault


def _evidence(subject: Subject, trust_input: bool, allow: tuple[str, ...]) -> Evidence:
    return Evidence(subject.view(grounding_source, trust_input), allow, subject.now.year)


def _users_evidence(subject: Subject) -> Evidence:
    return Evidence(GroundingSource(user_words(subject)), (), subject.now.year)


def _repeats_the_user(mention: Mention, text: str, subject: Subject) -> bool:
    said = subject.shared_view(_users_evidence)
    if not said.text:
        return False
    is_bare = isinstance(mention.value, Quantity) and mention.value.dimension in ("", "count")
    if is_bare and _NAMES_AN_ID.search(text, max(mention.start - 30, 0), mention.start):
        return said.wording.has([text[mention.start : mention.end]])
    if not is_echo(mention, text):
        return False
    if isinstance(mention.value, Quantity):
        return said.amounts.has(mention.value) or said.has_part(mention.value, ordinal=False)
    return is_stated(mention, text, said)


def _without_json_syntax(subject: Subject) -> str:
    """The keys of a JSON reply are not facts, and its strings are not quotations."""
    if not subject.text.lstrip().startswith(("{", "[")):
        return subject.text
    try:
        subject.json  # noqa: B018
    except Reject:
        return subject.text
    text = _JSON_STRING.sub(lambda each: "\n" * len(each[0]) if each[1] else f"\n{each[0][1:-1]}\n", subject.text)
    return text.replace("\\n", " \n").replace('\\"', ' "')


def _absence(mention: Mention, written: str, evidence: Evidence) -> ClaimFault:
    noun = "URL" if mention.kind == "url" else mention.kind
    shown = quoted(written[1:-1] if mention.kind == "quotation" else written)
    message = f"The {noun} {shown} is not in the source."
    if nearest := evidence.nearest(mention, written):
        message += f" The nearest there is {quoted(nearest)}."
    hint = f"Use the {noun} that the source gives, or leave it out."
    return ClaimFault(mention.kind, (mention.start, mention.end), message, hint)
