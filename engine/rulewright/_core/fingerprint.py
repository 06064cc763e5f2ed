"""Telling whether two runs used the same rules."""

import json
from collections.abc import Mapping
from typing import Any

import msgspec

from rulewright._core.files import digest
from rulewright._core.rule import Rubric, Rule

_ONLY_WORDING = ("hint", "description", "message")


def fingerprint(rubric: Rubric) -> str:
    """It changes with anything in the pack."""
    rules = [
        [rule.id, rule.check.kind, rule.check.parameters(), list(rule.options().values())] for rule in rubric.rules
    ]
    return short_digest([rubric.digest, rules])


def definitions(rubric: Rubric) -> dict[str, str]:
    """For each blocking rule, a digest of all that bears on what it decides."""
    return {rule.id: _definition(rule, rubric) for rule in rubric.rules if rule.severity == "error"}


def short_digest(value: Any) -> str:
    written = json.dumps(value, default=_stable, skipkeys=True)
    return digest(written.encode()).removeprefix("sha256:")[:16]


def _definition(rule: Rule, rubric: Rubric) -> str:
    options = {name: value for name, value in rule.options().items() if name not in _ONLY_WORDING}
    # The code of a pack's own checks is known only by the digest of the whole pack.
    code = rubric.digest if rubric.host is not None else None
    return short_digest([rule.check.kind, rule.check.parameters(), options, code])


def _stable(value: Any) -> Any:
    """A stand-in that is the same in every process: a function is known by its name, never by its address."""
    if isinstance(value, set | frozenset):
        return sorted(map(str, value))
    if isinstance(value, msgspec.Struct):
        return msgspec.structs.asdict(value)
    if isinstance(value, Mapping):
        return dict(value)
    if callable(value) or " at 0x" in repr(value):
        return getattr(value, "__qualname__", type(value).__qualname__)
    return repr(value)
