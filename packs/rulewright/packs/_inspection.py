"""What a pack is and who signed it, for `validate`, `inspect` and `vet`. None of the pack's code runs here."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import msgspec

from rulewright._core.files import digest, read_bytes
from rulewright.packs._archive import Archive
from rulewright.packs._capabilities import capabilities, in_words
from rulewright.packs._container import largest_archive
from rulewright.packs._folder import SOURCE_FILE
from rulewright.packs._lockfile import read_lockfile
from rulewright.packs._lookup import PackName, find_pack, is_built_in, locked_parent
from rulewright.packs._pack import Pack
from rulewright.packs._plan import defaults_of, every_rule
from rulewright.packs._planned import Planned
from rulewright.packs._signers import Signer, find_signer
from rulewright.packs._trust import read_trust
from rulewright.security._keys import fingerprint


@dataclass(frozen=True)
class Examined:
    pack: Pack
    signer: Signer | None
    """None for a folder or a built-in pack."""
    bundle: str | None = None

    def to_dict(self) -> dict[str, Any]:
        pack = self.pack
        source = self.pack.source
        return {
            "name": source.name,
            "version": source.version,
            "description": source.description,
            "license": source.license,
            "digest": pack.digest,
            "bundle_digest": self.bundle,
            "signature": self.signer and {"status": self.signer.status, "fingerprint": self.signer.fingerprint},
            "capabilities": {each: in_words(each) for each in capabilities(pack)},
            "extends": [
                {"name": each.name, "version": each.source.version, "digest": each.digest} for each in pack.parents
            ],
            "params": pack.params,
            "rules": [_rule(each) for each in self._rules({})],
            "tests": len(source.tests),
            "files": sorted(pack.files),
        }

    def in_full(self, params: Mapping[str, Any]) -> dict[str, Any]:
        """`to_dict` with these values of the parameters, and with the facts and code of the whole family."""
        family = list(self.pack.family())
        rules = self._rules(params)
        return self.to_dict() | {
            "values": dict(params),
            "rules": [_rule(each) | {"facts": each.facts_read()} for each in rules],
            "requires": [package for each in family for package in each.source.requires],
            "feeds": [msgspec.to_builtins(feed) for each in family for feed in each.source.references],
            "sandboxes": [msgspec.to_builtins(each.source.sandbox) for each in family if each.source.sandbox],
            "code": [code for each in {each.digest: each for each in family}.values() for code in _code(each)],
        }

    def _rules(self, params: Mapping[str, Any]) -> list[Planned]:
        return every_rule(self.pack, defaults_of(self.pack) | dict(params), validate=False)


def _rule(planned: Planned) -> dict[str, Any]:
    spec = planned.spec
    return {"severity": spec.severity, **msgspec.to_builtins(spec), "pack": planned.pack.name, "on": planned.is_on}


def _code(pack: Pack) -> Iterator[dict[str, str]]:
    for runs, paths in (("isolated", pack.source.checks.values()), ("natively", pack.source.plugins)):
        for path in paths:
            text = pack.files[path].decode(errors="replace")
            yield {"pack": pack.name, "file": path, "runs": runs, "text": text}


def examine(name: PackName, key: str | None = None) -> Examined:
    """Open a pack whatever its signature, and report on that. With `key`, only that key counts."""
    if not is_built_in(name) and os.path.isfile(name) and not str(name).endswith(SOURCE_FILE):  # noqa: PTH113
        data = read_bytes(name, largest_archive())
        trust = read_trust()
        archive = Archive.from_bytes(data, str(name))
        signer = find_signer(archive, [key] if key else trust.keys_for(archive.name), trust.revoked_for(archive.name))
        standing = "trusted" if signer.status == "good" and not key else "unverified"
        return Examined(archive.to_pack(standing, locked_parent), signer, digest(data))
    pack = find_pack(name)
    if pack.standing == "own":
        return Examined(pack, None)
    entry = next(entry for entry in read_lockfile() if entry.digest == pack.digest)
    return Examined(pack, Signer("good" if key in (None, entry.key) else "bad", fingerprint(entry.key)), entry.bundle)
