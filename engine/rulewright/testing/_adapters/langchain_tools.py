"""Sending every LangChain tool call to the mocks.

A graph's nodes can hold tools in closures and globals, where no copy of the graph reaches. So the tools' classes are
wrapped, and the tools themselves never changed. The wrappers do nothing outside a run. They are not taken off, because
a node's thread can outlive a run that failed or was cancelled.
"""

import functools
import inspect
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any
from weakref import WeakSet

from langchain_core.tools import BaseTool

from rulewright.testing._mock_run import MockRun, answering

_here: ContextVar[MockRun | None] = ContextVar("session", default=None)
_sessions: list[MockRun] = []
_lock = threading.Lock()
_wrapped: WeakSet[type] = WeakSet()
_BASE = {name: vars(BaseTool)[name] for name in ("run", "arun", "invoke", "ainvoke")}


@contextmanager
def intercepting(session: MockRun) -> Iterator[None]:
    with _lock:
        for cls in tool_classes().difference(_wrapped):
            _wrapped.add(cls)
            for method in _BASE.keys() & vars(cls).keys():
                setattr(cls, method, _diverted(method, vars(cls)[method]))
    _sessions.append(session)
    token = _here.set(session)
    try:
        yield
    finally:
        _here.reset(token)
        _sessions.remove(session)


def tool_classes() -> set[type]:
    found: list[type] = [BaseTool]
    for cls in found:
        found += cls.__subclasses__()
    return set(found)


def _diverted(method: str, original: Any) -> Any:
    """The base class's own method runs, on a stand-in, so validation and error handling are the real ones."""

    def diverted(tool: Any, *args: Any, **kwargs: Any) -> Any:
        if answering.get() or not (_here.get() or _sessions):
            return original(tool, *args, **kwargs)
        if method.endswith("run"):
            tool = _stand_in(tool, args[0] if args else kwargs["tool_input"])
        return _BASE[method](tool, *args, **kwargs)

    async def awaited(tool: Any, *args: Any, **kwargs: Any) -> Any:
        return await diverted(tool, *args, **kwargs)

    return functools.wraps(original)(awaited if inspect.iscoroutinefunction(original) else diverted)


def _stand_in(tool: Any, given: Any) -> Any:
    session = _session(tool.name)
    arguments = (
        tool._filter_injected_args(given) if isinstance(given, dict) else {next(iter(tool.args), "input"): given}
    )

    def shaped(result: Any) -> Any:
        wants_pair = tool.response_format == "content_and_artifact" and not isinstance(result, tuple)
        return (result, None) if wants_pair else result

    def answer(*_: Any, **__: Any) -> Any:
        return shaped(session.call(tool.name, arguments))

    async def answer_later(*_: Any, **__: Any) -> Any:
        return shaped(await session.acall(tool.name, arguments))

    stand_in = tool.model_copy()
    vars(stand_in).update(_run=answer, _arun=answer_later)
    return stand_in


def _session(name: str) -> MockRun:
    """A thread that a node started has no context. Its calls belong to the only run, or cannot be placed."""
    running = list(_sessions)
    if session := _here.get() or (running[0] if len(running) == 1 else None):
        return session
    problem = f'"{name}" was called from a thread that could belong to any of several runs. Run them one at a time.'
    for each in running:
        each.fail(problem)
    raise RuntimeError(problem)
