"""What this user trusts: keys by namespace, revocations, grants by digest, and the newest index seen of each pack."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from rulewright._core.errors import RulewrightError
from rulewright._core.files import home, locked, read_bytes
from rulewright.packs._layout import Digest, PublicKey
from rulewright.packs._records import Record, read_stored, write_stored

_VERSION = 1


class Trust(Record, frozen=True, kw_only=True):
    format_version: int = _VERSION
    keys: dict[str, set[PublicKey]] = {}
    revoked: dict[str, set[PublicKey]] = {}
    """By namespace, so that one publisher cannot revoke another's key."""
    grants: dict[Digest, set[str]] = {}
    serials: dict[str, int] = {}

    def keys_for(self, name: str) -> set[str]:
        return self.keys.get(namespace_of(name), set()) - self.revoked_for(name)

    def revoked_for(self, name: str) -> set[str]:
        return self.revoked.get(namespace_of(name), set())

    def add_key(self, namespace: str, key: str) -> None:
        if key in self.revoked_for(namespace):
            raise RulewrightError(f'This key has been revoked for "{namespace}".', code="trust.revoked")
        self.keys.setdefault(namespace, set()).add(key)


def namespace_of(name: str) -> str:
    return name.partition("/")[0]


def read_trust() -> Trust:
    path = _path()
    return read_stored(read_bytes(path), Trust, str(path), version=_VERSION) if path.exists() else Trust()


@contextlib.contextmanager
def changing_trust() -> Iterator[Trust]:
    """Change the trust store in place. Nothing is written if the block raises."""
    with locked(_path()):
        trust = read_trust()
        yield trust
        write_stored(_path(), trust)


def _path() -> Path:
    return home() / "trust.json"
