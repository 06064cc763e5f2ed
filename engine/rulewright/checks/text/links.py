"""A folded text without the marks of Markdown and HTML links, which a reader does not see inside a phrase."""

import re

from rulewright.checks.reading import Span, Stage

# No mark can hold another, so a stream's window finds the same ones as the whole text does.
_INSIDE = r"[^][()<>]"
_ATTRIBUTES = r"<a [^][<>]{0,2048}+"
_MARKS = re.compile(rf"\[|\]\((?:{_INSIDE}|\({_INSIDE}*+\)){{0,2048}}+\)|{_ATTRIBUTES}>|</a>")
_UNFINISHED = re.compile(rf"\](?:\((?:{_INSIDE}|\({_INSIDE}*+(?:\)|\Z)){{0,2048}}+)?\Z|{_ATTRIBUTES}\Z")


def may_have_link(text: str) -> bool:
    return "[" in text or "]" in text or "<" in text


def before_unfinished_mark(text: str) -> str:
    return text[: found.start()] if (found := _UNFINISHED.search(text)) else text


class Unlinked:
    def __init__(self, linked: str) -> None:
        self.text = _MARKS.sub("", linked)
        self._stage = Stage(linked, _MARKS, lambda mark: "")

    def original(self, start: int, end: int) -> Span:
        return self._stage.source_of(start)[0], self._stage.source_of(end - 1)[1]
