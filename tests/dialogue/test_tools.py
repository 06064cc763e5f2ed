import asyncio
import random
from dataclasses import dataclass
from decimal import Decimal

import msgspec
import pytest
from tests.dialogue.support import LIMITS, NO_SECRET, acting_app, at_most, in_loop, make_app, pay, paying, result_of

from rulewright import JudgeConfig, RulewrightError, rule
from rulewright.checks import json_schema, preceded_by, regex
from rulewright.dialogue import State, States, fork
from rulewright.llm import Message, ToolCall, depends, tool
from rulewright.packs import sql_safe
from rulewright.sandboxes import SQLiteSandbox


@pytest.mark.parametrize(
    ("call", "status"),
    [
        (paying(500), "denied"),
        (paying("500"), "denied"),
        (paying("NaN"), "refused"),
        (paying(5, error="Broken."), "refused"),
        (ToolCall("pay"), "refused"),
        (ToolCall("pay", {"amount": 5, "session": 1}), "refused"),
        (ToolCall("steal", {}), "refused"),
        (Message(tool_calls=(paying(5),), stop_reason="length"), "refused"),
    ],
)
@in_loop
async def test_a_bad_call_never_reaches_the_tool(call, status):
    session = acting_app(call).session()
    assert (await session.send("Pay.")).text == status
    assert session.data.paid == session.trace.tool_calls == []


@in_loop
async def test_an_endless_tool_loop_ends_and_runs_the_call_once():
    app, model = make_app(default=[paying(1), paying("1.0")], tools=[pay])
    outcomes, session = await result_of(app, lambda chat: chat.act(max_calls=5))
    assert (len(outcomes), len(model.requests), session.data.paid) == (5, 3, [1])


@in_loop
async def test_a_tool_of_another_state_is_refused_even_if_the_skill_lists_it():
    states = States(State("triage", to="billing"), State("billing", tools=[pay]))
    app, model = make_app(paying(5), "Done.", states=states, tools=[tool(lambda: 1, name="look")])

    async def skill(chat):
        return [*await chat.act(), await chat.invoke(pay)]

    outcomes, session = await result_of(app, skill, tools=[pay])
    assert [each.status for each in outcomes] == ["refused", "refused"]
    assert (model.requests[0]["tools"], session.data.paid) == (["look"], [])


@in_loop
async def test_tools_may_make_only_declared_transitions_which_bind_the_next_call():
    @tool
    def move(state: str, session=depends()):
        session.goto(state)

    states = States(State("billing", to="done", tools=[pay]), State("done"), State("admin"))
    calls = [ToolCall("move", {"state": "admin"}), ToolCall("move", {"state": "done"}), paying(5)]
    app, _ = make_app(calls, "Done.", states=states, tools=[move])
    outcomes, session = await result_of(app, lambda chat: chat.act())
    assert ([each.status for each in outcomes], session.state) == (["failed", "done", "refused"], "done")
    assert session.history[2]["content"] == "The tool failed."
    with pytest.raises(RulewrightError, match="final"):
        session.goto("billing")


def test_states_print_as_mermaid():
    lines = str(States(State("log in", to="end"), State("end"))).split("\n    ")
    assert lines[1:] == ['state "log in" as s0', 'state "end" as s1', "[*] --> s0", "s0 --> s1", "s1 --> [*]"]


@in_loop
async def test_a_gate_sees_defaults_and_denies_when_its_context_breaks():
    @tool
    def tip(amount: int = 99):
        return amount

    app, _ = make_app([ToolCall("tip", {}), paying(1)], "Done.", tools=[tip, pay])
    app.gate(tip, at_most("small", 5))
    app.gate(pay, LIMITS, context=lambda session, arguments: {}["order"])
    outcomes, _ = await result_of(app, lambda chat: chat.act())
    assert [each.status for each in outcomes] == ["denied", "denied"]


@in_loop
async def test_a_trajectory_rule_gates_the_proposed_call():
    identify = tool(lambda: "ok", name="identify")
    app, _ = make_app(paying(5), ToolCall("identify", {}), paying(5), "Done.", tools=[pay, identify])
    app.gate(pay, preceded_by("known", "pay", call=["identify"]))
    outcomes, _ = await result_of(app, lambda chat: chat.act())
    assert [each.status for each in outcomes] == ["denied", "done", "done"]


@in_loop
async def test_only_an_explicit_answer_approves_and_only_once():
    session = acting_app(paying(80)).session()
    approval = (await session.send("Pay.")).approval
    assert (approval.tool, approval.arguments) == ("pay", {"amount": 80})
    assert (await session.send("Yes, I approve.")).approval == approval
    with pytest.raises(RulewrightError, match="No approval"):
        await session.approve("another")
    assert session.data.paid == []
    approval.arguments["amount"] = 99
    assert (await session.approve(approval.id)).text == "done"
    with pytest.raises(RulewrightError, match="No approval"):
        await session.approve(approval.id)
    assert session.data.paid == [80]


@in_loop
async def test_a_rejected_call_is_not_put_to_the_person_again():
    session = acting_app(paying(80), paying(80)).session()
    turn = await session.reject((await session.send("Pay.")).approval.id)
    assert (turn.text, session.data.paid) == ("rejected refused", [])


@in_loop
async def test_an_approved_call_is_gated_again():
    session = acting_app(paying(80)).session()
    turn = await session.send("Pay.")
    session.data.balance = Decimal(70)
    assert (await session.approve(turn.approval.id)).text == "denied"


@in_loop
async def test_a_new_reason_needs_a_new_approval():
    rich = rule("rich", lambda subject: subject.context["data"]["balance"] >= 100, on_fail="approval")
    session = acting_app(paying(80), rules=[*LIMITS, rich]).session()
    first = (await session.send("Pay.")).approval
    session.data.balance = Decimal(90)
    second = (await session.approve(first.id)).approval
    assert (len(second.reasons), session.data.paid) == (2, [])
    assert (await session.approve(second.id)).text == "done"


@in_loop
async def test_a_stopped_skill_withdraws_its_approval():
    app = acting_app(paying(80))

    @app.when(regex("cancel", "cancel"))
    async def cancel(chat):
        chat.stop()

    session = app.session()
    approval = (await session.send("Pay.")).approval
    await session.send("cancel")
    with pytest.raises(RulewrightError, match="No approval"):
        await session.approve(approval.id)


@in_loop
async def test_two_branches_cannot_spend_one_balance():
    app, _ = make_app(default={"amount": 60}, tools=[pay])
    app.gate(pay, LIMITS)
    outcomes, session = await result_of(app, fork(*[lambda chat: chat.invoke(pay)] * 2))
    assert (sorted(each.status for each in outcomes), session.data.balance) == (["denied", "done"], 40)


@in_loop
async def test_data_that_changes_while_the_gate_runs_is_gated_again():
    def drain(session, arguments):
        session.data.balance = Decimal(0)
        return {}

    app, _ = make_app({"amount": 5}, tools=[pay])
    app.gate(pay, LIMITS, context=drain)
    assert (await result_of(app, lambda chat: chat.invoke(pay)))[0].status == "denied"


@in_loop
async def test_a_tool_that_has_started_finishes_and_is_recorded():
    started = asyncio.Event()

    @tool
    async def ship():
        started.set()
        await asyncio.sleep(0.01)
        return "shipped"

    app, _ = make_app(tools=[ship])

    @app.skill
    async def order(chat):
        await chat.invoke(ship)
        chat.say("Nobody is listening.")

    session = app.session()
    sending = asyncio.create_task(session.send("Go."))
    await started.wait()
    sending.cancel()
    await asyncio.wait([sending])
    assert ([step.result for step in session.trace.tool_calls], session.trace.output) == (["shipped"], None)


@in_loop
async def test_nothing_forbidden_gets_through_a_model_that_misbehaves_at_random():
    chance = random.Random(11)

    def misbehave(messages):
        calls = tuple(paying(chance.choice([-5, 7, 55, 80, 900, "lots", None])) for _ in range(chance.randrange(3)))
        return Message(chance.choice(["hunter2", "Fine."]), tool_calls=calls)

    states = States(State("open", to="shut", tools=[pay]), State("shut"))
    app, _ = make_app(default=misbehave, rules=NO_SECRET, states=states)
    app.gate(pay, LIMITS)

    @app.skill(tools=[pay, tool(lambda: 1, name="look")])
    async def serve(chat):
        chat.goto(chat.message)
        await chat.act()
        await chat.reply()

    for _ in range(40):
        session, state = app.session(), chance.choice(["open", "shut"])
        turn = await session.send(state)
        while turn.approval:
            turn = await session.reject(turn.approval.id)
        assert "hunter2" not in turn.text + session.save()
        assert set(session.data.paid) <= ({7, 55} if state == "open" else set())
        assert session.data.balance >= 0
    assert any(session.data.paid for session in app.sessions.values())


@dataclass
class Item:
    amount: int = 99


class TerseItem(msgspec.Struct, omit_defaults=True):
    amount: int = 99


@pytest.mark.parametrize("kind", [Item, TerseItem])
@in_loop
async def test_a_gate_sees_the_defaults_inside_an_argument(kind):
    @tool
    def buy(items: list[kind]):
        return items

    app, _ = make_app([ToolCall("buy", {"items": [item]}) for item in ({}, {"amount": 5})], "Done.", tools=[buy])
    app.gate(buy, json_schema("small", {"properties": {"amount": {"maximum": 5}}}, at="$.items[*]"))
    outcomes, _ = await result_of(app, lambda chat: chat.act())
    assert [each.status for each in outcomes] == ["denied", "done"]


@in_loop
async def test_a_sql_pack_gates_one_argument_in_the_apps_sandbox_beside_another_gate():
    @tool
    def query(sql: str, amount: int = 1):
        return sql

    statements = ["DROP TABLE orders", "SELECT nope(id) FROM orders", "SELECT id FROM orders"]
    calls = [
        *(ToolCall("query", {"sql": sql}) for sql in statements),
        ToolCall("query", {"sql": statements[2], "amount": 9}),
    ]
    app, _ = make_app(calls, "Done.", tools=[query], sandbox=SQLiteSandbox(ddl="CREATE TABLE orders (id INTEGER)"))
    app.gate(query, sql_safe(), argument="sql")
    app.gate(query, at_most("few", 5))
    outcomes, _ = await result_of(app, lambda chat: chat.act())
    assert [each.status for each in outcomes] == ["denied", "denied", "done", "denied"]


@pytest.mark.parametrize(("fair", "status"), [(True, "done"), (False, "denied")])
@in_loop
async def test_the_apps_judge_decides_a_call(fair, status):
    judge = JudgeConfig(provider="fixed", options={"fair": fair})
    app = acting_app(paying(5), rules=rule("fair", "judge", criteria="It is fair."), judge=judge)
    assert (await app.session().send("Pay.")).text == status


@in_loop
async def test_an_approval_does_not_overrule_another_gate():
    app = acting_app(paying(80))
    app.gate(pay, at_most("cap", 70))
    assert (await app.session().send("Pay.")).text == "denied"


@in_loop
async def test_a_gates_context_is_not_silently_replaced_by_the_sessions(caplog):
    app, _ = make_app({"amount": 5}, tools=[pay])
    not_there = rule("not_there", lambda subject: subject.context["state"] != "Ohio")
    app.gate(pay, not_there, context=lambda session, arguments: {"state": "Ohio"})
    assert (await result_of(app, lambda chat: chat.invoke(pay)))[0].status == "denied"
    assert "own state" in caplog.text


@in_loop
async def test_a_made_up_tool_name_leaves_a_history_that_servers_accept():
    session = acting_app([ToolCall("functions.pay now", {}), ToolCall("", {}), ToolCall("x" * 99, {})]).session()
    await session.send("Pay.")
    names = [call["function"]["name"] for message in session.history for call in message.get("tool_calls", ())]
    assert names == ["functions_pay_now", "_", "x" * 64]


@in_loop
async def test_a_tool_whose_own_work_was_cancelled_has_failed():
    @tool
    async def fetch():
        raise asyncio.CancelledError

    outcome, session = await result_of(make_app(tools=[fetch])[0], lambda chat: chat.invoke(fetch))
    assert (outcome.status, session.trace.tool_calls[0].error) == ("failed", "CancelledError")
