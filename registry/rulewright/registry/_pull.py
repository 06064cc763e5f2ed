"""`pull`: fetch a pack, have its publisher and its reach confirmed, and lock it."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

from rulewright._core.errors import RulewrightError
from rulewright._core.files import write_atomically
from rulewright.packs._capabilities import CODE, capabilities, reach_in_words
from rulewright.packs._changes import Change
from rulewright.packs._lockfile import Locked, merge_lockfile, read_lockfile, stored_path
from rulewright.packs._pack import Pack
from rulewright.packs._trust import Trust, changing_trust, namespace_of, read_trust
from rulewright.registry import _decisions as decisions
from rulewright.registry._downloads import Fetched, fetch_family, remember_serial
from rulewright.registry._index import Index
from rulewright.registry._references import current_version, is_newer
from rulewright.registry._transport import Location, Progress, as_locked, command_at
from rulewright.registry._upgrade import find_target, upgrade_changes
from rulewright.security._keys import fingerprint

Confirm = Callable[[str], bool]


@dataclass(frozen=True)
class Installed:
    packs: tuple[Locked, ...]
    """For a pull, the one that was asked for comes first."""
    warnings: tuple[str, ...]
    changes: tuple[Change, ...] = ()
    """For a pull, how it differs from the version that was locked."""


def pull(
    reference: str,
    *,
    registry: Location = None,
    trust: str | Collection[str] = (),
    allow_code: bool = False,
    grant: bool = False,
    allow_looser: bool = False,
    confirm: Confirm | None = None,
    on_progress: Progress | None = None,
) -> Installed:
    """Fetch `NS/NAME[@REF]` and what it extends into the store, and pin them in rulewright.lock.

    A pack that is already locked keeps to its registry and its range, unless others are named. A refused pull changes
    nothing, except to remember revocations.

    Args:
        reference: A name, and after an @ a version, a tag, a range or a digest.
        registry: A folder or a URL. By default the locked one, or else the one that is configured.
        trust: The fingerprints of publishers that are not trusted yet.
        allow_code: Let the pack run its native plugins. Nothing else grants that.
        grant: Grant whatever else it asks for.
        allow_looser: Accept a version that may let through something which the locked one stops.
        confirm: Is asked in place of `trust`, `grant` and `allow_looser`, and returns True for a yes.
        on_progress: Is called with a download's name, the bytes so far and the bytes in all.

    Example:
        from rulewright import load_pack
        from rulewright.registry import pull

        pull("acme/returns@0.1.0")
        rules = load_pack("acme/returns")
    """
    target = find_target(reference)
    lockfile = target.lockfile
    locked = read_lockfile(lockfile)
    locked_keys = {entry.name: {each.key for each in locked if each.name == entry.name} for entry in locked}
    approved = {each.strip().lower() for each in ([trust] if isinstance(trust, str) else trust)}
    with target.connect(registry) as source:
        pack, fetched = fetch_family(source, target.name, target.range, locked_keys=locked_keys, progress=on_progress)
        location = as_locked(source.location, lockfile)
        entries = tuple(_entries(pack, fetched, location, target.range))
        changes = tuple(upgrade_changes(target, entries, pack, source))
    store = read_trust()
    for each in fetched:
        serials = [old.serial for old in locked if (old.name, old.registry) == (each.index.name, location)]
        decisions.require_newest(each.index, max(serials, default=0))
        _confirm_publisher(each.index, pack, store, locked_keys.get(each.index.name, set()), approved, confirm)
    if allow_looser is not True:
        _confirm_loosening(pack, changes, source.location, confirm)
    _confirm_reach(pack, store, locked, allow_code=allow_code is True, grant=grant is True, confirm=confirm)
    for each, entry in zip(fetched, entries, strict=True):
        write_atomically(stored_path(entry.bundle), each.data)
    with changing_trust() as store:
        for each in fetched:
            store.add_key(namespace_of(each.index.name), each.index.key)
            if each.index.revoked:
                store.revoked.setdefault(namespace_of(each.index.name), set()).update(each.index.revoked)
            remember_serial(store, source, each.index)
        if asked := capabilities(pack):
            store.grants[pack.digest] = set(asked)
    merge_lockfile(lockfile, entries)
    warnings = [line for each in fetched for line in yank_warning(each.index, each.version)]
    newest = current_version(fetched[0].index)
    if target.range and "@" not in reference and is_newer(newest, fetched[0].version):
        command = command_at(source.location, "pull", f"{pack.name}@{newest}")
        warnings.append(f"{pack.name} {newest} is outside the locked range {target.range}. To take it: {command}")
    return Installed(entries, tuple(warnings), changes)


def yank_warning(index: Index, version: str) -> Iterator[str]:
    if (reason := index.versions[version].yanked) is not None:
        yield f"{index.name} {version} is yanked{reason and f': {reason}'}"


def _confirm_publisher(
    index: Index, pack: Pack, store: Trust, locked_keys: set[str], approved: set[str], confirm: Confirm | None
) -> None:
    namespace = namespace_of(index.name)
    key = fingerprint(index.key)
    if index.key in store.keys_for(index.name):
        return
    # A lockfile's key shows that a key has changed, but it trusts nothing: anyone can commit one.
    standing = decisions.key_standing(
        index, {*store.keys.get(namespace, ()), *locked_keys}, store.revoked_for(index.name)
    )
    message = {
        "rotated": f'The publisher of "{namespace}" has rotated its key to {key}. A stolen key could do that too.',
        "changed": f"The key of {index.name} has changed to {key}, and no key that you know vouches for it.",
    }.get(standing, f'{index.name} is signed by {key}, which you have not trusted for "{namespace}".')
    message += f" The pack asks to {reach_in_words(capabilities(pack))}."
    may_ask = confirm is not None and standing != "changed" and not approved
    if key not in approved and not (may_ask and confirm and confirm(f"{message}\nTrust this key?") is True):
        code = {"rotated": "trust.key-rotated", "changed": "trust.key-changed"}.get(standing, "trust.new-publisher")
        raise RulewrightError(
            message, code=code, hint=f"If its publisher confirms that fingerprint, add: --trust {key}"
        )
    store.add_key(namespace, index.key)


def _confirm_loosening(pack: Pack, changes: Sequence[Change], location: str, confirm: Confirm | None) -> None:
    if not any(change.loosens for change in changes):
        return
    message = "\n  ".join([f"{pack.title} may let through what the locked version stops.", *map(str, changes)])
    if confirm is None or confirm(f"{message}\nLock it anyway?") is not True:
        vet = command_at(location, "vet", f"{pack.name}@{pack.source.version}")
        raise RulewrightError(
            message, code="pull.looser", hint=f"Review it with `{vet}`. To accept it, add: --allow-looser"
        )


def _confirm_reach(
    pack: Pack, store: Trust, locked: tuple[Locked, ...], *, allow_code: bool, grant: bool, confirm: Confirm | None
) -> None:
    # What an earlier version was granted carries over, except for code: new code is a new question.
    earlier = {each for old in locked if old.name == pack.name for each in store.grants.get(old.digest, ())} - {CODE}
    missing = [each for each in capabilities(pack) if each not in {*earlier, *store.grants.get(pack.digest, ())}]
    message = f"{pack.title} asks to {reach_in_words(missing)}."
    if CODE in missing and not allow_code:
        raise RulewrightError(
            message, code="grant.code", hint="If you have read that code and trust it, add: --allow-code"
        )
    if set(missing) - {CODE} and not grant and not (confirm and confirm(f"{message}\nAllow that?") is True):
        raise RulewrightError(message, code="grant.missing", hint="To allow that, add: --grant")


def _entries(pack: Pack, fetched: list[Fetched], location: str, range: str | None) -> Iterator[Locked]:
    family = {each.digest: each for each in pack.family()}
    for each in fetched:
        yield Locked(
            name=each.index.name,
            version=each.version,
            digest=each.archive.digest,
            bundle=each.index.versions[each.version].bundle,
            key=each.key,
            registry=location,
            serial=each.index.serial,
            capabilities=tuple(capabilities(family[each.archive.digest])),
            extends=tuple(parent.digest for parent in each.archive.outside_parents()),
            direct=each is fetched[0],
            range=range if each is fetched[0] else None,
        )
