"""Searching a registry and the built-in packs. A listing is unsigned, so it only ever suggests what to pull."""

import contextlib
from urllib.parse import urlencode

import msgspec

from rulewright._core.errors import RulewrightError
from rulewright._core.files import require_version
from rulewright.packs._lookup import built_in_names, find_pack
from rulewright.packs._pack import Pack
from rulewright.registry._connection import connect
from rulewright.registry._index import LISTING_PATH
from rulewright.registry._listing import LISTING_VERSION, Listed
from rulewright.registry._transport import Location, is_url, read_limited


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
            require_version(entry.format_version, LISTING_VERSION, LISTING_PATH)
            if not entry.built_in:  # No registry can publish that name, so none may describe it.
                latest[entry.name] = entry
    return [entry for name, entry in sorted(latest.items()) if matches(text, name, entry.description)]


def matches(text: str, name: str, description: str) -> bool:
    return all(word in f"{name} {description}".casefold() for word in text.casefold().split())
