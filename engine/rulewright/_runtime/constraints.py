"""Compiling what the JSON rules allow into a response format. It only guides the model: the rules still decide."""

import json
import re
from collections.abc import Iterator
from typing import Any

from rulewright._core import strictjson
from rulewright._core.rule import Rubric, Rule
from rulewright._runtime.build import binds_reply
from rulewright.checks._json.documents import JsonFieldEnum, JsonSchema, ValidJson

Schema = dict[str, Any]

_PLAIN_PATH = re.compile(r"\$(?:\.[A-Za-z_][\w-]*)*")
_INTO_ARRAY = re.compile(r"\$\[\s*[-\d:*?]")
_INTO_DEFINITIONS = ("#/$defs/", "#/definitions/")
_LOWER = ("minimum", "exclusiveMinimum", "minLength", "minItems")
_UPPER = ("maximum", "exclusiveMaximum", "maxLength", "maxItems")
_NOTES = ("title", "description")
# Keywords that mean no less beside another schema's keywords.
_MERGEABLE = frozenset([*_LOWER, *_UPPER, *_NOTES, "type", "enum", "required", "properties", "additionalProperties"])
_STRICT = _MERGEABLE - {"minLength", "maxLength"} | {"items", "anyOf", "$defs", "$ref", "$schema"}


def compile_constraints(rubric: Rubric) -> dict[str, Any] | None:
    """`response_format`, ready for the chat API, and the ids of the `rules` that it comes from."""
    binding = [each for each in rubric.rules if binds_reply(each)]
    on_reply = [each for each in rubric.rules if not each.about_calls]
    schema: Schema = {}
    used = []
    flat_keys = {key for each in binding for key in _declared_keys(each)}
    parts = [(each, part) for each in binding if (part := _schema_of(each, flat_keys))]
    # A $ref holds only while its schema stays the root and what it points to is unchanged.
    for each, part in sorted(parts, key=lambda pair: not any(_references(pair[1]))):
        is_open = all(ref.startswith(_INTO_DEFINITIONS) for ref in _references(schema))
        if not schema or (is_open and not any(_references(part))):
            schema = _merged(schema, part) if schema else part
            used.append(each.id)
    valid = [each.id for each in binding if isinstance(each.check, ValidJson) and each.at is None]
    rules = [each.id for each in binding if each.id in (*used, *valid)]
    if schema:
        named = {"name": "reply", "schema": schema, "strict": schema.get("type") == "object" and _is_strict(schema)}
        return {"response_format": {"type": "json_schema", "json_schema": named}, "rules": rules}
    wants_array = any(_INTO_ARRAY.match(each.at or "") for each in on_reply)
    unread = any(isinstance(each.check, JsonSchema) and each.at is None for each in on_reply)
    if valid and not wants_array and not unread:
        return {"response_format": {"type": "json_object"}, "rules": rules}
    return None


def _declared_keys(rule: Rule) -> list[str]:
    schema = rule.check.schema if isinstance(rule.check, JsonSchema) else None
    return [*schema.get("properties", ()), *schema.get("required", ())] if isinstance(schema, dict) else []


def _schema_of(rule: Rule, flat_keys: set[str]) -> Schema | None:
    """A field with dots is taken as nested, unless it is among `flat_keys`."""
    if not _PLAIN_PATH.fullmatch(rule.at or "$"):
        return None
    keys = (rule.at or "$").split(".")[1:]
    if isinstance(rule.check, JsonFieldEnum):
        field = rule.check.field
        schema: Schema = {"enum": rule.check.values}
        keys += [field] if field in flat_keys else field.split(".")
    elif isinstance(rule.check, JsonSchema) and isinstance(rule.check.schema, dict):
        schema = rule.check.schema
        if any(keys or not ref.startswith("#") for ref in _references(schema)):
            return None
    else:
        return None
    for key in reversed(keys):
        # llama.cpp allows no other properties unless it is told to.
        schema = {"type": "object", "properties": {key: schema}, "required": [key], "additionalProperties": True}
    copy: Schema = json.loads(strictjson.dump(schema))
    return copy


def _references(value: Any) -> Iterator[str]:
    if isinstance(value, dict) and isinstance(value.get("$ref"), str):
        yield value["$ref"]
    if isinstance(value, dict | list | tuple):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _references(member)


def _merged(first: Any, second: Any) -> Any:
    """A schema that allows whatever both do. Servers handle one flat schema far better than allOf."""
    if not isinstance(first, dict) or not isinstance(second, dict):
        return second if first is True else first
    if second.keys() - _MERGEABLE:
        if first.keys() - _MERGEABLE:
            return first | {"allOf": [*first.get("allOf", ()), second]}
        first, second = second, first
    merged = second | first
    for keyword in first.keys() & second.keys():
        ours = first[keyword]
        theirs = second[keyword]
        if keyword in _LOWER or keyword in _UPPER:
            merged[keyword] = (max if keyword in _LOWER else min)(ours, theirs)
        elif keyword == "enum":
            merged[keyword] = [value for value in ours if value in theirs] or ours
        elif keyword == "required":
            merged[keyword] = list(dict.fromkeys([*ours, *theirs]))
        elif keyword == "properties":
            merged[keyword] = {key: _merged(ours.get(key, True), theirs.get(key, True)) for key in ours | theirs}
        elif keyword == "additionalProperties":
            merged[keyword] = _merged(ours, theirs)
    return merged


def _is_strict(schema: Any) -> bool:
    """OpenAI's strict mode takes only typed, closed objects whose properties are all required, and few keywords."""
    if not isinstance(schema, dict) or schema.keys() - _STRICT or not schema.keys() & {"type", "anyOf", "$ref"}:
        return False
    properties = schema.get("properties", {})
    kind = schema.get("type", "")
    is_closed = schema.get("additionalProperties") is False and {*properties} == {*schema.get("required", ())}
    if "object" in kind and not is_closed:
        return False
    members = [*properties.values(), *schema.get("$defs", {}).values(), *schema.get("anyOf", ())]
    return all(map(_is_strict, [*members, schema.get("items")] if "array" in kind else members))
