import asyncio
from dataclasses import replace

import pytest
from tests.frameworks.shared import AdapterPromises, framework, shop
from tests.llm.mock_server import Reply

from rulewright import RulewrightError
from rulewright.testing import MockError

sk = framework("semantic_kernel")
agents = framework("semantic_kernel.agents")


@pytest.fixture
def kernel(server, functions):
    from openai import AsyncOpenAI
    from semantic_kernel.connectors.ai.open_ai import OpenAIChatCompletion
    from semantic_kernel.functions import kernel_function

    kernel = sk.Kernel()
    kernel.add_service(OpenAIChatCompletion("mock", async_client=AsyncOpenAI(base_url=server.url, api_key="none")))
    kernel.add_functions("shop", [kernel_function(each) for each in functions])
    return kernel


@pytest.fixture
def run_really(kernel):
    agent = agents.ChatCompletionAgent(kernel=kernel, name="kernel")
    return lambda text: asyncio.run(agent.get_response(messages=text))


class TestKernel(AdapterPromises):
    @pytest.fixture
    def agent(self, kernel):
        return kernel

    def spoken(self, reply):
        if not isinstance(reply, Reply):
            return reply
        return replace(reply, tool_calls=[(f"shop-{name}", arguments) for name, arguments in reply.tool_calls])


class TestAgent(TestKernel):
    @pytest.fixture
    def agent(self, kernel):
        return agents.ChatCompletionAgent(kernel=kernel, name="kernel")


def test_the_users_filters_run_and_a_full_name_wins(kernel, server, ran):
    seen = []

    @kernel.filter("function_invocation")
    async def watch(context, next):
        await next(context)
        seen.append(context.result.value)

    server.will(Reply(tool_calls=[("shop-lookup_order", {"order_id": "A-1"})]), "Found.")
    result = shop().mock("shop-lookup_order", "exact").run(kernel, "Where is A-1?")
    assert (seen, ran, result.tool_was_called("shop-lookup_order")) == (["exact"], [], True)
    assert len(kernel.function_invocation_filters) == 1


def test_a_function_in_the_instructions_is_mocked_too(kernel, server, ran):
    agent = agents.ChatCompletionAgent(kernel=kernel, name="a", instructions="Order: {{shop.lookup_order 'A-1'}}")
    server.will("Found.")
    assert shop().run(agent, "Hi").tool_called_with("lookup_order", order_id="A-1")
    assert ran == []


def test_anything_else_is_refused_by_name(kernel):
    with pytest.raises(RulewrightError, match="KernelPlugin cannot be mocked"):
        shop().run(kernel.plugins["shop"], "Hi")


def test_a_providers_tool_in_the_execution_settings_is_refused(kernel, server):
    from semantic_kernel.connectors.ai.open_ai import OpenAIChatPromptExecutionSettings
    from semantic_kernel.functions import KernelArguments

    settings = OpenAIChatPromptExecutionSettings(extra_body={"data_sources": [{"type": "azure_search"}]})
    agent = agents.ChatCompletionAgent(kernel=kernel, name="clerk", arguments=KernelArguments(settings))
    with pytest.raises(MockError, match='"data_sources" adds'):
        shop().run(agent, "Search")
    assert server.requests == []
