"""Which rules a pack has, given its parameters, and with which settings. Nothing is built here."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import msgspec

from rulewright._core.errors import RulewrightError
from rulewright.packs._adaptation import adapted, inherited_ids
from rulewright.packs._pack import Pack
from rulewright.packs._params import look_up, resolve_params, substitute_with
from rulewright.packs._planned import Planned
from rulewright.packs._source import RuleSpec

if TYPE_CHECKING:
    from rulewright.checks._expressions.expression import Facts


def plan(pack: Pack, params: Mapping[str, Any], *, validate: bool = True) -> list[Planned]:
    """The rules that apply with these parameters, those of the packs that it extends first."""
    planned = [each for each in every_rule(pack, params, validate=validate) if each.is_on]
    first: dict[str, Planned] = {}
    for each in planned:
        if (other := first.setdefault(each.spec.id, each)) is not each:
            message = f'The id "{each.spec.id}" is already used by a rule of {other.pack.name}.'
            where = each.pack.locate(("rules", each.index, "id"))
            hint = 'Under "extends", leave one out with "without", or give its pack\'s ids a prefix with "as".'
            raise RulewrightError(message, code="pack.duplicate-id", where=where, hint=hint)
    return planned


def every_rule(pack: Pack, params: Mapping[str, Any], *, validate: bool) -> list[Planned]:
    """`plan`, with the rules that these parameters switch off too."""
    planned: list[Planned] = []
    links = zip(pack.source.parents, inherited_ids(pack), _parents(pack, params, validate), strict=True)
    for index, (link, ids, (parent, values)) in enumerate(links):
        inherited = every_rule(parent, values, validate=validate)
        where = pack.locate(("extends", index))
        try:
            planned += adapted(inherited, link, ids, params, where)
        except RulewrightError as error:
            error.where = error.where or where
            raise
    facts = _facts(pack, params, validate)
    for index, spec in enumerate(pack.source.rules):
        try:
            if _is_wanted(spec, params):
                filled = substitute_with(spec.params, params)
                planned.append(Planned(msgspec.structs.replace(spec, params=filled), pack, index, facts))
            else:
                planned.append(Planned(spec, pack, index, facts, is_on=False))
        except RulewrightError as error:
            error.where = pack.locate(("rules", index))
            raise
    return planned


def defaults_of(pack: Pack) -> dict[str, Any]:
    """Its parameters' defaults, for a plan that is not validated. One that is required stays `{param: NAME}`."""
    return {name: schema.get("default", {"param": name}) for name, schema in pack.params.items()}


def _parents(pack: Pack, params: Mapping[str, Any], validate: bool) -> Iterator[tuple[Pack, Mapping[str, Any]]]:
    """Each pack that it extends, with the values of that pack's parameters."""
    for index, (link, parent) in enumerate(zip(pack.source.parents, pack.parents, strict=True)):
        try:
            passed_on = {name: params[name] for name in parent.params if name not in link.params}
            values = passed_on | substitute_with(link.params, params)
            values = resolve_params(parent, values) if validate else values
        except RulewrightError as error:
            error.where = error.where or pack.locate(("extends", index))
            raise
        yield parent, values


def _facts(pack: Pack, params: Mapping[str, Any], validate: bool) -> "Facts | None":
    """The facts that a pack's own rules can name. One that its parents disagree on is refused where it is read."""
    if not any(each.source.facts for each in pack.family()):
        return None
    from rulewright.checks._expressions.expression import Facts

    definitions: dict[str, Any] = {}
    for link, (parent, values) in zip(pack.source.parents, _parents(pack, params, validate), strict=True):
        if link.is_mount:  # Its facts are about another output than this pack's rules read.
            continue
        for name, definition in (_facts(parent, values, validate) or {}).items():
            if definitions.setdefault(name, definition) != definition:
                definitions[name] = {"expr": "", "ambiguous": True}
    name = ""
    try:
        for name, spec in pack.source.facts.items():
            if name in definitions:
                message = f'The fact "{name}" is already defined by a pack that this one extends.'
                raise RulewrightError(message, code="pack.duplicate-id", hint="Give it another name.")
            given = (
                spec if isinstance(spec, str) else {"expr": spec.expr, "values": substitute_with(spec.values, params)}
            )
            definitions |= Facts({name: given})
        facts = Facts(definitions)
        for name in pack.source.facts:
            facts.fact(name)
    except RulewrightError as error:
        error.where = pack.locate(("facts", name))
        raise
    return facts


def _is_wanted(spec: RuleSpec, params: Mapping[str, Any]) -> bool:
    def is_set(name: str) -> bool:
        value = look_up(name, params)
        # Zero is a value: a limit of 0 must not switch its rule off.
        return value is not None and value is not False and not (hasattr(value, "__len__") and len(value) == 0)

    return (spec.if_param is None or is_set(spec.if_param)) and not (spec.unless_param and is_set(spec.unless_param))
