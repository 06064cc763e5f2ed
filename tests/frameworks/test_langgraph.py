import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, TypedDict

import pytest
from tests.frameworks.shared import LOOK_UP, REFUND, AdapterPromises, framework, shop
from tests.llm.mock_server import Reply

from rulewright import RulewrightError
from rulewright.testing import MockError, MockToolkit

graphs = framework("langgraph.graph")
prebuilt = framework("langgraph.prebuilt")
core = framework("langchain_core.tools")


@pytest.fixture
def model(server):
    return framework("langchain_openai").ChatOpenAI(model="mock", base_url=server.url, api_key="none")


@pytest.fixture
def tools(functions):
    return [core.tool(each) for each in functions]


def loop(model, tools, node, **options):
    bound = model.bind_tools(tools)
    graph = graphs.StateGraph(graphs.MessagesState)
    graph.add_node("model", lambda state: {"messages": [bound.invoke(state["messages"])]}).add_node("tools", node)
    graph.add_edge(graphs.START, "model").add_conditional_edges("model", prebuilt.tools_condition)
    return graph.add_edge("tools", "model").compile(**options)


def single(node, state=graphs.MessagesState):
    return graphs.StateGraph(state).add_node("only", node).add_edge(graphs.START, "only").compile()


@pytest.fixture
def agent(model, tools):
    return loop(model, tools, prebuilt.ToolNode(tools, handle_tool_errors=True))


@pytest.fixture
def run_really(agent):
    return lambda text: agent.invoke({"messages": [("user", text)]})


class TestGraph(AdapterPromises):
    pass


class TestSubgraph(AdapterPromises):
    @pytest.fixture
    def agent(self, agent):
        return single(agent)


def test_a_tool_in_a_closure_and_another_thread_is_mocked(model, tools, server, ran):
    def node(state):
        with ThreadPoolExecutor() as pool:
            return {"messages": list(pool.map(tools[1].invoke, state["messages"][-1].tool_calls))}

    server.will(REFUND, "Refunded.")
    assert shop().run(loop(model, tools, node), "Refund A-1").tool_called_with("issue_refund", amount=20)
    assert ran == []


def test_a_plain_function_is_stopped_before_it_runs(model, server, ran):
    def send_parcel():
        """Send it."""
        ran.append("send_parcel")

    server.will(Reply(tool_calls=[("send_parcel", {})]))
    with pytest.raises(MockError, match='"send_parcel" is not a LangChain tool'):
        shop().mock("send_parcel").run(loop(model, [send_parcel], lambda state: send_parcel()), "Send it")
    assert ran == []


def test_a_call_that_a_node_answers_itself_fails_by_name(model, tools, server):
    answer = {"role": "tool", "content": "done", "tool_call_id": "call_1_1"}
    server.will(REFUND, "Refunded.")
    with pytest.raises(MockError, match='"issue_refund" was answered by the graph'):
        shop().run(loop(model, tools, lambda state: {"messages": [answer]}), "Refund A-1")


def test_a_tool_class_that_overrides_invoke_is_mocked(ran):
    class Wire(core.BaseTool):
        name: str = "wire"
        description: str = "Send money."

        def _run(self, amount: int):
            ran.append("wire")

        def invoke(self, input, config=None):
            return self._run(**input)

    graph = single(lambda state: {"messages": [("ai", Wire().invoke({"amount": 5}))]})
    assert (MockToolkit().mock("wire", "sent").run(graph, "Pay").output, ran) == ("sent", [])


def test_a_providers_own_tool_is_refused_before_any_request(model, server):
    with pytest.raises(MockError, match='"web_search" cannot be swapped'):
        shop().run(loop(model, [{"type": "web_search"}], lambda state: state), "Search")
    assert server.requests == []


def test_injected_state_is_not_an_argument(model, server):
    @core.tool
    def lookup_order(order_id: str, state: Annotated[dict, prebuilt.InjectedState]) -> str:
        """Read an order."""

    server.will(LOOK_UP, "Found.")
    result = shop().run(loop(model, [lookup_order], prebuilt.ToolNode([lookup_order])), "Hi")
    assert result.tool_calls[0].arguments == {"order_id": "A-1"}


def test_a_side_effect_may_call_the_real_tool(agent, tools, server, ran):
    server.will(LOOK_UP, "Found.")
    result = shop().mock("lookup_order", side_effect=tools[0].invoke).run(agent, "Hi")
    assert (result.tool_calls[0].result, ran) == ("real order", ["lookup_order"])


def test_a_run_inside_a_mock_is_mocked_too(agent, server, ran):
    server.will(LOOK_UP, REFUND, "Inner.", "Outer.")
    result = shop().mock("lookup_order", side_effect=lambda _: shop().run(agent, "Hi").output).run(agent, "Hi")
    assert (result.tool_calls[0].result, ran) == ("Inner.", [])


def test_a_node_that_outlives_a_cancelled_run_reaches_no_real_tool(tools, ran):
    begun, over, got = threading.Event(), threading.Event(), []

    def node(state):
        begun.set()
        over.wait(30)
        got.append(tools[0].invoke({"order_id": "A-1"}))

    async def cancel():
        task = asyncio.create_task(shop().arun(single(node), "Hi"))
        await asyncio.to_thread(begun.wait, 30)
        task.cancel()
        await asyncio.wait([task])
        over.set()

    asyncio.run(cancel())
    assert (got, ran) == ([{"total": 20}], [])


def test_the_users_checkpointer_is_left_empty(model, tools, server):
    saver = framework("langgraph.checkpoint.memory").InMemorySaver()
    graph = loop(model, tools, prebuilt.ToolNode(tools), checkpointer=saver)
    server.will(REFUND, "Refunded.")
    assert shop().run(graph, "Refund A-1").output == "Refunded."
    assert list(saver.list(None)) == []


def test_async_graphs_run_side_by_side_each_with_its_own_mocks(tools):
    async def node(state):
        await asyncio.sleep(0)
        return {"messages": [("ai", await tools[0].ainvoke({"order_id": "A-1"}))]}

    async def both():
        runs = [MockToolkit().mock("lookup_order", word).arun(single(node), "Hi") for word in ("one", "two")]
        return [result.output for result in await asyncio.gather(*runs)]

    assert asyncio.run(both()) == ["one", "two"]
    assert MockToolkit().mock("lookup_order", "three").run(single(node), "Hi").output == "three"


def test_a_graph_without_messages_takes_its_state():
    graph = single(lambda state: {"count": state["count"] + 1}, TypedDict("State", {"count": int}))
    with pytest.raises(RulewrightError, match="Pass the graph's first state"):
        shop().run(graph, "Hi")
    assert shop().run(graph, {"count": 1}).raw == {"count": 2}


@pytest.mark.parametrize(
    "settings",
    [
        {"extra_body": {"web_search_options": {}}},
        {"model_kwargs": {"tools": [{"type": "code_interpreter"}]}},
        {"model": "acme/large:online"},
    ],
)
def test_a_providers_tool_in_the_models_settings_is_refused(server, settings):
    model = framework("langchain_openai").ChatOpenAI(
        **{"model": "mock", **settings}, base_url=server.url, api_key="none"
    )
    with pytest.raises(MockError, match="cannot be swapped"):
        shop().run(single(lambda state: {"messages": [model.invoke(state["messages"])]}), "Search")
    assert server.requests == []


@pytest.fixture
def gemini(server):
    return framework("langchain_google_genai").ChatGoogleGenerativeAI(model="mock", api_key="none", base_url=server.url)


@pytest.fixture
def claude(server):
    return framework("langchain_anthropic").ChatAnthropic(model="mock", api_key="none", base_url=server.url)


@pytest.mark.parametrize("kind", ["google_search", "code_execution", "url_context"])
def test_geminis_own_tools_are_refused_though_they_have_no_type(gemini, tools, kind):
    with pytest.raises(MockError, match=f'"{kind}" cannot be swapped'):
        shop().run(loop(gemini, [*tools, {kind: {}}], prebuilt.ToolNode(tools)), "Search")


def test_anthropics_remote_mcp_servers_are_refused(claude, tools, server):
    claude.mcp_servers = [{"type": "url", "url": server.url, "name": "shop"}]
    with pytest.raises(MockError, match="mcp_servers"):
        shop().run(loop(claude, tools, prebuilt.ToolNode(tools)), "Search")


@pytest.mark.parametrize("provider", ["gemini", "claude"])
def test_other_providers_plain_functions_are_sent(request, provider, tools):
    graph = loop(request.getfixturevalue(provider), tools, prebuilt.ToolNode(tools))
    with pytest.raises(Exception, match="Not found"):  # The scripted server has only OpenAI's path.
        shop().run(graph, "Hi")


def test_a_run_fails_if_the_reply_shows_that_the_provider_ran_a_tool():
    searched = {"type": "server_tool_call", "id": "s1", "name": "web_search", "args": {}}
    reply = framework("langchain_core.messages").AIMessage([searched, {"type": "text", "text": "Found."}])
    model = framework("langchain_core.language_models").GenericFakeChatModel(messages=iter([reply]))
    with pytest.raises(MockError, match='ran its own tool "web_search"'):
        shop().run(single(lambda state: {"messages": [model.invoke(state["messages"])]}), "Search")
