"""`rulewright serve`: packs over HTTP."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rulewright._core.errors import import_extra
from rulewright.cli import options
from rulewright.cli.guard_options import guard_options, open_store

if TYPE_CHECKING:
    from rulewright._runtime.checker import Checker
    from rulewright._runtime.sessions.session import Mode

_UVICORN: dict[str, Any] = {
    # Longer than clients and load balancers keep an idle connection, or a request could meet one that is closing.
    "timeout_keep_alive": 75,
    "timeout_graceful_shutdown": 15,
    "proxy_headers": False,
    "ws": "none",
}


@click.command()
@click.argument("packs", metavar="PACK...", nargs=-1, required=True)
@click.option("--host", default="127.0.0.1", show_default=True, help="Any address but loopback needs a token.")
@click.option("--port", default=8788, show_default=True, type=click.IntRange(0, 65535), help="0 takes a free one.")
@click.option("--allow-host", "names", multiple=True, metavar="NAME", help="A name by which clients reach the server.")
@click.option(
    "--approval-seconds",
    default=24 * 3600,
    show_default=True,
    type=click.IntRange(1, 10**8),
    metavar="N",
    help="How long a held call can be approved and then made.",
)
@click.option(
    "--threads",
    default=16,
    show_default=True,
    type=click.IntRange(1, 1000),
    metavar="N",
    help="How many requests can wait for the store, a query or a judge at once.",
)
@guard_options
def serve(
    packs: tuple[str, ...],
    host: str,
    port: int,
    names: tuple[str, ...],
    params: tuple[str, ...],
    context: Path | None,
    shadow: bool,
    log: Path | None,
    store: str | None,
    approval_seconds: int,
    threads: int,
    db: str | None,
    judge_model: str | None,
    judge_base_url: str | None,
    judge_api_key_ref: str | None,
    allow_code: bool,
    allow_unsigned: bool,
) -> None:
    """Decide tool calls and check replies over HTTP. It needs the extra `server`.

    RULEWRIGHT_SERVER_TOKEN is the token that agents must send. RULEWRIGHT_APPROVER_TOKEN is another, which settles
    approvals and reloads the packs. SIGHUP reloads them too. A --param goes to each pack that has that parameter.
    """
    for module in ("fastapi", "uvicorn", "cachetools", "prometheus_client"):
        import_extra(module, "server")
    from rulewright._core.listener import listen
    from rulewright._frontends.decision_lines import logging_decisions
    from rulewright._frontends.server.access import access_for
    from rulewright._frontends.server.app import create_app
    from rulewright._frontends.server.policies import Policies
    from rulewright._runtime.checker import Checker
    from rulewright.packs._loader import load_sharing_params

    access = access_for(host, names)
    judge = options.open_judge(judge_model, judge_base_url, judge_api_key_ref)
    sandbox = options.open_database(db)
    typed = options.typed_params(params)

    def load() -> "Sequence[Checker]":
        facts = options.read_context(context)
        rubrics = load_sharing_params(packs, typed, allow_code=allow_code, allow_unsigned=allow_unsigned)
        return [Checker(rubric, context=facts, sandbox=sandbox, judge=judge) for rubric in rubrics]

    mode: Mode = "shadow" if shadow else "enforce"
    policies = Policies(load, mode=mode, store=open_store(store), approval_seconds=approval_seconds)
    app = create_app(policies, access, threads=threads)
    events = logging.getLogger("rulewright.server")
    events.addHandler(logging.StreamHandler())
    events.setLevel(logging.INFO)

    def announce(url: str) -> None:
        served = ", ".join(policy.name for policy in policies)
        click.echo(f"Serving {served}{' in shadow mode' if shadow else ''} at {url}")

    with logging_decisions(log):
        listen(app, host, port, announce, **_UVICORN)
