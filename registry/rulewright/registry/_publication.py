"""A publisher's changes to a repository. Each is a new index, signed here and swapped in by its serial."""

import random
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from msgspec.structs import replace

from rulewright._core.errors import RulewrightError
from rulewright._core.files import digest, read_bytes
from rulewright._core.limits import limit, over_limit
from rulewright.packs._archive import Archive
from rulewright.packs._container import largest_archive
from rulewright.packs._lookup import PackName
from rulewright.packs._scaffold import require_name
from rulewright.packs._signers import find_signer
from rulewright.packs._trust import changing_trust, read_trust
from rulewright.registry import _decisions as decisions
from rulewright.registry._connection import connect
from rulewright.registry._downloads import fetch_index, not_found, remember_serial, serial_key
from rulewright.registry._index import Index, Release, read_index, sign_index, sign_rotation
from rulewright.registry._references import choose_version, split_reference
from rulewright.registry._transport import Conflict, Location, command_at, locate
from rulewright.security._keys import KeySource, SigningKey, fingerprint, signing_key

_TRIES = 60
_TAG = re.compile(r"[A-Za-z][\w.-]{0,63}", re.A)


@dataclass(frozen=True)
class Pushed:
    name: str
    version: str
    digest: str
    fingerprint: str
    registry: str


def push(
    file: PackName,
    *,
    tags: str | tuple[str, ...] | list[str] = (),
    key: KeySource = None,
    registry: Location = None,
    expires_days: int | None = None,
) -> Pushed:
    """Publish an archive, signing it if this key has not. A version cannot change, but may be pushed again.

    Args:
        file: The `.rlpack` archive.
        tags: Tags to point at this version.
        key: A private key's PEM file or text. By default `RULEWRIGHT_SIGNING_KEY`, or else the keychain's.
        registry: A folder or a URL. By default, the one that is configured.
        expires_days: Clients refuse the index once it is this old, until it is changed or pushed again.

    Example:
        from rulewright.registry import push

        push("dist/acme-returns.rlpack", tags="stable", key="acme.pem")
    """
    data = read_bytes(file, largest_archive())
    archive = Archive.from_bytes(data, str(file))
    require_name(archive.name)
    signer = signing_key(key)
    version = archive.manifest.package.version
    if find_signer(archive, [signer.public]).status != "good":
        data = archive.signed(signer).to_bytes()
    release = Release(digest=archive.digest, bundle=digest(data), size=len(data))

    def add(index: Index) -> Index:
        published = index.versions.get(version, release)
        if published.digest != release.digest or version in index.tags:
            message = f"Version {version} is already published, with other content."
            raise RulewrightError(message, code="registry.immutable", where=index.name, hint="Raise the version.")
        if index.revoked and published.bundle != release.bundle:
            message = f"Version {version} is already published under an earlier key, and cannot be signed again."
            raise RulewrightError(message, code="registry.immutable", where=index.name, hint="Raise the version.")
        index = replace(index, versions={**index.versions, version: published})
        for name in [tags] if isinstance(tags, str) else tags:
            index = _tagged(index, name, version)
        return index if expires_days is None else replace(index, lifetime_days=expires_days or None)

    location, _ = _change(archive.name, add, key, registry, archive=data)
    return Pushed(archive.name, version, archive.digest, fingerprint(signer.public), location)


def tag(reference: str, name: str, *, key: KeySource = None, registry: Location = None) -> None:
    """Point a tag at a version.

    Args:
        reference: The version, as `NS/NAME@VERSION`.
        name: The tag.
        key: A private key's PEM file or text. By default `RULEWRIGHT_SIGNING_KEY`, or else the keychain's.
        registry: A folder or a URL. By default, the one that is configured.

    Example:
        from rulewright.registry import tag

        tag("acme/returns@0.1.0", "stable", key="acme.pem")
    """
    repository, selector = _split_exact(reference)
    _change(repository, lambda index: _tagged(index, name, choose_version(index, selector)), key, registry)


def yank(
    reference: str, *, reason: str = "", undo: bool = False, key: KeySource = None, registry: Location = None
) -> None:
    """Stop ranges and tags from choosing a version. Lockfiles that pin it keep working, with a warning.

    Args:
        reference: The version, as `NS/NAME@VERSION`.
        reason: What that warning says.
        undo: Make the version available again.
        key: A private key's PEM file or text. By default `RULEWRIGHT_SIGNING_KEY`, or else the keychain's.
        registry: A folder or a URL. By default, the one that is configured.

    Example:
        from rulewright.registry import yank

        yank("acme/returns@0.1.0", reason="The limit is wrong.", key="acme.pem")
    """
    repository, selector = _split_exact(reference)

    def mark(index: Index) -> Index:
        if selector not in index.versions:
            hint = f"It has {', '.join(index.versions)}."
            raise RulewrightError(
                f'There is no version "{selector}".', code="registry.no-version", where=repository, hint=hint
            )
        release = replace(index.versions[selector], yanked=None if undo else reason)
        return replace(index, versions={**index.versions, selector: release})

    _change(repository, mark, key, registry)


def rotate(
    name: str, new_key: KeySource, *, revoke: bool = False, key: KeySource = None, registry: Location = None
) -> None:
    """Hand a repository over to a new key.

    Args:
        name: The repository, as `NS/NAME`.
        new_key: The private key that signs from now on, as a PEM file or text.
        revoke: Also revoke the old key, so that nothing which it signed loads any more.
        key: A private key's PEM file or text. By default `RULEWRIGHT_SIGNING_KEY`, or else the keychain's.
        registry: A folder or a URL. By default, the one that is configured.

    Example:
        from rulewright.registry import rotate
        from rulewright.security import new_key

        new_key("next.pem")
        rotate("acme/returns", "next.pem", key="acme.pem")
    """
    require_name(name)
    old = signing_key(key)
    new = signing_key(new_key)

    def hand_over(index: Index) -> Index:
        if new.public in index.keys:
            raise RulewrightError("The repository has had that key before.", code="key.exists", where=name)
        rotations = (*index.rotations, sign_rotation(name, old, new.public))
        return replace(index, key=new.public, rotations=rotations, revoked=index.revoked + (old.public,) * revoke)

    _change(name, hand_over, key, registry, successor=new)


def revoke(name: str, key_fingerprint: str, *, key: KeySource = None, registry: Location = None) -> None:
    """Revoke a key that the repository had before its present one.

    Args:
        name: The repository, as `NS/NAME`.
        key_fingerprint: The fingerprint of the earlier key.
        key: A private key's PEM file or text. By default `RULEWRIGHT_SIGNING_KEY`, or else the keychain's.
        registry: A folder or a URL. By default, the one that is configured.

    Example:
        # Needs a repository whose key was rotated.
        from rulewright.registry import revoke

        revoke("acme/returns", old_fingerprint, key="next.pem")
    """
    require_name(name)

    def add(index: Index) -> Index:
        earlier = [each for each in index.keys[:-1] if fingerprint(each) == key_fingerprint.lower()]
        if not earlier:
            words = ["key", "rotate", name, "--new-key", "NEW.pem", "--revoke", *_key_flag(key)]
            hint = f"To revoke its present key: {command_at(locate(registry), *words)}"
            raise RulewrightError(
                "That is none of the repository's earlier keys.", code="key.unknown", where=name, hint=hint
            )
        return replace(index, revoked=tuple(dict.fromkeys((*index.revoked, *earlier))))

    _change(name, add, key, registry)


def recover(name: str, *, seen: int = 0, key: KeySource = None, registry: Location = None) -> Index:
    """Carry on from the index of a registry that was restored from a backup, and return it.

    It is signed again, with a serial above any that has been seen. Whatever was pushed, tagged, yanked, rotated or
    revoked after the backup has to be done again.

    Args:
        name: The repository.
        seen: The highest serial that anybody reports, if that may be higher than the one this machine has seen.
        key: The key that the restored index names.
        registry: The registry that was restored.

    Example:
        from rulewright.registry import recover

        recover("acme/returns", key="acme.pem")
    """
    require_name(name)
    return _change(name, lambda index: index, key, registry, above=seen)[1]


def _split_exact(reference: str) -> tuple[str, str]:
    name, selector = split_reference(reference)
    if selector is None:
        raise RulewrightError("No version is named.", code="usage", where=reference, hint=f"Write {name}@VERSION.")
    return name, selector


def _tagged(index: Index, name: str, version: str) -> Index:
    if not _TAG.fullmatch(name) or name in index.versions:
        raise RulewrightError(f'"{name}" cannot be a tag.', code="usage", hint="A tag is a word, such as stable.")
    return replace(index, tags={**index.tags, name: version})


def _change(
    name: str,
    edit: Callable[[Index], Index],
    key: KeySource,
    registry: Location,
    *,
    archive: bytes | None = None,
    successor: SigningKey | None = None,
    above: int | None = None,
) -> tuple[str, Index]:
    """The registry's location and the new index. With `above`, an old index is accepted and its serial raised."""
    signer = signing_key(key)
    with connect(registry) as source:
        seen = read_trust().serials.get(serial_key(source, name), 0)
        for attempt in range(_TRIES):
            old = fetch_index(source, name)
            if old is None and archive is None:
                raise not_found(source, name)
            if old is not None:
                _require_own(old, signer)
            if old is not None and above is None:  # Or we would sign a rollback ourselves, and undo a yank.
                command = command_at(source.location, "recover", name, *_key_flag(key))
                decisions.require_newest(old, seen, f"If you know that it was restored from a backup: {command}")
            base = old or Index(name=name, serial=seen, key=signer.public)
            new = _renewed(edit(base))
            if new == old and above is None:
                break
            serial = max(base.serial, seen, above or 0) + 1
            signed = sign_index(replace(new, serial=serial), successor or signer)
            if len(signed) > limit("index_bytes"):  # Nobody could read it, not even to take the change back.
                message = over_limit("The size of the index in bytes", "index_bytes")
                raise RulewrightError(message, code="upload.size", where=name)
            new = read_index(signed, name, name)
            try:
                source.publish(
                    name, signed, old.serial if old else 0, archive if len(new.versions) > len(base.versions) else None
                )
                break
            except Conflict:
                time.sleep(random.uniform(0, min(0.02 * 2**attempt, 1)))
        else:
            raise RulewrightError("Others keep changing it.", code="registry.conflict", where=name, hint="Try again.")
        with changing_trust() as store:
            remember_serial(store, source, new)
        return source.location, new


def _require_own(index: Index, signer: SigningKey) -> None:
    if index.key != signer.public:
        message = f"The repository's key is {fingerprint(index.key)}, and yours is {fingerprint(signer.public)}."
        raise RulewrightError(message, code="trust.key-changed", where=index.name, hint="Use that key, with --key.")


def _key_flag(key: KeySource) -> list[str]:
    """How to name the same key on a command line. A key's own text is never repeated."""
    return ["--key", str(key)] if isinstance(key, Path) else []


def _renewed(index: Index) -> Index:
    days = index.lifetime_days
    return replace(index, expires=datetime.now(UTC).replace(microsecond=0) + timedelta(days) if days else None)
