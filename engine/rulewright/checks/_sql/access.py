"""What a user says about the tables that a query may read, before any database is asked."""

import functools
import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rulewright._core.files import read_text
from rulewright._core.parameters import bad_parameter
from rulewright.sandboxes._protocol import Allowed

Schema = Mapping[str, Any] | str | os.PathLike[str]
"""Columns by table, or DDL or a dbt catalogue: its text or its file."""

EVERY_COLUMN = "*"
_PLAIN_NAME = re.compile(r"[\w$#]([\w$# -]*[\w$#])?")


@dataclass(frozen=True, eq=False)
class Access:
    """Equal settings give the same object, so the rules of a pack share what they work out from it."""

    listed: Allowed | None = None
    definitions: str | None = None
    """DDL or a dbt catalogue, in place of a list."""
    denied: tuple[tuple[str, str], ...] = ()
    """Pairs of a table and a column. An empty table stands for all."""
    search_path: tuple[str, ...] = ()


def schema_parameter(schema: Schema | None) -> Mapping[str, Sequence[str]] | str | None:
    """A schema as a pack takes it. Only Python code can name a file, so a pulled pack cannot read one."""
    if isinstance(schema, os.PathLike):
        return read_text(schema)
    if isinstance(schema, Mapping) and isinstance(schema.get("nodes"), Mapping):  # A dbt catalogue, already parsed.
        return json.dumps(schema)
    return schema


def access_of(
    schema: Mapping[str, tuple[str, ...]] | str | None, deny_columns: Sequence[str], search_path: Sequence[str]
) -> Access:
    if isinstance(schema, Mapping):
        return _access(tuple(schema.items()), None, tuple(deny_columns), tuple(search_path))
    return _access(None, schema, tuple(deny_columns), tuple(search_path))


@functools.lru_cache(maxsize=256)
def _access(
    entries: Allowed | None, definitions: str | None, deny_columns: tuple[str, ...], search_path: tuple[str, ...]
) -> Access:
    if entries == ():
        raise bad_parameter("The schema lists no tables.", "List some, or leave it out to allow the sandbox's.")
    denied = []
    for name in deny_columns:
        table, _, column = name.strip().rpartition(".")
        denied.append((table.removeprefix(EVERY_COLUMN), _deniable(column)))
    listed = []
    for table, names in entries or ():
        denied += [(table, _deniable(name[1:].strip())) for name in names if name.startswith("-")]
        allowed = tuple(name for name in names if not name.startswith("-"))
        others = [name for name in allowed if name != EVERY_COLUMN]
        if EVERY_COLUMN in allowed and others:
            hint = 'To leave a column out, put a minus sign before it: ["*", "-email"].'
            raise bad_parameter(f'The list for "{table}" has "{others[0]}" beside "*".', hint)
        listed.append((table, allowed))
    path = tuple(name.strip() for entry in search_path for name in entry.split(","))
    return Access(None if entries is None else tuple(listed), definitions, tuple(denied), path)


def _deniable(column: str) -> str:
    """A name that can match no column would deny nothing, and say nothing."""
    if not _PLAIN_NAME.fullmatch(column):
        raise bad_parameter(f'"{column}" cannot be denied.', "Give one column's name, without quotes or wildcards.")
    return column


EVERYTHING = access_of(None, (), ())
