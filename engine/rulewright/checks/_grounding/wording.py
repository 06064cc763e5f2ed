"""Looking up words and phrases in a source, whatever their case, spacing and punctuation."""

import itertools
import re
from collections import defaultdict
from functools import cached_property

_TOKEN = re.compile(r"\d+|[A-Z]+(?![^\W\dA-Z_])|[^\W\d_][^\W\dA-Z_]*")
_WHOLE_WORD = re.compile(r"[^\W\d_]+(?:['.-][^\W\d_]+)*")
_JOINERS = str.maketrans("", "", "'.-")
_CAPITALISED_RUN = re.compile(r"\b[A-Z][a-z]+(?:[ -](?:of |and |the |for )?[A-Z][a-z]+)+")
_MOST_PLACES = 2000


def tokens(text: str) -> list[str]:
    """`WiFi-6` gives wi, fi and 6."""
    return " ".join(_TOKEN.findall(text)).casefold().split()


def squeezed(word: str) -> str:
    return word.translate(_JOINERS).casefold()


def _stands_for(short: str, word: str) -> bool:
    """Much must be cut off, or Dan would stand for Dana."""
    return short == word or (len(short) >= 3 and len(word) >= len(short) + 4 and word.startswith(short))


class Wording:
    def __init__(self, text: str) -> None:
        self._text = text
        self._tokens = tokens(text)
        self.words = {*self._tokens, *squeezed(" ".join(_WHOLE_WORD.findall(text))).split()}

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places = defaultdict(list)
        for place, token in enumerate(self._tokens):
            places[token].append(place)
        return places

    @cached_property
    def compounds(self) -> set[str]:
        """`take out` as takeout."""
        return set(map("".join, itertools.pairwise(self._tokens)))

    @cached_property
    def initials(self) -> set[str]:
        """What `World Health Organization` may be shortened to."""
        runs = ("".join(filter(str.isupper, run)).lower() for run in _CAPITALISED_RUN.findall(self._text))
        return {run[start : start + size] for run in runs for start in range(len(run)) for size in range(2, 6)}

    def has(self, phrase: list[str]) -> bool:
        if not self.words.issuperset(phrase):
            return False
        return not phrase or any(self._tokens[start : start + len(phrase)] == phrase for start in self._starts(phrase))

    def has_quoted(self, phrase: list[str]) -> bool:
        """The source may write `&` for the `and` of a quotation."""
        return self.has(phrase) or ("&" in self._text and self.has([word for word in phrase if word != "and"]))

    def has_clipped(self, phrase: list[str]) -> bool:
        """True for `sauvignon blanc`, where the source has `sauv blanc`."""
        stretches = (self._tokens[start : start + len(phrase)] for start in self._starts(phrase) if start >= 0)
        return any(len(each) == len(phrase) and all(map(_stands_for, each, phrase)) for each in stretches)

    def nearest(self, phrase: list[str]) -> str | None:
        """The stretch of the same length that shares most words with `phrase`, if it shares half."""
        wanted = set(phrase)
        stretches = (self._tokens[max(start, 0) : start + len(phrase)] for start in self._starts(phrase)[:50])
        best = max(stretches, key=lambda stretch: len(wanted.intersection(stretch)), default=[])
        return " ".join(best) if 2 * len(wanted.intersection(best)) >= len(wanted) else None

    def _starts(self, phrase: list[str]) -> list[int]:
        """Where the phrase would begin, going by its rarest word."""
        known = [(len(self._places[token]), offset) for offset, token in enumerate(phrase) if token in self._places]
        if not known:
            return []
        offset = min(known)[1]
        return [place - offset for place in self._places[phrase[offset]][:_MOST_PLACES]]
