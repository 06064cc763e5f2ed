"""Masking a trace before any of it is stored: what a rule matched in one place is hidden in all of them."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ahocorasick_rs import AhoCorasick

from rulewright._core.check import Check
from rulewright._core.fingerprint import short_digest
from rulewright._core.masking import masked_text, starred
from rulewright._core.rule import Rubric
from rulewright._core.strictjson import dump
from rulewright._core.subject import Subject
from rulewright._runtime.exit_mask import secret_values
from rulewright.checks._pii.detection import USUAL
from rulewright.checks._pii.leaks import PiiFree
from rulewright.checks._pii.scan import sensitive_spans
from rulewright.checks._text.terms import ForbiddenTerms
from rulewright.traces._results import read_result

Span = tuple[int, int]

_SURROGATE = re.compile("[\ud800-\udfff]")
_ESCAPED_BLANK = re.compile(r"\\[nrt]")
_WORD = re.compile(r"[^\W_]+")
_BETWEEN = "\n|\n"
_MOST_ENCODINGS = 4
_SHORT_VALUE = 6
_CUT = re.compile(r"""…|\.\.\.|[.'")]{0,3}\Z""")
_SHORTEST_STUMP = 4
_LONGEST_STUMP = 300


def encodable(text: str) -> str:
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def stored_id(id: str) -> str:
    """A trace's id. One that holds an email address is masked, and a digest then keeps it apart from the others."""
    id = encodable(id)
    shown = masked_text(id) if "@" in id else id
    return id if shown == id else f"{shown}~{short_digest(id)[:8]}"


def own_detectors(rubric: Rubric) -> list[Check]:
    """The rubric's checks for what must not be shown, where they look for more than the built-in masking does."""
    checks = [rule.check for rule in rubric.rules]
    personal: list[Check] = [each for each in checks if isinstance(each, PiiFree) and not set(each.types) <= set(USUAL)]
    return personal + [each for each in checks if isinstance(each, ForbiddenTerms) and each.secret]


def named_secrets(data: Any, depth: int = _MOST_ENCODINGS) -> list[str]:
    """The values named like passwords, also in a string that holds JSON or the `str()` of a dict."""
    if not data or (isinstance(data, str) and data.lstrip()[:1] not in ("{", "[")):
        return []
    found = [form for value in secret_values(data) for form in (value, dump(value)[1:-1], repr(value)[1:-1])]
    waiting = [data] if depth else []
    while waiting:
        item = waiting.pop()
        if isinstance(item, str):
            if item.lstrip()[:1] in ("{", "[") and not isinstance(inner := read_result(item)[0], str):
                found += named_secrets(inner, depth - 1)
        elif isinstance(item, dict):
            waiting += item.values()
        elif isinstance(item, list):
            waiting += item
    return found


def mask_together(
    texts: Iterable[str], checks: Sequence[Check], values: Sequence[str], quoting: Iterable[str] = ()
) -> Mapping[str, str]:
    """Each text, masked. No length changes, so spans still fit.

    Args:
        texts: All the texts of one trace. The detectors read them in one pass.
        checks: Whatever these find is masked too.
        values: Secrets that have no form, such as the value of an argument named like a password.
        quoting: Those of the texts that may quote another in part, and so hold the start of what was found.
    """
    distinct = list(dict.fromkeys(texts))
    whole = encodable(_BETWEEN.join(distinct))
    spaced = _ESCAPED_BLANK.sub("  ", whole)  # In JSON, `\n` would join the word that follows it.
    spans = sensitive_spans(spaced)
    if checks:
        subject = Subject(spaced)
        spans += [finding.span for check in checks for finding in check.run(subject) if finding.span]
    if values:
        spans += _occurrences(values, whole, spaced)
    hidden = sorted({whole[start:end] for start, end in spans})
    whole = starred(whole, spans)
    shown = {}
    at = 0
    for text in distinct:
        shown[text] = whole[at : at + len(text)]
        at += len(text) + len(_BETWEEN)
    for text in quoting if hidden else ():
        shown[text] = starred(shown[text], _stumps(encodable(text), hidden))
    return shown


def _stumps(text: str, hidden: Sequence[str]) -> Iterator[Span]:
    """Where `text` breaks off inside one of the sorted values, which no check would then recognise."""
    for end in (cut.start() for cut in _CUT.finditer(text)):
        for start in range(max(end - _LONGEST_STUMP, 0), end - _SHORTEST_STUMP + 1):
            stump = text[start:end]
            if (at := bisect_left(hidden, stump)) < len(hidden) and hidden[at].startswith(stump):
                yield start, end
                break


def _occurrences(values: Sequence[str], *readings: str) -> Iterator[Span]:
    """Where the values stand, in any letter case and with any spaces or punctuation inside them."""
    exact = AhoCorasick([encodable(value) for value in values if value])
    loose = AhoCorasick([letters for value in values if len(letters := _letters(value)) >= _SHORT_VALUE])
    for text in dict.fromkeys(readings):
        for _, start, end in exact.find_matches_as_indexes(text, overlapping=True):
            # A short value counts only as a word of its own, or a PIN would be starred out of every amount.
            if end - start >= _SHORT_VALUE or not (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum()):
                yield start, end
        matches = loose.find_matches_as_indexes(_letters(text), overlapping=True)
        places = [place for word in _WORD.finditer(text) for place in range(*word.span())] if matches else []
        for _, start, end in matches:
            yield places[start], places[end - 1] + 1


def _letters(text: str) -> str:
    """Its letters and digits in lower case, one for each."""
    letters = "".join(_WORD.findall(text))
    return letters.lower() if letters.isascii() else "".join([letter.lower()[0] for letter in letters])
