import asyncio
import os
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters
from tests.conformance.script import TURNS, Conformance

SERVER = Path(__file__).with_name("mcp_server.py")


class TestMcpProxy(Conformance):
    def drive(self, stage):
        arguments = ["-m", "rulewright", "mcp", stage.pack, *["--shadow"] * stage.shadow]
        arguments += ["--", sys.executable, SERVER, stage.ledger]
        proxy = StdioServerParameters(command=sys.executable, args=list(map(str, arguments)), env=dict(os.environ))

        async def make(client, call):
            result = await client.call_tool(call.name, call.arguments)
            if "The approval's id is" in result.content[0].text:
                stage.approve()
                result = await client.call_tool(call.name, call.arguments)
            assert result.is_error == result.content[0].text.startswith("Error")
            return call.id, result.content[0].text

        async def converse():
            told = {}
            async with Client(proxy) as client:
                for turn in TURNS:
                    told.update(await asyncio.gather(*(make(client, call) for call in turn)))
            return told

        return asyncio.run(converse())
