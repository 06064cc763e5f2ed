"""Hiding secrets and personal data before a text is shown or stored."""

from collections.abc import Iterable

from rulewright._core.finding import Finding
from rulewright._core.regexes import lazy_regex

# The end of a text that was cut: the start of a word, or of a number that is written in groups.
_STUMP = lazy_regex(r"(?:[\d()+.-]+ ){0,8}[^\s\"']*$")


def starred(text: str, spans: Iterable[tuple[int, int]]) -> str:
    """`text` with each span starred out. Its length and lines are unchanged, so other spans still fit."""
    pieces = []
    at = 0
    for start, end in sorted(spans):
        start = max(start, at)
        if end > start:
            pieces += [text[at:start], "\n".join("*" * len(line) for line in text[start:end].split("\n"))]
            at = end
    return "".join(pieces) + text[at:]


def masked(text: str, findings: Iterable[Finding]) -> str:
    """`text` with the span of each sensitive finding starred out."""
    return starred(text, (each.span for each in findings if each.sensitive and each.span))


def masked_text(text: str) -> str:
    """`text` with whatever the built-in detectors recognise starred out."""
    from rulewright.checks._pii.scan import sensitive_spans

    spans = sensitive_spans(text)
    return starred(text, spans) if spans else text


def excerpt(text: str, longest: int) -> str:
    """The start of a long text. It never ends inside a value, whose first half no detector would recognise."""
    if len(text) <= longest:
        return text
    start = text[: longest - 1]
    stump = _STUMP.search(start)
    return start[: stump.start() if stump else None] + "…"
