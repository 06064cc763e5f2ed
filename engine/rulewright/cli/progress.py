"""One line on a terminal that says how far a command has come, and is gone afterwards."""

import math
import sys
import time
from typing import Self

import click

_WIDTH = 30
_SECONDS_BETWEEN_DRAWS = 0.25
_CLEAR = "\r\x1b[K"


class ProgressLine:
    def __init__(self) -> None:
        self._drawn_at = -math.inf

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.clear()

    def show(self, label: str, share: float | None) -> None:
        """`share` is the part that is done, if that is known."""
        if time.monotonic() - self._drawn_at < _SECONDS_BETWEEN_DRAWS or not sys.stderr.isatty():
            return
        self._drawn_at = time.monotonic()
        bar = "" if share is None else f" [{'#' * int(min(share, 1) * _WIDTH):-<{_WIDTH}}] {share:.0%}"
        click.echo(f"{_CLEAR}{label}{bar}", nl=False, err=True)

    def clear(self) -> None:
        if self._drawn_at > -math.inf:
            self._drawn_at = -math.inf
            click.echo(_CLEAR, nl=False, err=True)
