"""The packs that are served, each with the server's context and its open sessions."""

import contextlib
import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from cachetools import LRUCache

from rulewright._core import strictjson
from rulewright._core.context import Context, as_context
from rulewright._core.errors import RulewrightError, suggest
from rulewright._core.limits import limit
from rulewright._core.masking import excerpt
from rulewright._core.trace import Trace
from rulewright._runtime.checker import Checker
from rulewright._runtime.review import as_trace
from rulewright._runtime.sessions.session import Mode, PolicySession
from rulewright._runtime.sessions.store import SessionStore

_MOST_SESSIONS = 1000
_SLOW_SECONDS = 0.1
_SHARE_OF_STALLS = 0.05
"""The most of its time that the event loop may spend on one pack's slow decisions."""


class Policy:
    """One served pack."""

    def __init__(self, checker: Checker, mode: Mode, store: SessionStore, approval_seconds: float) -> None:
        self.checker = checker
        self.name = checker.rubric.name
        self.mode = mode
        self.store = store
        self.approval_seconds = approval_seconds
        self._fixed = dict(checker.context)
        if "cwd" in self._fixed:  # It is also the project's boundary, until someone gives another.
            self._fixed.setdefault("project", self._fixed["cwd"])
        self._sessions = _session_cache()
        self._lock = threading.Lock()
        waits_for_others = checker.judge or checker.sandbox or checker.rubric.references or checker.rubric.host
        self._slow_until = math.inf if waits_for_others else 0.0

    @property
    def is_quick(self) -> bool:
        """Whether its rules can be expected to decide a small request without holding up the others."""
        return time.monotonic() > self._slow_until

    def took(self, seconds: float) -> None:
        """Only running them shows that rules are slow, as those with a local model or heavy expressions are."""
        if seconds > _SLOW_SECONDS:
            self._slow_until = time.monotonic() + seconds / _SHARE_OF_STALLS

    def context(self, given: Context) -> Mapping[str, Any]:
        """A request's context, which may add facts and cannot change the server's."""
        context = as_context(given)
        for key in context.keys() & self._fixed.keys():
            if strictjson.identity(context[key]) != strictjson.identity(self._fixed[key]):
                message = f'The server sets "{key}" in the context, and a request cannot change it.'
                raise RulewrightError(message, code="context.reserved", hint="Leave it out.")
        return context

    def trace(self, history: Any) -> Trace | None:
        if history is None:
            return None
        try:
            trace = as_trace(history)
        except RulewrightError as error:  # The readers of logs have many codes.
            raise RulewrightError(str(error), code="history.unreadable") from None
        self.context(trace.context)
        return trace

    @contextlib.contextmanager
    def session(self, id: str) -> Iterator[PolicySession]:
        with self._lock:
            session = self._sessions.get(id)
            if session is None:
                session = self.checker.session(id, self.mode, store=self.store, approval_seconds=self.approval_seconds)
                self._sessions[id] = session
        try:
            yield session
        finally:
            with self._lock:  # It has grown, so it is weighed again.
                self._sessions.pop(id, None)
                self._sessions[id] = session


def _session_cache() -> LRUCache[str, PolicySession]:
    """The store has every session whole. This only saves reading one again, so any of them can be dropped."""
    heaviest = limit("session_bytes")  # Two always fit, or a long session would be read again for each request.
    room = 2 * heaviest
    lightest = room // _MOST_SESSIONS
    return LRUCache(room, lambda session: min(max(session.size, lightest), heaviest))


class Policies:
    """The served packs by name. A request finds one among them, and never on the disk.

    Args:
        load: Reads the packs and the context afresh.
        mode: `shadow` decides and logs, but allows everything.
        store: Where sessions and approvals are kept.
        approval_seconds: How long a held call can be approved and then made.
    """

    def __init__(
        self, load: Callable[[], Sequence[Checker]], *, mode: Mode, store: SessionStore, approval_seconds: float
    ) -> None:
        self.store = store
        self._load = load
        self._mode = mode
        self._approval_seconds = approval_seconds
        self._reloading = threading.Lock()
        self._served: dict[str, Policy] = {}
        self.reload()

    def __iter__(self) -> Iterator[Policy]:
        return iter(self._served.values())

    def reload(self) -> None:
        """Replace every pack, or none. A request that has begun ends under the pack that it found."""
        with self._reloading:
            served: dict[str, Policy] = {}
            for checker in self._load():
                policy = Policy(checker, self._mode, self.store, self._approval_seconds)
                if policy.name in served:
                    message = f"Two of the packs are named {policy.name}, so a request could not choose."
                    raise RulewrightError(message, code="server.packs")
                served[policy.name] = policy
            self._served = served

    def find(self, name: str | None) -> Policy:
        served = self._served
        if name is None:
            if len(served) > 1:
                hint = f"Choose from: {', '.join(served)}."
                raise RulewrightError("Several packs are served, so name one.", code="pack.required", hint=hint)
            return next(iter(served.values()))
        if name not in served:
            shown = excerpt(name, 100)
            raise RulewrightError(f'No pack "{shown}" is served.', code="pack.unknown", hint=suggest(shown, served))
        return served[name]
