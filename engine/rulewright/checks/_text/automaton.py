"""All matches of a pattern in two passes over a text.

Each of RE2's searches is linear, but it may read to the end of the text to settle on a short match, as `<.*>|<` does,
and then again for the next. Here a backward pass first notes at each offset the states from which a match can still be
reached. The forward pass then takes the pattern's first choice among those, and never reads past a match.
"""

import functools
from collections.abc import Callable, Iterator, Sequence

from rulewright.checks._reading import Span
from rulewright.checks._text.regex_syntax import Token

Build = Callable[[int], int]
"""Adds a part of the pattern in front of a state, and returns the part's first state."""

WORD = r"[\pL\pM\pN_]"
_MATCH = 0
_BOUNDS = {"*": "0,", "+": "1,", "?": "0,1"}
_REMEMBERED = 1 << 16


class Automaton:
    def __init__(self, tokens: Sequence[Token], matches: Callable[[str, str], bool]) -> None:
        """`tokens` are those of a valid pattern, and `matches` says whether an atom matches a character."""
        self._matches = matches
        self._tests: list[Token | None] = [None]
        self._choices: list[list[int]] = [[]]
        """For each state, those that follow it, the preferred one first."""
        self._first = self._alternatives([token for token in reversed(tokens) if token.kind != "flags"])(_MATCH)
        self._before: list[list[int]] = [[] for _ in self._choices]
        for state, choices in enumerate(self._choices):
            for choice in choices:
                self._before[choice].append(state)

    def spans(self, text: str, start: int) -> Iterator[Span]:
        """The matches from `start` on. After an empty one, the search goes on from the next character."""
        hopeful = self._hopeful(text, start)
        step = functools.lru_cache(_REMEMBERED)(self._step)
        while start <= len(text):
            end = start
            if hopeful[start] >> self._first & 1:
                state = step(self._first, hopeful[start])
                while state != _MATCH:
                    end += 1
                    state = step(self._choices[state][0], hopeful[end])
                yield start, end
            start = max(end, start + 1)

    def _hopeful(self, text: str, start: int) -> list[int]:
        """For each offset, one bit for each state."""
        step_back = functools.lru_cache(_REMEMBERED)(self._step_back)
        kind = functools.cache(self._kind)
        hopeful = [0] * (len(text) + 2)
        for at in range(len(text), start - 1, -1):
            hopeful[at] = step_back(hopeful[at + 1], kind(text[at - 1]) if at else "", text[at : at + 1])
        return hopeful

    def _step_back(self, later: int, previous: str, character: str) -> int:
        reached = [_MATCH]
        for state, test in enumerate(self._tests if character else ()):
            is_way_on = test and test.kind == "atom" and later >> self._choices[state][0] & 1
            if test and is_way_on and self._matches(test.alone, character):
                reached.append(state)
        hopeful = sum(1 << state for state in reached)
        while reached:
            for state in self._before[reached.pop()]:
                test = self._tests[state]
                is_free = test is None or (test.kind == "anchor" and _holds(test, previous, self._kind(character)))
                if is_free and not hopeful >> state & 1:
                    hopeful |= 1 << state
                    reached.append(state)
        return hopeful

    def _step(self, state: int, hopeful: int) -> int:
        """The preferred state that reads a character, or ends the match."""
        waiting = [state]
        while True:
            state = waiting.pop()
            if hopeful >> state & 1:
                test = self._tests[state]
                if state == _MATCH or (test and test.kind == "atom"):
                    return state
                hopeful ^= 1 << state
                waiting += reversed(self._choices[state])

    def _kind(self, character: str) -> str:
        """All that an anchor asks about a character."""
        if character in ("", "\n"):
            return character
        return "w" if self._matches(WORD, character) else " "

    def _add(self, test: Token | None, *choices: int) -> int:
        self._tests.append(test)
        self._choices.append(list(choices))
        return len(self._tests) - 1

    def _alternatives(self, unread: list[Token]) -> Build:
        """Read up to the end of the group. The next token is the last in `unread`."""
        branches: list[list[Build]] = [[]]
        while unread and (token := unread.pop()).text != ")":
            if token.text == "|":
                branches.append([])
            elif token.kind == "group":
                branches[-1].append(self._alternatives(unread))
            elif token.kind == "repeat":
                is_lazy = bool(unread) and unread[-1].text == "?"
                if is_lazy:
                    unread.pop()
                is_greedy = is_lazy == ("U" in token.flags)
                branches[-1].append(functools.partial(self._repeated, branches[-1].pop(), token.text, is_greedy))
            else:
                branches[-1].append(functools.partial(self._add, token))
        return lambda then: self._add(None, *(_in_sequence(parts, then) for parts in branches))

    def _repeated(self, part: Build, repeat: str, is_greedy: bool, then: int) -> int:
        least, comma, most = _BOUNDS.get(repeat, repeat[1:-1]).partition(",")
        order = 1 if is_greedy else -1
        required = int(least)
        state = then
        if comma and not most:
            loop = self._add(None)
            state = part(loop)
            self._choices[loop] = [state, then][::order]
            if not required:
                return self._add(None, *self._choices[loop])
            required -= 1
        for _ in range(int(most) - required if most else 0):
            state = self._add(None, *[part(state), then][::order])
        return _in_sequence([part] * required, state)


def _in_sequence(parts: list[Build], then: int) -> int:
    for part in reversed(parts):
        then = part(then)
    return then


def _holds(anchor: Token, previous: str, following: str) -> bool:
    if anchor.text in (r"\b", r"\B"):
        return ((previous == "w") != (following == "w")) == (anchor.text == r"\b")
    beside = previous if anchor.text in ("^", r"\A") else following
    return not beside or (beside == "\n" and "m" in anchor.flags and anchor.text in "^$")
