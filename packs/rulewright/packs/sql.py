"""The typed face of `engineering/sql-safe`."""

from collections.abc import Mapping, Sequence
from typing import Any

from rulewright.core.errors import RulewrightError
from rulewright.core.rule import Rubric
from rulewright.packs.loading import load_pack


def sql_safe(
    schema: Mapping[str, Sequence[str]] | None = None,
    *,
    reference_query: str | None = None,
    columns: Sequence[str] | None = None,
    dialect: str | None = None,
    probe: bool = False,
    allow_star: bool = False,
    max_limit: int | None = None,
    forbidden_functions: Sequence[str] = (),
    execute: bool = True,
) -> Rubric:
    """Rules for one read-only query that keeps to `schema`, runs, and gives the rows of `reference_query`.

    With a sandbox, `schema` may be left out. Without one, pass `execute=False` to only read the query.
    """
    given = {
        "schema": schema,
        "reference_query": reference_query,
        "columns": columns,
        "dialect": dialect,
        "probe": probe,
        "allow_star": allow_star,
        "max_limit": max_limit,
        "forbidden_functions": forbidden_functions,
        "execute": execute,
    }
    if probe and reference_query is None:
        raise RulewrightError("probe=True needs a reference_query to compare with.", code="pack.parameter")
    # What is left at its default may still be set in the project's settings.
    defaults = {"schema": None, **(sql_safe.__kwdefaults__ or {})}
    changed: dict[str, Any] = {name: value for name, value in given.items() if value != defaults[name]}
    return load_pack("engineering/sql-safe", **changed)
