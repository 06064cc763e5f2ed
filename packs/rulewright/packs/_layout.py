"""The records of an archive's JSON files, as the container format defines them."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from rulewright._core.parameters import Text
from rulewright._core.rule import Severity
from rulewright.packs._records import Record
from rulewright.packs._source import SLUG, VERSION

FORMAT = "rubricloop.rlpack"
OUR_KEY = "x-rulewright"
OUR_FILE = "payload/rulewright.json"
OUR_VERSION = 1

Digest = Annotated[str, Meta(pattern=r"^sha256:[0-9a-f]{64}\Z")]
PublicKey = Annotated[str, Meta(pattern=r"^[A-Za-z0-9+/]{42}[AEIMQUYcgkosw048]=\Z")]
_Slug = Annotated[str, Meta(pattern=rf"^{SLUG}\Z")]


class Package(Record, frozen=True):
    namespace: _Slug
    name: _Slug
    version: Annotated[str, Meta(pattern=rf"^{VERSION}\Z")]
    aliases: list[str]


class Metadata(Record, frozen=True):
    title: Text
    description: Text
    license: Text
    categories: list[str]


class ManifestRule(Record, frozen=True):
    id: Text
    kind: Text
    severity: Severity
    description: str
    config: dict[str, Any]
    timing: str | None = None
    artifact: str | None = None


class ManifestCase(Record, frozen=True):
    id: str
    input: dict[str, Any]
    context: dict[str, Any]
    expected: dict[str, Any]


class Tests(Record, frozen=True):
    golden: list[ManifestCase]
    mutation: list[ManifestCase]
    fail_closed: list[ManifestCase]


class Example(Record, frozen=True):
    name: str
    input: Any
    context: Any


class Dependency(Record, frozen=True):
    name: str
    version: str
    digest: Digest


class Provenance(Record, frozen=True):
    builder: Text
    source_repository: str
    source_revision: str
    built_at: str


class File(Record, frozen=True):
    path: str
    sha256: Digest
    size: int
    media_type: str


class Manifest(Record, frozen=True):
    format: Literal["rubricloop.rlpack"]
    format_version: int
    manifest_digest: Digest
    package: Package
    metadata: Metadata
    runtime: dict[str, Any]
    rules: list[ManifestRule]
    tests: Tests
    examples: list[Example]
    dependencies: list[Dependency]
    provenance: Provenance
    files: list[File]
    references: Any = None
    modalities: Any = None
    extraction: Any = None


class Signature(Record, frozen=True):
    algorithm: Literal["ed25519"]
    key_id: str
    manifest_digest: Digest
    signature: str


class Additions(Record, frozen=True):
    """What the container has no place for."""

    format_version: int
    engine: str
    """The oldest release that can run the pack."""
    source: dict[str, Any]
    capabilities: list[str]
    """For people and other tools. We work them out again from the content."""
