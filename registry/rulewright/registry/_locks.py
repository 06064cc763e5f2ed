"""Listing the locked packs with their updates, and removing one."""

from dataclasses import dataclass, replace
from pathlib import Path

from rulewright._core.errors import RulewrightError
from rulewright.packs._lockfile import Locked, read_lockfile, remove_from_lockfile, require_lockfile
from rulewright.packs._trust import read_trust
from rulewright.registry import _decisions as decisions
from rulewright.registry._connection import connect_locked
from rulewright.registry._downloads import fresh_index
from rulewright.registry._index import Index
from rulewright.registry._references import choose_version, current_version
from rulewright.registry._transport import Location


@dataclass(frozen=True, kw_only=True)
class LockStatus:
    """A locked pack, and what its registry has now."""

    name: str
    version: str
    range: str | None
    registry: str
    direct: bool
    """False for a pack that is locked only because another extends it. It moves when that one does."""
    update: str | None = None
    """Another version that `pull` would take."""
    latest: str | None = None
    yanked: str | None = None
    """The reason, which may be empty, if the locked version is yanked."""
    problem: str | None = None
    """Why the registry's answer is missing or cannot be believed."""


def list_locked(*, registry: Location = None, offline: bool = False) -> list[LockStatus]:
    """The packs of the nearest lockfile, with their updates. Nothing is changed.

    Args:
        registry: A mirror, in place of the registries that the lockfile names.
        offline: Ask no registry.

    Example:
        from rulewright.registry import list_locked

        assert len(list_locked(offline=True)) == 1
    """
    path = require_lockfile()
    found = []
    for entry in read_lockfile(path):
        status = LockStatus(
            name=entry.name, version=entry.version, range=entry.range, registry=entry.registry, direct=entry.direct
        )
        try:
            found.append(status if offline else _updated(status, entry, locked_index(entry, path, registry)))
        except RulewrightError as error:
            found.append(replace(status, problem=error.message))
    return found


def remove(name: str) -> list[Locked]:
    """Take a pack out of the nearest lockfile, with the parents that only it needed, and return those entries.

    Args:
        name: A pack that was pulled. If another locked pack extends it, it stays for that one alone.

    Example:
        from rulewright.registry import remove

        remove("acme/returns")
    """
    return remove_from_lockfile(require_lockfile(), name)


def locked_index(entry: Locked, lockfile: Path, mirror: Location) -> Index:
    """The present index of a locked pack, if the locked key vouches for it."""
    trust = read_trust()
    with connect_locked(entry, lockfile, mirror) as source:
        index = fresh_index(source, entry.name, trust, [entry.key], remember=False)
    decisions.require_locked(index, entry, trust.revoked_for(entry.name))
    return index


def _updated(status: LockStatus, entry: Locked, index: Index) -> LockStatus:
    status = replace(status, latest=current_version(index), yanked=index.versions[entry.version].yanked)
    try:
        wanted = choose_version(index, entry.range)
    except RulewrightError:  # Every version in its range is yanked.
        return status
    return replace(status, update=wanted) if entry.direct and wanted != entry.version else status
