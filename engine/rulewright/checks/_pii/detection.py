"""Running the detectors over a text."""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import Literal

from rulewright._core.regexes import lazy_regex
from rulewright.checks._pii import addresses
from rulewright.checks._pii.runs import digit_runs
from rulewright.checks._reading import EMPHASIS, CharacterMap, Reading, Span, plain_form

PiiType = Literal["email", "phone", "card", "iban", "ssn", "ip", "name", "address"]
Hit = tuple[str, Span]

USUAL: tuple[PiiType, ...] = ("email", "phone", "card", "iban", "ssn")
DEFAULT_MODEL = "openai/privacy-filter"
LABELS = {
    "name": ("private_person", "per", "person", "name"),
    "address": ("private_address", "street_address", "address"),
}
"""What models call each type."""

_IN_TEXT = {"email": addresses.emails, "iban": addresses.ibans, "ip": addresses.ip_addresses}
# A long dash divides a sentence: "call us—415 555 0132" is no hyphenated code.
CHARACTERS = CharacterMap(lambda character: " " if character in "—―" else plain_form(character))
# Around a secret, asterisks and backticks are its quotes, its mask or its own characters.
_EMPHASIS_INSIDE_WORDS = lazy_regex(
    r"(?<=[A-Za-z0-9_-])(?:\*\*?|`|~~)(?=[A-Za-z0-9_-])|[\x00-\x08\x0e-\x1b\x7f]+|</?(?i:[bisu]|em|strong|mark|code|span)>"
)
# One character in UTF-8. A URL inside another's query is encoded twice.
_PERCENT_ENCODED = lazy_regex(
    r"%(?:25){0,2}(?:[2-7][0-9a-f]|0[9ad]|[c-f][0-9a-f](?:%(?:25){0,2}[89ab][0-9a-f]){1,3})", re.I
)
_QUERY_VALUE = lazy_regex(r"[?&][\w-]++=[\w%+()-]++")
_PLUS_IN_NUMBER = lazy_regex(r"(?<=[\d)])\+(?=[\d(%])")


def read(text: str) -> Reading:
    """The text in which personal data is looked for: as a reader sees it, and with its URLs decoded."""
    reading = Reading(text, CHARACTERS, EMPHASIS)
    if "+" in reading.text and "=" in reading.text:
        reading.text = _QUERY_VALUE.sub(_with_spaces, reading.text)
    if "%" in reading.text:
        reading.replace(_PERCENT_ENCODED, _decoded)
    return reading


def read_for_secrets(text: str) -> Reading:
    return Reading(text, CHARACTERS, _EMPHASIS_INSIDE_WORDS)


def _with_spaces(query: re.Match[str]) -> str:
    return _PLUS_IN_NUMBER.sub(" ", query[0])


def _decoded(encoded: re.Match[str]) -> str:
    codes = "".join(part[-2:] for part in encoded[0].split("%"))
    return CHARACTERS.apply(bytes.fromhex(codes).decode(errors="replace"))


def personal_data(text: str, types: Collection[str]) -> list[Hit]:
    hits = [(label, span) for label, find in _IN_TEXT.items() if label in types for span in find(text)]
    if runs := digit_runs(text):
        from rulewright.checks._pii.numbers import DETECTORS

        wanted = [(label, find) for label, find in DETECTORS.items() if label in types]
        hits += [(label, span) for run in runs for label, find in wanted for span in find(text, run)]
    return hits


def outermost(hits: Iterable[Hit]) -> Iterator[Hit]:
    """Drop a hit inside another, such as digits of an IBAN that could be a card. Of equals, the first counts."""
    reached = 0
    for label, (start, end) in sorted(hits, key=lambda hit: (hit[1][0], -hit[1][1])):
        if end > reached:
            reached = end
            yield label, (start, end)


def all_spans(text: str) -> list[Span]:
    """Where the secrets and the usual kinds of personal data are. Spans that overlap are joined."""
    from rulewright.checks._pii.secrets import secrets

    text = text if text.isascii() else text.encode(errors="replace").decode()
    plain = read(text)
    found = [plain.original(*span) for _, span in personal_data(plain.text, USUAL)]
    literal = read_for_secrets(text)
    found += [literal.original(*span) for _, span in secrets(literal.text)]
    spans: list[Span] = []
    for start, end in sorted(found):
        if spans and start < spans[-1][1]:
            spans[-1] = (spans[-1][0], max(end, spans[-1][1]))
        else:
            spans.append((start, end))
    return spans
