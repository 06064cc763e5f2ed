"""`rulewright run`: the verify loop around a real model."""

import sys
from typing import TYPE_CHECKING, Any

import click

from rulewright._core.errors import AgentError, RulewrightError
from rulewright._core.files import decode
from rulewright.cli import options
from rulewright.cli.output import note, printable, show_json

if TYPE_CHECKING:
    from rulewright._core.run import Event
    from rulewright.llm._judge_session import JudgeConfig

_POSITIVE = click.IntRange(min=1)


@click.command()
@click.argument("pack")
@click.argument("prompt")
@click.option(
    "--model",
    required=True,
    envvar=["RULEWRIGHT_MODEL", "OPENAI_MODEL"],
    metavar="NAME",
    help="The model's name on the server. Default: RULEWRIGHT_MODEL, or else OPENAI_MODEL.",
)
@click.option("--base-url", metavar="URL", help="An OpenAI-compatible server, such as http://127.0.0.1:8080/v1.")
@click.option(
    "--api-key-ref", metavar="REF", help="env:NAME or keyring:SERVICE/NAME. Without --base-url: env:OPENAI_API_KEY."
)
@click.option("--system", metavar="TEXT", help="A system prompt.")
@click.option("--temperature", type=click.FloatRange(min=0), metavar="X", help="The sampling temperature.")
@click.option("--max-reply-tokens", type=_POSITIVE, metavar="N", help="Most tokens in a reply. A longer one fails.")
@click.option("--constrain", is_flag=True, help="Send what the JSON rules allow as the response format.")
@click.option("--max-iterations", type=_POSITIVE, metavar="N", default=3, show_default=True, help="Most attempts.")
@click.option(
    "--max-tokens", type=_POSITIVE, metavar="N", help="Start no attempt after this many tokens, the judge's included."
)
@click.option("--max-seconds", type=click.FloatRange(min=0, min_open=True), metavar="X", help="Stop after this long.")
@options.judge_options
@click.option("--judge-mode", type=click.Choice(["retry", "escalate"]), help="Whether its objection stops the loop.")
@options.param_option
@options.context_option
@options.db_option
@options.allow_code_option
@options.allow_unsigned_option
@options.format_option
def run(pack: str, prompt: str, model: str, form: str, **given: Any) -> None:
    """Ask a model until its reply passes a pack.

    With - as PROMPT, it is read from standard input. Only a reply that passed is printed to standard output;
    findings go to standard error, and --format json has every attempt. Without --judge-base-url, the judge is on the
    model's server and uses its key.
    """
    from rulewright._core.agent import Budget
    from rulewright._runtime.verify import verify
    from rulewright.llm._client import LLM

    rules = options.open_pack(
        pack, given["params"], allow_code=given["allow_code"], allow_unsigned=given["allow_unsigned"]
    )
    judged = [rule.id for rule in rules.rules if rule.check.judged and rule.severity == "error" and rule.when is None]
    judge = _judge(given, judged)
    sampling = {"temperature": given["temperature"], "max_tokens": given["max_reply_tokens"]}
    agent = LLM(model, given["base_url"], given["api_key_ref"], system=given["system"], **sampling)
    try:
        outcome = verify(
            agent,
            _read_prompt(prompt),
            rules,
            budget=Budget(given["max_iterations"], given["max_tokens"], given["max_seconds"]),
            context=options.read_context(given["context"]),
            sandbox=options.open_database(given["db"]),
            judge=judge,
            constrain=given["constrain"],
            on_event=_show_attempt if form == "text" else None,
        )
    except AgentError as error:
        if form == "json" and error.run.iterations:
            show_json(error.run)
        raise (error.__cause__ if isinstance(error.__cause__, RulewrightError) else error) from None
    if form == "json":
        show_json(outcome)
    else:
        for refusal in (outcome.constraints or {}).get("refused", ()):
            note(f"The response format {refusal['format']} was refused. {refusal['reason']}")
        note(str(outcome).partition("\n")[0])
        if outcome.passed:
            click.echo(printable(outcome.output) if sys.stdout.isatty() else outcome.output, color=True)
    sys.exit(0 if outcome.passed else 1)


def _read_prompt(prompt: str) -> str:
    text = decode(sys.stdin.buffer.read(), "<stdin>") if prompt == "-" else prompt
    if not text.strip():
        raise RulewrightError("The prompt is empty.", code="usage")
    return text


def _judge(given: dict[str, Any], needed_by: list[str]) -> "JudgeConfig | None":
    model = given["judge_model"]
    base_url = given["judge_base_url"]
    reference = given["judge_api_key_ref"]
    if model is None and needed_by:
        message = f'The rule "{needed_by[0]}" needs a judge.'
        raise RulewrightError(message, code="usage", hint="Name one with --judge-model.")
    if model is not None and base_url is None:  # The model's key goes only to the model's server.
        base_url = given["base_url"]
        reference = reference or given["api_key_ref"]
    mode = {"mode": given["judge_mode"]} if given["judge_mode"] else {}
    return options.open_judge(model, base_url, reference, **mode)


def _show_attempt(event: "Event") -> None:
    from rulewright.cli.findings import show_verdict

    if event.type == "attempt":
        note(f"Attempt {event.iteration}")
    elif event.type == "verdict" and event.verdict is not None:
        show_verdict(event.verdict, "reply", err=True)
