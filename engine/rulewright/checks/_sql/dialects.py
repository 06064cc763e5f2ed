"""Dialect names, and how each dialect compares names."""

import functools
import string

from sqlglot import Dialect, exp
from sqlglot.dialects import DIALECT_MODULE_NAMES

from rulewright._core.errors import suggest
from rulewright._core.parameters import bad_parameter

TSQL_FAMILY = ("tsql", "fabric")
MYSQL_FAMILY = ("mysql", "singlestore")
POSTGRES_FAMILY = ("postgres", "redshift", "materialize", "risingwave")
RECURSIVE_BY_DEFAULT = ("sqlite", "tsql", "fabric", "oracle")
"""The dialects in which a CTE can read itself without the word RECURSIVE."""
_LONGEST_POSTGRES_NAME = 63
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
    if name.isascii():
        return name.lower()
    return name.translate(_LOWER)


def key_of(name: exp.Expr, dialect: str) -> str:
    """A name as the dialect looks it up. Quotes make its case count in Postgres, Snowflake and Oracle."""
    spelt = name.name
    if dialect == "postgres":  # It cuts a longer name short, so two that differ only at their ends are one.
        spelt = spelt.encode(errors="replace")[:_LONGEST_POSTGRES_NAME].decode(errors="ignore")
    if name.args.get("quoted"):
        return quoted_key(spelt, dialect)
    return fold(spelt)


def exact_key_of(name: exp.Expr, dialect: str) -> str:
    """The key of a name that the query gives to a table, whose case counts in MySQL and ClickHouse too."""
    if grammar(dialect).normalization_strategy.name == "CASE_SENSITIVE":
        return name.name
    return key_of(name, dialect)


def keys_of_listed(name: str, dialect: str) -> set[str]:
    """The keys under which a name from a list is found: nobody says whether it was created in quotes."""
    return {fold(name), quoted_key(name, dialect)}


def quoted_key(name: str, dialect: str) -> str:
    """The key of a name in quotes, which is how a database's catalogue spells it."""
    strategy = grammar(dialect).normalization_strategy.name
    if strategy == "LOWERCASE":
        return name
    if strategy == "UPPERCASE":
        return name.swapcase()
    return fold(name)
