"""Whether a reply speaks for a record's fields, or retells its prose.

A record with reviews has two voices, and they may disagree. A guest can find a shop closed on a day that has hours, or
hear a guitarist where `Music` is null. A reply that passes this on has made no claim about the field.
"""

import re
from functools import cached_property

from rulewright.checks._grounding.sources import GroundingSource
from rulewright.checks._grounding.terms import terms
from rulewright.checks._numbers import plain_reading

_PERSON = r"(?:customer|guest|patron|visitor|diner|user|buyer|client|member)"
_REPORTS = re.compile(
    rf"(?i)\b(?:review\w*|{_PERSON}s? (?:\w+ ){{0,2}}\w+ed|(?:an?|one) {_PERSON}|some(?! days)"
    r"|one(?! hour| day)|another|others|said|says?"
    r"|prais\w+|complain\w+|mention\w+|describ\w+|not(?:ed|ing)|appreciat\w+|enjoyed|loved?)\b"
)
_BASIS = re.compile(r"(?i)\bbased on (?:\S+ ){0,3}reviews\b")
# Any description has these words, so sharing them with a review shows nothing.
_COMMONPLACE = terms("offers provides available free place business customers guests good great enjoy options one")


def is_reported(words: str) -> bool:
    """True if the words pass on what somebody said or met with."""
    return bool(_REPORTS.search(without_basis(words)))


def without_basis(words: str) -> str:
    """`based on 40 reviews` says how a rating was made, and reports no opinion."""
    return _BASIS.sub("", words)


class Voices:
    """The words that only a source's prose has, and none of its keys or labels."""

    def __init__(self, source: GroundingSource) -> None:
        self._source = source

    def retells(self, clause: str) -> bool:
        """True if the clause is reported and draws on the prose, or is mostly in the prose's words."""
        own = terms(clause) - self._of_fields - _COMMONPLACE
        shared = len(own & self._of_prose)
        if is_reported(clause):
            return shared > 0
        return shared > 1 and 2 * shared >= len(own)

    @cached_property
    def _of_prose(self) -> frozenset[str]:
        return terms(plain_reading("\n".join(self._source.prose)).text)

    @cached_property
    def _of_fields(self) -> frozenset[str]:
        prose = set(self._source.prose)
        words = {f"{field.record.key} {field.key}" for field in self._source.fields}
        words.update(field.value for field in self._source.fields if isinstance(field.value, str))
        return terms("\n".join(words - prose))
