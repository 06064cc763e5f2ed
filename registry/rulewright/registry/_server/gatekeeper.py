"""What happens to every request before a route sees it: who is it, how often, how large; and the access log."""

import logging
import math
import time

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rulewright._core.limits import limit
from rulewright.packs._container import largest_archive
from rulewright.registry._server.access import Caller, authenticate
from rulewright.registry._server.database import IndexDatabase

log = logging.getLogger("rulewright.registry")


class IndexGatekeeper:
    def __init__(self, app: ASGIApp, database: IndexDatabase, per_minute: int) -> None:
        self._app = app
        self._database = database
        self._per_minute = per_minute
        self._minute = 0
        self._requests = dict[str, int]()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        headers = Headers(scope=scope)
        address = (scope.get("client") or ("-",))[0]
        given = headers.get("authorization")
        caller = authenticate(self._database, given.partition(" ")[2].strip()) if given else Caller()
        scope["caller"] = caller
        who = caller.key_id if caller and caller.key_id else "-"

        async def logged(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], (b"x-content-type-options", b"nosniff")]
                # No header and no query is logged, and a key only by its id.
                log.info("%s %s %s %.200r %s", address, who, scope["method"], scope["path"], message["status"])
            await send(message)

        refusal = None if scope["path"] == "/health" else self._refusal(scope, headers, caller, address)
        await (refusal or self._app)(scope, receive, logged)

    def _refusal(self, scope: Scope, headers: Headers, caller: Caller | None, address: str) -> JSONResponse | None:
        if wait := self._wait(caller.key_id if caller and caller.key_id else address):
            return _refuse(429, f"The limit is {self._per_minute} requests a minute.", {"Retry-After": str(wait)})
        writes = scope["method"] in ("POST", "PUT")
        if caller is None or (writes and caller.user is None):
            problem = "This API key is unknown or revoked." if caller is None else "This needs an API key."
            return _refuse(401, problem, {"WWW-Authenticate": "Bearer"})
        if writes and caller.scope != "write":
            return _refuse(403, "This API key may only read.")
        if "transfer-encoding" in headers:
            return _refuse(411, "A request must state its length.")
        if int(headers.get("content-length", 0)) > largest_archive() * 4 // 3 + 2 * limit("index_bytes"):
            return _refuse(413, "The upload is too large.")
        return None

    def _wait(self, client: str) -> int:
        """Seconds until `client` may ask again. Counts start afresh each minute, which also bounds their memory."""
        minute, second = divmod(time.monotonic(), 60)
        if minute != self._minute:
            self._minute = int(minute)
            self._requests = {}
        self._requests[client] = self._requests.get(client, 0) + 1
        return math.ceil(60 - second) if self._requests[client] > self._per_minute else 0


def _refuse(status: int, detail: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"detail": detail}, status, headers)
