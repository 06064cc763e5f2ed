"""Dialect names, and how each dialect compares names."""

import functools
import string

from sqlglot import Dialect, exp
from sqlglot.dialects import DIALECT_MODULE_NAMES

from rulewright.core.errors import suggest
from rulewright.core.parameters import bad_parameter

TSQL_FAMILY = ("tsql", "fabric")
_OTHER_SPELLINGS = {"postgresql": "postgres", "sqlite3": "sqlite", "mariadb": "mysql", "mssql": "tsql"}
_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def dialect_named(name: str) -> str:
    spelt = name.strip().lower()
    spelt = _OTHER_SPELLINGS.get(spelt, spelt)
    if spelt not in DIALECT_MODULE_NAMES:
        raise bad_parameter(f'No SQL dialect is named "{name}".', suggest(name, DIALECT_MODULE_NAMES))
    return spelt


@functools.cache
def grammar(dialect: str) -> Dialect:
    return Dialect.get_or_raise(dialect)


def fold(name: str) -> str:
    """Databases ignore the case of ASCII letters only."""
    return name.translate(_LOWER)


def key_of(name: exp.Expr, dialect: str) -> str:
    """A name as the dialect looks it up. Quotes make its case count in Postgres, Snowflake and Oracle."""
    strategy = grammar(dialect).normalization_strategy.name
    if name.args.get("quoted") and strategy in ("LOWERCASE", "UPPERCASE"):
        return _as_quoted(name.name, strategy)
    return fold(name.name)


def keys_of_listed(name: str, dialect: str) -> set[str]:
    """The keys under which a name from a list is found: nobody says whether it was created in quotes."""
    return {fold(name), key_of(exp.to_identifier(name, quoted=True), dialect)}


def _as_quoted(name: str, strategy: str) -> str:
    return name if strategy == "LOWERCASE" else name.swapcase()
