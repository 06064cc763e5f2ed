"""A registry over HTTP: any file server for reading, and the hosted index for writing too."""

import base64
import contextlib
import email.utils
import functools
import json
import time
from datetime import UTC, datetime
from typing import Any

import httpx

from rulewright.core.errors import RulewrightError
from rulewright.core.references import is_loopback
from rulewright.registry.logins import find_api_key
from rulewright.registry.transport import Conflict, Progress, command_at, is_safe, too_large

_TRIES = 4
_REDIRECTS = 5
_LONGEST_WAIT = 60
_SECONDS_IN_ALL = 300
_SMALL = 1 << 16


class WebRegistry:
    def __init__(self, location: str, *, chosen: bool = True) -> None:
        self.location, self._chosen = location, chosen
        self._clients: dict[bool, httpx.Client] = {}

    @functools.cached_property
    def api_key(self) -> str | None:
        return find_api_key(self.location, chosen=self._chosen)

    def read(self, path: str, most: int, *, progress: Progress | None = None, as_user: bool = False) -> bytes | None:
        # Anonymous first: a public pull has no business in the keychain.
        key = self.api_key if as_user or "api_key" in vars(self) else None
        status, data = self._request("GET", path, most, key=key, progress=progress)
        if status in (401, 403, 404) and key is None and self.api_key:
            status, data = self._request("GET", path, most, key=self.api_key, progress=progress)
        if status == 404:
            return None
        return self._accepted(status, data)

    def publish(self, name: str, index: bytes, previous_serial: int, archive: bytes | None) -> None:
        encoded = archive and base64.b64encode(archive).decode()
        change = {"index": index.decode(), "previous_serial": previous_serial, "archive": encoded}
        self.call("POST", f"repositories/{name}/index", change)

    def call(self, method: str, path: str, body: Any = None) -> Any:
        """Use the hosted index's API."""
        status, data = self._request(method, f"api/v1/{path}", _SMALL, key=self.api_key, body=body)
        if status == 409:
            raise Conflict
        answer = _json_object(data)
        if answer is None and status in (200, 403, 404, 405, 413, 501):
            hint = "For a file server, push to the folder that it serves."
            raise RulewrightError(
                "This is not a hosted index.", code="registry.read-only", where=self.location, hint=hint
            )
        self._accepted(status, data)
        return answer

    def close(self) -> None:
        for client in self._clients.values():
            client.close()

    def _accepted(self, status: int, data: bytes) -> bytes:
        if 200 <= status < 300:
            return data
        said = (_json_object(data) or {}).get("detail")
        message = said[:2000] if isinstance(said, str) else f"The registry answered with HTTP {status}."
        hint = f"Run `{command_at(self.location, 'login')}`, or set RULEWRIGHT_API_KEY." if status == 401 else None
        message = message.replace(key, "...") if (key := vars(self).get("api_key")) else message
        raise RulewrightError(message, code=f"registry.http-{status}", where=self.location, hint=hint)

    def _request(
        self, method: str, path: str, most: int, *, key: str | None, body: Any = None, progress: Progress | None = None
    ) -> tuple[int, bytes]:
        """Every request is safe to repeat: reads are, and a write names the serial that it replaces."""
        tries = 1
        while True:
            wait = 0.1 * 2**tries
            try:
                with contextlib.closing(self._open(method, path, key, body)) as response:
                    wait = _retry_after(response.headers.get("retry-after", "")) or wait
                    if response.status_code not in (429, 502, 503, 504) or tries == _TRIES or wait > _LONGEST_WAIT:
                        return response.status_code, _download(response, most, progress)
            except (httpx.HTTPError, httpx.InvalidURL, OSError) as error:
                if (
                    tries == _TRIES
                    or isinstance(error, httpx.ReadTimeout)
                    or not isinstance(error, httpx.TransportError)
                ):
                    cut = isinstance(error, httpx.RemoteProtocolError)
                    what = "The download was cut off" if cut else "The registry cannot be reached"
                    code = "download.cut-off" if cut else "registry.unreachable"
                    raise RulewrightError(
                        f"{what}: {error or type(error).__name__}.", code=code, where=self.location
                    ) from None
            time.sleep(wait)
            tries += 1

    def _open(self, method: str, path: str, key: str | None, body: Any) -> httpx.Response:
        url = first = httpx.URL(f"{self.location}/{path}")
        for _ in range(_REDIRECTS + 1):
            # Uncompressed, so that the size limit holds for what arrives and not only for what is sent.
            headers = {"Accept-Encoding": "identity"}
            if key and (url.scheme, url.netloc) == (first.scheme, first.netloc):
                headers["Authorization"] = f"Bearer {key}"
            client = self._client(url)
            timeout = httpx.Timeout(30 if method == "GET" else 150, connect=10)  # The server runs an upload's tests.
            response = client.send(
                client.build_request(method, url, headers=headers, json=body, timeout=timeout), stream=True
            )
            if not response.has_redirect_location or method != "GET":
                return response
            response.close()
            url = url.join(response.headers["location"])
            if not is_safe(url.scheme, url.host) or (is_loopback(url.host) and not is_loopback(first.host)):
                break
        message = "The registry redirects too often, or to an address that is not allowed."
        raise RulewrightError(message, code="registry.redirect", where=self.location)

    def _client(self, url: httpx.URL) -> httpx.Client:
        secure = url.scheme == "https"
        if secure not in self._clients:
            # Plain HTTP is only ever loopback: it needs no certificates, which are slow to load, and no proxy.
            self._clients[secure] = httpx.Client(verify=secure, trust_env=secure)
        return self._clients[secure]


def _download(response: httpx.Response, most: int, progress: Progress | None) -> bytes:
    data, deadline, where = bytearray(), time.monotonic() + _SECONDS_IN_ALL, str(response.url.copy_with(query=None))
    for chunk in response.iter_raw():
        data += chunk
        if not response.is_success and len(data) > _SMALL:
            break
        if response.is_success and len(data) > most:
            raise too_large(where, most)
        if time.monotonic() > deadline:
            raise RulewrightError(f"The download took over {_SECONDS_IN_ALL} s.", code="download.slow", where=where)
        if progress and response.is_success:
            progress(where, len(data), most)
    return bytes(data)


def _retry_after(value: str) -> float | None:
    if value.isdecimal():
        return float(value)
    try:
        return max((email.utils.parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds(), 0)
    except (TypeError, ValueError):
        return None


def _json_object(data: bytes) -> dict[str, Any] | None:
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(data), dict):
            return value
    return None
