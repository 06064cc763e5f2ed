"""The options that a message offers, and which of them an answer picks."""

import re
from itertools import pairwise

_ITEM = re.compile(r"^(?:#+ *|\*\*)?(?:\d+[.)]|\(?[a-e]\)|option \w+\b)", re.I | re.M)
_BULLET = re.compile(r"^[-*•] ", re.M)
_INLINE_ITEM = re.compile(r"\(?\b[1-9]\) |\b[Oo]ption \w\b")
_ASKS_TO_CHOOSE = re.compile(r"\b(?:which|choose|select|pick|prefer\w*|options?|either)\b|\bor\b[^.!\n]*\?", re.I)
_ALTERNATIVES = re.compile(r"[^.!?\n]*\bor\b[^.!?\n]*\?")
_LISTED_BEFORE_WHICH = re.compile(r"(?:^|(?<=[.!?] )|(?<=\n))([^.!?\n]* (?:and|or) [^.!?\n]*)\.\s+Which\b")
_PLACE = re.compile(
    r"\b(?:option|number|no\.) ?#?(?P<mark>[1-9a-e]|one|two|three|four|five)\b|^\W*(?P<alone>[1-9a-e])\W*$"
    r"|\bthe (?P<word>first|second|third|fourth|fifth|former|latter|last)\b"
)
_ORDER = (
    "1 a one first former",
    "2 b two second latter",
    "3 c three third",
    "4 d four fourth",
    "5 e five fifth",
    *"6789",
)
_TOKEN = re.compile(r"[a-z]*\d+|[a-z]{3,}")
_FILLER = re.compile(
    r"the|and|for|your?|with|would|like|want|please|can|will|that|this|use|one|which|prefer|have|shall|should"
)


def options_in(message: str) -> list[str]:
    """Each option's own words. Empty unless the message asks for a choice between at least two."""
    if not _ASKS_TO_CHOOSE.search(message):
        return []
    for marker in (_ITEM, _BULLET, _INLINE_ITEM):
        starts = [found.start() for found in marker.finditer(message)]
        if len(starts) > 1:
            last = re.split(r"\n\n(?=[A-Za-z])|(?<=\D\.) (?=[A-Z][^.\n]*\?)", message[starts[-1] :])[0]
            return [*(message[start:end] for start, end in pairwise(starts)), last]
    questions = _ALTERNATIVES.findall(message[-2000:])
    if questions:
        return re.split(r",? or |, (?=the |your |an? )", questions[-1])
    listed = _LISTED_BEFORE_WHICH.search(message[-500:])
    return re.split(r",? (?:and|or) |, (?=the |your |an? |one )", listed[1]) if listed else []


def picked(options: list[str], answer: str) -> str | None:
    """The option that a sentence in lower case names by its place, or by words that only this option has."""
    if place := _PLACE.search(answer):
        mark = place["mark"] or place["alone"] or place["word"]
        number = next((number for number, marks in enumerate(_ORDER) if mark in marks.split()), len(options) - 1)
        return options[number] if number < len(options) else None
    said = {word for word in _TOKEN.findall(answer) if not _FILLER.fullmatch(word)}
    words = [set(_TOKEN.findall(option.lower())) for option in options]
    scores = [sum(sum(word in other for other in words) == 1 for word in said & own) for own in words]
    best = max(scores, default=0)
    return options[scores.index(best)] if best and scores.count(best) == 1 else None
