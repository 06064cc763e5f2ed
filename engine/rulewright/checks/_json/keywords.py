"""The parts of a schema, and what is wrong with one that cannot be used."""

from collections.abc import Iterator
from typing import Any

from rulewright._core.errors import RulewrightError, suggest
from rulewright._core.jsonspans import pointer
from rulewright._core.parameters import bad_parameter

Place = tuple[str | int, ...]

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
_LONGEST_CAUSE = 300


def subschemas(schema: Any, path: Place = ()) -> Iterator[tuple[Place, dict[str, Any]]]:
    """The schema and each one inside it, with its place."""
    if isinstance(schema, list):
        for index, item in enumerate(schema):
            yield from subschemas(item, (*path, index))
    if not isinstance(schema, dict):
        return
    yield path, schema
    for keyword, value in schema.items():
        if keyword in _ONE_SCHEMA.split():
            yield from subschemas(value, (*path, keyword))
        elif keyword in _NAMED_SCHEMAS.split() and isinstance(value, dict):
            for name, member in value.items():
                yield from subschemas(member, (*path, keyword, name))


def refuse_ignored_keywords(document: Any) -> None:
    """A validator skips what it does not know, so a misspelt keyword would let everything through."""
    named = str(document.get("$schema")) if isinstance(document, dict) else ""
    draft = next((draft for draft in _LATER if draft in named), "2020-12")
    for path, schema in subschemas(document):
        for keyword in schema:
            place = pointer((*path, keyword))
            if keyword not in _KEYWORDS and not str(keyword).startswith("x-"):
                hint = f"{suggest(keyword, _KEYWORDS)} To allow unknown keywords, set strict to false."
                raise bad_parameter(f"The schema has an unknown keyword at {place}.", hint)
            if _is_ignored(keyword, schema, draft):
                hint = (
                    "It belongs to another draft, or needs another keyword beside it. Fix that, or set strict to false."
                )
                raise bad_parameter(f"The schema's draft ignores the keyword at {place}.", hint)


def _is_ignored(keyword: str, schema: dict[str, Any], draft: str) -> bool:
    return (
        keyword in _LATER[draft]
        or (keyword in _ONLY_WITH and _ONLY_WITH[keyword] not in schema)
        or (keyword == "additionalItems" and not isinstance(schema.get("items"), list))
        or (draft.startswith("draft") and "$ref" in schema and keyword not in _ANNOTATIONS)
    )


def invalid_schema(place: Place, cause: str) -> RulewrightError:
    where = f" at {pointer(place)}" if place else ""
    return bad_parameter(f"The schema is not valid{where}: {cause[:_LONGEST_CAUSE].rstrip('.')}.")


def metaschema_fault(schema: Any) -> RulewrightError | None:
    """The likeliest reason why a schema breaks its draft's rules.

    The fast validator says only that some outer part matches no alternative. `jsonschema` ranks the alternatives, and
    so arrives at the keyword that is wrong.
    """
    import jsonschema

    draft: Any = jsonschema.Draft202012Validator
    if isinstance(schema, dict) and isinstance(schema.get("$schema"), str):
        draft = jsonschema.validators.validator_for(schema, draft)
    fault = jsonschema.exceptions.best_match(draft(draft.META_SCHEMA).iter_errors(schema))
    if fault is None:
        return None
    while fault.context:  # The alternatives tie, and a metaschema lists the usual one first.
        fault = fault.context[0]
    return invalid_schema(tuple(fault.absolute_path), fault.message)
