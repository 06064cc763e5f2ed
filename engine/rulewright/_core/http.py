"""The HTTP client of registries, feeds and log servers: bounded in size and time, with guarded redirects."""

import contextlib
import email.utils
import functools
import os
import ssl
import time
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

import httpx

from rulewright._core.references import is_loopback

ERROR_BYTES = 1 << 16

_BUSY = (429, 502, 503, 504)
_LONGEST_WAIT = 60
_MOST_REDIRECTS = 5
_GZIP = zlib.MAX_WBITS | 16

Cause = Literal["size", "slow", "redirect", "cut-off", "unreachable"]


class HttpFailure(Exception):
    """There is no answer to use. Each caller words it for its own users, and gives it a code of its own."""

    def __init__(self, cause: Cause, detail: str = "") -> None:
        super().__init__(detail or cause)
        self.cause = cause


@dataclass(frozen=True)
class HttpAnswer:
    status: int
    reason: str
    headers: httpx.Headers
    body: bytes
    """Of an error, only the start."""


@dataclass(frozen=True, kw_only=True)
class HttpRequest:
    url: str
    most: int
    """The size in bytes that the body may have, both as it is sent and unpacked."""
    timeout: float
    """In seconds, for each read."""
    seconds: float = 300
    """For the whole body."""
    method: str = "GET"
    headers: Mapping[str, str] | None = None
    authorization: str | None = None
    """It never follows a redirect to another origin."""
    json: Any = None
    progress: Callable[[int], None] | None = None


class HttpClient:
    """Keeps its connections until it is closed.

    Args:
        tries: How often a request is made while the server is busy or out of reach. It must be safe to repeat.
        may_follow: Says whether a GET of the first URL may be redirected to the second. Without it, a redirect is the
            answer.
    """

    def __init__(self, *, tries: int = 1, may_follow: Callable[[httpx.URL, httpx.URL], bool] | None = None) -> None:
        self._tries = tries
        self._may_follow = may_follow
        self._clients: dict[tuple[str, bool], httpx.Client] = {}

    def send(self, request: HttpRequest) -> HttpAnswer:
        attempt = 1
        while True:
            wait = 0.1 * 2**attempt
            is_last = attempt >= self._tries
            try:
                with contextlib.closing(self._open(request)) as response:
                    wait = _retry_after(response.headers.get("retry-after", "")) or wait
                    if response.status_code not in _BUSY or is_last or wait > _LONGEST_WAIT:
                        body = _read(response, request)
                        return HttpAnswer(response.status_code, response.reason_phrase, response.headers, body)
            except (httpx.HTTPError, httpx.InvalidURL, OSError, zlib.error) as error:
                if is_last or isinstance(error, httpx.ReadTimeout) or not isinstance(error, httpx.TransportError):
                    raise _failure(error) from None
            time.sleep(wait)
            attempt += 1

    def close(self) -> None:
        for client in self._clients.values():
            client.close()

    def _open(self, request: HttpRequest) -> httpx.Response:
        url = first = httpx.URL(request.url)
        timeout = httpx.Timeout(request.timeout, connect=min(request.timeout, 10))
        for _ in range(_MOST_REDIRECTS + 1):
            headers = {"Accept-Encoding": "gzip", **(request.headers or {})}
            if request.authorization and is_same_origin(first, url):
                headers["Authorization"] = request.authorization
            client = self._client(url)
            built = client.build_request(request.method, url, headers=headers, json=request.json, timeout=timeout)
            response = client.send(built, stream=True)
            if response.next_request is None or self._may_follow is None or request.method != "GET":
                return response
            response.close()
            url = response.next_request.url
            if not self._may_follow(first, url):
                raise HttpFailure("redirect", "to another origin, which is refused")
        raise HttpFailure("redirect", f"more than {_MOST_REDIRECTS} times")

    def _client(self, url: httpx.URL) -> httpx.Client:
        # A proxy would carry a loopback request, and its credentials, off this machine.
        key = url.scheme, not is_loopback(url.host)
        if key not in self._clients:
            authorities = _authorities(url.scheme, os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))
            self._clients[key] = httpx.Client(verify=authorities, trust_env=key[1])
        return self._clients[key]


def is_same_origin(first: httpx.URL, second: httpx.URL) -> bool:
    return (first.scheme, first.host, first.port) == (second.scheme, second.host, second.port)


def _read(response: httpx.Response, request: HttpRequest) -> bytes:
    most = request.most if response.is_success else ERROR_BYTES
    deadline = time.monotonic() + request.seconds
    received = bytearray()
    for chunk in response.iter_raw():
        received += chunk
        if len(received) > most:
            break
        if time.monotonic() > deadline:
            raise HttpFailure("slow", f"it took over {request.seconds:g} s")
        if request.progress and response.is_success:
            request.progress(len(received))
    body = bytes(received)
    if len(body) <= most and response.headers.get("content-encoding", "").lower() == "gzip":
        # Unpacked here, because the library would unpack any amount.
        body = zlib.decompressobj(_GZIP).decompress(body, most + 1)
    if len(body) > most and response.is_success:
        raise HttpFailure("size")
    return body


def _failure(error: Exception) -> HttpFailure:
    if isinstance(error, httpx.TimeoutException):
        return HttpFailure("slow", "it timed out")
    if isinstance(error, httpx.RemoteProtocolError | httpx.ReadError | zlib.error):
        return HttpFailure("cut-off", "its answer was cut off or garbled")  # The error may quote an echoed token.
    return HttpFailure("unreachable", str(error) or type(error).__name__)


def _retry_after(value: str) -> float | None:
    if value.isdecimal():
        return float(value)
    try:
        return max((email.utils.parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds(), 0)
    except (TypeError, ValueError):
        return None


@functools.cache
def _authorities(scheme: str, file: str | None, folder: str | None) -> ssl.SSLContext:
    """Loading certificates takes far longer than a request, so it is done once for each setting, and only for TLS."""
    return httpx.create_ssl_context() if scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
