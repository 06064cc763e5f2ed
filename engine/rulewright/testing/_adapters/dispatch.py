"""Choosing the adapter for an agent.

An adapter has `run` or `arun` or both. They take the Session, the agent and the options of the framework's own call,
and give the agent's reply and what the framework returned.
"""

import asyncio
from types import ModuleType
from typing import Any

from rulewright._core.errors import RulewrightError, import_extra
from rulewright.testing._callables import arun_function, run_function
from rulewright.testing._mock_run import MockRun
from rulewright.testing._result import AgentResult
from rulewright.testing._waiting import wait_for

USE_ARUN = "Use: await toolkit.arun(agent, text)"

_EXTRAS = {
    "langgraph": "langgraph",
    "crewai": "crewai",
    "agents": "openai-agents",
    "semantic_kernel": "semantic-kernel",
}


def adapter_of(agent: Any) -> ModuleType | None:
    """None for a plain function. The agent's classes are read by name, so no other framework is imported."""
    for cls in type(agent).__mro__:
        package = cls.__module__.partition(".")[0]
        # Many projects have a package of their own named "agents".
        if package in _EXTRAS and (package != "agents" or cls.__qualname__ == "AgentBase"):
            extra = _EXTRAS[package]
            return import_extra(f"rulewright.testing._adapters.{extra.replace('-', '_')}", extra)
    if callable(agent) and not hasattr(agent, "invoke"):
        return None
    raise not_an_agent(agent)


def run_agent(session: MockRun, agent: Any, options: dict[str, Any]) -> AgentResult:
    __tracebackhide__ = True
    if (adapter := adapter_of(agent)) is None:
        return run_function(session, agent, **options)
    with session:
        if hasattr(adapter, "run"):
            return session.finish(*adapter.run(session, agent, options))
        return session.finish(*wait_for(adapter.arun(session, agent, options), USE_ARUN))


async def arun_agent(session: MockRun, agent: Any, options: dict[str, Any]) -> AgentResult:
    __tracebackhide__ = True
    if (adapter := adapter_of(agent)) is None:
        return await arun_function(session, agent, **options)
    with session:
        if hasattr(adapter, "arun"):
            return session.finish(*await adapter.arun(session, agent, options))
        return session.finish(*await asyncio.to_thread(adapter.run, session, agent, options))


def not_an_agent(agent: Any) -> RulewrightError:
    hint = (
        "Pass a compiled LangGraph graph, a CrewAI Agent or Crew, an Agent of the OpenAI Agents SDK, a Semantic Kernel "
        "Kernel or ChatCompletionAgent, or a function of the text and the tools."
    )
    return RulewrightError(f"The tools of a {type(agent).__name__} cannot be mocked.", code="testing.agent", hint=hint)


def cannot_swap(what: str, owner: str) -> RulewrightError:
    hint = "Leave it out of the agent under test, or wrap it in a function tool."
    message = f"{what} cannot be swapped for a mock, and would really run."
    return RulewrightError(message, code="testing.unswappable", where=owner, hint=hint)
