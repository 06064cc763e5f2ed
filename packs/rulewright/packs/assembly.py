"""From a Pack and the values of its parameters to a Rubric."""

import pickle
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import msgspec

from rulewright.core.check import Check
from rulewright.core.errors import RulewrightError
from rulewright.core.files import decode
from rulewright.core.references import Feed
from rulewright.core.rule import Rubric, Rule, RuleOptions
from rulewright.feeds.declared import require_feeds
from rulewright.host.host import Host, default_host
from rulewright.packs.pack import Pack
from rulewright.packs.params import look_up, resolve_params, substitute, substitute_with
from rulewright.packs.source import FeedSpec, RuleSpec, SandboxSpec
from rulewright.runtime.build import build_check, check_class, compile_selectors, in_scope, rubric

if TYPE_CHECKING:
    from rulewright.checks.expr.expression import Facts

_SANDBOX_DATA = {"ddl", "seed_sql"}
_BUILT: dict[tuple[Pack, Host, bytes], Rule] = {}
_MOST_BUILT = 256


@dataclass(frozen=True)
class Planned:
    """A rule with its parameters filled in, and where it was written."""

    spec: RuleSpec
    pack: Pack
    index: int
    facts: "Facts | None" = None
    """Those of its pack, and of the packs which that extends."""


def assemble(pack: Pack, given: Mapping[str, Any], host: Host) -> Rubric:
    params = resolve_params(pack, given)
    return build_rubric(pack, params, plan(pack, params), host)


def plan(pack: Pack, params: Mapping[str, Any], *, validate: bool = True) -> list[Planned]:
    """The rules that apply with these parameters, those of the packs that it extends first."""
    planned: list[Planned] = []
    for parent, values in _parents(pack, params, validate):
        planned += plan(parent, values, validate=validate)
    facts = _facts(pack, params, validate)
    for index, spec in enumerate(pack.source.rules):
        try:
            if _is_wanted(spec, params):
                filled = substitute_with(spec.params, params)
                planned.append(Planned(msgspec.structs.replace(spec, params=filled), pack, index, facts))
        except RulewrightError as error:
            error.where = pack.locate(("rules", index))
            raise
    first: dict[str, Planned] = {}
    for each in planned:
        if (other := first.setdefault(each.spec.id, each)) is not each:
            message = f'The id "{each.spec.id}" is already used by a rule of {other.pack.name}.'
            raise RulewrightError(
                message, code="pack.duplicate-id", where=each.pack.locate(("rules", each.index, "id"))
            )
    return planned


def build_rubric(pack: Pack, params: Mapping[str, Any], planned: Sequence[Planned], host: Host) -> Rubric:
    declared = {spec.id for each in pack.family() for spec in each.source.rules}
    left_out = declared - {each.spec.id for each in planned}
    rules = [_reused_rule(each, host, left_out) for each in planned]
    family, feeds = list(pack.family())[::-1], build_feeds(pack)
    try:
        return replace(
            rubric(pack.name, *rules, version=pack.source.version, references=feeds),
            digest=pack.digest,
            params=params,
            host=None if host is default_host() else host,
            sandbox=next((build_sandbox(each.source.sandbox, host) for each in family if each.source.sandbox), None),
            extract=tuple(_extract_spec(spec) for each in family for spec in each.source.extract),
        )
    except RulewrightError as error:
        error.where = pack.origin
        raise


def _reused_rule(planned: Planned, host: Host, left_out: set[str]) -> Rule:
    """A program may load a pack for each call with one parameter changed. The other rules need not be built again."""
    try:
        spelt = pickle.dumps((planned.spec, planned.facts, sorted(left_out)))
    except (pickle.PicklingError, TypeError, AttributeError):
        return build_rule(planned, host, left_out)
    if (rule := _BUILT.get(key := (planned.pack, host, spelt))) is None:
        if len(_BUILT) >= _MOST_BUILT:
            _BUILT.clear()
        rule = _BUILT[key] = build_rule(planned, host, left_out)
    return rule


def build_rule(planned: Planned, host: Host, left_out: set[str]) -> Rule:
    spec = planned.spec
    options = {name: getattr(spec, name) for name in RuleOptions.__annotations__ if name != "facts"}
    options["after"] = [id for id in spec.after if id not in left_out]
    try:
        check = _check(planned, host, options)
        rule = Rule(spec.id, check, **options)
        compile_selectors(rule)
        rule = in_scope(rule, planned.facts)
    except RulewrightError as error:
        error.where = planned.pack.locate(("rules", planned.index, *_at_fault(error, spec)))
        raise
    return rule


def build_sandbox(spec: SandboxSpec, host: Host) -> Any:
    # An installed sandbox's other parameters could name a file or a server, or raise a limit.
    is_packs_own = spec.kind not in default_host().providers["sandboxes"]
    if not is_packs_own and (others := spec.params.keys() - _SANDBOX_DATA):
        message = f'A pack may give a sandbox only "ddl" and "seed_sql", not "{min(others)}".'
        raise RulewrightError(message, code="pack.sandbox")
    try:
        return host.load("sandboxes", spec.kind)(**spec.params)
    except TypeError as error:
        raise RulewrightError(f'The sandbox "{spec.kind}" cannot be made: {error}.', code="pack.sandbox") from error


def build_feeds(pack: Pack) -> list[Feed]:
    """Its feeds, and those of the packs that it extends. Nothing is fetched."""
    feeds: dict[str, Feed] = {}
    for each in pack.family():
        for index, spec in enumerate(each.source.references):
            try:
                feed = _feed(spec, each)
                if feeds.setdefault(feed.id, feed) != feed:
                    message = f'Another feed of this pack, or of one that it extends, has the id "{feed.id}".'
                    raise RulewrightError(message, code="pack.duplicate-id")
            except RulewrightError as error:
                error.where = each.locate(("references", index))
                raise
    return list(feeds.values())


def _feed(spec: FeedSpec, pack: Pack) -> Feed:
    fields = msgspec.structs.asdict(spec)
    try:
        substitute(fields, {})
    except RulewrightError:
        raise RulewrightError("A feed cannot depend on a parameter.", code="feed.invalid") from None
    file = fields.pop("file")
    feed = Feed(**fields, document=pack.files[file] if file else None)
    require_feeds([feed])
    return feed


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
    from rulewright.checks.expr.expression import Facts

    definitions: dict[str, Any] = {}
    for parent, values in _parents(pack, params, validate):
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


def _check(planned: Planned, host: Host, options: dict[str, Any]) -> Check:
    spec, pack = planned.spec, planned.pack
    if spec.check not in pack.source.checks:
        return build_check(check_class(spec.check, host), spec.params, options)
    if spec.check in host.providers["checks"]:
        both = f'"{pack.name}" and "{host.providers["checks"][spec.check][0].plugin}"'
        raise RulewrightError(f'The check "{spec.check}" is provided by both {both}.', code="plugin.duplicate")
    from rulewright.checks.expr.isolated import IsolatedCheck

    file = pack.source.checks[spec.check]
    return IsolatedCheck(name=spec.check, source=decode(pack.files[file], file), params=spec.params)


def _extract_spec(fields: Mapping[str, Any]) -> Any:
    from rulewright.core.artifacts import ExtractSpec
    from rulewright.core.parameters import bind

    return ExtractSpec(**bind(ExtractSpec, "extract", fields))


def _at_fault(error: RulewrightError, spec: RuleSpec) -> tuple[str, ...]:
    """The key of a rule that an error is about, so that its line can be given."""
    if error.code.startswith("plugin."):
        return ("check",)
    if error.code == "rule.at":
        return ("at",)
    named = re.search(r'parameter "([^"]+)"', error.message)
    return ("with", named[1]) if named and named[1] in spec.params else ()
