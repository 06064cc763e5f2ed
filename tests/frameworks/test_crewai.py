import pytest
from tests.frameworks.shared import LOOK_UP, REFUND, AdapterPromises, framework, shop
from tests.llm.mock_server import Reply

from rulewright import RulewrightError

crewai = framework("crewai")
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:crewai")


@pytest.fixture
def model(server):
    return crewai.LLM(model="openai/gpt-4o-mini", base_url=server.url, api_key="none")


@pytest.fixture
def clerk(model, functions):
    from crewai.tools import tool

    tools = [tool(each) for each in functions]
    return crewai.Agent(role="Clerk", goal="Handle refunds", backstory="Careful.", llm=model, tools=tools)


def crew_of(agent, description="{request}", **task):
    return crewai.Crew(
        agents=[agent], tasks=[crewai.Task(description=description, expected_output="A reply", agent=agent, **task)]
    )


class TestAgent(AdapterPromises):
    @pytest.fixture
    def agent(self, clerk):
        return clerk

    @pytest.fixture
    def run_really(self, agent):
        return agent.kickoff


class TestCrew(AdapterPromises):
    @pytest.fixture
    def agent(self, clerk):
        return crew_of(clerk)

    @pytest.fixture
    def run_really(self, agent):
        return lambda text: agent.kickoff({"request": text})


def test_a_tasks_own_tools_are_mocked_and_its_file_is_not_written(clerk, server, ran, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tools, clerk.tools = clerk.tools, []
    crew = crew_of(clerk, tools=tools, output_file="reply.txt")
    server.will(REFUND, "Refunded.")
    assert shop().run(crew, "Refund A-1").tool_was_called("issue_refund")
    assert (ran, crew.tasks[0].output, (tmp_path / "reply.txt").exists()) == ([], None, False)


def test_a_manager_delegates_to_mocked_agents(clerk, model, server, ran):
    task = crewai.Task(description="{request}", expected_output="A reply")
    crew = crewai.Crew(agents=[clerk], tasks=[task], process="hierarchical", manager_llm=model)
    delegate = ("delegate_work_to_coworker", {"task": "Refund", "context": "A-1", "coworker": "Clerk"})
    server.will(Reply(tool_calls=[delegate]), REFUND, "Done.", "Refunded.")
    result = shop().run(crew, "Refund A-1")
    assert (result.output, [call.name for call in result.tool_calls], ran) == ("Refunded.", ["issue_refund"], [])


def test_a_tool_with_spaces_is_mocked_by_either_name(clerk, server):
    clerk.tools[0].name = "Lookup Order"
    server.will(LOOK_UP, "Found.", LOOK_UP, "Found.")
    assert shop().run(clerk, "Hi").tool_was_called("lookup_order")
    assert shop().mock("Lookup Order", "x").run(clerk, "Hi").tool_was_called("Lookup Order")


def test_several_placeholders_need_a_dict(clerk, server):
    crew = crew_of(clerk, "Refund {order} for {name}")
    with pytest.raises(RulewrightError, match="this crew has name, order"):
        shop().run(crew, "A-1")
    server.will("Refunded.")
    shop().run(crew, {"order": "A-1", "name": "Dana"})
    assert "Refund A-1 for Dana" in str(server.requests[0])


def test_tools_that_crewai_adds_later_are_refused_by_name(clerk, server):
    clerk.mcps = [f"{server.url}/mcp"]
    for agent in (clerk, crew_of(clerk)):
        with pytest.raises(RulewrightError, match='agent "Clerk": What "mcps" adds'):
            shop().run(agent, "Hi")
    assert server.requests == []


def test_a_model_that_calls_tools_in_prose_is_mocked_too(clerk, server, ran, monkeypatch):
    monkeypatch.setattr(type(clerk.llm), "supports_function_calling", lambda self: False)
    server.will('Thought: Look.\nAction: lookup_order\nAction Input: {"order_id": "A-1"}', "Final Answer: Found.")
    result = shop().run(clerk, "Where is A-1?")
    assert (result.output, result.tool_called_with("lookup_order", order_id="A-1"), ran) == ("Found.", True, [])


@pytest.mark.parametrize(
    "settings", [{"api": "responses", "builtin_tools": ["web_search"]}, {"web_search_options": {}}]
)
def test_a_models_built_in_tools_are_refused(clerk, server, settings):
    clerk.llm = crewai.LLM(model="openai/gpt-4o-mini", base_url=server.url, api_key="none", **settings)
    for agent in (clerk, crew_of(clerk)):
        with pytest.raises(RulewrightError, match="cannot be swapped"):
            shop().run(agent, "Search")
    assert server.headers == []
