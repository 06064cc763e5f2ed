"""A check's parameters, validated and described from its dataclass fields."""

import dataclasses
import functools
import math
import re
from collections.abc import Callable, Iterator, KeysView, Mapping, Sequence, ValuesView
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import msgspec

from rulewright._core.dataclass import dataclass
from rulewright._core.errors import RulewrightError, suggest
from rulewright._core.values import detach

Count = Annotated[int, msgspec.Meta(ge=0)]
Text = Annotated[str, msgspec.Meta(min_length=1)]


def doc(description: str) -> msgspec.Meta:
    """Describe a parameter for the schema and the reference: `Annotated[int, doc("Most words allowed.")]`."""
    return msgspec.Meta(description=description)


@dataclass(frozen=True)
class InPython:
    """Marks a parameter for which a typed constructor `accepts` more than a pack may give, such as a file's path."""

    accepts: str
    convert: Callable[[Any], Any]


@functools.cache
def parameter_types(cls: type) -> dict[str, Any]:
    hints = get_type_hints(cls, include_extras=True)
    return {field.name: hints[field.name] for field in dataclasses.fields(cls) if field.init}


def bind(cls: type, kind: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """Check `given` against the fields of `cls`, and return the values as their declared types."""
    types = parameter_types(cls)
    for name in given:
        if name not in types:
            raise bad_parameter(f'{kind} has no parameter "{name}".', suggest(name, types))
    for field in dataclasses.fields(cls):
        required = field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING
        if field.init and required and field.name not in given:
            raise bad_parameter(f'{kind} needs the parameter "{field.name}".')
    return {name: convert(value, types[name], f'The parameter "{name}" of {kind}') for name, value in given.items()}


def convert(value: Any, annotation: Any, what: str) -> Any:
    """`value` as the annotated type. A bare string stands for a list of one, never for a list of letters."""
    if isinstance(value, float) and not math.isfinite(value):
        raise bad_parameter(f"{what} must be a finite number.")
    if isinstance(value, Iterator | KeysView | ValuesView):
        value = list(value)
    try:
        return msgspec.convert(detach(value), annotation)
    except msgspec.ValidationError as error:
        if isinstance(value, str) and _takes_list(annotation):
            return convert([value], annotation, what)
        choices = _choices(annotation)
        hint = suggest(value, choices) if choices and "enum" in str(error) else None
        problem = re.sub(r"^(Expected|Invalid)", lambda word: word[0].lower(), str(error))
        raise bad_parameter(f"{what} is wrong: {problem}.", hint) from None
    except TypeError:
        return value  # A type that no pack file could give, such as a callable: the check looks after it.


def parameter_schema(cls: type) -> dict[str, Any]:
    """The JSON Schema of a check's `with:` block."""
    definitions = msgspec.json.schema_components([cls], schema_hook=lambda _: {"$comment": "a Python object"})[1]
    own = definitions.pop(cls.__name__)
    return {**own, "additionalProperties": False, **({"$defs": definitions} if definitions else {})}


def bad_parameter(message: str, hint: str | None = None) -> RulewrightError:
    return RulewrightError(message, code="check.parameter", hint=hint)


def _takes_list(annotation: Any) -> bool:
    return get_origin(annotation) in (tuple, list, Sequence, frozenset) or any(map(_takes_list, get_args(annotation)))


def _choices(annotation: Any) -> list[str]:
    return [name for part in get_args(annotation) for name in ([part] if isinstance(part, str) else _choices(part))]
