"""From what a user typed to a Pack: a built-in name, a locked name, a source folder or an archive."""

import functools
import os
import re
import shlex
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from rulewright._core.errors import RulewrightError, suggest
from rulewright.packs._folder import SOURCE_FILE, read_folder
from rulewright.packs._lockfile import Locked, read_lockfile, read_stored_archive
from rulewright.packs._pack import Pack
from rulewright.packs._source import NAME

if TYPE_CHECKING:
    from rulewright.packs._layout import Dependency

PackName = str | os.PathLike[str]

_LIBRARY = Path(__file__).with_name("library")


def built_in_names() -> list[str]:
    return sorted(f"{path.parts[-3]}/{path.parts[-2]}" for path in _LIBRARY.glob(f"*/*/{SOURCE_FILE}"))


def is_built_in(name: PackName) -> bool:
    return _is_name(name) and (_LIBRARY / name / SOURCE_FILE).is_file()


def is_shipped(pack: Pack) -> bool:
    """Whether it is this release's built-in pack, and not another that has the name."""
    return is_built_in(pack.name) and find_pack(pack.name).digest == pack.digest


def is_locked(name: PackName) -> bool:
    return _is_name(name) and any(entry.direct and entry.name == name for entry in read_lockfile())


def find_pack(name: PackName, *, allow_unsigned: bool = False) -> Pack:
    if not isinstance(name, str | os.PathLike):
        raise RulewrightError(f"A pack is given by its name or path, not by {name!r}.", code="pack.not-found")
    return _find(str(name) if _is_name(name) else Path(name), None, allow_unsigned=allow_unsigned, within=())


def open_locked(entry: Locked) -> Pack:
    """Verify a stored archive again, offline. The entry's key vouches for the entry's digest alone."""
    from rulewright.packs._archive import Archive
    from rulewright.packs._signers import find_signer, require_signer
    from rulewright.packs._trust import read_trust

    archive = Archive.from_bytes(read_stored_archive(entry), f"{entry.name}@{entry.version}")
    if (archive.name, archive.manifest.package.version, archive.digest) != (entry.name, entry.version, entry.digest):
        raise RulewrightError(
            "The archive is not the one that the lockfile names.", code="lock.mismatch", where=archive.where
        )
    require_signer(
        archive, find_signer(archive, [entry.key], read_trust().revoked_for(entry.name)), allow_unsigned=False
    )
    return archive.to_pack("locked", locked_parent)


def locked_parent(dependency: "Dependency") -> Pack:
    for entry in read_lockfile():
        if entry.digest == dependency.digest:
            return open_locked(entry)
    pull = shlex.join(["rulewright", "pull", f"{dependency.name}@{dependency.digest}"])
    raise RulewrightError(
        f"It extends {dependency.name} {dependency.version}, which is not locked here.",
        code="pack.not-found",
        hint=f"Run this, with --registry if that is not your usual one: {pull}",
    )


def _is_name(name: PackName) -> bool:
    return isinstance(name, str) and re.fullmatch(NAME, name) is not None


def _find(name: str | Path, beside: Path | None, *, allow_unsigned: bool, within: tuple[Path, ...]) -> Pack:
    if is_built_in(name):
        return _built_in(name)
    locked = {entry.name: entry for entry in read_lockfile() if entry.direct} if _is_name(name) else {}
    if name in locked:
        return open_locked(locked[str(name)])
    path = beside / name if beside else Path(name)
    path = path.parent if path.name == SOURCE_FILE else path
    if os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises for a name that is too long)
        return _open_archive(path, allow_unsigned)
    if not os.path.isfile(path / SOURCE_FILE):  # noqa: PTH113
        raise _not_found(name, path, [*built_in_names(), *locked])
    if path.resolve() in within:
        circle = " -> ".join(each.name for each in (*within, path.resolve()))
        raise RulewrightError(f"These packs extend each other in a cycle: {circle}.", code="pack.cycle")
    within = (*within, path.resolve())
    return read_folder(path, lambda parent, folder: _find(parent, folder, allow_unsigned=False, within=within))


@functools.cache
def _built_in(name: str) -> Pack:
    return replace(read_folder(_LIBRARY / name, lambda parent, _: _built_in(parent)), is_built_in=True)


def _open_archive(path: Path, allow_unsigned: bool) -> Pack:
    from rulewright.packs._archive import Archive
    from rulewright.packs._signers import find_signer, require_signer
    from rulewright.packs._trust import read_trust

    if path.suffix.lower() in (".yaml", ".yml"):
        raise RulewrightError(f"A pack's source must be named {SOURCE_FILE}.", code="pack.not-found", where=str(path))
    archive = Archive.read(path)
    trust = read_trust()
    signer = find_signer(archive, trust.keys_for(archive.name), trust.revoked_for(archive.name))
    require_signer(archive, signer, allow_unsigned=allow_unsigned)
    return archive.to_pack("trusted" if signer.status == "good" else "unverified", locked_parent)


def _not_found(name: str | Path, path: Path, known: list[str]) -> RulewrightError:
    if os.path.isdir(path):  # noqa: PTH112
        hint = "`rulewright init` starts a pack."
        return RulewrightError(f'The folder "{path}" has no {SOURCE_FILE}.', code="pack.not-found", hint=hint)
    pull = f" To get it from a registry: rulewright pull {name}" if _is_name(name) else ""
    message = f'No built-in or locked pack, folder or file is named "{name}".'
    return RulewrightError(message, code="pack.not-found", hint=suggest(name, known) + pull)
