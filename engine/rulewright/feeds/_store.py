"""The last good copy of each feed: in memory, and on disk for a feed that asks for that."""

import contextlib
import hashlib
import threading
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

import msgspec

from rulewright._core.errors import RulewrightError
from rulewright._core.files import home, locked, read_bytes, require_version, write_atomically
from rulewright._core.limits import limit
from rulewright._core.references import Feed
from rulewright.feeds._document import Document, read_document

_FORMAT_VERSION = 1
_HEADER_BYTES = 4096


@dataclass(frozen=True)
class Copy:
    document: Document
    etag: str | None
    confirmed_at: datetime
    """When the source last gave it, or said that it had not changed."""

    @property
    def rank(self) -> tuple[int, datetime, datetime]:
        return self.document.version, self.document.issued_at, self.confirmed_at


class _Header(msgspec.Struct, frozen=True):
    """A stored file's first line. The signed file follows it unchanged."""

    format_version: Any
    etag: Annotated[str, msgspec.Meta(pattern=r"^[ -~]+\Z")] | None = None
    confirmed_at: Annotated[datetime, msgspec.Meta(tz=True)] = datetime.fromtimestamp(0, UTC)


_copies: dict[str, Copy] = {}
_changing = threading.Lock()


def recall(feed: Feed) -> Copy | None:
    """The newest copy that this process, or for a cached feed any process, has accepted."""
    held = _copies.get(_slot(feed))
    return _newest(held, _stored(feed, held)) if _is_cached(feed) else held


def remember(feed: Feed, copy: Copy) -> None:
    """Keep `copy`, unless another thread or process has meanwhile accepted a newer one."""
    with _changing:
        _copies[_slot(feed)] = copy = _newest(copy, _copies.get(_slot(feed))) or copy
    if _is_cached(feed):
        with locked(_file(feed)):
            if _newest(copy, _stored(feed, copy)) is copy:
                header = msgspec.json.encode(_Header(_FORMAT_VERSION, copy.etag, copy.confirmed_at))
                write_atomically(_file(feed), header + b"\n" + copy.document.raw, mode=0o600)


def verified(feed: Feed, raw: bytes, known: Copy | None) -> Document:
    """The document in `raw`. The very bytes that this process has verified need no second look."""
    return known.document if known and known.document.raw == raw else read_document(raw, feed.id, str(feed.key))


def _stored(feed: Feed, known: Copy | None) -> Copy | None:
    """A missing, damaged or altered file is no copy. One from a newer release is an error, and is left alone."""
    file = _file(feed)
    with contextlib.suppress(msgspec.DecodeError, ValueError, RecursionError):
        try:
            line, _, raw = read_bytes(file, limit("feed_bytes") + _HEADER_BYTES).partition(b"\n")
            header = msgspec.json.decode(line, type=_Header)
            require_version(header.format_version, _FORMAT_VERSION, str(file))
            return Copy(verified(feed, raw, known), header.etag, header.confirmed_at)
        except RulewrightError as error:
            if error.code == "format.newer":
                raise
    return None


def _newest(*copies: Copy | None) -> Copy | None:
    return max(filter(None, copies), key=lambda copy: copy.rank, default=None)


def _is_cached(feed: Feed) -> bool:
    return feed.document is None and bool(feed.cache or feed.last_known_good)


def _slot(feed: Feed) -> str:
    # A pinned release has a slot of its own: it neither holds the live feed back nor counts as a rollback of it.
    release = feed.pin if feed.document is None else hash(feed.document)
    source = feed.url, feed.token, feed.path  # One URL may give each token its own data.
    return hashlib.sha256(repr((feed.id, feed.key, source, release)).encode()).hexdigest()[:32]


def file_name(feed: Feed) -> str:
    return f"{feed.id}-{_slot(feed)}"


def _file(feed: Feed) -> Path:
    return home() / "feeds" / file_name(feed)
