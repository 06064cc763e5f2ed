"""Organisations, members, collaborators and API keys, and who may see or change a repository."""

import hashlib
import re
import secrets
import sqlite3
from dataclasses import dataclass
from typing import Any

from rulewright._core.errors import RulewrightError
from rulewright.packs._source import SLUG
from rulewright.packs._trust import namespace_of
from rulewright.registry._server.database import IndexDatabase

# Every read of a repository goes through this one condition, with the user's name as ?1.
_VISIBLE = """(visibility = 'public'
    OR EXISTS (SELECT 1 FROM members m WHERE m.organisation = r.organisation AND m.user = ?1)
    OR EXISTS (SELECT 1 FROM collaborators c WHERE c.repository = r.name AND c.user = ?1))"""


@dataclass(frozen=True)
class Caller:
    user: str | None = None
    scope: str | None = None
    key_id: str | None = None


def authenticate(database: IndexDatabase, api_key: str) -> Caller | None:
    row = database.row("SELECT user, scope, id FROM api_keys WHERE hash = ? AND NOT revoked", _hash(api_key))
    return Caller(*row) if row else None


def visible_repository(database: IndexDatabase, caller: Caller, name: str) -> sqlite3.Row | None:
    return database.row(f"SELECT * FROM repositories r WHERE name = ?2 AND {_VISIBLE}", caller.user, name)


def visible_repositories(database: IndexDatabase, caller: Caller) -> list[sqlite3.Row]:
    query = f"SELECT name, version, description FROM repositories r WHERE serial > 0 AND {_VISIBLE} ORDER BY name"
    return database.rows(query, caller.user)


def is_member(database: IndexDatabase, caller: Caller, name: str) -> bool:
    query = "SELECT 1 FROM members WHERE organisation = ? AND user = ?"
    return database.row(query, namespace_of(name), caller.user) is not None


def may_push(database: IndexDatabase, caller: Caller, name: str) -> bool:
    query = "SELECT 1 FROM collaborators WHERE repository = ? AND user = ? AND scope = 'write'"
    return is_member(database, caller, name) or database.row(query, name, caller.user) is not None


def add_organisation(database: IndexDatabase, name: str) -> None:
    if not re.fullmatch(SLUG, name):
        raise RulewrightError(f'"{name}" cannot be a namespace.', code="usage", hint="Use a-z, 0-9 and hyphens.")
    database.change("INSERT OR IGNORE INTO organisations VALUES (?)", name)


def add_member(database: IndexDatabase, organisation: str, user: str) -> None:
    _insert(database, "members", f'organisation "{organisation}"', organisation, user)


def add_collaborator(database: IndexDatabase, repository: str, user: str, scope: str) -> None:
    _insert(database, "collaborators", f'repository "{repository}"', repository, user, scope)


def remove_member(database: IndexDatabase, organisation: str, user: str) -> None:
    removed = database.change("DELETE FROM members WHERE organisation = ? AND user = ?", organisation, user)
    _require(removed, f'member "{user}" of {organisation}')


def remove_collaborator(database: IndexDatabase, repository: str, user: str) -> None:
    removed = database.change("DELETE FROM collaborators WHERE repository = ? AND user = ?", repository, user)
    _require(removed, f'collaborator "{user}" on {repository}')


def new_api_key(database: IndexDatabase, user: str, scope: str) -> tuple[str, str]:
    """A key's id, and the key itself, which is not kept."""
    key_id = secrets.token_hex(4)
    key = f"rw_{key_id}_{secrets.token_urlsafe(32)}"
    database.change("INSERT INTO api_keys (id, hash, user, scope) VALUES (?, ?, ?, ?)", key_id, _hash(key), user, scope)
    return key_id, key


def list_api_keys(database: IndexDatabase) -> list[dict[str, Any]]:
    rows = database.rows("SELECT id, user, scope, revoked FROM api_keys ORDER BY user, id")
    return [{**dict(row), "revoked": bool(row["revoked"])} for row in rows]


def revoke_api_key(database: IndexDatabase, key_id: str) -> None:
    _require(database.change("UPDATE api_keys SET revoked = 1 WHERE id = ?", key_id), "API key with that id")


def _hash(api_key: str) -> str:
    # A key has 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(api_key.encode()).hexdigest()


def _insert(database: IndexDatabase, table: str, owner: str, *values: str) -> None:
    try:
        database.change(f"INSERT OR REPLACE INTO {table} VALUES ({', '.join('?' * len(values))})", *values)
    except sqlite3.IntegrityError:
        _require(False, owner)


def _require(found: bool, what: str) -> None:
    if not found:
        raise RulewrightError(f"There is no {what}.", code="server.not-found")
