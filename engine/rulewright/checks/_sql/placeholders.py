"""Bind parameters: finding them among the tokens, and giving each its value."""

import datetime
import json
import math
import re
import uuid
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from sqlglot import exp
from sqlglot.tokenizer_core import Token, TokenType

from rulewright._core.finding import Abstain
from rulewright._core.values import counted
from rulewright.checks._sql.dialects import POSTGRES_FAMILY, TSQL_FAMILY

PARAMETERS = "parameters"
"""The key of the context that holds the values."""

_PLACEHOLDER = re.compile(r"\?\d{0,5}|[:$@]\w+|%\(\w+\)s|%s\b")
# Some drivers put values into the text, and do not know a string or a comment from the rest.
_FILLED_ANYWHERE = re.compile(r"%%|%\((\w+)\)s|%s|\?|(?<![:\w\\]):(\w+)|\$(\d+)")
_NAMES_WITH_AT = ("sqlite", "bigquery", *TSQL_FAMILY)
_DOLLAR_IS_SYNTAX = ("snowflake", *TSQL_FAMILY)
_HAS_ARRAY_SLICES = (*POSTGRES_FAMILY, "duckdb")
_WORDS_BEFORE_A_VALUE = frozenset(
    """SELECT DISTINCT ALL TOP WHERE HAVING QUALIFY ON AND OR NOT CASE WHEN THEN ELSE IN IS LIKE ILIKE GLOB REGEXP RLIKE
    MATCH TO ESCAPE BETWEEN SYMMETRIC BY LIMIT OFFSET FIRST NEXT FROM FOR INTERVAL ZONE ROWS RANGE DIV""".split()  # noqa: SIM905
)
_NODE_PREFIX = "placeholder "  # No name that a query can spell has a space.


class Placeholder(NamedTuple):
    spelling: str
    span: tuple[int, int]
    is_list: bool
    """It follows IN without brackets, so its value is a list."""

    @property
    def name(self) -> str:
        """What its value is found by: a name, a number, or nothing if it takes the next value."""
        if self.spelling.startswith("%"):
            return self.spelling[2:-2]
        return self.spelling[1:]


def find_placeholders(text: str, tokens: list[Token], dialect: str) -> tuple[list[Token], list[Placeholder]]:
    """The placeholders of any style, and the tokens with each in the one style that every dialect's parser knows."""
    if not _PLACEHOLDER.search(text):
        return tokens, []
    kept: list[Token] = []
    found: list[Placeholder] = []
    ends = {token.end + 1 for token in tokens}
    for token in tokens:
        if found and token.start < found[-1].span[1]:
            continue
        match = _PLACEHOLDER.match(text, token.start)
        if match and match.end() in ends and _is_placeholder(match[0], text, kept, dialect):
            is_list = kept[-1].token_type == TokenType.IN
            place = (token.line, token.col, token.start, match.end() - 1)
            kept.append(Token(TokenType.COLON, ":", *place))
            kept.append(Token(TokenType.VAR, f"{_NODE_PREFIX}{len(found)}", *place))
            found.append(Placeholder(match[0], match.span(), is_list))
        else:
            kept.append(token)
    if _uses_percent_style(found):
        kept = _with_single_percent_signs(kept)
    return kept, found


def _is_placeholder(spelling: str, text: str, before: list[Token], dialect: str) -> bool:
    if not before:
        return False
    mark = spelling[0]
    if mark == "@":
        return dialect in _NAMES_WITH_AT and before[-1].text != "@"
    if mark == "$":
        return dialect not in _DOLLAR_IS_SYNTAX
    if mark == "?" and dialect not in POSTGRES_FAMILY:
        return True
    # The rest are also operators, as in payload ? 'key', tags[1:n] and total %s. A placeholder stands for a value.
    previous = text[before[-1].start : before[-1].end + 1]
    if previous == "[" and mark == ":" and dialect in _HAS_ARRAY_SLICES:
        return not spelling[1:].isdigit()
    if before[-1].text.startswith(_NODE_PREFIX):
        return False
    return previous[-1] in "(,[=<>+-*/%|&~^#@?!" or previous.split()[-1].upper() in _WORDS_BEFORE_A_VALUE


def _uses_percent_style(placeholders: Sequence[Placeholder]) -> bool:
    return any(each.spelling.startswith("%") for each in placeholders)


def _with_single_percent_signs(tokens: list[Token]) -> list[Token]:
    kept: list[Token] = []
    for token in tokens:
        if not (kept and kept[-1].token_type == token.token_type == TokenType.MOD):
            kept.append(token)
    return kept


def number_of(node: exp.Expr) -> int | None:
    """Which of its statement's placeholders a node is."""
    if isinstance(node, exp.Placeholder) and node.name.startswith(_NODE_PREFIX):
        return int(node.name.removeprefix(_NODE_PREFIX))
    return None


def values_of(text: str, placeholders: Sequence[Placeholder], given: Any, dialect: str, place: str) -> list[Any]:
    """The value of each placeholder. It abstains if one is missing, or if drivers would differ on which it is."""
    if stray := _stray_placeholder(text, placeholders, given):
        raise Abstain(f"{stray[:50]} stands in a string or a comment, where a driver may also put its value.")
    if not placeholders:
        return []
    if isinstance(given, Mapping):
        return [_by_name(each, given, place) for each in placeholders]
    if isinstance(given, list | tuple):
        return _by_position(placeholders, given, dialect, place)
    raise _missing(placeholders[0], place)


def _stray_placeholder(text: str, placeholders: Sequence[Placeholder], given: Any) -> str | None:
    """A mark that is no placeholder, and for which there is a text that would change the query if it were put there."""
    if not given or not isinstance(given, Mapping | list | tuple):
        return None
    starts = {each.span[0] for each in placeholders}
    for match in _FILLED_ANYWHERE.finditer(text):
        if match.start() in starts or match[0] == "%%":
            continue
        name = match[1] or match[2] or match[3]
        if isinstance(given, Mapping):
            values = [given.get(name), given.get(match[0])] if name else []
        elif match[3] or not (name or placeholders):  # Beside real placeholders, the count of the values decides.
            values = list(given)
        else:
            values = []
        if any(not isinstance(value, int | float | None) for value in values):
            return match[0]
    return None


def _by_name(placeholder: Placeholder, given: Mapping[Any, Any], place: str) -> Any:
    keys: list[str | int] = [placeholder.name, placeholder.spelling]
    if placeholder.name.isdecimal():
        keys.append(int(placeholder.name))
    values = [given[key] for key in keys if key in given]
    if not placeholder.name or not values:
        raise _missing(placeholder, place)
    if any(value != values[0] for value in values[1:]):
        raise Abstain(f"There are two values for {placeholder.spelling} in {place}.")
    return values[0]


def _by_position(placeholders: Sequence[Placeholder], given: Sequence[Any], dialect: str, place: str) -> list[Any]:
    if not any(each.name for each in placeholders):
        if len(given) != len(placeholders):
            raise Abstain(
                f"The query has {counted(len(placeholders), 'placeholder')}, "
                f"and {place} has {counted(len(given), 'value')}."
            )
        return list(given)
    for each in placeholders:
        if not each.name.isdecimal() or not 1 <= int(each.name) <= len(given):
            raise _missing(each, place)
    numbers = [int(each.name) for each in placeholders]
    # To SQLite $2 is a name, and to Oracle :2 is: both take the values in the order in which the names appear.
    marks = {each.spelling[0] for each in placeholders}
    are_names = ":" in marks or (dialect == "sqlite" and marks != {"?"})
    in_order = list(dict.fromkeys(each.spelling for each in placeholders))
    if are_names and [int(each[1:]) for each in in_order] != list(range(1, len(in_order) + 1)):
        raise Abstain("The placeholders are not numbered in the order in which they stand, so drivers differ on them.")
    return [given[number - 1] for number in numbers]


def _missing(placeholder: Placeholder, place: str) -> Abstain:
    form = "a mapping"
    if not placeholder.name or placeholder.name.isdecimal():
        form = "a list"
    return Abstain(f"There is no value for {placeholder.spelling[:50]}. Give it in {place}, as {form}.")


def filled(text: str, placeholders: Sequence[Placeholder], literals: Sequence[str]) -> str:
    """The text with a literal in place of each placeholder."""
    pieces = []
    at = 0
    for placeholder in placeholders:
        pieces.append(text[at : placeholder.span[0]])
        at = placeholder.span[1]
    pieces.append(text[at:])
    if _uses_percent_style(placeholders):
        pieces = [piece.replace("%%", "%") for piece in pieces]
    return "".join(piece + literal for piece, literal in zip(pieces, [*literals, ""], strict=True))


def literal_of(placeholder: Placeholder, value: Any, dialect: str) -> str:
    """A value as SQL. Brackets keep it from joining what stands beside it, as in -(-1)."""
    if placeholder.is_list and isinstance(value, list | tuple):
        items = [_expression(item, dialect) for item in value] or [exp.null()]
        return exp.Tuple(expressions=items).sql(dialect)
    sql = _expression(value, dialect).sql(dialect)
    if sql.isdigit() and dialect not in TSQL_FAMILY:  # Some dialects take nothing else after LIMIT.
        return f" {sql} "
    return f"({sql})"


def _expression(value: Any, dialect: str) -> exp.Expr:
    if value is None or isinstance(value, bool):
        return exp.convert(value)
    if isinstance(value, int | float | Decimal) and math.isfinite(value):
        return exp.Literal.number(value)
    if isinstance(value, bytes) and dialect == "sqlite":
        return exp.HexString(this=value.hex())
    if isinstance(value, bytes):
        return exp.Unhex(this=exp.Literal.string(value.hex()))
    if isinstance(value, datetime.date) and dialect != "sqlite":
        kind = "DATE"
        if isinstance(value, datetime.datetime):
            kind = "TIMESTAMPTZ" if value.tzinfo else "TIMESTAMP"
        return exp.cast(exp.Literal.string(str(value)), kind)
    if isinstance(value, datetime.timedelta):
        return exp.Interval(this=exp.Literal.string(value.total_seconds()), unit=exp.var("SECOND"))
    if isinstance(value, list | tuple) and dialect == "postgres":
        return exp.Literal.string(_postgres_array(value))
    if isinstance(value, list | tuple) and dialect != "sqlite":
        return exp.Array(expressions=[_expression(item, dialect) for item in value])
    return exp.Literal.string(_as_text(value))


def _postgres_array(values: Sequence[Any]) -> str:
    """An array with no type of its own, which takes the type that its place calls for, as a bound value does."""
    items = []
    for value in values:
        if value is None:
            items.append("NULL")
        elif isinstance(value, list | tuple):
            items.append(_postgres_array(value))
        else:
            items.append('"' + _as_text(value).replace("\\", "\\\\").replace('"', '\\"') + '"')
    return "{" + ",".join(items) + "}"


def _as_text(value: Any) -> str:
    if isinstance(value, dict):
        return json.dumps(value, default=str)
    if not isinstance(value, str | int | float | Decimal | uuid.UUID | datetime.date | datetime.time):
        raise Abstain(f"A parameter is a {type(value).__name__}, which cannot be written as a SQL value here.")
    if "\0" in str(value):
        raise Abstain("A parameter holds a NUL character, which cannot be written as a SQL value.")
    return str(value)
