"""What the routes look up: who is asking, and the repositories that they may see."""

import sqlite3
from typing import Annotated

from fastapi import Depends, HTTPException, Request

from rulewright.registry._discovery import matches
from rulewright.registry._listing import Listed
from rulewright.registry._server import access
from rulewright.registry._server.access import Caller
from rulewright.registry._server.database import IndexDatabase


async def _caller(request: Request) -> Caller:
    caller: Caller = request.scope["caller"]
    return caller


Who = Annotated[Caller, Depends(_caller)]


def search_repositories(database: IndexDatabase, caller: Caller, text: str) -> list[Listed]:
    rows = access.visible_repositories(database, caller)
    return [Listed(*row) for row in rows if matches(text, row["name"], row["description"])]


def published(database: IndexDatabase, caller: Caller, name: str) -> sqlite3.Row:
    repository = access.visible_repository(database, caller, name)
    if repository is None or not repository["serial"]:
        raise missing()
    return repository


def missing() -> HTTPException:
    """The same answer for what is private as for what does not exist. No cache may keep it for those with a key."""
    return HTTPException(404, "Not Found", {"Cache-Control": "no-store"})
