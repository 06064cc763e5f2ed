"""One function for each framework. None of the frameworks is imported until its function is called."""

from collections.abc import Sequence
from typing import Any, TypeVar, Unpack

from rulewright._core.errors import import_extra
from rulewright._runtime.build import Rules
from rulewright._runtime.checker import Checker
from rulewright.integrations._attachment import Attachment, FrameworkOptions

AgentT = TypeVar("AgentT")
StateT = TypeVar("StateT")


def guard_openai_agent(agent: AgentT, rules: Rules | Checker, **options: Unpack[FrameworkOptions]) -> AgentT:
    """Guard an agent of the OpenAI Agents SDK, and each agent that it hands off to or uses as a tool. Returns it.

    Args:
        agent: The agent, which is changed in place.
        rules: A pack, other rules, or a `Checker`.
        options: Those of every integration. A function for `session` or `context` gets the `RunContextWrapper`.
    """
    adapter = import_extra("rulewright.integrations._openai_agents", "openai-agents")
    adapter.AgentGuard(Attachment(rules, **options)).attach(agent)
    return agent


def restore_openai_run(state: StateT) -> StateT:
    """Show the rules the history of a run that was saved and loaded again, which the SDK does not. Returns the state.

    Args:
        state: The `RunState`, before it is given to `Runner.run`.
    """
    import_extra("rulewright.integrations._openai_agents", "openai-agents").restore(state)
    return state


def langchain_middleware(rules: Rules | Checker, **options: Unpack[FrameworkOptions]) -> Any:
    """Middleware for LangChain's `create_agent`. It goes last in the list.

    Args:
        rules: A pack, other rules, or a `Checker`.
        options: Those of every integration. A function for `session` or `context` gets the runtime.
    """
    adapter = import_extra("rulewright.integrations._langchain", "langchain")
    return adapter.RulewrightMiddleware(Attachment(rules, **options))


def langgraph_tool_node(
    tools: Sequence[Any],
    rules: Rules | Checker,
    *,
    messages_key: str = "messages",
    handle_tool_errors: Any = None,
    **options: Unpack[FrameworkOptions],
) -> Any:
    """A node that takes the place of a `ToolNode` in a graph of your own. It sees no reply, so it checks none.

    Args:
        tools: The tools, as `ToolNode` takes them.
        rules: A pack, other rules, or a `Checker`.
        messages_key: Where the state keeps its messages.
        handle_tool_errors: As in `ToolNode`, whose default applies if this is None.
        options: Those of every integration. A function for `session` or `context` gets the runtime.
    """
    adapter = import_extra("rulewright.integrations._langgraph", "langgraph")
    settings = {} if handle_tool_errors is None else {"handle_tool_errors": handle_tool_errors}
    return adapter.tool_node(tools, Attachment(rules, **options), messages_key, settings)


def pydantic_ai_capability(rules: Rules | Checker, **options: Unpack[FrameworkOptions]) -> Any:
    """A capability for an agent of Pydantic AI.

    Args:
        rules: A pack, other rules, or a `Checker`.
        options: Those of every integration. A function for `session` or `context` gets the `RunContext`.
    """
    adapter = import_extra("rulewright.integrations._pydantic_ai", "pydantic-ai")
    return adapter.Rulewright(Attachment(rules, **options))
