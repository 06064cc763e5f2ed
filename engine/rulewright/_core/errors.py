"""Exceptions for bad set-up. Bad output is never an exception: it is a result."""

import importlib
from collections.abc import Iterable
from types import ModuleType
from typing import TYPE_CHECKING, Any

from rulewright._core.masking import masked_text

if TYPE_CHECKING:
    from rulewright._core.run import Run


class RulewrightError(Exception):
    """Bad set-up. Bad output is a result, and never raises this.

    Args:
        message: What is wrong.
        code: A stable name for the kind of error, such as `rubric.empty`.
        where: The file, line or rule in which it is.
        hint: What to do next.

    Example:
        from rulewright import RulewrightError, rubric

        try:
            rubric("empty")
        except RulewrightError as error:
            assert error.code == "rubric.empty"
    """

    def __init__(self, message: str, *, code: str = "setup", where: str | None = None, hint: str | None = None) -> None:
        self.message = masked_text(message)
        self.code = code
        self.where = where
        self.hint = hint
        super().__init__(self.message)

    def __str__(self) -> str:
        located = f"{self.where}: {self.message}" if self.where else self.message
        return f"{located} {self.hint}" if self.hint else located


class AgentError(RulewrightError):
    """The agent raised, or returned something that is not a reply. `run` holds the attempts so far."""

    run: "Run"


class HaltError(RulewrightError):
    """An observed function returned something that a rule blocks. `receipt` records the verdict."""

    receipt: Any = None


def suggest(name: object, known: Iterable[str]) -> str:
    """A hint for a name that is not among `known`: the nearest one, or else the choices."""
    import difflib

    choices = sorted(known)
    if nearest := difflib.get_close_matches(str(name).lower(), choices, n=1):
        return f'Did you mean "{nearest[0]}"?'
    if not choices:
        return "There are none to choose from."
    return f"Choose from: {', '.join(choices[:20])}{', ...' if len(choices) > 20 else '.'}"


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise RulewrightError(
            f'This needs the "{extra}" extra ({error}).',
            code="extra.missing",
            hint=f'In a clone: pip install ".[{extra}]", or uv sync --extra {extra}. '
            f'Where Rulewright is already installed: pip install "rulewright[{extra}]"',
        ) from error
