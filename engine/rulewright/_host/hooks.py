"""The five hooks. Each returns `{name: "module:attribute"}`, so that listing what is installed imports nothing."""

from typing import Literal

import pluggy

Group = Literal["checks", "sandboxes", "extractors", "judges", "log_readers"]

hookimpl = pluggy.HookimplMarker("rulewright")
_hookspec = pluggy.HookspecMarker("rulewright")


@_hookspec
def rulewright_checks() -> None:
    """Check classes, by kind."""


@_hookspec
def rulewright_sandboxes() -> None:
    """Sandbox classes, by name."""


@_hookspec
def rulewright_extractors() -> None:
    """Extractors of artifacts, by name."""


@_hookspec
def rulewright_judges() -> None:
    """Judges, by name."""


@_hookspec
def rulewright_log_readers() -> None:
    """Log readers, by format."""
