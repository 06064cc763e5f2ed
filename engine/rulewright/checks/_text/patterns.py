"""Checks by regular expression."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

from rulewright._core.check import Check
from rulewright._core.finding import Finding
from rulewright._core.parameters import Text, doc
from rulewright._core.subject import Subject
from rulewright._core.watch import Watch
from rulewright.checks._text.bounds import Counted
from rulewright.checks._text.linear import Pattern


@dataclass(frozen=True, kw_only=True)
class _PatternCheck(Check):
    pattern: Annotated[Text, doc("RE2 syntax. Begin with (?i) to ignore case, or (?m) to anchor at lines.")]

    @cached_property
    def _pattern(self) -> Pattern:
        # A line end at the very end helps no text to pass, whether the pattern is required or forbidden.
        return Pattern(self.pattern, before_last_newline=self.forbids)


@dataclass(frozen=True, kw_only=True)
class Regex(_PatternCheck):
    """Require or forbid a match of a regular expression."""

    kind = "text.regex"
    example = {"pattern": "INV-[0-9]+"}
    present: Annotated[bool, doc("True requires a match; false forbids any.")] = True

    @property
    def forbids(self) -> bool:
        return not self.present

    def watch(self) -> Watch:
        from rulewright.checks._watching.patterns import pattern_watch

        if self.present:
            return "hold" if self._pattern.reads_to_end else "end"
        return pattern_watch(self._pattern)

    def run(self, subject: Subject) -> Iterator[Finding]:
        spans = self._pattern.spans(subject.text)
        if not self.present:
            message = f"Text that matches /{self.pattern}/ is not allowed."
            yield from (Finding(message, "Leave it out.", label="forbidden", span=span) for span in spans)
        elif next(spans, None) is None:
            yield Finding(f"Nothing matches /{self.pattern}/.", "Include text of that form.", label="missing")


@dataclass(frozen=True, kw_only=True)
class RegexCount(Counted, _PatternCheck):
    """Bound the number of matches of a regular expression."""

    kind = "text.regex_count"
    example = {"pattern": "!", "maximum": 1}

    def run(self, subject: Subject) -> Iterator[Finding]:
        return self.compare(sum(1 for _ in self._pattern.spans(subject.text)), "occurrence", f" of /{self.pattern}/")
