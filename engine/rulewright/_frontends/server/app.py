"""The routes."""

import asyncio
import contextlib
import signal
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, get_args

import msgspec
from fastapi import FastAPI, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from rulewright._core.errors import RulewrightError, suggest
from rulewright._core.fingerprint import fingerprint
from rulewright._core.limits import limit, over_limit
from rulewright._core.logs import get_logger
from rulewright._frontends.server import bodies
from rulewright._frontends.server.access import ServerAccess
from rulewright._frontends.server.bodies import Body, read_body, write_body
from rulewright._frontends.server.gatekeeper import Gatekeeper
from rulewright._frontends.server.guardrail import Guardrail
from rulewright._frontends.server.metrics import Metrics
from rulewright._frontends.server.openapi import Description
from rulewright._frontends.server.policies import Policies
from rulewright._frontends.server.service import Service
from rulewright._runtime.sessions.approvals import Approvals, ApprovalStatus, HeldCall, is_storable

Value = TypeVar("Value")

_logger = get_logger("rulewright.server")
_SMALL_BYTES = 16 << 10
_APPROVER = ("approver",)


class _Server:
    """What the routes share."""

    def __init__(self, policies: Policies, access: ServerAccess, threads: int) -> None:
        self.policies = policies
        self.access = access
        self.metrics = Metrics()
        self.description = Description()
        self.workers = ThreadPoolExecutor(threads, "rulewright")

    async def in_thread(self, work: Callable[..., Value], *arguments: Any) -> Value:
        return await asyncio.get_running_loop().run_in_executor(self.workers, work, *arguments)

    async def read(self, request: Request, kind: type[Body]) -> tuple[Body, bool]:
        """The request's body, and whether it is small."""
        data = await _receive(request)
        if len(data) <= _SMALL_BYTES:
            return read_body(data, kind), True
        return await self.in_thread(read_body, data, kind), False

    async def decide(self, request: Request, kind: type[Any], work: Callable[..., msgspec.Struct]) -> Response:
        body, is_small = await self.read(request, kind)
        policy = self.policies.find(body.pack)
        if not is_small or body.session is not None or not policy.is_quick:
            return _json(await self.in_thread(work, policy, body))
        # Handing it to a thread would cost as much as deciding it.
        started = time.perf_counter()
        answer = work(policy, body)
        policy.took(time.perf_counter() - started)
        return _json(answer)

    def reload(self) -> None:
        try:
            self.policies.reload()
        except Exception as error:
            self.metrics.reloads.labels("failed").inc()
            message = f"The packs were not reloaded, and the old ones still apply. {error}"
            _logger.error("%s", message)
            raise RulewrightError(message, code="reload.failed") from None
        self.metrics.reloads.labels("done").inc()
        _logger.info("Reloaded %s.", ", ".join(policy.name for policy in self.policies))

    @contextlib.asynccontextmanager
    async def running(self, app: FastAPI) -> AsyncIterator[None]:
        # Windows has no SIGHUP, and only a program's main thread can handle a signal.
        with contextlib.suppress(AttributeError, RuntimeError, ValueError):
            asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, self.workers.submit, self.reload)
        yield
        self.workers.shutdown()
        self.policies.store.close()


def create_app(policies: Policies, access: ServerAccess, *, threads: int = 16) -> FastAPI:
    server = _Server(policies, access, threads)
    app = FastAPI(
        title="Rulewright",
        version="1",
        lifespan=server.running,
        docs_url=None,  # The interactive pages load scripts from another host.
        redoc_url=None,
        redirect_slashes=False,
        telemetry={"logs": False},  # Where OpenTelemetry is set up, FastAPI would export each fault unmasked.
        exception_handlers={404: _no_route, 405: _wrong_method},
        generate_unique_id_function=lambda route: route.name,
    )
    app.add_middleware(Gatekeeper, access=access, metrics=server.metrics)
    _add_decisions(app, server)
    _add_approvals(app, server)
    _add_operations(app, server)
    server.description.attach(app)
    return app


def _add_decisions(app: FastAPI, server: _Server) -> None:
    described = server.description.of
    service = Service(server.metrics)
    guardrail = Guardrail(server.metrics)

    @app.post("/v1/calls", **described(bodies.CallRequest, bodies.DecisionAnswer))
    async def decide_call(request: Request) -> Response:
        """Decide a tool call. Run it only if `allowed` is true. In a session, it then counts as running."""
        return await server.decide(request, bodies.CallRequest, service.call)

    @app.post("/v1/check", **described(bodies.CheckRequest, bodies.VerdictAnswer))
    async def check_output(request: Request) -> Response:
        """Check a reply, or a whole conversation."""
        return await server.decide(request, bodies.CheckRequest, service.check)

    @app.post("/v1/results", **described(bodies.ResultRequest, bodies.VerdictAnswer))
    async def check_result(request: Request) -> Response:
        """Apply the rules with `scope: results` to what a call returned. A session also records it."""
        return await server.decide(request, bodies.ResultRequest, service.result)

    @app.post("/v1/messages", **described(bodies.MessagesRequest, bodies.Added))
    async def add_messages(request: Request) -> Response:
        """Tell a session what the user and the model said."""
        return await server.decide(request, bodies.MessagesRequest, service.add)

    @app.post("/beta/litellm_basic_guardrail_api", **described(bodies.GuardrailRequest, bodies.GuardrailAnswer))
    async def litellm_guardrail(request: Request) -> Response:
        """LiteLLM's generic guardrail. The header `X-Rulewright-Pack` chooses among several packs."""
        body, _ = await server.read(request, bodies.GuardrailRequest)
        # Not `additional_provider_specific_params`, which LiteLLM lets its own clients change.
        policy = server.policies.find(request.headers.get("x-rulewright-pack"))
        return _json(await server.in_thread(guardrail.answer, policy, body))


def _add_approvals(app: FastAPI, server: _Server) -> None:
    described = server.description.of
    approvals = Approvals(server.policies.store)

    async def settle(request: Request, id: str, how: Callable[..., HeldCall]) -> Response:
        server.access.require_approver(request.headers)
        body, _ = await server.read(request, bodies.Settlement)
        return _json(await server.in_thread(lambda: how(id, by=body.by, note=body.note)))

    @app.get("/v1/approvals", **described(None, bodies.ApprovalList, by=_APPROVER))
    async def list_approvals(request: Request, status: str = "pending", session: str | None = None) -> Response:
        """The held calls with this `status`, or `all`, oldest first."""
        server.access.require_approver(request.headers)
        statuses: dict[str, ApprovalStatus | None] = {each: each for each in get_args(ApprovalStatus)} | {"all": None}
        if status not in statuses:
            raise RulewrightError("There is no such status.", code="request.invalid", hint=suggest(status, statuses))
        if not is_storable(session or ""):
            raise RulewrightError("The session's id is not text.", code="request.invalid")
        return _json({"approvals": await server.in_thread(lambda: approvals.list(statuses[status], session=session))})

    @app.get("/v1/approvals/{id}", **described(None, bodies.ApprovalState, by=("agent", "approver")))
    async def get_approval(request: Request, id: str) -> Response:
        """What became of a held call. The approver gets the whole of it."""
        is_approver = server.access.is_approver(request.headers)
        if not is_approver:
            server.access.require_agent(request.headers)
        held = await server.in_thread(approvals.get, id)
        return _json(held if is_approver else bodies.ApprovalState(id=id, status=held.status, expires=held.expires))

    @app.post("/v1/approvals/{id}/approve", **described(bodies.Settlement, bodies.ApprovalBody, by=_APPROVER))
    async def approve(request: Request, id: str) -> Response:
        """Let a held call run once, when its session makes it again."""
        return await settle(request, id, approvals.approve)

    @app.post("/v1/approvals/{id}/deny", **described(bodies.Settlement, bodies.ApprovalBody, by=_APPROVER))
    async def deny(request: Request, id: str) -> Response:
        """Refuse a held call, or withdraw an approval that was not used yet."""
        return await settle(request, id, approvals.deny)


def _add_operations(app: FastAPI, server: _Server) -> None:
    described = server.description.of

    def served() -> Response:
        rubrics = [policy.checker.rubric for policy in server.policies]
        packs = [bodies.ServedPack(name=one.name, version=one.version, fingerprint=fingerprint(one)) for one in rubrics]
        return _json(bodies.PackList(packs))

    @app.get("/health", **described(None, bodies.Health, by=()))
    async def health() -> Response:
        """The server is up, and has its packs."""
        return _json(bodies.Health("ok"))

    @app.get("/v1/packs", **described(None, bodies.PackList))
    async def list_packs() -> Response:
        """The packs that a request can choose."""
        return served()

    @app.post("/v1/reload", **described(None, bodies.PackList, by=_APPROVER))
    async def reload(request: Request) -> Response:
        """Read the packs and the context again. If any of that fails, the old ones all stay."""
        server.access.require_approver(request.headers)
        await server.in_thread(server.reload)
        return served()

    @app.get("/metrics", response_class=Response, openapi_extra={"security": [{"agent": []}]})
    async def metrics() -> Response:
        """Counts and times, for Prometheus."""
        return Response(generate_latest(server.metrics.registry), media_type=CONTENT_TYPE_LATEST)


async def _receive(request: Request) -> bytes:
    headers = request.headers
    # A page can send a form or plain text to any address without asking first, but not JSON.
    is_json = headers.get("content-type", "").partition(";")[0].strip().lower() == "application/json"
    if not is_json or headers.get("content-encoding", "identity") != "identity":
        message = "The body must be uncompressed JSON, with the header Content-Type: application/json."
        raise RulewrightError(message, code="request.content_type")
    most = limit("request_bytes")
    size = int(headers.get("content-length", 0))
    data = bytearray()
    if size <= most:
        async for chunk in request.stream():
            data += chunk
            if len(data) > most:
                break
    if max(size, len(data)) > most:
        raise RulewrightError(over_limit("The request's size in bytes", "request_bytes"), code="request.too_large")
    return bytes(data)


def _json(body: object) -> Response:
    return Response(write_body(body), media_type="application/json")


async def _no_route(request: Request, error: Exception) -> Response:
    raise RulewrightError("There is no such route.", code="request.route", hint="/openapi.json lists them.")


async def _wrong_method(request: Request, error: Exception) -> Response:
    raise RulewrightError("This route takes another method.", code="request.method", hint="/openapi.json lists them.")
