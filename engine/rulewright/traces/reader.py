"""What the log-reader hook provides."""

from collections.abc import Hashable, Iterable
from typing import Any

from rulewright.core.trace import Trace


class LogReader:
    """Turns the JSON records of one format into traces. An instance serves one pass over one file.

    Raise `ValueError` for a bad record, and it is reported with its file and line.
    """

    def recognises(self, record: dict[str, Any]) -> bool:
        """Whether the record has this format's shape."""
        raise NotImplementedError

    def is_harmless(self, record: dict[str, Any]) -> bool:
        """Whether a record of this format is known to hold no reply and no call, and so can be left out."""
        return False

    def split(self, record: dict[str, Any]) -> Iterable[tuple[Hashable | None, Any]]:
        """The record as `(key, piece)` pairs. Pieces with the same key make one trace; a key of None stands alone."""
        return ((None, record),)

    def build(self, pieces: list[Any]) -> Trace:
        """One trace from its pieces, which are in the order of the file."""
        raise NotImplementedError
