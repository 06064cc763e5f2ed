"""A registry over HTTP: any file server for reading, and the hosted index for writing too."""

import base64
import contextlib
import functools
import json
from typing import Any

import httpx

from rulewright._core.errors import RulewrightError
from rulewright._core.http import HttpClient, HttpFailure, HttpRequest
from rulewright._core.references import is_loopback
from rulewright.registry._logins import find_api_key
from rulewright.registry._transport import Conflict, Progress, command_at, is_safe, too_large

_TRIES = 4
_SMALL = 1 << 16
_FAILURES = {
    "redirect": ("registry.redirect", "The registry redirects too often, or to an address that is not allowed."),
    "slow": ("download.slow", "The registry is too slow: {}."),
    "cut-off": ("download.cut-off", "The download was cut off."),
    "unreachable": ("registry.unreachable", "The registry cannot be reached: {}."),
}


class WebRegistry:
    def __init__(self, location: str, *, chosen: bool = True) -> None:
        self.location = location
        self._chosen = chosen
        self._client = HttpClient(tries=_TRIES, may_follow=_may_follow)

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
        self._client.close()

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
        url = f"{self.location}/{path}"
        where = url.partition("?")[0]
        request = HttpRequest(
            url=url,
            method=method,
            most=most,
            timeout=30 if method == "GET" else 150,  # The server runs an upload's tests.
            headers={"Accept-Encoding": "identity"},  # So that progress counts the bytes that the index lists.
            authorization=key and f"Bearer {key}",
            json=body,
            progress=None if progress is None else lambda size: progress(where, size, most),
        )
        try:
            answer = self._client.send(request)
        except HttpFailure as failure:
            if failure.cause == "size":
                raise too_large(where, most) from None
            code, message = _FAILURES[failure.cause]
            raise RulewrightError(message.format(failure), code=code, where=self.location) from None
        return answer.status, answer.body


def _may_follow(first: httpx.URL, target: httpx.URL) -> bool:
    """To a CDN, but not to plain HTTP, and not from elsewhere to this machine."""
    return is_safe(target.scheme, target.host) and (is_loopback(first.host) or not is_loopback(target.host))


def _json_object(data: bytes) -> dict[str, Any] | None:
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(data), dict):
            return value
    return None
