"""Taking a run's one snapshot of its feeds. A feed that cannot be used is recorded with the cause, never raised."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from rulewright._core.errors import RulewrightError
from rulewright._core.files import read_bytes
from rulewright._core.limits import limit
from rulewright._core.references import Feed, Reference, Snapshot, seconds
from rulewright.feeds import _store as store
from rulewright.feeds import _versions as versions
from rulewright.feeds._document import Document, Edition
from rulewright.feeds._trust import require_successor, require_usable

_AT_ONCE = 8


def resolve_feeds(feeds: Sequence[Feed]) -> Mapping[str, Reference]:
    if sum(feed.url is not None for feed in feeds) < 2:
        return Snapshot(map(resolve_feed, feeds))
    with ThreadPoolExecutor(_AT_ONCE, "rulewright-feeds") as pool:
        return Snapshot(pool.map(resolve_feed, feeds))


def resolve_feed(feed: Feed, now: datetime | None = None) -> Reference:
    try:
        return _resolve(feed, now)
    except Exception as error:  # Whatever a source does, it may stop only the rules that read it.
        problem = str(error) if isinstance(error, RulewrightError) else f"Reading it raised {type(error).__name__}."
        return Reference(id=feed.id, status="unusable", url=feed.location, problem=problem)


def _resolve(feed: Feed, given_now: datetime | None) -> Reference:
    held = store.recall(feed)
    highest = versions.highest(feed)
    seen = None
    try:
        document, etag = _fetch(feed, held)
        now = given_now or _now()
        seen = _describe(feed, document, now)
        if held and feed.pin is None:
            require_successor(document.edition, held.document.edition)
        if highest:
            require_successor(document.edition, highest)
        require_usable(feed, document, now)
    except RulewrightError as error:
        problem = str(error)
        if held and feed.last_known_good is not None:
            try:
                return replace(_stand_in(feed, held, highest, seconds(feed.last_known_good)), problem=problem)
            except RulewrightError as unfit:
                problem += f" The last good copy cannot stand in. {unfit}"
        return replace(seen or Reference(id=feed.id, status="unusable", url=feed.location), problem=problem)
    accepted = replace(seen, status="fresh", content=document.content)
    problems = []
    try:
        store.remember(feed, store.Copy(document, etag, now))
    except RulewrightError as error:
        problems.append(f"It could not be cached. {error}")
    try:
        if document.edition != highest:
            versions.record(feed, document.edition)
    except RulewrightError as error:
        problems.append(f"Its version could not be recorded, so another process would not notice a rollback. {error}")
    return replace(accepted, problem=" ".join(problems) or None)


def _fetch(feed: Feed, held: store.Copy | None) -> tuple[Document, str | None]:
    raw = feed.document
    etag = None
    if held and held.document.digest == feed.pin:
        return held.document, held.etag
    if feed.url is not None:
        from rulewright.feeds._download import download

        raw, etag = download(feed.url, feed.token, held.etag if held else None, seconds(feed.timeout))
    elif feed.path is not None:
        if not Path(feed.path).is_file():  # Opening a pipe would wait for ever.
            raise RulewrightError("There is no such file.", code="feed.unreachable", where=str(feed.path))
        raw = read_bytes(feed.path, limit("feed_bytes"))
    if raw is None and held:
        return held.document, etag
    return store.verified(feed, raw or b"", held), etag


def _stand_in(feed: Feed, held: store.Copy, highest: Edition | None, window: float) -> Reference:
    now = _now()
    if not 0 <= (now - held.confirmed_at).total_seconds() <= window:
        raise RulewrightError("Its last-known-good window has ended.", code="feed.stale")
    if highest and held.document.version < highest.version:
        require_successor(held.document.edition, highest)
    require_usable(feed, held.document, now)
    return replace(_describe(feed, held.document, now), status="last_known_good", content=held.document.content)


def _describe(feed: Feed, document: Document, now: datetime) -> Reference:
    """The record of a release that has not been accepted yet."""
    return Reference(
        id=feed.id,
        status="unusable",
        url=feed.location,
        version=document.version,
        digest=document.digest,
        issued_at=document.issued_at,
        age_seconds=round((now - document.issued_at).total_seconds(), 3),
    )


def _now() -> datetime:
    return datetime.now(UTC)
