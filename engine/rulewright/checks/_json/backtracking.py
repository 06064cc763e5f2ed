"""A schema's patterns that the linear engine lacks: those with look-around or back-references.

Zod and Pydantic write them for email addresses, host names, durations and decimals. They run on a backtracking engine,
and share one allowance of time for each value that is checked.
"""

import functools
import re
import time
from collections.abc import Callable
from typing import Any

import jsonschema_rs
import regex

from rulewright._core.limits import limit

_SPACE = r"\t-\r\p{Zs}\u2028\u2029\ufeff"
_WORD = "[A-Za-z0-9_]"
# What ECMA-262, the dialect of JSON Schema, means by these. Sets nest, so each also serves in brackets.
_MEANINGS = {
    r"\d": "[0-9]",
    r"\D": "[^0-9]",
    r"\w": _WORD,
    r"\W": "[^A-Za-z0-9_]",
    r"\s": f"[{_SPACE}]",
    r"\S": f"[^{_SPACE}]",
}
_OUTSIDE_BRACKETS = {
    "$": r"\Z",
    ".": r"[^\n\r\u2028\u2029]",
    r"\b": r"(?a:\b)",
    r"\B": r"(?a:\B)",
    "[]": "(?!)",
    "[^]": "(?s:.)",
    "{": r"\{",
}
_ESCAPE = r"\\(?:[pPu]\{[^}]*\}|k<\w+>|c[a-zA-Z]|.)"
_TOKEN = re.compile(rf"\[(?:{_ESCAPE}|[^\]\\])*+\]|\{{(?P<least>\d{{1,9}})(?:,\d*)?\}}|{_ESCAPE}|.", re.S)
_IN_BRACKETS = re.compile(rf"{_ESCAPE}|[\[&|~]|(?<=-)-", re.S)
_LARGEST = 100_000
"""The engine spells out the required rounds of each repeat, and nested ones multiply."""
_SECONDS_FOR_A_CHARACTER = 1e-6
_SECONDS_FOR_A_STRING = 1e-4


class Allowance:
    """The time that is left. Each string adds what honest work on it takes, so size alone never uses it up."""

    def __init__(self) -> None:
        self._seconds = float(limit("pattern_seconds"))
        self.ran_out = False

    def matches(self, pattern: str, text: str) -> bool:
        if self.ran_out:
            return False
        self._seconds += _SECONDS_FOR_A_STRING + _SECONDS_FOR_A_CHARACTER * len(text)
        search = searcher(pattern)
        began = time.thread_time()
        try:
            found = search(text, max(self._seconds, 0))
        except (TimeoutError, MemoryError):
            self.ran_out = True
            return False
        self._seconds -= time.thread_time() - began
        return found


@functools.lru_cache(maxsize=1024)
def linear_validator(pattern: str) -> jsonschema_rs.Validator | None:
    try:
        return jsonschema_rs.validator_for({"pattern": pattern}, pattern_options=jsonschema_rs.RegexOptions())
    except ValueError:
        return None


@functools.lru_cache(maxsize=1024)
def searcher(pattern: str) -> Callable[[str, float], bool]:
    """A function of a text and a timeout. It raises ValueError for a pattern that is not valid."""
    if linear := linear_validator(pattern):
        return lambda text, seconds: linear.is_valid(text)
    try:
        compiled: Any = regex.compile(_translated(pattern), regex.VERSION1)
    except (regex.error, RecursionError) as error:
        raise ValueError(str(error)) from None
    return lambda text, seconds: compiled.search(text, timeout=seconds) is not None


def _translated(pattern: str) -> str:
    parts = []
    sizes = [0]
    last = 0
    for token in _TOKEN.finditer(pattern):
        text = token[0]
        if token["least"]:
            sizes[-1] += last * int(token["least"])
        elif text == "(":
            sizes.append(0)
        else:
            last = sizes.pop() if text == ")" and len(sizes) > 1 else 1
            sizes[-1] += last
        if sizes[-1] > _LARGEST:
            raise ValueError("its repeats make it too large")
        if text in _OUTSIDE_BRACKETS:
            text = _OUTSIDE_BRACKETS[text]
        elif text.startswith("["):
            text = "[" + _IN_BRACKETS.sub(lambda part: _escape(part[0]), text[1:])
        elif text.startswith("\\"):
            text = _escape(text)
        parts.append(text)
    return "".join(parts)


def _escape(text: str) -> str:
    if len(text) == 1:  # In brackets, the engine would take it for an operator on sets.
        return f"\\{text}"
    if text.startswith(r"\u{"):
        return f"\\U{text[3:-1]:0>8}"
    if text.startswith(r"\k<"):
        return rf"\g{text[2:]}"
    if text[1] == "c" and len(text) == 3:
        return f"\\x{ord(text[2]) % 32:02x}"
    return _MEANINGS.get(text, text)
