"""Where a match of a forbidden pattern could still begin."""

from rulewright._core.errors import RulewrightError
from rulewright._core.watch import Watch, Window
from rulewright.checks._text.linear import Pattern

_CUTS_TRIED = 16


def pattern_watch(pattern: Pattern) -> Watch:
    try:
        return _PatternWindow(pattern, pattern.unfinished)
    except RulewrightError:  # The pattern is near the largest that RE2 takes, and its unfinished form is past that.
        return "hold"


class _PatternWindow(Window):
    def __init__(self, pattern: Pattern, unfinished: Pattern) -> None:
        self._pattern = pattern
        self._unfinished = unfinished

    def scan(self, text: str, start: int) -> tuple[int, bool]:
        begin = max(start - 1, 0)  # One character more, for the anchors.
        end = begin + self._open_from(text[begin:])
        if end < start:  # An anchor took that character for the first of the text.
            end = self._open_from(text)
        return end, end > start and next(self._pattern.spans(text[begin:]), None) is not None

    def tail(self, text: str, start: int) -> str:
        # Matches do not overlap, so the search must get past the first character kept just as it did before.
        spans = list(self._pattern.spans(text))
        for cut in range(start - 1, max(start - _CUTS_TRIED, 0), -1):
            kept = text[cut:]
            is_inside = any(first <= cut < last for first, last in spans)
            if not is_inside and self._open_from(kept) and next(self._pattern.spans(kept), (1, 1))[0]:
                return kept
        return text

    def _open_from(self, text: str) -> int:
        return next(self._unfinished.spans(text))[0]
