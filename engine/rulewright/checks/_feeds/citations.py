"""The check that what a reply cites is in a feed."""

import re
import string
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

from rulewright._core.check import Check
from rulewright._core.finding import Finding
from rulewright._core.parameters import Count, Text, doc
from rulewright._core.subject import Subject
from rulewright._core.values import counted
from rulewright.checks._feeds.entries import choices, named, reader, shown
from rulewright.checks._reading import EMPHASIS, CharacterMap, Reading, Span, plain_form

_CHARACTERS = CharacterMap(plain_form)
_BRACKET = re.compile(r"[\[\]【】]")
_ITEM = re.compile(r"[^,;、]+")
_AROUND_AN_ID = " \t\r\n\"'^\\"
_WORD = re.compile(r"\w+(?:[-./:]\w+)*")
_IN_AN_ID = frozenset(string.ascii_letters + string.digits)
_MORE_OF_ID = re.compile(r"[-_./:]?[A-Za-z0-9]+")
_MOST_FINDINGS = 100


@dataclass(frozen=True, kw_only=True)
class FeedCitations(Check):
    """Require citations, each of which is in a feed.

    By default a citation stands in square brackets: [KB-12], [3, 7] or [^4]. Tick boxes, and links whose text is
    ordinary words, are not citations. It checks that a source exists, not that it supports the claim.
    """

    kind = "feed.citations"
    python_name = "feed_citations"
    positional = ("feed", "path")
    example = {"feed": "cases"}
    feed: Annotated[Text, doc("The feed's id.")]
    path: Annotated[Text | None, doc("Keys, joined by dots, that lead to the sources in the feed.")] = None
    key: Annotated[Text | None, doc("For records, the field that is cited. Default: the items or keys.")] = None
    pattern: Annotated[Text | None, doc("An RE2 pattern that matches just an id, in place of the brackets.")] = None
    minimum: Annotated[Count, doc("Fewest different sources to cite.")] = 1

    @cached_property
    def _sources(self) -> Callable[[Subject], Collection[str]]:
        def prepare(part: Any) -> Collection[str]:
            names = (name for name, _ in named(part, self.feed, self.key))
            return dict.fromkeys(_CHARACTERS.apply(str(name)) for name in names if name not in (None, ""))

        return reader(self.feed, self.path, prepare)

    @cached_property
    def _pattern(self) -> Any:
        from rulewright.checks._text.linear import Pattern

        return self.pattern and Pattern(self.pattern)

    def run(self, subject: Subject) -> Iterator[Finding]:
        sources = self._sources(subject)
        reading = Reading(subject.text, _CHARACTERS, EMPHASIS)
        cited: dict[str, Span] = {}
        text = reading.text
        for start, end in _whole_ids(text, self._pattern.spans(text)) if self._pattern else _bracketed(text, sources):
            cited.setdefault(text[start:end], (start, end))
        unknown = [name for name in cited if name not in sources]
        for name in unknown[:_MOST_FINDINGS]:
            message = f'The citation {shown(name)} is not in the feed "{self.feed}".'
            hint = f"{choices(sources)} If none supports the claim, remove it."
            yield Finding(message, hint, label="unknown", span=reading.original(*cited[name]))
        if not unknown and len(cited) < self.minimum:
            message = (
                f'It cites {counted(len(cited), "source")} of the feed "{self.feed}"; the minimum is {self.minimum}.'
            )
            how = "Cite each by its id" + ("." if self.pattern else ", in square brackets.")
            yield Finding(message, f"{how} {choices(sources)}", label="too_few")


def _whole_ids(text: str, matches: Iterable[Span]) -> Iterator[Span]:
    """A pattern for KB-123 also matches inside KB-1234 or XKB-123, which are other sources."""
    spans = {start: end for start, end in matches if end > start}
    reached = 0
    for start, end in spans.items():
        if start < reached:
            continue
        while start > reached and text[start - 1] in _IN_AN_ID:
            start -= 1
        # In KB-12/KB-31, the slash parts two citations.
        while (more := _MORE_OF_ID.match(text, end)) and not (text[end] == "/" and end + 1 in spans):
            end = more.end()
        reached = end
        yield start, end


def _bracketed(text: str, sources: Collection[str]) -> Iterator[Span]:
    for start, end, is_link in _inside_brackets(text):
        if text[start:end] in sources:  # An id may itself hold a comma.
            yield start, end
            continue
        for item in _ITEM.finditer(text, start, end):
            name = item[0].strip(_AROUND_AN_ID)
            at = item.start() + item[0].index(name)
            if name not in sources and is_link and (name.isalpha() or " " in name):
                words = _WORD.finditer(text, at, at + len(name))
                yield from (word.span() for word in words if word[0][0].isalpha() and any(map(str.isdigit, word[0])))
            elif name in sources or name not in ("", "x", "X"):
                yield at, at + len(name)


def _inside_brackets(text: str) -> Iterator[tuple[int, int, bool]]:
    """Each stretch of text directly inside a pair of brackets, and whether that pair is a link's."""
    opened: list[list[Span]] = []
    start = 0
    for bracket in _BRACKET.finditer(text):
        if opened:
            opened[-1].append((start, bracket.start()))
        start = bracket.end()
        if bracket[0] in "[【":
            opened.append([])
        elif opened:
            is_link = text.startswith("(", start)
            yield from ((*stretch, is_link) for stretch in opened.pop())
