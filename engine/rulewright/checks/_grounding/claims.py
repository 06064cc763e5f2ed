"""What a reply says about the source's facts, where the source clearly says otherwise."""

import json
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from rulewright.checks._grounding.attribution import tieable
from rulewright.checks._grounding.evidence import Evidence
from rulewright.checks._grounding.excerpts import quoted
from rulewright.checks._grounding.stances import doubts_its_items
from rulewright.checks._grounding.ties import places
from rulewright.checks._numbers import Mention, Quantity
from rulewright.checks._numbers.mentions import Kind
from rulewright.checks._reading import Span
from rulewright.checks._text.units import sentences

_LONGEST_SENTENCE = 1000
_MOST_ITEM_WORDS = 5
_ITEM = re.compile(r"\s*(?:[-+•]|\d+[.)])? ")
_ORDINAL = re.compile(r"\d+(?:st|nd|rd|th)|first|second|third|[a-z]+th")


class ClaimFault(NamedTuple):
    kind: Kind
    span: Span
    message: str
    hint: str


def misplaced_values(
    text: str, mentions: list[Mention], evidence: Evidence, is_derived: Callable[[Mention], bool]
) -> Iterator[ClaimFault]:
    """Numbers, dates and times that the source has, but of something else or with a minus sign."""
    values = [each for each in tieable(mentions) if not _ORDINAL.fullmatch(text, each.start, each.end)]
    if not values:
        return
    for mention, place in zip(values, places(text, values), strict=True):
        span = (mention.start, mention.end)
        stated = f"The {mention.kind} {quoted(text[mention.start : mention.end])}"
        is_number = isinstance(mention.value, Quantity)
        if is_number and (negative := evidence.attributions.negative(mention.value, place)):
            message = f"{stated} is negative in the source, which has {quoted(negative.shown)}."
            yield ClaimFault(mention.kind, span, message, "Keep the minus sign, or say in words that it is negative.")
        elif is_number and (rise := evidence.attributions.rise(mention.value, text[max(span[0] - 20, 0) : span[0]])):
            message = f"{stated} is a rise in the source, which has {quoted(rise.shown)}."
            yield ClaimFault(mention.kind, span, message, "Say what the source says.")
        elif (rival := evidence.attributions.rival(mention, place)) and not (is_number and is_derived(mention)):
            message = f"{stated} belongs to something else in the source. For this, it has {quoted(rival.shown)}."
            yield ClaimFault(mention.kind, span, message, "Give each value for the thing that the source gives it for.")


def contrary_claims(text: str, evidence: Evidence) -> Iterator[ClaimFault]:
    """Claims against a yes-or-no field, the opening hours or a statement of the source."""
    judged: dict[tuple[str, str], list[ClaimFault]] = {}
    for start, end in _statements(text):
        said = (text[start:end], text[end : end + 200] if evidence.schedule else "")
        if said not in judged:
            judged[said] = list(_in_sentence(*said, evidence))
        for fault in judged[said]:
            yield fault._replace(span=(start + fault.span[0], start + fault.span[1]))


def _statements(text: str) -> Iterator[Span]:
    offset = 0
    in_doubt = False
    for line in text.split("\n"):
        is_item = bool(_ITEM.match(line))
        is_heading = line.lstrip().startswith("#") or (line.rstrip().endswith(":") and len(line) < 40)
        if is_heading or (line.strip() and not is_item):
            in_doubt = doubts_its_items(line[-200:].rpartition(". ")[2])
        if not is_heading and not (is_item and in_doubt and len(line.split()) <= _MOST_ITEM_WORDS):
            for start, end in sentences(line):
                for first in range(start, end, _LONGEST_SENTENCE):
                    yield offset + first, offset + min(end, first + _LONGEST_SENTENCE)
        offset += len(line) + 1


def _in_sentence(sentence: str, following: str, evidence: Evidence) -> Iterator[ClaimFault]:
    for span, flag in evidence.flags.clashes(sentence) if evidence.flags else ():
        message = (
            f"The claim about {quoted(sentence[slice(*span)])} does not fit the source, "
            f"where {quoted(flag.key)} is {json.dumps(flag.written or flag.value)}."
        )
        hint = "The source does not say. Leave it out." if flag.value is None else "Say what the source says."
        yield ClaimFault("claim", span, message, hint)
    for span, day, given in evidence.schedule.departures(sentence, following) if evidence.schedule else ():
        known = f"has {quoted(given)}" if given else "has no hours"
        message = f"{quoted(sentence[slice(*span)])} does not fit the source, which {known} for {day}."
        yield ClaimFault("claim", span, message, "Give each day the hours that the source gives it.")
    for span, source in evidence.statements.reversals(sentence) if evidence.statements else ():
        message = f"The reply says {quoted(sentence[slice(*span)])}, but the source says {quoted(source)}."
        yield ClaimFault("claim", span, message, "Say what the source says.")
