"""The highest version of each feed that any process has accepted, so that a restart hides no rollback."""

from pathlib import Path

import msgspec

from rulewright._core.errors import RulewrightError
from rulewright._core.files import home, locked, read_bytes, require_version, write_atomically
from rulewright._core.references import Feed
from rulewright.feeds._document import Edition
from rulewright.feeds._store import file_name

_FORMAT_VERSION = 1
_MOST_BYTES = 4096


def highest(feed: Feed) -> Edition | None:
    """None if no release has been accepted yet. A record that cannot be read is an error, since it may hide one."""
    file = _file(feed)
    if _is_fixed(feed) or not file.exists():
        return None
    try:
        record = msgspec.json.decode(read_bytes(file, _MOST_BYTES), type=dict)
        require_version(record.get("format_version"), _FORMAT_VERSION, str(file))
        return msgspec.convert(record, Edition)
    except (msgspec.DecodeError, ValueError):
        message = "The record of its highest version is damaged."
        raise RulewrightError(message, code="feed.record", where=str(file), hint="Delete that file.") from None


def record(feed: Feed, edition: Edition) -> None:
    """Note an accepted release, unless another thread or process has meanwhile noted a later one."""
    if _is_fixed(feed):
        return
    with locked(_file(feed)):
        known = highest(feed)
        if known is None or (known.version, known.issued_at) < (edition.version, edition.issued_at):
            fields = {"format_version": _FORMAT_VERSION, **msgspec.structs.asdict(edition)}
            write_atomically(_file(feed), msgspec.json.encode(fields), mode=0o600)


def _is_fixed(feed: Feed) -> bool:
    return feed.pin is not None or feed.document is not None


def _file(feed: Feed) -> Path:
    return home() / "feed-versions" / file_name(feed)
