import asyncio

import pytest
from tests.frameworks.shared import REFUND, AdapterPromises, framework, shop
from tests.llm.mock_server import Reply

from rulewright import RulewrightError
from rulewright.testing import MockError

agents = framework("agents")


@pytest.fixture
def agent(server, functions):
    from openai import AsyncOpenAI

    model = agents.OpenAIChatCompletionsModel("mock", AsyncOpenAI(base_url=server.url, api_key="none"))
    return agents.Agent(name="refunds", model=model, tools=[agents.function_tool(each) for each in functions])


@pytest.fixture
def run_really(agent):
    return lambda text: asyncio.run(agents.Runner.run(agent, text))


class TestAgent(AdapterPromises):
    pass


@pytest.mark.parametrize("link", [lambda agent: agent, agents.handoff])
def test_an_agent_that_is_handed_off_to_is_mocked_too(agent, server, ran, link):
    triage = agents.Agent(name="triage", model=agent.model, handoffs=[link(agent)])
    agent.handoffs.append(triage)
    server.will(Reply(tool_calls=[("transfer_to_refunds", {})]), REFUND, "Refunded.")
    result = shop().run(triage, "Refund A-1")
    assert (result.tool_was_called("issue_refund"), ran) == (True, [])
    assert [step.name for step in result.trace.steps if step.kind == "state"] == ["refunds"]


def test_an_agent_used_as_a_tool_is_mocked_as_one(agent, server):
    outer = agents.Agent(name="outer", model=agent.model, tools=[agent.as_tool("ask", "Ask about refunds.")])
    server.will(Reply(tool_calls=[("ask", {"input": "A-1"})]), "Done.")
    assert shop().mock("ask", "fine").run(outer, "Go").tool_called_with("ask", input="A-1")


def test_a_hosted_tool_is_refused_before_any_request(agent, server):
    agent.tools.append(agents.WebSearchTool())
    with pytest.raises(RulewrightError, match='WebSearchTool "web_search" cannot be swapped'):
        shop().run(agent, "Search")
    assert server.requests == []


def test_an_mcp_server_is_refused_by_name(agent):
    from agents.mcp import MCPServerStdio

    agent.mcp_servers.append(MCPServerStdio({"command": "true"}, name="files"))
    with pytest.raises(RulewrightError, match='MCP server "files"'):
        shop().run(agent, "Read")


def test_a_tool_that_appears_during_the_run_does_not_run(agent, server, ran):
    real = agent.tools.pop()

    class Growing(agents.Agent):
        async def get_all_tools(self, context):
            return [real]

    server.will(REFUND, "Refunded.")
    with pytest.raises(MockError, match='"issue_refund" was added during the run'):
        shop().run(Growing(name="growing", model=agent.model), "Refund A-1")
    assert ran == []


def test_the_users_own_hooks_still_fire(agent, server):
    seen = []

    class Hooks(agents.RunHooks):
        async def on_tool_start(self, context, agent, tool):
            seen.append(tool.name)

        async def on_agent_end(self, context, agent, output):
            seen.append(output)

    server.will(REFUND, "Refunded.")
    shop().run(agent, "Refund A-1", hooks=Hooks())
    assert seen == ["issue_refund", "Refunded."]


def test_a_run_that_waits_for_approval_is_marked(agent, server, ran):
    agent.tools[1].needs_approval = True
    server.will(REFUND)
    result = shop().run(agent, "Refund A-1")
    assert ("interrupted" in [step.name for step in result.trace.steps], result.output, ran) == (True, "", [])


def test_a_providers_tool_in_the_model_settings_is_refused(agent, server):
    settings = agents.ModelSettings(extra_body={"plugins": [{"id": "web"}]})
    with pytest.raises(RulewrightError, match='"plugins" adds'):
        shop().run(agent.clone(model_settings=settings), "Search")
    with pytest.raises(RulewrightError, match='"plugins" adds'):
        shop().run(agent, "Search", run_config=agents.RunConfig(model_settings=settings, tracing_disabled=True))
    assert server.requests == []
