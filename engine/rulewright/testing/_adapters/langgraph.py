"""LangGraph: the graph runs with its tool calls diverted to the mocks, and with a checkpointer of its own."""

import gc
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import HumanMessage, convert_to_messages
from langchain_core.runnables.config import merge_configs
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.pregel import Pregel
from langsmith import tracing_context

from rulewright._core.errors import RulewrightError
from rulewright._core.trace import Step
from rulewright.integrations._provider_tools import provider_tool
from rulewright.testing._adapters.dispatch import USE_ARUN, cannot_swap, not_an_agent
from rulewright.testing._adapters.langchain_tools import intercepting, tool_classes
from rulewright.testing._mock_run import MockRun
from rulewright.testing._waiting import wait_for
from rulewright.traces._recorder import add_step, current, end_step


def run(session: MockRun, graph: Any, options: dict[str, Any]) -> tuple[Any, Any]:
    if any(getattr(node, "func", True) is None for node in _nodes(graph)):  # A node that is only async.
        return wait_for(arun(session, graph, options), USE_ARUN)
    with _prepared(session, graph, options) as (copy, arguments):
        return _reply(copy.invoke(**arguments))


async def arun(session: MockRun, graph: Any, options: dict[str, Any]) -> tuple[Any, Any]:
    with _prepared(session, graph, options) as (copy, arguments):
        return _reply(await copy.ainvoke(**arguments))


@contextmanager
def _prepared(session: MockRun, graph: Any, options: dict[str, Any]) -> Iterator[tuple[Any, dict[str, Any]]]:
    tools = {name for node in _nodes(graph) for name in getattr(node, "tools_by_name", ())}
    ours: Any = {
        "callbacks": [_Recorder(session, tools).handler()],
        "configurable": {"thread_id": session.recording.id},
    }
    arguments = {**options, "input": _state(graph, session.input), "config": merge_configs(ours, options.get("config"))}
    copy = graph.copy({"checkpointer": InMemorySaver() if graph.checkpointer else None, "cache": None})
    with intercepting(session), tracing_context(enabled=False):
        yield copy, arguments


def _nodes(graph: Any) -> Iterator[Any]:
    if not isinstance(graph, Pregel):
        raise not_an_agent(graph)
    for name, node in graph.nodes.items():
        if type(node.bound).__name__ == "RemoteGraph":
            raise cannot_swap("Any tool of a remote graph", f'node "{name}"')
        yield node.bound
        if isinstance(node.bound, Pregel):
            yield from _nodes(node.bound)


def _state(graph: Any, given: Any) -> Any:
    if not isinstance(given, str):
        return given
    if "messages" not in graph.channels:
        hint = "Pass the graph's first state, a dict, in place of the text."
        raise RulewrightError('The graph has no "messages" for the text to go in.', code="testing.input", hint=hint)
    return {"messages": [HumanMessage(given)]}


def _reply(state: Any) -> tuple[Any, Any]:
    if not isinstance(state, Mapping):
        return state, state
    if state.get("__interrupt__"):
        add_step("state", "interrupted")
        return None, state
    if state.get("structured_response") is not None:
        return state["structured_response"], state
    if not state.get("messages"):
        return state, state
    (last,) = convert_to_messages(state["messages"][-1:])
    return None if last.type == "human" else str(last.text), state


class _Recorder:
    def __init__(self, session: MockRun, tools: set[str]) -> None:
        self._session = session
        self._tools = tools
        self._steps: dict[Any, Step] = {}

    def handler(self) -> Any:
        handler = BaseCallbackHandler()
        hooks = {"on_chat_model_start": self._start, "on_llm_end": self._end, "on_llm_error": self._error}
        vars(handler).update(hooks, raise_error=True, run_inline=True)
        return handler

    def _start(self, model: Any, messages: Any, *, run_id: Any, **more: Any) -> None:
        if current().recording not in (None, self._session.recording):
            return  # A run inside a mock inherits this one's callbacks.
        # Some of a model's settings show only in its own description, and not among the call's.
        for settings in (more.get("invocation_params"), (model or {}).get("kwargs")):
            if tool := provider_tool(settings):
                raise self._session.fail(f"{tool} cannot be swapped for a mock.")
        for message in reversed(messages[0]):
            if call := self._session.unanswered(getattr(message, "tool_call_id", None)):
                if message.status == "error":
                    self._session.refused(*call, str(message.text))
                else:
                    raise self._session.fail(f'"{call[0]}" was answered by the graph\'s own code, not by a mock.')
        self._steps[run_id] = self._session.begin_model((more.get("metadata") or {}).get("ls_model_name") or "")

    def _end(self, response: Any, *, run_id: Any, **_: Any) -> None:
        if (step := self._steps.pop(run_id, None)) is None:
            return
        message = response.generations[0][0].message
        step.text = str(message.text) or None
        if usage := getattr(message, "usage_metadata", None):
            step.prompt_tokens = usage["input_tokens"]
            step.completion_tokens = max(usage["output_tokens"], usage["total_tokens"] - usage["input_tokens"])
        end_step(step)
        for block in message.content_blocks:
            if block["type"] == "server_tool_call":
                raise self._session.fail(f'The provider ran its own tool "{block.get("name")}", and no mock answered.')
        for call in getattr(message, "tool_calls", ()):
            self._require_swappable(call["name"])
            self._session.asked(call["id"], call["name"], call["args"])

    def _error(self, error: BaseException, *, run_id: Any, **_: Any) -> None:
        if step := self._steps.pop(run_id, None):
            end_step(step, error)

    def _require_swappable(self, name: str) -> None:
        """Stop before a node calls a plain function where the test expects its mock."""
        if name in self._session.answers and name not in self._tools:
            classes = tool_classes()
            self._tools |= {vars(each).get("name", "") for each in gc.get_objects() if type(each) in classes}
            if name not in self._tools:
                raise self._session.fail(f'"{name}" is not a LangChain tool, so it cannot be swapped. Give it @tool.')
