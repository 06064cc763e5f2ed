"""What the log-reader hook provides."""

from collections.abc import Hashable, Iterable
from typing import Any

from rulewright._core.trace import Trace


class LogReader:
    """Turns the JSON records of one format into traces. An instance serves one pass over one file.

    Raise `ValueError` for a bad record, and it is reported with its file and line.

    Example:
        from rulewright import Trace
        from rulewright.traces import LogReader

        class QuestionsAndAnswers(LogReader):
            def recognises(self, record):
                return "q" in record and "a" in record

            def build(self, pieces):
                return Trace(input=pieces[0]["q"], output=pieces[0]["a"])
    """

    def recognises(self, record: dict[str, Any]) -> bool:
        """Whether the record has this format's shape.

        Args:
            record: One JSON object of the log.
        """
        raise NotImplementedError

    def is_harmless(self, record: dict[str, Any]) -> bool:
        """Whether a record of this format is known to hold no reply and no call, and so can be left out.

        Args:
            record: One JSON object of the log.
        """
        return False

    def split(self, record: dict[str, Any]) -> Iterable[tuple[Hashable | None, Any]]:
        """The record as `(key, piece)` pairs. Pieces with the same key make one trace; a key of None stands alone.

        Args:
            record: One JSON object of the log.
        """
        return ((None, record),)

    def build(self, pieces: list[Any]) -> Trace:
        """One trace from its pieces, which are in the order of the file.

        Args:
            pieces: What `split` gave under one key.
        """
        raise NotImplementedError
