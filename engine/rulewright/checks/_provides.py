"""The built-in checks, offered through the same hook as anyone's."""

from rulewright._host.hooks import hookimpl
from rulewright.checks._index import INDEX


@hookimpl
def rulewright_checks() -> dict[str, str]:
    return {kind: f"rulewright.checks.{target}" for kind, _, target in INDEX}
