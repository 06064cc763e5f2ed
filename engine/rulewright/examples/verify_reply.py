"""A bad support reply gets exact feedback, and the next one passes. Runs offline, or with --model on a real model."""

import textwrap
from collections.abc import Callable

import click

from rulewright import AgentRequest, Event, RulewrightError, load_pack, verify

PROMPT = "A customer's kettle arrived broken. Write a support reply that gives the timeline for a replacement."

FIRST_DRAFT = "Sorry! You get a guaranteed refund. Just write to dana@example.com."
SECOND_DRAFT = (
    "I am sorry that your kettle arrived broken. Here is the timeline: we will send a prepaid return label today, "
    "inspect the kettle within two working days of its arrival, and then ship a replacement. You can follow each "
    "step from the orders page of your account."
)


def scripted_agent(request: AgentRequest) -> str:
    """Stands in for a model. A real agent would send `request.messages`, which end with the feedback."""
    return SECOND_DRAFT if request.feedback else FIRST_DRAFT


def show(event: Event) -> None:
    if event.type == "verdict" and event.verdict is not None:
        print(textwrap.fill(f"Attempt {event.iteration}: {event.verdict.output}", 100, subsequent_indent="  "), "\n")
    elif event.type == "retry":
        print(event.text, "\n")


@click.command(help=__doc__)
@click.option("--model", help="A model on an OpenAI-compatible server.")
@click.option("--base-url", help="That server, such as http://127.0.0.1:8080/v1.")
def main(model: str | None, base_url: str | None) -> None:
    agent: Callable[[AgentRequest], object] = scripted_agent
    try:
        if model:
            from rulewright.llm import LLM

            agent = LLM(model, base_url=base_url)
        run = verify(agent, PROMPT, load_pack("support/reply"), on_event=show)
    except RulewrightError as error:
        raise click.UsageError(str(error)) from error
    print(str(run).partition("\n")[0])
    raise SystemExit(0 if run.passed else 1)


if __name__ == "__main__":
    main()
