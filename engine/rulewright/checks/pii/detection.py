"""Running the detectors over a text."""

from collections.abc import Collection, Iterable, Iterator
from typing import Literal

from rulewright.checks.pii import addresses
from rulewright.checks.pii.runs import digit_runs
from rulewright.checks.pii.secrets import secrets
from rulewright.checks.reading import EMPHASIS, CharacterMap, Reading, Span, plain_form

PiiType = Literal["email", "phone", "card", "iban", "ssn", "ip"]
Hit = tuple[str, Span]

USUAL: tuple[PiiType, ...] = ("email", "phone", "card", "iban", "ssn")
_IN_TEXT = {"email": addresses.emails, "iban": addresses.ibans, "ip": addresses.ip_addresses}
# A long dash divides a sentence: "call us—415 555 0132" is no hyphenated code.
CHARACTERS = CharacterMap(lambda character: " " if character in "—―" else plain_form(character))


def read(text: str) -> Reading:
    return Reading(text, CHARACTERS, EMPHASIS)


def personal_data(text: str, types: Collection[str]) -> list[Hit]:
    hits = [(label, span) for label, find in _IN_TEXT.items() if label in types for span in find(text)]
    if runs := digit_runs(text):
        from rulewright.checks.pii.numbers import DETECTORS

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
    reading = read(text.encode(errors="replace").decode())
    hits = [*secrets(reading.text), *personal_data(reading.text, USUAL)]
    spans: list[Span] = []
    for start, end in sorted(reading.original(*span) for _, span in hits):
        if spans and start < spans[-1][1]:
            spans[-1] = (spans[-1][0], max(end, spans[-1][1]))
        else:
            spans.append((start, end))
    return spans
