"""Where personal data or a link could still begin. The last word always could."""

import re
from collections.abc import Callable

from rulewright.checks._reading import Reading
from rulewright.checks._watching.windows import PLAIN_MARKS, UNSPACED, ReadingWindow

_TO_LAST_SPACE = re.compile(r".*[ \t\r\n]", re.S)
_TO_LAST_UNSPACED = re.compile(rf".*[{UNSPACED}]", re.S)
_IN_ADDRESS = re.compile(r"@|[a-z]:|[/\\]{2}|www", re.I)
_LONGEST_UNSPACED_MAILBOX = 16

_IMPERSONAL = re.compile(rf"([a-zA-Z \n{PLAIN_MARKS}]*[ \n](?<![A-Z]{{2}} )|)[a-zA-Z{PLAIN_MARKS}]*+")
_DIGIT = re.compile(r"\d")
_BETWEEN_DIGITS = r"[\s()./-]{0,3}+"
_NUMBER = re.compile(rf"[+(]{{0,2}}\d(?P<long>(?:{_BETWEEN_DIGITS}\d){{6}})?(?:{_BETWEEN_DIGITS}\d)*+")
_MAY_GO_ON = re.compile(rf"{_BETWEEN_DIGITS}\Z")
# What follows a number can make it a phone number: "... is my work mobile".
_MAY_BE_EXPLAINED = re.compile(r"(?:\s*+(?:(?<=\s)\w++|[a-z]++|\S)){0,5}+\s*+\Z", re.I)
_COUNTRY = re.compile(r"[A-Z]{2} ")
_CHECK_DIGITS = re.compile(r"\d(?:(?<=[A-Za-z]{2}\d)|(?<=[A-Z]{2} \d))\d")
_OPEN_IBAN = re.compile(r"(?:[A-Za-z]{2}|[A-Z]{2} )\d\d(?:[\s.-]{0,2}[A-Za-z0-9]){0,30}+[\s.-]{0,2}\Z")
_OPEN_MAILBOX = re.compile(r'"[^"\n]{0,62}\Z')
_LONGEST_OPENING = 100
_MAY_BE_IP = re.compile(r"\d\.\d+\.\d|:\w*:")

_MAY_BE_LINK = re.compile(r"[.。:/\\]\S")


class WordWindow(ReadingWindow):
    context = 104


class LinkWindow(WordWindow):
    def pending(self, text: str) -> tuple[int, bool]:
        at = last_word(text)
        # The word after a name can show that it is code, as in "rect.top = 0".
        previous = last_word(text[: max(at - 1, 0)])
        if _MAY_BE_LINK.search(text, previous, at):
            at = previous
        return at, _MAY_BE_LINK.search(text) is not None


class PiiWindow(WordWindow):
    reads_differently = re.compile(rf"{ReadingWindow.reads_differently.pattern}|[%+]")

    def __init__(self, read: Callable[[str], Reading], *, ip: bool) -> None:
        super().__init__(read, _IMPERSONAL)
        self._ip = ip

    def pending(self, text: str) -> tuple[int, bool]:
        at = end = last_word(text)
        if end <= 1:
            return 0, False
        if not text[end - 1].isspace():
            at = max(end - _LONGEST_UNSPACED_MAILBOX, 0)
        if '"' in text and (mailbox := _OPEN_MAILBOX.search(text, max(end - _LONGEST_OPENING, 0), end)):
            at = min(at, mailbox.start())
        if _COUNTRY.fullmatch(text, max(end - 3, 0), end):
            at = min(at, end - 3)
        suspect = "@" in text or (self._ip and _MAY_BE_IP.search(text) is not None)
        if not _DIGIT.search(text, 0, end):
            return at, suspect
        if _CHECK_DIGITS.search(text):
            suspect = True
            iban = _OPEN_IBAN.search(text, max(end - _LONGEST_OPENING, 0), end)
            at = min(at, iban.start()) if iban else at
        for number in _NUMBER.finditer(text, 0, end):
            if number.end() > at or _is_open(text, number, end):
                return min(at, number.start()), suspect
            suspect = suspect or number["long"] is not None
        return at, suspect


def last_word(text: str) -> int:
    """Where it begins. Outside an address, each letter of a script without spaces ends a word."""
    spaced = _TO_LAST_SPACE.match(text)
    start = spaced.end() if spaced else 0
    if text.isascii() or _IN_ADDRESS.search(text, start):
        return start
    unspaced = _TO_LAST_UNSPACED.match(text, start)
    return unspaced.end() if unspaced else start


def _is_open(text: str, number: re.Match[str], end: int) -> bool:
    """The number may go on, or is waiting for the words after it."""
    return (_MAY_BE_EXPLAINED if number["long"] else _MAY_GO_ON).match(text, number.end(), end) is not None
