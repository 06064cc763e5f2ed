"""From a Pack and the values of its parameters to a Rubric."""

import pickle
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import msgspec

from rulewright._core.check import Check
from rulewright._core.errors import RulewrightError
from rulewright._core.files import decode
from rulewright._core.references import Feed
from rulewright._core.rule import Rubric, Rule, RuleOptions
from rulewright._host.host import Host, default_host
from rulewright._runtime.build import build_check, check_class, compile_selectors, in_scope, rubric
from rulewright.feeds._declared import require_feeds
from rulewright.packs._adaptation import declared_ids
from rulewright.packs._pack import Pack
from rulewright.packs._params import resolve_params, substitute
from rulewright.packs._plan import plan
from rulewright.packs._planned import Planned
from rulewright.packs._requirements import require_packages
from rulewright.packs._source import FeedSpec, RuleSpec, SandboxSpec

_SANDBOX_DATA = {"ddl", "seed_sql"}
_BUILT: dict[tuple[Pack, Host, bytes], Rule] = {}
_MOST_BUILT = 256


def assemble(pack: Pack, given: Mapping[str, Any], host: Host) -> Rubric:
    params = resolve_params(pack, given)
    return build_rubric(pack, params, plan(pack, params), host)


def build_rubric(pack: Pack, params: Mapping[str, Any], planned: Sequence[Planned], host: Host) -> Rubric:
    require_packages(pack)
    left_out = set(declared_ids(pack)) - {each.spec.id for each in planned}
    rules = [_reused_rule(each, host, left_out) for each in planned]
    family = list(pack.family())[::-1]
    feeds = build_feeds(pack)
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
        spelt = pickle.dumps((planned.spec, planned.facts, planned.within, sorted(left_out)))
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
        # Only a condition and facts read more than the part that `at` selects.
        within = planned.within if spec.when is not None or planned.facts else None
        rule = Rule(spec.id, check, within=within, **options)
        compile_selectors(rule)
        rule = in_scope(rule, planned.facts)
    except RulewrightError as error:
        error.where = planned.pack.locate(("rules", planned.index, *_at_fault(error, spec)))
        if planned.adapted_at is not None:
            error.where = f"{planned.adapted_at}, which adapts {error.where}"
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


def _check(planned: Planned, host: Host, options: dict[str, Any]) -> Check:
    spec = planned.spec
    pack = planned.pack
    if spec.check not in pack.source.checks:
        return build_check(check_class(spec.check, host), spec.params, options)
    if spec.check in host.providers["checks"]:
        both = f'"{pack.name}" and "{host.providers["checks"][spec.check][0].plugin}"'
        raise RulewrightError(f'The check "{spec.check}" is provided by both {both}.', code="plugin.duplicate")
    from rulewright.checks._expressions.isolated import IsolatedCheck

    file = pack.source.checks[spec.check]
    return IsolatedCheck(name=spec.check, source=decode(pack.files[file], file), params=spec.params)


def _extract_spec(fields: Mapping[str, Any]) -> Any:
    from rulewright._core.artifacts import ExtractSpec
    from rulewright._core.parameters import bind

    return ExtractSpec(**bind(ExtractSpec, "extract", fields))


def _at_fault(error: RulewrightError, spec: RuleSpec) -> tuple[str, ...]:
    """The key of a rule that an error is about, so that its line can be given."""
    if error.code.startswith("plugin."):
        return ("check",)
    if error.code == "rule.at":
        return ("at",)
    named = re.search(r'parameter "([^"]+)"', error.message)
    return ("with", named[1]) if named and named[1] in spec.params else ()
