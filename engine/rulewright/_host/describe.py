"""What is installed, as plain data for listings and references."""

import inspect
import json
from typing import Any

from rulewright._core.errors import RulewrightError
from rulewright._core.parameters import parameter_schema
from rulewright._host.host import GROUPS, Host


def describe_plugins(host: Host) -> dict[str, Any]:
    """What each plugin provides, and what is broken or provided twice. Nothing that they name is imported."""
    plugins: dict[str, dict[str, list[str]]] = {}
    problems = [f'The plugin "{name}" did not load ({why}).' for name, why in host.broken.items()]
    for group in GROUPS:
        for name in host.names(group):
            for provider in host.providers[group][name]:
                plugins.setdefault(provider.plugin, {}).setdefault(group, []).append(name)
            try:
                host.provider(group, name)
            except RulewrightError as duplicate:
                problems.append(str(duplicate))
    return {"plugins": plugins, "problems": problems}


def describe_check(host: Host, kind: str) -> dict[str, Any]:
    cls = host.load("checks", kind)
    description = inspect.cleandoc(cls.__doc__ or "")
    return {
        "kind": kind,
        "plugin": host.provider("checks", kind).plugin,
        "summary": description.partition("\n")[0],
        "description": description,
        "parameters": parameter_schema(cls),
    }


def parameter_rows(schema: dict[str, Any]) -> list[tuple[str, str, str, str]]:
    """Each parameter's name, type, default and meaning."""
    return [
        (name, _type_name(spec, schema), _default(name, spec, schema), spec.get("description", ""))
        for name, spec in schema.get("properties", {}).items()
    ]


def _default(name: str, spec: dict[str, Any], schema: dict[str, Any]) -> str:
    if name in schema.get("required", ()):
        return "required"
    return "" if spec.get("default") in (None, [], (), {}) else json.dumps(spec["default"], default=str)


def _type_name(spec: dict[str, Any], root: dict[str, Any]) -> str:
    if "$ref" in spec:
        fields = root["$defs"][spec["$ref"].rpartition("/")[2]].get("properties", ())
        return "{" + ", ".join(fields) + "}"
    if "anyOf" in spec:
        names = (_type_name(each, root) for each in spec["anyOf"] if each.get("type") != "null")
        return " or ".join(dict.fromkeys(names))
    if "enum" in spec:
        return " or ".join(map(json.dumps, spec["enum"]))
    if spec.get("type") == "array":
        item = _type_name(spec.get("items") or {}, root)
        return f"list of ({item})" if " or " in item else f"list of {item}"
    return str(spec.get("type", "any"))
