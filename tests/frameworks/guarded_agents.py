"""A guarded agent in each framework, behind one interface, talking to the scripted model.

`say` and `resume` give the final answer, or `PAUSED`. `restarted` is the agent as a new process would build it, with
nothing but what the framework saved.
"""

import asyncio
import json
import sqlite3
from dataclasses import dataclass

from tests.frameworks.shared import framework
from tests.llm.mock_server import Reply

from rulewright.integrations import (
    ReplyError,
    guard_openai_agent,
    langchain_middleware,
    langgraph_tool_node,
    pydantic_ai_capability,
    restore_openai_run,
)

agents = framework("agents")
pydantic_ai = framework("pydantic_ai")

from langchain.agents import create_agent  # noqa: E402
from langchain_openai import ChatOpenAI  # noqa: E402
from langgraph.checkpoint.memory import InMemorySaver  # noqa: E402
from langgraph.checkpoint.sqlite import SqliteSaver  # noqa: E402
from langgraph.graph import START, MessagesState, StateGraph  # noqa: E402
from langgraph.prebuilt import tools_condition  # noqa: E402
from langgraph.types import Command  # noqa: E402
from openai import AsyncOpenAI  # noqa: E402
from pydantic_ai.models.openai import OpenAIChatModel  # noqa: E402
from pydantic_ai.providers.openai import OpenAIProvider  # noqa: E402

PAUSED = object()


@dataclass
class Turn(Reply):
    """The model's calls, with ids of the test's choosing."""

    ids: tuple = ()

    def _calls(self):
        return [call | {"id": id} for call, id in zip(super()._calls(), self.ids, strict=True)]


def told(server):
    """What the model was given last for each call."""
    messages = [message for request in server.requests for message in request["messages"]]
    return {message["tool_call_id"]: _text(message["content"]) for message in messages if message["role"] == "tool"}


def _text(content):
    return content if isinstance(content, str) else "".join(part["text"] for part in content)


class Guarded:
    stopped_reply = ReplyError
    drafts = 2
    """How many answers the model may give before the run stops."""

    def __init__(self, server, folder, tools, rules, **options):
        self.server = server
        self.folder = folder
        self.tools = list(tools)
        self.rules = rules
        self.options = options
        self.begin()

    def restarted(self):
        other = type(self)(self.server, self.folder, self.tools, self.rules, **self.options)
        other.load(self)
        return other


class OpenAIAgents(Guarded):
    stopped_reply = agents.OutputGuardrailTripwireTriggered
    drafts = 1

    def begin(self):
        self.agent = guard_openai_agent(self.plain("shop", self.tools), self.rules, **self.options)
        self.history = []
        self.state = None

    def plain(self, name, tools, **settings):
        model = agents.OpenAIChatCompletionsModel("mock", AsyncOpenAI(base_url=self.server.url, api_key="none"))
        tools = [agents.function_tool(tool) if not hasattr(tool, "name") else tool for tool in tools]
        return agents.Agent(name, model=model, tools=tools, **settings)

    def say(self, text):
        return self._run([*self.history, {"role": "user", "content": text}])

    def resume(self, approve=True):
        for item in self.state.get_interruptions():
            self.state.approve(item) if approve else self.state.reject(item, rejection_message="Not today.")
        return self._run(self.state)

    def forget(self):
        self.history = []

    def load(self, other):
        self.history = json.loads(json.dumps(other.history))
        if other.state is not None:
            self.state = asyncio.run(agents.RunState.from_string(self.agent, other.state.to_string()))
            if "store" not in self.options:
                restore_openai_run(self.state)

    def _run(self, given):
        result = asyncio.run(self._result(given))
        self.state = result.to_state() if result.interruptions else None
        if result.interruptions:
            return PAUSED
        self.history = result.to_input_list()
        return result.final_output

    async def _result(self, given):
        return await agents.Runner.run(self.agent, given, max_turns=30)


class OpenAIAgentsStreamed(OpenAIAgents):
    async def _result(self, given):
        result = agents.Runner.run_streamed(self.agent, given, max_turns=30)
        async for _ in result.stream_events():
            pass
        return result


class LangChain(Guarded):
    config = {"configurable": {"thread_id": "ticket-7"}}

    def begin(self):
        self.model = ChatOpenAI(model="mock", base_url=self.server.url, api_key="none")
        self.saver = self.checkpointer()
        self.graph = self.build()

    def checkpointer(self):
        return SqliteSaver(sqlite3.connect(self.folder / "checkpoints.db", check_same_thread=False))

    def build(self):
        middleware = [langchain_middleware(self.rules, **self.options)]
        return create_agent(self.model, self.tools, middleware=middleware, checkpointer=self.saver)

    def say(self, text):
        return self.run({"messages": [{"role": "user", "content": text}]})

    def resume(self, approve=True):
        answer = {"type": "approve"} if approve else {"type": "reject", "message": "Not today."}
        return self.run(Command(resume={each.id: answer for each in self.graph.get_state(self.config).interrupts}))

    def forget(self):
        self.saver.delete_thread("ticket-7")

    def load(self, other):
        pass

    def run(self, given):
        self._advance(given)
        state = self.graph.get_state(self.config)
        return PAUSED if state.interrupts else state.values["messages"][-1].text

    def _advance(self, given):
        self.graph.invoke(given, self.config)


class LangChainStreamed(LangChain):
    def checkpointer(self):
        return InMemorySaver()

    def load(self, other):
        self.saver = other.saver
        self.graph = self.build()

    def _advance(self, given):
        async def read():
            async for _ in self.graph.astream(given, self.config, stream_mode="messages"):
                pass

        asyncio.run(read())


class LangGraph(LangChain):
    drafts = 0

    def build(self):
        model = self.model.bind_tools(self.tools)
        graph = StateGraph(MessagesState)
        graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
        graph.add_node("tools", langgraph_tool_node(self.tools, self.rules, **self.options))
        graph.add_edge(START, "model")
        graph.add_conditional_edges("model", tools_condition)
        graph.add_edge("tools", "model")
        return graph.compile(checkpointer=self.saver)


class LangGraphStreamed(LangChainStreamed, LangGraph):
    pass


class PydanticAI(Guarded):
    def begin(self):
        self.model = OpenAIChatModel("mock", provider=OpenAIProvider(base_url=self.server.url, api_key="none"))
        self.agent = self.build()
        self.history = []
        self.waiting = []

    def build(self, *capabilities, **settings):
        return pydantic_ai.Agent(
            self.model,
            tools=self.tools,
            output_type=[str, pydantic_ai.DeferredToolRequests],
            capabilities=[pydantic_ai_capability(self.rules, **self.options), *capabilities],
            **settings,
        )

    def say(self, text):
        return self._run(text)

    def resume(self, approve=True):
        answer = approve or pydantic_ai.ToolDenied("Not today.")
        results = pydantic_ai.DeferredToolResults(approvals=dict.fromkeys(self.waiting, answer))
        return self._run(None, deferred_tool_results=results)

    def forget(self):
        self.history = []

    def load(self, other):
        adapter = pydantic_ai.ModelMessagesTypeAdapter
        self.history = adapter.validate_json(adapter.dump_json(other.history))
        self.waiting = other.waiting

    def _run(self, text, **more):
        result = asyncio.run(self._result(text, message_history=self.history, **more))
        self.history = result.all_messages()
        if isinstance(result.output, pydantic_ai.DeferredToolRequests):
            self.waiting = [call.tool_call_id for call in result.output.approvals]
            return PAUSED
        return result.output

    async def _result(self, text, **more):
        return await self.agent.run(text, **more)


class PydanticAIStreamed(PydanticAI):
    async def _result(self, text, **more):
        async with self.agent.run_stream_events(text, **more) as events:
            return [event async for event in events][-1].result


WHOLE = [OpenAIAgents, LangChain, LangGraph, PydanticAI]
STREAMED = [OpenAIAgentsStreamed, LangChainStreamed, LangGraphStreamed, PydanticAIStreamed]
