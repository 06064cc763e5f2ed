"""What stands around every route: the check of the request's source, the answer to any fault, and the clock."""

import time

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from rulewright._core.errors import RulewrightError
from rulewright._core.logs import get_logger
from rulewright._frontends.server.access import ServerAccess
from rulewright._frontends.server.metrics import Metrics
from rulewright._frontends.server.problems import INTERNAL, problem, status_of

_logger = get_logger("rulewright.server")

# Every other path needs the agents' token, so a route that is added later is closed until it is listed here.
_OPEN = ("/health", "/openapi.json")
_WITH_OWN_CHECK = ("/v1/approvals", "/v1/reload")


class Gatekeeper:
    def __init__(self, app: ASGIApp, access: ServerAccess, metrics: Metrics) -> None:
        self._app = app
        self._access = access
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started = time.perf_counter()
        try:
            self._admit(scope)
            await self._app(scope, receive, send)
        except ClientDisconnect:
            return
        except RulewrightError as error:
            if status_of(error) >= 500:
                _logger.error("error[%s]: %s", error.code, error)
            await self._refuse(error, scope, receive, send)
        except Exception:
            # Here, and not in uvicorn, so that the traceback is masked.
            _logger.exception("A request failed.")
            await self._refuse(INTERNAL, scope, receive, send)
        if (route := scope.get("route")) is not None:
            self._metrics.seconds.labels(route.path).observe(time.perf_counter() - started)

    def _admit(self, scope: Scope) -> None:
        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
        self._access.check_source(headers)
        if scope["path"] not in _OPEN and not scope["path"].startswith(_WITH_OWN_CHECK):
            self._access.require_agent(headers)

    async def _refuse(self, error: RulewrightError, scope: Scope, receive: Receive, send: Send) -> None:
        self._metrics.errors.labels(error.code).inc()
        await problem(error)(scope, receive, send)
