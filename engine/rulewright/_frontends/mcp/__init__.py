"""`rulewright mcp`: a proxy that relays single JSON-RPC messages between two of the SDK's transports.

It is no MCP server or client of its own, so it negotiates nothing, and what it does not know of passes through.
"""
