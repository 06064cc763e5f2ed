"""What to mask in a short message, such as a finding's. The detectors are loaded only on a suspicion."""

import re

from rulewright.checks.pii.names import INTRODUCTION, STEM, is_secret_name

__all__ = ["is_secret_name", "sensitive_spans"]

# A value that the detectors find has many digits, or a name before it, or one of these in it.
_SIGNS = re.compile(r"[@%&\\*`<]|[^ -~]|[A-Z0-9_-](?:[\w./-]{11}|---BEGIN)")
_WORDS = re.compile(f"{STEM.pattern}|{INTRODUCTION.pattern}")
_DIGITS = b"0123456789"
_FEWEST_DIGITS = 7


def sensitive_spans(text: str) -> list[tuple[int, int]]:
    """The start and end of every secret and every piece of formatted personal data, in order and without overlaps."""
    data = text.encode("ascii", "replace")
    digits = len(data) - len(data.translate(None, _DIGITS))
    if digits < _FEWEST_DIGITS and not _SIGNS.search(text) and not _WORDS.search(text.lower()):
        return []
    from rulewright.checks.pii.detection import all_spans

    return all_spans(text)
