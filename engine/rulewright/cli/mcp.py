"""`rulewright mcp`: a pack in front of an MCP server."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from rulewright._core.errors import RulewrightError, import_extra
from rulewright.cli import options
from rulewright.cli.guard_options import guard_options, open_checker, open_store
from rulewright.cli.output import note

_HEADER = r"([\w!#$%&'*+.^`|~-]+):\s*([ -~]*?)\s*"


@click.command()
@click.argument("pack")
@click.argument("command", nargs=-1, metavar="[-- COMMAND [ARG]...]")
@click.option("--url", metavar="URL", help="A streamable HTTP server, in place of a command.")
@click.option(
    "--header",
    "headers",
    multiple=True,
    metavar="'NAME: VALUE'",
    help="For --url. ${NAME} is read from the environment.",
)
@click.option("--session", "id", metavar="ID", help="Keep the history in the store, so that it outlives the proxy.")
@guard_options
def mcp(
    pack: str,
    command: tuple[str, ...],
    url: str | None,
    headers: tuple[str, ...],
    id: str | None,
    context: Path | None,
    shadow: bool,
    log: Path | None,
    store: str | None,
    **given: Any,
) -> None:
    """Guard an MCP server's tools, as a proxy on standard input and output.

    The server is COMMAND, which the proxy starts, or --url. A call that PACK denies never reaches it.
    """
    if bool(command) == (url is not None) or (headers and url is None):
        hint = "Write `rulewright mcp PACK -- COMMAND`, or `rulewright mcp PACK --url URL [--header ...]`."
        raise RulewrightError("Name one server, by its command or by its URL.", code="usage", hint=hint)
    import_extra("mcp.client.streamable_http", "mcp")
    from rulewright._frontends.decision_lines import logging_decisions
    from rulewright._frontends.mcp.proxy import run_proxy
    from rulewright._frontends.mcp.upstreams import ChildServer, HttpServer
    from rulewright._frontends.needs import unmet_needs

    upstream = ChildServer(command) if url is None else HttpServer(url, _read_headers(headers))
    checker = open_checker(pack, options.read_context(context), given)
    session = checker.session(
        f"mcp-{os.urandom(8).hex()}" if id is None else id,
        "shadow" if shadow else "enforce",
        store=None if id is None else open_store(store),
        approvals=open_store(store) if id is None else None,
    )
    for sentence in unmet_needs(checker.rubric, "MCP"):
        note(sentence)
    with logging_decisions(log):
        run_proxy(session, upstream)


def _read_headers(headers: Sequence[str]) -> dict[str, str]:
    read = {}
    for header in headers:
        found = re.fullmatch(_HEADER, re.sub(r"\$\{(\w+)\}", _variable, header), re.A)
        if found is None:
            raise RulewrightError('A header is "NAME: VALUE", in ASCII on one line.', code="usage", where="--header")
        read[found[1]] = found[2]
    return read


def _variable(named: re.Match[str]) -> str:
    if not (value := os.environ.get(named[1])):
        raise RulewrightError(f"The variable {named[1]} is not set.", code="usage", where="--header")
    return value
