"""Whether to believe an index, an archive or a change to an index. Nothing here does I/O."""

from collections.abc import Collection
from datetime import datetime
from typing import Literal

from rulewright._core.errors import RulewrightError
from rulewright._core.files import digest
from rulewright.packs._archive import Archive
from rulewright.packs._layout import Dependency
from rulewright.packs._lockfile import Locked
from rulewright.packs._signers import find_signer
from rulewright.registry._index import Index
from rulewright.security._keys import fingerprint

Standing = Literal["trusted", "new", "rotated", "changed"]


def key_standing(index: Index, known: Collection[str], revoked: Collection[str] = ()) -> Standing:
    """How the index's key relates to the keys that we know for its namespace."""
    if index.key in known:
        return "trusted"
    if not known:
        return "new"
    # A revoked key may have been stolen, so its word for a successor is worth nothing.
    return "rotated" if any(key in known and key not in revoked for key in index.keys) else "changed"


def revocations(index: Index, known: Collection[str]) -> set[str]:
    """A revocation only takes trust away, so a successor's word for it needs no confirmation."""
    return set(index.revoked) if key_standing(index, known) in ("trusted", "rotated") else set()


def require_newest(index: Index, seen: int, hint: str | None = None) -> None:
    if index.serial < seen:
        raise RulewrightError(
            f"The registry serves index {index.serial}, but index {seen} has been seen: it is older (a rollback).",
            code="index.rollback",
            where=index.name,
            hint=hint or f"A cache may be stale. If this lasts, tell the pack's publisher that you have seen {seen}.",
        )


def require_unexpired(index: Index, now: datetime) -> None:
    if index.expires is not None and index.expires <= now:
        message = f"Its index expired on {index.expires:%Y-%m-%d}."
        raise RulewrightError(message, code="index.expired", where=index.name, hint="Its publisher has to push again.")


def require_unrevoked(name: str, key: str, revoked: Collection[str]) -> None:
    if key in revoked:
        hint = "Pull a version that is signed with the publisher's new key."
        raise RulewrightError(f"The key {fingerprint(key)} is revoked.", code="trust.revoked", where=name, hint=hint)


def require_locked(index: Index, entry: Locked, revoked: Collection[str]) -> None:
    """Refuse an index that does not follow from the one that `entry` was pulled from."""
    where = f"{entry.name}@{entry.version}"
    require_unrevoked(where, entry.key, revoked)
    if key_standing(index, [entry.key]) == "changed":
        message = "The key of its index has changed, and the locked key does not vouch for the new one."
        raise RulewrightError(message, code="trust.key-changed", where=where)
    require_newest(index, entry.serial)
    release = index.versions.get(entry.version)
    if release is None or (release.digest, release.bundle) != (entry.digest, entry.bundle):
        raise RulewrightError("The registry does not list the locked digest.", code="lock.mismatch", where=where)


def open_blob(data: bytes, name: str, version: str, manifest_digest: str, bundle: str) -> Archive:
    """The archive in `data`, if it is exactly the one that was asked for."""
    where = f"{name}@{version}"
    if (found := digest(data)) != bundle:
        message = f"The archive has been swapped or damaged: its digest is {found}, not {bundle}."
        raise RulewrightError(message, code="blob.digest", where=where)
    archive = Archive.from_bytes(data, where)
    if (archive.name, archive.manifest.package.version, archive.digest) != (name, version, manifest_digest):
        message = f"The archive is {archive.name} {archive.manifest.package.version} ({archive.digest}) instead."
        raise RulewrightError(message, code="blob.identity", where=where)
    return archive


def publisher_key(archive: Archive, keys: Collection[str], revoked: Collection[str]) -> str:
    """Which of a repository's keys signed the archive."""
    signer = find_signer(archive, keys, revoked)
    for key in (*keys, *revoked):
        if signer.fingerprint == fingerprint(key):
            require_unrevoked(archive.where, key, revoked)
            return key
    raise RulewrightError("The archive is not signed by its repository's key.", code="trust.bad", where=archive.where)


def missing_parent(parent: Dependency) -> RulewrightError:
    message = f"It extends {parent.name} {parent.version}, which is not in this registry."
    return RulewrightError(message, code="upload.extends", hint="Push that first.")


def require_successor(old: Index | None, new: Index) -> None:
    """What a server asks of a change: nothing published is lost or altered, and the key passes only by rotation."""
    if old is None:
        return
    if new.rotations[: len(old.rotations)] != old.rotations or new.keys[len(old.rotations)] != old.key:
        raise RulewrightError(f"The repository's key is {fingerprint(old.key)}.", code="index.key-changed")
    if new.serial <= old.serial or not set(old.revoked) <= set(new.revoked):
        raise RulewrightError("The serial must rise, and a revocation must stay.", code="index.rollback")
    for version, release in old.versions.items():
        kept = new.versions.get(version)
        if kept is None or (kept.digest, kept.bundle, kept.size) != (release.digest, release.bundle, release.size):
            raise RulewrightError(f"Version {version} is published and cannot change.", code="registry.immutable")
