"""Ed25519 keys. A public key is handled as its raw 32 bytes in base64, which is also how files store it."""

import base64
import contextlib
import hashlib
import os
from pathlib import Path

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from rulewright._core.errors import RulewrightError
from rulewright._core.files import read_bytes, write_atomically
from rulewright.security import _keychain as keychain

_ENTRY = "signing-key"
_INSTEAD = "Use a key file: `rulewright key new --out NAME.pem`, then --key NAME.pem or RULEWRIGHT_SIGNING_KEY."


class SigningKey:
    """A private key. Its `repr` and errors never show it."""

    def __init__(self, key: Ed25519PrivateKey | None = None) -> None:
        self._key = key or Ed25519PrivateKey.generate()
        self.public = _encode(self._key.public_key().public_bytes_raw())

    @classmethod
    def from_pem(cls, pem: bytes, where: str) -> "SigningKey":
        with contextlib.suppress(ValueError, TypeError, UnsupportedAlgorithm):
            if isinstance(key := serialization.load_pem_private_key(pem, None), Ed25519PrivateKey):
                return cls(key)
        message = "This is not an unencrypted Ed25519 private key in PEM form."
        raise RulewrightError(
            message, code="key.invalid", where=where, hint="`rulewright key new --out NAME.pem` makes one."
        )

    def sign(self, data: bytes) -> str:
        return _encode(self._key.sign(data))

    def to_pem(self) -> bytes:
        form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        return self._key.private_bytes(*form)


KeySource = SigningKey | str | os.PathLike[str] | None


def given_key(source: KeySource) -> SigningKey | None:
    """The key in a PEM file, or else in RULEWRIGHT_SIGNING_KEY, which holds the PEM text or a path."""
    if isinstance(source, SigningKey):
        return source
    if source is not None:
        if "PRIVATE KEY" in str(source):
            return SigningKey.from_pem(str(source).encode(), "key")
        return SigningKey.from_pem(read_bytes(source, 1 << 16), str(source))
    if not (value := os.environ.get("RULEWRIGHT_SIGNING_KEY")):
        return None
    # Whatever else it holds may be a mangled key, so it is never shown as a path.
    pem = read_bytes(value, 1 << 16) if os.path.isfile(value) else value.replace("\\n", "\n").encode()  # noqa: PTH113
    return SigningKey.from_pem(pem, "RULEWRIGHT_SIGNING_KEY")


def keychain_key() -> SigningKey | None:
    pem = keychain.get_secret(keychain.SERVICE, _ENTRY, instead=_INSTEAD)
    return SigningKey.from_pem(pem.encode(), "the keychain") if pem else None


def signing_key(source: KeySource = None) -> SigningKey:
    if key := given_key(source) or keychain_key():
        return key
    raise RulewrightError("There is no signing key.", code="key.missing", hint="Make one with `rulewright key new`.")


def new_key(path: str | os.PathLike[str] | None = None) -> SigningKey:
    """Make a signing key. No key is ever overwritten.

    Args:
        path: The private key's file. Its public half goes beside it, as `.pub`. By default, the key goes in the
            keychain.

    Example:
        from rulewright.security import new_key

        new_key("team.pem")  # This also writes team.pub.
    """
    key = SigningKey()
    if path is None:
        if keychain_key():
            raise RulewrightError(
                "The keychain already has a key.", code="key.exists", hint="See `rulewright key show`."
            )
        keychain.set_secret(keychain.SERVICE, _ENTRY, key.to_pem().decode(), instead=_INSTEAD)
        return key
    path = Path(path)
    public = path.with_suffix(".pub")
    if path == public or path.exists() or public.exists():
        raise RulewrightError(
            f"A new key needs two unused names: this, and {public}.",
            hint="Choose another, such as acme.pem.",
            code="key.exists",
            where=str(path),
        )
    write_atomically(path, key.to_pem(), mode=0o600)
    write_atomically(public, public_pem(key.public).encode())
    return key


def read_public_key(path: str | os.PathLike[str]) -> str:
    pem = read_bytes(path, 1 << 16)
    with contextlib.suppress(ValueError, UnsupportedAlgorithm):
        if isinstance(key := serialization.load_pem_public_key(pem), Ed25519PublicKey):
            return _encode(key.public_bytes_raw())
    hint = "This is the private half; pass the .pub file." if b"PRIVATE KEY" in pem else None
    raise RulewrightError(
        "This is not an Ed25519 public key in PEM form.", code="key.invalid", where=str(path), hint=hint
    )


def public_pem(public: str) -> str:
    key = Ed25519PublicKey.from_public_bytes(base64.b64decode(public))
    return key.public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo).decode()


def fingerprint(public: str) -> str:
    """160 bits of the key's SHA-256, in hex. It also serves as the key's id in an archive."""
    return hashlib.sha256(base64.b64decode(public)).hexdigest()[:40]


def verifies(public: str, signature: str, data: bytes) -> bool:
    try:
        raw = base64.b64decode(signature, validate=True)
        Ed25519PublicKey.from_public_bytes(base64.b64decode(public, validate=True)).verify(raw, data)
    except (InvalidSignature, ValueError):
        return False
    return _encode(raw) == signature


def _encode(data: bytes) -> str:
    return base64.b64encode(data).decode()
