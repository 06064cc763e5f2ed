"""The pages that people browse. The hosted index and a folder index use the same templates."""

import functools
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jinja2
from markdown_it import MarkdownIt
from markupsafe import Markup

from rulewright.core import strictjson
from rulewright.core.errors import RulewrightError
from rulewright.core.files import write_atomically
from rulewright.packs.inspecting import Examined
from rulewright.packs.pack import Pack
from rulewright.packs.scaffold import require_name
from rulewright.packs.signers import Signer
from rulewright.packs.trust import Trust
from rulewright.packs.vetting import vet
from rulewright.registry.fetching import fetch_index, fetch_release, not_found
from rulewright.registry.index import Index
from rulewright.registry.listing import Listed, search
from rulewright.registry.references import choose_version, current_version, newest_first
from rulewright.registry.transport import Location, Transport, connect, is_url
from rulewright.security.keys import fingerprint

ASSETS = {"style.css": "text/css", "search.js": "text/javascript"}

_TEMPLATES = Path(__file__).with_name("templates")
_LONGEST_README = 100_000


def summarise(pack: Pack, key: str) -> dict[str, Any]:
    """What a page shows of one version. It names the packs that this one extends, which may be private, and no more."""
    examined = Examined(pack, Signer("good", fingerprint(key)))
    described, report = examined.to_dict(), vet(examined)
    return {
        **described,
        "rules": [rule for rule in described["rules"] if rule["pack"] == pack.name],
        "params": pack.source.params,
        "readme": pack.files.get("README.md", b"").decode(errors="replace")[:_LONGEST_README],
        "vet": {
            "cases": len(report.cases),
            "mutants": report.mutants,
            "noticed": report.mutants - len(report.unnoticed),
            "errors": report.errors,
            "warnings": report.warnings,
        },
    }


def list_page(packs: Sequence[Listed], *, query: str = "", more: bool = False, static: bool = False) -> str:
    return _render("list.html", root="", packs=packs, query=query, more=more, static=static)


def pack_page(index: Index, summary: dict[str, Any], url: str, *, private: bool = False) -> str:
    # Raw HTML is escaped, and images are left out because they would tell a stranger who is reading.
    readme = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image").render(summary["readme"])
    return _render(
        "pack.html",
        root="../../../",
        pack=summary,
        index=index,
        private=private,
        readme=Markup(readme),
        versions=newest_first(index),
        signer=fingerprint(index.key),
        revoked=[fingerprint(key) for key in index.revoked],
        command=shlex.join(["rulewright", "pull", f"{index.name}@{summary['version']}", "--registry", url]),
    )


def asset(name: str) -> bytes:
    return (_TEMPLATES / name).read_bytes()


def write_catalogue(registry: Location, url: str | None, warn: Callable[[str], None]) -> Path:
    """Write the pages into a folder registry. `url` is where people will reach that folder."""
    with connect(registry) as source:
        if is_url(source.location):
            raise RulewrightError("Pages can be written only into a folder.", code="usage", where=source.location)
        root, shown = Path(source.location), []
        for listed in search(registry=source.location):
            try:
                page = _static_page(source, listed.name, url or source.location)
            except RulewrightError as error:
                warn(f"{listed.name} is left out. {error}")
                continue
            write_atomically(root / "packs" / listed.name / "index.html", page.encode())
            shown.append(listed)
    for name in ASSETS:
        write_atomically(root / "assets" / name, asset(name))
    write_atomically(root / "index.html", list_page(shown, static=True).encode())
    return root / "index.html"


def _static_page(source: Transport, name: str, url: str) -> str:
    def load(name: str, selector: str | None) -> tuple[Index, Pack, str]:
        require_name(name)
        if (index := fetch_index(source, name)) is None:
            raise not_found(source, name)
        version = choose_version(index, selector) if selector else current_version(index)
        fetched = fetch_release(source, index, version, Trust(), None)
        return (
            index,
            fetched.archive.to_pack("unverified", lambda parent: load(parent.name, parent.digest)[1]),
            fetched.key,
        )

    index, pack, key = load(name, None)
    return pack_page(index, summarise(pack, key), url)


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(_TEMPLATES), autoescape=True, trim_blocks=True)
    environment.filters["json"] = strictjson.dump
    return environment


def _render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)
