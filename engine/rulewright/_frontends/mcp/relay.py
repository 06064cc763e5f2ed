"""Passing messages both ways, and stopping at each `tools/call` and at whatever answers one."""

import contextlib
import json
from dataclasses import dataclass
from typing import Any

import anyio
from anyio.to_thread import run_sync
from mcp.shared.message import SessionMessage
from mcp.types import (
    CONNECTION_CLOSED,
    INVALID_PARAMS,
    INVALID_REQUEST,
    PARSE_ERROR,
    ErrorData,
    JSONRPCError,
    JSONRPCMessage,
    JSONRPCNotification,
    JSONRPCRequest,
    JSONRPCResponse,
    RequestId,
)
from pydantic import ValidationError

from rulewright._core.logs import get_logger
from rulewright._frontends.mcp.tool_calls import RunningCall, ToolCalls
from rulewright._frontends.mcp.upstreams import Upstream

_logger = get_logger("rulewright.mcp")

_UNREADABLE = "The MCP server's answer could not be read, so it was withheld. The request may have had its effect."


@dataclass
class _Request:
    id: RequestId
    method: str
    call: RunningCall | None = None
    is_admitted: bool = False
    is_cancelled: bool = False
    """Its answer may still come, and is then checked like any other."""


class Relay:
    """Each direction keeps its order. Rules run in a thread, so a slow one does not hold up the other direction."""

    def __init__(self, calls: ToolCalls, upstream: Upstream, to_client: Any, to_server: Any) -> None:
        self._calls = calls
        self._upstream = upstream
        self._to_client = to_client
        self._to_server = to_server
        self._open: dict[RequestId, _Request] = {}
        self._answered = anyio.Event()

    async def from_client(self, message: JSONRPCMessage) -> None:
        if isinstance(message, JSONRPCRequest):
            if own_answer := await self._admit(message):
                await self._to_client.send(SessionMessage(own_answer))
                return
        elif isinstance(message, JSONRPCNotification):
            if message.method == "tools/call":
                _logger.warning("A tools/call without an id was dropped.")
                return
            if message.method == "notifications/cancelled":
                self._cancel((message.params or {}).get("requestId"))
        await self._to_server.send(self._upstream.envelope(message))

    async def from_server(self, received: SessionMessage) -> None:
        message = received.message
        if isinstance(message, JSONRPCResponse | JSONRPCError) and message.id is not None:
            request = self._find(message.id)
            if request is None or not request.is_admitted:
                _logger.warning("The server answered a request that is not open. The answer was dropped.")
                return
            if isinstance(message, JSONRPCError):
                await self._check_error(request, message, is_from_transport=received.metadata is not None)
            else:
                await self._check_result(request, message)
            del self._open[request.id]
            await self._to_client.send(SessionMessage(message))
            self._answered.set()
            return
        if isinstance(message, JSONRPCNotification) and message.method.startswith("notifications/tasks"):
            message.params = await run_sync(self._calls.tasks_in, message.params or {}) or message.params
        await self._to_client.send(SessionMessage(message))

    async def unreadable_from_server(self, fault: Exception) -> None:
        """If it was meant as an answer, the client must not go on waiting for one."""
        if (id := _id_answered_by(fault)) is not None:
            await self.from_server(SessionMessage(_error(id, PARSE_ERROR, _UNREADABLE)))

    async def all_answered(self) -> None:
        while any(not request.is_cancelled for request in self._open.values()):
            self._answered = anyio.Event()
            await self._answered.wait()

    async def fail_open_requests(self, reason: str) -> None:
        for request in self._open.values():
            if not request.is_cancelled:
                await self._to_client.send(SessionMessage(_error(request.id, CONNECTION_CLOSED, reason)))

    async def refuse(self, message: JSONRPCMessage, reason: str) -> None:
        if isinstance(message, JSONRPCRequest):
            await self._to_client.send(SessionMessage(_error(message.id, CONNECTION_CLOSED, reason)))

    async def _admit(self, message: JSONRPCRequest) -> JSONRPCMessage | None:
        """The proxy's own answer to a request that must not go on."""
        if message.id in self._open:
            # Its answer could be taken for that of a call, or a call's for its own.
            return _error(message.id, INVALID_REQUEST, "A request with this id is still open.")
        params = message.params or {}
        if message.method == "tools/call" and (fault := _fault_of_call(params)):
            return _error(message.id, INVALID_PARAMS, fault)
        request = self._open[message.id] = _Request(message.id, message.method)
        if message.method == "tasks/result":
            request.call = self._calls.of_task(params.get("taskId"))
        elif message.method == "tools/call":
            begun = await run_sync(self._calls.begin, params["name"], params)
            if not isinstance(begun, RunningCall):
                self._open.pop(message.id, None)
                return JSONRPCResponse(jsonrpc="2.0", id=message.id, result=begun)
            request.call = begun
        request.is_admitted = True
        return None

    async def _check_result(self, request: _Request, message: JSONRPCResponse) -> None:
        self._upstream.learn(request.method, message.result)
        substitute = None
        if request.call is not None:
            substitute = await run_sync(self._calls.answer, request.call, message.result)
        elif request.method.startswith("tasks/"):
            substitute = await run_sync(self._calls.tasks_in, message.result)
        message.result = substitute or message.result

    async def _check_error(self, request: _Request, message: JSONRPCError, *, is_from_transport: bool) -> None:
        error = message.error
        if is_from_transport and error.code == CONNECTION_CLOSED:
            error.message = f"The MCP server at {self._upstream.name} cannot be reached: {error.message}."
            _logger.warning("%s", error.message)
        elif error.code == PARSE_ERROR and request.call is not None:
            # The SDK's message quotes what it could not read, cut where no rule would know a secret.
            message.error = ErrorData(code=PARSE_ERROR, message=_UNREADABLE)
        elif request.call is not None:
            withheld = await run_sync(self._calls.failure, request.call, error.model_dump(exclude_unset=True))
            if withheld is not None:
                message.error = ErrorData(code=error.code, message=withheld)

    def _cancel(self, id: object) -> None:
        if isinstance(id, int | str) and (request := self._find(id)):
            request.is_cancelled = True

    def _find(self, id: RequestId) -> _Request | None:
        """Some peers turn a number into a text, and clients accept that."""
        if id in self._open:
            return self._open[id]
        return next((request for request in self._open.values() if str(request.id) == str(id)), None)


def _fault_of_call(params: dict[str, Any]) -> str | None:
    if not isinstance(params.get("name"), str) or not params["name"]:
        return "A tools/call needs the tool's name."
    if not isinstance(params.get("arguments"), dict | None):
        return "The arguments of a tools/call are a JSON object."
    for key in params.keys() - {"name", "arguments"}:
        if key.casefold() in ("name", "arguments"):  # Go's JSON reader would take it in place of the one checked.
            return f'A tools/call has no "{key}".'
    return None


def _id_answered_by(fault: Exception) -> RequestId | None:
    """Pydantic's error holds the whole message: as its text, or beside each field that is missing from it."""
    for detail in fault.errors() if isinstance(fault, ValidationError) else ():
        message = detail["input"] if detail["type"] == "missing" and len(detail["loc"]) <= 2 else None
        if detail["type"] == "json_invalid":
            with contextlib.suppress(ValueError, RecursionError):
                message = json.loads(detail["input"])
        if isinstance(message, dict) and "method" not in message and isinstance(id := message.get("id"), int | str):
            return id
    return None


def _error(id: RequestId, code: int, message: str) -> JSONRPCError:
    return JSONRPCError(jsonrpc="2.0", id=id, error=ErrorData(code=code, message=message))
