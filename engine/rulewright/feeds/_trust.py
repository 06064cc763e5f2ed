"""Whether a release with a good signature may be used. No I/O."""

from datetime import datetime

from rulewright._core.errors import RulewrightError
from rulewright._core.references import UNITS, Feed, seconds
from rulewright.feeds._declared import require_schema
from rulewright.feeds._document import Document, Edition

_CLOCK_SKEW_SECONDS = 300


def require_usable(feed: Feed, document: Document, now: datetime) -> None:
    if feed.pin is not None and document.digest != feed.pin:
        raise RulewrightError(f"Its digest is {document.digest}, and it is pinned to {feed.pin}.", code="feed.pin")
    is_fixed = feed.pin is not None or feed.document is not None
    if feed.max_age is not None or not is_fixed:
        _require_fresh((now - document.issued_at).total_seconds(), seconds(feed.max_age or "1d"))
    require_schema(feed, document.content, document.schemas_met)


def require_successor(edition: Edition, earlier: Edition) -> None:
    """A version may be issued again, to keep it fresh, but its data never changes."""
    if edition.version < earlier.version:
        message = f"It went back from version {earlier.version} to version {edition.version}."
    elif edition.version > earlier.version:
        return
    elif edition.data_digest != earlier.data_digest:
        message = f"Version {edition.version} was seen before with other data. New data needs a higher version."
    elif edition.issued_at < earlier.issued_at:
        message = f"It went back to an earlier issue of version {edition.version}."
    else:
        return
    raise RulewrightError(message, code="feed.rollback")


def _require_fresh(age: float, max_age: float) -> None:
    if age > max_age:
        message = f"It is stale: it was issued {_in_words(age)} ago, and its maximum age is {_in_words(max_age)}."
        raise RulewrightError(message, code="feed.stale")
    if age < -_CLOCK_SKEW_SECONDS:
        message = f"Its issue time is {_in_words(-age)} in the future."
        raise RulewrightError(message, code="feed.future", hint="Check this machine's clock, and the publisher's.")


def _in_words(length: float) -> str:
    unit = next((unit for unit, size in UNITS.items() if length >= size), "s")
    return f"{round(length / UNITS[unit], 2):g}{unit}"
