"""The words that each citation stands for."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator

from rulewright.checks._grounding.markers import Citation
from rulewright.checks._reading import Span
from rulewright.checks._text.units import sentences

_BETWEEN_CITATIONS = re.compile(r"[\s,;]*(?:and )?")
_MOST_IN_A_SENTENCE = 20


def without_citations(cited: list[Citation], text: str) -> str:
    characters = list(text)
    for (start, end), _ in cited:
        characters[start:end] = " " * (end - start)
    return "".join(characters)


def cited_stretches(text: str, cited: list[Citation]) -> Iterator[tuple[Span, list[str]]]:
    """Each stretch of a sentence, with the citations that close it and those that came earlier in the sentence."""
    spans = [span for line in re.finditer(r"[^\n]+", text) for span in _sentences(line)]
    starts = [start for start, _ in spans]
    by_sentence: dict[int, list[Citation]] = {}
    for citation in cited:
        number = bisect_right(starts, citation.span[0]) - 1
        if number < 0 or "\n" in text[spans[number][1] : citation.span[0]] or _opens_the_next(text, citation):
            number = bisect_left(starts, citation.span[1])
        by_sentence.setdefault(number, []).append(citation)
    for number, own in by_sentence.items():
        if number < len(spans):
            yield from _stretches(text, spans[number], own)


def _sentences(line: re.Match[str]) -> Iterator[Span]:
    for start, end in sentences(line[0]):
        sentence = line[0][start:end]
        if sentence.strip():
            yield line.start() + end - len(sentence.lstrip()), line.start() + start + len(sentence.rstrip())


def _opens_the_next(text: str, citation: Citation) -> bool:
    """True for `... days. [2] says that`, and false for `... days. [1] Refunds take`."""
    start, end = citation.span
    return (
        text[max(start - 8, 0) : start].rstrip().endswith((".", "!", "?"))
        and text[end : end + 8].lstrip()[:1].islower()
    )


def _stretches(text: str, sentence: Span, cited: list[Citation]) -> Iterator[tuple[Span, list[str]]]:
    start, end = sentence
    names: dict[str, None] = {}
    for citation, following in zip(cited, [*cited[1:], None], strict=True):
        names.update(dict.fromkeys(citation.names))
        if following is None:
            yield (start, end), list(names)
        elif len(cited) <= _MOST_IN_A_SENTENCE and not _BETWEEN_CITATIONS.fullmatch(
            text, citation.span[1], following.span[0]
        ):
            yield (start, max(start, citation.span[0])), list(names)
            start = max(start, citation.span[0])
