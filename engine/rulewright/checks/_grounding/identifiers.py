"""Reading links, email addresses, phone numbers and codes."""

import re
from collections.abc import Iterator

from rulewright.checks._numbers.mentions import Mention
from rulewright.checks._numbers.units import unit_named
from rulewright.checks._pii.addresses import emails

_URL = re.compile(
    r"(?<![\w@./-])(?:(?:https?://|www\.)[^\s<>\"\x00]++"
    r"|(?:[a-z0-9-]{1,63}+\.){1,8}(?:com|net|org|io|co|info|biz|dev|app|ai|gov|edu|uk|de|fr|eu|shop|example)\b"
    r"(?:/[^\s<>\"\x00]*+)?)",
    re.I,
)
_MAY_HOLD_URL = re.compile(r"\w\.[A-Za-z]{2}|://")
_URL_PARTS = re.compile(r"(?:https?://)?(?:www\.)?([^/?#]*)([^#]*)", re.I)
_DIGIT_GROUPS = re.compile(
    r"(?<![\w.,$€£-])(?:\+\d{1,3}(?:[ .-]?\(?\d{1,4}\)?){2,6}|\(\d{2,5}\) ?\d{3,4}[ .-]?\d{3,4}"
    r"|(?:1[ .-])?\d{3}[ .-]\d{3}[ .-]\d{4}|\d{3}-\d\d-\d{4}|\d{3}-\d{3}[1-9]|\d{4}(?:[ -]\d{4}){2,3}"
    r"|0\d{1,4}(?:[ -]\d{2,8}){1,4}|\d{9,40})(?![\w-]|[.,]\d)"
)
_CODE = re.compile(
    r"(?<![\w.,$€£-])(?=[A-Za-z_-]*+\d)(?:24/7|[A-Za-z0-9]++(?:(?:[_-]|(?<=\d)\.(?=\d))[A-Za-z0-9]++)*+)"
)
_MEASURE = re.compile(
    r"(?:[a-z]+-|USD|EUR|GBP|CHF|x)?\d+(?:\.\d+|(?:\.\d{3})+)?(?P<unit>[A-Za-z]*)"
    r"(?:-(?:to-)?\d+(?:\.\d+)?[A-Za-z]*)?(?:-[A-Za-z]{2,})*"
)
_NUMBER_ENDINGS = frozenset(["", "st", "nd", "rd", "th", "k", "K", "m", "M", "MM", "B", "bn", "mn", "x", "s"])
_NOT_DIGITS = re.compile(r"\D")


def addresses(text: str) -> Iterator[Mention]:
    if "@" in text:
        for start, end in emails(text):
            yield Mention("id", start, end, text[start:end].lower())


def urls(text: str) -> Iterator[Mention]:
    """A mention's value has no scheme, `www.`, fragment or closing slash."""
    for match in _URL.finditer(text) if _MAY_HOLD_URL.search(text) else ():
        written = match[0].partition("](")[0].rstrip(".,;:!?')]}")
        if parts := _URL_PARTS.match(written):
            yield Mention("url", match.start(), match.start() + len(written), parts[1].lower() + parts[2].rstrip("/"))
        if "](" in match[0]:  # A Markdown link that shows one address and leads to another.
            offset = match.start() + match[0].index("](") + 2
            for target in urls(text[offset : match.end()].replace("](", "  ")):
                yield Mention("url", offset + target.start, offset + target.end, target.value)


def digit_groups(text: str) -> Iterator[Mention]:
    """Phone, card and account numbers. A mention's value is the digits alone."""
    for match in _DIGIT_GROUPS.finditer(text):
        if len(digits := _NOT_DIGITS.sub("", match[0])) >= 7:
            yield Mention("id", match.start(), match.end(), digits)


def codes(text: str) -> Iterator[Mention]:
    """ORD-1042, B12 and 2.4.1, but not 5GB, 3rd or 30-day."""
    for match in _CODE.finditer(text):
        measure = _MEASURE.fullmatch(match[0])
        unit = measure["unit"] if measure else ""
        seat = (
            len(unit) == 1 and unit in "BGHL" and text[match.start() - 5 : match.start()].lower() in ("seat ", "gate ")
        )
        if not measure or seat or not (unit in _NUMBER_ENDINGS or unit_named(unit)):
            yield Mention("id", match.start(), match.end(), match[0].lower())
