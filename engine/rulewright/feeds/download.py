"""One conditional GET, bounded in time and size, that never leaves the feed's origin."""

import functools
import os
import ssl
import threading
import time
import zlib
from concurrent.futures import Future

import httpx

from rulewright.core.errors import RulewrightError
from rulewright.core.limits import limit
from rulewright.core.references import is_loopback
from rulewright.feeds.document import too_large
from rulewright.security import credentials

_MOST_REDIRECTS = 5
_GZIP = zlib.MAX_WBITS | 16

Download = tuple[bytes | None, str | None]
"""The body, or None if the server says that it has not changed; and the ETag."""


def download(url: str, token: str | None, etag: str | None, timeout: float) -> Download:
    headers = {"Accept": "application/json", "Accept-Encoding": "gzip", "Cache-Control": "no-cache"}
    if secret := token and credentials.resolve(token):
        headers["Authorization"] = f"Bearer {secret}"
    if etag:
        headers["If-None-Match"] = etag
    answer: Future[Download] = Future()

    def work() -> None:
        try:
            answer.set_result(_get(httpx.URL(url), headers, timeout))
        except Exception as error:
            answer.set_exception(error)

    # The library's timeouts are for each read, so they bound neither a name lookup nor a server that drips.
    threading.Thread(target=work, name="rulewright-feed", daemon=True).start()
    try:
        return answer.result(timeout)
    except (TimeoutError, httpx.TimeoutException):
        raise _unreachable(f"It did not arrive within {timeout:g} s.") from None
    except (httpx.RemoteProtocolError, httpx.ReadError, zlib.error):  # Their text may quote a token that was echoed.
        raise _unreachable("The server's answer was cut off or garbled.") from None
    except (httpx.HTTPError, httpx.InvalidURL, OSError) as error:
        raise _unreachable(f"It cannot be reached: {str(error) or type(error).__name__}.") from None


def _get(url: httpx.URL, headers: dict[str, str], timeout: float) -> Download:
    deadline = time.monotonic() + timeout
    authorities = _authorities(url.scheme, os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))
    # A proxy would carry a loopback request, and its token, off this machine in the clear.
    with httpx.Client(headers=headers, timeout=timeout, verify=authorities, trust_env=not is_loopback(url.host)) as web:
        for _ in range(_MOST_REDIRECTS + 1):
            with web.stream("GET", url) as response:
                if response.next_request is None:
                    return _read(response, deadline)
                target = response.next_request.url
            if (target.scheme, target.host, target.port) != (url.scheme, url.host, url.port):
                message = "The server redirects to another origin, which is refused."
                raise RulewrightError(message, code="feed.redirect", hint="Declare the URL that it leads to.")
            url = target
    raise RulewrightError(f"The server redirects more than {_MOST_REDIRECTS} times.", code="feed.redirect")


def _read(response: httpx.Response, deadline: float) -> Download:
    if response.status_code == 304 and (asked := response.request.headers.get("if-none-match")):
        return None, asked
    if response.status_code != 200:
        hint = "Check the feed's token." if response.status_code in (401, 403) else None
        raise _unreachable(f"The server answered with HTTP {response.status_code}.", hint)
    most, body = limit("feed_bytes"), bytearray()
    for chunk in response.iter_raw():
        body += chunk
        if len(body) > most:
            raise too_large()
        if time.monotonic() > deadline:
            raise TimeoutError
    # Unpacked here, because the library would unpack any amount.
    is_packed = response.headers.get("content-encoding", "").lower() == "gzip"
    raw = zlib.decompressobj(_GZIP).decompress(body, most + 1) if is_packed else bytes(body)
    etag = response.headers.get("etag", "")
    return raw, etag if etag.isascii() and 0 < len(etag) < 1000 else None


@functools.cache
def _authorities(scheme: str, file: str | None, folder: str | None) -> ssl.SSLContext:
    """Loading certificates takes far longer than a request, so it is done once for each setting, and only for TLS."""
    return httpx.create_ssl_context() if scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def _unreachable(message: str, hint: str | None = None) -> RulewrightError:
    return RulewrightError(message, code="feed.unreachable", hint=hint)
