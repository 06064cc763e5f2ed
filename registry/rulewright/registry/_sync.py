"""`sync`: make the store hold what the lockfile pins, and learn of yanks and revocations."""

from contextlib import ExitStack

from rulewright._core.errors import RulewrightError
from rulewright._core.files import write_atomically
from rulewright.packs._capabilities import grant_command, reach_in_words
from rulewright.packs._lockfile import (
    Locked,
    read_lockfile,
    read_stored_archive,
    require_lockfile,
    stored_path,
)
from rulewright.packs._trust import Trust, changing_trust, read_trust
from rulewright.registry import _decisions as decisions
from rulewright.registry._connection import connect_locked
from rulewright.registry._downloads import fetch_release, fresh_index, remember_serial
from rulewright.registry._index import Index
from rulewright.registry._pull import Installed, yank_warning
from rulewright.registry._transport import Location, Progress, Transport


def sync(*, registry: Location = None, on_progress: Progress | None = None) -> Installed:
    """Fetch what the nearest lockfile pins. It trusts no key and grants nothing.

    Args:
        registry: A mirror, in place of the registries that the lockfile names.
        on_progress: Is called with a download's name, the bytes so far and the bytes in all.

    Example:
        from rulewright.registry import sync

        installed = sync()
    """
    path = require_lockfile()
    entries = read_lockfile(path)
    trust = read_trust()
    warnings = list[str]()
    seen = []
    with ExitStack() as stack:
        sources = {}
        for entry in entries:
            if entry.registry not in sources:
                sources[entry.registry] = stack.enter_context(connect_locked(entry, path, registry))
            index = _sync_one(sources[entry.registry], entry, trust, on_progress)
            seen.append((sources[entry.registry], index))
            warnings += yank_warning(index, entry.version)
            if (trusted := trust.keys_for(entry.name)) and not trusted & set(index.keys):
                warnings.append(f"{entry.name} is locked to another key than those you trust for its namespace.")
            if entry.direct and not set(entry.capabilities) <= trust.grants.get(entry.digest, set()):
                asks = f"{entry.name} asks to {reach_in_words(entry.capabilities)}."
                command = grant_command(entry.name, entry.capabilities)
                warnings.append(f"{asks} It needs a grant before it loads: {command}")
    with changing_trust() as store:
        for source, index in seen:
            # Until a rotation is confirmed, its serial could be a thief's, set high to shut the publisher out.
            if index.key in {
                *store.keys_for(index.name),
                *(entry.key for entry in entries if entry.name == index.name),
            }:
                remember_serial(store, source, index)
    return Installed(entries, tuple(warnings))


def _sync_one(source: Transport, entry: Locked, trust: Trust, progress: Progress | None) -> Index:
    where = f"{entry.name}@{entry.version}"
    decisions.require_unrevoked(where, entry.key, trust.revoked_for(entry.name))
    index = fresh_index(source, entry.name, trust, [entry.key], remember=True)
    decisions.require_locked(index, entry, trust.revoked_for(entry.name))
    try:
        read_stored_archive(entry)
    except RulewrightError:
        fetched = fetch_release(source, index, entry.version, trust, progress)
        decisions.publisher_key(fetched.archive, [entry.key], ())
        write_atomically(stored_path(entry.bundle), fetched.data)
    return index
