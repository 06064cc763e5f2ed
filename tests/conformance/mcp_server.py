"""The shop's tools as a real MCP server. usage: python mcp_server.py LEDGER"""

import sys

from mcp.server.mcpserver import MCPServer
from tools import shop_tools

server = MCPServer("shop", log_level="ERROR")
for tool in shop_tools(sys.argv[1]).values():
    server.tool()(tool)
server.run()
