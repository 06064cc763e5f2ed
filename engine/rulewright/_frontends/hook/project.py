"""The project's folder, which is the boundary of shell rules and must not follow the agent's `cd`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rulewright._core import strictjson
from rulewright._core.errors import RulewrightError
from rulewright._core.files import home
from rulewright._frontends.hook.event import HookEvent
from rulewright._runtime.sessions.store import SessionStore, as_store

_BEFORE_ALL_EVENTS = -1
"""A session replays its events from number 0, so it never meets this one."""


def project_and_store(event: HookEvent, context: Mapping[str, Any], location: str | None) -> tuple[str, SessionStore]:
    project = _named_project(event, context)
    store = _store_of(project, location)
    return project or _first_folder(event, store), store


def _store_of(project: str | None, location: str | None) -> SessionStore:
    """A store that followed the agent would be an empty one in each folder, with no totals and no first event."""
    path = Path(location).expanduser() if location else home() / "sessions.db"
    if path.is_absolute() or "://" in (location or ""):
        return as_store(location)
    if project is None or not Path(project).is_dir():
        message = f'The store "{path}" would move whenever the agent changes folder.'
        raise RulewrightError(message, code="store.location", hint="Give its full path.")
    return as_store(project / path)


def _named_project(event: HookEvent, context: Mapping[str, Any]) -> str | None:
    given = context.get("project") or context.get("cwd") or event.agents_project
    if given is None:
        return None
    if not isinstance(given, str) or not Path(given).expanduser().is_absolute():
        raise RulewrightError(f"The project's folder must be an absolute path, not {given!r}.", code="hook.project")
    return str(Path(given).expanduser())


def _first_folder(event: HookEvent, store: SessionStore) -> str:
    with store.transaction(event.session) as transaction:
        select = "SELECT event FROM rulewright_events WHERE session = ? AND number = ?"
        if rows := transaction.rows(select, event.session, _BEFORE_ALL_EVENTS):
            return str(strictjson.load(rows[0][0], f"the stored session {event.session!r}")["project"])
        first = strictjson.dump({"project": event.cwd})
        transaction.rows("INSERT INTO rulewright_events VALUES (?, ?, ?)", event.session, _BEFORE_ALL_EVENTS, first)
    return event.cwd
