"""The hosted index's pages. Their links are relative, so they work behind a proxy's path prefix."""

import re
from urllib.parse import quote

from fastapi import FastAPI, Request, Response
from fastapi.exception_handlers import http_exception_handler
from fastapi.responses import HTMLResponse, RedirectResponse
from starlette.exceptions import HTTPException

from rulewright._core.errors import RulewrightError
from rulewright.packs._lookup import is_built_in
from rulewright.registry._catalogue import pages
from rulewright.registry._catalogue.editions import Signed, open_edition
from rulewright.registry._discovery import search_built_in
from rulewright.registry._index import Index, blob_path, read_index
from rulewright.registry._references import current_version, newest_first
from rulewright.registry._server import access
from rulewright.registry._server.access import Caller
from rulewright.registry._server.database import IndexDatabase
from rulewright.registry._server.lookups import Who, missing, published, search_repositories
from rulewright.registry._server.uploads import release_summary

_MOST_CARDS = 120
# What a page holds depends on who asks.
_UNCACHED = {"Cache-Control": "no-store"}


class _HostedShelf:
    def __init__(self, database: IndexDatabase, caller: Caller) -> None:
        self._database = database
        self._caller = caller

    def index(self, name: str) -> Index:
        (row,) = self._database.rows("SELECT signed_index FROM repositories WHERE name = ?", name)
        return read_index(row["signed_index"], name, name)

    def blob(self, index: Index, version: str) -> bytes:
        return (self._database.folder / blob_path(index.name, index.versions[version].bundle)).read_bytes()

    def is_visible(self, name: str) -> bool:
        return access.visible_repository(self._database, self._caller, name) is not None

    def signed(self, index: Index, version: str) -> Signed:
        signer = release_summary(self._database, index.name, version)["signature"]["fingerprint"]
        return Signed(index, version, signer)


def add_pages(app: FastAPI, database: IndexDatabase) -> None:
    app.exception_handler(404)(_not_found)

    @app.get("/", response_class=HTMLResponse)
    @app.get("/index.html", response_class=HTMLResponse)
    def home(caller: Who, q: str = "") -> Response:
        shelf = _HostedShelf(database, caller)
        found = [each for each in search_repositories(database, caller, q) if not each.built_in]
        cards = []
        for listed in found[:_MOST_CARDS]:
            cards.append(pages.Card(listed, shelf.signed(shelf.index(listed.name), listed.version).problems))
        cards += map(pages.Card, search_built_in(q))
        return HTMLResponse(pages.list_page(cards, query=q, more=len(found) > _MOST_CARDS), headers=_UNCACHED)

    @app.get("/packs/{namespace}/{name}", include_in_schema=False)
    def without_slash(name: str) -> Response:
        return RedirectResponse(f"./{quote(name)}/")

    @app.get("/packs/{namespace}/{name}/", response_class=HTMLResponse)
    @app.get("/packs/{namespace}/{name}/index.html", response_class=HTMLResponse)
    def pack(caller: Who, request: Request, namespace: str, name: str) -> Response:
        if is_built_in(f"{namespace}/{name}"):
            return HTMLResponse(pages.built_in_page(f"{namespace}/{name}"), headers=_UNCACHED)
        return _pack_page(database, caller, request, f"{namespace}/{name}", None)

    @app.get("/packs/{namespace}/{name}/" + pages.version_file("{version}"), response_class=HTMLResponse)
    def pack_version(caller: Who, request: Request, namespace: str, name: str, version: str) -> Response:
        return _pack_page(database, caller, request, f"{namespace}/{name}", version)

    @app.get("/assets/{name}", response_class=Response)
    def asset(name: str) -> Response:
        if name not in pages.ASSETS:
            raise missing()
        return Response(pages.asset(name), media_type=pages.ASSETS[name])


def _pack_page(database: IndexDatabase, caller: Caller, request: Request, name: str, version: str | None) -> Response:
    repository = published(database, caller, name)
    shelf = _HostedShelf(database, caller)
    index = shelf.index(name)
    version = version or current_version(index)
    if version not in index.versions:
        raise missing()
    versions = [shelf.signed(index, each) for each in newest_first(index)]
    vetting = release_summary(database, name, version)["vet"]
    is_private = repository["visibility"] == "private"
    try:
        page = pages.pack_page(
            open_edition(shelf, index, version), versions, vetting, _address(request), private=is_private
        )
    except (RulewrightError, OSError):  # The cause could quote a private parent.
        return HTMLResponse(pages.missing_page(_root(request), is_damaged=True), 500, _UNCACHED)
    return HTMLResponse(page, headers=_UNCACHED)


def _address(request: Request) -> pages.Address:
    prefix = request.headers.get("x-forwarded-prefix", "")
    if not re.fullmatch(r"(?:/[\w.~-]+)*/?", prefix):
        prefix = ""
    return pages.Address(str(request.base_url).rstrip("/") + prefix.rstrip("/"), is_known=False)


def _root(request: Request) -> str:
    path: bytes = request.scope["raw_path"]
    return "../" * (path.count(b"/") - 1)


async def _not_found(request: Request, error: HTTPException) -> Response:
    if request.scope["path"].startswith(("/v1/", "/api/")):
        return await http_exception_handler(request, error)
    return HTMLResponse(pages.missing_page(_root(request)), 404, _UNCACHED)
