"""One version of a pack as a reader may see it: its family, who signed each member, and what is wrong with it."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, NamedTuple, Protocol

from rulewright._core.errors import RulewrightError
from rulewright.packs._adaptation import declared_ids
from rulewright.packs._archive import Archive
from rulewright.packs._inspection import Examined
from rulewright.packs._layout import Dependency
from rulewright.packs._pack import Pack
from rulewright.packs._signers import Signer
from rulewright.packs._source import RuleSpec, Source
from rulewright.packs._vet import vet
from rulewright.registry import _decisions as decisions
from rulewright.registry._index import Index
from rulewright.registry._references import choose_version
from rulewright.security._keys import fingerprint

_MOST_PACKS = 64


class Shelf(Protocol):
    """A registry's content, and what one reader may see of it."""

    def index(self, name: str) -> Index: ...

    def blob(self, index: Index, version: str) -> bytes: ...

    def is_visible(self, name: str) -> bool: ...


class EditionProblem(NamedTuple):
    label: str
    text: str


@dataclass(frozen=True)
class Signed:
    """A version, and the fingerprint of the key that signed its archive."""

    index: Index
    version: str
    signer: str

    @property
    def problems(self) -> list[EditionProblem]:
        """The gravest comes first."""
        index = self.index
        revoked = [fingerprint(key) for key in index.revoked]
        found = []
        if self.signer in revoked or index.key in index.revoked:
            found.append(
                EditionProblem("revoked", "It was signed with a key that is now revoked, so it will not load.")
            )
        if index.expires is not None and index.expires <= datetime.now(UTC):
            found.append(
                EditionProblem("expired", f"Its index expired on {index.expires:%Y-%m-%d}, so pull refuses it.")
            )
        if (reason := index.versions[self.version].yanked) is not None:
            is_last = all(release.yanked is not None for release in index.versions.values())
            which = "Every version is yanked." if is_last else "Its publisher yanked this version."
            found.append(EditionProblem("yanked", f"{which} {reason}".strip()))
        return found


@dataclass(frozen=True)
class PackEdition:
    pack: Pack
    """With an empty stand-in for each parent that the reader may not see."""
    releases: list[Signed]
    """Its own first, and then those of the visible parents that `pull` would fetch with it."""
    private: set[str]
    """The digests of the stand-ins."""


def open_edition(shelf: Shelf, index: Index, version: str) -> PackEdition:
    """None of the pack's code runs here."""
    releases = []
    private = set()
    opened = []

    def load(index: Index, version: str, is_shown: bool) -> Pack:
        opened.append(index.name)
        if len(opened) > _MOST_PACKS:
            raise RulewrightError(f"It extends more than {_MOST_PACKS} packs.", code="pack.extends")
        archive, signed = _open_release(shelf, index, version)
        if is_shown:
            releases.append(signed)
        return archive.to_pack("unverified", lambda parent: load_parent(parent, is_shown))

    def load_parent(parent: Dependency, is_child_shown: bool) -> Pack:
        index = shelf.index(parent.name)
        is_shown = is_child_shown and shelf.is_visible(parent.name)
        pack = load(index, choose_version(index, parent.digest), is_shown)
        if is_shown or not is_child_shown:
            return pack
        private.add(pack.digest)
        return _stand_in(pack)

    return PackEdition(load(index, version, True), releases, private)


def _open_release(shelf: Shelf, index: Index, version: str) -> tuple[Archive, Signed]:
    """Unlike a pull, this opens what a revoked key signed, so that the page can say so."""
    release = index.versions[version]
    archive = decisions.open_blob(shelf.blob(index, version), index.name, version, release.digest, release.bundle)
    unrevoked = [key for key in reversed(index.keys) if key not in index.revoked]
    signer = fingerprint(decisions.publisher_key(archive, [*unrevoked, *index.revoked], ()))
    return archive, Signed(index, version, signer)


def summarise(pack: Pack, signer: str) -> dict[str, Any]:
    """What takes too long to work out for each page, so the hosted index stores it. This runs the pack's cases."""
    report = vet(Examined(pack, Signer("good", signer)))
    return {
        "description": pack.source.description,
        "signature": {"fingerprint": signer},
        "vet": {
            "cases": len(report.cases),
            "mutants": report.mutants,
            "noticed": report.mutants - len(report.unnoticed),
            "errors": report.errors,
            "warnings": report.warnings,
        },
    }


def _stand_in(pack: Pack) -> Pack:
    """Only the names that a child can refer to, so that no setting, default or code of it can reach a page."""
    source = Source(
        name=pack.name,
        version=pack.source.version,
        params={name: {} for name in pack.params},
        facts=dict.fromkeys(_fact_names(pack), repr("private")),
        rules=tuple(RuleSpec(id=id, check="private") for id in declared_ids(pack)),
    )
    return replace(pack, source=source, files={}, parents=())


def _fact_names(pack: Pack) -> list[str]:
    links = zip(pack.source.parents, pack.parents, strict=True)
    inherited = [name for link, parent in links if not link.is_mount for name in _fact_names(parent)]
    return [*inherited, *pack.source.facts]
