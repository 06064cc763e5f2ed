"""A fact as a text states it, and the text from which each reader takes its own."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from rulewright.checks._reading import CharacterMap, Reading, plain_form

Kind = Literal["number", "amount", "date", "time", "id", "url", "name", "quotation", "claim"]

TAKEN = "\x00"

# An asterisk between digits multiplies them.
_MARKUP = re.compile(r"(?<!\d)\*+|\*+(?!\d)|(?<!`)`(?!`)|~~|(?<!\w)_++|(?<!_)_++(?!\w)|</?(?i:[biu]|em|strong)>")


@dataclass(slots=True)
class Mention:
    kind: Kind
    start: int
    end: int
    value: Any


Reader = Callable[[str], Iterable[Mention]]


def _plain_character(character: str) -> str:
    if character in "—―":
        return " -- "
    return "".join(part for part in plain_form(character) if not unicodedata.combining(part))


_CHARACTERS = CharacterMap(_plain_character)


def plain_reading(text: str) -> Reading:
    """The text without emphasis, accents or typography, in its own letter case."""
    return Reading(text, _CHARACTERS, _MARKUP)


def take(text: str, readers: Iterable[Reader]) -> tuple[list[Mention], str]:
    """What the readers find, and the text that is left. A later reader never sees the 31 of `August 31`."""
    found: list[Mention] = []
    for read in readers:
        if mentions := list(read(text)):
            found += mentions
            text = blanked(text, sorted((each.start, each.end) for each in mentions))
    return found, text


def blanked(text: str, spans: Iterable[tuple[int, int]]) -> str:
    return "".join(_pieces(text, spans))


def _pieces(text: str, spans: Iterable[tuple[int, int]]) -> Iterator[str]:
    at = 0
    for start, end in spans:
        if end > at:
            yield text[at:start] + TAKEN * (end - max(start, at))
            at = end
    yield text[at:]
