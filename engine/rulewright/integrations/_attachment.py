"""`Attachment`: rules and their options on one agent, which serves many conversations."""

import contextlib
import threading
import uuid
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, TypedDict, Unpack
from weakref import WeakValueDictionary

from rulewright._core.context import Context
from rulewright._core.errors import RulewrightError, suggest
from rulewright._core.fingerprint import fingerprint
from rulewright._core.history import tool_matcher
from rulewright._core.logs import get_logger
from rulewright._core.rule import Rubric
from rulewright._core.values import as_tuple
from rulewright._runtime.build import Rules
from rulewright._runtime.checker import Checker
from rulewright._runtime.sessions.session import Location, Mode, Observer
from rulewright._runtime.sessions.store import as_store
from rulewright.integrations._guarded_session import GuardedSession, SharedSession

_MOST_SESSIONS = 1000

_logger = get_logger("rulewright.decisions")
_running: ContextVar["tuple[tuple[Attachment, GuardedSession], ...]"] = ContextVar("guarded_calls", default=())


class Options(TypedDict, total=False):
    session: str | Callable[[Any], str] | None
    context: Context | Callable[[Any], Context]
    mode: Mode
    store: Location
    approvals: Location
    approval_seconds: float
    observers: Observer | Sequence[Observer]


class FrameworkOptions(Options, total=False):
    pause: bool
    unguarded: str | Sequence[str]


class Attachment:
    def __init__(self, rules: Rules | Checker, **options: Unpack[FrameworkOptions]) -> None:
        known = FrameworkOptions.__optional_keys__
        if unknown := sorted(options.keys() - known):
            message = f'There is no option "{unknown[0]}".'
            raise RulewrightError(message, code="integration.option", hint=suggest(unknown[0], known))
        self.checker = rules if isinstance(rules, Checker) else Checker(rules)
        self.is_shadow = options.get("mode") == "shadow"
        self.has_store = options.get("store") is not None
        self.pauses = options.pop("pause", True)
        self._unguarded = set(as_tuple(options.pop("unguarded", ())))
        self._name = options.pop("session", None)
        self._context = options.pop("context", None)
        self._policy = (_identity(rules, self.checker.rubric), self.is_shadow)
        self._options: dict[str, Any] = dict(options)
        for place in ("store", "approvals"):
            if self._options.get(place) is not None:
                self._options[place] = as_store(self._options[place])
        self.checker.session("set-up", **self._options)  # A bad option is reported now, and not at the first call.
        self._lock = threading.Lock()
        self._recent: OrderedDict[str, SharedSession] = OrderedDict()
        self._in_use: WeakValueDictionary[str, SharedSession] = WeakValueDictionary()

    @property
    def is_named(self) -> bool:
        return self._name is not None

    def session(self, runtime: Any, default: str | None, *, is_private: bool = False) -> GuardedSession:
        """The session of the conversation that `runtime` belongs to.

        Args:
            runtime: The framework's own context, for the functions among the options.
            default: The framework's name for the conversation, if it has one.
            is_private: The default may not be unique, so the history is not shared with others who give it.
        """
        context = self.context_of(runtime)
        enclosing = _running.get()
        for attachment, session in reversed(enclosing):
            if attachment._policy == self._policy:
                return replace(session, context=context or session.context)
        if self._name is None:
            name = default or f"run-{uuid.uuid4().hex}"
        else:
            name = self._name(runtime) if callable(self._name) else self._name
        if self.has_store and any(each.has_store and around.shared.session.id == name for each, around in enclosing):
            # What a parent agent asks of this one must not enter the parent's history as the user's words.
            name = f"{name}/{self.checker.rubric.name}"
        if self._name is None and (is_private or default is None):
            return GuardedSession(self._begin(name), context)
        with self._lock:
            shared = self._in_use.get(name) or self._begin(name)
            self._in_use[name] = shared
            self._recent[name] = shared
            self._recent.move_to_end(name)
            if len(self._recent) > _MOST_SESSIONS:
                self._recent.popitem(last=False)
        return GuardedSession(shared, context)

    def context_of(self, runtime: Any) -> Context:
        return self._context(runtime) if callable(self._context) else self._context

    def may_pause(self, tool: str) -> bool:
        """Whether a rule could hold a call of this tool, and the run would then wait."""
        if self.is_shadow or not self.pauses:
            return False
        asking = [rule.watched_tools for rule in self.checker.rubric.rules if rule.on_fail == "approval"]
        return any(tool_matcher(tools)(tool) for tools in asking if tools is not None)

    def require_name_for_store(self) -> None:
        """For a conversation that the framework does not name."""
        if self.has_store and not self.is_named:
            message = "A store keeps each conversation under its name, and this one has none."
            raise RulewrightError(message, code="integration.session", hint="Pass session=, a text or a function.")

    @contextlib.contextmanager
    def running(self, session: GuardedSession, call_id: str) -> Iterator[None]:
        """While a tool runs. An agent that it starts under the same rules spends from the same totals."""
        inside = replace(session, within=f"{session.within}{call_id}/")
        token = _running.set((*_running.get(), (self, inside)))
        try:
            yield
        finally:
            _running.reset(token)

    def refuse_unless_named(self, name: str) -> None:
        """For a tool that runs where no rule can stop it."""
        if name in self._unguarded:
            return
        message = f'The calls of "{name}" cannot be intercepted, so no rule can stop them.'
        if not self.is_shadow:
            hint = f'Remove it, or pass unguarded=["{name}"] to let it run unchecked.'
            raise RulewrightError(message, code="integration.unguarded", hint=hint)
        self._unguarded.add(name)
        _logger.warning("%s", message)

    def _begin(self, name: str) -> SharedSession:
        context = None if callable(self._context) else self._context  # One run's facts must not outlast that run.
        return SharedSession(self.checker.session(name, context=context, **self._options))


def _identity(rules: Rules | Checker, rubric: Rubric) -> object:
    """Equal for the same rules. A fingerprint knows a function only by its name, so it serves only for packs."""
    if isinstance(rules, Checker):
        return rules
    return fingerprint(rubric) if rubric.digest else tuple(map(id, rubric.rules))
