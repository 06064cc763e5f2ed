"""Attaching a pack to an agent of a framework, or to a plain tool loop.

Each framework's module only translates. `_attachment.py` finds a conversation's session, `_backlog.py` picks the
messages that the session has not had, and `_guarded_session.py` takes a call from its decision to its result.
"""

from rulewright.integrations._constructors import (
    guard_openai_agent,
    langchain_middleware,
    langgraph_tool_node,
    pydantic_ai_capability,
    restore_openai_run,
)
from rulewright.integrations._guarded_session import ReplyError
from rulewright.integrations._tool_loop import ToolLoop

__all__ = [
    "ReplyError",
    "ToolLoop",
    "guard_openai_agent",
    "langchain_middleware",
    "langgraph_tool_node",
    "pydantic_ai_capability",
    "restore_openai_run",
]
