"""The project's folder, which is the boundary of shell rules and must not follow the agent's `cd`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rulewright._core import strictjson
from rulewright._core.errors import RulewrightError
from rulewright._frontends.hook.event import HookEvent
from rulewright._runtime.sessions.store import SessionStore

_BEFORE_ALL_EVENTS = -1
"""A session replays its events from number 0, so it never meets this one."""


def project_of(event: HookEvent, context: Mapping[str, Any], store: SessionStore) -> str:
    given = context.get("project") or context.get("cwd") or event.agents_project
    if given is None:
        return _first_folder(event, store)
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
