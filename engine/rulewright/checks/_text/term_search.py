"""Finding many terms in one pass."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Literal

from ahocorasick_rs import AhoCorasick, Implementation

from rulewright._core.parameters import bad_parameter
from rulewright._core.regexes import lazy_regex
from rulewright.checks._reading import Reading, Span
from rulewright.checks._text.confusables import has_look_alike, is_one_script, looks_like, sketch
from rulewright.checks._text.folding import (
    HAN_AND_KANA,
    SOUTHEAST_ASIAN,
    fold_term,
    in_script,
    is_attached,
    needs_space,
)

Match = Literal["word", "exact", "substring"]
Occurrence = tuple[int, int, int]
"""The index of a form, its start and its end."""

_BETWEEN_WORDS = lazy_regex(r"(?<=[^\W\d])[ -](?=[^\W\d])")
_JOINTS = (" ", "-")
_MOST_JOINTS_MIXED = 3
_LONGEST_WRAPPED = 80
_FEW_FORMS = 4  # So many are ruled out sooner one by one than by the automaton.
_WINDOW = 1 << 18
_NO_PLURALS = frozenset(["as", "does", "has", "his", "is", "mrs", "ms", "news", "us", "was", "yes"])
_INSIDE_NUMBER = lazy_regex(r"(?<=\d)[.,]\d|(?<=\d[.,])\d")


class Terms:
    def __init__(self, terms: Sequence[str], match: Match) -> None:
        if not terms:
            raise bad_parameter("The list of terms is empty, so the rule would check nothing.")
        by_form: dict[str, str] = {}
        for term in terms:
            if not (form := fold_term(term)):
                hint = "Terms ignore white space and emphasis marks; text.regex can match those."
                raise bad_parameter(f"The term {term!r} is empty.", hint)
            by_form.setdefault(form, term)
        self.terms = list(by_form.values())
        self.match = match
        self._forms = [
            (spelling, term) for form, term in by_form.items() for spelling in (*_spellings(form), *_wrapped(form))
        ]
        if match == "word":
            self._forms += [(f"{form[:-1]}ies", term) for form, term in self._forms if _takes_ies(form)]
        self.forms = [form for form, _ in self._forms]
        self._longest = max(map(len, self.forms))
        self._automaton = _automaton(self.forms)
        self.have_look_alikes = any(map(has_look_alike, self.forms))

    @cached_property
    def _sketch_automaton(self) -> AhoCorasick:
        return _automaton([sketch(form) for form in self.forms])

    def find(self, text: str) -> Iterable[tuple[str, int, int]]:
        """Each term in a folded text, with its start and end there. Overlapping terms are all found."""
        if text.isascii() or not self.may_be_disguised(text):
            return self._spelt(text)
        found = {(term, start): (term, start, end) for term, start, end in (*self._disguised(text), *self._spelt(text))}
        return found.values()

    def find_in_any(self, readings: list[Reading]) -> Iterator[tuple[str, Span]]:
        """Each term that one of a text's readings has, once, with its span in the text."""
        seen: set[tuple[str, int]] = set()
        for reading in readings:
            for term, start, end in self.find(reading.text):
                span = reading.original(start, end)
                if reading is readings[0] or (term, span[0]) not in seen:
                    seen.add((term, span[0]))
                    yield term, span

    def may_begin(self, text: str, at: int) -> bool:
        return text[at - 1 : at] == " " or self.match == "substring" or is_word_edge(text, at)

    def may_be_disguised(self, text: str) -> bool:
        return self.have_look_alikes or has_look_alike(text)

    def may_be_in(self, text: str) -> bool:
        """False only if `find` has nothing to find."""
        if not text.isascii() and self.may_be_disguised(text):
            return bool(self._sketch_automaton.find_matches_as_indexes(sketch(text)))
        return len(text) > _WINDOW or bool(self._automaton.find_matches_as_indexes(text))

    def _spelt(self, text: str) -> Iterable[tuple[str, int, int]]:
        if len(self.forms) == 1:
            return self._uses_of_only_form(text)
        if len(self.forms) <= _FEW_FORMS and not any(map(text.__contains__, self.forms)):
            return ()
        occurrences = self._search(self._automaton, text)
        return self._standing_alone(text, occurrences) if occurrences else ()

    def _uses_of_only_form(self, text: str) -> Iterator[tuple[str, int, int]]:
        """Lazy, so that the search for a required word stops at its first use."""
        form, term = self._forms[0]
        start = -1
        while (start := text.find(form, start + 1)) >= 0:
            if self.may_begin(text, start) and (stop := self._end(text, form, start + len(form))):
                yield term, start, stop

    def _standing_alone(self, text: str, occurrences: Iterable[Occurrence]) -> Iterator[tuple[str, int, int]]:
        for index, start, end in occurrences:
            form, term = self._forms[index]
            if self.may_begin(text, start) and (stop := self._end(text, form, end)):
                yield term, start, stop

    def _disguised(self, text: str) -> Iterator[tuple[str, int, int]]:
        """Terms that are spelt with look-alike letters."""
        sketched = sketch(text)
        for index, start, end in self._search(self._sketch_automaton, sketched):
            form, term = self._forms[index]
            if not (looks_like(text[start:end], form) and self.may_begin(text, start)):
                continue
            stop = self._end(sketched, form, end)  # A sketch leaves the letters of the endings as they are.
            if stop and not is_one_script(text[start:stop]):
                yield term, start, stop

    def _search(self, automaton: AhoCorasick, text: str) -> Iterable[Occurrence]:
        if len(text) > _WINDOW:
            return self._search_in_windows(automaton, text)
        return automaton.find_matches_as_indexes(text, overlapping=True)

    def _search_in_windows(self, automaton: AhoCorasick, text: str) -> Iterator[Occurrence]:
        # The automaton needs eight bytes for each byte that it searches at once.
        for edge in range(0, len(text), _WINDOW):
            at = max(edge - self._longest, 0)
            for index, start, end in automaton.find_matches_as_indexes(text[at : edge + _WINDOW], overlapping=True):
                if at + end > edge:
                    yield index, at + start, at + end

    def _end(self, text: str, form: str, end: int) -> int | None:
        following = text[end : end + 1]
        if is_attached(following):
            return None
        if self.match == "substring" or not (following == "'" or needs_space(following or " ")):
            return end
        if self.match == "word" and form[-1].isalnum():
            plural = "es" if form.endswith(("s", "x", "z", "ch", "sh", "o")) and text.startswith("es", end) else "s"
            for ending in (plural, "'s"):
                if (
                    text.startswith(ending, end)
                    and is_word_edge(text, end + len(ending))
                    and form + ending not in _NO_PLURALS
                ):
                    return end + len(ending)
        # "can" is not in "can't", and "Ann" is not exactly "Ann's".
        if text.startswith(("'t", "'s"), end) and is_word_edge(text, end + 2) and form[-1].isalpha():
            return None if text[end + 1] == "s" or form[-1] == "n" else end
        return end if is_word_edge(text, end) else None


def _automaton(forms: list[str]) -> AhoCorasick:
    small = sum(map(len, forms)) < 50_000  # A DFA is the fastest, and too large for a long list.
    return AhoCorasick(forms, implementation=Implementation.DFA if small else None)


def is_word_edge(text: str, at: int) -> bool:
    return not (0 < at < len(text) and needs_space(text[at - 1]) and needs_space(text[at]))


def splits_number(text: str, start: int, end: int) -> bool:
    """As "5 days" does in "2.5 days"."""
    if text[start].isalpha() and text[end - 1].isalpha():
        return False
    return bool(_INSIDE_NUMBER.match(text, start) or _INSIDE_NUMBER.match(text, end))


def _spellings(form: str) -> list[str]:
    """A phrase with spaces or hyphens between its words."""
    first, *rest = _BETWEEN_WORDS.split(form)
    if len(rest) > _MOST_JOINTS_MIXED:
        return list(dict.fromkeys([form, *(joint.join([first, *rest]) for joint in _JOINTS)]))
    return [first + "".join(map(str.__add__, joints, rest)) for joints in itertools.product(_JOINTS, repeat=len(rest))]


def _wrapped(form: str) -> Iterator[str]:
    """In scripts without spaces a line may end anywhere, and a line end is folded to a space."""
    if not form.isascii() and len(form) <= _LONGEST_WRAPPED:
        unspaced = [in_script(character, HAN_AND_KANA + SOUTHEAST_ASIAN) for character in form]
        for at in range(1, len(form)):
            if unspaced[at - 1] and unspaced[at] and not is_attached(form[at]):
                yield f"{form[:at]} {form[at:]}"


def _takes_ies(form: str) -> bool:
    return len(form) > 2 and form[-1] == "y" and form[-2] not in "aeiou "
