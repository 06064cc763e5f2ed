"""Writing the pages into a folder registry, for any file server to serve."""

from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import urlsplit

from rulewright._core.errors import RulewrightError
from rulewright._core.files import write_atomically
from rulewright.packs._scaffold import require_name
from rulewright.registry._catalogue import pages
from rulewright.registry._catalogue.editions import Signed, open_edition, summarise
from rulewright.registry._connection import connect
from rulewright.registry._discovery import search, search_built_in
from rulewright.registry._downloads import fetch_blob, fetch_index, not_found
from rulewright.registry._index import Index
from rulewright.registry._listing import Listed
from rulewright.registry._references import current_version, newest_first
from rulewright.registry._transport import Location, Transport, is_url


class _FolderShelf:
    def __init__(self, source: Transport) -> None:
        self._source = source

    def index(self, name: str) -> Index:
        require_name(name)
        index = fetch_index(self._source, name)
        if index is None or not index.versions:
            raise not_found(self._source, name)
        return index

    def blob(self, index: Index, version: str) -> bytes:
        return fetch_blob(self._source, index, version, None)

    def is_visible(self, name: str) -> bool:
        return True  # Whoever can read the pages can read the archives beside them.


def write_catalogue(registry: Location, url: str | None, warn: Callable[[str], None]) -> Path:
    """Write the pages into a folder registry. `url` is where people will reach that folder."""
    with connect(registry) as source:
        if is_url(source.location):
            raise RulewrightError("Pages can be written only into a folder.", code="usage", where=source.location)
        root = Path(source.location)
        address = pages.Address(url or source.location, is_known=url is not None)
        cards = []
        for listed in search(registry=source.location):
            try:
                require_name(listed.name)
                cards.append(_write_pack(_FolderShelf(source), listed, root, address, warn))
            except RulewrightError as error:
                warn(f"{listed.name} is left out. {error}")
    for listed in search_built_in():
        _write_pages(root / "packs" / listed.name, {"index.html": pages.built_in_page(listed.name)})
        cards.append(pages.Card(listed))
    shown = {root / "packs" / card.listed.name for card in cards}
    for page in root.glob("packs/*/*/index.html"):
        if page.parent not in shown and (root / "v1" / page.parent.relative_to(root / "packs")).is_dir():
            _write_pages(page.parent, {})  # An old page would make a pack that was left out look healthy.
    for name in pages.ASSETS:
        write_atomically(root / "assets" / name, pages.asset(name))
    # A file server shows this page at any depth, so its links start at the top.
    top = urlsplit(url).path.strip("/") if url and is_url(url) else ""
    write_atomically(root / "404.html", pages.missing_page(f"/{top}/" if top else "/").encode())
    write_atomically(root / "index.html", pages.list_page(cards, static=True).encode())
    return root / "index.html"


def _write_pack(
    shelf: _FolderShelf, listed: Listed, root: Path, address: pages.Address, warn: Callable[[str], None]
) -> pages.Card:
    index = shelf.index(listed.name)
    edition = open_edition(shelf, index, current_version(index))
    current = edition.releases[0]
    versions = list(_readable_versions(shelf, index, warn))
    is_revoked = any(problem.label == "revoked" for release in edition.releases for problem in release.problems)
    # Vetting takes seconds, so it is done for the version that a pull would choose.
    vetting = None if is_revoked else summarise(edition.pack, current.signer)["vet"]
    written = {"index.html": pages.pack_page(edition, versions, vetting, address, private=False)}
    for each in versions:
        page = written["index.html"]
        if each.version != current.version:
            page = pages.pack_page(open_edition(shelf, index, each.version), versions, None, address, private=False)
        written[pages.version_file(each.version)] = page
    _write_pages(root / "packs" / index.name, written)
    return pages.Card(Listed(index.name, current.version, listed.description), current.problems)


def _readable_versions(shelf: _FolderShelf, index: Index, warn: Callable[[str], None]) -> Iterator[Signed]:
    for version in newest_first(index):
        try:
            yield open_edition(shelf, index, version).releases[0]
        except RulewrightError as error:
            warn(f"{index.name} {version} is left out. {error}")


def _write_pages(folder: Path, written: dict[str, str]) -> None:
    for name, page in written.items():
        write_atomically(folder / name, page.encode())
    for old in (folder / "index.html", *folder.glob(pages.version_file("*"))):
        if old.name not in written:
            old.unlink(missing_ok=True)
