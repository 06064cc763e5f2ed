"""API keys, tokens, passwords in URLs and private keys."""

import functools
import itertools
from collections.abc import Iterator
from typing import Any

from rulewright.checks.reading import Span

_PREFIXED = (
    r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b",
    r"(?:gh[pousr]_|github_pat_|glpat-|npm_|hf_|gsk_|r8_|dop_v1_|shp(?:at|ss|ca)_|pypi-|xai-|pplx-|whsec_)[\w-]{20,}",
    r"[sr]k_(?:live|test)_\w{16,}",
    r"sk-[\w-]{20,}",
    r"(?:xox[abeprs]|xapp)-[\w-]{10,}",
    r"AIza[\w-]{35}",
    r"(?:ya29\.|GOCSPX-)[\w-]{20,}",
    r"SG\.[\w-]{16,}\.[\w-]{16,}",
    r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}",
    r"hooks\.slack\.com/services/[\w/]{20,}",
)
_NAMED = r"(?i:(?:api|access|secret|private|account)[ _-]?key|secret|token|passw(?:or)?d)"
# One group in each: the secret itself.
_PATTERNS = (
    ("private_key", r"(-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?s:.*?)(?:-----END [A-Z ]*-----|\z))"),
    ("api_key", rf"(?:^|[^A-Za-z0-9-])({'|'.join(_PREFIXED)})"),
    ("api_key", r"\b(?:Bearer|Basic) ([\w.~+/-]{20,}=*)"),
    ("api_key", rf"{_NAMED}[\"']?(?: ?[:=]| is:?) *[\"']?([\w+/.!@#%&-]{{12,}}=*)"),
    ("password", r"://[^\s:/@]*:([^\s/@<{$]{3,})@\w"),
)
_PLACEHOLDERS = ("xxxx", "your", "redacted", "placeholder", "changeme", "password")


@functools.cache
def _compiled() -> list[tuple[str, Any]]:
    import re2

    return [(label, re2.compile(pattern)) for label, pattern in _PATTERNS]


def secrets(text: str) -> Iterator[tuple[str, Span]]:
    for label, pattern in _compiled():
        for match in pattern.finditer(text):
            if _is_real(label, match[1]):
                yield label, match.span(1)


def _is_real(label: str, value: str) -> bool:
    if label == "private_key":
        return True
    if any(word in value.lower() for word in _PLACEHOLDERS) and sum(map(str.isdigit, value)) < 3:
        return False
    if label == "password" or value.startswith(("AKIA", "ASIA", "gh", "AIza", "sk_", "xox")):
        return True
    # Words joined by dashes, and names in code, have no digits and few changes of case.
    case_changes = sum(one.islower() and other.isupper() for one, other in itertools.pairwise(value))
    return any(map(str.isdigit, value)) or case_changes * 5 > len(value)
