"""The tree of a shell script."""

from typing import Literal, NamedTuple, TypeAlias


class UnreadableScript(Exception):
    """The text does not parse, or does not say what it would run."""

    def __init__(
        self, message: str, hint: str = "Write it as a complete Bash command, with nothing around it."
    ) -> None:
        super().__init__(message)
        self.hint = hint


class Characters(NamedTuple):
    text: str
    quoted: bool


class Parameter(NamedTuple):
    """`$name`, or `${name<operator>operand}`."""

    name: str
    quoted: bool
    operator: str = ""
    operand: "Word" = ()


class Substitution(NamedTuple):
    """`$(body)` or backquotes, which give text; `<(body)` and `>(body)` give a file to read or to write."""

    body: "Node"
    quoted: bool
    opener: str = "$"


class Arithmetic(NamedTuple):
    expression: "Word"


class Array(NamedTuple):
    items: "tuple[Word, ...]"


Part: TypeAlias = Characters | Parameter | Substitution | Arithmetic | Array
Word: TypeAlias = tuple[Part, ...]


class Redirect:
    """A heredoc's text follows its line, so its `target` is filled in later."""

    __slots__ = ("descriptor", "operator", "target")

    def __init__(self, descriptor: str, operator: str, target: Word) -> None:
        self.descriptor = descriptor
        self.operator = operator
        self.target = target


class Command(NamedTuple):
    words: list[Word]
    redirects: list[Redirect]


class Series(NamedTuple):
    """Steps in order. `joiner` says whether a step still runs after the one before it has failed."""

    steps: "list[Node]"
    joiner: Literal[";", "&&", "||"] = ";"


class Choice(NamedTuple):
    arms: "list[Node]"


class Pipeline(NamedTuple):
    stages: "list[Node]"


class Subshell(NamedTuple):
    body: "Node"


class Redirected(NamedTuple):
    body: "Node"
    redirects: list[Redirect]


class ForLoop(NamedTuple):
    variable: str
    items: list[Word]
    body: "Node"


class WhileLoop(NamedTuple):
    body: "Node"


class Function(NamedTuple):
    name: str
    body: "Node"


Node: TypeAlias = Command | Series | Choice | Pipeline | Subshell | Redirected | ForLoop | WhileLoop | Function

NOTHING = Series([])


def bare_text(word: Word) -> str:
    """The word, if it has no quotes and no expansions. Otherwise an empty string."""
    if len(word) == 1 and isinstance(word[0], Characters) and not word[0].quoted:
        return word[0].text
    return ""
