"""How a reply cites: `[2]`, `[1, 3-4]`, `[^2]`, `[doc2]`, `(Source 2)`, `[KB-12]` or `[Source: Handbook]`."""

import re
from collections.abc import Container, Iterator
from typing import NamedTuple

from rulewright.checks._reading import Span

_LABEL = r"(?:passage|source|doc(?:ument)?|chunk|ref(?:erence)?|context|excerpt|cite|citation)s?"
_NUMBER = rf"(?:\^|{_LABEL}[ _:#]{{0,2}})?\d{{1,3}}"
_IN_WORDS = r"\b(?:passages?|sources?|documents?) (?:\d\b(?![.,]?\d|%)|\d\d(?=\)))(?:(?:,|,? and) \d\b(?![.,]?\d|%))*"
NUMBERED_CITATION = re.compile(
    rf"(?i)\[{_NUMBER}(?:(?:[,;-] ?|,? and ){_NUMBER})*\]|【\d{{1,3}}(?::\d+)?(?:†[^】\n]{{0,80}})?】|{_IN_WORDS}"
)
BRACKETED_MARK = re.compile(r"\[[^\[\]\n]{0,60}?\d[^\[\]\n]{0,20}\](?!\()|【[^】\n]{1,90}】")
"""Any citation in brackets that has a digit. It is no part of what its sentence states."""

_NUMBER_OR_RANGE = re.compile(r"(\d+)(?:-(\d+))?")
_BRACKETED = re.compile(rf"(?i)\[([^\[\]\n]{{1,200}})\](?!\()|\(({_LABEL}: [^()\n]{{1,200}})\)")
_INTRODUCTION = re.compile(rf"(?i)\s*(?:{_LABEL}: ?|\^)")
_ITEM = re.compile(r"[^,;]+")
_PART_OF_A_DOCUMENT = re.compile(r"(?i)[ #]*(?:\b(?:pp?\.|pages?|section|chapter|lines?)|§)[ =]?\d.*")
_SHAPED_AS_AN_ID = re.compile(
    r"(?i)[a-z][\w./:#-]*\d[\w./:#-]*|[\w /-]+\.(?:pdf|md|txt|docx?|html?|csv|xlsx|pptx|json)"
)
_NO_CITATION_FOLLOWS = re.compile(r"(?i)(?:\b(?:range|interval|list|array|vector|shape)(?: of| is)?|=) \Z")
_INLINE_CODE = re.compile(r"```(?s:.*?)(?:```|\Z)|`[^`\n]+`")
_WIDEST_RANGE = 20


class Citation(NamedTuple):
    span: Span
    names: list[str]
    """What it cites: numbers, ids or titles, in the form that `name_form` gives."""


def name_form(name: str) -> str:
    return " ".join(name.strip(" \"'“”*_").casefold().replace("–", "-").split())


def citations(text: str, known: Container[str]) -> list[Citation]:
    """The citations of a text, in order. Words in brackets are one only if they are `known` or called a source."""
    text = _INLINE_CODE.sub(lambda code: " " * len(code[0]), text).replace("–", "-")
    found: dict[int, Citation] = {}
    for match in _BRACKETED.finditer(text):
        if names := list(_named(match[1] or match[2], known)):
            found[match.end()] = Citation(match.span(), names)
    for match in NUMBERED_CITATION.finditer(text):
        named = found.get(match.end())
        is_known = named and all(name in known for name in named.names)
        if not is_known and not _NO_CITATION_FOLLOWS.search(text, max(match.start() - 20, 0), match.start()):
            found[match.end()] = Citation(match.span(), list(_numbers(match[0])))
    return sorted(found.values())


def _named(inside: str, known: Container[str]) -> Iterator[str]:
    introduction = _INTRODUCTION.match(inside)
    inside = inside[introduction.end() if introduction else 0 :]
    if name_form(inside) in known:  # A title may itself hold a comma.
        yield name_form(inside)
        return
    for item in _ITEM.findall(inside):
        name = name_form(_PART_OF_A_DOCUMENT.sub("", item))
        is_called_a_source = introduction and not name.isdigit()
        if name and (name in known or is_called_a_source or _SHAPED_AS_AN_ID.fullmatch(name)):
            yield name


def _numbers(marker: str) -> Iterator[str]:
    for first, last in _NUMBER_OR_RANGE.findall(marker.partition("†")[0].rpartition(":")[2]):
        between = range(int(first) + 1, int(last)) if last and int(last) - int(first) <= _WIDEST_RANGE else ()
        yield from map(str, (int(first), *between, *([int(last)] if last else [])))
