r"""Regular expressions in linear time, with `\w`, `\d`, `\s` and `\b` for all scripts. RE2's own know only ASCII."""

import functools
import re
import string
from collections.abc import Iterator
from typing import Any

import re2

from rulewright.checks.reading import Span
from rulewright.core.finding import Abstain
from rulewright.core.parameters import bad_parameter

_CLASSES = {
    r"\w": r"\pL\pM\pN_",
    r"\W": r"\p{Pd}\p{Ps}\p{Pe}\p{Pi}\p{Pf}\p{Po}\pS\pZ\pC",
    r"\d": r"\p{Nd}",
    r"\D": r"\P{Nd}",
    r"\s": r"\t-\r\x{85}\pZ",
    r"\S": r"\pL\pM\pN\pP\pS\p{Cf}\p{Co}\x00-\x08\x0e-\x1f\x7f",
}
_ESCAPE = r"\\(?:[pPx]\{[^}]*\}|[pP].|x..|[0-7]{1,3}|.)"
_TOKEN = re.compile(
    rf"(?P<group>\((?:\?P?<\w+>|\?(?P<flags>[a-zA-Z-]*)[:)])?)|(?P<structure>[)|*+?^$]|\{{\d+,?\d*\}}|\\[bBAz])"
    rf"|\[\^?\]?(?:\[:\^?\w+:\]|{_ESCAPE}|[^\]])*\]|{_ESCAPE}|.",
    re.S,
)
_QUOTED = re.compile(r"\\Q(.*?)(?:\\E|\Z)|\\.", re.S)
_WORD_BYTES = string.ascii_letters + string.digits + "_"
_OTHER_BYTES = "".join(chr(code) for code in range(256) if chr(code) not in _WORD_BYTES + "\n")


class Pattern:
    def __init__(self, source: str) -> None:
        _compile(source)
        unquoted = _QUOTED.sub(lambda part: part[0] if part[1] is None else re2.escape(part[1]), source)
        self._tokens = list(_tokens(unquoted))
        self._regex = _compile("".join(token for token, _ in self._tokens))
        self._has_boundary = any(token in (r"\b", r"\B") for token, _ in self._tokens)
        self._atoms = list(dict.fromkeys(atom for _, atom in self._tokens if atom))

    def spans(self, text: str) -> Iterator[Span]:
        if self._has_boundary and not text.isascii():
            return self._spans_by_stand_ins(text)
        return (match.span() for match in self._regex.finditer(text))

    @property
    def reads_to_end(self) -> bool:
        """It is anchored at an end, so more text can undo a match."""
        return any(token in ("$", r"\z") for token, _ in self._tokens)

    @functools.cached_property
    def unfinished(self) -> "Pattern":
        """Matches the end of a text, from where a match of this pattern could be under way."""
        anchors = ("^", "$", r"\b", r"\B", r"\A")
        parts = (rf"(?:{token}|\z)" if atom or token in anchors else token for token, atom in self._tokens)
        return Pattern(rf"(?:{''.join(parts)})\z")

    def _spans_by_stand_ins(self, text: str) -> Iterator[Span]:
        r"""`\b` cannot be redefined, so the text is respelt in an alphabet for which RE2's `\b` is right.

        Characters that the pattern cannot tell apart share one byte: a letter's is an ASCII letter, and another
        character's is not. Each part of the pattern that matches one character then becomes a class of those bytes.
        """
        atoms = (r"[\pL\pM\pN_]", *self._atoms)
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
        regex = _compile("".join(classes[atom] if atom else token for token, atom in self._tokens).encode())
        respelt = text.translate({ord(each): byte_of[kind] for each, kind in kinds.items()}).encode("latin-1")
        return (match.span() for match in regex.finditer(respelt))


def _tokens(source: str) -> Iterator[tuple[str, str | None]]:
    """Each token, widened to Unicode; and, if it matches one character, a pattern for it alone with its flags."""
    flags = [""]
    for token in _TOKEN.finditer(source):
        text = token[0]
        if token["group"]:
            if not text.endswith(")"):
                flags.append(flags[-1])
            flags[-1] += f"(?{token['flags']})" if token["flags"] else ""
        elif text == ")":
            flags.pop()
        elif text in _CLASSES:
            text = f"[^{_CLASSES[text.lower()]}]" if text[1].isupper() else f"[{_CLASSES[text]}]"
        elif text.startswith("["):
            text = re.sub(r"\\.", lambda escape: _CLASSES.get(escape[0], escape[0]), text)
        yield text, None if token["group"] or token["structure"] else flags[-1] + text


@functools.lru_cache(maxsize=1 << 16)
def _matches(atom: str, character: str) -> bool:
    return _compile(atom).fullmatch(character) is not None


@functools.lru_cache(maxsize=1024)
def _compile(source: str | bytes) -> Any:
    options = re2.Options()
    options.log_errors, options.never_capture, options.max_mem = False, True, 64 << 20
    if isinstance(source, bytes):
        options.encoding = re2.Options.Encoding.LATIN1
    try:
        return re2.compile(source, options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error.args[0]
        hint = "Patterns use RE2 syntax, which has no look-around and no back-references."
        raise bad_parameter(f"The pattern is not valid: {cause}.", hint) from None
