"""Opening a registry with the transport that its location calls for."""

from contextlib import closing
from pathlib import Path

from rulewright.packs._lockfile import Locked
from rulewright.registry._transport import Location, Transport, from_locked, is_url, locate


def connect(registry: Location, *, chosen: bool = True) -> closing[Transport]:
    """`chosen` is false for a registry that only a lockfile names: RULEWRIGHT_API_KEY is not sent there."""
    location = locate(registry)
    if is_url(location):
        from rulewright.registry._web import WebRegistry

        return closing(WebRegistry(location, chosen=chosen))
    from rulewright.registry._folder import FolderRegistry

    return closing(FolderRegistry(location))


def connect_locked(entry: Locked, lockfile: Path, mirror: Location = None) -> closing[Transport]:
    """The registry that a locked pack came from, unless the user names another."""
    location = from_locked(entry.registry, lockfile)
    return connect(mirror or location, chosen=bool(mirror) or location == locate(None))
