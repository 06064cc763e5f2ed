"""What a pack is and who signed it, for `validate`, `inspect` and `vet`. None of the pack's code runs here."""

import os
from dataclasses import dataclass
from typing import Any

import msgspec

from rulewright.core.files import digest, read_bytes
from rulewright.packs.archive import Archive
from rulewright.packs.capabilities import capabilities, in_words
from rulewright.packs.container import largest_archive
from rulewright.packs.finding import PackName, find_pack, is_built_in, locked_parent
from rulewright.packs.folder import SOURCE_FILE
from rulewright.packs.lockfile import read_lockfile
from rulewright.packs.pack import Pack
from rulewright.packs.signers import Signer, find_signer
from rulewright.packs.trust import read_trust
from rulewright.security.keys import fingerprint


@dataclass(frozen=True)
class Examined:
    pack: Pack
    signer: Signer | None
    """None for a folder or a built-in pack."""
    bundle: str | None = None

    def to_dict(self) -> dict[str, Any]:
        pack, source = self.pack, self.pack.source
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
            "rules": [
                {"severity": spec.severity, **msgspec.to_builtins(spec), "pack": each.name}
                for each in pack.family()
                for spec in each.source.rules
            ],
            "tests": len(source.tests),
            "files": sorted(pack.files),
        }


def examine(name: PackName, key: str | None = None) -> Examined:
    """Open a pack whatever its signature, and report on that. With `key`, only that key counts."""
    if not is_built_in(name) and os.path.isfile(name) and not str(name).endswith(SOURCE_FILE):  # noqa: PTH113
        data, trust = read_bytes(name, largest_archive()), read_trust()
        archive = Archive.from_bytes(data, str(name))
        signer = find_signer(archive, [key] if key else trust.keys_for(archive.name), trust.revoked_for(archive.name))
        standing = "trusted" if signer.status == "good" and not key else "unverified"
        return Examined(archive.to_pack(standing, locked_parent), signer, digest(data))
    pack = find_pack(name)
    if pack.standing == "own":
        return Examined(pack, None)
    entry = next(entry for entry in read_lockfile() if entry.digest == pack.digest)
    return Examined(pack, Signer("good" if key in (None, entry.key) else "bad", fingerprint(entry.key)), entry.bundle)
