"""A support desk with three states, a refund gate, a cancel reflex and a fork. Its scripted model misbehaves."""

import tempfile
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from rulewright.checks import expr, forbidden_terms, regex
from rulewright.dialogue import App, Chat, ScriptedModel, Session, State, States, fork, run_in_terminal
from rulewright.llm import ToolCall, depends, tool

USER = [
    "I was charged twice.",
    "Cancel that.",
    "Sorry, I do want the double charge back.",
    "C-17",
    "yes",  # The supervisor's answer to the approval.
    "My router is slow, too.",
]
SCRIPT = [
    {"answer": "billing"},
    {"answer": "billing"},
    ToolCall("restart_router", {}),  # A tool of another state.
    ToolCall("refund", {"amount": 5000}),  # More than was paid.
    ToolCall("refund", {"amount": 80}),  # Needs a supervisor.
    "Done.",
    "Your money is guaranteed to arrive tonight.",  # Breaks a rule, and is never shown.
    "I have refunded the second charge of 80 euros.",
    {"answer": "technical"},
    "Your line is fine and there is no outage, so I have restarted the router.",
]
REFUNDABLE = {"C-17": Decimal(80)}


@dataclass
class Account:
    customer: str | None = None
    refunded: Decimal = Decimal(0)


@tool
def refund(amount: Decimal, session: Session[Account] = depends()) -> str:
    """Refund an amount in euros to the customer."""
    session.data.refunded += amount
    return f"Refunded {amount} euros."


@tool
def restart_router() -> str:
    """Restart the customer's router."""
    return "Restarted."


STATES = States(
    State("triage", to=["billing", "technical"]),
    State("billing", to="triage", tools=[refund], rules=forbidden_terms("no_promises", ["guaranteed"])),
    State("technical", to="triage", tools=[restart_router]),
)
REFUND_RULES = [
    expr("balance", '0 < output["amount"] <= context["refundable"] - context["data"]["refunded"]'),
    expr("automatic", 'output["amount"] <= 50', on_fail="approval"),
]


async def test_line(chat: Chat[Account]) -> str:
    return "The line is fine."


async def look_for_outages(chat: Chat[Account]) -> str:
    return "There is no outage."


def build(model: ScriptedModel, approvals: Path | None = None) -> App[Account]:
    instructions = "You work at an internet provider's support desk."
    app = App(model, data=Account, instructions=instructions, states=STATES, approvals=approvals)
    app.gate(refund, REFUND_RULES, context=lambda session, _: {"refundable": REFUNDABLE[session.data.customer]})

    @app.when(regex("cancel", r"(?i)^\s*cancel\b"))
    async def cancel(chat: Chat[Account]) -> None:
        chat.goto("triage")
        chat.say("Cancelled. What else can I do for you?")
        chat.stop()

    @app.skill(states="billing", routed=False)
    async def billing(chat: Chat[Account]) -> None:
        customer = chat.data.customer or (await chat.ask("What is your customer number?")).strip()
        if customer not in REFUNDABLE:
            chat.say("I cannot find that number.")
            return
        chat.data.customer = customer
        await chat.act("Put the customer's bill right.")
        await chat.reply("Tell the customer what was done.")

    @app.skill(states="technical", routed=False)
    async def technical(chat: Chat[Account]) -> None:
        await chat.invoke(restart_router)
        await fork(test_line, look_for_outages, join="Tell the customer what was found and done.")(chat)

    @app.skill
    async def triage(chat: Chat[Account]) -> None:
        chat.goto("triage")  # A session that was saved at another desk is restored there.
        desks = {"billing": billing, "technical": technical}
        desk = await chat.choose("Which desk should help?", list(desks))
        chat.goto(desk)
        try:
            await desks[desk](chat)
        finally:
            chat.goto("triage")

    return app


def main() -> None:
    print(STATES, "\n")
    with tempfile.TemporaryDirectory() as folder:
        app = build(ScriptedModel(*SCRIPT), Path(folder, "approvals.db"))
        session = run_in_terminal(app, USER)
        app.approvals.store.close()
    print()
    for step in session.trace.steps:
        if step.kind in ("tool", "span"):
            print(f"{step.name} {step.arguments}: {step.error or step.result}")


if __name__ == "__main__":
    main()
