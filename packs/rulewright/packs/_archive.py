"""An .rlpack whose structure and digests have been checked. Whether to trust it is decided elsewhere."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import msgspec
from packaging.version import Version

from rulewright._core.errors import RulewrightError
from rulewright._core.files import digest, read_bytes, require_version
from rulewright.packs._container import canonical, damaged, largest_archive, read_canonical, read_zip, write_zip
from rulewright.packs._layout import OUR_FILE, OUR_KEY, OUR_VERSION, Additions, Dependency, Manifest, Signature
from rulewright.packs._manifest import ENGINE
from rulewright.packs._pack import Pack
from rulewright.packs._records import describe_place, read_record, read_stored
from rulewright.packs._source import Source
from rulewright.security._keys import SigningKey, fingerprint

# The other tool gives rules of these kinds extra keys. They are readable, and an error only when the pack is run.
_FOREIGN_KINDS = (
    *("hybrid", "table.arithmetic", "layout.compliance", "media.metric", "chart.data_match", "cross_modal.match"),
    *("media.pii_screen", "synthetic.media_flag", "render.check", "audio.script_adherence"),
)
_FOREIGN_OUTCOMES = {"golden": "pass", "mutation": "block", "fail_closed": "block"}

FindParent = Callable[[Dependency], Pack]


@dataclass(frozen=True)
class Archive:
    members: Mapping[str, bytes]
    manifest: Manifest
    signatures: tuple[Signature, ...]
    where: str

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> "Archive":
        return cls.from_bytes(read_bytes(path, largest_archive()), str(path))

    @classmethod
    def from_bytes(cls, data: bytes, where: str) -> "Archive":
        return cls.from_members(read_zip(data, where), where)

    @classmethod
    def from_members(cls, members: Mapping[str, bytes], where: str) -> "Archive":
        manifest = _read_manifest(members["manifest.json"], where)
        listed = {file.path: file for file in manifest.files}
        for name in listed.keys() ^ {name for name in members if name.startswith("payload/")}:
            damaged(where, f"{name} is in the manifest or in the archive, but not in both.")
        for name, file in listed.items():
            if (found := digest(members[name])) != file.sha256 or len(members[name]) != file.size:
                damaged(where, f"{name} has the digest {found}, but the manifest says {file.sha256}.")
        signatures = tuple(_read_signature(name, members[name], manifest, where) for name in members if name[0] == "s")
        return cls(members, manifest, signatures, where)

    @property
    def name(self) -> str:
        return f"{self.manifest.package.namespace}/{self.manifest.package.name}"

    @property
    def digest(self) -> str:
        return self.manifest.manifest_digest

    def to_bytes(self) -> bytes:
        return write_zip(self.members, self.where)

    def signed(self, key: SigningKey) -> "Archive":
        key_id = fingerprint(key.public)
        signature = Signature("ed25519", key_id, self.digest, key.sign(self.members["manifest.json"]))
        added = {f"signatures/{key_id}.json": canonical(msgspec.to_builtins(signature))}
        return Archive.from_members({**self.members, **added}, self.where)

    def outside_parents(self) -> Iterator[Dependency]:
        """The packs that it extends and does not carry."""
        for index, dependency in enumerate(self.manifest.dependencies):
            inner = self._carried(index)
            yield from inner.outside_parents() if inner else [dependency]

    def to_pack(self, standing: Any, find_parent: FindParent) -> Pack:
        if self.manifest.runtime != {"type": "declarative"}:
            message = f'Its runtime is "{self.manifest.runtime.get("type")}"; only declarative packs can be run.'
            raise RulewrightError(message, code="pack.runtime", where=self.where)
        parents = []
        for index, dependency in enumerate(self.manifest.dependencies):
            inner = self._carried(index)
            parent = inner.to_pack(standing, find_parent) if inner else find_parent(dependency)
            if (parent.name, parent.digest) != (dependency.name, dependency.digest):
                damaged(self.where, f"The copy of {dependency.name} is not the one that it pins.")
            parents.append(parent)
        source = read_record(self._source(), Source, lambda place: describe_place(self.where, place), "pack.invalid")
        payload = {name: data for name, data in self.members.items() if name.startswith("payload/")}
        files = {name.removeprefix("payload/"): data for name, data in payload.items()}
        if len(source.extends) != len(parents) or not set(source.file_names) <= files.keys():
            damaged(self.where, "It refers to a file or a pack that it does not list.")
        return Pack(
            source=source,
            files=files,
            parents=tuple(parents),
            origin=self.where,
            standing=standing,
            stored_manifest=self.members["manifest.json"],
            stored_payload=payload,
        )

    def _carried(self, index: int) -> "Archive | None":
        prefix = f"payload/extends/{index}/"
        inner = {name.removeprefix(prefix): data for name, data in self.members.items() if name.startswith(prefix)}
        return Archive.from_members(inner, f"{self.where}, extends[{index}]") if "manifest.json" in inner else None

    def _source(self) -> dict[str, Any]:
        manifest = self.manifest
        ours = OUR_FILE in self.members
        rules = []
        for rule in manifest.rules:
            config = dict(rule.config)
            options = config.pop(OUR_KEY, {} if ours else {"description": rule.description})
            if not isinstance(options, dict):
                damaged(self.where, f'"{OUR_KEY}" of the rule {rule.id} is not an object.')
            scope = {"scope": "artifacts"} if rule.artifact else {}
            rules.append(
                {**scope, **options, "id": rule.id, "check": rule.kind, "severity": rule.severity, "with": config}
            )
        cases = [(case, group) for group in _FOREIGN_OUTCOMES for case in getattr(manifest.tests, group)]
        if ours:
            cases.sort(key=lambda entry: entry[0].id)
        return {
            "extends": [dependency.name for dependency in manifest.dependencies],
            **(self._additions().source if ours else {}),
            "name": self.name,
            "version": manifest.package.version,
            "description": manifest.metadata.description,
            "license": manifest.metadata.license,
            "rules": rules,
            "tests": [
                {
                    "context": case.context or None,
                    **(case.input | case.expected if ours else _foreign_case(case, group)),
                }
                for case, group in cases
            ],
        }

    def _additions(self) -> Additions:
        additions = read_stored(self.members[OUR_FILE], Additions, f"{self.where}, {OUR_FILE}", version=OUR_VERSION)
        try:
            if Version(additions.engine) <= Version(ENGINE):
                return additions
        except ValueError:  # Not only InvalidVersion: int() refuses thousands of digits.
            pass
        message = f"It needs Rulewright {additions.engine[:64]}."
        raise RulewrightError(message, code="format.newer", where=self.where, hint="Upgrade Rulewright.")


def _foreign_case(case: Any, group: str) -> dict[str, Any]:
    output = case.input["text"] if case.input.keys() == {"text"} else case.input or ""
    return {"name": case.id, "output": output, "expect": _FOREIGN_OUTCOMES[group]}


def _read_manifest(data: bytes, where: str) -> Manifest:
    file = f"{where}, manifest.json"
    value = read_canonical(data, file)
    require_version(value.get("format_version") if isinstance(value, dict) else None, 1, file)
    actual = digest(canonical({key: item for key, item in value.items() if key != "manifest_digest"}))
    if value.get("manifest_digest") != actual:
        damaged(file, f"Its content has the digest {actual}, which is not the one that it states.")
    for rule in value["rules"] if isinstance(value.get("rules"), list) else ():
        if isinstance(rule, dict) and rule.get("kind") in _FOREIGN_KINDS:
            for key in rule.keys() - {"id", "kind", "severity", "description", "config"}:
                del rule[key]
    return read_record(value, Manifest, lambda place: describe_place(file, place), "archive.invalid")


def _read_signature(name: str, data: bytes, manifest: Manifest, where: str) -> Signature:
    file = f"{where}, {name}"
    signature = read_record(read_canonical(data, file), Signature, lambda _: file, "archive.invalid")
    if name != f"signatures/{signature.key_id}.json" or signature.manifest_digest != manifest.manifest_digest:
        damaged(file, "This signature was made for another manifest, or under another name.")
    return signature
