"""Where sqlglot's grammar and a database's differ: valid forms that it refuses, and invalid ones that it accepts."""

import re
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from itertools import pairwise

from sqlglot import exp
from sqlglot.tokenizer_core import Token, TokenType

from rulewright.checks._sql.dialects import MYSQL_FAMILY, TSQL_FAMILY, grammar

_SQLITE_SYNTAX_ERRORS = (
    *("syntax error", "unrecognized token", "incomplete input", "should come after", "clause is required"),
)
# SQLite's rules for a type of any name, in the order in which it applies them.
_AFFINITIES = (
    ("INT", TokenType.INT, "INTEGER"),
    ("CHAR|CLOB|TEXT", TokenType.TEXT, "TEXT"),
    ("BLOB", TokenType.VARBINARY, "BLOB"),
    ("REAL|FLOA|DOUB", TokenType.DOUBLE, "DOUBLE"),
    ("", TokenType.DECIMAL, "NUMERIC"),
)
_LONG_TYPE = re.compile(r"(national\s+char(acter)?|nchar)(\s+varying)?\b|(bit\s+varying)\b", re.I)
_DIRECTIONS = {TokenType.LT: TokenType.ASC, TokenType.GT: TokenType.DESC}
_MAY_BE_UNCLEAR = re.compile(r"[^\S \t\r\n\f]|/\*|\{#|\r(?!\n)")
_CLEAR_SPACING = re.compile(
    r"""(?: [ \t\r\n\f\ufeffA-Za-z_]
          | (?:--|\#|//) [^\r\n]*+ (?=\r*(?:\n|\Z))
          | /\* (?:(?!/\*|\*/).)*+ \*/
        )*+""",
    re.S | re.X,
)
_CLAUSE_ORDER = {
    **{TokenType.WHERE: 1, TokenType.GROUP_BY: 2, TokenType.HAVING: 3, TokenType.ORDER_BY: 4},
    **dict.fromkeys((TokenType.LIMIT, TokenType.OFFSET, TokenType.FETCH), 5),
}
_STRICT = ("postgres", "oracle", *MYSQL_FAMILY, *TSQL_FAMILY)
_ENDS_A_LIST = {
    *(TokenType.COMMA, TokenType.R_PAREN, TokenType.R_BRACKET, TokenType.FROM, TokenType.WHERE, TokenType.GROUP_BY),
    *(TokenType.HAVING, TokenType.ORDER_BY, TokenType.LIMIT, TokenType.UNION, TokenType.INTERSECT, TokenType.EXCEPT),
    TokenType.SELECT,
}
_STARTS_A_LIST = {TokenType.SELECT, TokenType.L_PAREN, TokenType.GROUP_BY, TokenType.ORDER_BY}
_NOT_IN_POSTGRES: dict[type, str] = {
    exp.IgnoreNulls: "IGNORE NULLS",
    exp.RespectNulls: "RESPECT NULLS",
    exp.Pivot: "PIVOT",
    exp.Connect: "CONNECT BY",
    exp.WithTableHint: "a table hint",
    exp.TryCast: "TRY_CAST",
    exp.Glob: "GLOB",
}
_per_thread = threading.local()


def respelt(text: str, tokens: list[Token], dialect: str) -> list[Token]:
    """The tokens, with forms that the parser lacks put in words of the same meaning. Positions stay as they are."""
    if dialect == "sqlite":
        if "," in text:
            tokens = _with_explicit_joins(tokens)
        return _with_plain_types(tokens) if "cast" in text.lower() else tokens
    if dialect == "postgres" and "using" in text.lower():
        tokens = _with_plain_directions(tokens)
    if dialect in ("postgres", "duckdb") and _LONG_TYPE.search(text):
        return _with_short_types(text, tokens)
    return tokens


def _in_place_of(first: Token, last: Token, kind: TokenType, text: str) -> Token:
    return Token(kind, text, first.line, first.col, first.start, last.end)


def _with_explicit_joins(tokens: list[Token]) -> list[Token]:
    """In SQLite a comma is a JOIN, and may have an ON or a USING."""
    changed = list(tokens)
    last_commas: list[int | None] = [None]  # One for each open bracket.
    for at, token in enumerate(tokens):
        kind = token.token_type
        if kind == TokenType.L_PAREN:
            last_commas.append(None)
        elif kind == TokenType.R_PAREN and len(last_commas) > 1:
            last_commas.pop()
        elif kind == TokenType.COMMA:
            last_commas[-1] = at
        elif kind in (TokenType.FROM, TokenType.JOIN):
            last_commas[-1] = None
        elif kind in (TokenType.ON, TokenType.USING) and (comma := last_commas[-1]) is not None:
            changed[comma] = _in_place_of(tokens[comma], tokens[comma], TokenType.JOIN, "JOIN")
    return changed


def _with_plain_types(tokens: list[Token]) -> list[Token]:
    """SQLite takes any words for a type, as in CAST(n AS UNSIGNED BIG INT)."""
    kept: list[Token] = []
    in_cast: list[bool] = []  # One for each open bracket.
    type_starts = None
    for token in tokens:
        kind = token.token_type
        if kind in (TokenType.L_PAREN, TokenType.R_PAREN) and type_starts is not None:
            if len(words := kept[type_starts:]) > 1:
                name = " ".join(word.text for word in words).upper()
                plain = next(rule[1:] for rule in _AFFINITIES if re.search(rule[0], name))
                kept[type_starts:] = [_in_place_of(words[0], words[-1], *plain)]
            type_starts = None
        if kind == TokenType.L_PAREN:
            in_cast.append(bool(kept) and kept[-1].text.upper() == "CAST")
        elif kind == TokenType.R_PAREN and in_cast:
            in_cast.pop()
        elif kind == TokenType.ALIAS and in_cast and in_cast[-1]:
            type_starts = len(kept) + 1
        kept.append(token)
    return kept


def _with_plain_directions(tokens: list[Token]) -> list[Token]:
    """In PostgreSQL, ORDER BY total USING > sorts as DESC does."""
    kept: list[Token] = []
    for token in tokens:
        direction = _DIRECTIONS.get(token.token_type)
        if direction and len(kept) > 1 and kept[-1].token_type == TokenType.USING and kept[-2].text != ".":
            kept[-1] = _in_place_of(kept[-1], token, direction, direction.name)
        else:
            kept.append(token)
    return kept


def _with_short_types(text: str, tokens: list[Token]) -> list[Token]:
    kept: list[Token] = []
    end = 0
    for token in tokens:
        if token.start < end:
            kept[-1] = _in_place_of(kept[-1], token, kept[-1].token_type, kept[-1].text)
        elif (match := _LONG_TYPE.match(text, token.start)) and len(match[0].split()) > 1:
            end = match.end()
            if match[4]:
                kept.append(_in_place_of(token, token, TokenType.BIT, "BIT"))
            elif match[3]:
                kept.append(_in_place_of(token, token, TokenType.VARCHAR, "VARCHAR"))
            else:
                kept.append(_in_place_of(token, token, TokenType.CHAR, "CHAR"))
        else:
            kept.append(token)
    return kept


def between_tokens(text: str, tokens: Sequence[Token]) -> Iterator[tuple[int, int]]:
    """The stretches that hold only spaces and comments."""
    at = 0
    for token in tokens:
        yield at, token.start
        at = token.end + 1
    yield at, len(text)


def unclear_spacing(text: str, tokens: Sequence[Token], dialect: str) -> str | None:
    """What sqlglot skips and a database may not, so that it could run what no rule has read."""
    if not _MAY_BE_UNCLEAR.search(text):
        return None
    keywords = grammar(dialect).tokenizer_class.KEYWORDS
    stretches = list(between_tokens(text, tokens))
    for token in tokens:
        is_phrase = " " in token.text and keywords.get(token.text) == token.token_type  # As in GROUP /* */ BY.
        if is_phrase or token.token_type == TokenType.HINT:
            stretches.append((token.start, token.end + 1))
    for start, end in stretches:
        clear = _CLEAR_SPACING.match(text, start, max(start, end))
        if clear and clear.end() < end:
            return _describe_spacing(text[clear.end()])
    return None


def _describe_spacing(first: str) -> str:
    if first == "{":
        return "it holds a template's comment, {# ... #}"
    if first in "-#/":
        return "a comment holds /* or ends at a bare carriage return, which databases read in different ways"
    return f"it holds the character U+{ord(first):04X}. Use a plain space"


def mistakes(text: str, tokens: list[Token], nodes: Sequence[exp.Expr], dialect: str) -> Iterator[str]:
    """Why the database would refuse a statement that sqlglot has parsed."""
    if dialect not in _STRICT:
        return
    kinds = [token.token_type for token in tokens]
    for kind, following in pairwise([*kinds, TokenType.R_PAREN]):
        if kind == TokenType.COMMA and following in _ENDS_A_LIST:
            yield "a comma has nothing after it"
        elif kind in _STARTS_A_LIST and following == TokenType.COMMA:
            yield "a comma has nothing before it"
    if any(isinstance(node, exp.Qualify) for node in nodes) and dialect != "oracle":
        yield "there is no QUALIFY. Put the window function in a subquery, and filter outside it"
    if dialect == "postgres":
        yield from _mistakes_in_postgres_tokens(text, tokens)
        yield from _clauses_out_of_order(tokens)
        for node in nodes:
            yield from _mistakes_in_postgres_node(node)


def _mistakes_in_postgres_tokens(text: str, tokens: list[Token]) -> Iterator[str]:
    for at, token in enumerate(tokens):
        spelling = text[token.start : token.end + 1]
        following = [each.token_type for each in tokens[at + 1 : at + 4]]
        if token.token_type == TokenType.LIMIT and following[:2] == [TokenType.NUMBER, TokenType.COMMA]:
            yield "LIMIT takes one number. Write LIMIT count OFFSET start"
        elif token.token_type == TokenType.LIMIT and following == [TokenType.COLON, TokenType.VAR, TokenType.COMMA]:
            yield "LIMIT takes one value. Write LIMIT count OFFSET start"
        elif spelling == "==":
            yield "there is no ==. Write ="
        elif token.token_type == TokenType.RLIKE and spelling.isalpha() and following[:1] == [TokenType.STRING]:
            yield f"there is no {spelling.upper()}. Write ~"
        elif spelling.upper().startswith('U&"'):
            yield 'a name with escapes, U&"...", cannot be checked. Write its letters'


def _clauses_out_of_order(tokens: list[Token]) -> Iterator[str]:
    latest: list[Token | None] = [None]  # The last clause within each open bracket.
    for before, token in pairwise([tokens[0], *tokens]):
        kind = token.token_type
        if kind == TokenType.L_PAREN:
            latest.append(None)
        elif kind == TokenType.R_PAREN and len(latest) > 1:
            latest.pop()
        elif before.token_type in (TokenType.DOT, TokenType.ALIAS):  # There, any word is a name.
            continue
        elif kind in (TokenType.UNION, TokenType.INTERSECT, TokenType.EXCEPT):
            earlier = latest[-1]
            if earlier and _CLAUSE_ORDER[earlier.token_type] > _CLAUSE_ORDER[TokenType.HAVING]:
                yield f"{earlier.text.upper()} stands before {token.text.upper()}. Put that SELECT in brackets"
            latest[-1] = None
        elif kind in _CLAUSE_ORDER:
            earlier = latest[-1]
            if earlier and _CLAUSE_ORDER[earlier.token_type] > _CLAUSE_ORDER[kind]:
                yield f"{earlier.text.upper()} stands before {token.text.upper()}"
            latest[-1] = token


def _mistakes_in_postgres_node(node: exp.Expr) -> Iterator[str]:
    if name := _NOT_IN_POSTGRES.get(type(node)):
        yield f"there is no {name}"
    elif isinstance(node, exp.Star) and any(node.args.values()):
        yield "a star takes no EXCEPT, REPLACE or RENAME"
    elif isinstance(node, exp.Group) and node.args.get("all") and not any(node.iter_expressions()):
        yield "there is no GROUP BY ALL"
    elif isinstance(node, exp.Join):
        has_condition = node.args.get("on") or node.args.get("using") or node.method
        if (node.side or node.kind == "INNER") and not has_condition:
            yield "a JOIN has no ON"
    elif isinstance(node, exp.In) and not any(value for key, value in node.args.items() if key != "this"):
        yield "IN has an empty list"


def has_stray_between(tokens: Sequence[Token], nodes: Sequence[exp.Expr]) -> bool:
    """sqlglot lets a BETWEEN go without its AND. SQLite takes the next one, which the tree has as a conjunction."""
    if not any(isinstance(node, exp.Between) for node in nodes):
        return False
    kinds = [token.token_type for token in tokens]
    conjunctions = sum(isinstance(node, exp.And) for node in nodes)
    return conjunctions + kinds.count(TokenType.BETWEEN) > kinds.count(TokenType.AND)


def sqlite_mistake(sql: str) -> str | None:
    """SQLite's own parser has the last word, on an empty database that refuses everything."""
    try:
        _empty_database().execute(f"EXPLAIN {sql}").close()
    except sqlite3.Error as error:
        if any(phrase in str(error) for phrase in _SQLITE_SYNTAX_ERRORS):
            return str(error)[:200]
    return None


class _EmptyDatabase(sqlite3.Connection):
    def __del__(self) -> None:
        self.close()


def _empty_database() -> sqlite3.Connection:
    """One for each thread, since opening it takes longer than the parse."""
    if not hasattr(_per_thread, "database"):
        database = _EmptyDatabase(":memory:", cached_statements=0, check_same_thread=False)
        database.set_authorizer(lambda *_: sqlite3.SQLITE_DENY)
        _per_thread.database = database
    connection: sqlite3.Connection = _per_thread.database
    return connection
