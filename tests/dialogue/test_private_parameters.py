import pytest
from tests.dialogue.support import in_loop, make_app, result_of

from rulewright import RulewrightError
from rulewright.checks import expr, forbidden_terms, json_schema, regex
from rulewright.llm import ToolArgumentError, ToolCall, tool

REFUND = ToolCall("refund", {"amount": 5})


@tool
def refund(amount: int, _customer: str, _limit: int = 7):
    """Refund an amount."""
    return [amount, len(_customer), _limit]


def test_a_tool_hides_its_private_parameters_and_takes_them_only_from_its_caller():
    assert "_customer" not in str(refund.definition)
    assert refund.run({"amount": 5}, private={"_customer": "C-17"}) == [5, 4, 7]
    with pytest.raises(ToolArgumentError, match="unknown field `_limit`"):
        refund.run({"amount": 5, "_limit": 900}, private={"_customer": "C-17"})


@in_loop
async def test_gates_and_the_trace_see_private_values_and_the_model_never_does():
    forged = ToolCall("refund", {"amount": 5, "_customer": "C-99"})
    app, model = make_app([forged, REFUND], "Done.", tools=[refund, tool(lambda: 1, name="look")])
    app.gate(refund, json_schema("known", {"required": ["_customer", "_limit"]}))
    outcomes, session = await result_of(app, lambda chat: chat.act(private={"_customer": "C-17"}))
    assert [(each.status, each.result) for each in outcomes] == [("refused", None), ("done", [5, 4, 7])]
    assert session.trace.tool_calls[0].arguments == {"amount": 5, "_customer": "C-17", "_limit": 7}
    assert "C-17" not in str([model.requests, make_app()[0].restore(session.save()).history])


@in_loop
async def test_a_denial_does_not_quote_a_private_value_to_the_model():
    app, _ = make_app({"amount": 5}, tools=[refund])
    app.gate(refund, regex("customer", "^[BC]-"), argument="_customer")
    app.gate(refund, expr("business", 'output["_customer"] == "B-1"', message='{output["_customer"]} is no business.'))
    outcome, session = await result_of(app, lambda chat: chat.invoke(refund, private={"_customer": "C-17"}))
    assert (outcome.status, "C-17" in str(session.history)) == ("denied", False)
    assert "[private] is no business" in outcome.reason


@pytest.mark.parametrize(
    ("check", "argument"),
    [
        (expr("business", 'output["_customer"][:7].lower() == "firm"'), None),
        (forbidden_terms("business", ["banned"]), "_customer"),
    ],
)
@in_loop
async def test_a_denial_does_not_quote_a_part_of_a_private_value(check, argument):
    app, _ = make_app({"amount": 5}, tools=[refund])
    app.gate(refund, check, argument=argument)
    outcome, session = await result_of(app, lambda chat: chat.invoke(refund, private={"_customer": "Zq7 4411 banned"}))
    assert (outcome.status, "business" in outcome.reason) == ("denied", True)
    assert not any(part in str(session.history).lower() for part in ("zq7", "banned"))


@in_loop
async def test_an_approval_for_one_private_value_does_not_cover_another():
    async def held_for(customer):
        app, _ = make_app({"amount": 5}, tools=[refund])
        app.gate(refund, json_schema("never", {"maxProperties": 0}, on_fail="approval"))

        @app.skill
        async def settle(chat):
            await chat.invoke(refund, private={"_customer": customer})

        approval = (await app.session("desk").send("Refund.")).approval
        app.approvals.approve(approval.id)
        return approval.arguments["_customer"]

    assert [await held_for("C-17"), await held_for("C-18")] == ["C-17", "C-18"]


@pytest.mark.parametrize(
    ("step", "said"),
    [
        (lambda chat: chat.act(), '"_customer" has no value'),
        (lambda chat: chat.invoke(refund), '"_customer" has no value'),
        (lambda chat: chat.act(private={"customer": "C-17"}), 'Did you mean "_customer"'),
        (lambda chat: chat.invoke(refund, private={"_customer": object()}), "depends"),
    ],
)
@in_loop
async def test_a_missing_or_unfit_private_value_is_named_before_the_model_is_asked(step, said):
    with pytest.raises(RulewrightError, match=said):
        await result_of(make_app(tools=[refund])[0], step)
