"""The SDK's own client and server, on both sides of the proxy."""

import os
import subprocess
import sys
from pathlib import Path

import anyio
import pytest
from mcp import Client, MCPError, StdioServerParameters

KEY = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
LATEST = "2026-07-28"


@pytest.mark.parametrize(("transport", "mode"), [("stdio", "legacy"), ("http", "legacy"), ("http", LATEST)])
def test_a_whole_conversation(policy, tmp_path, monkeypatch, transport, mode, request):
    monkeypatch.setenv("SHOP_KEY", KEY)
    monkeypatch.setenv("TOKEN", "open-sesame")
    ledger = tmp_path / "ledger"
    server = [sys.executable, str(Path(__file__).with_name("server.py")), str(ledger)]
    upstream = ["--", *server]
    if transport == "http":
        process = subprocess.Popen([*server, "--http"], stdout=subprocess.PIPE, text=True)
        request.addfinalizer(process.communicate)
        request.addfinalizer(process.kill)
        url = f"http://127.0.0.1:{process.stdout.readline().strip()}/mcp"
        upstream = ["--url", url, "--header", "Authorization: Bearer ${TOKEN}"]
    arguments = ["-m", "rulewright", "mcp", policy, "--param", "most=100", *upstream]
    proxy = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))

    async def told(client, name, /, **given):
        result = await client.call_tool(name, given)
        return result.is_error, result.content[0].text

    async def converse(client):
        assert client.protocol_version == ("2025-11-25" if mode == "legacy" else mode)
        assert [tool.name for tool in (await client.list_tools()).tools] == ["pay", "read", "wait", "once"]
        assert (await client.read_resource("shop://hours")).contents[0].text == "Nine to five."
        assert await told(client, "pay", n=60, region="Zürich") == (False, "Paid 60 in Zürich.")
        is_error, text = await told(client, "pay", n=41)
        assert is_error and "total" in text
        is_error, text = await told(client, "read", name="SHOP_KEY")
        assert is_error and "withheld" in text and KEY not in text

        with anyio.CancelScope() as waiting:

            async def on_progress(done, total, message):
                waiting.cancel()

            await client.call_tool("wait", {}, progress_callback=on_progress)
        while "cancelled" not in ledger.read_text():
            await anyio.sleep(0.01)

        if mode == LATEST:
            assert await told(client, "once") == (False, "Done.")
            assert (await told(client, "once"))[0]
        if transport == "http":
            process.kill()
            process.wait()
            with pytest.raises(MCPError, match=r"127\.0\.0\.1:\d+ cannot be reached"):
                await told(client, "pay", n=1)

    async def main():
        with anyio.fail_after(90):
            async with Client(proxy, mode=mode) as client:
                await converse(client)

    anyio.run(main)
    assert ledger.read_text().splitlines() == ["pay 60", "cancelled", *["once"] * (mode == LATEST)]
