"""What the windows of checks that read through escapes, entities and emphasis have in common."""

import re
from collections.abc import Callable

from rulewright._core.watch import Window
from rulewright.checks._reading import Reading, escapes_begin

UNSPACED = r"\u0e01-\u0e2e\u3041-\u3096\u30a1-\u30fa\u4e00-\u9fff"
"""Letters of scripts that leave no space between words."""
PLAIN_MARKS = r".,!?;'’()$%—-"
"""For the end of a character class: punctuation that is never markup."""

# No escape, entity or tag has one of these inside it, so a text reads the same from there on without what came before.
_TO_LAST_FRESH_START = re.compile(rf".*[\s,.{UNSPACED}]", re.S)
_READS_DIFFERENTLY = re.compile(r"[^ !-%'-)+-;=-\[\]^a-}]| {2}")


class ReadingWindow(Window):
    context = 0
    """How many characters, as read, the check looks back from the start of a finding."""
    reads_differently = _READS_DIFFERENTLY
    """Finds what makes a text, as the check reads it, differ from the text itself."""

    def __init__(self, read: Callable[[str], Reading], harmless: re.Pattern[str] | None = None) -> None:
        """`harmless` is a short cut: it matches plain words, and its group those that are settled with no finding."""
        self._read = read
        self._harmless = harmless

    def pending(self, text: str) -> tuple[int, bool]:
        """`scan`, on the text as the check reads it (in either letter case), from a little before the last offset."""
        raise NotImplementedError

    def is_enough(self, before: str) -> bool:
        """Whether the check never looks further back than this text, as read."""
        return len(before) >= self.context

    def scan(self, text: str, start: int) -> tuple[int, bool]:
        if self._harmless and (plain := self._harmless.fullmatch(text, text.rfind(" ", 0, start) + 1)):
            return plain.end(1), False
        begin = fresh_start(text, start)
        piece = text[begin:].replace("’", "'").replace("“", '"').replace("”", '"')
        if not self.reads_differently.search(piece):
            at, suspect = self.pending(piece)
            return begin + at, suspect
        piece = text_from(text, begin)
        reading = self._read(piece)
        at, suspect = self.pending(reading.text)
        return len(text) - (len(piece) - reading.original(at, at + 1)[0] if at < len(reading.text) else 0), suspect

    def tail(self, text: str, start: int) -> str:
        back = self.context * 5 // 4
        while True:
            kept = text_from(text, fresh_start(text, max(start - back, 0)))
            if back >= start or self.is_enough(self._read(kept[: len(kept) - len(text) + start]).text):
                return kept
            back *= 2  # Much of it was markup, or invisible.


def fresh_start(text: str, before: int) -> int:
    found = _TO_LAST_FRESH_START.match(text, 0, before)
    return found.end() - 1 if found else 0


def text_from(text: str, begin: int) -> str:
    """The text from `begin`, behind one character that keeps it being read as JSON, or as prose."""
    if not begin or text[:begin].isspace():
        return text
    escapes = escapes_begin(text)
    return ("[" if escapes is not None and escapes <= begin else "|") + text[begin:]
