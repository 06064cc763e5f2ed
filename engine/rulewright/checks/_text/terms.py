"""Terms that must, or must not, be in a text."""

from collections import Counter
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Annotated, Literal

from rulewright._core.check import Check
from rulewright._core.dataclass import dataclass
from rulewright._core.finding import Finding
from rulewright._core.parameters import doc
from rulewright._core.subject import Subject
from rulewright._core.watch import Watch
from rulewright.checks._text.bounds import Counted
from rulewright.checks._text.folding import every_reading, folded, rendered
from rulewright.checks._text.markup import may_have_markup
from rulewright.checks._text.term_search import Match, Terms, splits_number


@dataclass(frozen=True, kw_only=True)
class _TermCheck(Check):
    terms: Annotated[tuple[str, ...], doc("Words or phrases.")]
    match: Annotated[Match, doc("Whole words with plural and possessive endings, without them, or anywhere.")] = "word"

    @cached_property
    def _terms(self) -> Terms:
        return Terms(self.terms, self.match)

    @cached_property
    def _marked_up(self) -> frozenset[str]:
        """Terms such as "<answer>", which ask for the markup itself."""
        return frozenset(filter(may_have_markup, self._terms.terms))

    def _shown(self, subject: Subject) -> list[tuple[str, Collection[str]]]:
        """The folded texts in which a use counts as seen by a reader, each with the terms that it says nothing of."""
        written = subject.view(folded).text
        if not may_have_markup(subject.text):
            return [(written, ())]
        texts: list[tuple[str, Collection[str]]] = [(subject.view(rendered).text, self._marked_up)]
        if self._marked_up:
            texts.append((written, set(self._terms.terms) - self._marked_up))
        return texts


@dataclass(frozen=True, kw_only=True)
class RequiredTerms(_TermCheck):
    """Require words or phrases."""

    kind = "text.required_terms"
    example = {"terms": ["timeline"]}
    need: Annotated[Literal["all", "any"], doc("Whether every term is required, or one is enough.")] = "all"

    def watch(self) -> Watch:
        return "end"

    def run(self, subject: Subject) -> Iterator[Finding]:
        missing = dict.fromkeys(self._terms.terms)
        for text, ignored in self._shown(subject):
            for term, start, end in self._terms.find(text):
                if term in ignored or (self.match != "substring" and splits_number(text, start, end)):
                    continue
                missing.pop(term, None)
                if self.need == "any" or not missing:
                    return
        if self.need == "any":
            listed = ", ".join(f'"{term}"' for term in missing)
            yield Finding(f"None of these is in the text: {listed}.", "Use one of them.", label="missing")
            return
        for term in missing:
            yield Finding(f'"{term}" is missing.', f'Use the exact words "{term}".', label="missing")


@dataclass(frozen=True, kw_only=True)
class ForbiddenTerms(_TermCheck):
    """Forbid words or phrases."""

    kind = "text.forbidden_terms"
    example = {"terms": ["guaranteed refund"]}
    secret: Annotated[bool, doc("Keep the terms out of findings, and mask them in reports.")] = False

    @property
    def forbids(self) -> bool:
        return True

    def watch(self) -> Watch:
        from rulewright.checks._watching.terms import term_window

        return term_window(self._terms)

    def run(self, subject: Subject) -> Iterator[Finding]:
        for term, span in self._terms.find_in_any(subject.view(every_reading)):
            message = "The text gives away a confidential term." if self.secret else f'"{term}" is not allowed.'
            yield Finding(message, "Leave it out.", label="forbidden", span=span, sensitive=self.secret)


@dataclass(frozen=True, kw_only=True)
class TermCount(Counted, _TermCheck):
    """Bound how often each term is used."""

    kind = "text.term_count"
    example = {"terms": ["sorry"], "maximum": 1}

    def run(self, subject: Subject) -> Iterator[Finding]:
        shown: Counter[str] = Counter()
        for text, ignored in self._shown(subject):
            shown.update(term for term, _, _ in self._terms.find(text) if term not in ignored)
        anywhere = Counter(term for term, _ in self._terms.find_in_any(subject.view(every_reading)))
        for term in self._terms.terms:
            is_too_often = self.maximum is not None and anywhere[term] > self.maximum
            yield from self.compare(anywhere[term] if is_too_often else shown[term], "use", f' of "{term}"')
