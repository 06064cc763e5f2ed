"""What a reference means in a project that has the pack locked, and how the pack that it finds differs."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from rulewright._core.errors import RulewrightError
from rulewright._core.files import nearest
from rulewright.packs._archive import Archive
from rulewright.packs._changes import Change, changes
from rulewright.packs._lockfile import LOCKFILE, Locked, read_lockfile, read_stored_archive
from rulewright.packs._pack import Pack
from rulewright.registry._connection import connect, connect_locked
from rulewright.registry._downloads import fetch_family
from rulewright.registry._references import split_reference
from rulewright.registry._transport import Location, Transport
from rulewright.security._keys import fingerprint


@dataclass(frozen=True)
class PullTarget:
    name: str
    range: str | None
    lockfile: Path
    entry: Locked | None
    """What that lockfile has under the name."""
    as_parent: Locked | None = None
    """The same, if it is there only because another pack extends it."""

    def connect(self, registry: Location) -> closing[Transport]:
        known = self.entry or self.as_parent
        return connect_locked(known, self.lockfile, registry) if known else connect(registry)


def find_target(reference: str) -> PullTarget:
    """A pack that a folder above has locked is upgraded there. A second lockfile would replace it unreviewed."""
    name, selector = split_reference(reference)
    if lockfile := nearest(LOCKFILE):
        entries = [entry for entry in read_lockfile(lockfile) if entry.name == name]
        for entry in entries:
            if entry.direct:
                return PullTarget(name, selector or entry.range, lockfile, entry)
        if entries:
            return PullTarget(name, selector, lockfile, None, entries[0])
    return PullTarget(name, selector, Path.cwd() / LOCKFILE, None)


def upgrade_changes(target: PullTarget, entries: Sequence[Locked], pack: Pack, source: Transport) -> Iterator[Change]:
    """How `entries`, which would lock `pack`, differ from what is locked."""
    old = target.entry
    new = entries[0]
    if old is None:
        return
    if old.registry != new.registry:
        yield Change("source", f"It comes from {new.registry}, in place of {old.registry}.")
    if (old.range or "latest") != (new.range or "latest"):
        yield Change("source", f"Later pulls keep to {new.range or 'latest'}, in place of {old.range or 'latest'}.")
    if old.digest != new.digest:
        yield Change("version", f"{new.name} goes from {old.version} to {new.version}.")
    if old.key != new.key:
        yield Change("signer", f"It is signed by {fingerprint(new.key)}, in place of {fingerprint(old.key)}.")
    if old.digest == new.digest:
        return
    yield from _parents_signers(read_lockfile(target.lockfile), entries[1:])
    try:
        yield from changes(locked_content(old, target.lockfile, source), pack)
    except RulewrightError as error:
        yield Change("changed", f"It cannot be compared with {old.version}. {error}")


def locked_content(entry: Locked, lockfile: Path, source: Transport) -> Pack:
    """A locked pack, to compare with. Its digest is checked but not its key, so a revoked one can be left behind."""
    by_digest = {each.digest: each for each in read_lockfile(lockfile)}

    def stored(digest: str) -> Pack:
        if digest not in by_digest:
            raise RulewrightError("A pack that it extends is not locked.", code="lock.mismatch")
        archive = Archive.from_bytes(read_stored_archive(by_digest[digest]), by_digest[digest].name)
        if archive.digest != digest:
            raise RulewrightError("The archive is not the one that the lockfile names.", code="lock.mismatch")
        return archive.to_pack("unverified", lambda parent: stored(parent.digest))

    try:
        return stored(entry.digest)
    except RulewrightError as missing:
        try:
            return fetch_family(source, entry.name, entry.digest)[0]
        except RulewrightError:
            raise missing from None


def _parents_signers(locked: Sequence[Locked], parents: Sequence[Locked]) -> Iterator[Change]:
    for parent in dict.fromkeys(parents):
        if not any((old.name, old.key) == (parent.name, parent.key) for old in locked):
            yield Change("signer", f"{parent.name}, which it extends, is newly signed by {fingerprint(parent.key)}.")
