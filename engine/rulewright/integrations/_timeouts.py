"""Rules take a failed call to have done nothing, which nobody knows of one that was cut off."""

import re
from typing import Any

from rulewright._core.history import NOT_RUN
from rulewright.traces._fields import as_fields
from rulewright.traces._results import error_in
from rulewright.traces._snapshots import printable, snapshot

TIMED_OUT = "The call timed out. It may have had its effect, so check before you repeat it."
"""What the model is told of a call that goes on counting as running."""

_TIMEOUT = re.compile(r"time[d ]{0,2}out|deadline.?exceeded", re.I)
_DID_NOT_RUN = re.compile(re.escape(NOT_RUN).replace(re.escape("{name}"), r"\S+"))


def was_cut_off(value: Any, error: str | BaseException | None) -> bool:
    """Whether a call raised a timeout or returned one as its error. A denial may well speak of a timeout too."""
    if isinstance(error, BaseException):
        causes = [each for each in (error, error.__cause__, error.__context__) if each is not None]
        texts = [f"{type(each).__name__} {printable(each)}" for each in causes]
        return not isinstance(error, Exception) or any(map(_TIMEOUT.search, texts))
    if isinstance(value, str) and value == TIMED_OUT:
        return True
    stated = error or error_in(snapshot(as_fields(value))) or ""
    return bool(_TIMEOUT.search(stated)) and not _DID_NOT_RUN.match(stated)
