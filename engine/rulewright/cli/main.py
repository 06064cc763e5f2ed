"""The `rulewright` command. Each subcommand is imported only when it is asked for."""

import contextlib
import io
import pkgutil
import sys
from collections.abc import Iterator
from typing import Any, NoReturn

import click

from rulewright._core.errors import RulewrightError, suggest
from rulewright._core.termination import unwinding_on_sigterm

_SECTIONS = {
    "Apply rules": {"check": "check:check", "run": "run:run", "checks": "plugins:checks", "plugins": "plugins:plugins"},
    "Write packs": {
        **{name: f"drafts:{name}" for name in ("init", "case")},
        **{name: f"pack_commands:{name}" for name in ("test", "build", "validate")},
        "inspect": "inspection:inspect",
        "vet": "vet:vet",
        **{name: f"key_commands:{name}" for name in ("key", "sign", "trust")},
        "feed": "feed:feed",
    },
    "Share packs": {
        **{name: f"share_commands:{name}" for name in ("search", "pull", "sync")},
        "list": "locks:list_locked",
        "remove": "locks:remove",
        **{name: f"share_commands:{name}" for name in ("create", "push", "tag", "yank", "recover", "login", "logout")},
        "registry": "registry:registry",
    },
    "Guard a live agent": {name: f"{name}:{name}" for name in ("serve", "mcp", "hook", "approvals")},
    "Logs and receipts": {"eval": "evals:evaluate", "compare": "evals:compare", "receipt": "receipt:receipt"},
}
_COMMANDS = {name: target for section in _SECTIONS.values() for name, target in section.items()}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load(cmd_name) if cmd_name in _COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name, _load(name).get_short_help_str(80)) for name in names])

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _COMMANDS and not ctx.resilient_parsing:
            raise RulewrightError(f'There is no command "{args[0]}".', code="usage", hint=suggest(args[0], _COMMANDS))
        return super().resolve_command(ctx, args)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _reporting_errors():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with unwinding_on_sigterm(), _reporting_errors():
            return super().invoke(ctx)


@contextlib.contextmanager
def _reporting_errors() -> Iterator[None]:
    """Bad usage and bad set-up look alike, whoever noticed them, and exit 2: a 1 would say that a rule failed."""
    try:
        yield
    except (click.exceptions.NoArgsIsHelpError, BrokenPipeError):
        raise
    except RulewrightError as error:
        _stop(error)
    except click.UsageError as error:
        hint = f"See `{error.ctx.command_path} --help`." if error.ctx else None
        _stop(RulewrightError(error.format_message(), code="usage", hint=hint))
    except OSError as error:
        _stop(RulewrightError(f"{error}.", code="system"))


def _stop(error: RulewrightError) -> NoReturn:
    from rulewright.cli.output import show_error

    show_error(error)
    sys.exit(2)


def _load(name: str) -> click.Command:
    command: click.Command = pkgutil.resolve_name(f"rulewright.cli.{_COMMANDS[name]}")
    return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="rulewright")
def main() -> None:
    """Check what AI agents say and do against rules.

    Exit status: 0 passed, 1 did not pass, 2 bad usage or set-up.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):  # A reply can hold characters that the locale's encoding lacks.
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
