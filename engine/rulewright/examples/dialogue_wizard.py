"""A wizard that plans a trip with ask, choose, create and decide. Runs offline, or with --model on a real model."""

from dataclasses import dataclass
from typing import Annotated

import click
from msgspec import Meta

from rulewright import RulewrightError
from rulewright.checks import forbidden_terms, word_count
from rulewright.dialogue import App, Chat, ScriptedModel, run_in_terminal
from rulewright.llm import LLM

USER = ["I would like to plan a trip.", "By rail, please.", "Lisbon, for 3 nights.", "Yes, that is right."]
SCRIPT = [
    {"answer": "rail"},  # Not one of the options, so the model is asked again.
    {"answer": "train"},
    {"city": "Lisbon", "nights": 3},
    {"answer": True},
    "Sunshine is guaranteed in Lisbon!",  # Breaks a rule, and is never shown.
    "Enjoy your three nights in Lisbon, and the train ride there.",
]


@dataclass
class Stay:
    city: str
    nights: Annotated[int, Meta(ge=1, le=30)]


@dataclass
class Trip:
    transport: str | None = None
    stay: Stay | None = None


def build(model: LLM | ScriptedModel) -> App[Trip]:
    rules = [forbidden_terms("no_promises", ["guaranteed"]), word_count("short", maximum=40)]
    app = App(model, data=Trip, instructions="You help to plan trips. Be brief.", rules=rules)

    @app.skill
    async def plan(chat: Chat[Trip]) -> None:
        await chat.ask("How would you like to travel?")
        transport = await chat.choose("How does the user want to travel?", ["train", "plane", "car"])
        await chat.ask("Where to, and for how many nights?")
        stay = await chat.create(Stay, "Where does the user want to stay, and for how many nights?")
        await chat.ask(f"That is {stay.nights} nights, by {transport}. Is that right?")
        if await chat.decide("Did the user confirm the plan?"):
            chat.data.transport = transport
            chat.data.stay = stay
            await chat.reply("Wish the user a good trip, in one sentence.")
        else:
            chat.say("Then I have saved nothing. Write again to start over.")

    return app


@click.command(help=__doc__)
@click.option("--model", help="A model on an OpenAI-compatible server.")
@click.option("--base-url", help="That server, such as http://127.0.0.1:8080/v1.")
def main(model: str | None, base_url: str | None) -> None:
    try:
        chosen = LLM(model, base_url=base_url, max_tokens=60, temperature=0) if model else ScriptedModel(*SCRIPT)
        trip = run_in_terminal(build(chosen), USER).data
    except RulewrightError as error:
        raise click.UsageError(str(error)) from error
    print(trip)
    raise SystemExit(0 if trip.stay else 1)


if __name__ == "__main__":
    main()
