"""The built-in sandboxes, offered through the same hook as anyone's."""

from rulewright.host.hooks import hookimpl


@hookimpl
def rulewright_sandboxes() -> dict[str, str]:
    return {
        "duckdb": "rulewright.sandboxes.duckdb:DuckDBSandbox",
        "sqlite": "rulewright.sandboxes.sqlite:SQLiteSandbox",
    }
