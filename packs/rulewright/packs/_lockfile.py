"""rulewright.lock, and the store of signed archives that it points into."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from rulewright._core.errors import RulewrightError, suggest
from rulewright._core.files import digest, home, locked, nearest, read_bytes
from rulewright.packs._layout import Digest, PublicKey
from rulewright.packs._records import Record, read_stored, write_stored
from rulewright.packs._source import NAME

LOCKFILE = "rulewright.lock"

_VERSION = 2
"""Version 2 adds `range`. A lockfile without one is written as version 1, which earlier releases read."""


class Locked(Record, frozen=True, kw_only=True, omit_defaults=True):
    name: Annotated[str, Meta(pattern=rf"^{NAME}\Z")]
    version: str
    digest: Digest
    """Of the manifest."""
    bundle: Digest
    """Of the archive's bytes."""
    key: PublicKey
    """It vouches for this digest and no other."""
    registry: str
    serial: int
    capabilities: tuple[str, ...]
    """What the pack asks for. Listing it here grants nothing."""
    extends: tuple[Digest, ...]
    direct: bool
    """False for a pack that is here only because another extends it."""
    range: str | None = None
    """What followed the @ when it was pulled. A later pull keeps to it."""


class _Lockfile(Record, frozen=True, kw_only=True):
    format_version: int
    packs: tuple[Locked, ...]


def read_lockfile(path: Path | None = None) -> tuple[Locked, ...]:
    """The entries of `path`, or of the nearest lockfile."""
    path = path or nearest(LOCKFILE)
    if path is None or not path.exists():
        return ()
    return read_stored(read_bytes(path), _Lockfile, str(path), version=_VERSION).packs


def require_lockfile() -> Path:
    if (path := nearest(LOCKFILE)) is None:
        hint = "Pulling a pack makes one."
        raise RulewrightError(f"There is no {LOCKFILE} here.", code="lock.missing", hint=hint)
    return path


def merge_lockfile(path: Path, pulled: Iterable[Locked]) -> None:
    """Add entries. A pack has one direct entry; other versions of it stay only while something extends them."""
    with locked(path):
        entries = {entry.digest: entry for entry in read_lockfile(path)}
        for new in pulled:
            if new.direct:
                entries |= {old.digest: _indirect(old) for old in entries.values() if old.name == new.name}
            if new.direct or new.digest not in entries:
                entries[new.digest] = new
        _write_needed(path, entries)


def remove_from_lockfile(path: Path, name: str) -> list[Locked]:
    """Take out a pack's direct entry, and return the entries that nothing needs any more."""
    with locked(path):
        before = read_lockfile(path)
        names = [entry.name for entry in before if entry.direct]
        if name not in names:
            is_parent = any(entry.name == name for entry in before)
            hint = "It is here only because another pack extends it." if is_parent else suggest(name, names)
            raise RulewrightError(f"{name} was not pulled.", code="lock.unknown", where=str(path), hint=hint)
        kept = _write_needed(path, {old.digest: _indirect(old) if old.name == name else old for old in before})
    return [entry for entry in before if entry.digest not in {each.digest for each in kept}]


def _indirect(entry: Locked) -> Locked:
    return replace(entry, direct=False, range=None)


def _write_needed(path: Path, entries: dict[str, Locked]) -> list[Locked]:
    needed = [entry for entry in entries.values() if entry.direct]
    for entry in needed:
        needed += [entries[each] for each in set(entry.extends) if each in entries and entries[each] not in needed]
    needed.sort(key=lambda entry: (entry.name, entry.version, entry.digest))
    version = _VERSION if any(entry.range for entry in needed) else 1
    write_stored(path, _Lockfile(format_version=version, packs=tuple(needed)))
    return needed


def stored_path(bundle: str) -> Path:
    return home() / "store" / f"{bundle.removeprefix('sha256:')}.rlpack"


def read_stored_archive(entry: Locked) -> bytes:
    path = stored_path(entry.bundle)
    data = read_bytes(path) if path.exists() else None
    if data is None or digest(data) != entry.bundle:
        state = "is not in the store" if data is None else "has been changed in the store"
        message = f"{entry.name} {entry.version} is locked, but {state}."
        raise RulewrightError(message, code="store.missing", hint="Run `rulewright sync`.")
    return data
