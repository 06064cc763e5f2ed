"""Stretches of digits that could be personal. Only a text that has one needs the slower detectors."""

from rulewright._core.regexes import lazy_regex
from rulewright.checks._reading import Span

_DIGITS_AS_ZERO = bytes.maketrans(b"123456789\t\r\n", b"000000000   ")
_RUN = lazy_regex(rb"0(?:[ ()./-]{0,3}+0){6,}+")
DATE = r"(?:(?:19|20)\d\d[-./][01]?\d[-./][0-3]?\d|[0-3]?\d[-./][0-3]?\d[-./](?:19|20)\d\d)"
_ONLY_A_DATE = lazy_regex(rf"{DATE}(?: \d\d?)?")


def digit_runs(text: str) -> list[Span]:
    """Stretches with at least seven digits, other than a date. Most replies have none, which ends the search."""
    shape = text.encode("ascii", "replace").translate(_DIGITS_AS_ZERO)
    return [run.span() for run in _RUN.finditer(shape) if not _ONLY_A_DATE.fullmatch(text, *run.span())]
