"""Files that an agent hands over, and what was read from them."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Artifact:
    name: str
    sha256: str


@dataclass(frozen=True, kw_only=True)
class Extraction:
    artifact: Artifact
    text: str
    gaps: tuple[str, ...] = ()

    def locate(self, span: tuple[int, int] | None) -> str:
        return self.artifact.name
