"""Starting a new pack, and the JSON Schema that lets an editor complete it."""

import json
import re
from pathlib import Path
from typing import Any

import msgspec

from rulewright._core.errors import RulewrightError
from rulewright._core.files import read_text, write_atomically
from rulewright._core.parameters import parameter_schema
from rulewright._host.host import default_host
from rulewright.packs._folder import SOURCE_FILE
from rulewright.packs._lookup import is_built_in
from rulewright.packs._source import NAME, Source

STARTER = "acme/check"

_STARTER_FILE = Path(__file__).with_name("starter") / SOURCE_FILE
_PARAM = {"type": "object", "properties": {"param": {"type": "string"}}, "required": ["param"]}


def start_pack(name: str, folder: Path, source: str | None = None) -> list[Path]:
    """Write `source`, or a small pack. An existing README is left alone, and an existing pack is never overwritten."""
    require_name(name)
    if (folder / SOURCE_FILE).exists():
        hint = "Name another folder: rulewright init NS/NAME DIR"
        raise RulewrightError("A pack is already here.", code="pack.exists", where=str(folder / SOURCE_FILE), hint=hint)
    files = {
        folder / SOURCE_FILE: source or read_text(_STARTER_FILE).replace(STARTER, name),
        folder / "pack.schema.json": json.dumps(source_schema(), indent=1) + "\n",
    }
    if not (folder / "README.md").exists():
        files[folder / "README.md"] = (
            f"# {name}\n\nSay what this pack checks, and for whom. Registries show this page.\n"
        )
    for path, text in files.items():
        write_atomically(path, text.encode())
    return list(files)


def require_name(name: str) -> None:
    if not re.fullmatch(NAME, name):
        hint = "Write it as namespace/name, in lower-case letters, digits and hyphens."
        raise RulewrightError(f'"{name}" is not a pack name.', code="pack.name", hint=hint)
    if is_built_in(name):
        raise RulewrightError(
            f'"{name}" is the name of a built-in pack.',
            code="pack.name",
            hint="It loads without a pull. Give a pack of your own another name.",
        )


def source_schema() -> dict[str, Any]:
    """The schema of pack.yaml, with the parameters of every installed check."""
    schema = msgspec.json.schema(Source)
    host = default_host()
    by_kind = {}
    for kind in host.names("checks"):
        try:
            by_kind[kind] = parameter_schema(host.load("checks", kind))
        except RulewrightError:
            continue  # A broken plugin is for `rulewright plugins` to report.
    rule = schema["$defs"]["RuleSpec"]
    rule["properties"]["check"]["examples"] = list(by_kind)
    rule["allOf"] = []
    for kind, parameters in by_kind.items():
        schema["$defs"] |= parameters.pop("$defs", {})
        parameters["properties"] = {name: _as_written(each) for name, each in parameters["properties"].items()}
        rule["allOf"].append(
            {"if": {"properties": {"check": {"const": kind}}}, "then": {"properties": {"with": parameters}}}
        )
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def _as_written(schema: dict[str, Any]) -> dict[str, Any]:
    """In a pack, a value may be a parameter, and a list may be one string."""
    forms = [schema, _PARAM, *([{"type": "string"}] if schema.get("type") == "array" else [])]
    return {"anyOf": forms, "description": schema.get("description", "")}
