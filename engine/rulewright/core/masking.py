"""Hiding the text under sensitive findings before an output is shown."""

from collections.abc import Iterable

from rulewright.core.finding import Finding


def masked(text: str, findings: Iterable[Finding]) -> str:
    """`text` with each sensitive span starred out. Its length and lines are unchanged, so spans still fit."""
    pieces, at = [], 0
    for start, end in sorted(each.span for each in findings if each.sensitive and each.span):
        start = max(start, at)
        if end > start:
            pieces += [text[at:start], "\n".join("*" * len(line) for line in text[start:end].split("\n"))]
            at = end
    return "".join(pieces) + text[at:]
