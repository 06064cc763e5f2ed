"""What a check tells the stream guard, so that its one `run` can decide before the text has ended."""

from collections.abc import Callable
from typing import Literal

from rulewright._core.dataclass import dataclass
from rulewright._core.errors import RulewrightError


class Window:
    """The check is run on a window that slides over the stream. Each of its findings must have a span."""

    def scan(self, text: str, start: int) -> tuple[int, bool]:
        """The offset before which no later text can change a finding's start or end, or add or clear one.

        `start` is the last such offset. The second value may be False if surely no finding starts between the two.
        """
        raise NotImplementedError

    def tail(self, text: str, start: int) -> str:
        """A shorter text that ends in `text[start:]` and will always have the same findings from there on."""
        raise NotImplementedError


@dataclass(frozen=True)
class Reach(Window):
    """Each finding has a span, and depends only on the text within `characters` of its start, on either side.

    Attributes:
        characters: How far a finding can depend on the text around its start.

    Example:
        from rulewright import Reach

        def watch(self):  # A method of a Check whose findings are eight characters long.
            return Reach(9)
    """

    characters: int

    def __post_init__(self) -> None:
        if type(self.characters) is not int or self.characters < 1:
            raise RulewrightError(f"A reach is a positive whole number, not {self.characters!r}.", code="check.watch")

    def scan(self, text: str, start: int) -> tuple[int, bool]:
        return len(text) - self.characters, True

    def tail(self, text: str, start: int) -> str:
        return text[max(start - self.characters, 0) :]


@dataclass(frozen=True)
class Ceiling:
    """The check fails once `count` passes `maximum`. A further character adds one to the count, or nothing."""

    maximum: int
    count: Callable[[str], int]


Watch = Window | Ceiling | Literal["end", "hold"]
