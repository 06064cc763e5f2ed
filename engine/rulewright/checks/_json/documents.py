"""Checks on a JSON document."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any

from rulewright._core import strictjson
from rulewright._core.check import Check
from rulewright._core.finding import Finding
from rulewright._core.jsonspans import pointer
from rulewright._core.parameters import Text, bad_parameter, doc
from rulewright._core.subject import Subject

if TYPE_CHECKING:
    from rulewright.checks._json.schemas import Schema


@dataclass(frozen=True, kw_only=True)
class ValidJson(Check):
    """Require strict JSON: no NaN or Infinity, no duplicate keys, nothing cut off."""

    kind = "json.valid"
    python_name = "valid_json"
    expects = "json"

    def run(self, subject: Subject) -> Iterator[Finding]:
        subject.view(_parse_text)
        yield from ()


def _parse_text(subject: Subject) -> object:
    # Under `at`, a string's `json` is the string itself, and the question is whether it holds JSON.
    return strictjson.parse(subject.text) if isinstance(subject.json, str) else None


@dataclass(frozen=True, kw_only=True)
class JsonSchema(Check):
    """Require JSON that matches a schema. Without `$schema`, the draft is 2020-12."""

    kind = "json.schema"
    python_name = "json_schema"
    example = {"schema": {"type": "object", "required": ["id"]}}
    expects = "json"
    builds_on = (ValidJson.kind,)
    schema: Annotated[dict[str, Any] | bool, doc("A JSON Schema.")]
    strict: Annotated[bool, doc("Refuse a schema with a keyword or format that would be ignored.")] = True
    formats: Annotated[bool, doc('Enforce "format", such as date and email.')] = True
    schemas: Annotated[dict[str, Any], doc("Other schemas by URI: all that a $ref can reach.")] = field(
        default_factory=dict
    )

    @cached_property
    def _compiled(self) -> "Schema":
        from rulewright.checks._json.schemas import Schema

        return Schema(self.schema, strict=self.strict, formats=self.formats, supplied=self.schemas)

    def run(self, subject: Subject) -> Iterator[Finding]:
        if subject.about in ("call", "action"):
            return self._compiled.findings_of_arguments(subject.json)
        return self._compiled.findings(subject.json)


@dataclass(frozen=True, kw_only=True)
class JsonFieldEnum(Check):
    """Require a field of a JSON object to have one of some values."""

    kind = "json.field_enum"
    python_name = "json_field_enum"
    example = {"field": "status", "values": ["open", "closed"]}
    expects = "json"
    builds_on = (ValidJson.kind,)
    field: Annotated[Text, doc("A key, or keys joined by dots for a nested field.")]
    values: Annotated[tuple[Any, ...], doc("The allowed values, compared exactly.")]

    def validate(self) -> None:
        if not self.values:
            raise bad_parameter("The list of values is empty, so nothing could pass.")

    def run(self, subject: Subject) -> Iterator[Finding]:
        value = subject.json
        keys = [self.field] if isinstance(value, dict) and self.field in value else self.field.split(".")
        for key in keys:
            if not isinstance(value, dict) or key not in value:
                yield self._finding("is missing", "missing", keys)
                return
            value = value[key]
        if strictjson.identity(value) not in map(strictjson.identity, self.values):
            yield self._finding("has a value that is not allowed", "enum", keys)

    def _finding(self, problem: str, label: str, keys: list[str]) -> Finding:
        hint = f"Set it to one of {strictjson.dump(self.values)[1:-1]}."
        return Finding(f'The field "{self.field}" {problem}.', hint, label=label, path=pointer(keys))
