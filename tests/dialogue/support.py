"""What the dialogue tests share."""

import asyncio
import functools
from dataclasses import dataclass, field
from decimal import Decimal

from rulewright import rule
from rulewright.checks import forbidden_terms, json_schema
from rulewright.dialogue import App, ScriptedModel
from rulewright.llm import ToolCall, depends, tool

FALLBACK = "Sorry."
NO_SECRET = forbidden_terms("no_secret", ["hunter2"])


@dataclass
class Wallet:
    balance: Decimal = Decimal(100)
    paid: list[Decimal] = field(default_factory=list)


@tool
async def pay(amount: Decimal, session=depends()):
    """Pay an amount."""
    await asyncio.sleep(0)
    session.data.balance -= amount
    session.data.paid.append(amount)
    return {"paid": amount}


def at_most(id, amount, **options):
    return json_schema(id, {"properties": {"amount": {"maximum": amount}}}, **options)


def make_app(*script, default=None, **options):
    model = ScriptedModel(*script, default=default)
    return App(model, **{"data": Wallet, "fallback": FALLBACK, **options}), model


def in_loop(test):
    @functools.wraps(test)
    def run(*args, **kwargs):
        asyncio.run(asyncio.wait_for(test(*args, **kwargs), 60))

    return run


async def result_of(app, step, **options):
    """What `step` gives as the app's only skill, and the session."""
    results = []

    @app.skill(**options)
    async def only(chat):
        results.append(await step(chat))

    session = app.session()
    await session.send("Hello.")
    return results[0], session


AFFORDABLE = rule("affordable", lambda subject: 0 < subject.json["amount"] <= subject.context["data"]["balance"])
LIMITS = [AFFORDABLE, at_most("automatic", 60, on_fail="approval")]


def paying(amount, **options):
    return ToolCall("pay", {"amount": amount}, **options)


def acting_app(*script, rules=LIMITS, **options):
    app, _ = make_app(*script, default="Done.", tools=[pay], **options)
    app.gate(pay, rules)

    @app.skill
    async def act(chat):
        chat.say(" ".join(outcome.status for outcome in await chat.act()) or "nothing")

    return app
