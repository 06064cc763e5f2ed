"""What to mask in a short message, such as a finding's. The detectors are loaded only on a suspicion."""

import re

from rulewright.checks._pii.names import INTRODUCTION, STEM, is_secret_name

__all__ = ["is_secret_name", "sensitive_spans"]

# A value that the detectors find has many digits, or a name before it, or one of these in it.
_SIGNS = re.compile(r"[@%&\\*`<]|[^ -~]|[A-Z0-9_-](?:[\w./-]{11}|---BEGIN)")
_WORDS = re.compile(f"{STEM.pattern}|{INTRODUCTION.pattern}")
_DIGITS = b"0123456789"
_FEWEST_DIGITS = 7
_LONGEST_MESSAGE = 300  # In a longer text, looking for signs takes as long as the detectors do.


def sensitive_spans(text: str) -> list[tuple[int, int]]:
    """The start and end of every secret and every piece of formatted personal data, in order and without overlaps."""
    if len(text) <= _LONGEST_MESSAGE and not _is_suspect(text):
        return []
    from rulewright.checks._pii.detection import all_spans

    return all_spans(text)


def _is_suspect(text: str) -> bool:
    data = text.encode("ascii", "replace")
    digits = len(data) - len(data.translate(None, _DIGITS))
    return digits >= _FEWEST_DIGITS or bool(_SIGNS.search(text) or _WORDS.search(text.lower()))
