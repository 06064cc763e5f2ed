"""Words, sentences and paragraphs, as a reader would count them."""

import re
import unicodedata
from collections.abc import Iterator

from rulewright._core.regexes import lazy_regex
from rulewright.checks._reading import ALPHABET, APOSTROPHES, DIGITS, HYPHENS, CharacterMap, Span, is_invisible
from rulewright.checks._text.folding import HAN_AND_KANA, SOUTHEAST_ASIAN, in_script

# Words are counted on a skeleton of the text: "a" for a letter, "0" for a digit and a space for what divides words.
# What can stand inside a word, an address or a number is dropped.
_UNSPACED = "\x01"
_KEPT = ALPHABET + ALPHABET.upper() + DIGITS + b"," + _UNSPACED.encode()
_DIVIDERS = bytes(range(256)).translate(None, _KEPT)
_SKELETON = bytes.maketrans(_KEPT + _DIVIDERS, b"a" * 52 + b"0" * 10 + b",t" + b" " * len(_DIVIDERS))
_LETTERS = bytes.maketrans(b"0t,", b"aa ")
_INSIDE_WORDS = b"'-._/:@*`~&=%#+?"
# Each begins with a rare character, which `re` finds faster than bytes.replace does.
_DASH = lazy_regex(b"--")
_ELLIPSIS = lazy_regex(rb"\.\.\.")
_THOUSANDS = lazy_regex(b",(?<=0,)0")


def _skeleton_of(character: str) -> str:
    category = unicodedata.category(character)
    if in_script(character, SOUTHEAST_ASIAN) and category[0] in "LM":
        return _UNSPACED
    if category[0] == "M" or character in APOSTROPHES + HYPHENS + "·ℹ" or is_invisible(character):
        return ""
    if category[0] in "LN":
        return " a " if in_script(character, HAN_AND_KANA) else "0" if category[0] == "N" else "a"
    return " "


_NON_ASCII = CharacterMap(_skeleton_of)


def count_words(text: str) -> int:
    data = _NON_ASCII.apply(text).encode()
    skeleton = _THOUSANDS.sub(b"", _ELLIPSIS.sub(b" ", _DASH.sub(b" ", data)).translate(_SKELETON, _INSIDE_WORDS))
    if b"t" in skeleton:  # Thai and its neighbours need a dictionary to divide; their words average five characters.
        skeleton = skeleton.replace(b"ttttt", b"a ")
    return (b" " + skeleton.translate(_LETTERS)).count(b" a")


_CLOSERS = r"""["'”’»)\]*_」』）]*+"""
_SENTENCE_END = lazy_regex(
    rf"(?<![.!?…])[.!?…]++{_CLOSERS}(?=\s|\Z)"
    rf"|[。！？।॥؟۔]++{_CLOSERS}"
    r"|\n[ \t\r]*+(?=\n|(?:[-*+•]|#{1,6}|\d{1,3}[.)])[ \t])"
)
_NO_END = lazy_regex(
    r"(?:\b(?:(?i:mrs?|ms|dr|prof|st|mt|vs|cf|fig|approx|e\.g|i\.e|p\.s)|(?<!\.)[A-HJ-Z])|(?:^|\n)[ \t#*]*\d{1,3})\Z"
)
_MAY_GO_ON = lazy_regex(r"(?i:\b(?:etc|inc|ltd|co|corp|jr|sr|no|[a-z]\.[a-z]|jan|feb|aug|sept?|oct|nov|dec))\Z")
_NEXT = lazy_regex(r"\s*+(.?)")
_ALPHANUMERIC = lazy_regex(r"[^\W_]")
_BLANK_LINE = lazy_regex(r"\n[^\S\n]*+\n|\u2029")


def sentences(text: str) -> Iterator[Span]:
    """A sentence ends at its punctuation, at a blank line, or where a list item or a heading begins."""
    start = 0
    for end in _SENTENCE_END.finditer(text):
        if _ends_sentence(text, end):
            if _ALPHANUMERIC.search(text, start, end.end()):
                yield start, end.end()
            start = end.end()
    if _ALPHANUMERIC.search(text, start):
        yield start, len(text)


def _ends_sentence(text: str, mark: re.Match[str]) -> bool:
    if mark[0][0] not in ".!?…":
        return True
    after = _NEXT.match(text, mark.end())
    following = after[1] if after else ""
    if len(mark[0]) > 1 or mark[0] == "…":  # A quotation or an ellipsis, after which the sentence may go on.
        return not following.islower()
    if mark[0] != ".":
        return True
    near = max(mark.start() - 12, 0)
    if _MAY_GO_ON.search(text, near, mark.start()) and (following.islower() or following.isdigit()):
        return False
    return not _NO_END.search(text, near, mark.start())


def paragraphs(text: str, separator: str | None = None) -> list[str]:
    """The parts between blank lines, or between separators. A part with no letter or digit is no paragraph."""
    parts = text.split(separator) if separator else _BLANK_LINE.split(text)
    return [part.strip() for part in parts if _ALPHANUMERIC.search(part)]
