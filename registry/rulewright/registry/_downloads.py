"""The one read path: an index and its archives, each verified before it is believed."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from rulewright._core.errors import RulewrightError
from rulewright._core.limits import over_limit
from rulewright.packs._archive import Archive
from rulewright.packs._container import largest_archive
from rulewright.packs._layout import Dependency
from rulewright.packs._pack import Pack
from rulewright.packs._scaffold import require_name
from rulewright.packs._trust import Trust, changing_trust, namespace_of, read_trust
from rulewright.registry import _decisions as decisions
from rulewright.registry._index import LISTING_PATH, Index, blob_path, index_path, read_index
from rulewright.registry._references import choose_version
from rulewright.registry._transport import Progress, Transport, command_at, is_url, read_limited

_MOST_PACKS = 64


@dataclass(frozen=True)
class Fetched:
    index: Index
    version: str
    data: bytes
    archive: Archive
    key: str
    """The key that signed the archive: the repository's, or one that it had before."""


def fetch_index(source: Transport, name: str) -> Index | None:
    data = read_limited(source, index_path(name), "index_bytes")
    return None if data is None else read_index(data, name, f"{source.location}/{index_path(name)}")


def not_found(source: Transport, name: str) -> RulewrightError:
    login = command_at(source.location, "login")
    private = f" If it is private: `{login}`, or RULEWRIGHT_API_KEY with RULEWRIGHT_REGISTRY."
    hint = "--registry names another registry."
    if is_url(source.location) or os.path.exists(Path(source.location, LISTING_PATH)):  # noqa: PTH110
        hint = f"`{command_at(source.location, 'search')}` lists what there is, and {hint}"
    hint += private if is_url(source.location) else ""
    return RulewrightError(f"No pack is named {name}.", code="registry.not-found", where=source.location, hint=hint)


def fresh_index(
    source: Transport, name: str, trust: Trust, locked_keys: Collection[str] = (), *, remember: bool
) -> Index:
    """An index that is not stale. With `remember`, its revocations are kept even if it is then refused."""
    index = fetch_index(source, name)
    if index is None:
        raise not_found(source, name)
    known = {*trust.keys.get(namespace_of(name), ()), *locked_keys}
    if (revoked := decisions.revocations(index, known) - trust.revoked_for(name)) and remember:
        with changing_trust() as store:
            store.revoked.setdefault(namespace_of(name), set()).update(revoked)
    trust.revoked.setdefault(namespace_of(name), set()).update(revoked)
    decisions.require_unrevoked(name, index.key, {*index.revoked, *trust.revoked_for(name)})
    decisions.require_newest(index, trust.serials.get(serial_key(source, name), 0))
    decisions.require_unexpired(index, datetime.now(UTC))
    return index


def serial_key(source: Transport, name: str) -> str:
    return f"{name} at {source.location}"


def remember_serial(trust: Trust, source: Transport, index: Index) -> None:
    key = serial_key(source, index.name)
    trust.serials[key] = max(trust.serials.get(key, 0), index.serial)


def fetch_blob(source: Transport, index: Index, version: str, progress: Progress | None) -> bytes:
    """An archive's bytes, which are yet to be verified."""
    release = index.versions[version]
    where = f"{index.name}@{version}"
    if release.size > largest_archive():
        raise RulewrightError(over_limit("Its size in bytes", "archive_bytes"), code="download.size", where=where)
    data = source.read(blob_path(index.name, release.bundle), release.size, progress=progress)
    if data is None:
        raise RulewrightError("The index lists it, but its archive is missing.", code="blob.missing", where=where)
    if len(data) < release.size:
        message = f"The download was cut off or swapped: it has {len(data):,} of {release.size:,} bytes."
        raise RulewrightError(message, code="download.cut-off", where=where)
    return data


def fetch_release(source: Transport, index: Index, version: str, trust: Trust, progress: Progress | None) -> Fetched:
    release = index.versions[version]
    data = fetch_blob(source, index, version, progress)
    archive = decisions.open_blob(data, index.name, version, release.digest, release.bundle)
    key = decisions.publisher_key(archive, index.keys[::-1], {*index.revoked, *trust.revoked_for(index.name)})
    return Fetched(index, version, data, archive, key)


def fetch_family(
    source: Transport,
    name: str,
    selector: str | None,
    *,
    locked_keys: dict[str, set[str]] | None = None,
    progress: Progress | None = None,
) -> tuple[Pack, list[Fetched]]:
    """A pack, and the archives of it and of all that it extends, its own first. Only a pull gives `locked_keys`."""
    trust = read_trust()
    fetched = list[Fetched]()

    def fetch(name: str, selector: str | None) -> Pack:
        if len(fetched) == _MOST_PACKS:
            raise RulewrightError(f"It extends more than {_MOST_PACKS} packs.", code="pack.extends", where=name)
        index = fresh_index(source, name, trust, (locked_keys or {}).get(name, ()), remember=locked_keys is not None)
        fetched.append(fetch_release(source, index, choose_version(index, selector), trust, progress))
        return fetched[-1].archive.to_pack("unverified", fetch_parent)

    def fetch_parent(dependency: Dependency) -> Pack:
        require_name(dependency.name)
        return fetch(dependency.name, dependency.digest)

    return fetch(name, selector), fetched
