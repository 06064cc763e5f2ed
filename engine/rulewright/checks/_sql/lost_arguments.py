"""Arguments that stand in the text and not in the tree.

sqlglot drops an argument that it does not expect, and takes a column for a unit, as in date_trunc(email, now()). The
database reads both.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from sqlglot import exp
from sqlglot.tokenizer_core import Token, TokenType

from rulewright._core.finding import Finding
from rulewright.checks._sql.dialects import fold

_NAMES = (TokenType.VAR, TokenType.IDENTIFIER)
_STARTS_A_QUERY = (TokenType.SELECT, TokenType.WITH, TokenType.FROM, TokenType.TABLE)
_BEFORE_A_UNIT_OR_TYPE = (TokenType.STRING, TokenType.NUMBER, TokenType.DCOLON, TokenType.ALIAS)
_UNITS_ARE_TEXT = ("postgres", "duckdb", "sqlite")
_NORMAL_FORMS = ("nfc", "nfd", "nfkc", "nfkd")


@dataclass(slots=True)
class _Bracket:
    first: int
    """Where its current argument starts."""
    has_comma: bool = False


def lost_arguments(tokens: Sequence[Token], nodes: Sequence[exp.Expr]) -> list[Sequence[Token]]:
    """The tokens of each argument among several, or of each subquery, of which no node knows the place."""
    if not any(token.token_type == TokenType.L_PAREN for token in tokens):
        return []
    placed = {node.meta.get("start") for node in nodes}
    lost: list[tuple[int, int]] = []
    brackets: list[_Bracket] = []
    last_placed = -1
    for at, token in enumerate(tokens):
        kind = token.token_type
        if token.start in placed or kind == TokenType.COLON:  # A placeholder has no place either.
            last_placed = at
        if kind == TokenType.L_PAREN:
            brackets.append(_Bracket(at + 1))
        elif kind in (TokenType.COMMA, TokenType.R_PAREN) and brackets:
            bracket = brackets[-1]
            bracket.has_comma |= kind == TokenType.COMMA
            is_candidate = bracket.has_comma or tokens[bracket.first].token_type in _STARTS_A_QUERY
            if is_candidate and last_placed < bracket.first < at:
                while lost and lost[-1][0] >= bracket.first:  # Those within it.
                    lost.pop()
                lost.append((bracket.first, at))
            bracket.first = at + 1
            if kind == TokenType.R_PAREN:
                brackets.pop()
    return [_without_extract(tokens[start:end]) for start, end in lost]


def _without_extract(argument: Sequence[Token]) -> Sequence[Token]:
    """EXTRACT(YEAR FROM CURRENT_DATE) has no place either. Its field is no column, and its FROM is no query's."""
    starts = [at for at, token in enumerate(argument) if token.text.upper() == "EXTRACT"]
    syntax: set[int] = set()
    for at in starts:
        kinds = [token.token_type for token in argument[at + 1 : at + 4]]
        if kinds[::2] == [TokenType.L_PAREN, TokenType.FROM] and kinds[1] != TokenType.SELECT:
            syntax.update((at, at + 2, at + 3))
    return [token for at, token in enumerate(argument) if at not in syntax]


def lost_subqueries(arguments: Sequence[Sequence[Token]]) -> Iterator[Finding]:
    for argument in arguments:
        if any(token.token_type in (TokenType.FROM, TokenType.TABLE) for token in argument):
            message = "A subquery stands where no argument is expected, so it cannot be checked."
            yield Finding(message, "Leave it out.", label="syntax", span=(argument[0].start, argument[-1].end + 1))


def lost_columns(
    arguments: Sequence[Sequence[Token]], hidden: frozenset[str], has_unlisted: bool, dialect: str
) -> Iterator[Finding]:
    """The words that are hidden columns, or in a dialect whose units are strings, that could be unlisted ones."""
    for token in (token for argument in arguments for token in _values_in(argument)):
        word = fold(token.text)
        may_be_column = dialect in _UNITS_ARE_TEXT and token.token_type in _NAMES and word not in _NORMAL_FORMS
        if (word in hidden and token.token_type != TokenType.STRING) or (has_unlisted and may_be_column):
            message = f'"{token.text[:100]}" is used in a way that cannot be checked.'
            yield Finding(message, "Write a constant there.", label="unchecked", span=(token.start, token.end + 1))


def _values_in(argument: Sequence[Token]) -> Iterator[Token]:
    """Without the units and the types, as in INTERVAL '1' DAY and NULL::money."""
    yield argument[0]
    for before, token in pairwise(argument):
        if before.token_type not in _BEFORE_A_UNIT_OR_TYPE and before.text.upper() != "TO":
            yield token
