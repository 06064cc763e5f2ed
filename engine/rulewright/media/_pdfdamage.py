"""Hearing of the damage that pypdf reads past.

pypdf drops what it cannot decode and only logs that it did, and its strict mode lets a broken stream through too. A
log handler would hear nothing once the program raised a level or disabled logging. So the two functions through which
pypdf logs get a stand-in for the `logging` module, which is the real one except while a file is read here.
"""

import contextlib
import importlib
import logging
import re
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

from rulewright.media._content import Content, Unreadable

_HARMLESS = re.compile("wrong pointing object|not zero-indexed|Multiple definitions|fontTools|Superfluous")
_heard: ContextVar[dict[str, None] | None] = ContextVar("heard", default=None)


class _Listener:
    def __init__(self, messages: dict[str, None]) -> None:
        self._messages = messages

    def warning(self, message: str, *values: object, **_: object) -> None:
        self._messages[logging.LogRecord("", 0, "", 0, message, values, None).getMessage()] = None

    error = warning


class _Logging:
    def getLogger(self, name: str | None = None) -> logging.Logger | _Listener:
        messages = _heard.get()
        return logging.getLogger(name) if messages is None else _Listener(messages)

    def __getattr__(self, name: str) -> Any:
        return getattr(logging, name)


@contextlib.contextmanager
def listening() -> Iterator[dict[str, None]]:
    """Collects what pypdf would log in this thread or task."""
    utilities: Any = importlib.import_module("pypdf._utils")
    utilities.logging = _Logging()
    messages: dict[str, None] = {}
    token = _heard.set(messages)
    try:
        _make_sure_of_hearing(utilities, messages)
        yield messages
    finally:
        _heard.reset(token)


@contextlib.contextmanager
def damage_as_gaps(content: Content) -> Iterator[None]:
    with listening() as messages:
        yield
    for message in messages:
        if not _HARMLESS.search(message):
            content.gap("", f"It is damaged ({message[:200]}).")


def _make_sure_of_hearing(utilities: Any, messages: dict[str, None]) -> None:
    try:
        utilities.logger_warning("probe", source="pypdf")
    except TypeError:  # The parameter's name in earlier versions.
        utilities.logger_warning("probe", src="pypdf")
    if not messages:
        raise Unreadable("This version of pypdf does not report damage in a way that can be heard.")
    messages.clear()
