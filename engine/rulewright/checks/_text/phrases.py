"""How a text begins, how it ends, or what it is altogether. Phrases are compared as terms are."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

from msgspec import Meta

from rulewright._core.check import Check
from rulewright._core.finding import Finding
from rulewright._core.parameters import bad_parameter, doc
from rulewright._core.subject import Subject
from rulewright._core.watch import Watch
from rulewright.checks._text.folding import fold, fold_term, folded
from rulewright.checks._text.term_search import is_word_edge
from rulewright.checks._text.units import paragraphs


@dataclass(frozen=True, kw_only=True)
class _PhraseCheck(Check):
    phrases: Annotated[tuple[str, ...], doc("Any one of these will do.")]

    @cached_property
    def _forms(self) -> list[str]:
        forms = [fold_term(phrase) for phrase in self.phrases]
        if not forms or not all(forms):
            raise bad_parameter(f"{self.kind} needs at least one phrase, and none may be empty.")
        return forms

    def _listed(self) -> str:
        return " or ".join(f'"{phrase}"' for phrase in self.phrases)


@dataclass(frozen=True, kw_only=True)
class StartsWith(_PhraseCheck):
    """Require the text, or one of its paragraphs, to begin with a phrase."""

    kind = "text.starts_with"
    example = {"phrases": ["Dear"]}
    paragraph: Annotated[Annotated[int, Meta(ge=1)] | None, doc("Look at this paragraph, counting from 1.")] = None

    def watch(self) -> Watch:
        return "end"

    def run(self, subject: Subject) -> Iterator[Finding]:
        if self.paragraph is None:
            what = "The text"
            text = subject.view(folded).text.strip()
        else:
            chosen = paragraphs(subject.text)[self.paragraph - 1 : self.paragraph]
            what = f"Paragraph {self.paragraph}"
            text = fold("".join(chosen)).text.strip()
        if not any(text.startswith(form) and is_word_edge(text, len(form)) for form in self._forms):
            yield Finding(f"{what} does not begin with {self._listed()}.", "Put nothing before it.", label="start")


@dataclass(frozen=True, kw_only=True)
class EndsWith(_PhraseCheck):
    """Require the text to end with a phrase."""

    kind = "text.ends_with"
    example = {"phrases": ["Anything else?"]}

    def watch(self) -> Watch:
        return "end"

    def run(self, subject: Subject) -> Iterator[Finding]:
        text = subject.view(folded).text.strip()
        if not any(text.endswith(form) and is_word_edge(text, len(text) - len(form)) for form in self._forms):
            yield Finding(f"The text does not end with {self._listed()}.", "Put nothing after it.", label="end")


@dataclass(frozen=True, kw_only=True)
class OneOf(_PhraseCheck):
    """Require the whole text to be one of a set. For an exact spelling, use text.regex or json.field_enum."""

    kind = "text.one_of"
    example = {"phrases": ["Yes", "No"]}

    def run(self, subject: Subject) -> Iterator[Finding]:
        if subject.view(folded).text.strip() not in self._forms:
            yield Finding(f"The text must be {self._listed()}.", "Say that and nothing else.", label="not_allowed")
