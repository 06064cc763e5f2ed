"""The built-in sandboxes, offered through the same hook as anyone's."""

from rulewright._host.hooks import hookimpl


@hookimpl
def rulewright_sandboxes() -> dict[str, str]:
    return {
        "duckdb": "rulewright.sandboxes._duckdb:DuckDBSandbox",
        "postgres": "rulewright.sandboxes._postgres:PostgresSandbox",
        "sqlite": "rulewright.sandboxes._sqlite:SQLiteSandbox",
    }
