"""Rewriting a text into what a reader sees, and finding the way back to the original.

The rewriting is C-level string calls. The map back is built only after a hit, which most replies never have.
"""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Iterable
from functools import cached_property

from rulewright._core.regexes import lazy_regex

Span = tuple[int, int]
Edit = tuple[int, int, str]
"""A start, an end, and what stands in their place."""
Editor = Callable[[str], Iterable[Edit]]
Replace = Callable[[re.Match[str]], str]

_ASCII = bytes(range(128))
_NON_ASCII = lazy_regex(r"[^\x00-\x7f]")
_STARTS_AS_JSON = lazy_regex(r'\s*[\[{"]')
_OPENS_JSON = lazy_regex(r'```|[\[{]"')
_JSON_ESCAPE = lazy_regex(r'\\(?:u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|u(?![dD][89a-fA-F])\w{4}|["\\/bfnrt])', re.A)
_ENTITY = lazy_regex(r"&(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z]{2,8});")
_CONTROLS = "".join(map(chr, [*range(9), *range(14, 28), 127]))
_BEGINS_MARKUP = f"*`~<_{_CONTROLS}".encode()
_EMPHASIS = rf"[*`{_CONTROLS}]+|~~+|</?(?i:[bisu]|em|strong|mark|code|span)>"
EMPHASIS = lazy_regex(_EMPHASIS)
# As in Markdown, an underscore inside a word is no emphasis.
EMPHASIS_AND_UNDERSCORES = lazy_regex(rf"{_EMPHASIS}|(?<!\w)_++|(?<!_)_++(?!\w)")

ALPHABET = b"abcdefghijklmnopqrstuvwxyz"
DIGITS = b"0123456789"
APOSTROPHES = "‘’‚‛ʼʹ′´＇"
HYPHENS = "‐‑﹣－"
_LOOK_ALIKES = {
    **dict.fromkeys(APOSTROPHES, "'"),
    **dict.fromkeys("“”„‟″«»", '"'),
    **dict.fromkeys(HYPHENS + "‒–—―−", "-"),
    "\u2800": " ",
}
_BLANK_LETTERS = "\u034f\u0640\u115f\u1160\u17b4\u17b5\u3164\uffa0"


class CharacterMap(dict[int, str]):
    """A `str.translate` table that works out each non-ASCII character's replacement when it first meets it."""

    def __init__(self, replacement: Callable[[str], str]) -> None:
        super().__init__({code: chr(code) for code in range(128)})
        self._replacement = replacement

    def __missing__(self, code: int) -> str:
        self[code] = self._replacement(chr(code))
        return self[code]

    def apply(self, text: str) -> str:
        if text.isascii():
            return text
        others = text.encode().translate(None, _ASCII).decode()
        if len(others) * 8 > len(text) or len(distinct := set(others)) > 16:
            return text.translate(self)
        for character in distinct:  # For a few curly quotes and dashes, this is ten times faster than translate.
            text = text.replace(character, self[ord(character)])
        return text

    def at(self, match: re.Match[str]) -> str:
        return self[ord(match[0])]


def is_invisible(character: str) -> bool:
    variation_selector = "\ufe00" <= character <= "\ufe0f" or "\U000e0100" <= character <= "\U000e01ef"
    hidden = unicodedata.category(character) in ("Cf", "Cc") and not character.isspace()
    return variation_selector or hidden or character in _BLANK_LETTERS


def plain_form(character: str) -> str:
    """A character without its width, style or typography. Accents are split off, so both Unicode forms agree."""
    if character in _LOOK_ALIKES:
        return _LOOK_ALIKES[character]
    if is_invisible(character):
        return ""
    if character.isspace():
        return " "
    if character.isdecimal():
        return str(int(character))
    plain = unicodedata.normalize("NFKD", character)
    # A ™ or a footnote's ¹ must not become part of the word before it.
    if unicodedata.category(character) in ("So", "No") and not (len(plain) == 1 and plain.isalpha()):
        return unicodedata.normalize("NFD", character)
    return plain


def escapes_begin(text: str) -> int | None:
    """Where the text becomes JSON, if it does. What comes later never changes how the text so far is read."""
    found = _STARTS_AS_JSON.match(text) or _OPENS_JSON.search(text)
    return found.start() if found else None


class Unescaped:
    """A text with the escapes of JSON undone, after any further replacements."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._stages: list[Stage] = []
        if "\\" in text and (begin := escapes_begin(text)) is not None:
            self.replace(_JSON_ESCAPE, lambda escape: _unescape(escape) if escape.start() >= begin else escape[0])

    def replace(self, pattern: re.Pattern[str], replace: Replace, result: str | None = None) -> None:
        """Substitute `pattern`. A caller that has a faster way to the same text passes that as `result`."""
        self._stages.append(Stage.of_pattern(self.text, pattern, replace))
        self.text = pattern.sub(replace, self.text) if result is None else result

    def _edit(self, edits: list[Edit]) -> None:
        pieces = []
        kept_from = 0
        for start, end, replacement in edits:
            pieces += [self.text[kept_from:start], replacement]
            kept_from = end
        self._stages.append(Stage(self.text, lambda: edits))
        self.text = "".join(pieces) + self.text[kept_from:]

    def original(self, start: int, end: int) -> Span:
        for stage in reversed(self._stages):
            start = stage.source_of(start)[0]
            end = stage.source_of(end - 1)[1]
        return start, end


class Reading(Unescaped):
    """A text without its escapes, entities and markup, and with each character in the form that a check compares."""

    def __init__(
        self, text: str, characters: CharacterMap, markup: re.Pattern[str], editor: Editor | None = None
    ) -> None:
        """`editor` gets the text once the escapes of JSON are undone, and before anything else is."""
        super().__init__(text)
        if editor:
            self._edit(list(editor(self.text)))
        if "&" in self.text:
            self.replace(_ENTITY, _entity)
        if not self.text.isascii():
            self.replace(_NON_ASCII, characters.at, characters.apply(self.text))
        data = self.text.encode()
        if len(data.translate(None, _BEGINS_MARKUP)) < len(data):
            self.replace(markup, _nothing, markup.sub("", self.text))


class Stage:
    def __init__(self, source: str, edits: Callable[[], Iterable[Edit]]) -> None:
        self._source = source
        self._edits = edits

    @classmethod
    def of_pattern(cls, source: str, pattern: re.Pattern[str], replace: Replace) -> "Stage":
        return cls(source, lambda: ((*match.span(), replace(match)) for match in pattern.finditer(source)))

    @cached_property
    def _changes(self) -> tuple[list[int], list[tuple[int, int, int]]]:
        """For each replacement that moves what follows: its new start, then its new end, old start and old end."""
        starts = [-1]
        changes = [(0, 0, 0)]
        shift = 0
        for start, end, replacement in self._edits():
            length = len(replacement)
            if (length != 1 or end - start != 1) and replacement != self._source[start:end]:
                starts.append(start + shift)
                changes.append((start + shift + length, start, end))
                shift += length - (end - start)
        return starts, changes

    def source_of(self, index: int) -> Span:
        starts, changes = self._changes
        new_end, start, end = changes[bisect_right(starts, index) - 1]
        return (start, end) if index < new_end else (end + index - new_end, end + index - new_end + 1)


def _unescape(match: re.Match[str]) -> str:
    import json

    try:
        return str(json.loads(f'"{match[0]}"'))
    except ValueError:
        return match[0]


def _entity(match: re.Match[str]) -> str:
    import html

    return html.unescape(match[0])


def _nothing(match: re.Match[str]) -> str:
    return ""
