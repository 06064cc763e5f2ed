"""The routes of the hosted index. Those under /v1 serve just what a folder registry would."""

import base64
import sqlite3
from pathlib import Path
from typing import Any, Literal

from fastapi import Depends, FastAPI, HTTPException, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from pydantic import BaseModel

from rulewright._core.errors import RulewrightError
from rulewright.registry._index import LISTING_PATH, blob_path
from rulewright.registry._listing import listing_line
from rulewright.registry._server import access
from rulewright.registry._server.access import Caller
from rulewright.registry._server.browsing import add_pages
from rulewright.registry._server.database import IndexDatabase
from rulewright.registry._server.gatekeeper import IndexGatekeeper
from rulewright.registry._server.lookups import Who, missing, published, search_repositories
from rulewright.registry._server.uploads import Uploads, create_repository
from rulewright.registry._transport import Conflict

_WRITES: dict[str, Any] = {"dependencies": [Depends(HTTPBearer(auto_error=False))]}


class Visibility(BaseModel, extra="forbid"):
    visibility: Literal["private", "public"] | None = None


class IndexChange(BaseModel, extra="forbid"):
    """A signed index, the serial that it replaces (0 for none), and in base64 the archive that it adds."""

    index: str
    previous_serial: int
    archive: str | None = None


def create_app(data: Path, *, per_minute: int) -> FastAPI:
    # The interactive pages are off: they load scripts from another host.
    app = FastAPI(title="Rulewright registry", version="1", docs_url=None, redoc_url=None)
    database = IndexDatabase(data)
    app.add_middleware(IndexGatekeeper, database=database, per_minute=per_minute)
    app.add_exception_handler(RulewrightError, lambda _, error: _problem(422, str(error)))
    app.add_exception_handler(RequestValidationError, lambda _, __: _problem(422, "The request is malformed."))
    app.add_exception_handler(Conflict, lambda _, __: _problem(409, "The index has changed. Read it again."))
    _add_files(app, database)
    _add_api(app, database)
    add_pages(app, database)
    return app


def _add_files(app: FastAPI, database: IndexDatabase) -> None:
    @app.get(f"/{LISTING_PATH}", response_class=Response)
    def listing(caller: Who, q: str = "") -> Response:
        """The packs that you may see and that match `q`, as JSON Lines."""
        found = search_repositories(database, caller, q)
        lines = (listing_line(each.name, each.version, each.description) for each in found)
        return Response(b"\n".join(lines), media_type="application/jsonl", headers={"Cache-Control": "no-store"})

    @app.get("/v1/{namespace}/{name}/index.json", response_class=Response)
    def signed_index(caller: Who, namespace: str, name: str) -> Response:
        repository = published(database, caller, f"{namespace}/{name}")
        return _file(repository, repository["signed_index"], "application/json", "no-cache")

    @app.get("/v1/{namespace}/{name}/blobs/{sha256}.rlpack", response_class=Response)
    def archive(caller: Who, namespace: str, name: str, sha256: str) -> Response:
        repository = published(database, caller, f"{namespace}/{name}")
        bundle = f"sha256:{sha256}"
        if not database.row("SELECT 1 FROM releases WHERE repository = ? AND bundle = ?", repository["name"], bundle):
            raise missing()
        data = (database.folder / blob_path(repository["name"], bundle)).read_bytes()
        return _file(repository, data, "application/zip", "public, max-age=86400, immutable")


def _add_api(app: FastAPI, database: IndexDatabase) -> None:
    uploads = Uploads(database)

    def require(allowed: bool, caller: Caller, name: str) -> None:
        if not allowed and access.visible_repository(database, caller, name):
            raise HTTPException(403, "You may not change this repository.")
        if not allowed:
            raise HTTPException(404, "There is no such repository, and you are no member of its organisation.")

    @app.get("/health")
    def health() -> dict[str, str]:
        database.rows("SELECT 1 FROM repositories LIMIT 1")
        return {"status": "ok"}

    @app.get("/api/v1/whoami", **_WRITES)
    def whoami(caller: Who) -> dict[str, str | None]:
        if caller.user is None:
            raise HTTPException(401, "This needs an API key.", {"WWW-Authenticate": "Bearer"})
        return {"user": caller.user, "scope": caller.scope}

    @app.put("/api/v1/repositories/{namespace}/{name}", **_WRITES)
    def create(caller: Who, namespace: str, name: str, settings: Visibility) -> Visibility:
        """Make a repository, or change its visibility. For members of its organisation."""
        name = f"{namespace}/{name}"
        require(access.is_member(database, caller, name), caller, name)
        return Visibility.model_validate({"visibility": create_repository(database, name, settings.visibility)})

    @app.post("/api/v1/repositories/{namespace}/{name}/index", **_WRITES)
    def publish(caller: Who, namespace: str, name: str, change: IndexChange) -> dict[str, str]:
        """Replace the index. A repository that does not exist yet is made private. 409: the serial has moved on."""
        name = f"{namespace}/{name}"
        require(access.may_push(database, caller, name), caller, name)
        try:
            signed = change.index.encode()
            data = None if change.archive is None else base64.b64decode(change.archive, validate=True)
        except ValueError:
            raise HTTPException(422, "The index is not text, or the archive is not base64.") from None
        uploads.accept(caller, name, signed, change.previous_serial, data)
        return {"status": "published"}


def _file(repository: sqlite3.Row, content: bytes | str, media_type: str, caching: str) -> Response:
    public = repository["visibility"] == "public"
    return Response(content, media_type=media_type, headers={"Cache-Control": caching if public else "no-store"})


def _problem(status: int, detail: str) -> JSONResponse:
    return JSONResponse({"detail": detail.encode(errors="replace").decode()}, status)
