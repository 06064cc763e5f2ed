"""Rules take a failed call to have done nothing, which nobody knows of one whose answer was lost."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from rulewright._core.history import NOT_RUN, History, was_denied
from rulewright._core.trace import Step
from rulewright.traces._fields import as_fields
from rulewright.traces._results import error_in
from rulewright.traces._snapshots import printable

ANSWER_LOST = "The call timed out or lost its connection. It may have had its effect, so check before you repeat it."
"""What the model is told of a call that goes on counting as running."""

# HTTP clients share no base class, so the name of the exception, with which an error's text begins, has to tell.
_KIND = r"Timed?[oO]ut|Connection|Disconnect|DeadlineExceeded|ReadError|RemoteProtocolError"
_NAMES_A_LOSS = rf"(?:[\w.]*?(?:{_KIND})\w*|CancelledError|KeyboardInterrupt|SystemExit)(?::|$)"
_WORDS = (
    r"(?i)time[d ]{0,2}out|deadline.?exceeded|econnreset|socket hang up|disconnected"
    r"|connection ?(?:was )?(?:reset|closed|lost|aborted)|lost (?:the |its )?connection"
)


class HistoryOfCalls(History):
    """What a call is decided on. It reads only the steps, so that a session, a `history` and a log agree."""

    def lost_answer_of(self, step: Step) -> bool:
        known = self.memo(_steps_read)
        kept = known.get(id(step))
        if kept is None or kept.result is not step.result or kept.error is not step.error:
            was_lost = not was_denied(step) and answer_was_lost(step.result, step.error)
            kept = known[id(step)] = _StepRead(step, step.result, step.error, was_lost)
        return kept.was_lost


class _StepRead(NamedTuple):
    step: Step
    """Held, so that no other step gets its `id`."""
    result: Any
    error: str | None
    was_lost: bool


def _steps_read(history: History) -> dict[int, _StepRead]:
    return {}


def recorded_error(error: BaseException) -> str:
    """An exception as a step holds it. A log keeps only this text, so it says if the answer was lost."""
    text = f"{type(error).__name__}: {printable(error)}".removesuffix(": ")
    return f"{text} ({ANSWER_LOST})" if answer_was_lost(None, error) and not answer_was_lost(None, text) else text


def answer_was_lost(value: Any, error: str | BaseException | None) -> bool:
    """Whether a call raised a timeout or a broken connection, or returned one as its error."""
    if isinstance(error, BaseException):
        return not isinstance(error, Exception) or any(map(_is_loss, _with_causes(error)))
    if isinstance(value, str) and value == ANSWER_LOST:
        return True
    stated = error or error_in(as_fields(value))
    if not stated:
        return False
    if not re.search(_WORDS, stated):
        return bool(re.match(_NAMES_A_LOSS, stated)) and "refused" not in stated.lower()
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
