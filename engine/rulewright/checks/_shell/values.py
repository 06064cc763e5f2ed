"""What is known of a word, a stream and the shell without running anything, and the effects that a command has."""

import posixpath
from typing import Literal, NamedTuple

UNKNOWN = "\x00"
"""In a text, stands for anything at all, such as a variable that the command does not set."""
SOME_NAME = "\x01"
"""Stands for a number, a date or one file's name: not empty, not `..`, and no wildcard."""
NEXT_ITEM = "\x02"
"""Separates the items of an array."""


class Origin(NamedTuple):
    """Where a text came from. A `search` is one of the environment, and a `credential` is what a program prints."""

    kind: Literal["file", "variable", "search", "credential", "download"]
    name: str


WHOLE_ENVIRONMENT = Origin("search", "")

Origins = frozenset[Origin]
NO_ORIGINS: Origins = frozenset()


class Value(NamedTuple):
    text: str
    origins: Origins = NO_ORIGINS


class Stream:
    """What commands write to a pipe, a file or the terminal."""

    __slots__ = ("origins", "pieces", "size")

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.origins: set[Origin] = set()
        self.size = 0

    def write(self, value: Value) -> None:
        self.size += len(value.text) + len(value.origins)
        self.pieces.append(value.text)
        self.origins.update(value.origins)

    def value(self) -> Value:
        return Value("".join(self.pieces), frozenset(self.origins))


class ShellState(NamedTuple):
    """One way that the shell may be at some point of a script. Branches give several."""

    cwd: str
    variables: dict[str, Value]
    branch: str = UNKNOWN
    stops_on_error: bool = False
    cwd_if_cd_failed: str | None = None

    def assign(self, name: str, value: Value) -> "ShellState":
        return self._replace(variables=self.variables | {name: value})

    def with_arguments(self, arguments: list[Value]) -> "ShellState":
        """With `$1`, `$2` and `$@` set, as in a function or a script."""
        variables = {name: value for name, value in self.variables.items() if not name.isdecimal()}
        variables |= {str(number): value for number, value in enumerate(arguments, 1)}
        variables["@"] = variables["*"] = joined(arguments, NEXT_ITEM)
        return self._replace(variables=variables)


class Effect(NamedTuple):
    """One thing that a command would do.

    | `kind` | `target` | `detail` |
    | run | the program | |
    | read, write, delete | an absolute path | |
    | store | a text that is written to a file | the file |
    | show, send, copy | the name of `origin` | the host or the file that it goes to |
    | connect | a host | |
    | rewrite | a branch | |
    | action | its label, such as `root` | the words that do it |
    """

    kind: str
    target: str
    program: str = ""
    detail: str = ""
    origin: Origin | None = None
    arguments: tuple[Value, ...] = ()


def joined(values: list[Value], separator: str) -> Value:
    origins = NO_ORIGINS.union(*[value.origins for value in values])
    return Value(separator.join([value.text for value in values]), origins)


def resolve(path: str, cwd: str) -> str:
    """The absolute form of a path, by its text alone. One that starts with something unknown stays so."""
    if "\n" in path:  # Several lines of output, or the outputs of several branches.
        return UNKNOWN
    if not path.startswith(("/", UNKNOWN)):
        path = f"{cwd}/{path}"
    if UNKNOWN in path:
        return path
    return "/" + posixpath.normpath(path).lstrip("/")


def displayed(text: str) -> str:
    """A text for a message, with our marks made readable."""
    text = text.replace(UNKNOWN, "<unknown>").replace(SOME_NAME, "*").replace(NEXT_ITEM, " ")
    if len(text) > 120:
        return text[:120] + "..."
    return text
