"""Masking a trace before any of it is stored: what a rule matched in one place is hidden in all of them."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ahocorasick_rs import AhoCorasick

from rulewright.checks.pii.leaks import PiiFree, SecretFree
from rulewright.checks.text.terms import ForbiddenTerms
from rulewright.core.check import Check
from rulewright.core.finding import Finding
from rulewright.core.masking import masked
from rulewright.core.rule import Rubric
from rulewright.core.subject import Subject

_SURROGATE = re.compile("[\ud800-\udfff]")
_ESCAPED_BLANK = re.compile(r"\\[nrt]")
_BETWEEN = "\n|\n"
_SHORT_VALUE = 6
_CUT = re.compile(r"""…|\.\.\.|[.'")]{0,3}\Z""")
_SHORTEST_STUMP, _LONGEST_STUMP = 4, 300


def encodable(text: str) -> str:
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def detectors(rubric: Rubric) -> list[Check]:
    """The rubric's checks for what must not be shown. Credentials are looked for with any rubric."""
    checks = [rule.check for rule in rubric.rules]
    own = [each for each in checks if isinstance(each, PiiFree) or (isinstance(each, ForbiddenTerms) and each.secret)]
    return [next((each for each in checks if isinstance(each, SecretFree)), SecretFree()), *own]


def redact(
    texts: Iterable[str], checks: Sequence[Check], values: Sequence[str], quoting: Iterable[str] = ()
) -> Mapping[str, str]:
    """Each text, with `values` and whatever `checks` find starred out. No length changes, so spans still fit.

    `quoting` are those of the texts that may quote another in part, and so hold the start of what was found.
    """
    distinct = list(dict.fromkeys(texts))
    whole = encodable(_BETWEEN.join(distinct))
    subject = Subject(_ESCAPED_BLANK.sub("  ", whole))  # In JSON, `\n` would join the word that follows it.
    found = [finding for check in checks for finding in check.run(subject)]
    if values:
        found += [Finding("", span=span, sensitive=True) for span in _occurrences(values, whole, subject.text)]
    hidden = sorted({whole[slice(*each.span)] for each in found if each.span})
    whole, shown, at = masked(whole, found), {}, 0
    for text in distinct:
        shown[text] = whole[at : at + len(text)]
        at += len(text) + len(_BETWEEN)
    for text in quoting if hidden else ():
        shown[text] = masked(shown[text], _stumps(encodable(text), hidden))
    return shown


def _stumps(text: str, hidden: Sequence[str]) -> Iterator[Finding]:
    """Where `text` breaks off inside one of the sorted values, which no check would then recognise."""
    for end in (cut.start() for cut in _CUT.finditer(text)):
        for start in range(max(end - _LONGEST_STUMP, 0), end - _SHORTEST_STUMP + 1):
            stump = text[start:end]
            if (at := bisect_left(hidden, stump)) < len(hidden) and hidden[at].startswith(stump):
                yield Finding("", span=(start, end), sensitive=True)
                break


def _occurrences(values: Sequence[str], *readings: str) -> Iterator[tuple[int, int]]:
    """Where the values stand, in any letter case and with any spaces or punctuation inside them."""
    exact = AhoCorasick([encodable(value) for value in values if value])
    loose = AhoCorasick([letters for value in values if len(letters := _letters(value)) >= _SHORT_VALUE])
    for text in dict.fromkeys(readings):
        for _, start, end in exact.find_matches_as_indexes(text, overlapping=True):
            yield start, end
        places = [index for index, character in enumerate(text) if character.isalnum()]
        for _, start, end in loose.find_matches_as_indexes(_letters(text), overlapping=True):
            yield places[start], places[end - 1] + 1


def _letters(text: str) -> str:
    return "".join([character.lower()[0] for character in text if character.isalnum()])
