"""The names that an expression may use."""

import keyword
import math
import re
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

from rulewright._core.parameters import bad_parameter

INPUTS = frozenset(["output", "text", "input", "context", "now", "references", "trace"])
HISTORY = frozenset(["calls", "results", "tool"])
"""Computed when they are read. A name in `values` takes the place of one of these."""

_BUILT_IN = (
    "abs all any bool chr dict divmod enumerate filter float frozenset int isinstance len list map max min next ord "
    "range repr reversed round set sorted str sum tuple type zip"
)
_PRELUDE = "Decimal cents date datetime days_between is_number math re timedelta timezone to_date to_datetime"
FUNCTIONS = frozenset(f"{_BUILT_IN} {_PRELUDE}".split())
ON_NUMBERS = frozenset(["Decimal", "abs", "divmod", "float", "max", "min", "round"])

JSON_TYPES = (str, list, dict, int, Decimal)
_OTHER_OWNERS = (set, bytes, date, datetime, timedelta, timezone, re.Match, re.Pattern, re, math)
ATTRIBUTES = frozenset(
    name for owner in (*JSON_TYPES, *_OTHER_OWNERS) for name in dir(owner) if not name.startswith("_")
)


def require_free(name: str) -> None:
    """Refuse a name that a value or a fact cannot have."""
    if not name.isidentifier() or keyword.iskeyword(name) or name.startswith("_"):
        raise bad_parameter(f'"{name}" cannot be a name in an expression.', "Use a word such as max_total.")
    if name in INPUTS | FUNCTIONS | {"format", "iter", "slice", "json", "decimal", "unicodedata"}:
        raise bad_parameter(f'The name "{name}" is taken in expressions.', "Give the value another.")
