"""How a new version of a pack differs from an earlier one, and whether it may let more through."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import msgspec

from rulewright._core.errors import RulewrightError
from rulewright._core.files import digest
from rulewright._core.values import as_tuple
from rulewright.packs._capabilities import capabilities, in_words
from rulewright.packs._guards import ALLOWED_TOOLS, always_guarded, guarded_by, is_about_calls, is_among, is_refused
from rulewright.packs._loader import project_params
from rulewright.packs._pack import Pack
from rulewright.packs._plan import defaults_of, plan
from rulewright.packs._planned import Planned
from rulewright.packs._strictness import Difference, compare_settings, went

Kind = Literal["version", "source", "signer", "capability", "added", "tightened", "removed", "loosened", "changed"]

_MOST_PARAMS = 100


@dataclass(frozen=True)
class Change:
    """One difference between two versions."""

    kind: Kind
    """`changed` is a difference whose direction is not known."""
    text: str
    rule: str | None = None

    @property
    def loosens(self) -> bool:
        """Whether the later version may let through something that the earlier one stopped."""
        return self.kind in ("removed", "loosened", "changed")

    def __str__(self) -> str:
        return f"{'!' if self.loosens else ' '} {self.text}"


def changes(earlier: Pack, later: Pack) -> Iterator[Change]:
    """Every difference in what the packs do. Wording and cases are left out."""
    yield from _parent_changes(earlier, later)
    yield from _rule_changes(earlier, later)
    yield from _setting_changes(earlier, later)
    asked_before = set(capabilities(earlier))
    asked_now = set(capabilities(later))
    for capability in sorted(asked_now - asked_before):
        yield Change("capability", f"It newly asks to {in_words(capability)}.")
    for capability in sorted(asked_before - asked_now):
        yield Change("tightened", f"It no longer asks to {in_words(capability)}.")


def _parent_changes(earlier: Pack, later: Pack) -> Iterator[Change]:
    before = {each.name: each.source.version for each in earlier.family() if each is not earlier}
    after = {each.name: each.source.version for each in later.family() if each is not later}
    for name in {**before, **after}:
        if name not in after:
            yield Change("version", f"It no longer extends {name}.")
        elif name not in before:
            yield Change("version", f"It now extends {name} {after[name]}.")
        elif before[name] != after[name]:
            yield Change("version", f"{name}, which it extends, goes from {before[name]} to {after[name]}.")


def _rule_changes(earlier: Pack, later: Pack) -> Iterator[Change]:
    """With the project's parameters; and then whatever loosens only with others, which a program may pass."""
    old = defaults_of(earlier) | project_params(earlier)
    new = defaults_of(later) | project_params(later)
    found = list(_compare_plans(plan(earlier, old, validate=False), plan(later, new, validate=False)))
    yield from found
    if len(earlier.params) > _MOST_PARAMS:
        yield Change("changed", "It has too many parameters to compare what each of them does.")
        return
    reported = {change.rule for change in found if change.loosens}
    for given in _other_params(earlier):
        try:
            before = plan(earlier, old | given, validate=False)
        except RulewrightError:
            continue  # Nobody can have used these values.
        try:
            found = list(_compare_plans(before, plan(later, new | given, validate=False)))
        except RulewrightError as error:
            yield Change("changed", f"With other parameters, it cannot be compared. {error.message}")
            return
        looser = [change for change in found if change.loosens and change.rule not in reported]
        reported |= {change.rule for change in looser}
        yield from (Change(each.kind, f"With other parameters: {each.text}", each.rule) for each in looser)


def _other_params(pack: Pack) -> Iterator[dict[str, Any]]:
    """The defaults, and every parameter set, each with one parameter flipped. `{param: NAME}` stands for any value."""
    anything = {name: {"param": name} for name in pack.params}
    defaults = defaults_of(pack)
    for name in pack.params:
        for others in ({}, defaults, anything):
            yield others | {name: anything[name]}
    for name in _switches(pack):
        for others in (defaults, anything):
            yield others | {name: None}


def _switches(pack: Pack) -> list[str]:
    """The parameters that can be null, false or empty."""
    never_off = ("integer", "number")
    return [name for name, schema in pack.params.items() if schema.get("type") not in never_off]


def _compare_plans(earlier: Sequence[Planned], later: Sequence[Planned]) -> Iterator[Change]:
    before = {each.spec.id: each for each in earlier}
    after = {each.spec.id: each for each in later}
    for id, old in before.items():
        if id not in after:
            yield Change("removed", f"The rule {id} was removed.", id)
            continue
        for direction, what in _differences(old, after[id]):
            yield Change(direction, f"The rule {id} was {direction}: {what}.", id)
    guarded = always_guarded(earlier)
    had_rule = any(_blocks_replies(each) and each.spec.when is None for each in earlier)
    for id, new in after.items():
        if id not in before:
            yield Change("added", f"The rule {id} was added.", id)
        if tools := _newly_named(before.get(id), new, guarded, later):
            yield Change("loosened", f"The rule {id} allows calls of {', '.join(tools)}, which no rule named.", id)
        if not had_rule and _blocks_replies(new) and not _applied_as_often(before.get(id), new):
            yield Change("loosened", f"The rule {id} can pass an output to which no rule applied before.", id)


def _newly_named(old: Planned | None, new: Planned, guarded: Sequence[str], later: Sequence[Planned]) -> list[str]:
    """A further rule can loosen a policy, because the calls of a tool that no rule names are denied."""
    if old is not None and _applied_as_often(old, new):
        if new.spec.check == ALLOWED_TOOLS:  # Its list is compared as a setting.
            return []
        guarded = [*guarded, *guarded_by(old)]
    return [tool for tool in guarded_by(new) if not is_among(tool, guarded) and not is_refused(tool, later)]


def _applied_as_often(old: Planned | None, new: Planned) -> bool:
    return old is not None and old.spec.severity == "error" and old.spec.when in (None, new.spec.when)


def _blocks_replies(planned: Planned) -> bool:
    return planned.spec.severity == "error" and not is_about_calls(planned)


def _differences(before: Planned, after: Planned) -> Iterator[Difference]:
    old = before.spec
    new = after.spec
    if old.severity != new.severity:
        yield ("loosened", "it is now only a warning") if new.severity == "warning" else ("tightened", "it now blocks")
    if old.on_fail != new.on_fail and new.on_fail == "approval":
        yield "loosened", "a person may now approve its failure"
    elif old.on_fail != new.on_fail:
        yield "tightened", "a person may no longer approve its failure"
    if old.when != new.when and new.when is None:
        yield "tightened", "it no longer has a condition"
    elif old.when != new.when:
        yield "changed" if old.when else "loosened", f"it now runs only when {new.when}"
    if old.tool is not None and new.tool is not None:
        if lost := [tool for tool in as_tuple(old.tool) if not is_among(tool, as_tuple(new.tool))]:
            yield "loosened", f"it no longer reads calls of {', '.join(lost)}"
    elif old.tool != new.tool:
        yield "changed", went("tool", old.tool, new.tool)
    if set(old.after) - set(new.after):  # Behind a rule that asks for approval, it was undecided, and so denied.
        yield "changed", went("after", old.after, new.after)
    if before.code != after.code:
        yield "changed", "its code is different"
    for name in ("check", "at", "scope"):
        if getattr(old, name) != getattr(new, name):
            yield "changed", went(name, getattr(old, name), getattr(new, name))
    if before.within != after.within and old.at == new.at and (new.when is not None or after.facts):
        yield "changed", went("the place of its pack", before.within, after.within)
    if old.check == new.check:
        yield from compare_settings(old.check, old.params, new.params)
    facts_before = before.facts_read()
    facts_after = after.facts_read()
    for name in {**facts_before, **facts_after}:
        if repr(facts_before.get(name)) != repr(facts_after.get(name)):
            yield "changed", went(f"the fact {name}", facts_before.get(name), facts_after.get(name))


def _setting_changes(earlier: Pack, later: Pack) -> Iterator[Change]:
    """What the rules read or run on, outside their own settings."""
    feeds = _feeds(later)
    for id, feed in _feeds(earlier).items():
        for name, value in feed.items():
            if id in feeds and value != feeds[id][name]:
                yield Change("changed", f"The feed {id} was changed: {went(name, value, feeds[id][name])}.")
    for name in ("sandbox", "extract", "requires"):
        before = _setting(earlier, name)
        after = _setting(later, name)
        if before != after:
            yield Change("changed", f"Its {went(name, before, after)}.")
    if _native_code(earlier) and _native_code(earlier) != _native_code(later):
        yield Change("changed", "Its native code is different.")


def _feeds(pack: Pack) -> dict[str, dict[str, Any]]:
    return {
        spec.id: {**msgspec.structs.asdict(spec), "content": spec.file and digest(each.files[spec.file])}
        for each in pack.family()
        for spec in each.source.references
    }


def _setting(pack: Pack, name: str) -> list[Any]:
    return [msgspec.to_builtins(value) for each in pack.family() if (value := getattr(each.source, name))]


def _native_code(pack: Pack) -> list[bytes]:
    return [each.files[path] for each in pack.family() for path in each.source.plugins]
