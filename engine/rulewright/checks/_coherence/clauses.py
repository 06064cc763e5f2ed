"""A text as clauses, each with its topic, its polarity and its numbers."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from rulewright.checks._coherence import lexicon
from rulewright.checks._grounding.evidence import READERS
from rulewright.checks._grounding.terms import stem
from rulewright.checks._numbers.mentions import plain_reading, take
from rulewright.checks._numbers.quantities import Quantity
from rulewright.checks._reading import Span
from rulewright.checks._text.units import sentences

Mode = Literal["states", "permits", "requires"]
Side = Literal["most", "least"]

_LINE = re.compile(r"[^\n]+")
_BREAK = re.compile(
    r"(?i);| -+ |,? (?:but|though|although|whereas|however,?) |, (?:and|so|while|yet|which|as)\b"
    r"|(?<=[a-z]{2}) and (?=(?:i|we|you|it|they|can|cannot|will|is|are|does|do)\b)"
    r"|^\W*(?:no|yes|no problem|no worries|don't worry|not to worry|good news|sure|sorry|unfortunately)[,:!]"
)
_CONDITION = re.compile(
    r"(?i)\b(?:(?P<exception>unless|except|other than|apart from|without(?! (?:a |any )?(?:doubt|question|fail)))"
    r"|(?P<supposed>if|whether|provided that|as long as|in case|assuming|when)|because|since|once(?= \w))\b[^,]*"
)
_REWRITES = tuple(
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\bcan't\b", "cannot"),
        (r"\bwon't\b", "will not"),
        (r"n't\b", " not"),
        (r"\bnot (?:only|just)\b|\b(?:at|for|with) no (?:\w+ )?\w+|\bno (?:problem|doubt|matter|worries)\b", ""),
        (r"\bno-(?=\w)", ""),
        (r"\bnon-? ?(?=[a-z]{4})(?!profit)|\bun(?=[a-z]{3,}(?:able|ible)\b|supported|authori[sz]ed)(?!der)", "not "),
        (r"\b(?!feel|toll|risk|hassle)([a-z]+)-free\b|\bfree (?:of|from) (?!charge)([a-z]+)", r"not include \1\2"),
        (r"\bmoney back\b", "refund"),
        (r"\btransfer you\b", "connect you"),
        (r"\b(?:out of stock|sold out)\b", "not in stock"),
        (r"\b(?:failed(?! to\b)|unsuccessful)\b", "not success"),
        (r"\b(?:succeed(?:ed|s)?|successful|passed|(?:go|went|gone) through)\b", "success"),
        (r"\ba fine\b", "a penalty"),
        (r"\byet to\b", "not"),
        (r"\b(?:sales?|purchases?)\b(.{0,40}?) (?:is|are) final\b|\bfinal sale\b", r"\1 not refundable"),
        (r"\b(?:feel free to|go ahead and)\b", "can"),
        (r"\b(?:have|has) to\b", "must"),
    )
)
_BOUND = re.compile(
    r"(?i)(?P<neg>\b(?:not|no|never|cannot|can't)\b(?: \w+){0,3}? )?\b(?:"
    r"(?P<most>up to|at most|maximum|max|limit(?:ed)?|cap(?:ped)?|within|under|below"
    r"|(?:less|fewer|shorter|younger) than)|(?P<least>at least|minimum|over|above|after|beyond|exceed(?:s|ing)?"
    r"|(?:more|longer|older|heavier|larger) than))\b"
)
_BOUND_AFTER = re.compile(
    r"(?i)(?: \w+)? (?:or (?:(?P<most>less|fewer|under)|more|older|over)|(?P<cap>limit|max\w*))\b"
)
_AHEAD = re.compile(r"(?i) (?:before|prior|ahead|in advance)\b")
_NAMES_A_LIMIT = re.compile(r"(?i)max|min|limit|cap")
_WHEN = re.compile(r"(?i)\b(?:before|after|\w+days?|weekends?|\w+doors|online)\b")
_WORD = re.compile(r"[^\W\d_]+")
_MOST_CHARACTERS = 500
_PIECE = re.compile(rf"\S(?:.{{0,{_MOST_CHARACTERS}}}\S)?")


@dataclass(slots=True)
class ClauseFigure:
    quantity: Quantity
    side: Side | None
    """`most` for `up to 30`, and `least` for `over 30`."""

    def admits(self, value: float) -> bool:
        return value <= self.quantity.base if self.side == "most" else value >= self.quantity.base


@dataclass(slots=True, eq=False)
class Clause:
    text: str
    span: Span
    sentence: str
    negative: bool = False
    mode: Mode = "states"
    terms: set[str] = field(default_factory=set)
    subject: set[str] = field(default_factory=set)
    """The terms before the negation or the modal verb."""
    core: set[str] = field(default_factory=set)
    """The terms before the first preposition that brings in a circumstance."""
    predicate: str = ""
    """The term that the negation or the modal verb governs."""
    opening: str = ""
    condition: set[str] = field(default_factory=set)
    excepts: bool = False
    supposes: bool = False
    figures: list[ClauseFigure] = field(default_factory=list)
    moments: set[Any] = field(default_factory=set)


def clauses(text: str) -> Iterator[Clause]:
    """The statements in `text`. A question states nothing."""
    for line in _LINE.finditer(text):
        for start, end in sentences(line[0]):
            sentence = line[0][start:end]
            if sentence.rstrip().endswith("?"):
                continue
            reading = plain_reading(sentence)
            offset = line.start() + start
            for first, last in _parts(reading.text):
                low, high = reading.original(first, last)
                around = reading.text[max(first - _MOST_CHARACTERS, 0) : last + _MOST_CHARACTERS].strip()
                clause = _read(Clause(reading.text[first:last], (offset + low, offset + high), around))
                if clause.terms or clause.condition:
                    yield clause


def _parts(sentence: str) -> Iterator[Span]:
    at = 0
    for stop, resume in [*(each.span() for each in _BREAK.finditer(sentence)), (len(sentence), 0)]:
        yield from (piece.span() for piece in _PIECE.finditer(sentence, at, stop))
        at = resume


def topic(text: str) -> set[str]:
    return {stem(word) for word in _WORD.findall(text.lower()) if word not in lexicon.NO_TOPIC}


def _read(clause: Clause) -> Clause:
    for condition in _CONDITION.finditer(clause.text):
        clause.condition |= topic(condition[0][condition[0].find(" ") :])
        clause.excepts |= bool(condition["exception"])
        clause.supposes |= bool(condition["supposed"])
    main = _without_figures(clause, _CONDITION.sub("", clause.text)).lower()
    for pattern, replacement in _REWRITES:
        main = pattern.sub(replacement, main)
    _read_words(clause, _WORD.findall(main))
    return clause


def _without_figures(clause: Clause, text: str) -> str:
    """Take out each number with the words that make it a bound, so that `no more than 4` is no negation."""
    pieces = []
    at = 0
    for mention in sorted(take(text, READERS)[0], key=lambda each: each.start):
        if isinstance(mention.value, tuple):
            clause.moments.add(mention.value[0])
        elif not isinstance(mention.value, Quantity) or text[mention.start : mention.end].lower() in ("one", "first"):
            continue
        before = text[at : mention.start]
        if isinstance(mention.value, Quantity):
            side, before = _bound(before, text[mention.end : mention.end + 30])
            clause.figures.append(ClauseFigure(mention.value, side))
        pieces.append(before)
        at = mention.end
    return " ".join([*pieces, text[at:]])


def _bound(before: str, after: str) -> tuple[Side | None, str]:
    for bound in reversed(list(_BOUND.finditer(before))):
        word = bound["most"] or bound["least"]
        if len(before[bound.end() :].split()) > (6 if _NAMES_A_LIMIT.match(word) else 1):
            continue
        # `must not exceed 5` is an upper bound, while `not refundable after 30 days` is a negation with a threshold.
        flipped = bool(bound["neg"]) and not topic(bound["neg"]) and word.lower() not in ("within", "after")
        kept = "" if flipped else bound["neg"] or ""
        side: Side = "most" if bool(bound["most"]) != flipped else "least"
        if side == "most" and word.lower() == "up to" and _AHEAD.match(after):
            side = "least"
        return side, before[: bound.start()] + kept + before[bound.end() :]
    if trailing := _BOUND_AFTER.match(after):
        return "most" if trailing["most"] or trailing["cap"] else "least", before
    return None, before


def _read_words(clause: Clause, words: list[str]) -> None:
    ordered: list[str] = []
    turn: int | None = None
    circumstance = False
    for written in words:
        word = lexicon.OPPOSITES.get(written, written)
        if negates := written in lexicon.OPPOSITES or written in lexicon.NEGATIONS:
            clause.negative = not clause.negative if written in lexicon.OPPOSITES and written != "cannot" else True
        if word in lexicon.REQUIRES:
            clause.mode = "requires"
        elif word in lexicon.PERMITS and clause.mode == "states":
            clause.mode = "permits"
        if turn is None and (negates or word in lexicon.PERMITS or word in lexicon.REQUIRES):
            turn = len(ordered)
        circumstance |= word in lexicon.PREPOSITIONS and turn != len(ordered) and bool(ordered)
        if word not in lexicon.NO_TOPIC:
            ordered.append(stem(word))
            if not circumstance:
                clause.core.add(ordered[-1])
    if clause.negative and re.search(r"(?i)\bmust(?: not| never|n't)", clause.text):
        clause.mode = "permits"
    clause.terms = set(ordered)
    if ordered:
        turn = min(len(ordered) - 1 if turn is None else turn, len(ordered) - 1)
        verb = ordered[turn] in clause.core or not turn
        clause.opening = ordered[0]
        clause.predicate = ordered[turn] if verb else ordered[turn - 1]
        clause.subject = set(ordered[:turn]) - {clause.predicate}
        if not clause.subject and not _WHEN.search(clause.text):  # As in `no refunds on downloads`.
            clause.subject = clause.core - {clause.predicate}
