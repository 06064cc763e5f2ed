"""Finding the parts of a source that a sentence is about."""

import heapq
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from rulewright.checks._grounding.terms import terms
from rulewright.checks._text.folding import fold_term
from rulewright.checks._text.units import sentences

_UNIT_WORDS = 50
_PASSAGE_WORDS = 170
_CANDIDATES = 40
_WORD = re.compile(r"[^\W_]+")


class Passages:
    """A source cut into short units, with an index of their words."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._units = list(dict.fromkeys(unit for text in texts for unit in _units(text)))
        self._keys = [_keys(unit) for unit in self._units]
        self._holders: dict[str, list[int]] = defaultdict(list)
        for number, keys in enumerate(self._keys):
            for key in keys:
                self._holders[key].append(number)

    def nearest(self, sentence: str) -> str:
        """The units that together cover most of the sentence's rarer words, in the source's order."""
        return " ".join(self._units[number] for number in sorted(self._chosen(sentence)))

    @cached_property
    def terms(self) -> frozenset[str]:
        return terms(" ".join(self._units))

    def best(self, sentence: str) -> str:
        return next((self._units[number] for number in self._chosen(sentence)), "")

    def _chosen(self, sentence: str) -> list[int]:
        weights = {
            key: math.log(1 + len(self._units) / len(self._holders[key]))
            for key in sorted(_keys(sentence))
            if key in self._holders
        }

        def worth(number: int) -> tuple[float, int]:
            return sum(weight for key, weight in weights.items() if key in self._keys[number]), -number

        sharing = {number for key in weights for number in self._holders[key][:1000]}
        candidates = heapq.nlargest(_CANDIDATES, sharing.union(range(len(self._units))[:_CANDIDATES]), key=worth)
        chosen = []
        room = _PASSAGE_WORDS
        while candidates:
            candidates.remove(best := max(candidates, key=worth))
            if (size := len(self._units[best].split())) <= room:
                chosen.append(best)
                room -= size
                for key in weights.keys() & self._keys[best]:
                    weights[key] /= 3  # A word that is covered counts for less, so the next unit adds something.
        return chosen


def _units(text: str) -> Iterator[str]:
    """A short line stays whole, so that a turn of a dialogue keeps its speaker."""
    for line in text.splitlines():
        parts = [line] if len(line.split()) <= _UNIT_WORDS else [line[start:end] for start, end in sentences(line)]
        for words in map(str.split, parts):
            for start in range(0, len(words), 2 * _UNIT_WORDS):
                yield " ".join(words[start : start + 2 * _UNIT_WORDS])


def _keys(text: str) -> set[str]:
    return {word.removesuffix("s")[:6] for word in _WORD.findall(fold_term(text))}
