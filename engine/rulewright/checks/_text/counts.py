"""Bounds on the length of a text."""

from collections.abc import Callable, Iterator
from typing import Annotated

from rulewright._core.dataclass import dataclass
from rulewright._core.finding import Finding
from rulewright._core.parameters import Text, doc
from rulewright._core.subject import Subject
from rulewright._core.watch import Watch
from rulewright.checks._text.bounds import Counted
from rulewright.checks._text.folding import fold_term
from rulewright.checks._text.units import count_words, paragraphs, sentences


@dataclass(frozen=True, kw_only=True)
class WordCount(Counted):
    """Bound the number of words.

    Each Han or kana character is one word. Punctuation and emoji are none.
    """

    kind = "text.word_count"
    example = {"minimum": 40, "maximum": 70}

    def run(self, subject: Subject) -> Iterator[Finding]:
        return self.compare(count_words(subject.text), "word")

    def _running_count(self) -> Callable[[str], int]:
        return count_words


@dataclass(frozen=True, kw_only=True)
class SentenceCount(Counted):
    """Bound the number of sentences. Each list item is at least one."""

    kind = "text.sentence_count"
    example = {"maximum": 5}

    def run(self, subject: Subject) -> Iterator[Finding]:
        return self.compare(_count_sentences(subject.text), "sentence")

    def _running_count(self) -> Callable[[str], int]:
        return _count_sentences


def _count_sentences(text: str) -> int:
    return sum(1 for _ in sentences(text))


@dataclass(frozen=True, kw_only=True)
class ParagraphCount(Counted):
    """Bound the number of paragraphs."""

    kind = "text.paragraph_count"
    example = {"maximum": 3}
    separator: Annotated[Text | None, doc("What divides paragraphs, if not a blank line.")] = None
    distinct: Annotated[bool, doc("No paragraph may repeat another.")] = False

    def run(self, subject: Subject) -> Iterator[Finding]:
        parts = paragraphs(subject.text, self.separator)
        yield from self.compare(len(parts), "paragraph", f' (divided by "{self.separator}")' if self.separator else "")
        if self.distinct and len(set(map(fold_term, parts))) < len(parts):
            yield Finding("One paragraph repeats another.", "Make each one different.", label="repeated")

    def watch(self) -> Watch:
        return "hold" if self.distinct else super().watch()

    def _running_count(self) -> Callable[[str], int] | None:
        # The first letters of a separator such as "PART" count as a paragraph until it is whole.
        if any(map(str.isalnum, self.separator or "")):
            return None
        return lambda text: len(paragraphs(text, self.separator))


@dataclass(frozen=True, kw_only=True)
class CharacterCount(Counted):
    """Bound the number of characters (code points), or of certain characters."""

    kind = "text.character_count"
    example = {"maximum": 280}
    only: Annotated[Text | None, doc("Count only these characters, in either case.")] = None

    def run(self, subject: Subject) -> Iterator[Finding]:
        if self.only is None:
            return self.compare(len(subject.text), "character")
        return self.compare(self._uses(subject.text), "use", f' of "{self.only}"')

    def _uses(self, text: str) -> int:
        return sum(map(text.lower().count, set((self.only or "").lower())))

    def _running_count(self) -> Callable[[str], int] | None:
        if self.only is None:
            return len
        return self._uses if self.only.isascii() else None  # The lower case of Σ depends on what follows it.
