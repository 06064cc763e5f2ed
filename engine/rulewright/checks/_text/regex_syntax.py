"""A pattern as tokens that mean to RE2 what they mean to Python."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from rulewright._core.errors import RulewrightError
from rulewright._core.parameters import bad_parameter

# Each begins and ends with a class, so that a hyphen beside it in brackets makes no range.
_CLASSES = {
    r"\w": r"\pL\pM_\pN",
    r"\W": r"\p{Pd}\p{Ps}\p{Pe}\p{Pi}\p{Pf}\p{Po}\pS\pZ\pC",
    r"\d": r"\p{Nd}",
    r"\D": r"\P{Nd}",
    r"\s": r"\pZ\t-\r\x1c-\x1f\x{85}\pZ",
    r"\S": r"\pL\pM\pN\x00-\x08\x0e-\x1b\x7f\pP\pS\p{Cf}\p{Co}",
}
_ESCAPE = re.compile(r"\\(?:[pPxN]\{[^}]*\}|[pP].|x..|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|[0-7]{1,3}|.)", re.S)
_TOKEN = re.compile(
    r"(?P<comment>\(\?#[^)]*\))"
    r"|(?P<group>\((?:\?P?<\w+>|\?(?P<flags>[a-zA-Z-]*)[:)])?)"
    r"|(?P<repeat>[*+?]|\{(?!\})(?P<least>[0-9]*)(?P<comma>,?)(?P<most>[0-9]*)\})"
    r"|(?P<anchor>[$^]|\\[bBAzZ])"
    r"|(?P<structure>[)|])"
    rf"|\[\^?+\]?+(?:\[:\^?\w+:\]|{_ESCAPE.pattern}|[^\]])*+\]|{_ESCAPE.pattern}|.",
    re.S,
)
_QUOTED = re.compile(r"\\Q(.*?)(?:\\E|\Z)|\\.", re.S)
_BACK_REFERENCE = re.compile(r"\\[1-9][0-9]?")


class Token(NamedTuple):
    kind: str
    """`atom` (it matches one character), `anchor`, `repeat`, `group` (it opens one), `flags`, or `structure`."""
    text: str
    flags: str
    """The flags that are on here, such as "im"."""

    @property
    def alone(self) -> str:
        """A pattern for this token without the rest."""
        return f"(?{self.flags}){self.text}" if self.flags else self.text


def invalid_pattern(cause: str) -> RulewrightError:
    hint = "Patterns use RE2 syntax, which has no look-around and no back-references."
    return bad_parameter(f"The pattern is not valid: {cause}.", hint)


def tokens(source: str) -> Iterator[Token]:
    """What is not valid is left for RE2 to refuse."""
    flags = [""]
    for token in _TOKEN.finditer(_QUOTED.sub(_unquoted, source)):
        text = token[0]
        if token["group"]:
            is_setting = text.endswith(")")
            if not is_setting:
                flags.append(flags[-1])
            flags[-1] = _switched(flags[-1], token["flags"] or "")
            yield Token("flags" if is_setting else "group", text, flags[-1])
        elif token["structure"]:
            if text == ")" and len(flags) > 1:
                flags.pop()
            yield Token("structure", text, flags[-1])
        elif token["repeat"]:
            yield Token("repeat", _repeat(token), flags[-1])
        elif token["anchor"]:
            yield Token("anchor", text.replace("Z", "z"), flags[-1])
        elif not token["comment"]:
            yield Token("atom", _atom(text), flags[-1])


def _unquoted(part: re.Match[str]) -> str:
    if part[1] is None:
        return part[0]
    return "".join(rf"\x{{{ord(character):x}}}" for character in part[1])


def _switched(flags: str, change: str) -> str:
    on, _, off = change.partition("-")
    return "".join(sorted(set(flags + on) - set(off)))


def _repeat(token: re.Match[str]) -> str:
    """RE2 takes `{,20}` and `{02}` for plain text."""
    if not token[0].startswith("{"):
        return token[0]
    most = token["most"] and (token["most"].lstrip("0") or "0")
    return f"{{{token['least'].lstrip('0') or '0'}{token['comma']}{most}}}"


def _atom(text: str) -> str:
    if text in _CLASSES:
        return f"[^{_CLASSES[text.lower()]}]" if text[1].isupper() else f"[{_CLASSES[text]}]"
    if _BACK_REFERENCE.fullmatch(text):  # RE2 takes one of two digits for a character's code.
        raise invalid_pattern(f"{text} is a back-reference")
    if text == r"\C":
        raise invalid_pattern(r"\C matches a part of a character")
    return _ESCAPE.sub(_escape, text)


def _escape(escape: re.Match[str]) -> str:
    text = escape[0]
    if text == r"\b":  # In brackets it is a backspace.
        return r"\x08"
    if text[1] in "uU" and len(text) > 2:
        return rf"\x{{{text[2:]}}}"
    if text.startswith(r"\N{"):
        try:
            return rf"\x{{{ord(unicodedata.lookup(text[3:-1])):x}}}"
        except (KeyError, TypeError):
            raise invalid_pattern(f"no character is named {text[3:-1]}") from None
    if not text[1].isascii():
        return text[1]
    return _CLASSES.get(text, text)
