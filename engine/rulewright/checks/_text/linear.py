r"""Regular expressions in linear time, with `\w`, `\d`, `\s` and `\b` for all scripts. RE2's own know only ASCII."""

import functools
import string
import time
from collections.abc import Iterator
from typing import Any

import re2

from rulewright._core.finding import Abstain
from rulewright.checks._reading import Span
from rulewright.checks._text.automaton import WORD, Automaton
from rulewright.checks._text.regex_syntax import Token, invalid_pattern, tokens

_WORD_BYTES = string.ascii_letters + string.digits + "_"
_OTHER_BYTES = "".join(chr(code) for code in range(256) if chr(code) not in _WORD_BYTES + "\n")
_SECONDS_FOR_A_CHARACTER = 1e-6
_SECONDS_FOR_A_MATCH = 5e-6
_SECONDS_TO_BEGIN = 0.02


class Pattern:
    def __init__(self, source: str, *, before_last_newline: bool = False) -> None:
        """With `before_last_newline`, `$` also matches before a line end that ends the text, as in Python."""
        self._tokens = list(tokens(source))
        self._regex = _compile("".join(token.text for token in self._tokens))
        if before_last_newline:
            self._tokens = [part for token in self._tokens for part in _as_pythons_end(token)]
            self._regex = _compile("".join(token.text for token in self._tokens))
        self._has_boundary = any(token.text in (r"\b", r"\B") for token in self._tokens)
        self._atoms = list(dict.fromkeys(token.alone for token in self._tokens if token.kind == "atom"))

    def spans(self, text: str) -> Iterator[Span]:
        """Every match. Once RE2 has taken as long as the automaton would, the automaton finds the rest."""
        if self._has_boundary and not text.isascii():
            found = self._spans_by_stand_ins(text)
        else:
            found = (match.span() for match in self._regex.finditer(text))
        allowance = _SECONDS_TO_BEGIN + _SECONDS_FOR_A_CHARACTER * len(text)
        previous = None
        resumed = time.thread_time()
        for span in found:
            allowance += _SECONDS_FOR_A_MATCH - (time.thread_time() - resumed)
            if span != previous:  # RE2 gives an empty match twice.
                yield span
            if allowance < 0 and self._automaton:
                yield from self._automaton.spans(text, max(span[1], span[0] + 1))
                return
            previous = span
            resumed = time.thread_time()

    @functools.cached_property
    def _automaton(self) -> Automaton | None:
        try:
            return Automaton(self._tokens, _matches)
        except RecursionError:  # Groups that are nested hundreds deep are left to RE2.
            return None

    @property
    def reads_to_end(self) -> bool:
        """It is anchored at an end, so more text can undo a match."""
        return any(token.text in ("$", r"\z") for token in self._tokens)

    @functools.cached_property
    def unfinished(self) -> "Pattern":
        """Matches the end of a text, from where a match of this pattern could be under way."""
        parts = (rf"(?:{token.text}|\z)" if token.kind in ("atom", "anchor") else token.text for token in self._tokens)
        return Pattern(rf"(?:{''.join(parts)})\z")

    def _spans_by_stand_ins(self, text: str) -> Iterator[Span]:
        r"""`\b` cannot be redefined, so the text is respelt in an alphabet for which RE2's `\b` is right.

        Characters that the pattern cannot tell apart share one byte: a letter's is an ASCII letter, and another
        character's is not. Each part of the pattern that matches one character then becomes a class of those bytes.
        """
        atoms = (WORD, *self._atoms)
        kinds = {each: tuple(_matches(atom, each) for atom in atoms) for each in set(text) - {"\n"}}
        free = {True: list(_WORD_BYTES), False: list(_OTHER_BYTES)}
        try:
            byte_of = {kind: free[kind[0]].pop() for kind in sorted(set(kinds.values()))}
        except IndexError:
            raise Abstain(r"The pattern names too many different letters to use \b on this text. Split it.") from None
        classes = {}
        for index, atom in enumerate(atoms):
            members = [byte for kind, byte in byte_of.items() if kind[index]] + ["\n"] * _matches(atom, "\n")
            listed = "".join(rf"\x{ord(byte):02x}" for byte in members)
            classes[atom] = f"(?-i:[{listed}])" if members else r"[^\x00-\xff]"
        parts = (classes[token.alone] if token.kind == "atom" else token.text for token in self._tokens)
        regex = _compile("".join(parts).encode())
        respelt = text.translate({ord(each): byte_of[kind] for each, kind in kinds.items()}).encode("latin-1")
        return (match.span() for match in regex.finditer(respelt))


def _as_pythons_end(token: Token) -> list[Token]:
    return list(tokens(r"(?:\n?\z)")) if token.text == "$" and "m" not in token.flags else [token]


@functools.lru_cache(maxsize=1 << 16)
def _matches(atom: str, character: str) -> bool:
    return _compile(atom).fullmatch(character) is not None


@functools.lru_cache(maxsize=1024)
def _compile(source: str | bytes) -> Any:
    options = re2.Options()
    options.log_errors = False
    options.never_capture = True
    options.max_mem = 64 << 20
    if isinstance(source, bytes):
        options.encoding = re2.Options.Encoding.LATIN1
    try:
        return re2.compile(source, options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error.args[0]
        raise invalid_pattern(cause) from None
