"""A repository's signed index, and where a registry keeps it. Nothing here does I/O."""

from datetime import datetime
from typing import Annotated

import msgspec
from msgspec import Meta

from rulewright._core.errors import RulewrightError
from rulewright.packs._container import canonical
from rulewright.packs._layout import Digest, PublicKey
from rulewright.packs._records import Record, encode_stored, read_stored
from rulewright.packs._source import VERSION
from rulewright.packs._trust import namespace_of
from rulewright.security._keys import SigningKey, verifies

LISTING_PATH = "v1/listing.jsonl"

_VERSION = 1

Label = Annotated[str, Meta(pattern=rf"^{VERSION}\Z")]


class Release(Record, frozen=True, kw_only=True):
    digest: Digest
    bundle: Digest
    size: Annotated[int, Meta(ge=1)]
    yanked: str | None = None
    """Why it should no longer be chosen."""


class Rotation(Record, frozen=True, kw_only=True):
    """The old key's word that the new one succeeds it."""

    old: PublicKey
    new: PublicKey
    signature: str


class Index(Record, frozen=True, kw_only=True):
    name: str
    serial: Annotated[int, Meta(ge=0, le=2**53)]
    key: PublicKey
    versions: dict[Label, Release] = {}
    tags: dict[Label, Label] = {}
    rotations: tuple[Rotation, ...] = ()
    revoked: tuple[PublicKey, ...] = ()
    expires: Annotated[datetime, Meta(tz=True)] | None = None
    lifetime_days: Annotated[int, Meta(ge=1, le=36500)] | None = None
    """Each change sets `expires` this far ahead."""

    @property
    def keys(self) -> list[str]:
        """Every key that the repository has had, oldest first."""
        return [*(rotation.old for rotation in self.rotations), self.key]


class _Envelope(Record, frozen=True, kw_only=True):
    format_version: int = _VERSION
    signed: Index
    signature: str


def index_path(name: str) -> str:
    return f"v1/{name}/index.json"


def blob_path(name: str, bundle: str) -> str:
    # Under the repository, so that whoever may read the one may read the other, and nobody else.
    return f"v1/{name}/blobs/{bundle.removeprefix('sha256:')}.rlpack"


def sign_index(index: Index, key: SigningKey) -> bytes:
    return encode_stored(_Envelope(signed=index, signature=key.sign(_signed_bytes(index))))


def sign_rotation(name: str, old: SigningKey, new: str) -> Rotation:
    return Rotation(old=old.public, new=new, signature=old.sign(_rotation_bytes(name, new)))


def read_index(data: bytes, name: str, where: str) -> Index:
    """An index that is consistent and signed by the key it names. Whether to trust that key is another question."""
    envelope = read_stored(data, _Envelope, where, version=_VERSION)
    index = envelope.signed
    if not verifies(index.key, envelope.signature, _signed_bytes(index)):
        raise RulewrightError("The index does not match its signature.", code="index.signature", where=where)
    if index.name != name:
        raise RulewrightError(f"This is the index of {index.name}, not of {name}.", code="index.name", where=where)
    for rotation, successor in zip(index.rotations, index.keys[1:], strict=True):
        if rotation.new != successor or not verifies(
            rotation.old, rotation.signature, _rotation_bytes(name, successor)
        ):
            raise RulewrightError("A key rotation is not signed by the old key.", code="index.rotation", where=where)
    if not set(index.revoked) <= set(index.keys) or not set(index.tags.values()) <= index.versions.keys():
        raise RulewrightError("It names a key or a version that is not its own.", code="index.invalid", where=where)
    return index


# The prefixes keep a signature of one kind from being passed off as another.
def _signed_bytes(index: Index) -> bytes:
    return b"rulewright index 1\n" + canonical(msgspec.to_builtins(index))


def _rotation_bytes(name: str, new: str) -> bytes:
    return f"rulewright rotation 1\n{namespace_of(name)}\n{new}".encode()
