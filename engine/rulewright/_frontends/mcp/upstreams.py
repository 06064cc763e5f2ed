"""The server behind the proxy: a child process, or a streamable HTTP endpoint."""

import contextlib
import os
import shutil
import sys
from collections.abc import AsyncIterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import httpx2
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared import inbound
from mcp.shared.message import ClientMessageMetadata, SessionMessage
from mcp.types import PROTOCOL_VERSION_META_KEY, JSONRPCMessage, JSONRPCNotification, JSONRPCRequest

from rulewright._core.errors import RulewrightError
from rulewright._core.limits import limit
from rulewright._core.logs import get_logger
from rulewright._core.references import is_loopback
from rulewright.traces._fields import mapping

_logger = get_logger("rulewright.mcp")

_CONNECT_SECONDS = 10


class Upstream:
    name: str

    def connect(self) -> contextlib.AbstractAsyncContextManager[Any]:
        """The streams to read and to write."""
        raise NotImplementedError

    def envelope(self, message: JSONRPCMessage) -> SessionMessage:
        return SessionMessage(message)

    def learn(self, method: str, result: Mapping[str, Any]) -> None:
        """See the result of a request."""


class ChildServer(Upstream):
    def __init__(self, command: Sequence[str]) -> None:
        self.name = Path(command[0]).name
        if shutil.which(command[0]) is None:
            message = f'The MCP server cannot be started: there is no program "{command[0]}".'
            raise RulewrightError(message, code="mcp.upstream", hint="Give its full path, and each argument apart.")
        self._command = list(command)

    def connect(self) -> contextlib.AbstractAsyncContextManager[Any]:
        command = self._command
        if os.name == "posix":  # On Windows, the SDK's job object does the keeper's work.
            command = [sys.executable, "-I", "-S", str(Path(__file__).with_name("keeper.py")), str(os.getpid())]
            command += self._command
        # The client chose this environment for the server. The SDK alone would pass on only a few variables.
        return stdio_client(StdioServerParameters(command=command[0], args=command[1:], env=dict(os.environ)))


class HttpServer(Upstream):
    """Over HTTP, parts of a message are repeated in headers, which a client on stdio does not send."""

    def __init__(self, url: str, headers: Mapping[str, str]) -> None:
        try:
            self._url = httpx2.URL(url)
        except httpx2.InvalidURL:
            self._url = httpx2.URL()
        if self._url.scheme not in ("http", "https") or not self._url.host:
            raise RulewrightError("It is not an http: or https: URL.", code="usage", where="--url")
        self._is_local = is_loopback(self._url.host)
        if (headers or self._url.userinfo) and self._url.scheme == "http" and not self._is_local:
            message = "Credentials and headers are sent only over https:, or to this machine."
            raise RulewrightError(message, code="usage", where="--url")
        self.name = self._url.netloc.decode()  # The path or the query may hold a key.
        self._headers = dict(headers)
        self._version: str | None = None
        self._mirrored: dict[str, Mapping[tuple[str, ...], str]] = {}
        """For each tool, the arguments that its schema wants in headers."""

    @contextlib.asynccontextmanager
    async def connect(self) -> AsyncIterator[Any]:
        # How long a call may take is for the client to say, which cancels it.
        timeout = httpx2.Timeout(None, connect=_CONNECT_SECONDS)
        async with (
            httpx2.AsyncClient(
                headers=self._headers,
                timeout=timeout,
                limits=httpx2.Limits(max_connections=None),
                trust_env=not self._is_local,
                event_hooks={"response": [self._log_refusal]},
            ) as client,
            streamable_http_client(
                str(self._url),
                http_client=client,
                max_sse_event_size=limit("message_bytes"),
                keep_open_on_network_error=True,
            ) as streams,
        ):
            yield streams

    def envelope(self, message: JSONRPCMessage) -> SessionMessage:
        headers = {}
        if isinstance(message, JSONRPCRequest | JSONRPCNotification) and message.method != "initialize":
            headers = self._headers_for(message.method, message.params or {})
        return SessionMessage(message, ClientMessageMetadata(headers=headers))

    def learn(self, method: str, result: Mapping[str, Any]) -> None:
        if method == "initialize" and isinstance(version := result.get("protocolVersion"), str):
            self._version = version
        if method == "tools/list" and isinstance(result.get("tools"), list):
            for tool in map(mapping, result["tools"]):
                if inbound.find_invalid_x_mcp_header(tool.get("inputSchema")) is None:
                    self._mirrored[str(tool.get("name"))] = inbound.x_mcp_header_map(tool.get("inputSchema"))

    async def _log_refusal(self, response: httpx2.Response) -> None:
        """The SDK's error leaves out the status. A 400 is how peers agree on a version, so it is no fault."""
        if response.request.method == "POST" and response.status_code > httpx2.codes.BAD_REQUEST:
            hint = " Give its credential with --header." if response.status_code == httpx2.codes.UNAUTHORIZED else ""
            _logger.warning(
                "The MCP server at %s answered with the status %d.%s", self.name, response.status_code, hint
            )

    def _headers_for(self, method: str, params: Mapping[str, Any]) -> dict[str, str]:
        encode = inbound.encode_header_value
        version = mapping(params.get("_meta")).get(PROTOCOL_VERSION_META_KEY)
        if not isinstance(version, str):
            return {inbound.MCP_PROTOCOL_VERSION_HEADER: encode(self._version)} if self._version else {}
        headers = {inbound.MCP_PROTOCOL_VERSION_HEADER: encode(version), inbound.MCP_METHOD_HEADER: encode(method)}
        name = params.get(inbound.NAME_BEARING_METHODS.get(method, "taskId"))
        if isinstance(name, str):
            headers[inbound.MCP_NAME_HEADER] = encode(name)
            if method == "tools/call":
                headers |= inbound.mcp_param_headers(self._mirrored.get(name, {}), mapping(params.get("arguments")))
        return headers
