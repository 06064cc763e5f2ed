"""rulewright.lock, and the store of signed archives that it points into."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from rulewright.core.errors import RulewrightError
from rulewright.core.files import digest, home, locked, nearest, read_bytes
from rulewright.packs.layout import Digest, PublicKey
from rulewright.packs.records import Record, read_stored, write_stored
from rulewright.packs.source import NAME

LOCKFILE = "rulewright.lock"

_VERSION = 1


class Locked(Record, frozen=True, kw_only=True):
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


class _Lockfile(Record, frozen=True, kw_only=True):
    format_version: int = _VERSION
    packs: tuple[Locked, ...]


def read_lockfile(path: Path | None = None) -> tuple[Locked, ...]:
    """The entries of `path`, or of the nearest lockfile."""
    path = path or nearest(LOCKFILE)
    if path is None or not path.exists():
        return ()
    return read_stored(read_bytes(path), _Lockfile, str(path), version=_VERSION).packs


def merge_lockfile(path: Path, pulled: Iterable[Locked]) -> None:
    """Add entries. A pack has one direct entry; other versions of it stay only while something extends them."""
    with locked(path):
        entries = {entry.digest: entry for entry in read_lockfile(path)}
        for new in pulled:
            if new.direct:
                entries |= {old.digest: replace(old, direct=False) for old in entries.values() if old.name == new.name}
            if new.direct or new.digest not in entries:
                entries[new.digest] = new
        needed = [entry for entry in entries.values() if entry.direct]
        for entry in needed:
            needed += [entries[each] for each in entry.extends if each in entries and entries[each] not in needed]
        needed.sort(key=lambda entry: (entry.name, entry.version, entry.digest))
        write_stored(path, _Lockfile(packs=tuple(needed)))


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
