"""Reading logs as traces."""

from collections.abc import Callable, Iterable, Iterator

from rulewright._core.errors import RulewrightError
from rulewright._core.trace import Trace
from rulewright.traces._shares import Logs, Share, whole_shares

OnError = Callable[[RulewrightError], object]


def load_traces(path: Logs, *, format: str | None = None, on_error: OnError | None = None) -> Iterator[Trace]:
    """Read the traces in logs, one at a time.

    Args:
        path: A file, a folder, a list of those, or a list of records in memory.
        format: The log reader to use. By default, each record's shape decides.
        on_error: Gets the error of each bad record, so that the others still load. Without it, a bad record raises a
            `RulewrightError` with its file and line.

    Example:
        from rulewright import load_traces

        assert [each.output for each in load_traces("chats.jsonl")] == ["It ships today."]
    """
    return _traces(whole_shares(path, format), on_error)


def _traces(shares: Iterable[Share], on_error: OnError | None) -> Iterator[Trace]:
    for share in shares:
        for outcome in share.load():
            if isinstance(outcome, Trace):
                yield outcome
            elif on_error is None:
                raise outcome
            else:
                on_error(outcome)
