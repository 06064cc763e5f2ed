"""The proxy's life: it runs until its client or its server is gone."""

import asyncio
import contextlib
import logging
import os
import threading
from collections.abc import AsyncIterator
from typing import Any, cast

import anyio
from mcp.server.stdio import stdio_server

from rulewright._core.errors import RulewrightError
from rulewright._core.limits import limit, over_limit
from rulewright._core.masking import masked_text
from rulewright._frontends.mcp.relay import Relay
from rulewright._frontends.mcp.tool_calls import ToolCalls
from rulewright._frontends.mcp.upstreams import Upstream
from rulewright._runtime.sessions.session import PolicySession

_LAST_ANSWERS_SECONDS = 5
_LATE_REQUESTS_SECONDS = 0.5
_LINES_READ_AHEAD = 16


def run_proxy(session: PolicySession, upstream: Upstream) -> None:
    """Serve MCP on standard input and output. Raises if it is the server that ends first."""
    handler = logging.StreamHandler()
    handler.setFormatter(_WithoutInput())
    for name in ("mcp", "rulewright.mcp"):
        logging.getLogger(name).addHandler(handler)
    if failure := anyio.run(_serve, session, upstream):
        raise failure


async def _serve(session: PolicySession, upstream: Upstream) -> RulewrightError | None:
    lines = _ClientLines()
    gone = f"The MCP server {upstream.name} has stopped. A call that was under way may have had its effect."
    has_server_gone = False

    async def serve_client() -> None:
        with contextlib.suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
            async for received in from_client:
                if not isinstance(received, Exception):  # The transport has answered what it could not read.
                    await relay.from_client(received.message)
        with anyio.move_on_after(_LAST_ANSWERS_SECONDS):
            await relay.all_answered()
        pumps.cancel_scope.cancel()

    async def serve_server() -> None:
        nonlocal has_server_gone
        async for received in from_server:
            if isinstance(received, Exception):
                await relay.unreadable_from_server(received)
            else:
                await relay.from_server(received)
        has_server_gone = True
        pumps.cancel_scope.cancel()

    try:
        async with (
            upstream.connect() as (from_server, to_server),
            stdio_server(stdin=cast(Any, lines)) as (from_client, to_client),
            to_client,
        ):
            relay = Relay(ToolCalls(session), upstream, to_client, to_server)
            async with anyio.create_task_group() as pumps:
                pumps.start_soon(serve_client)
                pumps.start_soon(serve_server)
            await relay.fail_open_requests(gone if has_server_gone else "The proxy stopped before the server answered.")
            # A server that dies as it starts is gone before the first request, which should still learn why.
            asyncio.get_running_loop().call_later(_LATE_REQUESTS_SECONDS, lines.close)
            async for received in from_client:
                if not isinstance(received, Exception):
                    await relay.refuse(received.message, gone)
    except* (BrokenPipeError, anyio.BrokenResourceError):
        pass  # The client has stopped reading.
    if has_server_gone:
        return RulewrightError(gone, code="mcp.upstream", hint="What it wrote to standard error is above.")
    return lines.failure


class _ClientLines:
    """Standard input. The SDK's own reader cannot be stopped, so the proxy would outlive a dead server."""

    def __init__(self) -> None:
        self.failure: RulewrightError | None = None
        self._longest = limit("message_bytes")
        self._loop = asyncio.get_running_loop()
        self._lines: asyncio.Queue[str | None] = asyncio.Queue()
        self._room = threading.Semaphore(_LINES_READ_AHEAD)

    def close(self) -> None:
        self._lines.put_nowait(None)

    async def __aiter__(self) -> AsyncIterator[str]:
        threading.Thread(target=self._read, daemon=True).start()
        while (line := await self._lines.get()) is not None:
            self._room.release()
            yield line

    def _read(self) -> None:
        # Not sys.stdin, whose lock this thread would hold while Python shuts down.
        with contextlib.suppress(RuntimeError), os.fdopen(0, "rb", closefd=False) as file:  # The loop may be closed.
            try:
                while self._room.acquire() and (line := file.readline(self._longest + 1)):
                    if len(line) > self._longest:
                        message = over_limit("The size in bytes of the client's message", "message_bytes")
                        self.failure = RulewrightError(message, code="mcp.too-large")
                        break
                    self._loop.call_soon_threadsafe(self._lines.put_nowait, line.decode("utf-8-sig", "replace"))
            finally:
                self._loop.call_soon_threadsafe(self.close)


class _WithoutInput(logging.Formatter):
    """The SDK's tracebacks quote the message that it could not read, cut where no detector would know a secret."""

    def format(self, record: logging.LogRecord) -> str:
        return masked_text(record.getMessage())
