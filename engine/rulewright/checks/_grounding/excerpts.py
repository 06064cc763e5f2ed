"""What a finding may repeat of a text."""

import re

from rulewright.checks._pii.addresses import emails
from rulewright.checks._pii.secrets import secrets

_LONG_NUMBER = re.compile(r"(?!\d{4}-\d\d-\d\d)(?<![\d-])\d(?:[ ().-]{0,2}\d){8}|\b\d{3}[-.]\d{4}\b")


def is_private(text: str) -> bool:
    """True if a finding must not repeat it: it may hold an email address, a phone, card or account number, or a key."""
    return bool(_LONG_NUMBER.search(text) or any(emails(text)) or (len(text) > 15 and any(secrets(text))))


def quoted(text: str, most: int = 160) -> str:
    """`text` as a finding may show it."""
    if is_private(text):
        return "(not shown: personal data)"
    line = " ".join(text.split())
    return f'"{line}"' if len(line) <= most else f'"{line[:most]}..."'
