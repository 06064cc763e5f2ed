"""The built-in sandboxes, offered through the same hook as anyone's."""

from rulewright.host.hooks import hookimpl


@hookimpl
def rulewright_sandboxes() -> dict[str, str]:
    return {
        "duckdb": "rulewright.sandboxes.duckdb:DuckDBSandbox",
        "postgres": "rulewright.sandboxes.postgres:PostgresSandbox",
        "sqlite": "rulewright.sandboxes.sqlite:SQLiteSandbox",
    }
