"""From a Pack to the members of its archive."""

from typing import TYPE_CHECKING, Any

import msgspec

from rulewright._core.files import digest
from rulewright.packs._capabilities import capabilities
from rulewright.packs._container import canonical
from rulewright.packs._layout import FORMAT, OUR_FILE, OUR_KEY, OUR_VERSION
from rulewright.packs._source import Case, RuleSpec

if TYPE_CHECKING:
    from rulewright.packs._pack import Pack

ENGINE = "0.1.0"

_MEDIA_TYPES = {"json": "application/json", "md": "text/markdown", "py": "text/x-python"}
_IN_MANIFEST = ("name", "version", "description", "license", "rules", "tests")
_GROUPS = {"pass": "golden", "allow": "golden", "undecided": "fail_closed", "block": "fail_closed"}


def write_members(pack: "Pack") -> dict[str, bytes]:
    source = pack.source
    payload = {f"payload/{name}": data for name, data in pack.files.items()}
    for index, parent in enumerate(pack.parents):
        # A folder, a file or a built-in pack cannot be pulled by its digest later, so it travels inside.
        if parent.standing != "locked":
            payload |= {f"payload/extends/{index}/{name}": data for name, data in parent.members.items()}
    ours = {key: value for key, value in msgspec.to_builtins(source).items() if key not in _IN_MANIFEST}
    if pack.parents:
        links = zip(source.parents, pack.parents, strict=True)
        ours["extends"] = [
            {**msgspec.to_builtins(link), "pack": parent.name, "with": link.params} for link, parent in links
        ]
    additions = {"format_version": OUR_VERSION, "engine": ENGINE, "source": ours, "capabilities": capabilities(pack)}
    payload[OUR_FILE] = canonical(additions)
    namespace, name = source.name.split("/")
    manifest = {
        "format": FORMAT,
        "format_version": 1,
        "package": {"namespace": namespace, "name": name, "version": source.version, "aliases": []},
        "metadata": {
            "title": source.name,
            "description": source.description.strip() or source.name,
            "license": source.license.strip() or "NOASSERTION",
            "categories": [],
        },
        "runtime": {"type": "declarative"},
        "rules": [_rule(spec) for spec in source.rules],
        "tests": _tests(source.tests),
        "examples": [],
        "dependencies": [
            {"name": each.name, "version": each.source.version, "digest": each.digest} for each in pack.parents
        ],
        "provenance": {"builder": "rulewright", "source_repository": "", "source_revision": "", "built_at": ""},
        "files": [_file(path, payload[path]) for path in sorted(payload)],
    }
    return {"manifest.json": canonical({**manifest, "manifest_digest": digest(canonical(manifest))}), **payload}


def _rule(spec: RuleSpec) -> dict[str, Any]:
    fields = msgspec.to_builtins(spec)
    options = {key: value for key, value in fields.items() if key not in ("id", "check", "with", "severity")}
    return {
        "id": spec.id,
        "kind": spec.check,
        "severity": spec.severity,
        "description": (spec.description or "").strip() or spec.id,
        "config": {**spec.params, **({OUR_KEY: options} if options else {})},
    }


def _tests(cases: tuple[Case, ...]) -> dict[str, list[dict[str, Any]]]:
    groups: dict[str, list[dict[str, Any]]] = {"golden": [], "mutation": [], "fail_closed": []}
    for number, case in enumerate(cases, 1):
        fields = msgspec.to_builtins(case)
        context = fields.pop("context") if isinstance(case.context, dict) and case.context else {}
        expected = {key: fields.pop(key) for key in ("expect", "fails") if key in fields}
        entry = {"id": f"case-{number:04}", "input": fields, "context": context, "expected": expected}
        groups[_GROUPS.get(case.expect or "fail", "mutation")].append(entry)
    return groups


def _file(path: str, data: bytes) -> dict[str, Any]:
    media_type = _MEDIA_TYPES.get(path.rpartition(".")[2], "application/octet-stream")
    return {"path": path, "sha256": digest(data), "size": len(data), "media_type": media_type}
