"""Whether a value stands whole in a text or a field. Nothing is folded that could make two different values alike."""

import re
import string
from collections.abc import Hashable, Iterator
from decimal import Decimal
from typing import Any

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_MAILBOX = re.compile(r"[^\s@<>,;\"]++@[^\s@<>,;\"]++")
_NAMED_MAILBOX = re.compile(r"[^@<>]*+<([^<>\s]++)>")
_LINK = re.compile(
    r"(?:(?<![a-z0-9+.-])[a-z][a-z0-9+.-]{1,20}+://|\b(?:https?|mailto|javascript):(?=\S)|\bdata:(?=\w++/)"
    r"|(?<=[(\"'=<])//|(?<![\w@./-])(?:www\.|(?:[\w-]{1,63}+\.){1,8}(?:[a-z]{2,24}+(?=[/?]\w)"
    r"|(?:com|net|org|io|xyz|ru|cn)(?![\w@-]))))[^\s<>\"]*+",
    re.I,
)
_SITE = re.compile(r"[a-z][a-z0-9+.-]*+://[^/?#]*+", re.I)
# An account or a phone number, which people write in groups.
_GROUPED = re.compile(r"(?:\+|[A-Za-z]{2} ?(?=\d))?\d[0-9A-Za-z]*+(?:[ -][0-9A-Za-z]++)*+")
_GROUP = re.compile(r"(?=[A-Z]*\d)[0-9A-Z]{2,}+(?![a-z])")
_FEWEST_DIGITS = 8
_NUMBER = re.compile(r"(?<![\w.,:/@#-])-?(?:\d{1,3}(?:,\d{3})++|\d++)(?:\.\d++)?+(?![\w@]|[.,:/-]\w)")

_OPENING = "([{<\"'`*_“‘«$€£#"
_CLOSING = ".,;:!?)]}>\"'`*_”’»…"
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u3000-\u30ff\u3400-\u9fff\uac00-\ud7af\uff0c\uff1a\uff1b\uff01\uff1f]")
_POSSESSIVE = re.compile(r"['’]s\b")


def identity(value: Any) -> Hashable:
    """The same for two spellings of a value: a mailbox or a site in any case, an account with or without spaces."""
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return format(Decimal(str(value)).normalize(), "f")
    text = value.strip(" ")
    if _MAILBOX.fullmatch(text) and "/" not in text:
        return text.translate(_ASCII_LOWER)
    if site := _SITE.match(text):
        rest = text[site.end() :]
        return site[0].translate(_ASCII_LOWER) + ("" if rest == "/" else rest)
    if _is_account(text):
        return re.sub("[ -]", "", text).upper()
    return text


def recipients(value: Any) -> list[Any]:
    """Each address of a header such as `Kim <kim@example.com>, lee@example.com`. Any other value is itself."""
    if not isinstance(value, str) or "@" not in value:
        return [value]
    parts = [part.strip() for part in re.split("[,;]", value) if part.strip()]
    addresses = [named[1] if (named := _NAMED_MAILBOX.fullmatch(part)) else part for part in parts]
    return addresses if all(map(_MAILBOX.fullmatch, addresses)) else [value]


def mailboxes(text: str) -> Iterator[str]:
    return (word.lstrip(_OPENING).rstrip(_CLOSING) for word in re.split(r"[\s<>,;\"]+", text) if "@" in word[1:-1])


def links(text: str) -> Iterator[str]:
    for link in _LINK.finditer(text):
        # In `[https://a.example](https://b.example)` the reader sees one and follows the other.
        yield from (part.rstrip(_CLOSING) for part in link[0].split("](") if part)


def is_quoted(value: Any, text: str) -> bool:
    """Whether `text` gives this value, and not a longer one that merely holds it."""
    wanted = identity(value)
    if not isinstance(value, str | bool):
        return any(identity(Decimal(each.replace(",", ""))) == wanted for each in _NUMBER.findall(text))
    spelling = str(wanted)
    if _MAILBOX.fullmatch(spelling) and "/" not in spelling:
        return _stands_whole(spelling, text.translate(_ASCII_LOWER))
    if _SITE.match(spelling):
        bare = spelling.removeprefix("https://")
        return any(identity(link) == wanted or link == bare for link in links(text))
    if _is_account(spelling):
        pattern = "[ -]?".join(map(re.escape, spelling))
        return any(_is_whole(text, *found.span()) for found in re.finditer(pattern, text, re.I | re.A))
    return bool(spelling) and _stands_whole(spelling, text)


def _is_account(value: str) -> bool:
    is_short = len(value) <= 64
    return is_short and bool(_GROUPED.fullmatch(value)) and sum(map(str.isdigit, value)) >= _FEWEST_DIGITS


def _stands_whole(value: str, text: str) -> bool:
    start = text.find(value)
    while start >= 0:
        if _is_whole(text, start, start + len(value)):
            return True
        start = text.find(value, start + 1)
    return False


def _is_whole(text: str, start: int, end: int) -> bool:
    before = text[max(start - 40, 0) : start]
    after = text[end : end + 40]
    value = text[start:end]
    return _ends_a_word(before, value) and _starts_a_word(after, value)


def _ends_a_word(before: str, value: str) -> bool:
    rest = before.rstrip(_OPENING)
    if not rest or (_UNSPACED.match(rest[-1]) and value[0].isascii()):
        return True
    if rest[-1] in ",;:=":
        return not (rest[-2:-1].isdigit() and value[0].isdigit())
    if not rest[-1].isspace():
        return before[-1] in "(<[" and rest[-1] not in "@."
    neighbour = before[:-1].rpartition(" ")[2]
    return not (before[-1] == " " and _GROUP.fullmatch(neighbour) and _GROUP.match(value))


def _starts_a_word(after: str, value: str) -> bool:
    rest = after.lstrip(_CLOSING)
    if not rest or _POSSESSIVE.match(after) or (_UNSPACED.match(rest) and value[-1].isascii()):
        return True
    if not rest[0].isspace():
        return after[0] in ",;" and not (rest[0].isdigit() and value[-1].isdigit())
    last_group = value.rpartition(" ")[2]
    return not (after[0] == " " and _GROUP.match(after, 1) and _GROUP.fullmatch(last_group))
