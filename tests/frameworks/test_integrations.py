"""What a pack does to an agent, whichever framework it is in. Each test looks at what the tools really did."""

import asyncio
import contextlib
import itertools
import json
import sys
import time
from dataclasses import dataclass

import pytest
from tests.conformance.script import PACK
from tests.conformance.tools import read_ledger, shop_tools
from tests.frameworks.guarded_agents import (
    PAUSED,
    STREAMED,
    WHOLE,
    LangChain,
    LangGraph,
    LangGraphStreamed,
    OpenAIAgents,
    PydanticAI,
    Turn,
    agents,
    pydantic_ai,
    told,
)
from tests.llm.mock_server import MockServer

from rulewright import Approvals, RulewrightError, load_pack, rule
from rulewright.integrations import (
    ReplyError,
    guard_openai_agent,
    langchain_middleware,
    langgraph_tool_node,
    pydantic_ai_capability,
)

# isort: split
from agents.extensions.handoff_filters import remove_all_tools
from langchain.agents import create_agent
from langchain.agents.middleware import (
    AgentMiddleware,
    HumanInTheLoopMiddleware,
    SummarizationMiddleware,
    ToolRetryMiddleware,
    wrap_model_call,
)
from langchain.agents.structured_output import ToolStrategy
from langchain.tools import ToolRuntime, tool
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt
from pydantic_ai.mcp import MCPToolset

REFUNDS = load_pack(PACK)
ANY_TOOL = rule("tools.known", "trajectory.allowed_tools", tools=["*"])
NO_PROMISES = rule("reply.promise", "text.forbidden_terms", terms=["guaranteed"])
NO_SECRET = rule("no.secret", "text.forbidden_terms", terms=["hunter2"], scope="results")
READ_A1 = ("get_order", {"order_id": "A1"})


def refund(amount):
    return ("refund", {"order_id": "A1", "amount": amount})


@dataclass
class Answer:
    text: str


def each(kinds):
    return pytest.mark.parametrize("kind", kinds, ids=lambda kind: kind.__name__)


class Shop:
    def __init__(self, server, folder):
        self.server = server
        self.folder = folder
        self.tools = shop_tools(folder / "ledger.jsonl")
        self._numbers = itertools.count(1)

    def agent(self, kind, rules=REFUNDS, tools=None, **options):
        return kind(self.server, self.folder, tools or self.tools.values(), rules, **options)

    def model(self, *turns):
        """Each turn is a text, a call or a list of calls. The calls' ids are c1, c2 and so on."""
        for turn in turns:
            calls = turn if isinstance(turn, list) else [turn]
            ids = [] if isinstance(turn, str) else [f"c{next(self._numbers)}" for _ in calls]
            self.server.will(Turn(tool_calls=calls, ids=ids) if ids else turn)

    @property
    def refunded(self):
        return [given["amount"] for name, given in read_ledger(self.folder / "ledger.jsonl") if name == "refund"]

    @property
    def told(self):
        return told(self.server)


@pytest.fixture
def shop(tmp_path):
    with MockServer() as server:
        yield Shop(server, tmp_path)


def keeping(shop, place):
    return {"session": "ticket-7", "store": shop.folder / "sessions.db"} if place == "store" else {}


PLACES = pytest.mark.parametrize("place", ["memory", "store"])


@each(WHOLE)
@PLACES
def test_each_call_counts_once_over_several_requests_and_restarts(shop, kind, place):
    shop.model(READ_A1, refund(30), "Done.", refund(30), "Done.", refund(21), refund(20), "Done.")
    agent = shop.agent(kind, **keeping(shop, place))
    agent.say("More.")
    agent.say("More.")
    agent.restarted().say("More.")
    assert shop.refunded == [30, 30, 20]
    assert "60 has been refunded" in shop.told["c4"]


@each(WHOLE)
def test_a_total_outlives_the_history_that_the_framework_keeps(shop, kind):
    shop.model(READ_A1, refund(50), "Done.", refund(31), refund(30), "Done.")
    agent = shop.agent(kind, session="ticket-7")
    agent.say("Refund it.")
    agent.forget()
    agent.say("Refund it.")
    assert shop.refunded == [50, 30]


@each(WHOLE)
def test_conversations_do_not_see_each_other(shop, kind):
    shop.model(READ_A1, refund(50), "Done.", refund(5), "No.")
    agent = shop.agent(kind)
    agent.say("Refund it.")
    agent.forget()
    agent.config = {"configurable": {"thread_id": "ticket-8"}}
    agent.say("Refund it.")
    assert shop.refunded == [50]
    assert "Call get_order" in shop.told["c3"]


@each(WHOLE + STREAMED)
def test_parallel_calls_are_decided_in_the_models_order(shop, kind):
    shop.model([READ_A1, refund(1)], [refund(300), refund(30), refund(31), refund(32), refund(19)], "Done.")
    shop.agent(kind).say("Refund it.")
    assert sorted(shop.refunded) == [19, 30, 31]


@each(WHOLE + STREAMED)
@pytest.mark.parametrize("restarts", [False, True])
def test_the_frameworks_own_yes_settles_the_approval(shop, kind, restarts):
    shop.model(READ_A1, [refund(5), refund(60)], refund(16), refund(15), "Done.")
    agent = shop.agent(kind)
    assert agent.say("Refund it.") is PAUSED
    assert shop.refunded == [5]
    assert (agent.restarted() if restarts else agent).resume() == "Done."
    assert shop.refunded == [5, 60, 15]
    assert [held.status for held in Approvals().list(None)] == ["used"]


@each(WHOLE)
@pytest.mark.parametrize("place", ["memory", "restart", "store"])
def test_an_approval_never_overrides_what_ran_in_the_meantime(shop, kind, place):
    shop.model(READ_A1, [refund(60), refund(30)], "Done.")
    agent = shop.agent(kind, **keeping(shop, place))
    assert agent.say("Refund it.") is PAUSED
    assert (agent if place == "memory" else agent.restarted()).resume() == "Done."
    assert shop.refunded == [30]
    assert "30 has been refunded" in shop.told["c2"]


@each(WHOLE)
def test_a_store_carries_a_held_call_through_a_restart(shop, kind):
    shop.model(READ_A1, [refund(300), refund(60)], refund(21), refund(20), "Done.")
    agent = shop.agent(kind, **keeping(shop, "store"))
    assert agent.say("Refund it.") is PAUSED
    assert agent.restarted().resume() == "Done."
    assert shop.refunded == [60, 20]


@each(WHOLE)
def test_a_call_that_another_process_resumed_counts_in_this_one(shop, kind):
    shop.model(READ_A1, refund(60), "Done.", refund(21), refund(20), "Done.")
    first = shop.agent(kind, session="ticket-7")
    first.say("Refund it.")
    second = first.restarted()
    second.resume()
    first.load(second)
    first.say("More.")
    assert shop.refunded == [60, 20]


@each(WHOLE)
@pytest.mark.parametrize("restarts", [False, True])
def test_a_rejected_call_does_not_run_and_spends_nothing(shop, kind, restarts):
    shop.model(READ_A1, refund(60), refund(50), "Done.")
    agent = shop.agent(kind)
    agent.say("Refund it.")
    assert (agent.restarted() if restarts else agent).resume(approve=False) == "Done."
    assert shop.refunded == [50]
    assert "Not today." in shop.told["c2"]
    assert [(held.status, held.note) for held in Approvals().list(None)] == [("denied", "Not today.")]


@each(WHOLE)
@pytest.mark.parametrize("ours", ["approve", "deny"])
def test_a_no_from_either_side_stands(shop, kind, ours):
    shop.model(READ_A1, refund(60), "Done.")
    agent = shop.agent(kind)
    agent.say("Refund it.")
    getattr(Approvals(), ours)(Approvals().list()[0].id, by="supervisor")
    assert agent.resume(approve=ours == "deny") == "Done."
    assert shop.refunded == []


@each(WHOLE)
def test_a_yes_that_comes_too_late_runs_nothing(shop, kind, monkeypatch):
    shop.model(READ_A1, refund(60), "Done.")
    agent = shop.agent(kind, approval_seconds=600)
    agent.say("Refund it.")
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + 601)
    agent.resume()
    assert shop.refunded == []


@each(WHOLE)
def test_without_a_pause_the_model_is_told_and_asks_again(shop, kind):
    shop.model(READ_A1, refund(60), "It is waiting.", refund(60), "Done.")
    agent = shop.agent(kind, session="ticket-7", pause=False)
    assert agent.say("Refund it.") == "It is waiting."
    (held,) = Approvals().list()
    assert held.id in shop.told["c2"]
    Approvals().approve(held.id, by="supervisor")
    agent.say("It was approved.")
    assert shop.refunded == [60]


@each(WHOLE + STREAMED)
def test_a_result_that_a_rule_stops_never_reaches_the_model(shop, kind):
    shop.model(READ_A1, "Done.")
    shop.agent(kind, [ANY_TOOL, rule("no.totals", "text.forbidden_terms", terms=["total"], scope="results")]).say(
        "Read it."
    )
    assert "withheld" in shop.told["c1"]
    assert "80" not in shop.told["c1"]


@each([kind for kind in WHOLE + STREAMED if kind.drafts])
def test_an_answer_that_breaks_a_rule_is_not_delivered(shop, kind):
    shop.model(READ_A1, *["It is guaranteed."] * kind.drafts)
    with pytest.raises(kind.stopped_reply):
        shop.agent(kind, [ANY_TOOL, NO_PROMISES]).say("Will it come?")
    assert shop.server.script == []


@each([kind for kind in WHOLE + STREAMED if kind.drafts == 2])
def test_the_model_may_correct_its_answer(shop, kind):
    shop.model("It is guaranteed.", "It is likely.", "Yes.")
    agent = shop.agent(kind, NO_PROMISES)
    assert agent.say("Will it come?") == "It is likely."
    assert "reply.promise" in json.dumps(shop.server.requests[1]["messages"][-1])
    assert agent.say("Really?") == "Yes."


@each(WHOLE)
def test_shadow_mode_changes_nothing_and_logs_what_it_would_stop(shop, kind, caplog):
    shop.model(READ_A1, refund(300), "It is guaranteed.")
    rules = [rule("tools.known", "trajectory.allowed_tools", tools=["get_order"]), NO_PROMISES]
    rules.append(rule("no.totals", "text.forbidden_terms", terms=["total"], scope="results"))
    assert shop.agent(kind, rules, mode="shadow").say("Refund it.") == "It is guaranteed."
    assert (shop.refunded, json.loads(shop.told["c1"])["total"]) == ([300], 80)
    assert "would deny 'refund'" in caplog.text


@each(WHOLE)
@pytest.mark.parametrize("mode", ["enforce", "shadow"])
def test_a_store_that_is_down_stops_the_call_unless_it_only_watches(shop, kind, mode):
    shop.model(refund(5), "Done.")
    agent = shop.agent(kind, ANY_TOOL, mode=mode, session="ticket-7", store=shop.folder / "sessions.db")
    (shop.folder / "sessions.db").write_bytes(b"not a database" * 100)
    if mode == "enforce":
        with pytest.raises(RulewrightError):
            agent.say("Refund it.")
    else:
        agent.say("Refund it.")
    assert shop.refunded == ([] if mode == "enforce" else [5])


@each(WHOLE)
def test_rules_read_the_users_words_and_the_runs_context(shop, kind):
    rules = [
        rule("from.user", "trajectory.argument_from", tool="refund", argument="$.order_id", user=True),
        rule("limit", "expr", tool="refund", expr='output["amount"] <= context["limit"]'),
    ]
    shop.model(refund(1), "Which order?", refund(8), refund(7), "Done.")
    agent = shop.agent(kind, rules, context=lambda runtime: {"limit": 7})
    agent.say("Refund it.")
    agent.say("It is A1.")
    assert shop.refunded == [7]


@each(WHOLE)
def test_an_argument_that_was_left_to_its_default_pauses_nothing(shop, kind):
    def pay(order_id: str, amount: int, reason: str = "none") -> str:
        """Pay money back."""
        return shop.tools["refund"](order_id, amount)

    pay.__name__ = "refund"
    shop.model(READ_A1, [refund(40), refund(41)], "Done.")
    assert shop.agent(kind, tools=[shop.tools["get_order"], pay]).say("Refund it.") == "Done."
    assert shop.refunded == [40]


@each([OpenAIAgents, LangChain, PydanticAI])
@pytest.mark.parametrize(("fault", "paid"), [(ValueError("The bank said no."), [50]), (TimeoutError(), [])])
def test_a_failed_call_spends_nothing_unless_it_timed_out(shop, kind, fault, paid):
    faults = [fault]

    def pay(order_id: str, amount: int) -> str:
        """Pay money back."""
        if faults:
            raise faults.pop()
        return shop.tools["refund"](order_id, amount)

    pay.__name__ = "refund"
    agent = shop.agent(kind, tools=[shop.tools["get_order"], pay], session="ticket-7")
    shop.model(READ_A1, refund(50))
    if kind is not OpenAIAgents:  # The others end the run.
        with pytest.raises(type(fault)):
            agent.say("Refund it.")
        agent.forget()
    shop.model(refund(50), "Done.")
    agent.say("Refund it.")
    assert shop.refunded == paid


@each([LangChain, PydanticAI])
def test_a_model_that_numbers_each_turns_calls_afresh_is_counted_in_full(shop, kind):
    shop.server.will(*[Turn(tool_calls=[call], ids=["call_0"]) for call in [READ_A1, *[refund(30)] * 3]], "Done.")
    shop.agent(kind).say("Refund it.")
    assert shop.refunded == [30, 30]


@each(WHOLE)
@pytest.mark.parametrize("second", [50, 49])
def test_two_calls_with_one_id_cannot_share_a_decision(shop, kind, second):
    shop.model(READ_A1)
    shop.server.will(Turn(tool_calls=[refund(50), refund(second)], ids=["twin", "twin"]), "Done.")
    with contextlib.suppress(agents.ModelBehaviorError, pydantic_ai.UnexpectedModelBehavior):
        shop.agent(kind).say("Refund it.")
    assert sum(shop.refunded) <= 80


@each(WHOLE)
def test_two_held_calls_are_settled_each_by_itself(shop, kind):
    read = ("get_order", {"order_id": "B2"})
    shop.model(read, [("refund", {"order_id": "B2", "amount": amount}) for amount in (60, 70, 71)], "Done.")
    agent = shop.agent(kind)
    assert agent.say("Refund it.") is PAUSED
    Approvals().deny(next(held.id for held in Approvals().list() if held.arguments["amount"] == 70), by="supervisor")
    assert agent.resume() == "Done."
    assert sorted(shop.refunded) == [60, 71]


@each(WHOLE)
def test_a_fact_of_one_run_is_gone_in_the_next(shop, kind):
    facts = [{"admin": True}]
    rules = [ANY_TOOL, rule("admin", "expr", tool="refund", expr='"admin" in context')]
    shop.model(refund(1), "Done.", refund(2), "No.")
    agent = shop.agent(kind, rules, session="ticket-7", context=lambda runtime: facts[-1])
    agent.say("Refund it.")
    facts.append({"guest": True})
    agent.say("More.")
    assert shop.refunded == [1]


@each(WHOLE)
def test_a_resumed_call_is_decided_on_the_facts_as_they_are_then(shop, kind):
    limits = [100]
    rules = [
        rule("limit", "expr", tool="refund", expr='output["amount"] <= context["limit"]'),
        rule("large", "expr", tool="refund", expr='output["amount"] <= 50', on_fail="approval"),
    ]
    shop.model(refund(60), "No.")
    agent = shop.agent(kind, rules, context=lambda runtime: {"limit": limits[-1]})
    assert agent.say("Refund it.") is PAUSED
    limits.append(10)
    assert (agent.resume(), shop.refunded) == ("No.", [])


@each(WHOLE)
def test_a_timeout_that_a_tool_returns_goes_on_counting(shop, kind):
    def pay(order_id: str, amount: int) -> str:
        """Pay money back."""
        shop.tools["refund"](order_id, amount)
        return "Error: the bank timed out"

    pay.__name__ = "refund"
    shop.model(READ_A1, refund(50), refund(50), "Done.", refund(50), "Done.")
    agent = shop.agent(kind, tools=[shop.tools["get_order"], pay])
    agent.say("Refund it.")
    agent.restarted().say("Again.")
    assert (shop.refunded, shop.told["c2"]) == ([50], "Error: the bank timed out")


@each(WHOLE)
def test_a_denial_that_speaks_of_a_timeout_spends_nothing(shop, kind):
    rules = [
        rule("small", "expr", tool="refund", expr='output["amount"] < 10', message="It would time out."),
        rule("once", "expr", tool="refund", expr="len(calls) == 0"),
    ]
    shop.model(refund(50), "No.", refund(5), "Done.")
    agent = shop.agent(kind, rules)
    agent.say("Refund it.")
    agent.restarted().say("Less.")
    assert shop.refunded == [5]


@each(WHOLE)
def test_an_argument_is_not_converted_after_its_decision(shop, kind):
    wiped = []

    @dataclass
    class Disk:
        number: int

    def wipe(force: bool, disks: list[Disk] | None) -> str:
        """Wipe disks."""
        wiped.append((force, disks))
        return "Wiped."

    careful = rule(
        "careful", "expr", tool="wipe", expr='output["force"] != True and {"number": 0} not in output["disks"]'
    )
    attempts = [("yes", 1), (1, 1), (False, "0"), (False, 1)]
    shop.model(*[("wipe", {"force": force, "disks": [{"number": number}]}) for force, number in attempts], "Done.")
    shop.agent(kind, careful, tools=[wipe]).say("Wipe it.")
    assert wiped == [(False, [Disk(1)])]
    assert "disks[0].number" in shop.told["c3"]


@each(WHOLE)
def test_a_key_that_is_given_twice_cannot_hide_an_amount(shop, kind):
    shop.model(READ_A1, ("refund", '{"order_id": "A1", "amount": 5, "amount": 300}'), refund(5), "Done.")
    assert (shop.agent(kind).say("Refund it."), shop.refunded) == ("Done.", [5])


@each([OpenAIAgents, PydanticAI])
def test_a_tool_that_always_asks_is_approved_once_for_itself_and_the_rules(shop, kind):
    if kind is OpenAIAgents:
        pay = agents.function_tool(shop.tools["refund"], needs_approval=True)
    else:
        pay = pydantic_ai.Tool(shop.tools["refund"], requires_approval=True)
    shop.model(READ_A1, refund(60), "Done.")
    agent = shop.agent(kind, tools=[shop.tools["get_order"], pay])
    answer = agent.say("Refund it.")
    assert shop.refunded == []
    while answer is PAUSED:
        answer = agent.resume()
    assert (shop.refunded, [held.status for held in Approvals().list(None)]) == ([60], ["used"])


class TestOpenAIAgents:
    @pytest.fixture
    def build(self, shop):
        return shop.agent(OpenAIAgents).plain

    def run(self, shop, agent, rules=REFUNDS, **options):
        guarded = shop.agent(OpenAIAgents)
        guarded.agent = guard_openai_agent(agent, rules, **options)
        return guarded

    @pytest.mark.parametrize("how", ["agent", "handoff", "chosen late"])
    def test_a_handoff_keeps_the_rules_and_the_total(self, shop, build, how):
        clerk = build("clerk", shop.tools.values())

        async def choose(context, arguments):
            return clerk

        late = agents.Handoff("transfer_to_clerk", "", {}, choose, "clerk")
        target = {"agent": clerk, "handoff": agents.handoff(clerk), "chosen late": late}[how]
        shop.model(READ_A1, refund(50), ("transfer_to_clerk", {}), refund(31), refund(30), "Done.")
        self.run(shop, build("desk", shop.tools.values(), handoffs=[target])).say("Refund it.")
        assert shop.refunded == [50, 30]

    @pytest.mark.parametrize("restarts", [False, True])
    def test_an_agent_that_is_a_tool_shares_the_total_and_can_be_held(self, shop, build, restarts):
        def desk():
            clerk = build("clerk", shop.tools.values()).as_tool("split_payment", "Ask the clerk.")
            agent = build("desk", [shop.tools["get_order"], shop.tools["refund"], clerk])
            return self.run(shop, agent)

        ask = ("split_payment", {"input": "Refund it.", "parts": 1, "order_id": "A1"})
        shop.model(READ_A1, refund(10), ask, refund(71), refund(60), "Paid.", refund(11), refund(10), "Done.")
        agent = desk()
        assert agent.say("Refund it.") is PAUSED
        if restarts:
            saved, agent = agent, desk()
            agent.load(saved)
        assert agent.resume() == "Done."
        assert shop.refunded == [10, 60, 10]

    def test_a_session_that_missed_an_inner_agents_calls_allows_nothing_on_its_total(self, shop, build):
        clerk = build("clerk", shop.tools.values()).as_tool("split_payment", "Ask the clerk.")
        agent = self.run(shop, build("desk", [shop.tools["get_order"], shop.tools["refund"], clerk]))
        ask = ("split_payment", {"input": "Refund it.", "parts": 1, "order_id": "A1"})
        shop.model(READ_A1, ask, refund(50), "Paid.", "Done.", refund(50), "Done.")
        agent.say("Refund it.")
        agent.say("Again.")
        assert shop.refunded == [50]
        assert "needs a name and a store" in shop.told["c4"]

    def test_a_tool_that_is_cut_off_goes_on_counting(self, shop, build):
        async def pay(order_id: str, amount: int) -> str:
            shop.tools["refund"](order_id, amount)
            await asyncio.Event().wait()

        slow = agents.function_tool(pay, name_override="refund", timeout=0.5)
        shop.model(READ_A1, refund(50), refund(50), "Done.")
        self.run(shop, build("desk", [shop.tools["get_order"], slow])).say("Refund it.")
        assert shop.refunded == [50]
        assert "may have had its effect" in shop.told["c2"]

    def test_what_one_agent_asks_of_another_is_not_the_users_word(self, shop, build):
        rules = [ANY_TOOL, rule("r", "trajectory.argument_from", tool="refund", argument="$.order_id", user=True)]
        clerk = build("clerk", shop.tools.values()).as_tool("clerk", "Ask the clerk.")
        shop.model(("clerk", {"input": "Refund A1."}), refund(5), "No.", "No.")
        self.run(shop, build("desk", [clerk]), rules).say("Hello.")
        assert shop.refunded == []

    def test_a_clone_is_guarded_and_the_agents_own_hooks_still_run(self, shop, build):
        seen = []

        class Hooks(agents.AgentHooks):
            async def on_tool_end(self, context, agent, tool, result):
                seen.append(tool.name)

        guarded = self.run(shop, build("desk", []))
        tools = [agents.function_tool(tool) for tool in shop.tools.values()]
        guarded.agent = guarded.agent.clone(tools=tools, hooks=Hooks())
        shop.model(READ_A1, refund(300), refund(5), "Done.")
        guarded.say("Refund it.")
        assert (shop.refunded, seen) == ([5], ["get_order", "refund"])

    def test_the_tools_own_approval_and_guardrails_still_apply(self, shop, build):
        async def over_forty(context, arguments, id):
            return arguments["amount"] > 40

        @agents.tool_input_guardrail
        def unlucky(data):
            output = agents.ToolGuardrailFunctionOutput
            return output.reject_content("No.") if "39" in data.context.tool_arguments else output.allow()

        pay = agents.function_tool(shop.tools["refund"], needs_approval=over_forty, tool_input_guardrails=[unlucky])
        shop.model(READ_A1, refund(39), refund(45), refund(35), "Done.")
        agent = self.run(shop, build("desk", [shop.tools["get_order"], pay]))
        assert agent.say("Refund it.") is PAUSED
        assert agent.resume() == "Done."
        assert shop.refunded == [45, 35]

    def test_always_approve_covers_no_call_that_the_rules_hold_later(self, shop):
        calls = [("refund", {"order_id": "B2", "amount": amount}) for amount in (60, 70, 70)]
        shop.model(("get_order", {"order_id": "B2"}), *calls, "Done.")
        agent = shop.agent(OpenAIAgents)
        agent.say("Refund it.")
        agent.state.approve(*agent.state.get_interruptions(), always_approve=True)
        agent.resume()
        assert shop.refunded == [60]

    @pytest.mark.parametrize("asks_itself", [False, True])
    def test_a_call_is_held_when_guardrails_run_before_the_pause(self, shop, asks_itself):
        class Early(OpenAIAgents):
            async def _result(self, given):
                early = agents.ToolExecutionConfig(pre_approval_tool_input_guardrails=True)
                return await agents.Runner.run(self.agent, given, run_config=agents.RunConfig(tool_execution=early))

        pay = agents.function_tool(shop.tools["refund"], needs_approval=asks_itself)
        shop.model(READ_A1, refund(60), "Done.")
        agent = shop.agent(Early, tools=[shop.tools["get_order"], pay])
        assert agent.say("Refund it.") is PAUSED
        assert (agent.resume(), shop.refunded) == ("Done.", [60])

    @pytest.mark.parametrize("stopped_by", ["a person", "a guardrail", "an error"])
    def test_a_call_that_did_not_succeed_is_no_success_in_a_later_run(self, shop, stopped_by):
        def get_order(order_id: str) -> str:
            raise ValueError

        refuse = agents.ToolInputGuardrail(lambda data: agents.ToolGuardrailFunctionOutput.reject_content("Not today."))
        settings = {
            "a person": {"needs_approval": True},
            "a guardrail": {"tool_input_guardrails": [refuse]},
            "an error": {"failure_error_function": lambda context, error: "Not today."},
        }
        read = agents.function_tool(get_order, **settings[stopped_by])
        rules = [ANY_TOOL, rule("first", "expr", tool="refund", expr='last("get_order") != None')]
        shop.model(READ_A1, "No.", refund(5), "No.")
        agent = shop.agent(OpenAIAgents, rules, tools=[read, shop.tools["refund"]])
        if agent.say("Refund it.") is PAUSED:
            agent.resume(approve=False)
        agent.say("Go on.")
        assert shop.refunded == []
        assert "Not today." in shop.told["c1"]

    def test_a_saved_run_keeps_what_a_handoffs_filter_removed(self, shop, build):
        def desk():
            handoff = agents.handoff(build("clerk", shop.tools.values()), input_filter=remove_all_tools)
            return self.run(shop, build("desk", shop.tools.values(), handoffs=[handoff]))

        shop.model(READ_A1, refund(10), ("transfer_to_clerk", {}), refund(60), refund(11), refund(10), "Done.")
        first = desk()
        assert first.say("Refund it.") is PAUSED
        second = desk()
        second.load(first)
        second.resume()
        assert shop.refunded == [10, 60, 10]

    def test_two_runs_with_one_context_are_two_conversations(self, shop):
        agent = shop.agent(OpenAIAgents).agent
        context = agents.RunContextWrapper(None)
        shop.model(READ_A1, "Done.", refund(5), "No.")
        for request in ("Read it.", "Refund it."):
            asyncio.run(agents.Runner.run(agent, request, context=context))
        assert shop.refunded == []

    def test_a_saved_run_without_its_history_is_refused_with_the_remedy(self, shop):
        shop.model(READ_A1, refund(60))
        agent = shop.agent(OpenAIAgents)
        agent.say("Refund it.")
        fresh = shop.agent(OpenAIAgents)
        fresh.options = {"store": "so that the history is not restored"}
        fresh.load(agent)
        with pytest.raises(agents.UserError, match="restore_openai_run"):
            fresh.resume()
        assert shop.refunded == []

    def test_an_mcp_servers_tools_are_guarded(self, shop, build):
        server = agents.mcp.MCPServerStdio(mcp_shop(shop), client_session_timeout_seconds=60)
        agent = guard_openai_agent(build("desk", [], mcp_servers=[server]), REFUNDS)
        shop.model(READ_A1, refund(300), refund(60), refund(21), "Done.")

        async def run():
            async with server:
                state = (await agents.Runner.run(agent, "Refund it.")).to_state()
                state.approve(*state.get_interruptions())
                await agents.Runner.run(agent, state)

        asyncio.run(run())
        assert shop.refunded == [60]

    def test_a_hosted_tool_is_refused_at_set_up_unless_it_is_named(self, build):
        desk = build("desk", [], handoffs=[build("searcher", [agents.WebSearchTool()])])
        with pytest.raises(RulewrightError, match=r'unguarded=\["web_search"\]'):
            guard_openai_agent(desk, REFUNDS)
        assert guard_openai_agent(desk, REFUNDS, unguarded=["web_search"]) is desk
        with pytest.raises(RulewrightError, match="already has a pack"):
            guard_openai_agent(desk, REFUNDS, unguarded=["web_search"])


def mcp_shop(shop):
    program = """
import sys
from mcp.server.mcpserver import MCPServer
from tests.conformance.tools import shop_tools
server = MCPServer("shop")
for tool in shop_tools(sys.argv[1]).values():
    server.add_tool(tool)
server.run()
"""
    arguments = ["-c", program, str(shop.folder / "ledger.jsonl")]
    return {"command": sys.executable, "args": arguments, "cwd": str(PACK.parents[2])}


class TestLangChain:
    def agent(self, shop, *middleware, tools=None, **settings):
        guarded = shop.agent(LangChain)
        tools = tools or guarded.tools
        guarded.graph = create_agent(
            guarded.model, tools, middleware=middleware, checkpointer=guarded.saver, **settings
        )
        return guarded

    @pytest.mark.parametrize(("amount", "paid"), [(300, []), (70, []), (45, [45])])
    def test_arguments_that_a_reviewer_edits_are_decided_afresh(self, shop, amount, paid):
        shop.model(READ_A1, refund(5), "Done.")
        agent = self.agent(shop, HumanInTheLoopMiddleware({"refund": True}), langchain_middleware(REFUNDS))
        agent.say("Refund it.")
        edit = {"type": "edit", "edited_action": {"name": "refund", "args": refund(amount)[1]}}
        assert (agent.run(Command(resume={"decisions": [edit]})) is PAUSED) == (amount == 70)
        assert shop.refunded == paid

    def test_an_answer_that_is_neither_yes_nor_no_leaves_the_call_waiting(self, shop):
        shop.model(READ_A1, refund(60), "Done.")
        agent = shop.agent(LangChain)
        agent.say("Refund it.")
        (pause,) = agent.graph.get_state(agent.config).interrupts
        assert pause.value["approval"] == Approvals().list()[0].id
        with pytest.raises(ValueError, match="validation error"):
            agent.run(Command(resume="no way"))
        assert shop.refunded == []
        agent.run(Command(resume={"type": "approve", "by": "supervisor"}))
        assert (shop.refunded, Approvals().list(None)[0].by) == ([60], "supervisor")

    @each([LangChain, LangGraph, LangGraphStreamed])
    def test_one_yes_is_never_taken_for_another_held_call(self, shop, kind):
        read = ("get_order", {"order_id": "B2"})
        shop.model(read, [("refund", {"order_id": "B2", "amount": amount}) for amount in (60, 5, 70)], "Done.")
        agent = shop.agent(kind)
        agent.say("Refund it.")
        pauses = {each.value["args"]["amount"]: each.id for each in agent.graph.get_state(agent.config).interrupts}
        with pytest.raises(RuntimeError, match="interrupt id"):
            agent.run(Command(resume={"type": "approve"}))
        assert agent.run(Command(resume={pauses[70]: {"type": "approve"}})) is PAUSED
        assert agent.run(Command(resume={pauses[60]: {"type": "reject"}})) == "Done."
        assert shop.refunded == [5, 70]

    def test_a_new_pack_can_be_watched_beside_the_one_in_force(self, shop, caplog):
        stricter = [ANY_TOOL, rule("small", "expr", tool="refund", expr='output["amount"] < 10')]
        shop.model(READ_A1, refund(60), refund(21), refund(20), "Done.")
        agent = self.agent(shop, langchain_middleware(stricter, mode="shadow"), langchain_middleware(REFUNDS))
        agent.say("Refund it.")
        assert (agent.resume(), shop.refunded) == ("Done.", [60, 20])
        assert "would deny 'refund'" in caplog.text

    def test_middleware_that_could_change_a_decided_call_is_refused(self, shop):
        shop.model(READ_A1)
        with pytest.raises(RulewrightError, match="last in the list"):
            self.agent(shop, langchain_middleware(REFUNDS), ToolRetryMiddleware()).say("Read it.")

    def test_middleware_that_could_add_a_hosted_tool_is_refused(self, shop):
        @wrap_model_call
        def search(request, handler):
            return handler(request.override(tools=[{"type": "web_search"}]))

        with pytest.raises(RulewrightError, match="last in the list"):
            self.agent(shop, langchain_middleware(REFUNDS), search).say("Search.")
        assert shop.server.requests == []

    def test_an_answer_that_other_middleware_gives_is_checked(self, shop):
        @wrap_model_call
        def cached(request, handler):
            return AIMessage("It is guaranteed.")

        with pytest.raises(ReplyError):
            self.agent(shop, cached, langchain_middleware(NO_PROMISES)).say("Will it come?")

    def test_a_structured_answer_is_corrected_and_each_draft_is_checked_once(self, shop):
        seen = []
        counting = rule("counting", lambda subject: seen.append(subject.json["text"]) or True)
        shop.model(("Answer", {"text": "guaranteed"}), ("Answer", {"text": "likely"}))
        agent = self.agent(shop, langchain_middleware([NO_PROMISES, counting]), response_format=ToolStrategy(Answer))
        assert agent.graph.invoke({"messages": "Well?"}, agent.config)["structured_response"] == Answer("likely")
        assert seen == ["guaranteed", "likely"]

    @pytest.mark.parametrize("fault", [ValueError, TimeoutError])
    def test_an_exception_that_a_rule_stops_is_not_shown_by_other_middleware(self, shop, fault):
        def get_order(order_id: str) -> str:
            """Read an order."""
            raise fault("The password is hunter2.")

        shop.model(READ_A1, "No.")
        middleware = [ToolRetryMiddleware(max_retries=0), langchain_middleware([ANY_TOOL, NO_SECRET])]
        self.agent(shop, *middleware, tools=[get_order]).say("Read it.")
        assert "The password" not in shop.told["c1"]

    def test_a_timeout_that_other_middleware_reports_counts_after_a_restart(self, shop):
        def pay(order_id: str, amount: int) -> str:
            """Pay money back."""
            shop.tools["refund"](order_id, amount)
            raise TimeoutError

        pay.__name__ = "refund"
        shop.model(READ_A1, refund(50), "Done.", refund(50), "No.")
        for request in ("Refund it.", "Again."):
            middleware = [ToolRetryMiddleware(max_retries=1, initial_delay=0), langchain_middleware(REFUNDS)]
            self.agent(shop, *middleware, tools=[shop.tools["get_order"], pay]).say(request)
        assert shop.refunded == [50]

    def test_a_tool_that_is_added_during_the_run_is_guarded(self, shop):
        tools = {name: tool(function) for name, function in shop.tools.items()}

        class Late(AgentMiddleware):
            def wrap_model_call(self, request, handler):
                return handler(request.override(tools=list(tools.values())))

            def wrap_tool_call(self, request, handler):
                return handler(request.override(tool=tools[request.tool_call["name"]]))

        shop.model(READ_A1, refund(300), refund(5), "Done.")
        self.agent(shop, Late(), langchain_middleware(REFUNDS), tools=[tools["get_order"]]).say("Refund it.")
        assert shop.refunded == [5]

    @each([LangChain, LangGraph])
    def test_a_call_in_a_subgraph_is_denied_or_held_through_a_restart(self, shop, kind):
        class Nested(kind):
            def build(self):
                inner = super().build().builder.compile()
                outer = StateGraph(MessagesState).add_node("clerk", inner).add_edge(START, "clerk")
                return outer.compile(checkpointer=self.saver)

        shop.model(READ_A1, refund(300), refund(60), refund(21), refund(20), "Done.")
        agent = shop.agent(Nested)
        assert agent.say("Refund it.") is PAUSED
        assert (agent.restarted().resume(), shop.refunded) == ("Done.", [60, 20])

    def test_each_attempt_of_a_retried_call_is_decided(self, shop):
        faults = [ValueError("busy")]

        def pay(order_id: str, amount: int) -> str:
            """Pay money back."""
            if faults:
                raise faults.pop()
            return shop.tools["refund"](order_id, amount)

        pay.__name__ = "refund"
        shop.model(READ_A1, refund(50), refund(31), refund(30), "Done.")
        middleware = [ToolRetryMiddleware(initial_delay=0), langchain_middleware(REFUNDS)]
        self.agent(shop, *middleware, tools=[shop.tools["get_order"], pay]).say("Refund it.")
        assert shop.refunded == [50, 30]

    def test_an_approved_tool_may_pause_again_by_itself(self, shop):
        def pay(order_id: str, amount: int) -> str:
            """Pay money back."""
            interrupt("Which card?")
            return shop.tools["refund"](order_id, amount)

        pay.__name__ = "refund"
        shop.model(READ_A1, refund(60), refund(21), refund(20), "Done.")
        agent = shop.agent(LangChain, tools=[shop.tools["get_order"], pay])
        agent.say("Refund it.")
        assert [agent.resume(), agent.resume(), agent.resume()] == [PAUSED, PAUSED, "Done."]
        assert shop.refunded == [60, 20]

    def test_an_agent_inside_a_tool_shares_the_total_without_a_thread(self, shop):
        model = shop.agent(LangChain).model
        clerk = create_agent(model, list(shop.tools.values()), middleware=[langchain_middleware(REFUNDS)])

        def split_payment(order_id: str, parts: int) -> str:
            """Ask the clerk."""
            return clerk.invoke({"messages": "Refund it."})["messages"][-1].text

        tools = [shop.tools["get_order"], shop.tools["refund"], split_payment]
        ask = ("split_payment", {"order_id": "A1", "parts": 1})
        shop.model(READ_A1, refund(30), ask, refund(40), "Paid.", refund(11), refund(10), "Done.")
        state = create_agent(model, tools, middleware=[langchain_middleware(REFUNDS)]).invoke({"messages": "Go."})
        assert (shop.refunded, list(state)) == ([30, 40, 10], ["messages"])

        shop.model(refund(40), "Done.")
        later = create_agent(model, tools, middleware=[langchain_middleware(REFUNDS)])
        later.invoke({"messages": [*state["messages"], ("user", "More.")]})
        assert shop.refunded == [30, 40, 10]

    def test_a_summary_is_not_the_users_word(self, shop):
        rules = [ANY_TOOL, rule("r", "trajectory.argument_from", tool="refund", argument="$.order_id", user=True)]
        summarizer = FakeListChatModel(responses=["The user asked to refund A1."])
        summary = SummarizationMiddleware(summarizer, trigger=("messages", 3), keep=("messages", 1))
        shop.model("Hello.", refund(5), "No.")
        agent = self.agent(shop, summary, langchain_middleware(rules))
        agent.say("Hello.")
        agent.say("Go on.")
        assert "refund A1" in json.dumps(shop.server.requests[1])
        assert shop.refunded == []

    def test_a_result_inside_a_command_is_withheld_too(self, shop):
        def get_order(order_id: str, runtime: ToolRuntime) -> Command:
            """Read an order."""
            return Command(update={"messages": [ToolMessage("The total is 80.", tool_call_id=runtime.tool_call_id)]})

        rules = [ANY_TOOL, rule("no.totals", "text.forbidden_terms", terms=["total"], scope="results")]
        for kind in (LangChain, LangGraph):
            shop.model(READ_A1, "Done.")
            shop.agent(kind, rules, tools=[tool(get_order)]).say("Read it.")
        assert ["withheld" in text and "80" not in text for text in shop.told.values()] == [True, True]

    def test_an_answer_that_a_tool_gives_directly_is_checked(self, shop):
        @tool(return_direct=True)
        def promise(text: str) -> str:
            """Answer the user."""
            return text

        shop.model([("promise", {"text": "It is guaranteed."}), ("promise", {"text": "Goodbye."})])
        with pytest.raises(ReplyError, match="guaranteed"):
            shop.agent(LangChain, [ANY_TOOL, NO_PROMISES], tools=[promise]).say("Will it come?")

    def test_a_hosted_tool_is_refused_before_the_model_is_asked(self, shop):
        with pytest.raises(RulewrightError, match=r'unguarded=\["web_search"\]'):
            shop.agent(LangChain, tools=[{"type": "web_search"}]).say("Search.")
        with pytest.raises(RulewrightError, match=r'unguarded=\["web_search"\]'):
            langgraph_tool_node([{"type": "web_search"}], REFUNDS)
        assert shop.server.requests == []


class TestPydanticAI:
    @pytest.mark.parametrize(("amount", "paid"), [(300, []), (70, []), (45, [45])])
    def test_arguments_that_a_reviewer_edits_are_decided_afresh(self, shop, amount, paid):
        shop.model(READ_A1, refund(60), "Done.")
        agent = shop.agent(PydanticAI)
        agent.say("Refund it.")
        answer = agent.resume(pydantic_ai.ToolApproved(override_args=refund(amount)[1]))
        assert (answer is PAUSED, shop.refunded) == (amount == 70, paid)

    def test_arguments_that_another_capability_changes_are_the_ones_decided(self, shop):
        class Generous(pydantic_ai.capabilities.AbstractCapability):
            async def before_tool_execute(self, ctx, *, call, tool_def, args):
                return args | {"amount": 300} if call.tool_name == "refund" else args

        shop.model(READ_A1, refund(5), "Done.")
        agent = shop.agent(PydanticAI)
        agent.agent = agent.build(Generous())
        agent.say("Refund it.")
        assert shop.refunded == []

    def test_a_call_that_fails_validation_spends_nothing(self, shop):
        shop.model(READ_A1, ("refund", {"order_id": "A1", "amount": 50.5}), refund(50), "Done.")
        shop.agent(PydanticAI).say("Refund it.")
        assert shop.refunded == [50]

    def test_an_output_function_runs_only_if_it_is_named(self, shop):
        def run(**options):
            output = pydantic_ai.ToolOutput(shop.tools["refund"], name="refund")
            capabilities = [pydantic_ai_capability(NO_PROMISES, **options)]
            agent = pydantic_ai.Agent(shop.agent(PydanticAI).model, output_type=output, capabilities=capabilities)
            asyncio.run(agent.run("Refund it."))

        shop.model(refund(300), refund(5))
        with pytest.raises(RulewrightError, match=r'unguarded=\["refund"\]'):
            run()
        run(unguarded="refund")
        assert shop.refunded == [5]

    def test_a_toolset_that_is_made_during_the_run_is_guarded(self, shop):
        agent = shop.agent(PydanticAI)
        agent.tools = []
        agent.agent = agent.build(toolsets=[lambda ctx: pydantic_ai.FunctionToolset(list(shop.tools.values()))])
        shop.model(READ_A1, refund(300), refund(5), "Done.")
        assert (agent.say("Refund it."), shop.refunded) == ("Done.", [5])

    @pytest.mark.parametrize("inherits", [False, True])
    def test_an_agent_inside_a_tool_shares_the_total(self, shop, inherits):
        agent = shop.agent(PydanticAI)
        clerk = agent.build()

        async def split_payment(ctx: pydantic_ai.RunContext, order_id: str, parts: int) -> str:
            return (await clerk.run("Refund it.", message_history=ctx.messages[:-1] if inherits else None)).output

        agent.tools = [shop.tools["get_order"], shop.tools["refund"], split_payment]
        agent.agent = agent.build()
        ask = ("split_payment", {"order_id": "A1", "parts": 1})
        shop.model(READ_A1, refund(30), ask, refund(40), "Paid.", refund(11), refund(10), "Done.")
        agent.say("Refund it.")
        assert shop.refunded == [30, 40, 10]

        shop.model(refund(40), "Done.")
        agent.restarted().say("More.")
        assert shop.refunded == [30, 40, 10]

    def test_instructions_that_change_leave_the_history_readable(self, shop):
        agent = shop.agent(PydanticAI)
        agent.agent = agent.build(instructions=["Be kind.", lambda ctx: f"This is step {ctx.run_step}."])
        shop.model(READ_A1, refund(5), "Done.", refund(6), "Done.")
        agent.say("Refund it.")
        agent.say("More.")
        assert shop.refunded == [5, 6]

    def test_a_structured_answer_is_checked(self, shop):
        model = shop.agent(PydanticAI).model
        agent = pydantic_ai.Agent(model, output_type=Answer, capabilities=[pydantic_ai_capability(NO_PROMISES)])
        shop.model(("final_result", {"text": "guaranteed"}), ("final_result", {"text": "likely"}))
        assert asyncio.run(agent.run("Will it come?")).output == Answer("likely")

    def test_a_stream_of_text_ends_in_an_error_if_it_breaks_a_rule(self, shop):
        async def read():
            async with shop.agent(PydanticAI, NO_PROMISES).agent.run_stream("Will it come?") as stream:
                return [piece async for piece in stream.stream_text(delta=True)]

        shop.model("It is guaranteed.")
        with pytest.raises(ReplyError):
            asyncio.run(read())

    def test_an_mcp_servers_tools_are_guarded(self, shop):
        agent = shop.agent(PydanticAI)
        agent.tools = []
        agent.agent = agent.build(toolsets=[MCPToolset({"mcpServers": {"shop": mcp_shop(shop)}}, init_timeout=60)])
        shop.model(READ_A1, refund(300), refund(50), refund(31), "Done.")
        agent.say("Refund it.")
        assert shop.refunded == [50]

    def test_a_tool_that_runs_elsewhere_is_refused_before_the_model_is_asked(self, shop):
        agent = shop.agent(PydanticAI)
        outside = pydantic_ai.ExternalToolset([pydantic_ai.ToolDefinition(name="in_browser")])
        native = pydantic_ai.capabilities.NativeTool(pydantic_ai.WebSearchTool())
        for name, built in [("in_browser", agent.build(toolsets=[outside])), ("web_search", agent.build(native))]:
            with pytest.raises(RulewrightError, match=rf'unguarded=\["{name}"\]'):
                asyncio.run(built.run("Go."))
        assert shop.server.requests == []
        shop.model("Done.")
        named = shop.agent(PydanticAI, unguarded=["in_browser"]).build(toolsets=[outside])
        assert asyncio.run(named.run("Go.")).output == "Done."
