"""CrewAI: a copy of the agent or the crew runs with stand-ins for the tools of its agents and tasks."""

import copy
from collections.abc import Mapping
from typing import Any

from crewai import Agent, Crew
from crewai.llms.base_llm import BaseLLM
from crewai.tools.base_tool import Tool
from crewai.utilities.string_utils import sanitize_tool_name

from rulewright._core.errors import RulewrightError
from rulewright.integrations._provider_tools import provider_tool
from rulewright.testing._adapters.dispatch import USE_ARUN, cannot_swap, not_an_agent
from rulewright.testing._mock_run import MockRun
from rulewright.testing._mocks import written
from rulewright.testing._waiting import in_event_loop

# Each makes CrewAI add tools of its own, once it is running, that act outside the run.
_ADDS_TOOLS = ("mcps", "apps", "a2a", "allow_code_execution", "memory", "artifacts")
_MODELS = ("llm", "manager_llm", "function_calling_llm", "planning_llm")
_KEPT = ("name", "description", "args_schema", "result_as_answer", "max_usage_count", "tool_failure_policy")


def run(session: MockRun, agent: Any, options: dict[str, Any]) -> tuple[Any, Any]:
    if in_event_loop():
        raise RulewrightError("An event loop is already running here.", code="testing.loop", hint=USE_ARUN)
    swapper = _Swapper(session)
    if isinstance(agent, Crew):
        result = swapper.crew(agent).kickoff(inputs=_inputs(agent, session.input), **options)
    else:
        _require_swappable(agent)
        result = swapper.swap_in(agent.copy()).kickoff(session.input, **options)
    return result.raw, result


class _Swapper:
    def __init__(self, session: MockRun) -> None:
        self._session = session
        self._names: dict[str, str] = {}
        """The mocks' names, by the names that the model uses."""

    def crew(self, original: Any) -> Any:
        for each in (original, *_members(original)):
            _require_swappable(each)
        crew = original.copy()
        for member in _members(crew):
            self.swap_in(member)
        for task in crew.tasks:
            task.tools = [self._tool(tool) for tool in task.tools or ()]
            task.output_file = None
        crew.manager_llm = self._model(crew.manager_llm)
        return crew

    def swap_in(self, agent: Any) -> Any:
        agent.tools = [self._tool(tool) for tool in agent.tools or ()]
        agent.llm = self._model(agent.llm)
        return agent

    def _tool(self, original: Any) -> Any:
        spoken = sanitize_tool_name(original.name)
        name = self._names[spoken] = self._session.name_of(original.name, spoken)

        def answer(**arguments: Any) -> Any:
            return self._session.call(name, arguments)

        kept = {field: getattr(original, field) for field in _KEPT if hasattr(original, field)}
        return Tool(func=answer, cache_function=_never_cached, **kept)

    def _model(self, original: Any) -> Any:
        if not isinstance(original, BaseLLM):
            return original
        session = self._session
        model = copy.copy(original)
        usage = model._token_usage = dict.fromkeys(original._token_usage, 0)
        call = model.call

        def recorded(messages: Any, *args: Any, **kwargs: Any) -> Any:
            for message in reversed(messages if isinstance(messages, list) else []):
                if refused := session.unanswered(message.get("tool_call_id")):
                    session.refused(*refused, str(message.get("content")))
            before = dict(usage)
            with session.model_step(model.model) as step:
                reply = call(messages, *args, **kwargs)
                step.text = None if isinstance(reply, list) else written(reply)
                if usage["total_tokens"] > before["total_tokens"]:
                    step.prompt_tokens = usage["prompt_tokens"] - before["prompt_tokens"]
                    step.completion_tokens = usage["total_tokens"] - before["total_tokens"] - step.prompt_tokens
            for wanted in reply if isinstance(reply, list) else ():
                self._note(wanted, kwargs.get("tools") or ())
            return reply

        vars(model)["call"] = recorded
        return model

    def _note(self, wanted: Any, offered: Any) -> None:
        """A tool that was offered and is not a stand-in is CrewAI's own, such as delegation."""
        if function := getattr(wanted, "function", None):
            own = {tool.get("function", tool).get("name") for tool in offered} - self._names.keys()
            if function.name not in own:
                self._session.asked(wanted.id, self._names.get(function.name, function.name), function.arguments)


def _never_cached(*_: Any) -> bool:
    return False


def _members(crew: Any) -> list[Any]:
    return [*crew.agents, *([crew.manager_agent] if crew.manager_agent else [])]


def _require_swappable(given: Any) -> None:
    if not isinstance(given, Agent | Crew):
        raise not_an_agent(given)
    owner = f'agent "{given.role}"' if isinstance(given, Agent) else "the crew"
    settings = vars(given)
    for setting in _ADDS_TOOLS:
        if settings.get(setting):
            raise cannot_swap(f'What "{setting}" adds', owner)
    planner = getattr(settings.get("planning_config"), "llm", None)
    for model in (planner, *map(settings.get, _MODELS)):
        if tool := provider_tool({"model": model} if isinstance(model, str) else model):
            raise cannot_swap(tool, owner)


def _inputs(crew: Any, given: Any) -> dict[str, Any]:
    if isinstance(given, Mapping):
        return dict(given)
    names = sorted(crew.fetch_inputs())
    if len(names) != 1:
        message = f"The text fills a crew's one placeholder, and this crew has {', '.join(names) or 'none'}."
        raise RulewrightError(message, code="testing.input", hint="Pass a dict of its inputs in place of the text.")
    return {names[0]: given}
