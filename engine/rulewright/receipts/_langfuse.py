"""Fetching one trace through Langfuse's public API."""

import json
import os
from base64 import b64encode
from contextlib import closing
from typing import Any
from urllib.parse import quote, urlencode

import httpx

from rulewright._core.errors import RulewrightError
from rulewright._core.http import HttpClient, HttpFailure, HttpRequest
from rulewright._core.limits import limit, over_limit
from rulewright._core.references import is_loopback
from rulewright._core.trace import Trace
from rulewright.security._credentials import resolve
from rulewright.traces._loader import load_traces

_SECONDS = 30
_MOST_PAGES = 1000
_NO_SUCH_ENDPOINT = (404, 405, 410, 501)
_HINTS = {
    401: "Check the public and secret keys, and that the host is their project's region.",
    403: "Use the keys of the trace's project.",
    429: "Its rate limit was reached; try again in a minute.",
}


def fetch_langfuse_trace(
    trace_id: str,
    *,
    host: str | None = None,
    public_key_ref: str = "env:LANGFUSE_PUBLIC_KEY",
    secret_key_ref: str = "env:LANGFUSE_SECRET_KEY",
) -> Trace:
    """Fetch one trace from a Langfuse server.

    Args:
        trace_id: The trace's id in Langfuse.
        host: The server. Without it, `LANGFUSE_BASE_URL` or `LANGFUSE_HOST` has to name one.
        public_key_ref: Where the public key is: `env:NAME` or `keyring:SERVICE/NAME`.
        secret_key_ref: Where the secret key is, in the same form.

    Example:
        # Needs a Langfuse server.
        from rulewright.receipts import fetch_langfuse_trace

        conversation = fetch_langfuse_trace("4bf92f35", host="https://langfuse.example.com")
    """
    url = _address(host or os.environ.get("LANGFUSE_BASE_URL") or os.environ.get("LANGFUSE_HOST"))
    if not trace_id.strip(". "):
        raise RulewrightError(f'"{trace_id}" is not the id of a trace.', code="langfuse.not-found")
    keys = f"{resolve(public_key_ref)}:{resolve(secret_key_ref)}"
    with closing(HttpClient()) as client:
        api = _Api(client, str(url), f"Basic {b64encode(keys.encode()).decode()}")
        whole = api.get(f"traces/{quote(trace_id, safe='')}")
        records = [whole] if whole else api.observations(trace_id)
    for trace in load_traces(records, format="langfuse") if records else ():
        if trace.id == trace_id:
            return trace
    hint = "Check the id and the project's keys. A new trace can take some minutes to appear."
    raise RulewrightError(f'There is no trace "{trace_id}".', code="langfuse.not-found", where=str(url), hint=hint)


class _Api:
    def __init__(self, client: HttpClient, url: str, authorization: str) -> None:
        self._client = client
        self._url = url
        self._authorization = authorization
        self._room = limit("log_record_bytes")

    def observations(self, trace_id: str) -> list[Any]:
        """Langfuse 4 replaces the trace endpoint with pages of observations. A page before the last may be empty."""
        query = {"traceId": trace_id, "fields": "core,basic,io,metadata,model,usage", "limit": "1000"}
        found: list[Any] = []
        for _ in range(_MOST_PAGES):
            page = self.get("v2/observations", query)
            if page is None and "cursor" not in query:
                return []
            if not page or not isinstance(page.get("data"), list) or not isinstance(page.get("meta"), dict):
                raise self._bad_reply("A page of the trace's observations is missing.")
            found += page["data"]
            if not page["meta"].get("cursor"):
                return found
            query["cursor"] = page["meta"]["cursor"]
        raise self._bad_reply(f"The trace's observations did not end after {_MOST_PAGES:,} pages.")

    def get(self, path: str, query: dict[str, str] | None = None) -> dict[str, Any] | None:
        url = f"{self._url.rstrip('/')}/api/public/{path}{f'?{urlencode(query)}' if query else ''}"
        request = HttpRequest(url=url, most=self._room, timeout=_SECONDS, authorization=self._authorization)
        try:
            answer = self._client.send(request)
        except HttpFailure as failure:
            if failure.cause == "size":
                raise self._bad_reply(over_limit("The trace's size in bytes", "log_record_bytes")) from None
            message = f"Cannot reach Langfuse: {failure}."
            raise RulewrightError(message, code="langfuse.unreachable", where=self._url) from None
        if answer.status in _NO_SUCH_ENDPOINT:
            return None
        if answer.status != 200:
            hint = "Give the address that it redirects to." if answer.status // 100 == 3 else _HINTS.get(answer.status)
            raise self._bad_reply(f"Langfuse answered {answer.status} {answer.reason}.", hint)
        self._room -= len(answer.body)
        try:
            value = json.loads(answer.body)
        except (ValueError, RecursionError):
            value = None
        if not isinstance(value, dict):
            raise self._bad_reply("The reply is not a JSON object.", "Check that the host is a Langfuse server.")
        return value

    def _bad_reply(self, message: str, hint: str | None = None) -> RulewrightError:
        return RulewrightError(message, code="langfuse.reply", where=self._url, hint=hint)


def _address(host: str | None) -> httpx.URL:
    if not host:
        hint = "Pass --host or host=, or set LANGFUSE_BASE_URL."
        raise RulewrightError("No Langfuse server is named, and there is no default.", code="langfuse.host", hint=hint)
    try:
        url = httpx.URL(host.strip())
        local = url.scheme == "http" and is_loopback(url.host)
        if url.host and not url.userinfo and (url.scheme == "https" or local):
            return url
    except (httpx.InvalidURL, ValueError):
        pass
    message = "A Langfuse host is an https: URL, or an http: URL on loopback, with no credentials in it."
    raise RulewrightError(message, code="langfuse.host")
