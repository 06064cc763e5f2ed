"""A pack in memory, whether it came from a folder or an archive."""

from collections.abc import Iterator, Mapping
from dataclasses import field
from functools import cached_property
from typing import Any, Literal

from rulewright._core.dataclass import dataclass
from rulewright.packs._records import Place, describe_place
from rulewright.packs._source import Source


@dataclass(frozen=True, kw_only=True, eq=False)
class Pack:
    source: Source
    files: Mapping[str, bytes]
    """By their paths in the pack's folder."""
    parents: tuple["Pack", ...] = ()
    origin: str
    standing: Literal["own", "trusted", "unverified", "locked"]
    """A built-in or the user's folder; an archive with or without a trusted signature; or one that is locked."""
    is_built_in: bool = False
    lines: Mapping[Place, int] = field(default_factory=dict)
    stored_manifest: bytes | None = None
    """For an archive, the bytes that were signed."""
    stored_payload: Mapping[str, bytes] | None = None

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def title(self) -> str:
        return f"{self.source.name} {self.source.version}"

    @cached_property
    def members(self) -> dict[str, bytes]:
        """The manifest and the payload, as an archive holds them."""
        if self.stored_manifest is not None:
            return {"manifest.json": self.stored_manifest, **(self.stored_payload or {})}
        from rulewright.packs._manifest import write_members

        return write_members(self)

    @cached_property
    def digest(self) -> str:
        """The manifest digest. It covers everything but the signatures, and a folder shares it with its archive."""
        import json

        return str(json.loads(self.members["manifest.json"])["manifest_digest"])

    @cached_property
    def params(self) -> dict[str, dict[str, Any]]:
        """Its own parameters, and those of its parents that it has not fixed."""
        inherited = {
            name: schema
            for link, parent in zip(self.source.parents, self.parents, strict=True)
            for name, schema in parent.params.items()
            if name not in link.params
        }
        return inherited | self.source.params

    def family(self) -> Iterator["Pack"]:
        """The packs that it extends, and then itself."""
        for parent in self.parents:
            yield from parent.family()
        yield self

    def locate(self, place: Place) -> str:
        known = next((place[:size] for size in range(len(place), 0, -1) if place[:size] in self.lines), None)
        return describe_place(f"{self.origin}:{self.lines[known]}" if known else self.origin, place)
