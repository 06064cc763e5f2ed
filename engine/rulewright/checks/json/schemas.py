"""Compiling a JSON Schema that can reach nothing outside itself, and wording its errors."""

import graphlib
import re
from collections.abc import Iterator, Mapping
from typing import Any

import jsonschema_rs

from rulewright.core.errors import suggest
from rulewright.core.finding import Finding
from rulewright.core.jsonspans import pointer
from rulewright.core.parameters import bad_parameter
from rulewright.core.strictjson import deeper_than, dump, identity

_ONE_SCHEMA = (
    "additionalItems additionalProperties contains contentSchema else if items not propertyNames then "
    "unevaluatedItems unevaluatedProperties allOf anyOf oneOf prefixItems"
)
_NAMED_SCHEMAS = "$defs definitions dependencies dependentSchemas patternProperties properties"
_PLAIN = (
    "$anchor $comment $dynamicAnchor $dynamicRef $id $recursiveAnchor $recursiveRef $ref $schema $vocabulary const "
    "contentEncoding contentMediaType default dependentRequired deprecated description enum examples "
    "exclusiveMaximum exclusiveMinimum format maxContains maxItems maxLength maxProperties maximum minContains "
    "minItems minLength minProperties minimum multipleOf pattern readOnly required title type uniqueItems writeOnly "
    "discriminator"
)
_KEYWORDS = frozenset(f"{_ONE_SCHEMA} {_NAMED_SCHEMAS} {_PLAIN}".split())
# For each draft, the keywords that came after it.
_LATER = {"2020-12": {"$recursiveRef"}, "2019-09": {"prefixItems", "$dynamicRef"}}
_LATER["draft-07"] = {"$recursiveRef", "dependentRequired", "dependentSchemas", "minContains", "maxContains"}
_LATER["draft-07"] |= {"unevaluatedItems", "unevaluatedProperties", *_LATER["2019-09"]}
_LATER["draft-06"] = {"if", "then", "else", *_LATER["draft-07"]}
_LATER["draft-04"] = {"const", "contains", "propertyNames", *_LATER["draft-06"]}
_ONLY_WITH = {"then": "if", "else": "if", "minContains": "contains", "maxContains": "contains"}
_ANNOTATIONS = {"$ref", "$schema", "$id", "$comment", "$defs", "definitions", "title", "description", "default"}
_LONGEST_MESSAGE = 300
_DEEPEST_EXPLAINED = 6


class _UniqueItems:
    """The library compares each pair of numbers that a float cannot tell apart: a minute for 4,000 of them."""

    def __init__(self, schema: Any, required: Any, path: Any) -> None:
        self._required = required

    def validate(self, value: Any) -> None:
        if self._required and isinstance(value, list) and len(set(map(identity, value))) < len(value):
            raise ValueError("The list has the same item twice")


def compile_schema(
    schema: Any, *, strict: bool = True, formats: bool = True, supplied: Mapping[str, Any] | None = None
) -> jsonschema_rs.Validator:
    def retrieve(uri: str) -> Any:
        if uri not in (supplied or {}):
            raise LookupError("a $ref may lead only to a schema given in `schemas`")
        return (supplied or {})[uri]

    if strict:
        for each in (schema, *(supplied or {}).values()):
            named = str(each.get("$schema")) if isinstance(each, dict) else ""
            _refuse_ignored_keywords(each, (), next((draft for draft in _LATER if draft in named), "2020-12"))
    try:
        return jsonschema_rs.validator_for(
            schema,
            validate_formats=formats,
            ignore_unknown_formats=not strict,
            retriever=retrieve,
            mask="The value",
            keywords={"uniqueItems": _UniqueItems},
            pattern_options=jsonschema_rs.RegexOptions(),
        )
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        place = pointer(getattr(error, "instance_path", ()))
        cause = str(getattr(error, "message", error)).rstrip(".")
        hint = "Patterns run in linear time, without look-around or back-references." if "regex" in cause else None
        raise bad_parameter(f"The schema is not valid{place and f' at {place}'}: {cause}.", hint) from None


def _refuse_ignored_keywords(schema: Any, path: tuple[str | int, ...], draft: str) -> None:
    """A validator skips what it does not know, so a misspelt keyword would let everything through."""
    if isinstance(schema, list):
        for index, item in enumerate(schema):
            _refuse_ignored_keywords(item, (*path, index), draft)
    if not isinstance(schema, dict):
        return
    for keyword, value in schema.items():
        here = (*path, keyword)
        if keyword not in _KEYWORDS and not str(keyword).startswith("x-"):
            hint = f"{suggest(keyword, _KEYWORDS)} To allow unknown keywords, set strict to false."
            raise bad_parameter(f"The schema has an unknown keyword at {pointer(here)}.", hint)
        if (
            keyword in _LATER[draft]
            or (keyword in _ONLY_WITH and _ONLY_WITH[keyword] not in schema)
            or (keyword == "additionalItems" and not isinstance(schema.get("items"), list))
            or (draft.startswith("draft") and "$ref" in schema and keyword not in _ANNOTATIONS)
        ):
            hint = "It belongs to another draft, or needs another keyword beside it. Fix that, or set strict to false."
            raise bad_parameter(f"The schema's draft ignores the keyword at {pointer(here)}.", hint)
        if keyword in _ONE_SCHEMA.split():
            _refuse_ignored_keywords(value, here, draft)
        elif keyword in _NAMED_SCHEMAS.split() and isinstance(value, dict):
            for name, member in value.items():
                _refuse_ignored_keywords(member, (*here, name), draft)


def has_recursive_union(schema: Any) -> bool:
    """Explaining a failure of such a schema takes time that is exponential in the depth of the value."""
    if not isinstance(schema, dict) or not re.search('"(?:one|any)Of"', dump(schema)):
        return False
    parts = {"#": schema}
    for section in ("$defs", "definitions"):
        parts |= {f"#/{section}/{name}": part for name, part in schema.get(section, {}).items()}
    references = {name: re.findall(r'"\$ref": "([^"]*)"', dump(part)) for name, part in parts.items()}
    try:
        graphlib.TopologicalSorter(references).prepare()
    except graphlib.CycleError:
        return True
    return False


def schema_findings(
    validator: jsonschema_rs.Validator, value: Any, *, recursive_union: bool = False
) -> Iterator[Finding]:
    """Every error, by path. Strings are never repeated, since they may be long or private."""
    if validator.is_valid(value):
        return
    found = False
    for error in () if recursive_union and deeper_than(value, _DEEPEST_EXPLAINED) else validator.iter_errors(value):
        found = True
        yield Finding(_describe(error), label=error.kind.name, path=pointer(error.instance_path))
    if not found:
        yield Finding("The value does not match the schema.", label="schema", path="")


def _describe(error: jsonschema_rs.ValidationError) -> str:
    message = error.message
    if options := getattr(error.kind, "options", None):  # The library lists only the first few.
        return f"The value must be one of {dump(options)[1:-1][:1000]}."
    if branches := getattr(error.kind, "context", None):
        depth = len(error.instance_path)
        reasons = (
            f"{pointer(each[0].instance_path[depth:])} {_describe(each[0])}".strip() for each in branches if each
        )
        message = f"{message.partition(' listed')[0]} allowed here: {' Or: '.join(dict.fromkeys(reasons))}"
    elif isinstance(error.instance, int | float) and abs(error.instance) < 1e6:  # A longer one could be an id.
        message = re.sub("^The value", f"The value {str(error.instance).lower()}", message)
    return message[:_LONGEST_MESSAGE].rstrip(".") + "."
