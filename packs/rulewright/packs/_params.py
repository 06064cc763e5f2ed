"""A pack's parameters: defaults, validation, values typed on a command line, and `{param: name}`."""

import functools
from collections.abc import Mapping
from typing import Any

from rulewright._core import strictjson
from rulewright._core.errors import RulewrightError, suggest
from rulewright._core.finding import Reject
from rulewright._core.values import detach
from rulewright.packs._pack import Pack
from rulewright.packs._safeyaml import load_yaml


def resolve_params(pack: Pack, given: Mapping[str, Any]) -> dict[str, Any]:
    _require_known(pack, given)
    values = {}
    for name, schema in pack.params.items():
        if name not in given and "default" not in schema:
            raise _bad(f'{pack.name} needs the parameter "{name}".', f"Pass {name}=... or --param {name}=VALUE.")
        value = given[name] if name in given else schema["default"]
        # Loading the validator is slow, and the tests of the built-in packs have validated their defaults.
        is_known_good = pack.is_built_in and "default" in schema and repr(value) == repr(schema["default"])
        values[name] = detach(value) if is_known_good else _validated(pack, name, value)
    return values


def check_given(pack: Pack, given: Mapping[str, Any]) -> dict[str, Any]:
    """These values as the pack takes them, even if a required one is missing."""
    _require_known(pack, given)
    return {name: _validated(pack, name, value) for name, value in given.items()}


def read_typed(pack: Pack, typed: Mapping[str, str]) -> dict[str, Any]:
    """Read each text as its parameter's schema asks: `007` stays a string, and `a, b` can be a list."""
    return {name: _read(text, pack.params.get(name, {"type": "string"}), name) for name, text in typed.items()}


def substitute(value: Any, params: Mapping[str, Any]) -> Any:
    if isinstance(value, list):
        return [each for item in value for each in _items(item, params)]
    if not isinstance(value, dict):
        return value
    if value.keys() == {"param"} and isinstance(value["param"], str):
        return look_up(value["param"], params)
    return {key: substitute(item, params) for key, item in value.items()}


def _items(item: Any, params: Mapping[str, Any]) -> list[Any]:
    """What one item of a list stands for. `{param: NAME, spread: true}` is every item of that parameter."""
    if not (isinstance(item, dict) and item.keys() == {"param", "spread"} and item["spread"] is True):
        return [substitute(item, params)]
    value = substitute({"param": item["param"]}, params)
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple) else [value]


def substitute_with(given: dict[str, Any], params: Mapping[str, Any]) -> dict[str, Any]:
    """Fill in a `with`, which has to stay a mapping even if all of it is one parameter."""
    if not isinstance(filled := substitute(given, params), dict):
        hint = f"Say which one it sets, as in: with: {{NAME: {{param: {given['param']}}}}}"
        raise _bad(f'"with" holds values by name, and the parameter "{given["param"]}" is not a mapping.', hint)
    return filled


def look_up(name: str, params: Mapping[str, Any]) -> Any:
    if name not in params:
        raise _bad(f'The pack has no parameter "{name}".', suggest(name, params))
    return params[name]


def _require_known(pack: Pack, given: Mapping[str, Any]) -> None:
    for name in given:
        if name not in pack.params:
            raise _bad(f'{pack.name} has no parameter "{name}".', suggest(name, pack.params))


def _types(schema: Mapping[str, Any]) -> list[str]:
    named = schema.get("type", [])
    return named if isinstance(named, list) else [named]


def _is_list(schema: Mapping[str, Any]) -> bool:
    return "array" in _types(schema) and "string" not in _types(schema)


def _read(text: str, schema: Mapping[str, Any], name: str) -> Any:
    is_object = "object" in _types(schema) and text.lstrip().startswith("{")
    if "string" in _types(schema) and not is_object and not (text == "null" and "null" in _types(schema)):
        return text
    if _is_list(schema) and not text.lstrip().startswith("[") and text != "null":
        items = schema["items"] if isinstance(schema.get("items"), dict) else {}
        return [_read(item.strip(), items, name) for item in text.split(",") if item.strip()]
    try:
        return strictjson.parse(text)
    except Reject:
        return load_yaml(text, f"--param {name}")


def _validated(pack: Pack, name: str, value: Any) -> Any:
    value = [value] if isinstance(value, str) and _is_list(pack.params[name]) else detach(value)
    try:
        # Through JSON, so that tuples, sets and Decimals are judged as what they stand for, and NaN is refused.
        problem = _problem(strictjson.dump(pack.params[name]), strictjson.dump(value))
    except RulewrightError as error:
        error.where = pack.locate(("params", name))
        raise
    except (Reject, TypeError) as error:
        problem = str(error)
    if problem:
        raise _bad(f'The parameter "{name}" of {pack.name} is wrong. {problem}')
    return value


@functools.lru_cache(maxsize=256)
def _problem(schema: str, value: str) -> str | None:
    return next(map(str, _validator(schema).findings(strictjson.parse(value))), None)


@functools.lru_cache(maxsize=1024)
def _validator(schema: str) -> Any:
    from rulewright.checks._json.schemas import Schema

    return Schema(strictjson.parse(schema))


def _bad(message: str, hint: str | None = None) -> RulewrightError:
    return RulewrightError(message, code="pack.parameter", hint=hint)
