"""Attaching a pack to an agent of a framework, or to a plain tool loop.

Each framework's module only translates. `attachment.py` finds a conversation's session, `backlog.py` picks the messages
that the session has not had, and `guarded_session.py` takes a call from its decision to its result.
"""

from rulewright.integrations.constructors import (
    guard_openai_agent,
    langchain_middleware,
    langgraph_tool_node,
    pydantic_ai_capability,
    restore_openai_run,
)
from rulewright.integrations.guarded_session import ReplyError
from rulewright.integrations.tool_loop import ToolLoop

__all__ = [
    "ReplyError",
    "ToolLoop",
    "guard_openai_agent",
    "langchain_middleware",
    "langgraph_tool_node",
    "pydantic_ai_capability",
    "restore_openai_run",
]
