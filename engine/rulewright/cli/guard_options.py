"""The options that `rulewright serve`, `mcp` and `hook` share."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from rulewright.cli import options
from rulewright.cli.approvals import store_option

if TYPE_CHECKING:
    from rulewright._runtime.checker import Checker
    from rulewright._runtime.sessions.store import SessionStore


def guard_options(command: Callable[..., None]) -> Callable[..., None]:
    shared: list[Callable[[Any], Any]] = [
        options.param_option,
        options.context_option,
        click.option("--shadow", is_flag=True, help="Decide and log, but let every call run."),
        click.option("--log", type=options.NEW_FILE, help="Append each decision, masked, to this file."),
        store_option,
        options.db_option,
        options.judge_options,
        options.allow_code_option,
        options.allow_unsigned_option,
    ]
    for option in reversed(shared):
        command = option(command)
    return command


def open_store(location: str | None) -> "SessionStore":
    """A wrong one is an error at start-up. The default one is not created before it is needed."""
    from rulewright._runtime.sessions.store import SessionStore

    store = SessionStore(location)
    if location is not None:
        with store.transaction(""):
            pass
    return store


def open_checker(pack: str, context: Any, given: dict[str, Any]) -> "Checker":
    from rulewright._runtime.checker import Checker

    return Checker(
        options.open_pack(
            pack, given["params"], allow_code=given["allow_code"], allow_unsigned=given["allow_unsigned"]
        ),
        context=context,
        sandbox=options.open_database(given["db"]),
        judge=options.open_judge(given["judge_model"], given["judge_base_url"], given["judge_api_key_ref"]),
    )
