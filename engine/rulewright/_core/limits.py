"""The size and time limits. `RULEWRIGHT_MAX_<NAME>` in the environment changes one, for worker processes too."""

import os

from rulewright._core.errors import RulewrightError

MIB = 1 << 20

DEFAULTS = {
    "output_bytes": 16 * MIB,
    "json_depth": 200,
    "pattern_seconds": 1,
    "shell_bytes": MIB,
    "sql_bytes": 100_000,
    "sql_seconds": 5,
    "sql_memory_bytes": 256 * MIB,
    "sql_rows": 1_000_000,
    "sql_value_bytes": 16 * MIB,
    "isolated_seconds": 1,
    "isolated_bytes": 64 * MIB,
    "artifact_bytes": 50 * MIB,
    "artifact_unpacked_bytes": 250 * MIB,
    "artifact_elements": 4_000_000,
    "formula_seconds": 60,
    "formula_memory_bytes": 1024 * MIB,
    "feed_bytes": 10 * MIB,
    "log_record_bytes": 64 * MIB,
    "session_bytes": 64 * MIB,
    "store_seconds": 10,
    "message_bytes": 64 * MIB,
    "hook_seconds": 30,
    "request_bytes": 16 * MIB,
    "archive_members": 256,
    "archive_member_bytes": 8 * MIB,
    "archive_bytes": 32 * MIB,
    "manifest_bytes": 512 << 10,
    "index_bytes": 4 * MIB,
    "listing_bytes": 64 * MIB,
}


_VARIABLES = {name: f"RULEWRIGHT_MAX_{name.upper()}" for name in DEFAULTS}


def limit(name: str) -> int:
    given = os.environ.get(_VARIABLES[name])
    if given is None:
        return DEFAULTS[name]
    if not given.strip().isdecimal() or int(given) < 1:
        raise RulewrightError(
            f"{given!r} is not a positive whole number.", code="limit.invalid", where=_VARIABLES[name]
        )
    return int(given)


def over_limit(what: str, name: str) -> str:
    """The sentence that refuses `what` and says how to raise the limit."""
    return f"{what} is over the limit of {limit(name):,}; {_VARIABLES[name]} raises it."
