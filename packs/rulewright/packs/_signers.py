"""Who signed an archive. These decisions do no I/O."""

import shlex
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from rulewright._core.errors import RulewrightError
from rulewright.packs._archive import Archive
from rulewright.security._keys import fingerprint, verifies


@dataclass(frozen=True)
class Signer:
    status: Literal["good", "unsigned", "unchecked", "bad", "revoked"]
    fingerprint: str | None = None

    def __str__(self) -> str:
        return {
            "good": f"good, by {self.fingerprint}",
            "unsigned": "none: the archive is unsigned",
            "unchecked": "not checked: no key is trusted for this namespace",
            "bad": "BAD: no signature is by a key that is trusted for this namespace",
            "revoked": f"REVOKED: the key {self.fingerprint} must not be used",
        }[self.status]


def find_signer(archive: Archive, keys: Collection[str], revoked: Collection[str] = ()) -> Signer:
    """One signature by one of `keys` is enough. A key id is only a label, so every pair is tried."""
    if not archive.signatures:
        return Signer("unsigned")
    signed = archive.members["manifest.json"]
    by = [key for key in (*keys, *revoked) if any(verifies(key, each.signature, signed) for each in archive.signatures)]
    if good := [key for key in by if key not in revoked]:
        return Signer("good", fingerprint(good[0]))
    if by:
        return Signer("revoked", fingerprint(by[0]))
    return Signer("bad" if keys else "unchecked")


def require_signer(archive: Archive, signer: Signer, *, allow_unsigned: bool) -> None:
    if signer.status == "good" or (allow_unsigned and signer.status in ("unsigned", "unchecked")):
        return
    trust = f"If you trust its publisher: rulewright trust add {archive.manifest.package.namespace} KEY.pub"
    sign = shlex.join(["rulewright", "sign", archive.where])
    hints = {
        "unsigned": f"Sign it with `{sign}`, or accept it with --allow-unsigned (allow_unsigned=True).",
        "revoked": "Get a version that is signed with the publisher's new key.",
    }
    raise RulewrightError(
        f"Its signature is {signer}.",
        code=f"trust.{signer.status}",
        where=archive.where,
        hint=hints.get(signer.status, trust),
    )
