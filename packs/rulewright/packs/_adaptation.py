"""What an entry of `extends` does to the rules that it brings: leaving out, overriding, mounting and renaming."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import msgspec

from rulewright._core.errors import RulewrightError, suggest
from rulewright._core.values import as_tuple
from rulewright.packs._pack import Pack
from rulewright.packs._params import substitute_with
from rulewright.packs._planned import Planned, installed_check
from rulewright.packs._source import Extends, Override, RuleSpec


def declared_ids(pack: Pack) -> list[str]:
    """The id of every rule that the pack can have, whatever its parameters."""
    inherited = [id for names in inherited_ids(pack) for id in names.values()]
    return [*inherited, *(spec.id for spec in pack.source.rules)]


def inherited_ids(pack: Pack) -> list[dict[str, str]]:
    """For each entry of `extends`, the id here of each rule that it keeps, by the id that the rule has in its pack.

    A mounted pack's ids take a prefix only if they would clash, so a later mount never renames an earlier one.
    """
    links = pack.source.parents
    kept = [_kept_ids(pack, index) for index in range(len(links))]
    names: dict[int, dict[str, str]] = {}
    taken = {spec.id for spec in pack.source.rules}
    for index in sorted(range(len(links)), key=lambda index: len(_prefixes(links[index])) > 1):
        prefixes = _prefixes(links[index])
        free = (prefix for prefix in prefixes if taken.isdisjoint(prefix + id for id in kept[index]))
        prefix = next(free, prefixes[-1])
        names[index] = {id: prefix + id for id in kept[index]}
        taken.update(names[index].values())
    return [names[index] for index in range(len(links))]


def adapted(
    inherited: list[Planned], link: Extends, ids: Mapping[str, str], params: Mapping[str, Any], where: str
) -> Iterator[Planned]:
    """A parent's rules as the pack that extends it has them. `params` are that pack's."""
    kept = [each for each in inherited if each.spec.id in ids]
    if link.at is not None:
        from rulewright._core.paths import compile_path

        compile_path(link.at)
    if link.is_mount and kept and not any(_reads_output(each.spec) for each in kept):
        message = f"No rule of {link.pack} can be mounted, because each already says which calls it reads."
        hint = 'To point a rule at another tool, give it a "tool" under "override".'
        raise RulewrightError(message, code="pack.mount", hint=hint)
    for each in kept:
        if override := link.override.get(each.spec.id):
            each = replace(_overridden(each, override, params), adapted_at=where)
        if link.is_mount and each.is_on and _reads_output(each.spec):
            each = replace(_mounted(each, link), adapted_at=where)
        after = tuple(ids.get(id, id) for id in each.spec.after if id not in link.without)
        yield replace(each, spec=msgspec.structs.replace(each.spec, id=ids[each.spec.id], after=after))


def _kept_ids(pack: Pack, index: int) -> list[str]:
    link = pack.source.parents[index]
    parent = pack.parents[index]
    ids = declared_ids(parent)
    for key, named in (("without", link.without), ("override", link.override)):
        for id in named:
            where = pack.locate(("extends", index, key))
            if id not in ids:
                message = f'{parent.name} has no rule "{id}".'
                raise RulewrightError(message, code="pack.unknown-rule", where=where, hint=suggest(id, ids))
            if key == "override" and id in link.without:
                message = f'The rule "{id}" is both left out and overridden.'
                raise RulewrightError(message, code="pack.invalid", where=where, hint="Keep one of the two.")
    return [id for id in ids if id not in link.without]


def _prefixes(link: Extends) -> list[str]:
    """What its ids may begin with, in order of preference."""
    if link.prefix is not None:
        return [f"{link.prefix}."]
    prefixes = [""]
    for name in (*as_tuple(link.tool)[:1], link.at or ""):
        if words := re.findall(r"[\w-]+", name):
            prefixes.append(f"{prefixes[-1]}{'_'.join(words)}.")
    return prefixes


def _overridden(planned: Planned, override: Override, params: Mapping[str, Any]) -> Planned:
    spec = planned.spec
    changed = {name: value for name, value in msgspec.structs.asdict(override).items() if value is not msgspec.UNSET}
    changed["params"] = spec.params | substitute_with(override.params, params)
    if "tool" in changed and "tool" not in override.params:  # A trajectory rule may have named it under `with`.
        changed["params"].pop("tool", None)
    spec = msgspec.structs.replace(spec, **changed)
    return replace(planned, spec=spec, within=_moved_mount(planned, spec.at))


def _moved_mount(planned: Planned, at: str | None) -> str | None:
    """Where a rule's pack is mounted, once the rule reads `at`."""
    within = planned.within
    if within is None or f"{at}.".startswith((f"{within}.", f"{within}[")):
        return within
    if planned.spec.at == within:
        return at
    message = f'The rule "{planned.spec.id}" is mounted at {within}, so its "at" has to begin with that.'
    raise RulewrightError(message, code="pack.mount")


def _reads_output(spec: RuleSpec) -> bool:
    """A rule that is already about calls or their results stays as it is when its pack is mounted."""
    if spec.tool is not None or spec.scope == "results":
        return False
    return not getattr(installed_check(spec.check), "about_calls", False)


def _mounted(planned: Planned, link: Extends) -> Planned:
    spec = planned.spec
    if spec.scope == "artifacts" or not getattr(installed_check(spec.check), "reads_text", True):
        message = f'The rule "{spec.id}" of {link.pack} does not read text, so it cannot be mounted.'
        raise RulewrightError(message, code="pack.mount", hint=f"Leave it out, with: without: [{spec.id}]")
    spec = msgspec.structs.replace(spec, tool=link.tool, at=_below(link.at, spec.at), scope=None)
    return replace(planned, spec=spec, within=_below(link.at, planned.within))


def _below(outer: str | None, inner: str | None) -> str | None:
    if outer is None or inner is None:
        return outer or inner
    return outer + inner.removeprefix("$")
