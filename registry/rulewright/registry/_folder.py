"""A registry that is a folder. Served by any file server, it is a registry for others too."""

import os
from pathlib import Path

from rulewright._core.errors import RulewrightError
from rulewright._core.files import digest, locked, read_bytes, write_atomically
from rulewright.packs._archive import Archive
from rulewright.packs._scaffold import require_name
from rulewright.registry._decisions import missing_parent
from rulewright.registry._downloads import fetch_index
from rulewright.registry._index import LISTING_PATH, Index, blob_path, index_path, read_index
from rulewright.registry._listing import listing_line
from rulewright.registry._references import current_version
from rulewright.registry._transport import Conflict, Progress, too_large


class FolderRegistry:
    def __init__(self, location: str) -> None:
        self.location = location
        self._root = Path(location)

    def read(self, path: str, most: int, *, progress: Progress | None = None, as_user: bool = False) -> bytes | None:
        file = self._root / path.partition("?")[0]
        data = read_bytes(file, most) if os.path.isfile(file) else None  # noqa: PTH113
        if data is not None and len(data) > most:
            raise too_large(str(file), most)
        return data

    def publish(self, name: str, index: bytes, previous_serial: int, archive: bytes | None) -> None:
        if archive is not None:
            self._require_parents(Archive.from_bytes(archive, name))
        # The blob comes first and the index last, so that a crash at any point leaves no index without its blobs.
        path = self._root / index_path(name)
        with locked(path, path.with_name(".lock")):
            if (read_index(read_bytes(path), name, str(path)).serial if path.exists() else 0) != previous_serial:
                raise Conflict
            if archive is not None:
                write_atomically(self._root / blob_path(name, digest(archive)), archive)
            self._list(read_index(index, name, name))
            write_atomically(path, index)

    def close(self) -> None:
        pass

    def _require_parents(self, archive: Archive) -> None:
        """Nobody could pull a pack whose parent is missing. Each parent's own were looked for when it was pushed."""
        for parent in archive.outside_parents():
            require_name(parent.name)
            index = fetch_index(self, parent.name)
            if index is None or parent.digest not in {release.digest for release in index.versions.values()}:
                raise missing_parent(parent)

    def _list(self, index: Index) -> None:
        """Append to the listing, which a file server cannot make. Rewriting it would cost more with every pack."""
        version = current_version(index)
        metadata = Archive.read(self._root / blob_path(index.name, index.versions[version].bundle)).manifest.metadata
        path = self._root / LISTING_PATH
        try:
            with locked(path, path.with_name(".lock")), path.open("ab") as listing:
                listing.write(b"\n" + listing_line(index.name, version, metadata.description))
        except OSError as error:
            raise RulewrightError(
                f"Cannot write it: {error.strerror}.", code="file.unwritable", where=str(path)
            ) from error
