"""A reference feed as it is declared, and the snapshot of it that one run sees."""

import ipaddress
import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Literal

from rulewright._core import strictjson
from rulewright._core.dataclass import dataclass
from rulewright._core.errors import RulewrightError
from rulewright._core.files import read_text
from rulewright._core.finding import Abstain
from rulewright._core.values import detach, plain_fields

Duration = float | str | timedelta

# In PEM, the 32 bytes of an Ed25519 key follow a fixed prefix that ends on a base64 boundary.
PUBLIC_KEY = (
    r"^\s*(?:-----BEGIN PUBLIC KEY-----\s*)?(?:MCowBQYDK2VwAyEA)?([A-Za-z0-9+/]{42}[AEIMQUYcgkosw048]=)"
    r"\s*(?:-----END PUBLIC KEY-----\s*)?$"
)
UNITS = {"d": 86_400, "h": 3_600, "m": 60, "s": 1}

# Narrower than the standard, so that the host which a user grants is the host that every URL parser finds.
_URL = r"(?i)(https?)://([a-z0-9._-]+|\[[0-9a-f:]+\])(?::(\d{1,5}))?(?:[/?][^\x00-\x20\x7f\\{}#]*)?"
_LONGEST_SECONDS = 100 * 365 * UNITS["d"]


@dataclass(frozen=True)
class Feed:
    """Signed JSON that rules look facts up in. A duration is seconds, a timedelta, or text such as "15m" or "2d".

    Attributes:
        id: The id that its publisher signed.
        url: https:, or http: on this machine.
        key: The publisher's Ed25519 public key: base64, PEM, or the path of a .pub file.
        path: A signed file, in place of a URL.
        document: The bytes of a signed file, in place of a URL.
        schema: A JSON Schema for the data.
        token: env:NAME or keyring:SERVICE/NAME. It is sent as a bearer token.
        max_age: How long after its signed issue time it may be used. By default a day; with `pin` or `document`, for
            ever.
        pin: The digest of the one release to accept.
        cache: Keep the last good copy on disk, and not only in memory.
        last_known_good: If the source fails, use the last good copy for this long after the source last gave it.
            Implies `cache`.
        timeout: The longest that the whole download may take.

    Example:
        from rulewright import Feed

        feed = Feed("shop", "https://feeds.example.com/shop.feed.json", key="acme.pub", max_age="12h")
    """

    id: str
    url: str | None = None
    _: KW_ONLY
    key: str | os.PathLike[str]
    path: str | os.PathLike[str] | None = None
    document: bytes | None = field(default=None, repr=False)
    schema: Mapping[str, Any] | None = field(default=None, repr=False, hash=False)
    token: str | None = None
    max_age: Duration | None = None
    pin: str | None = None
    cache: bool = False
    last_known_good: Duration | None = None
    timeout: Duration = 10

    def __post_init__(self) -> None:
        require_feed_id(self.id)
        try:
            self._validate()
            object.__setattr__(self, "key", _public_key(self.key))
            object.__setattr__(self, "schema", detach(self.schema))
            if self.path is not None:
                object.__setattr__(self, "path", Path(os.path.expanduser(self.path)).absolute())  # noqa: PTH111
        except RulewrightError as error:
            error.where = error.where or f'feed "{self.id}"'
            raise

    @property
    def location(self) -> str | None:
        """Where it comes from, as records show it: without the query, which may hold a secret."""
        return self.url.partition("?")[0] if self.url else Path(self.path).as_uri() if self.path else None

    def _validate(self) -> None:
        if [self.url, self.path, self.document].count(None) != 2:
            raise _invalid("A feed needs exactly one source.", "Give it a URL or a file.")
        kinds: dict[str, Any] = {"path": str | os.PathLike, "document": bytes, "schema": dict, "cache": bool}
        for name, kind in kinds.items():
            if not isinstance(value := getattr(self, name), kind | None):
                raise _invalid(f'"{name}" cannot be a {type(value).__name__}.')
        if "\0" in str(self.path):
            raise _invalid("A path cannot hold a null character.")
        if self.url is not None:
            origin_of(self.url)
        if self.token is not None and self.url is None:
            raise _invalid("Only a feed with a URL takes a token.")
        if self.pin is not None and not re.fullmatch(r"sha256:[0-9a-f]{64}", str(self.pin)):
            raise _invalid("The pin is not a digest.", "Copy the sha256:... that `rulewright feed sign` printed.")
        for duration in (self.max_age, self.last_known_good):
            if duration is not None:
                seconds(duration)
        seconds(self.timeout)


@dataclass(frozen=True, kw_only=True)
class Reference:
    """One feed as one run saw it."""

    id: str
    status: Literal["fresh", "last_known_good", "supplied", "unusable"]
    url: str | None = None
    version: int | None = None
    digest: str | None = None
    issued_at: datetime | None = None
    age_seconds: float | None = None
    problem: str | None = None
    """Why it is unusable, why the last good copy stood in, or why it could not be cached."""
    content: str | None = field(default=None, repr=False)
    """The data as JSON text; None if it is unusable."""

    @property
    def text(self) -> str:
        """The data as JSON, for a prompt. Raises `Abstain` with the cause if the feed is unusable."""
        if self.content is None:
            raise Abstain(f'The feed "{self.id}" cannot be used. {self.problem}')
        return self.content

    @property
    def data(self) -> Any:
        """A new copy of the data, so that no reader can change what another sees. It raises as `text` does."""
        return strictjson.parse(self.text)

    def to_dict(self) -> dict[str, Any]:
        return plain_fields(self)


class Snapshot(Mapping[str, Reference]):
    """A run's references by id. The agent is handed it, so it is read-only; unlike a mapping proxy, it pickles."""

    def __init__(self, references: Iterable[Reference]) -> None:
        self._references = {each.id: each for each in references}

    def __getitem__(self, id: str) -> Reference:
        return self._references[id]

    def __iter__(self) -> Iterator[str]:
        return iter(self._references)

    def __len__(self) -> int:
        return len(self._references)

    def __repr__(self) -> str:
        return repr(self._references)


def require_feed_id(id: object) -> None:
    if not isinstance(id, str) or not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,63}", id, re.A):
        raise _invalid("A feed's id is 1 to 64 letters, digits and ._-", 'Choose one such as "exchange-rates".')


def origin_of(url: object) -> str:
    """The scheme, host and port of a feed's URL, in one spelling. The URL may hold a secret, so it is not repeated."""
    match = re.fullmatch(_URL, url, re.A) if isinstance(url, str) else None
    if not match or not 0 < int(match[3] or 1) < 1 << 16:
        hint = "Write it like https://example.com/rates.feed.json. A secret goes in token, and a local file in path."
        raise _invalid("The URL is not valid, or has a user name, a fragment or a placeholder.", hint)
    scheme = match[1].lower()
    host = match[2].lower()
    port = int(match[3] or 0)
    if scheme == "http" and not is_loopback(host.strip("[]")):
        raise _invalid("Plain HTTP is allowed only on this machine.", "Use an https: URL.")
    return f"{scheme}://{host}" + ("" if port in (0, 443 if scheme == "https" else 80) else f":{port}")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def seconds(duration: Duration) -> float:
    length = math.nan
    if isinstance(duration, timedelta):
        length = duration.total_seconds()
    elif isinstance(duration, str):
        if match := re.fullmatch(r"(\d+(?:\.\d+)?) ?([dhms])", duration):
            length = float(match[1]) * UNITS[match[2]]
    elif type(duration) in (int, float):
        length = duration
    if not 0 < length <= _LONGEST_SECONDS:
        hint = 'Give seconds, or text such as "90s", "15m", "12h" or "30d".'
        raise _invalid(f"{duration!r} is not a duration above zero and within 100 years.", hint)
    return length


def _public_key(key: object) -> str:
    if isinstance(key, os.PathLike) or (isinstance(key, str) and key.endswith(".pub")):
        key = read_text(key)
    if not isinstance(key, str) or not (match := re.match(PUBLIC_KEY, key)):
        hint = "Give the publisher's .pub file, or the key that `rulewright feed sign` printed."
        raise _invalid("The key is not an Ed25519 public key.", hint)
    return match[1]


def _invalid(message: str, hint: str | None = None) -> RulewrightError:
    return RulewrightError(message, code="feed.invalid", hint=hint)
