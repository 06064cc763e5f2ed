"""The three computations that the format specifies: a salted digest, the fingerprint, and what is signed."""

import hmac
from collections.abc import Mapping
from typing import Any

import msgspec
import rfc8785

from rulewright._core.errors import RulewrightError
from rulewright._core.files import digest


def canonical(value: Any, *, simple: bool = False) -> bytes:
    """RFC 8785. `simple` promises ASCII keys and only small integers, for which sorted JSON is the same."""
    try:
        return msgspec.json.encode(value, order="sorted") if simple or type(value) is str else rfc8785.dumps(value)
    except (rfc8785.CanonicalizationError, UnicodeError, TypeError) as error:
        raise RulewrightError(f"It has no RFC 8785 form: {error}.", code="receipt.invalid") from None


def salted(salt: str, part: str, data: bytes) -> str | None:
    """The digest of a part's canonical bytes, or None for a part that was not used."""
    if data == b"null":
        return None
    return "hmac-sha256:" + hmac.digest(bytes.fromhex(salt), f"{part}\n".encode() + data, "sha256").hex()


def fingerprint_of(document: Mapping[str, Any], *, simple: bool = False) -> str:
    body = {key: value for key, value in document.items() if key not in ("fingerprint", "signature")}
    return digest(canonical(body, simple=simple))


def signed_message(fingerprint: str) -> bytes:
    # The same key may sign packs, so the message says what it is.
    return f"rulewright.receipt.v1\n{fingerprint}".encode()
