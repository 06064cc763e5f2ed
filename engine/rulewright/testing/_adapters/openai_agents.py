"""The OpenAI Agents SDK: a copy of the agent, and of each that it hands off to, runs with mocked function tools."""

import copy
from dataclasses import replace
from typing import Any

from agents import Agent, FunctionTool, Handoff, ItemHelpers, ModelBehaviorError, RunConfig, RunHooks, Runner
from agents.tool import maybe_invoke_function_tool_failure_error_function

from rulewright._core.trace import Step
from rulewright.integrations._provider_tools import provider_tool
from rulewright.testing._adapters.dispatch import cannot_swap, not_an_agent
from rulewright.testing._mock_run import MockRun
from rulewright.traces._fields import decoded
from rulewright.traces._recorder import add_step, end_step


async def arun(session: MockRun, agent: Any, options: dict[str, Any]) -> tuple[Any, Any]:
    swapper = _Swapper(session)
    hooks = _recording(session, swapper, options.get("hooks") or RunHooks())
    options = {"run_config": RunConfig(tracing_disabled=True), **options, "hooks": hooks}
    _refuse_provider_tools(options["run_config"], "run_config")
    result = await Runner.run(swapper.agent(agent), session.input, **options)
    if result.interruptions:
        add_step("state", "interrupted")
    reply = result.final_output
    return str(reply) if isinstance(reply, int | float) else reply, result


def _refuse_provider_tools(holder: Any, owner: str) -> None:
    """An agent and a RunConfig can each name a model and hold its settings."""
    model = getattr(holder, "model", None)
    for settings in ({"model": getattr(model, "model", model)}, getattr(holder, "model_settings", None)):
        if tool := provider_tool(settings):
            raise cannot_swap(tool, owner)


class _Swapper:
    def __init__(self, session: MockRun) -> None:
        self._session = session
        self._copies: dict[int, tuple[Any, Any]] = {}
        self.invokers: list[Any] = []

    def agent(self, original: Any) -> Any:
        if id(original) in self._copies:
            return self._copies[id(original)][1]
        if not isinstance(original, Agent):
            raise not_an_agent(original)
        owner = f'agent "{original.name}"'
        _refuse_provider_tools(original, owner)
        if original.mcp_servers:
            raise cannot_swap(f'The MCP server "{original.mcp_servers[0].name}"', owner)
        if original.prompt is not None:
            raise cannot_swap("Any tool of the stored prompt", owner)
        if getattr(original, "capabilities", None):
            raise cannot_swap("A sandbox capability", owner)
        swapped = copy.copy(original)
        self._copies[id(original)] = self._copies[id(swapped)] = original, swapped
        swapped.tools = [self._tool(tool, owner) for tool in original.tools]
        swapped.handoffs = [self._handoff(each) for each in original.handoffs]
        return swapped

    def _handoff(self, original: Any) -> Any:
        if not isinstance(original, Handoff):
            return self.agent(original)

        async def hand_off(context: Any, arguments: str) -> Any:
            return self.agent(await original.on_invoke_handoff(context, arguments))

        return replace(original, on_invoke_handoff=hand_off)

    def _tool(self, original: Any, owner: str) -> Any:
        if not isinstance(original, FunctionTool):
            raise cannot_swap(f'The {type(original).__name__} "{original.name}"', owner)
        name = self._session.name_of(original.qualified_name, original.name)
        swapped = copy.copy(original)

        async def invoke(context: Any, given: str) -> Any:
            try:
                if not isinstance(arguments := decoded(given or "{}"), dict):
                    self._session.refused(name, given, "The arguments are not a JSON object.")
                    raise ModelBehaviorError(f"Invalid JSON input for tool {original.name}")
                return await self._session.acall(name, arguments)
            except Exception as error:
                # As the real tool would, tell the model or end the run.
                handles = hasattr(original.on_invoke_tool, "__agents_bind_function_tool__")
                told = handles and await maybe_invoke_function_tool_failure_error_function(
                    function_tool=original, context=context, error=error
                )
                if not told:
                    raise
                return told

        swapped.on_invoke_tool = invoke
        self.invokers.append(invoke)
        return swapped


def _recording(session: MockRun, swapper: _Swapper, given: Any) -> Any:
    """Hooks that record, and then call the user's own."""
    steps: list[Step] = []

    async def on_llm_start(context: Any, agent: Any, *more: Any) -> None:
        steps.append(session.begin_model(str(getattr(agent.model, "model", agent.model) or "")))
        await given.on_llm_start(context, agent, *more)

    async def on_llm_end(context: Any, agent: Any, response: Any) -> None:
        step = steps.pop()
        step.text = "".join(ItemHelpers.extract_last_text(item) or "" for item in response.output) or None
        usage = response.usage
        if usage.total_tokens:
            step.prompt_tokens = usage.input_tokens
            step.completion_tokens = max(usage.output_tokens, usage.total_tokens - usage.input_tokens)
        end_step(step)
        await given.on_llm_end(context, agent, response)

    async def on_handoff(context: Any, from_agent: Any, to_agent: Any) -> None:
        add_step("state", to_agent.name)
        await given.on_handoff(context, from_agent, to_agent)

    async def on_tool_start(context: Any, agent: Any, tool: Any) -> None:
        if getattr(tool, "on_invoke_tool", None) not in swapper.invokers:
            raise session.fail(f'"{tool.name}" was added during the run, so it could not be swapped for a mock.')
        await given.on_tool_start(context, agent, tool)

    hooks = RunHooks()
    vars(hooks).update({name: getattr(given, name) for name in dir(hooks) if name.startswith("on_")})
    vars(hooks).update({hook.__name__: hook for hook in (on_llm_start, on_llm_end, on_handoff, on_tool_start)})
    return hooks
