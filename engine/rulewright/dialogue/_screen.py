"""What the user sees of a turn while it runs."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from rulewright._core.callables import awaited
from rulewright._core.logs import get_logger

logger = get_logger("rulewright.dialogue")


@dataclass(frozen=True, slots=True)
class Update:
    """A change to what the user sees.

    Attributes:
        type: `text` adds to the message that is being written, `clear` takes that message away, and `sent` makes it
            final, so that the next `text` begins another.
        text: For `text`, the new piece. For `sent`, the whole message.

    Example:
        from rulewright.dialogue import Update

        update = Update(type="text", text="It ships ")
    """

    type: Literal["text", "clear", "sent"]
    text: str = ""


OnUpdate = Callable[[Update], object]


class Screen:
    """Updates in their order, for a listener that may be slower than the skill. It shows one draft at a time."""

    def __init__(self) -> None:
        self._updates: asyncio.Queue[Update | None] = asyncio.Queue()
        self._writer: object = None
        self._shown: list[str] = []

    def begin(self, writer: object) -> None:
        """Give the screen to a new draft. One that it replaces can write no more."""
        self._clear()
        self._writer = writer

    def write(self, writer: object, text: str) -> None:
        if writer is self._writer:
            self._append(text)

    def discard(self, writer: object) -> None:
        if writer is self._writer:
            self.begin(None)

    def send(self, message: str) -> None:
        """Show a finished message, of which a draft may have shown the beginning."""
        if not message.startswith("".join(self._shown)):
            self._clear()
        self._append(message[sum(map(len, self._shown)) :])
        self._updates.put_nowait(Update("sent", message))
        self._writer = None
        self._shown = []

    def close(self) -> None:
        self.begin(None)
        self._updates.put_nowait(None)

    async def deliver(self, listener: OnUpdate) -> None:
        """Pass the updates on until the screen is closed. A reader who has left must not stop a skill halfway."""
        try:
            while update := await self._updates.get():
                await awaited(listener(update))
        except Exception:
            logger.exception("on_update failed, so it is told no more of this turn.")

    def _append(self, text: str) -> None:
        if text:
            self._shown.append(text)
            self._updates.put_nowait(Update("text", text))

    def _clear(self) -> None:
        if self._shown:
            self._shown = []
            self._updates.put_nowait(Update("clear"))
