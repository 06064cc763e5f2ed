"""A real MCP server that writes down what it does. usage: python server.py LEDGER [--http]"""

import os
import socket
import sys
from typing import Annotated

import anyio
import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from mcp.types import InputRequiredResult
from pydantic import Field

server = MCPServer("shop", log_level="ERROR")


def did(what):
    with open(sys.argv[1], "a") as ledger:  # noqa: PTH123
        print(what, file=ledger)


@server.tool()
def pay(n: int, region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})] = "eu") -> str:
    did(f"pay {n}")
    return f"Paid {n} in {region}."


@server.tool()
def read(name: str) -> str:
    return os.environ[name]


@server.tool()
async def wait(ctx: Context) -> str:
    try:
        await ctx.report_progress(1, 2)
        await anyio.sleep_forever()
    finally:
        did("cancelled")


@server.tool()
def once(ctx: Context) -> str | InputRequiredResult:
    if ctx.request_state is None:
        return InputRequiredResult(request_state="asked")
    did("once")
    return "Done."


@server.resource("shop://hours")
def hours() -> str:
    return "Nine to five."


if "--http" in sys.argv:
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    app = server.streamable_http_app()

    async def behind_token(scope, receive, send):
        assert scope["type"] != "http" or (b"authorization", b"Bearer open-sesame") in scope["headers"]
        await app(scope, receive, send)

    uvicorn.Server(uvicorn.Config(behind_token, log_level="critical", interface="asgi3")).run([listener])
else:
    server.run()
