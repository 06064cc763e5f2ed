"""What to mask in a short message, such as a finding's. The detectors are loaded only on a suspicion."""

import re

from rulewright.checks.pii.names import is_secret_name

__all__ = ["is_secret_name", "sensitive_spans"]

# Every value that a detector finds has one of these in it or before it, or has many digits.
_SIGNS = re.compile(r"[@%&\\=*`~<]|://|[^\s]{16}|pass|pwd|secret|token|key|identified|[^ -~]")
_DIGITS = b"0123456789"
_FEWEST_DIGITS = 7


def sensitive_spans(text: str) -> list[tuple[int, int]]:
    """The start and end of every secret and every piece of formatted personal data, in order and without overlaps."""
    data = text.encode("ascii", "replace")
    digits = len(data) - len(data.translate(None, _DIGITS))
    if digits < _FEWEST_DIGITS and not _SIGNS.search(text.lower()):
        return []
    from rulewright.checks.pii.detection import all_spans

    return all_spans(text)
