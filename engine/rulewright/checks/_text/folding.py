"""The form in which texts and terms are compared: no case, emphasis, invisible characters or runs of white space."""

import functools
import re
import unicodedata

from rulewright._core.regexes import lazy_regex
from rulewright._core.subject import Subject
from rulewright.checks._reading import EMPHASIS_AND_UNDERSCORES, CharacterMap, Editor, Reading, plain_form
from rulewright.checks._text.markup import MarkedUpText, Markup, may_have_markup

_WHITE_SPACE = b"\t\n\v\f\r\x1c\x1d\x1e\x1f"
_LOWER_CASE = bytes.maketrans(_WHITE_SPACE, b" " * len(_WHITE_SPACE)).lower()
_SPACES = lazy_regex("  +")
_LINE_MARKUP = lazy_regex(r"<br/?>|(?<=\n)>", re.I)
_ACCENTS = lazy_regex(r"[^\w\x00-\x7f]{2,32}")  # Bounded, since putting a run in order takes quadratic time.
_MAY_HOLD_CONTAINER = lazy_regex(r"<|\\u003[cC]")
_IOTA_BELOW = "\u0345"
_DOT_OF_I = lazy_regex("(?<=i)\u0307")

HAN_AND_KANA = (
    (0x3005, 0x3007),
    (0x3040, 0x30FF),
    (0x31F0, 0x31FF),
    (0x3400, 0x9FFF),
    (0xF900, 0xFAFF),
    (0xFF66, 0xFF9D),
    (0x20000, 0x323AF),
)
SOUTHEAST_ASIAN = ((0x0E00, 0x0EFF), (0x1000, 0x109F), (0x1780, 0x17FF))
_HANGUL = ((0x1100, 0x11FF), (0xAC00, 0xD7FF))
# They are optional in Hebrew and Arabic.
_VOWEL_POINTS = ((0x05B0, 0x05BD), (0x05C1, 0x05C2), (0x064B, 0x0652), (0x0670, 0x0670))


def in_script(character: str, ranges: tuple[tuple[int, int], ...]) -> bool:
    return any(first <= ord(character) <= last for first, last in ranges)


def _folded_character(character: str) -> str:
    if (parts := unicodedata.normalize("NFD", character)) != character:
        return "".join(part if part.isascii() else _folded_character(part) for part in parts)
    if character == "ı":  # Turkish has four i's; without knowing the language, take them for one.
        return "i"
    if character == _IOTA_BELOW:  # Its capital is a letter, which accents could not be put in order around.
        return character
    if in_script(character, _VOWEL_POINTS):
        return ""
    return "".join(part if part.isascii() else plain_form(part) for part in plain_form(character).casefold())


_CHARACTERS = CharacterMap(_folded_character)


def fold(text: str, editor: Editor | None = None) -> Reading:
    reading = Reading(text, _CHARACTERS, EMPHASIS_AND_UNDERSCORES, editor)
    if ">" in reading.text:
        reading.replace(_LINE_MARKUP, _one_space)
    reading.text = reading.text.encode().translate(_LOWER_CASE).decode()
    squeezed = _SPACES.sub(" ", reading.text)
    if len(squeezed) < len(reading.text):
        reading.replace(_SPACES, _one_space, squeezed)
    if not squeezed.isascii() and len(ordered := _ACCENTS.sub(_in_order, squeezed)) == len(squeezed):
        reading.text = ordered  # Several accents on one letter, in their canonical order.
    if "\u0307" in reading.text:
        reading.replace(_DOT_OF_I, lambda dot: "")
    return reading


def folded(subject: Subject) -> Reading:
    """For `subject.view`."""
    return fold(subject.text)


def rendered(subject: Subject) -> Reading:
    """For `subject.view`: only what a reader of the Markdown or HTML is sure to see."""
    return fold(subject.text, lambda text: MarkedUpText(text).edits())


def renderings(text: str) -> list[Reading]:
    """What renderers may make of a text: without comments and hidden elements, and with what is in them."""
    readings = [fold(text, lambda unescaped: Markup(unescaped).edits())]
    if _MAY_HOLD_CONTAINER.search(text):
        readings.append(fold(text, lambda unescaped: Markup(unescaped).edits(open_containers=True)))
    return readings


def every_reading(subject: Subject) -> list[Reading]:
    """For `subject.view`: the text as written, and each different rendering of it."""
    readings = [subject.view(folded)]
    for reading in renderings(subject.text) if may_have_markup(subject.text) else ():
        if all(reading.text != earlier.text for earlier in readings):
            readings.append(reading)
    return readings


def fold_term(term: str) -> str:
    return fold(term).text.strip()


@functools.lru_cache(maxsize=4096)
def is_attached(character: str) -> bool:
    """An accent, or the rest of a Hangul syllable: part of the letter before it."""
    return bool(character) and (unicodedata.category(character)[0] == "M" or "\u1161" <= character <= "\u11ff")


@functools.lru_cache(maxsize=4096)
def needs_space(character: str) -> bool:
    """True for a letter or digit of a script in which words stand apart. Korean joins particles to its nouns."""
    if not (character.isalpha() or character.isdecimal() or is_attached(character)):
        return False
    return not in_script(character, HAN_AND_KANA + SOUTHEAST_ASIAN + _HANGUL)


def _one_space(match: re.Match[str]) -> str:
    return " "


def _in_order(accents: re.Match[str]) -> str:
    return unicodedata.normalize("NFD", accents[0])
