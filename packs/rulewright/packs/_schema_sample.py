"""A made-up value for a JSON Schema. It is a best effort, so the caller checks it."""

import math
import re
import string
from typing import Any

_DEEPEST = 8
_LONGEST = 200
_FORMATS = {
    "date": "2026-01-01",
    "date-time": "2026-01-01T12:00:00Z",
    "time": "12:00:00Z",
    "duration": "P1D",
    "email": "someone@example.com",
    "hostname": "example.com",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "uri": "https://example.com/",
    "uuid": "00000000-0000-4000-8000-000000000000",
}
# One atom of a simple pattern with its count: a class, an escape or a character.
_ATOM = re.compile(r"(\[(?:\\.|[^\]\\])*\]|\\.|[^()|^$])(?:\{(\d+)[\d,]*\}|([*?])|\+)?\??")
_FIRST_CHOICE = re.compile(r"\((?:\?:)?([^()|]*)[^()]*\)")


def sample_of(schema: Any, root: dict[str, Any], depth: int = 0) -> Any:
    """The smallest value that seems to fit. `root` is what a `$ref` points into."""
    if not isinstance(schema, dict) or depth > _DEEPEST:
        return "example"
    if "const" in schema:
        return schema["const"]
    for key in ("enum", "examples"):
        if isinstance(schema.get(key), list) and schema[key]:
            return schema[key][0]
    if merged := _merged(schema, root):
        return sample_of(merged, root, depth + 1)
    kind = schema.get("type", "object" if {"properties", "required"} & schema.keys() else "string")
    if isinstance(kind, list):
        kind = next((each for each in kind if each != "null"), "null")
    match kind:
        case "object":
            fields = schema.get("properties", {})
            return {name: sample_of(fields.get(name), root, depth + 1) for name in schema.get("required", ())}
        case "array":
            first = [sample_of(each, root, depth + 1) for each in schema.get("prefixItems", ())]
            count = _least(schema, "minItems") - len(first)
            return first + [sample_of(schema.get("items"), root, depth + 1)] * count if count > 0 else first
        case "integer" | "number":
            return _number(schema)
        case "string":
            return _text(schema)
    return True if kind == "boolean" else None


def _merged(schema: dict[str, Any], root: dict[str, Any]) -> dict[str, Any] | None:
    """The schema with its reference, its `allOf`, or the first of its choices folded in."""
    key = next((key for key in ("$ref", "allOf", "anyOf", "oneOf") if key in schema), None)
    if key is None:
        return None
    if key == "$ref":
        target: Any = root
        for step in schema[key].split("/")[1:]:
            target = target.get(step) if isinstance(target, dict) else None
        parts = [target]
    else:
        parts = schema[key] if key == "allOf" else schema[key][:1]
    merged = {name: value for name, value in schema.items() if name != key}
    for part in (each for each in parts if isinstance(each, dict)):
        fields = merged.get("properties", {}) | part.get("properties", {})
        required = [*merged.get("required", ()), *part.get("required", ())]
        merged |= part
        if fields or required:
            merged |= {"properties": fields, "required": required}
    return merged


def _number(schema: dict[str, Any]) -> float:
    low = schema.get("minimum", schema.get("exclusiveMinimum"))
    high = schema.get("maximum", schema.get("exclusiveMaximum"))
    step = schema.get("multipleOf", 1)
    if low is None:
        value = step if high is None else min(step, (math.ceil(high / step) - 1) * step)
    elif "minimum" in schema:
        value = math.ceil(low / step) * step
    else:
        value = (math.floor(low / step) + 1) * step
    is_too_high = high is not None and (value > high or value == schema.get("exclusiveMaximum"))
    number: float = (low + high) / 2 if is_too_high and low is not None else value
    return number


def _text(schema: dict[str, Any]) -> str:
    if isinstance(schema.get("default"), str):
        return str(schema["default"])
    if schema.get("format") in _FORMATS:
        return _FORMATS[schema["format"]]
    text = _matching(schema["pattern"]) if "pattern" in schema else "example"
    text = text.ljust(_least(schema, "minLength"), text[-1:] or "x")
    return text[: int(schema.get("maxLength", len(text)))]


def _least(schema: dict[str, Any], keyword: str) -> int:
    """A count may be written as 2.0."""
    return min(int(schema.get(keyword, 0)), _LONGEST)


def _matching(pattern: str) -> str:
    """For the patterns that ids have, such as ^#W\\d{7}$."""
    text = ""
    for atom, count, optional in _ATOM.findall(_FIRST_CHOICE.sub(r"\1", pattern).partition("|")[0]):
        try:
            fitting = (each for each in f"{string.ascii_letters}1{string.printable}" if re.fullmatch(atom, each))
            text += next(fitting, atom[-1]) * (0 if optional else min(int(count or 1), _LONGEST))
        except re.error:
            break
    return text
