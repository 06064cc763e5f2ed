"""The signed file. The signature covers the exact bytes of its "signed" member, so no reader has to canonicalise."""

import codecs
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Annotated, Any, Final, Literal

import msgspec

from rulewright._core import strictjson
from rulewright._core.errors import RulewrightError
from rulewright._core.files import decode, digest, require_version
from rulewright._core.limits import limit, over_limit
from rulewright._core.references import require_feed_id
from rulewright.security._keys import KeySource, signing_key, verifies

_FORMAT: Final = "rulewright.feed"
_FORMAT_VERSION = 1
# The same key may sign packs and receipts, and none of those signatures may count as a feed's.
_PURPOSE = b"rulewright.feed.v1\n"


class _Envelope(msgspec.Struct, frozen=True):
    format: Literal["rulewright.feed"]
    format_version: Any = None
    signature: str = ""
    signed: msgspec.Raw = msgspec.Raw(b"")


class _Signed(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    id: str
    version: Annotated[int, msgspec.Meta(ge=0, lt=1 << 53)]
    issued_at: Annotated[datetime, msgspec.Meta(tz=True)]
    data: Any


class Edition(msgspec.Struct, frozen=True):
    """What tells one release from another, without its data."""

    version: int
    issued_at: Annotated[datetime, msgspec.Meta(tz=True)]
    data_digest: str


@dataclass(frozen=True, eq=False)
class Document:
    """A release of a feed whose signature is good."""

    raw: bytes
    version: int
    issued_at: datetime
    digest: str
    content: str
    schemas_met: set[str] = field(default_factory=set)

    @cached_property
    def edition(self) -> Edition:
        return Edition(self.version, self.issued_at, digest(self.content.encode()))


def sign_feed(
    data: Any, *, id: str, version: int | None = None, issued_at: datetime | None = None, key: KeySource = None
) -> bytes:
    """The bytes of a signed feed.

    Args:
        data: What the feed holds, as JSON data.
        id: The id that its readers will ask for.
        version: A whole number that grows with each release. By default, the issue time in Unix milliseconds.
        issued_at: When it is issued, with a time zone. By default, now.
        key: A private key's PEM file or text. By default `RULEWRIGHT_SIGNING_KEY`, or else the keychain's.

    Example:
        from pathlib import Path

        from rulewright.feeds import sign_feed

        Path("shop.feed.json").write_bytes(sign_feed({"prices": {"A1": 19.9}}, id="shop", key="acme.pem"))
    """
    require_feed_id(id)
    issued_at = datetime.now(UTC) if issued_at is None else issued_at
    if not isinstance(issued_at, datetime) or issued_at.utcoffset() is None:
        raise RulewrightError("issued_at must be a datetime with a time zone.", code="clock.naive")
    if isinstance(data, dict) and data.get("format") == _FORMAT:
        raise RulewrightError("This is already a signed feed.", code="feed.malformed", hint="Sign the data itself.")
    if version is None:
        version = (issued_at - datetime.fromtimestamp(0, UTC)) // timedelta(milliseconds=1)
    try:
        fields = {"id": id, "version": version, "issued_at": issued_at.isoformat(), "data": data}
        signed = strictjson.dump(fields).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise RulewrightError(f"The data cannot be written as JSON: {error}.", code="feed.malformed") from None
    signer = signing_key(key)
    envelope = _Envelope(_FORMAT, _FORMAT_VERSION, signer.sign(_PURPOSE + signed), msgspec.Raw(signed))
    # One line with no line end, so that a checkout with Windows line ends has the same bytes.
    return read_document(msgspec.json.encode(envelope), id, signer.public).raw


def read_document(raw: bytes, id: str, key: str) -> Document:
    """Verify `raw`. Nothing in it is repeated in an error until its signature has been found good."""
    if len(raw) > limit("feed_bytes"):
        raise too_large()
    try:
        envelope = msgspec.json.decode(raw.removeprefix(codecs.BOM_UTF8), type=_Envelope)
    except msgspec.ValidationError:
        raise _unsigned() from None
    except (msgspec.DecodeError, ValueError, RecursionError):
        raise RulewrightError("It is not JSON, or is cut off.", code="feed.malformed") from None
    require_version(envelope.format_version, _FORMAT_VERSION, "")
    signed = bytes(envelope.signed)
    if not envelope.signature:
        raise _unsigned()
    if not verifies(key, envelope.signature, _PURPOSE + signed):
        message = "Its signature is not valid: it was changed or reformatted after signing, or another key signed it."
        raise RulewrightError(message, code="feed.signature")
    try:
        fields = msgspec.convert(strictjson.load(decode(signed, ""), ""), _Signed)
    except (RulewrightError, msgspec.ValidationError) as error:
        cause = str(getattr(error, "message", error)).rstrip(".")
        raise RulewrightError(f"What is signed is malformed. {cause}.", code="feed.malformed") from None
    if fields.id != id:
        raise RulewrightError(f'It was signed as the feed "{fields.id[:64]}".', code="feed.id")
    return Document(raw, fields.version, fields.issued_at, digest(signed), strictjson.dump(fields.data))


def too_large() -> RulewrightError:
    return RulewrightError(over_limit("The feed's size in bytes", "feed_bytes"), code="feed.size")


def _unsigned() -> RulewrightError:
    return RulewrightError("It is not signed.", code="feed.unsigned", hint="`rulewright feed sign` signs a feed.")
