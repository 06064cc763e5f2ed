"""Rules take a failed call to have done nothing, which nobody knows of one whose answer was lost."""

import re
from collections.abc import Iterator
from typing import Any

from rulewright._core.history import NOT_RUN
from rulewright.traces._fields import as_fields
from rulewright.traces._results import error_in
from rulewright.traces._snapshots import printable, snapshot

ANSWER_LOST = "The call timed out or lost its connection. It may have had its effect, so check before you repeat it."
"""What the model is told of a call that goes on counting as running."""

# HTTP clients share no base class, so their names have to tell.
_KIND = r"Timed?[oO]ut|Connection|Disconnect|DeadlineExceeded|ReadError|RemoteProtocolError"
_WORDS = (
    r"(?i)time[d ]{0,2}out|deadline.?exceeded|econnreset|socket hang up|disconnected"
    r"|connection ?(?:was )?(?:reset|closed|lost|aborted)|lost (?:the |its )?connection"
)


def answer_was_lost(value: Any, error: str | BaseException | None) -> bool:
    """Whether a call raised a timeout or a broken connection, or returned one as its error."""
    if isinstance(error, BaseException):
        return not isinstance(error, Exception) or any(map(_is_loss, _with_causes(error)))
    if isinstance(value, str) and value == ANSWER_LOST:
        return True
    stated = error or error_in(snapshot(as_fields(value)))
    if not stated or not re.search(_WORDS, stated):
        return False
    # A denial may well speak of a timeout too.
    return not re.match(re.escape(NOT_RUN).replace(re.escape("{name}"), r"\S+"), stated)


def _with_causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def _is_loss(error: BaseException) -> bool:
    message = printable(error)
    if re.search(_WORDS, message):
        return True
    was_refused = isinstance(error, ConnectionRefusedError) or "refused" in message.lower()
    return not was_refused and any(re.search(_KIND, kind.__name__) for kind in type(error).__mro__)
