"""Reading logs as traces."""

from collections.abc import Callable, Iterable, Iterator

from rulewright.core.errors import RulewrightError
from rulewright.core.trace import Trace
from rulewright.traces.shares import Logs, Share, whole_shares

OnError = Callable[[RulewrightError], object]


def load_traces(path: Logs, *, format: str | None = None, on_error: OnError | None = None) -> Iterator[Trace]:
    """The traces in a file, a folder, a list of those, or a list of records in memory.

    Each record's format is recognised by its shape, unless `format` names it. A bad record raises a `RulewrightError`
    with its file and line. With `on_error`, that function gets the error instead, and the other records still load.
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
