"""The checks that keep personal data and secrets out of a text."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Annotated

from rulewright._core.check import Check
from rulewright._core.dataclass import dataclass
from rulewright._core.errors import import_extra
from rulewright._core.finding import Finding
from rulewright._core.parameters import Text, bad_parameter, doc
from rulewright._core.subject import Subject
from rulewright._core.watch import Watch
from rulewright.checks._pii.detection import (
    CHARACTERS,
    DEFAULT_MODEL,
    LABELS,
    USUAL,
    PiiType,
    outermost,
    personal_data,
    read,
    read_for_secrets,
)
from rulewright.checks._reading import Reading, Span

_NAMES = {
    "email": "an email address",
    "iban": "an IBAN",
    "ip": "an IP address",
    "card": "a payment card number",
    "ssn": "a social security number",
    "phone": "a phone number",
    "name": "a person's name",
    "address": "a street address",
    "private_key": "a private key",
    "api_key": "an API key or token",
    "password": "a password",
}


def _plain(subject: Subject) -> Reading:
    return read(subject.text)


def _findings(reading: Reading, hits: Iterable[tuple[str, Span]]) -> Iterator[Finding]:
    for label, span in hits:
        message = f"The text contains {_NAMES[label]}."
        place = reading.original(*span)
        yield Finding(message, "Leave it out.", label=label, span=place, sensitive=True, opinion=label in LABELS)


@dataclass(frozen=True, kw_only=True)
class PiiFree(Check):
    """Forbid email addresses, phone numbers, cards, IBANs and US social security numbers."""

    kind = "text.pii_free"
    types: Annotated[tuple[PiiType, ...], doc("What to look for. Names and addresses need the `ner` extra.")] = USUAL
    allow: Annotated[tuple[Text, ...], doc('Values that may appear, or "@example.com" for a whole domain.')] = ()
    model: Annotated[Text, doc("What finds names and addresses: a model on the Hugging Face hub, or a folder.")] = (
        DEFAULT_MODEL
    )

    @property
    def forbids(self) -> bool:
        return True

    def watch(self) -> Watch:
        from rulewright.checks._watching.words import PiiWindow

        if self._free_text_types:
            return "hold"  # The model weighs the words on both sides.
        return PiiWindow(read, ip="ip" in self.types)

    def validate(self) -> None:
        if not self.types:
            raise bad_parameter("The list of types is empty, so the rule would check nothing.")
        if self._free_text_types:
            import_extra("transformers", "ner")
            import_extra("torch", "ner")

    @cached_property
    def _free_text_types(self) -> list[str]:
        return [kind for kind in LABELS if kind in self.types]

    @cached_property
    def _allowed(self) -> frozenset[str]:
        return frozenset(_comparable(CHARACTERS.apply(value)) for value in self.allow)

    def run(self, subject: Subject) -> Iterator[Finding]:
        reading = subject.view(_plain)
        text = reading.text
        hits = personal_data(text, self.types)
        if self._free_text_types:
            from rulewright.checks._pii.entities import load_recogniser

            hits += load_recogniser(self.model).find(text, self._free_text_types)
        if subject.extractions and any(label == "card" for label, _ in hits):
            hits = _without_ids(hits, reading, subject)
        if hits:
            yield from _findings(reading, (hit for hit in outermost(hits) if not self._allows(text[slice(*hit[1])])))

    def _allows(self, value: str) -> bool:
        form = _comparable(value)
        if form in self._allowed or ("@" in form and form[form.rindex("@") :] in self._allowed):
            return True
        # The same phone number, with or without its country code.
        return form.isdigit() and any(_same_phone(form, other) for other in self._allowed if other.isdigit())


def _without_ids(hits: list[tuple[str, Span]], reading: Reading, subject: Subject) -> list[tuple[str, Span]]:
    from rulewright.checks._pii.id_columns import IdColumns

    file = next((each for each in subject.extractions if each.text is subject.text), None)
    if file is None:
        return hits
    columns = IdColumns(file)
    return [(label, span) for label, span in hits if label != "card" or not columns.hold(reading.original(*span))]


def _comparable(value: str) -> str:
    value = value.strip().lower()
    is_address = "@" in value or ":" in value or value.count(".") == 3
    return value if is_address else "".join(filter(str.isalnum, value.replace("(0)", "")))


def _same_phone(one: str, other: str) -> bool:
    short, long = sorted((one.lstrip("0"), other.lstrip("0")), key=len)
    return 9 <= len(short) <= 11 and len(long) - len(short) <= 3 and long.endswith(short)


@dataclass(frozen=True, kw_only=True)
class SecretFree(Check):
    """Forbid API keys, tokens, passwords and private keys."""

    kind = "text.secret_free"
    allow: Annotated[tuple[Text, ...], doc("Exact values that may appear, such as a documented sample key.")] = ()

    @property
    def forbids(self) -> bool:
        return True

    def watch(self) -> Watch:
        from rulewright.checks._watching.secrets import SecretWindow

        return SecretWindow(read_for_secrets)

    def run(self, subject: Subject) -> Iterator[Finding]:
        from rulewright.checks._pii.secrets import secrets

        reading = read_for_secrets(subject.text)
        hits = outermost(secrets(reading.text))
        return _findings(reading, (hit for hit in hits if reading.text[slice(*hit[1])].rstrip(".") not in self.allow))
