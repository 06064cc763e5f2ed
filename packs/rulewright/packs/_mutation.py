"""Breaking a pack's rules on purpose, to see whether its cases notice."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import msgspec

from rulewright._core.errors import RulewrightError
from rulewright._core.rule import Rubric
from rulewright._host.host import Host
from rulewright.packs._assembly import build_rubric
from rulewright.packs._cases import CaseResult, run_cases
from rulewright.packs._expression_mutation import forgotten_parts, moved_comparisons
from rulewright.packs._guards import is_about_calls
from rulewright.packs._pack import Pack
from rulewright.packs._params import resolve_params
from rulewright.packs._plan import plan
from rulewright.packs._planned import Planned
from rulewright.packs._records import Place
from rulewright.packs._source import RuleSpec

_BOUND = re.compile(r"min|max|limit|exclusive|tolerance", re.I)


@dataclass(frozen=True)
class Mutant:
    about: str
    """A rule's id, or `fact NAME`."""
    change: str
    apply: Callable[[Planned], Planned | None]
    """Is given each of the pack's own rules, and returns None to drop one."""


def mutants(pack: Pack) -> list[Mutant]:
    """For each of the pack's own rules and facts: dropping it, moving a bound by one step, or forgetting a part."""
    found: dict[tuple[str, str], Mutant] = {}
    for case in pack.source.tests:
        for planned in plan(pack, resolve_params(pack, case.params)):
            if planned.pack is pack:
                found |= {(each.about, each.change): each for each in _mutants_of(planned)}
    for name, fact in pack.source.facts.items():
        source = fact if isinstance(fact, str) else fact.expr
        for change, changed in (*moved_comparisons(source), *forgotten_parts(source)):
            found[f"fact {name}", change] = Mutant(f"fact {name}", change, _redefining(name, changed))
    return list(found.values())


def is_noticed(pack: Pack, host: Host, mutant: Mutant, results: Sequence[CaseResult]) -> bool:
    """`results` are those of the unchanged pack. The cases that are likeliest to notice run first."""

    def unlikeliness(index: int) -> tuple[bool, bool]:
        status = results[index].statuses.get(mutant.about)
        return status != "fail", status != "pass"

    def mutated(given: Mapping[str, Any]) -> Rubric:
        params = resolve_params(pack, given)
        original = plan(pack, params)
        try:
            changed = (mutant.apply(each) if each.pack is pack else each for each in original)
            return build_rubric(pack, params, [each for each in changed if each], host)
        except RulewrightError:
            if mutant.change == "dropped":
                raise
            return build_rubric(pack, params, original, host)  # With these parameters, the bound cannot move.

    order = sorted(range(len(results)), key=unlikeliness)
    try:
        return not all(result.passed for result in run_cases(pack, host, mutated, order))
    except RulewrightError:
        return True  # Its only rule is gone.


def _mutants_of(planned: Planned) -> Iterator[Mutant]:
    id = planned.spec.id

    def mutant(change: str, edit: Callable[[RuleSpec], RuleSpec]) -> Mutant:
        return Mutant(id, change, lambda each: replace(each, spec=edit(each.spec)) if each.spec.id == id else each)

    yield Mutant(id, "dropped", lambda each: None if each.spec.id == id else each)
    yield from (mutant(change, edit) for change, edit in _edits(planned.spec))
    if is_about_calls(planned):
        yield from (mutant(change, edit) for change, edit in _edits_of_call_rule(planned.spec))


def _edits(spec: RuleSpec) -> Iterator[tuple[str, Callable[[RuleSpec], RuleSpec]]]:
    for place, value in _bounds(spec.params, ()):
        for step, word in ((1, "raised"), (-1, "lowered")):
            if value + step >= 0 or value < 0:
                yield f"{'.'.join(map(str, place))} {word} by 1", _editing(place, _adding(step))
    for change, changed in moved_comparisons(_expression(spec)):
        yield change, _editing(("expr",), _giving(changed))


def _edits_of_call_rule(spec: RuleSpec) -> Iterator[tuple[str, Callable[[RuleSpec], RuleSpec]]]:
    for change, changed in forgotten_parts(_expression(spec)):
        yield change, _editing(("expr",), _giving(changed))
    for change, changed in (*moved_comparisons(spec.when or ""), *forgotten_parts(spec.when or "")):
        yield f"in its condition, {change}", partial(msgspec.structs.replace, when=changed)
    if spec.on_fail == "approval":
        yield "denies in place of asking for approval", partial(msgspec.structs.replace, on_fail="deny")


def _expression(spec: RuleSpec) -> str:
    source = spec.params.get("expr") if spec.check in ("expr", "trajectory.tool_condition") else None
    return source if isinstance(source, str) else ""


def _redefining(name: str, source: str) -> Callable[[Planned], Planned]:
    from rulewright.checks._expressions.expression import Facts

    def redefined(planned: Planned) -> Planned:
        facts = planned.facts or Facts()
        return replace(planned, facts=Facts({**facts, name: {**facts[name], "expr": source}}))

    return redefined


def _bounds(value: Any, place: Place) -> Iterator[tuple[Place, float]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _bounds(item, (*place, key))
    elif type(value) in (int, float) and _BOUND.match(str(place[-1])) and place[0] != "values":
        yield place, value


def _adding(step: int) -> Callable[[Any], Any]:
    return lambda value: value + step if type(value) in (int, float) else value


def _giving(changed: str) -> Callable[[Any], Any]:
    return lambda _: changed


def _editing(place: Place, edit: Callable[[Any], Any]) -> Callable[[RuleSpec], RuleSpec]:
    def edited(value: Any, rest: Place) -> Any:
        if not rest:
            return edit(value)
        if isinstance(value, dict):
            return {key: edited(item, rest[1:]) if key == rest[0] else item for key, item in value.items()}
        if isinstance(value, list):
            return [edited(item, rest[1:]) if index == rest[0] else item for index, item in enumerate(value)]
        return value

    return lambda spec: msgspec.structs.replace(spec, params=edited(spec.params, place))
