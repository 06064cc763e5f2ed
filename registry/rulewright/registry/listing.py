"""Searching a registry. The listing is unsigned, so it only ever suggests what to pull."""

import contextlib
from typing import Any
from urllib.parse import urlencode

import msgspec

from rulewright.core.errors import RulewrightError
from rulewright.core.files import require_version
from rulewright.packs.finding import built_in_names, find_pack, is_built_in
from rulewright.packs.pack import Pack
from rulewright.registry.index import LISTING_PATH
from rulewright.registry.transport import Location, connect, is_url, read_limited

_VERSION = 1
LONGEST_DESCRIPTION = 300


class Listed(msgspec.Struct, frozen=True):
    name: str
    version: str
    description: str
    format_version: int = _VERSION

    @property
    def built_in(self) -> bool:
        """Whether it loads without a pull."""
        return is_built_in(self.name)

    def to_dict(self) -> dict[str, Any]:
        return {"name": self.name, "version": self.version, "description": self.description, "built_in": self.built_in}


def listing_line(name: str, version: str, description: str) -> bytes:
    return msgspec.json.encode(Listed(name, version, " ".join(description.split())[:LONGEST_DESCRIPTION]))


def search(text: str = "", *, registry: Location = None, built_in: bool = False) -> list[Listed]:
    """The packs whose name or description has every word of `text`.

    Args:
        text: Words, in any letter case.
        registry: A folder or a URL. By default, the one that is configured.
        built_in: Add the built-in packs, which need no pull. These are also found by the ids of their rules.

    Example:
        from rulewright.registry import search

        assert [found.name for found in search("returns")] == ["acme/returns"]
    """
    return [*_search_registry(text, registry), *(search_built_in(text) if built_in else ())]


def search_built_in(text: str = "") -> list[Listed]:
    return [
        Listed(pack.name, pack.source.version, " ".join(pack.source.description.split()))
        for pack in map(find_pack, built_in_names())
        if matches(text, pack.name, built_in_words(pack))
    ]


def built_in_words(pack: Pack) -> str:
    return " ".join([pack.source.description, *(spec.id for spec in pack.source.rules)])


def _search_registry(text: str, registry: Location) -> list[Listed]:
    with connect(registry) as source:
        # The hosted index filters by the query; a file server ignores it.
        data = read_limited(source, f"{LISTING_PATH}?{urlencode({'q': text})}", "listing_bytes", as_user=True)
        if data is None and (is_url(source.location) or registry):
            raise RulewrightError("No registry with packs is here.", code="registry.not-found", where=source.location)
    latest = {}
    for line in (data or b"").splitlines():
        with contextlib.suppress(ValueError, msgspec.MsgspecError):  # A line that a killed push left unfinished.
            entry = msgspec.json.decode(line, type=Listed)
            require_version(entry.format_version, _VERSION, LISTING_PATH)
            if not entry.built_in:  # No registry can publish that name, so none may describe it.
                latest[entry.name] = entry
    return [entry for name, entry in sorted(latest.items()) if matches(text, name, entry.description)]


def matches(text: str, name: str, description: str) -> bool:
    return all(word in f"{name} {description}".casefold() for word in text.casefold().split())
