"""Reading one word: its quotes, escapes, parameters and substitutions."""

import re
from collections.abc import Callable

from rulewright._core.regexes import lazy_regex
from rulewright.checks._shell.syntax import (
    Arithmetic,
    Array,
    Characters,
    Node,
    Parameter,
    Part,
    Substitution,
    UnreadableScript,
    Word,
)

ParseScript = Callable[[str, int, bool], tuple[Node, int]]
"""Takes a text, where to start, and whether a `)` ends the script. Returns the tree and where it ended."""

_BARE = lazy_regex(r"""[^ \t\r\n|&;()<>'"\\$`]+""")
_QUOTED = lazy_regex(r'[^"\\$`]+')
_IN_BRACES = lazy_regex(r"""[^}'"\\$`]+""")
_NAME = lazy_regex(r"[A-Za-z_]\w*|[\d@*#?$!-]", re.ASCII)
_BRACED = lazy_regex(r"([#!]?)(\w+|[@*#?$!-])(\[[@*]\])?(:?[-=+?]|##?|%%?|//?|)")
_ESCAPED_STRING = lazy_regex(r"'((?:[^'\\]|\\.)*+)'", re.DOTALL)
_BACKQUOTED = lazy_regex(r"`((?:[^`\\]|\\.)*+)`", re.DOTALL)
_BETWEEN_ITEMS = lazy_regex(r"(?:\s|\\\n|#[^\n]*)*+")
_DEEPEST_ARITHMETIC = 20


class WordReader:
    """A position in a text, which moves on as words are read."""

    def __init__(self, text: str, position: int, parse_script: ParseScript) -> None:
        self.text = text
        self.position = position
        self._parse_script = parse_script

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        match = pattern.match(self.text, self.position)
        if match:
            self.position = match.end()
        return match

    def skip(self, expected: str) -> bool:
        found = self.text.startswith(expected, self.position)
        if found:
            self.position += len(expected)
        return found

    def peek(self) -> str:
        return self.text[self.position : self.position + 1]

    def word(self, plain: re.Pattern[str] = _BARE) -> Word:
        """The word that starts here, which is empty if none does."""
        parts: list[Part] = []
        while True:
            if match := self.take(plain):
                parts.append(Characters(match[0], False))
            character = self.peek()
            if character in " \n":
                return tuple(parts)
            if character == "'":
                parts.append(Characters(self._until("'", self.position + 1), True))
            elif self.skip('"') or self.skip('$"'):
                parts.extend(self._double_quoted())
            elif character == "\\":
                parts.extend(self._escape(None))
            elif character in "$`":
                parts.append(self._expansion(quoted=False))
            elif self.skip("<(") or self.skip(">("):
                parts.append(Substitution(self._nested_script(), True, character))
            elif character == "(" and _ends_with(parts, ("=",)):
                parts.append(self._array())
            elif character == "(" and _ends_with(parts, ("!", "@", "*", "+", "?")):
                parts[-1:] = self._extended_glob(parts[-1])
            else:
                return tuple(parts)

    def expanding(self, text: str) -> Word:
        """`text` as the body of a heredoc, in which only `$`, backquotes and backslashes are special."""
        reader = WordReader(text, 0, self._parse_script)
        parts = reader._quoted_parts("$`\\")
        while reader.skip('"'):
            parts.append(Characters('"', True))
            parts.extend(reader._quoted_parts("$`\\"))
        return tuple(parts)

    def arithmetic(self) -> Arithmetic | None:
        """The `((...))` that starts here, unless it turns out to be a subshell in a subshell."""
        if not self.text.startswith("((", self.position):
            return None
        end = self._closing_parenthesis(self.position + 1)
        if not self.text.startswith("))", end):
            return None
        expression = self.expanding(self.text[self.position + 2 : end])
        self.position = end + 2
        return Arithmetic(expression)

    def _until(self, closer: str, start: int) -> str:
        end = self.text.find(closer, start)
        if end < 0:
            raise UnreadableScript(f"A {closer} is never closed.")
        self.position = end + 1
        return self.text[start:end]

    def _closing_parenthesis(self, start: int) -> int:
        depth = 0
        for index in range(start, len(self.text)):
            if self.text[index] == "(":
                depth += 1
                if depth > _DEEPEST_ARITHMETIC:
                    raise UnreadableScript("The command is nested too deeply to follow.", "Split it up.")
            elif self.text[index] == ")":
                depth -= 1
                if depth == 0:
                    return index
        raise UnreadableScript("A ( is never closed.")

    def _double_quoted(self) -> list[Part]:
        parts = self._quoted_parts('$`\\"')
        if not self.skip('"'):
            raise UnreadableScript('A " is never closed.')
        return parts or [Characters("", True)]

    def _quoted_parts(self, escapable: str) -> list[Part]:
        parts: list[Part] = []
        while True:
            if match := self.take(_QUOTED):
                parts.append(Characters(match[0], True))
            character = self.peek()
            if character in ("", '"'):
                return parts
            if character == "\\":
                parts.extend(self._escape(escapable))
            else:
                parts.append(self._expansion(quoted=True))

    def _escape(self, escapable: str | None) -> list[Part]:
        escaped = self.text[self.position + 1 : self.position + 2]
        self.position += 1 + len(escaped)
        if escaped == "\n":
            return []
        if escapable is None or escaped in escapable:
            return [Characters(escaped, True)]
        return [Characters("\\" + escaped, True)]

    def _expansion(self, *, quoted: bool) -> Part:
        if self.peek() == "`":
            match = self.take(_BACKQUOTED)
            if not match:
                raise UnreadableScript("A ` is never closed.")
            script = re.sub(r"\\([$`\\])", r"\1", match[1])
            return Substitution(self._parse_script(script, 0, False)[0], quoted)
        self.position += 1
        if arithmetic := self.arithmetic():
            return arithmetic
        if self.skip("("):
            return Substitution(self._nested_script(), quoted)
        if self.skip("{"):
            return self._braced(quoted)
        if match := self.take(_NAME):
            return Parameter(match[0], quoted)
        if not quoted and (match := self.take(_ESCAPED_STRING)):
            return Characters(unescape(match[1]), True)
        return Characters("$", True)

    def _nested_script(self) -> Node:
        body, self.position = self._parse_script(self.text, self.position, True)
        return body

    def _braced(self, quoted: bool) -> Parameter:
        head = self.take(_BRACED)
        operand = self.word(_IN_BRACES)
        if not head or not self.skip("}"):
            raise UnreadableScript("A ${ is not a parameter, or is never closed.")
        prefix, name, _, operator = head.groups()
        if prefix == "#":
            operator = "length"
        elif prefix or (operand and not operator):
            operator = "other"
        return Parameter(name, quoted, operator, operand)

    def _array(self) -> Array:
        self.position += 1
        items = []
        while self.take(_BETWEEN_ITEMS) and not self.skip(")"):
            item = self.word()
            if not item:
                raise UnreadableScript("An array is never closed.")
            items.append(item)
        return Array(tuple(items))

    def _extended_glob(self, before: Part) -> list[Part]:
        """`!(a|b)` and its like are read as `*`, which matches all that they do."""
        assert isinstance(before, Characters)
        end = self._closing_parenthesis(self.position)
        patterns = self.expanding(self.text[self.position + 1 : end])
        self.position = end + 1
        expansions = [part for part in patterns if not isinstance(part, Characters)]
        return [Characters(before.text[:-1] + "*", False), *expansions]


def unescape(text: str) -> str:
    """The text with C's backslash escapes replaced, as `$'...'` and `printf` do."""
    return re.sub(r"\\(?:[ntr\\'\"]|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|[0-7]{1,3})", _unescaped, text)


def _unescaped(escape: re.Match[str]) -> str:
    character = escape[0].encode().decode("unicode_escape")
    if character < "\t":
        return "\n"  # A NUL separates names as a line end does, and the lowest codes are our own marks.
    return character


def _ends_with(parts: list[Part], endings: tuple[str, ...]) -> bool:
    if not parts:
        return False
    last = parts[-1]
    return isinstance(last, Characters) and not last.quoted and last.text.endswith(endings)
