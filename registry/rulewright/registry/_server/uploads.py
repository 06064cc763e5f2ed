"""Accepting a new index, and the archive that it adds."""

import json
from collections import OrderedDict
from pathlib import Path
from typing import Any

from rulewright._core.errors import RulewrightError
from rulewright._core.files import write_atomically
from rulewright._core.limits import limit, over_limit
from rulewright.packs._archive import Archive
from rulewright.packs._scaffold import require_name
from rulewright.packs._trust import namespace_of
from rulewright.registry import _decisions as decisions
from rulewright.registry._index import Index, blob_path, read_index
from rulewright.registry._listing import LONGEST_DESCRIPTION
from rulewright.registry._references import current_version
from rulewright.registry._server.access import Caller, visible_repository
from rulewright.registry._server.database import IndexDatabase
from rulewright.registry._server.trial import try_upload
from rulewright.registry._transport import Conflict

_TRIALS_KEPT = 64


def create_repository(database: IndexDatabase, name: str, visibility: str | None) -> str:
    require_name(name)
    query = """INSERT INTO repositories (name, organisation, visibility) VALUES (?1, ?2, coalesce(?3, 'private'))
        ON CONFLICT (name) DO UPDATE SET visibility = coalesce(?3, visibility) RETURNING visibility"""
    return str(database.rows(query, name, namespace_of(name), visibility)[0][0])


class Uploads:
    def __init__(self, database: IndexDatabase) -> None:
        self._database = database
        # A push that loses the race for a serial comes again with the same archive, and is not tried twice.
        self._tried: OrderedDict[str, dict[str, Any]] = OrderedDict()

    def accept(self, caller: Caller, name: str, signed: bytes, previous_serial: int, archive: bytes | None) -> None:
        require_name(name)
        if len(signed) > limit("index_bytes"):
            raise RulewrightError(over_limit("The size of the index in bytes", "index_bytes"), code="upload.size")
        database = self._database
        new = read_index(signed, name, "the index")
        old = self._current(name, previous_serial)
        decisions.require_successor(old, new)
        added = [version for version in new.versions if old is None or version not in old.versions]
        if len(added) != (archive is not None) or not new.versions or new.serial < 1:
            raise RulewrightError("An upload adds one version with its archive, or neither.", code="upload.versions")
        summary = self._examine(caller, new, added[0], archive) if archive is not None else None
        with database.transaction():
            self._current(name, previous_serial)
            create_repository(database, name, None)
            if archive is not None:
                release = new.versions[added[0]]
                write_atomically(database.folder / blob_path(name, release.bundle), archive)
                values = name, added[0], release.digest, release.bundle, json.dumps(summary)
                database.change("INSERT INTO releases VALUES (?, ?, ?, ?, ?)", *values)
            version = current_version(new)
            description = release_summary(database, name, version)["description"][:LONGEST_DESCRIPTION]
            update = "UPDATE repositories SET serial = ?, version = ?, description = ?, signed_index = ? WHERE name = ?"
            database.change(update, new.serial, version, description, signed, name)

    def _current(self, name: str, expected_serial: int) -> Index | None:
        row = self._database.row("SELECT serial, signed_index FROM repositories WHERE name = ? AND serial > 0", name)
        if (row["serial"] if row else 0) != expected_serial:
            raise Conflict
        return read_index(row["signed_index"], name, name) if row else None

    def _examine(self, caller: Caller, index: Index, version: str, data: bytes) -> dict[str, Any]:
        release = index.versions[version]
        archive = decisions.open_blob(data, index.name, version, release.digest, release.bundle)
        if len(data) != release.size:
            raise RulewrightError("The archive's size is not the one in the index.", code="upload.size")
        key = decisions.publisher_key(archive, [index.key], index.revoked)
        parents = self._parents(caller, archive, {})
        summary = self._tried.get(release.bundle) or try_upload(data, key, parents)
        self._tried[release.bundle] = summary
        if len(self._tried) > _TRIALS_KEPT:
            self._tried.popitem(last=False)
        return summary

    def _parents(self, caller: Caller, archive: Archive, found: dict[str, Path]) -> dict[str, Path]:
        for parent in archive.outside_parents():
            query = "SELECT bundle FROM releases WHERE repository = ? AND digest = ?"
            row = self._database.row(query, parent.name, parent.digest)
            if row is None or not visible_repository(self._database, caller, parent.name):
                raise decisions.missing_parent(parent)
            if parent.digest not in found:
                found[parent.digest] = (self._database.folder / blob_path(parent.name, row["bundle"])).resolve()
                self._parents(caller, Archive.read(found[parent.digest]), found)
        return found


def release_summary(database: IndexDatabase, name: str, version: str) -> dict[str, Any]:
    (row,) = database.rows("SELECT summary FROM releases WHERE repository = ? AND version = ?", name, version)
    summary: dict[str, Any] = json.loads(row["summary"])
    return summary
