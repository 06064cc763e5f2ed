"""Letter case and Markdown structure."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal

from rulewright._core.check import Check
from rulewright._core.finding import Finding
from rulewright._core.parameters import Text, bad_parameter, doc
from rulewright._core.subject import Subject
from rulewright._core.values import counted
from rulewright.checks._text.bounds import Counted

Case = Literal["lower", "upper"]
Element = Literal["title", "section", "bullet", "highlight", "placeholder"]

_CODE_BLOCK = re.compile(r"^[ \t]*+```.*?(?:^[ \t]*+```|\Z)", re.M | re.S)
_ELEMENTS = {
    "title": (r"^ {0,3}#[ \t]++\S|<<[ \t]*+[^\s<>][^\n<>]*+>>", "# Title or <<Title>>"),
    "section": (r"^ {0,3}#{1,6}[ \t]++\S", "## Heading"),
    "bullet": (r"^[ \t]*+[-*+•][ \t]++(?![-* \t\r]*+$)", "- item"),
    "highlight": (r"(?<!\*)\*{1,3}+[^\s*][^\n*]*+(?<!\s)\*++|(?<!\w)_{1,3}+[^\s_][^\n_]*+(?<!\s)_++(?!\w)", "*text*"),
    "placeholder": (r"\[[ \t]*+[^\s\[\]][^\n\[\]]*+\](?!\()", "[name]"),
}


@dataclass(frozen=True, kw_only=True)
class LetterCase(Check):
    """Require every letter to be lower case, or every letter a capital."""

    kind = "text.letter_case"
    example = {"case": "lower"}
    case: Annotated[Case, doc("The case that all letters must have.")]

    def run(self, subject: Subject) -> Iterator[Finding]:
        text = subject.text
        if text.islower() if self.case == "lower" else text.isupper():
            return
        is_wrong = str.istitle if self.case == "lower" else str.islower
        hint = f"Write every letter in {self.case} case."
        if count := sum(map(is_wrong, text)):
            first = next(index for index, letter in enumerate(text) if is_wrong(letter))
            message = f"The text has {counted(count, 'letter')} not in {self.case} case."
            yield Finding(message, hint, label="case", span=(first, first + 1))
        else:
            yield Finding(f"The text has no {self.case}-case letters.", hint, label="case")


@dataclass(frozen=True, kw_only=True)
class Markdown(Counted):
    """Bound the number of titles, sections, bullets, highlights or placeholders. Code blocks are left out."""

    kind = "text.markdown"
    example = {"element": "bullet", "maximum": 3}
    element: Annotated[Element, doc("What to count.")]
    label: Annotated[Text | None, doc('Count numbered sections such as "Part 1", not headings.')] = None

    def validate(self) -> None:
        super().validate()
        if self.label and self.element != "section":
            raise bad_parameter('"label" applies only to the element "section".')

    @cached_property
    def _element(self) -> tuple[re.Pattern[str], str]:
        source, example = _ELEMENTS[self.element]
        if self.label:
            source, example = rf"^[ \t#*_]*+(?i:{re.escape(self.label)})[ \t]*+\d", f"{self.label} 1"
        return re.compile(source, re.M), example

    def run(self, subject: Subject) -> Iterator[Finding]:
        pattern, example = self._element
        count = sum(1 for _ in pattern.finditer(_CODE_BLOCK.sub("", subject.text)))
        return self.compare(count, self.element, f" (written as {example})")
