"""Breaking a pack's rules on purpose, to see whether its cases notice."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import msgspec

from rulewright.core.errors import RulewrightError
from rulewright.core.rule import Rubric
from rulewright.host.host import Host
from rulewright.packs.assembly import build_rubric
from rulewright.packs.cases import run_cases
from rulewright.packs.pack import Pack
from rulewright.packs.params import resolve_params
from rulewright.packs.plan import plan
from rulewright.packs.planned import Planned
from rulewright.packs.records import Place
from rulewright.packs.source import RuleSpec

_BOUND = re.compile(r"min|max|limit|exclusive|tolerance", re.I)
_COMPARISON = re.compile(r"""(["']).*?\1|(?P<sign>(?<![<>])[<>]=?(?![<>]))""")
_NEIGHBOUR = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}


@dataclass(frozen=True)
class Mutant:
    rule_id: str
    change: str
    apply: Callable[[RuleSpec], RuleSpec | None]


def mutants(pack: Pack) -> list[Mutant]:
    """For each of the pack's own rules: dropping it, and moving each of its bounds by one step."""
    found: dict[tuple[str, str], Mutant] = {}
    for case in pack.source.tests:
        for planned in plan(pack, resolve_params(pack, case.params)):
            if planned.pack is pack:
                found |= {(each.rule_id, each.change): each for each in _mutants_of(planned.spec)}
    return list(found.values())


def is_noticed(pack: Pack, host: Host, mutant: Mutant) -> bool:
    def mutated(given: Mapping[str, Any]) -> Rubric:
        params = resolve_params(pack, given)
        original = plan(pack, params)
        try:
            return build_rubric(pack, params, list(_applied(mutant, original)), host)
        except RulewrightError:
            if mutant.change == "dropped":
                raise
            return build_rubric(pack, params, original, host)  # With these parameters, the bound cannot move.

    try:
        return not all(result.passed for result in run_cases(pack, host, mutated))
    except RulewrightError:
        return True  # Its only rule is gone.


def _applied(mutant: Mutant, planned: list[Planned]) -> Iterator[Planned]:
    for each in planned:
        if spec := mutant.apply(each.spec) if each.spec.id == mutant.rule_id else each.spec:
            yield replace(each, spec=spec)


def _mutants_of(spec: RuleSpec) -> Iterator[Mutant]:
    yield Mutant(spec.id, "dropped", lambda _: None)
    for place, value in _bounds(spec.params, ()):
        for step, word in ((1, "raised"), (-1, "lowered")):
            if value + step >= 0 or value < 0:
                yield Mutant(spec.id, f"{'.'.join(map(str, place))} {word} by 1", _editing(place, _adding(step)))
    expression = spec.params.get("expr") if spec.check == "expr" else None
    for match in _COMPARISON.finditer(expression if isinstance(expression, str) else ""):
        if sign := match["sign"]:
            changed = match.string[: match.start()] + _NEIGHBOUR[sign] + match.string[match.end() :]
            near = " ".join(match.string[match.start() : match.end() + 24].split())
            yield Mutant(spec.id, f'"{near}" changed to {_NEIGHBOUR[sign]}', _editing(("expr",), _giving(changed)))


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
