"""What a new version of a pack lets through that the earlier one did not."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from rulewright.core import strictjson
from rulewright.packs.capabilities import capabilities, in_words
from rulewright.packs.pack import Pack
from rulewright.packs.plan import plan
from rulewright.packs.planned import Planned
from rulewright.packs.source import RuleSpec

# For a list: whether a longer one is stricter.
_MORE_IS_STRICTER = {"terms": True, "types": True, "required": True}
_MORE_IS_STRICTER |= dict.fromkeys(("allow", "hosts", "values", "enum", "phrases", "languages"), False)
_WORDING = ("description", "title", "hint", "examples")


def changes(earlier: Pack, later: Pack) -> Iterator[str]:
    """Rules are compared with their default parameters. A change that is not known to be stricter is reported."""
    before, after = _rules(earlier), _rules(later)
    for id, old in before.items():
        if id not in after:
            yield f"The rule {id} was removed."
            continue
        for verb, what in _differences(old, after[id]):
            yield f"The rule {id} was {verb}: {what}."
    facts = _facts(later)
    for (id, name), fact in _facts(earlier).items():
        if facts.get((id, name), fact) != fact:
            yield f"The rule {id} was changed: {_went(f'the fact {name}', fact, facts[id, name])}."
    feeds = _feeds(later)
    for id, feed in _feeds(earlier).items():
        for name, value in feed.items():
            if id in feeds and value != feeds[id][name]:
                yield f"The feed {id} was changed: {_went(name, value, feeds[id][name])}."
    for capability in sorted(set(capabilities(later)) - set(capabilities(earlier))):
        yield f"It newly asks to {in_words(capability)}."


def _feeds(pack: Pack) -> dict[str, dict[str, Any]]:
    return {spec.id: msgspec.structs.asdict(spec) for each in pack.family() for spec in each.source.references}


def _facts(pack: Pack) -> dict[tuple[str, str], Any]:
    """The definition of each fact that a rule's expression or condition names, itself or through other facts."""
    used = {}
    for each in _planned(pack):
        facts = each.facts or {}
        waiting = [f"{each.spec.params.get('expr', '')} {each.spec.when or ''}"]
        while waiting:
            for name in re.findall(r"\w+", waiting.pop()):
                if name in facts and (each.spec.id, name) not in used:
                    used[each.spec.id, name] = facts[name] if facts[name].get("values") else facts[name]["expr"]
                    waiting.append(facts[name]["expr"])
    return used


def _planned(pack: Pack) -> list[Planned]:
    defaults = {name: schema.get("default", {"param": name}) for name, schema in pack.params.items()}
    return plan(pack, defaults, validate=False)


def _rules(pack: Pack) -> dict[str, tuple[RuleSpec, bytes | None]]:
    return {
        each.spec.id: (each.spec, each.pack.files.get(each.pack.source.checks.get(each.spec.check, "")))
        for each in _planned(pack)
    }


def _differences(before: tuple[RuleSpec, Any], after: tuple[RuleSpec, Any]) -> Iterator[tuple[str, str]]:
    (old, old_code), (new, new_code) = before, after
    if (old.severity, new.severity) == ("error", "warning"):
        yield "loosened", "it is now only a warning"
    if (old.on_fail, new.on_fail) == ("deny", "approval"):
        yield "loosened", "a person may now approve its failure"
    if new.when is not None and new.when != old.when:
        yield "changed" if old.when else "loosened", f"it now runs only when {new.when}"
    if old_code != new_code:
        yield "changed", "its code is different"
    for name in ("check", "at", "scope"):
        if getattr(old, name) != getattr(new, name):
            yield "changed", _went(name, getattr(old, name), getattr(new, name))
    if old.check == new.check:
        yield from _compare("", old.params, new.params)


def _compare(path: str, old: Any, new: Any) -> Iterator[tuple[str, str]]:
    key = path.rpartition(".")[2]
    if isinstance(old, dict) and isinstance(new, dict):
        for name in {**old, **new}:
            yield from _compare(f"{path}.{name}".lstrip("."), old.get(name), new.get(name))
    elif old == new or (key in _WORDING and isinstance(old or new, str)):
        return
    elif isinstance(old or [], list) and isinstance(new, list) and key in _MORE_IS_STRICTER and (old or key == "allow"):
        lost, gained = (
            [each for each in old or [] if each not in new],
            [each for each in new if each not in (old or [])],
        )
        if looser := lost if _MORE_IS_STRICTER[key] else gained:
            yield "loosened", f"{path} {'lost' if _MORE_IS_STRICTER[key] else 'gained'} {_short(looser)}"
    elif key.startswith(("min", "max")) and all(type(each) in (int, float, type(None)) for each in (old, new)):
        if new is None or (old is not None and (new < old) == key.startswith("min")):
            yield "loosened", _went(path, old, new)
    else:
        yield "changed", _went(path, old, new)


def _went(name: str, old: Any, new: Any) -> str:
    return f"{name} went from {_short(old)} to {_short(new)}"


def _short(value: Any) -> str:
    text = strictjson.dump(value)
    return text if len(text) <= 80 else f"{text[:77]}..."
