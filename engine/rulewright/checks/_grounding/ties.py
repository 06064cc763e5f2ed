"""What a value in a sentence is said of, and whether a source gives that thing another value.

A source's value is tied to the names of its record or row, and to its key or column. A reply's value is tied to the
words of its own part of the sentence. It is misplaced if some other value of the source fits those words better than
every place where the source has this one. Anything less clear is left alone.
"""

import itertools
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from rulewright.checks._grounding.terms import ordered_terms, terms
from rulewright.checks._numbers import Mention
from rulewright.checks._numbers.mentions import blanked
from rulewright.checks._reading import Span

Terms = frozenset[str]

_REACH = 300
_MOST_COMPARED = 200
_SENTENCE_END = re.compile(r"(?<!\b[A-Z])(?<!\b[ap]\.m)(?<!\b(?:Mr|Ms|Dr|St|vs|No))[.!?]\s|\n")
_BREAK = re.compile(
    r"(?i)[,;] | -+ |[()]|\b(?:and|or|but|while|whereas|although|though|than|versus|vs|against|unlike|compared"
    r"|(?-i:plus)|instead|including|followed|behind|ahead|after|before|because|if|when|with|without|not|except"
    r"|who|which|that|based)\b"
)
_CARRIES_ON = re.compile(r"(?i)[\s,(]*(?:(?:is|was|has|costs?|priced|at|for|only|just|now|an?)\s+)*\W*\Z")
_INTRODUCES = re.compile(r"(?i)\W*(?:for|in|on|at|under|as for) ")
_CONTRASTS = re.compile(r"(?i)\b(?:other|another|rest|next|previous|former|latter|else|alternative|upgrad\w+)\b")
_RELATIVE_BEFORE = re.compile(r"(?i)\b(?:from|than|by|between|extra|additional|another|sav\w+|of the|of its) \Z")
_RELATIVE_AFTER = re.compile(r"(?i)(?: \w+)? (?:more|less|fewer|extra|above|below|ahead|behind|ago|apart|\w+er than)\b")
_LINK = re.compile(
    r"(?i)(?:[\s:=|]|\b(?:is|are|was|were|of|at|on|by|from|comes|came|to|stands|stood|now|be|will|about|an?|only"
    r"|just)\b)*+\Z"
)
_ONLY_JOINS = re.compile(r",? (?:and |or )?")
_BULLET = re.compile(r"[ \t]*+[-+•]? ")
_SUMMARY = terms("overall average")
_MEASURES = terms("amount cost price value figure rating date time")


@dataclass(slots=True, eq=False)
class Tied:
    """A value of the source, with what it is about."""

    value: Any
    shown: str
    names: Sequence[Terms]
    """Each name of its record or row."""
    key: Terms
    """The words of its key or column. In prose, those of its clause."""
    around: Terms
    """Every word that may rightly stand beside it."""
    record: object
    """The same for values of one record, row or sentence."""
    in_prose: bool = False


class SourcePlace(NamedTuple):
    """The words around a value in a sentence."""

    subject: Terms
    """Those that it is surely said of."""
    key: Terms
    """Those that lead straight to it, or that it counts."""
    around: Terms
    """Those that it may be said of."""
    neighbours: Sequence[Mention]
    """The other values in its part of the sentence."""
    clause: str
    """The text of `around`."""
    sentence: str
    is_relative: bool
    """It is a difference, or a former value."""


def places(text: str, mentions: Sequence[Mention]) -> Iterator[SourcePlace]:
    """The place of each mention. They are in the text's order."""
    ends = [0, *(end.end() for end in _SENTENCE_END.finditer(text)), len(text) + 1]
    starts = [each.start for each in mentions]
    # A value's own digits and unit say nothing of what it is about. A bare number may be a name.
    words = blanked(text, [(each.start, each.end) for each in mentions if not text[each.start : each.end].isdigit()])
    for mention in mentions:
        number = bisect_right(ends, mention.start)
        start = max(ends[number - 1], mention.start - _REACH)
        end = min(max(ends[number], mention.end), mention.end + _REACH, len(text))
        nearby = mentions[bisect_left(starts, start) : bisect_left(starts, end)]
        yield _place(words, (start, end), mention, nearby)


def _place(text: str, sentence: Span, mention: Mention, nearby: Sequence[Mention]) -> SourcePlace:
    parts = _parts(text, sentence, nearby)
    own = next(number for number, (_, end) in enumerate(parts) if mention.start < end)
    taken = {
        number
        for number, (start, end) in enumerate(parts)
        if any(start <= each.start < end for each in nearby if _rivals_it(each, mention))
    }
    first = max((number + 1 for number in taken if number < own), default=0)
    last = min((number - 1 for number in taken if number > own), default=len(parts) - 1)
    start, end = parts[own]
    before = text[start : mention.start]
    after = text[mention.end : end]
    whole = text[sentence[0] : sentence[1]]
    heading = _heading(text, sentence[0])
    subject = f"{before} {after}"
    around = f"{heading} {text[parts[first][0] : parts[last][1]]}"
    if first < own and _CARRIES_ON.match(before):
        subject += " " + " ".join(text[slice(*parts[own - 1])].split()[-3:])
    elif own == 1 and first == 0 and _INTRODUCES.match(text, parts[0][0]):
        subject += " " + text[slice(*parts[0])]
    alike = [each for each in nearby if _rivals_it(each, mention) or each is mention]
    if any(_ONLY_JOINS.fullmatch(text, one.end, other.start) for one, other in itertools.pairwise(alike)):
        around = f"{heading} {whole}"
    if "respectively" in whole:
        subject = _respective(text, parts, alike, mention)
        around = subject or whole
    if _CONTRASTS.search(subject):
        subject = heading = ""
    neighbours = [each for each in nearby if start <= each.start < end and each is not mention]
    return SourcePlace(
        terms(f"{heading} {subject}"),
        _key(before, after),
        terms(around),
        neighbours,
        around,
        whole,
        _is_relative(mention, text[max(mention.start - 20, 0) : mention.start], after, neighbours),
    )


def _is_relative(mention: Mention, before: str, after: str, neighbours: list[Mention]) -> bool:
    # `from 3 PM` and `by 11 AM` set a moment, unless another stands beside it: `moved from 3 PM to 4 PM`.
    is_alone = not any(_rivals_it(each, mention) for each in neighbours)
    if mention.kind in ("date", "time") and is_alone and before.endswith((" from ", " by ")):
        return False
    return bool(_RELATIVE_BEFORE.search(before) or _RELATIVE_AFTER.match(after))


def _key(before: str, after: str) -> Terms:
    """`total` in `the total cost is 5`, and `shipping` in `5 for shipping`."""
    link = _LINK.search(before, max(len(before) - 60, 0))
    leading = ordered_terms(" ".join(before[: link.start() if link else 0].split()[-2:]))
    if leading and leading[-1] not in _MEASURES:
        leading = leading[-1:]
    return frozenset([*leading, *ordered_terms(" ".join(after.split()[:2]))])


def _rivals_it(other: Mention, mention: Mention) -> bool:
    return other is not mention and other.kind == mention.kind


def _parts(text: str, sentence: Span, mentions: Sequence[Mention]) -> list[Span]:
    cuts = [
        cut.span()
        for cut in _BREAK.finditer(text, *sentence)
        if not any(each.start <= cut.start() < each.end for each in mentions)
    ]
    edges = [sentence[0], *itertools.chain.from_iterable(cuts), sentence[1]]
    return [(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True) if text[start:end].strip()]


def _respective(text: str, parts: list[Span], values: list[Mention], mention: Mention) -> str:
    """In `A and B cost 1 and 2, respectively`, the words for this value. Empty unless the lists match."""
    named = [text[start : min(end, values[0].start)] for start, end in parts if start < values[0].start]
    return named[values.index(mention)] if len(named) == len(values) > 1 else ""


def _heading(text: str, start: int) -> str:
    """The short line that a list item stands under."""
    if not (bullet := _BULLET.match(text, start)) or text[start - 1 : start] != "\n":
        return ""
    for line in reversed(text[max(start - _REACH, 0) : start].splitlines()):
        if line.strip() and not line.startswith(bullet[0]):
            return line if len(line.split()) <= 6 else ""
    return ""


class Ties:
    """The values of a source, by the words that they are tied to."""

    def __init__(self, values: Iterable[Tied]) -> None:
        self._by_term: dict[str, list[Tied]] = defaultdict(list)
        for each in values:
            for term in each.key.union(*each.names):
                self._by_term[term].append(each)

    def rival(self, place: SourcePlace, holders: Sequence[Tied], could_be_meant: Callable[[Tied], bool]) -> Tied | None:
        """The value that the source gives for what `place` speaks of, if that is clearly none of `holders`.

        Args:
            place: Where the reply states a value.
            holders: Everywhere that the source has that value.
            could_be_meant: Whether another value is of the same sort, and not also stated there.
        """
        if place.is_relative or not 0 < len(holders) <= _MOST_COMPARED:
            return None
        named = (self._by_term.get(term, ())[:_MOST_COMPARED] for term in sorted(place.subject))
        rivals = [
            each
            for each in dict.fromkeys(itertools.chain.from_iterable(named))
            if any(_is_parallel(each, holder) for holder in holders)
            and all(_fits_better(each, holder, place) for holder in holders)
        ]
        best = max((len(each.around & place.around) for each in rivals), default=0)
        rivals = [each for each in rivals if len(each.around & place.around) == best]
        return next(filter(could_be_meant, rivals), None)


def _is_parallel(rival: Tied, holder: Tied) -> bool:
    if rival.in_prose or holder.in_prose:
        return rival.in_prose == holder.in_prose
    return rival.record is holder.record or bool(rival.key & holder.key)


def _fits_better(rival: Tied, holder: Tied, place: SourcePlace) -> bool:
    # Within one sentence, or in two of one pattern, only a value's own clause tells it from the other.
    is_close = rival.in_prose and (rival.record is holder.record or _share_a_pattern(rival, holder))
    held = holder.key if is_close else holder.around
    if (held & place.around) - rival.around:
        return False
    if rival.in_prose:
        if any(name <= place.subject and not name <= rival.key for name in holder.names):
            return False
        return _is_restated(rival, held, place)
    if any(2 * len((name - held) & place.subject) >= len(name - held) > 0 for name in rival.names):
        return True
    named = (rival.key - held) & place.key
    return bool(named) and (rival.key - _SUMMARY) <= place.around | held


def _share_a_pattern(one: Tied, other: Tied) -> bool:
    """As in `Basic costs 10. Pro costs 25.`"""
    return bool(one.names and other.names) and one.key.difference(*one.names) == other.key.difference(*other.names)


def _is_restated(rival: Tied, held: Terms, place: SourcePlace) -> bool:
    """True if the reply names what the rival's clause names, or repeats most of that clause."""
    shared = rival.key & place.subject
    if any(name <= place.subject and not name <= held for name in rival.names):
        return True
    if not shared - held:
        return False
    return shared == rival.key or (len(shared) >= 2 and 3 * len(shared) >= 2 * len(rival.key))
