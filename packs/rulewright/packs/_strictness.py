"""Whether other settings make a check stricter or looser. What is not known to be stricter counts as looser."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any, Literal

from rulewright._core import strictjson
from rulewright._core.values import as_tuple
from rulewright._host.host import BUILT_IN, default_host
from rulewright.packs._planned import installed_check

Direction = Literal["tightened", "loosened", "changed"]
Difference = tuple[Direction, str]

# Lists of the built-in checks: True if each further item forbids or requires more, False if it allows more.
_MORE_IS_STRICTER = {
    ("text.forbidden_terms", "terms"): True,
    ("text.pii_free", "types"): True,
    ("grounding.facts", "kinds"): True,
    ("sql.forbidden_functions", "functions"): True,
    ("media.forbidden_columns", "columns"): True,
    ("shell.actions", "forbid"): True,
    ("shell.branches", "protected"): True,
    ("shell.commands", "deny"): True,
    ("text.pii_free", "allow"): False,
    ("text.secret_free", "allow"): False,
    ("text.url_hosts", "hosts"): False,
    ("text.language", "languages"): False,
    ("text.one_of", "phrases"): False,
    ("text.starts_with", "phrases"): False,
    ("text.ends_with", "phrases"): False,
    ("json.field_enum", "values"): False,
    ("grounding.facts", "allow"): False,
    ("shell.hosts", "hosts"): False,
    ("trajectory.allowed_tools", "tools"): False,
    ("trajectory.no_loops", "ignore"): False,
}
_HAS_SCHEMA = ("json.schema", "trajectory.tool_arguments")
_SCHEMA_BOUNDS = {side + what for side in ("min", "max") for what in ("imum", "Length", "Items", "Properties")}
_SCHEMA_WORDING = ("description", "title", "examples", "$comment")


def compare_settings(kind: str, old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[Difference]:
    """Only a built-in check's parameters have a known meaning. A plugin's "maximum" could be anything."""
    providers = default_host().providers["checks"].get(kind, ())
    is_built_in = any(provider.plugin == BUILT_IN for provider in providers)
    if is_built_in and not _is_same(old, new):
        old = _defaults(kind) | dict(old)
        new = _defaults(kind) | dict(new)
    for name in {**old, **new}:
        before = old.get(name)
        after = new.get(name)
        if _is_same(before, after) and (name in old) == (name in new):
            continue
        if not is_built_in:
            yield "changed", went(name, before, after)
        elif (kind, name) in _MORE_IS_STRICTER:
            yield from _compare_lists(name, before, after, _MORE_IS_STRICTER[kind, name])
        elif (kind, name) == ("text.required_terms", "terms") and old["need"] == new["need"]:
            yield from _compare_lists(name, before, after, new["need"] == "all")
        elif name.startswith(("min", "max")):
            yield _compare_bounds(name, before, after)
        elif name == "schema" and kind in _HAS_SCHEMA and not _has_references(before, after):
            yield from _compare_schemas(name, before, after)
        else:
            yield from _compare_anything(name, before, after)


def went(name: str, old: Any, new: Any) -> str:
    return f"{name} went from {_shown(old)} to {_shown(new)}"


def _defaults(kind: str) -> dict[str, Any]:
    """Leaving out `maximum` does not always mean that there is none."""
    fields = dataclasses.fields(installed_check(kind))
    return {field.name: field.default for field in fields if field.default is not dataclasses.MISSING}


def _is_same(old: Any, new: Any) -> bool:
    """As JSON, in which true is not 1."""
    return strictjson.dump(old) == strictjson.dump(new)


def _compare_anything(path: str, old: Any, new: Any) -> Iterator[Difference]:
    if isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys():
        for name in old:
            yield from _compare_anything(f"{path}.{name}", old[name], new[name])
    elif not _is_same(old, new):
        yield "changed", went(path, old, new)


def _compare_lists(path: str, old: Any, new: Any, more_is_stricter: bool) -> Iterator[Difference]:
    if not all(isinstance(each, str | list | tuple) for each in (old, new)):
        yield "changed", went(path, old, new)
        return
    before = {strictjson.dump(each): each for each in as_tuple(old)}
    after = {strictjson.dump(each): each for each in as_tuple(new)}
    if lost := [each for key, each in before.items() if key not in after]:
        yield "loosened" if more_is_stricter else "tightened", f"{path} lost {_shown(lost)}"
    if gained := [each for key, each in after.items() if key not in before]:
        yield "tightened" if more_is_stricter else "loosened", f"{path} gained {_shown(gained)}"


def _compare_bounds(path: str, old: Any, new: Any) -> Difference:
    if not all(each is None or type(each) in (int, float) for each in (old, new)):
        return "changed", went(path, old, new)
    if old is None or new is None:
        is_looser = new is None
    elif path.rpartition(".")[2].startswith("min"):
        is_looser = new < old
    else:
        is_looser = new > old
    return "loosened" if is_looser else "tightened", went(path, old, new)


def _has_references(*schemas: Any) -> bool:
    """Through a reference, a stricter part may stand under `not`, and so loosen the whole."""
    return any(word in strictjson.dump(schemas) for word in ('"$ref"', '"$dynamicRef"', '"$recursiveRef"'))


def _compare_schemas(path: str, old: Any, new: Any) -> Iterator[Difference]:
    if not isinstance(old, dict) or not isinstance(new, dict):
        yield from _compare_anything(path, old, new)
        return
    for word in {**old, **new}:
        place = f"{path}.{word}"
        before = old.get(word)
        after = new.get(word)
        if word in _SCHEMA_WORDING or (word in old and word in new and _is_same(before, after)):
            continue
        if word in _SCHEMA_BOUNDS:
            yield _compare_bounds(place, before, after)
        elif word == "required":
            yield from _compare_lists(place, before or [], after or [], True)
        elif word == "enum":
            yield from _compare_lists(place, before, after, False)
        elif word == "items":
            yield from _compare_schemas(place, before, after)
        elif word == "properties" and isinstance(before, dict) and isinstance(after, dict):
            for name in {**before, **after}:
                yield from _compare_schemas(f"{place}.{name}", before.get(name), after.get(name))
        else:
            yield "changed", went(place, before, after)


def _shown(value: Any) -> str:
    """Whole, because the part that was cut off could be the one that matters."""
    return strictjson.dump(value)
