"""Where a forbidden term could still begin."""

import functools
import itertools
import re
import string
from bisect import bisect_left
from collections.abc import Iterator

from rulewright.checks._reading import Span, Unescaped
from rulewright.checks._text.confusables import sketch
from rulewright.checks._text.folding import fold, is_attached, renderings
from rulewright.checks._text.markup import Markup, may_have_markup
from rulewright.checks._text.term_search import Terms
from rulewright.checks._watching.windows import PLAIN_MARKS, ReadingWindow, fresh_start, text_from

_ENDINGS = ("s", "es", "'s", "'t")
_PRINTED = string.ascii_letters + string.digits + string.punctuation
_IN_ESCAPES = "\\u" + string.hexdigits
_OPENS_MARKUP = re.compile(r"[\\&<~]")
_MAY_BEGIN_WORD = re.compile(r"(?<![a-z0-9])[^ ]|[^ a-z0-9]")
_ANY = re.compile(r"[^ ]")
_HEAD = re.compile(r"[a-z0-9 ]{0,14}")
_MOST_HEADS = 200
"""The short cut for a longer list takes too long to compile."""


class TermWindow(ReadingWindow):
    def __init__(self, terms: Terms) -> None:
        super().__init__(fold, _harmless(terms))
        self._terms = terms
        in_words = terms.match == "substring"
        endings = ("",) if in_words else _ENDINGS
        # An ending is waited for too, since it decides where a finding ends and whether there is one.
        self._spellings = sorted(form + ending for form in terms.forms for ending in endings)
        self._longest = max(map(len, self._spellings))
        self._beginnings = _ANY if in_words else _MAY_BEGIN_WORD

    @functools.cached_property
    def _sketches(self) -> list[str]:
        return sorted(map(sketch, self._spellings))

    def scan(self, text: str, start: int) -> tuple[int, bool]:
        if not may_have_markup(text):
            return super().scan(text.removesuffix("!"), start)  # With a bracket after it, it begins an image.
        finished = text[: _marks(text)[1]]
        at = len(finished)
        suspect = False
        for reading in (fold(finished), *renderings(finished)):
            begun, may_be_found = self.pending(reading.text)
            suspect = suspect or may_be_found
            if begun < len(reading.text):
                at = min(at, reading.original(begun, begun + 1)[0])
        return at, suspect

    def tail(self, text: str, start: int) -> str:
        if not may_have_markup(text):
            return super().tail(text, start)
        # Read from the middle of a mark, the text would have other marks.
        begin = fresh_start(text, start)
        for mark_start, mark_end in reversed(_marks(text)[0]):
            if mark_start <= begin < mark_end:
                begin = fresh_start(text, mark_start)
        return text_from(text, begin)

    def pending(self, text: str) -> tuple[int, bool]:
        if text.isascii():
            text = text.lower()
        end = _lasting(text)
        if self._terms.may_be_disguised(text):
            offsets = self._begun(sketch(text), end, self._sketches)
        else:
            offsets = self._begun(text, end, self._spellings)
        for begun in offsets:
            if self._terms.may_begin(text, begun):
                return begun, self._terms.may_be_in(text)
        return end, self._terms.may_be_in(text)

    def _begun(self, text: str, end: int, spellings: list[str]) -> Iterator[int]:
        """The offsets from which the text up to `end` is the first part of a term."""
        for beginning in self._beginnings.finditer(text, max(end - self._longest, 0), end):
            rest = text[beginning.start() : end]
            index = bisect_left(spellings, rest)
            if index < len(spellings) and spellings[index].startswith(rest):
                yield beginning.start()


term_window = functools.lru_cache(maxsize=64)(TermWindow)
"""Sorting a long list of terms is done once, not for each stream."""


def _marks(text: str) -> tuple[list[Span], int]:
    """Where the marks of a text are, and how much of it comes before any mark or escape that is not finished."""
    half_escape = text.find("\\", len(text.rstrip(_IN_ESCAPES)))
    reading = Unescaped(text if half_escape < 0 else text[:half_escape])
    markup = Markup(reading.text)
    spans = [reading.original(mark.start, mark.end) for mark in markup.marks()]
    return spans, reading.original(markup.finished, markup.finished + 1)[0]


def _harmless(terms: Terms) -> re.Pattern[str] | None:
    """Plain words of which none begins as a term does, and then perhaps the first letters of one."""
    heads = sorted({head[0] for form in terms.forms if form[0].isascii() and (head := _HEAD.match(form))})
    if terms.match == "substring" or terms.have_look_alikes or not 0 < len(heads) <= _MOST_HEADS or not heads[0]:
        return None
    between = rf'[ \n":“”{PLAIN_MARKS}]*+'
    whole = _either(heads, "")
    unfinished = _either(heads, r"\Z")
    return re.compile(rf"({between}(?:(?!{whole})[a-zA-Z0-9]++{between})*+){unfinished}")


def _either(heads: list[str], then: str) -> str:
    """A pattern for one of these sorted strings in any case and `then`, or as much of one as comes before the end."""
    if not heads[0]:
        return then
    branches = [r"\Z"]
    for first, group in itertools.groupby(heads, key=lambda head: head[0]):
        atom = r"[ \n]++" if first == " " else f"[{first}{first.upper()}]"
        branches.append(atom + _either([head[1:] for head in group], then))
    return f"(?:{'|'.join(branches)})"


def _lasting(text: str) -> int:
    """How much of a folded text stays as it is: not half an escape, entity or tag, nor accents yet to be ordered."""
    end = len(text)
    if _OPENS_MARKUP.search(text) and (opened := _OPENS_MARKUP.search(text, len(text.rstrip(_PRINTED)))):
        end = opened.start()
    while end and text[end - 1] > "\x7f" and is_attached(text[end - 1]):
        end -= 1
    return end
