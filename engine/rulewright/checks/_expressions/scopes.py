"""Giving a rule the facts that its expression, its condition and its message may name."""

import functools
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rulewright._core.errors import RulewrightError
from rulewright._core.rule import Rule
from rulewright.checks._expressions.check import ExpressionCheck
from rulewright.checks._expressions.conditions import compile_condition, condition_reads
from rulewright.checks._expressions.expression import NO_FACTS, Expression, Facts, fixed_values
from rulewright.checks._expressions.templates import Template


def checked_facts(given: Mapping[str, Any] | None) -> Facts:
    """Refuses a fault in any of these facts, even one that no rule reads."""
    facts = Facts(given)
    for name, definition in facts.items():
        if not definition.get("ambiguous"):
            facts.fact(name)
    return facts


def resolved(rule: Rule, outer: Facts | None = None) -> Rule:
    """`rule` with every name resolved, to its own facts first and then to those of its rubric."""
    try:
        facts = _merged(rule.facts, outer or NO_FACTS)
        check = rule.check.with_facts(facts) if isinstance(rule.check, ExpressionCheck) else rule.check
        if check is not rule.check or (facts and facts is not rule.facts):
            rule = replace(rule, check=check, facts=facts or None)
        if isinstance(rule.when, str):
            compile_condition(rule.when, rule.facts)
        if rule.message is not None:
            template_of(rule)
    except RulewrightError as error:
        error.where = error.where or f'rule "{rule.id}"'
        raise
    return rule


def names_read(rule: Rule) -> set[str]:
    """The inputs of the rule's expression, condition and message, with those of the facts that they name."""
    names: set[str] = set()
    if isinstance(rule.check, ExpressionCheck):
        names |= Expression(rule.check.expr, fixed_values(rule.check.values), rule.facts or NO_FACTS).reads
    if isinstance(rule.when, str):
        names |= condition_reads(rule.when, rule.facts)
    if rule.message is not None:
        names |= template_of(rule).reads
    return names


def template_of(rule: Rule) -> Template:
    assert rule.message is not None
    check = rule.check
    values = fixed_values(check.values) if isinstance(check, ExpressionCheck) else {}
    if values:
        return Template(rule.message, values, rule.facts or NO_FACTS)
    return _template(rule.message, rule.facts or NO_FACTS)


@functools.lru_cache(maxsize=1024)
def _template(source: str, facts: Facts) -> Template:
    return Template(source, {}, facts)


def _merged(own: Mapping[str, Any] | None, outer: Facts) -> Facts:
    if not own:
        return outer
    if isinstance(own, Facts) and own.keys() >= outer.keys():
        return own
    return checked_facts({**outer, **Facts(own)})
