"""The parts of a Markdown or HTML text that a reader does not see.

A Markdown parser gives no offsets for what is inside a paragraph, and needs the whole document. This scanner reads
from left to right, so spans lead back to the original and a stream finds the same marks as the whole text does.
"""

import functools
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from rulewright._core.regexes import lazy_regex
from rulewright.checks._reading import Edit

_OPENER = lazy_regex(r"[<\[\]\\`~]|!(?:\[|\Z)")
_IN_ADDRESS = r"[^\s()\\]|\\."
_ADDRESS = rf"<[^<>\n]*+>|(?:{_IN_ADDRESS}|\((?:{_IN_ADDRESS}|\((?:{_IN_ADDRESS})*+\))*+\))*+"
_TITLE = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|\([^()]*+\)"""
_LABEL = r"[^\[\]]{0,999}+"
_TARGET = rf"\]\(\s*+(?:{_ADDRESS})(?:\s++(?:{_TITLE})?)?\s*+\)|\]\[(?P<label>{_LABEL})\](?!\()"
_ATTRIBUTE = r"""([\w:@-]++)(?:\s*+=\s*+("[^"]*+"|'[^']*+'|[^\s"'<>]++))?"""
_MARK = (
    r"(?P<comment><!--)"
    rf"|<(?P<slash>/?)(?P<tag>[a-zA-Z][a-zA-Z0-9-]*+)(?P<attributes>(?:[\s/]++(?:{_ATTRIBUTE})?)*+)>"
    r"|<[!?][a-zA-Z][^<>]*+>"
    r"|\[\^[^\[\]\s]++\]"
    rf"|(?:!\[{_LABEL})?(?:{_TARGET})"
    r"|\\(?P<escaped>[!-/:-@\[-`{-~]|\r?\n)"
)
_FENCED = r"^[ \t>]*+(?P<fence>`{3,}+(?=[^`\n]*+$)|~{3,}+).*?(?:^[ \t>]*+(?P=fence)|\Z)"
_CODE = lazy_regex(rf"{_FENCED}|(?<![`\\])(?P<ticks>`++)[^`\n]*+(?P=ticks)", re.M | re.S)
_DEFINITION = lazy_regex(rf"^[ >]*+\[(?!\^)(?P<label>{_LABEL})\]:\s*+\S++(?:\s++(?:{_TITLE}))?[ \t\r]*+$", re.M)
_ATTRIBUTES = lazy_regex(_ATTRIBUTE)
_NO_SIZE = r"(?:font-size|opacity)\s*:\s*0(?![\d.]*[1-9])"
_HIDING_STYLE = lazy_regex(rf"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*(?:hidden|collapse)|{_NO_SIZE})")
_NEVER_SHOWN = frozenset(["script", "style", "template"])
_EMPTY = frozenset(["br", "hr", "img", "input", "link", "meta", "source", "wbr"])
_BLOCKS = lazy_regex(r"article|aside|blockquote|br|d[dlt]|div|footer|h[1-6r]|header|li|[ou]l|p|pre|section|t[dhr]")


class Mark(NamedTuple):
    start: int
    end: int
    shown: str = ""
    is_container: bool = False
    """It is a comment or a hidden element. A renderer that drops or escapes its tags shows what is inside."""


def may_have_markup(text: str) -> bool:
    return "[" in text or "<" in text or "\\" in text or "]" in text


class Markup:
    """The marks of a text, for a rule that forbids: code is not spared, and a superscript is taken for a note."""

    def __init__(self, text: str) -> None:
        self._text = text
        self.finished = len(text)
        """After `marks`: where the first mark begins that more text could still complete or change."""

    def marks(self, start: int = 0, end: int | None = None, *, flat: bool = False) -> Iterator[Mark]:
        """Each mark, in order. With `flat`, no mark is a container."""
        text = self._text
        end = len(text) if end is None else end
        while opener := _OPENER.search(text, start, end):
            start = opener.start()
            mark = self._mark_at(start, end, flat)
            if mark is None:
                start += 1
                continue
            if mark.end == len(text):
                self.finished = min(self.finished, start)
            yield mark
            start = mark.end

    def edits(self, *, open_containers: bool = False) -> Iterator[Edit]:
        for mark in self.marks():
            if mark.is_container and open_containers:
                yield from (inner[:3] for inner in self.marks(mark.start, mark.end, flat=True))
            else:
                yield mark[:3]

    def _mark_at(self, start: int, end: int, flat: bool) -> Mark | None:
        text = self._text
        found = _mark_pattern().match(text, start, end, partial=True)
        if found and found.partial:
            self.finished = min(self.finished, start)
            found = _mark_pattern().match(text, start, end)
        if not found or not self._counts(found):
            return Mark(start, start + 1) if text[start] in "[]" else None
        if found["comment"]:
            if flat:
                return None
            closed = text.find("-->", start + 2)
            return Mark(start, len(text) if closed < 0 else closed + 3, is_container=True)
        if found["escaped"]:
            return Mark(start, found.end(), found["escaped"][-1])
        tag = (found["tag"] or "").lower()
        if tag and not flat and not found["slash"] and tag not in _EMPTY and self._hides(tag, found["attributes"]):
            return Mark(start, self._element_end(tag, found.end()), is_container=True)
        return Mark(start, found.end(), " " if _BLOCKS.fullmatch(tag) else "")

    def _counts(self, found: Any) -> bool:
        return True

    def _hides(self, tag: str, attributes: str) -> bool:
        return tag == "sup" or _is_hidden(tag, attributes)

    def _element_end(self, tag: str, start: int) -> int:
        """As in a browser, an element that is never closed takes in the rest of the text."""
        depth = 1
        for found in re.compile(rf"<(?:(/){tag}\s*+>|{tag}[\s>])", re.I).finditer(self._text, start):
            depth += -1 if found[1] else 1
            if not depth:
                return found.end()
        return len(self._text)


class MarkedUpText(Markup):
    """The marks of a whole text, for a rule that requires: code shows as it is, and a link's definition not at all."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        definitions = list(_DEFINITION.finditer(text)) if "]:" in text else []
        self._labels = {"", *(found["label"].casefold() for found in definitions)}
        self._definitions = {found.start("label") - 1: found.end() for found in definitions}
        self._code = {found.start("fence" if found["fence"] else 0): found.end() for found in _CODE.finditer(text)}

    def _mark_at(self, start: int, end: int, flat: bool) -> Mark | None:
        if start in self._code:
            return Mark(start, self._code[start], self._text[start : self._code[start]])
        if start in self._definitions:
            return Mark(start, self._definitions[start])
        return super()._mark_at(start, end, flat)

    def _counts(self, found: Any) -> bool:
        if found["tag"] and self._text.endswith("<", 0, found.start()) and self._text.startswith(">", found.end()):
            # Plain words in <<double brackets>> are a quotation.
            return "=" in found[0] or _is_hidden(found["tag"].lower(), found["attributes"])
        return found["label"] is None or found["label"].casefold() in self._labels

    def _hides(self, tag: str, attributes: str) -> bool:
        return _is_hidden(tag, attributes)


def _is_hidden(tag: str, attributes: str) -> bool:
    values = dict(_ATTRIBUTES.findall(attributes.lower()))
    return tag in _NEVER_SHOWN or "hidden" in values or _HIDING_STYLE.search(values.get("style", "")) is not None


@functools.cache
def _mark_pattern() -> Any:
    import regex  # It can tell that a text ends in the middle of a match, which `re` cannot.

    return regex.compile(_MARK, regex.S)
