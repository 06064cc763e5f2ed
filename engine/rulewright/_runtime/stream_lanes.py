"""One rule following one stream: how far the text is settled for it, and what it has found there."""

import re
from bisect import bisect_right
from dataclasses import replace
from typing import NamedTuple

from rulewright._core.finding import Finding
from rulewright._core.rule import Rule
from rulewright._core.watch import Ceiling, Window
from rulewright._runtime.build import as_rubric
from rulewright._runtime.review import Review

_SHORT = 256
"""Up to this many characters are cheap enough to look at again with every chunk."""
_ENOUGH_BACKWARDS = re.compile(r"(?:[\W_]*+[^\W_]){32}.*?[\s\u4e00-\u9fff]", re.S)


class Hit(NamedTuple):
    """A finding that no later text can change, and its place in the stream."""

    start: int
    end: int
    rule_id: str
    finding: Finding


class Lane:
    def __init__(self, rule: Rule, review: Review, hits: list[Hit]) -> None:
        self.rule = rule
        self._review = review
        self._hits = hits
        self._alone = as_rubric(rule if review.trace is None else replace(rule, scope="reply"))
        self.settled = 0
        """Every finding that starts before this offset is in `hits`."""
        self.unread: list[str] = []
        self._window = ""
        self._due = 0
        self._stuck = False

    def feed(self, chunk: str, size: int, last: bool = False) -> int:
        """Take the chunk that brings the stream to `size` characters, and return `settled`."""
        if self._stuck or (size < self._due and not last):
            self.unread.append(chunk)
            return self.settled
        if self.unread:
            chunk = "".join(self.unread) + chunk
            self.unread = []
        self._window += chunk
        try:
            self._advance(size)
        except Exception:
            self._stuck = True  # The rest is held, and the verdict on the whole text says what is wrong.
        # Looking at a long window less often keeps the time linear, however much is held.
        if size - self.settled > _SHORT or len(self._window) > 3 * _SHORT:
            self._due = size + len(self._window) // 8
        return self.settled

    def _advance(self, size: int) -> None:
        raise NotImplementedError

    def _findings(self, text: str) -> tuple[Finding, ...]:
        result = self._review.window(self._alone, text)
        if result.status not in ("pass", "fail"):
            raise _Undecided
        return result.findings


class _Undecided(Exception):
    """The check did not keep to what it declared, or could not run."""


class WindowLane(Lane):
    def __init__(self, watch: Window, rule: Rule, review: Review, hits: list[Hit]) -> None:
        super().__init__(rule, review, hits)
        self._watch = watch
        self._trim_at = _SHORT

    def _advance(self, size: int) -> None:
        text = self._window
        base = size - len(text)
        start = self.settled - base
        end, suspect = self._watch.scan(text, start)
        if end <= start:
            return
        for finding in self._findings(text) if suspect else ():
            if finding.span is None:
                raise _Undecided
            if start <= finding.span[0] < end:
                span = base + finding.span[0], base + finding.span[1]
                self._hits.append(Hit(*span, self.rule.id, replace(finding, span=span)))
        self.settled = base + end
        if end > self._trim_at:
            self._window = self._watch.tail(text, end)
            self._trim_at = len(self._window) + _SHORT


class CeilingLane(Lane):
    def __init__(self, watch: Ceiling, rule: Rule, review: Review, hits: list[Hit]) -> None:
        super().__init__(rule, review, hits)
        self._watch = watch
        self._earlier: list[str] = []
        self._counted_earlier = 0
        self._safe = watch.maximum
        """The stream cannot pass the maximum before it is longer than this."""
        self._passed = False

    def feed(self, chunk: str, size: int, last: bool = False) -> int:
        if size > self._safe and not self._passed:
            return super().feed(chunk, size, last)
        self.unread.append(chunk)
        self.settled = size
        return size

    def _advance(self, size: int) -> None:
        text = self._window
        count = self._watch.count
        counted = count(text)
        room = self._watch.maximum - self._counted_earlier
        if counted > room:
            self._report(text[: bisect_right(range(len(text)), room, key=lambda end: count(text[:end]))])
        elif len(text) > _SHORT and (enough := _ENOUGH_BACKWARDS.match(text[::-1])):
            # What a character adds depends only on the last few words, so the rest is never counted again.
            self._earlier.append(text[: -enough.end()])
            self._window = text[-enough.end() :]
            self._counted_earlier += counted - count(self._window)
        self.settled = size
        self._safe = size + room - counted

    def _report(self, too_long: str) -> None:
        text = "".join(self._earlier) + too_long
        findings = self._findings(text)
        if not findings:
            raise _Undecided
        self._hits.extend(Hit(len(text) - 1, len(text), self.rule.id, finding) for finding in findings)
        self._passed = True
