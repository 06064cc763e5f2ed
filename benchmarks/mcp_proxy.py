"""Time a refund through `rulewright mcp`, beside the same call made directly, in one run.

usage: python benchmarks/mcp_proxy.py

The client and the server are the SDK's, on stdio. Each refund follows one look-up of its order, which is not timed.
"""

import asyncio
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from mcp import Client, StdioServerParameters
from mcp.server.mcpserver import MCPServer

CALLS = 300
POLICY = Path(__file__).with_name("refunds")


def serve():
    server = MCPServer("shop", log_level="ERROR")

    @server.tool()
    async def get_order(order_id: str) -> dict:
        return {"total": 80}

    @server.tool()
    async def refund(order_id: str, amount: int) -> dict:
        return {"refunded": amount}

    server.run()


async def time_refund(client, order_id):
    await client.call_tool("get_order", {"order_id": order_id})
    start = time.perf_counter()
    result = await client.call_tool("refund", {"order_id": order_id, "amount": 30})
    seconds = time.perf_counter() - start
    assert not result.is_error, result
    return seconds


async def main(folder):
    proxy = ["-m", "rulewright", "mcp", str(POLICY), "--log", f"{folder}/log", "--", sys.executable]
    direct, proxied = (
        StdioServerParameters(command=sys.executable, args=[*before, __file__, "--serve"], env=dict(os.environ))
        for before in ([], proxy)
    )
    async with Client(direct) as plain, Client(proxied) as guarded:
        rounds = [[await time_refund(client, f"A{n}") for client in (plain, guarded)] for n in range(CALLS)]
        assert (await guarded.call_tool("refund", {"order_id": "A1", "amount": 51})).is_error
    without, through = map(statistics.median, zip(*rounds, strict=True))
    print("| Direct | Through the proxy | Times as long |\n| --- | --- | --- |")
    print(f"| {without * 1e3:.2f} ms | {through * 1e3:.2f} ms | {through / without:.1f} |")


if __name__ == "__main__":
    if "--serve" in sys.argv:
        serve()
    else:
        with tempfile.TemporaryDirectory() as scratch:
            asyncio.run(main(scratch))
