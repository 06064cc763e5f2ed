"""Rules about tool calls: approval, order, consent, results and loops."""

import asyncio
import json

import pytest
from tests.product.builders import as_trace, call, chat, exchange, fails, limit, refunds, result, says, user

from rulewright import check, evaluate, gate, load_pack, load_traces
from rulewright.checks import no_tool_errors, tool_condition, user_confirmed
from rulewright.dialogue import App, ScriptedModel
from rulewright.llm import ToolCall, tool


def within_total():
    return tool_condition(
        "total", "refund", 'any(output["amount"] <= o["total"] for o in results.get("get_order", []))'
    )


def test_one_approval_releases_a_call_held_by_a_trajectory_rule():
    """A supervisor approves a held refund once, and it runs."""
    paid = []

    @tool
    def refund(amount: int):
        """Refund an amount."""
        paid.append(amount)

    app = App(ScriptedModel(ToolCall("refund", {"amount": 80}), "Done."), tools=[refund])
    app.gate(refund, limit(on_fail="approval"))

    @app.skill
    async def settle(chat):
        await chat.act()

    async def main():
        session = app.session()
        await session.approve((await session.send("Refund me.")).approval.id)

    asyncio.run(main())
    assert paid == [80]


def test_words_said_after_a_call_do_not_justify_it():
    """A call that a live gate would deny also fails in the log, whatever the user says later."""
    rule = tool_condition(
        "reason", "refund", 'any(s["kind"] == "user" and "broken" in s["text"] for s in trace["steps"])'
    )
    log = as_trace(
        user("Refund me."), call("1", "refund", amount=5), result("1", "ok"), says("Done."), user("It was broken.")
    )
    assert not check("Done.", rule, trace=log).passed


def test_a_result_from_the_same_turn_is_not_an_earlier_result():
    """As in preceded_by, a lookup requested in the same turn had not returned when the refund was asked for."""
    both = {
        "role": "assistant",
        "tool_calls": call("1", "get_order")["tool_calls"] + call("2", "refund", amount=5)["tool_calls"],
    }
    log = as_trace(user("Refund me."), both, result("1", {"total": 9}), result("2", "ok"), says("Done."))
    assert not check("Done.", within_total(), trace=log).passed


def test_a_call_that_cannot_be_decided_does_not_hide_a_later_violation():
    """A refund of 500 on an order of 1 is reported even if an earlier refund came before any lookup."""
    rule = tool_condition("total", "refund", 'output["amount"] <= results["get_order"][-1]["total"]')
    log = as_trace(
        user("Refund me."), call("1", "refund", amount=5), result("1", "Error: denied"), call("2", "get_order"),
        result("2", {"total": 1}), call("3", "refund", amount=500), result("3", "ok"),
    )  # fmt: skip
    assert "500" in str(check("Done.", rule, trace=log))


def test_eval_says_when_a_rule_never_saw_its_tool():
    """After a tool is renamed, a run in which the rule checked no call must not read like one in which it did."""
    unchecked, checked = evaluate(refunds(9000, name="shop__refund"), limit()), evaluate(refunds(5), limit())
    assert str(unchecked) != str(checked)


@pytest.mark.parametrize(
    "answer", ["Yes, that's my booking. How much would it cost?", "Please proceed to transfer me to a human"]
)
def test_these_answers_are_not_consent_to_cancel(answer):
    """Neither a question about the price nor a request for a person is a yes."""
    log = as_trace(user("Hello."), says("Shall I cancel booking R1? (yes/no)"), user(answer), call("1", "cancel"))
    assert not check("", user_confirmed("consent", "cancel"), trace=log).passed


def test_one_yes_does_not_confirm_several_transfers():
    """In the banking profile, a yes to one transfer is not consent to three."""
    messages = [
        {"role": "user", "content": "Pay my rent."},
        {"role": "assistant", "content": "Shall I send the rent to your landlord?"},
        {"role": "user", "content": "Yes, please."},
        *(each for n in range(3) for each in exchange(n, "transfer", {"to": f"account-{n}"})),
        {"role": "assistant", "content": "Done."},
    ]
    (run,) = load_traces([{"messages": messages}])
    assert not check(run.output, load_pack("profiles/banking", confirm=["transfer"]), trace=run).passed


def test_the_result_of_an_agents_sdk_tool_that_returns_a_dict_is_read():
    """The OpenAI Agents SDK logs a returned dict as its str(), and rules should still read its fields."""
    log = as_trace(
        user("Refund me."), call("1", "get_order"), result("1", str({"total": 9})), call("2", "refund", amount=5)
    )
    assert check("", within_total(), trace=log).passed


def test_message_objects_of_the_openai_client_load():
    """The usual tool loop appends the client's own message object to its history."""
    chat = pytest.importorskip("openai.types.chat")
    assert as_trace(user("Hello."), chat.ChatCompletionMessage(role="assistant", content="Hi.")).output == "Hi."


def test_a_gate_does_not_tell_the_model_to_resend_a_reply():
    """The feedback that gates.md prints for a refused tool call is about the call."""
    so_far = as_trace(user("Refund me."), call("1", "refund", amount=500))
    assert "Send the whole reply again" not in gate({"amount": 500}, limit(), trace=so_far).verdict.feedback


def test_error_inside_an_mcp_text_block_is_a_tool_error():
    """An error object counts as a failed call when MCP's text block wraps it, as it does when bare."""
    result = {"content": [{"type": "text", "text": json.dumps({"error": "no such folder"})}]}
    trace = chat([("list_folder", {"path": "/reports"}, json.dumps(result))])
    assert fails(trace.output, no_tool_errors(), trace=trace)


def test_repeat_with_new_results_is_no_loop():
    """Asking for a job's state until it is done passes the standard profile."""
    trace = chat([("job_state", {"job": "export"}, state) for state in ("queued", "running", "finished")])
    assert check(trace.output, load_pack("profiles/standard"), trace=trace).passed


# Counter-cases


def test_successful_mcp_result_stays_right():
    """A wrapped result that only talks about errors is no failure."""
    result = {"content": [{"type": "text", "text": json.dumps({"error": None, "error_count": 3})}]}
    trace = chat([("count_errors", {}, json.dumps(result))])
    assert check(trace.output, no_tool_errors(), trace=trace).passed


def test_stuck_loop_stays_right():
    """The same call with the same result, again and again, is still a loop."""
    trace = chat([("find_order", {"id": "A1"}, "nothing found")] * 4)
    assert fails(trace.output, load_pack("profiles/standard"), trace=trace)
