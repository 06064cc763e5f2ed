"""Arguments whose JSON type is not the one that their tool declares.

Frameworks convert them after the decision, so a rule would read `"yes"` where the tool gets `True`.
"""

from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

from rulewright._core.finding import Finding

Schema = Mapping[str, Any]

_TYPES = {bool: "boolean", str: "string", list: "array", dict: "object"}


def mistyped(arguments: Any, schema: Schema | None) -> list[Finding]:
    """Nothing else of the schema is applied, since the framework refuses the rest and does not change it."""
    if not schema or not isinstance(arguments, dict):
        return []
    return list(_findings(arguments, [schema], schema, ""))


def _findings(value: Any, schemas: list[Any], root: Schema, path: str) -> Iterator[Finding]:
    choices = [choice for schema in schemas for choice in _choices(schema, root, frozenset())]
    if value is None or not choices or not all(map(_declared, choices)):
        return
    given = "number" if isinstance(value, int | float | Decimal) and type(value) is not bool else _TYPES[type(value)]
    fitting = [
        each for each in choices if given in _declared(each) or (given == "number" and "integer" in _declared(each))
    ]
    if not fitting:
        wanted = " or ".join(dict.fromkeys(name for choice in choices for name in _declared(choice)))
        yield Finding(f'The argument "{path}" has the type {given}.', f"Give it the type {wanted}.")
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from _findings(item, _of_field(fitting, name), root, f"{path}.{name}" if path else name)
    elif isinstance(value, list):
        for place, item in enumerate(value):
            yield from _findings(item, [_of_item(each, place) for each in fitting], root, f"{path}[{place}]")


def _choices(schema: Any, root: Schema, followed: frozenset[str]) -> Iterator[Schema]:
    """The alternatives of a schema. One that cannot be read allows anything."""
    if not isinstance(schema, Mapping):
        yield {}
    elif isinstance(reference := schema.get("$ref"), str):
        if reference not in followed:
            yield from _choices(_referenced(reference, root), root, followed | {reference})
    elif "type" not in schema and (alternatives := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf")):
        for alternative in alternatives:
            yield from _choices(alternative, root, followed)
    else:
        yield schema


def _referenced(reference: str, root: Schema) -> Any:
    found: Any = {"#": root}
    for key in reference.split("/"):
        found = found.get(key) if isinstance(found, Mapping) else None
    return found


def _declared(schema: Schema) -> list[str]:
    """Gemini's schemas spell their types in capitals."""
    types = schema.get("type") or []
    return [str(name).lower() for name in (types if isinstance(types, list) else [types])]


def _of_field(objects: list[Schema], name: str) -> list[Any]:
    """Of a union's members, those that do not take this field have no say in its type."""
    fields = [(each.get("properties") or {}).get(name, each.get("additionalProperties")) for each in objects]
    return [field for field in fields if field not in (None, False)]


def _of_item(array: Schema, place: int) -> Any:
    leading = array.get("prefixItems") or ()
    return leading[place] if place < len(leading) else array.get("items")
