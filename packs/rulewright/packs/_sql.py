"""The typed face of `engineering/sql-safe`."""

from collections.abc import Mapping, Sequence
from typing import Any

from rulewright._core.errors import RulewrightError
from rulewright._core.rule import Rubric
from rulewright.checks._sql.access import Schema, schema_parameter
from rulewright.packs._loader import load_pack


def sql_safe(
    schema: Schema | None = None,
    *,
    reference_query: str | None = None,
    columns: Sequence[str] | None = None,
    dialect: str | None = None,
    probe: bool = False,
    allow_star: bool = False,
    max_limit: int | None = None,
    forbidden_functions: Sequence[str] = (),
    execute: bool = True,
    row_filter: Mapping[str, str] | None = None,
    shared_tables: Sequence[str] = (),
    deny_columns: Sequence[str] = (),
    search_path: Sequence[str] = (),
    allowed_functions: Sequence[str] = (),
    max_cost: float | None = None,
    max_estimated_rows: int | None = None,
) -> Rubric:
    """Rules for one read-only query that keeps to `schema`, runs, and gives the rows of `reference_query`.

    Args:
        schema: The columns that may be read, by table; or DDL or a dbt catalogue, as text or as a `Path`. With a
            sandbox it may be left out.
        reference_query: A right answer, which the agent never sees.
        columns: The names that the result's columns must have.
        dialect: The dialect of both queries. By default the sandbox's, or else sqlite.
        probe: Also look for a database on which the query and the reference differ.
        allow_star: Let `SELECT *` through where every column is allowed.
        max_limit: Require a `LIMIT` of at most this.
        forbidden_functions: Functions that must not be called.
        execute: Require that the query runs in a sandbox. Without one, pass False to only read the query.
        row_filter: For each column that limits what may be read, the key of the context that holds its value.
        shared_tables: Tables and views that the row filter does not cover.
        deny_columns: Columns that must not be read, such as `customers.email`.
        search_path: The schemas in which a table's bare name is looked up. By default, the sandbox's.
        allowed_functions: Functions that are free of side effects, besides the dialect's built-in ones.
        max_cost: The highest cost that the planner may expect.
        max_estimated_rows: The most rows that the planner may expect.

    Example:
        from rulewright import check
        from rulewright.packs import sql_safe

        rules = sql_safe({"orders": ["id", "total"]}, execute=False)
        assert not check("DROP TABLE orders", rules).passed
    """
    given = {
        "schema": schema_parameter(schema),
        "reference_query": reference_query,
        "columns": columns,
        "dialect": dialect,
        "probe": probe,
        "allow_star": allow_star,
        "max_limit": max_limit,
        "forbidden_functions": forbidden_functions,
        "execute": execute,
        "row_filter": row_filter,
        "shared_tables": shared_tables,
        "deny_columns": deny_columns,
        "search_path": search_path,
        "allowed_functions": allowed_functions,
        "max_cost": max_cost,
        "max_estimated_rows": max_estimated_rows,
    }
    if probe and reference_query is None:
        raise RulewrightError("probe=True needs a reference_query to compare with.", code="pack.parameter")
    # What is left at its default may still be set in the project's settings.
    defaults = {"schema": None, **(sql_safe.__kwdefaults__ or {})}
    changed: dict[str, Any] = {name: value for name, value in given.items() if value != defaults[name]}
    return load_pack("engineering/sql-safe", **changed)
