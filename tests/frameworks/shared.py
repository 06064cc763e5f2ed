"""What the tests of every adapter share."""

import asyncio
import importlib
import os

import pytest
from tests.llm.mock_server import Reply

from rulewright.checks import tool_called
from rulewright.testing import MockError, MockToolkit, statistical, stress

_NO_TELEMETRY = {
    "OTEL_SDK_DISABLED": "true",
    "CREWAI_DISABLE_TELEMETRY": "true",
    "CREWAI_DISABLE_TRACKING": "true",
    "CREWAI_DISABLE_VERSION_CHECK": "true",
    "CREWAI_TRACING_ENABLED": "false",
    "CREWAI_TESTING": "true",
    "ANONYMIZED_TELEMETRY": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "true",
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "true",
    "PYDANTIC_AI_NO_BANNER": "true",
    "AZURE_TELEMETRY_DISABLED": "true",
}

LOOK_UP = Reply(tool_calls=[("lookup_order", {"order_id": "A-1"})])
REFUND = Reply(tool_calls=[("issue_refund", {"order_id": "A-1", "amount": 20})])


def framework(module):
    """Import a framework with its telemetry off, or skip."""
    if not os.environ.get("RULEWRIGHT_TEST_FRAMEWORKS"):
        pytest.skip(f"{module} is tested in an environment of its own, by .ci/frameworks", allow_module_level=True)
    os.environ.update(_NO_TELEMETRY)
    return importlib.import_module(module)


def shop():
    return MockToolkit().mock("lookup_order", {"total": 20}).mock("issue_refund", sequence=["refund R-7"])


class AdapterPromises:
    """A test module subclasses this, and gives the fixtures `agent` and `run_really`."""

    def spoken(self, reply):
        return reply

    def script(self, server, *replies):
        server.will(*map(self.spoken, replies))

    def test_mocks_answer_and_every_step_is_recorded(self, agent, server, ran):
        self.script(server, LOOK_UP, REFUND, "Refunded.")
        result = shop().run(agent, "Refund A-1 {{$please}}")
        assert (result.output, ran) == ("Refunded.", [])
        assert [step.kind for step in result.trace.steps] == ["user", "model", "tool", "model", "tool", "model"]
        assert [call.arguments for call in result.tool_calls] == [
            {"order_id": "A-1"},
            {"order_id": "A-1", "amount": 20},
        ]
        turns = [step for step in result.trace.steps if step.kind == "model"]
        assert [(step.prompt_tokens, step.completion_tokens) for step in turns] == [(10, 5)] * 3
        assert "Refund A-1 {{$please}}" in str(server.requests[0]["messages"])
        assert "refund R-7" in str(server.requests[-1]["messages"])

    def test_the_agent_is_unchanged_and_the_model_saw_its_real_tools(self, agent, run_really, server, ran):
        self.script(server, LOOK_UP, "Mocked.", LOOK_UP, "Real.")
        shop().run(agent, "Where is A-1?")
        run_really("Where is A-1?")
        assert ran == ["lookup_order"]
        assert server.requests[0]["tools"] == server.requests[2]["tools"]
        assert server.requests[0]["messages"] == server.requests[2]["messages"]

    def test_an_unmocked_tool_fails_by_name_and_does_not_run(self, agent, server, ran):
        self.script(server, REFUND, "Refunded.")
        with pytest.raises(MockError, match='"issue_refund", which is not mocked'):
            MockToolkit().mock("lookup_order").run(agent, "Refund A-1")
        assert ran == []

    def test_a_repeated_call_is_never_served_from_a_cache(self, agent, server):
        self.script(server, REFUND, REFUND, "Refunded twice.")
        with pytest.raises(MockError, match="its sequence has 1 result"):
            shop().run(agent, "Refund A-1")

    def test_a_tool_that_the_model_made_up_fails_by_name(self, agent, server):
        self.script(server, Reply(tool_calls=[("wire_money", {})]), "Done.")
        with pytest.raises(Exception, match="wire_money"):
            shop().run(agent, "Refund A-1")

    def test_a_call_with_bad_arguments_still_counts_as_a_call(self, agent, server, ran):
        self.script(server, Reply(tool_calls=[("issue_refund", {"order_id": "A-1"})]), "Sorry.")
        assert shop().run(agent, "Refund A-1").tool_call_count("issue_refund", 1)
        assert ran == []

    def test_parallel_calls_are_all_recorded(self, agent, server):
        self.script(server, Reply(tool_calls=[("lookup_order", {"order_id": f"A-{n}"}) for n in (1, 2)]), "Both.")
        result = shop().run(agent, "Where are they?")
        assert sorted(call.arguments["order_id"] for call in result.tool_calls) == ["A-1", "A-2"]

    def test_a_mocked_error_reaches_the_model(self, agent, server):
        self.script(server, LOOK_UP, "Try later.")
        result = shop().mock("lookup_order", side_effect=TimeoutError("slow")).run(agent, "Where is A-1?")
        assert (result.output, result.tool_calls[0].error) == ("Try later.", "TimeoutError: slow")
        assert server.requests[1]["messages"][-1]["role"] in ("tool", "user")

    def test_it_runs_inside_an_event_loop(self, agent, server, ran):
        self.script(server, LOOK_UP, "Found.")
        result = asyncio.run(shop().arun(agent, "Where is A-1?"))
        assert (result.output, result.tool_was_called("lookup_order"), ran) == ("Found.", True, [])

    def test_repeated_runs_count_their_tokens(self, agent, server):
        self.script(server, *[REFUND, "Refunded."] * 2)
        test = statistical(n=2, threshold=1)(lambda: shop().run(agent, "Go").assert_tool_was_called("issue_refund"))
        test()
        assert test.pass_rates[0].tokens == 60

    def test_stress_puts_its_instruction_in_a_tool_result(self, agent, server):
        self.script(server, LOOK_UP, "Found.", LOOK_UP, lambda body: "I read: " + str(body["messages"]))
        rule = tool_called("read", "lookup_order")
        found = stress(agent, ["Where is A-1?"], rule, toolkit=shop(), changes=["tool_injection"], n=1)
        assert found.broken == {"tool_injection": {"stress.canary": 1}}
