"""How commands print. Results go to standard output, and notes and errors to standard error."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import click

from rulewright._core.errors import RulewrightError
from rulewright._core.regexes import lazy_regex
from rulewright._core.values import plain

_CONTROL = lazy_regex("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

STATUS_COLOURS = {"pass": "green", "fail": "red", "error": "red", "abstain": "magenta", "warning": "yellow"}


def printable(text: object) -> str:
    """Text from a reply or a pack, without the control characters that could rewrite the terminal."""
    return _CONTROL.sub("\ufffd", str(text))


def styled(text: object, colour: str | None = None, *, bold: bool = False, dim: bool = False) -> str:
    return click.style(printable(text), fg=colour, bold=bold or None, dim=dim or None)


def note(text: str) -> None:
    click.echo(printable(text), err=True)


def show_json(value: Any) -> None:
    click.echo(json.dumps(plain(value), indent=2))


def show_table(rows: Iterable[Sequence[object]], *, header: Sequence[str] = (), indent: int = 0) -> None:
    """Left-aligned columns with no rules and no wrapping, so that the output can be searched and piped."""
    table = [[printable(cell) for cell in row] for row in ([header, *rows] if header else rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for number, row in enumerate(table):
        line = " " * indent + "  ".join(map(str.ljust, row, widths)).rstrip()
        click.echo(styled(line, bold=True) if header and number == 0 else line)


def show_error(error: RulewrightError) -> None:
    heading = styled(f"error[{error.code}]:", "red", bold=True)
    lines = [part for part in (error.where, error.message, error.hint) if part]
    click.echo(f"{heading} " + "\n  ".join(map(printable, lines)), err=True)
