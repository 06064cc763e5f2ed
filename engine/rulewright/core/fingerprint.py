"""Telling whether two runs used the same rules."""

import json
from typing import Any

import msgspec

from rulewright.core.files import digest
from rulewright.core.rule import Rubric


def fingerprint(rubric: Rubric) -> str:
    rules = [
        [rule.id, rule.check.kind, rule.check.parameters(), list(rule.options().values())] for rule in rubric.rules
    ]
    written = json.dumps([rubric.digest, rules], default=_stable, skipkeys=True)
    return digest(written.encode()).removeprefix("sha256:")[:16]


def _stable(value: Any) -> Any:
    """A stand-in that is the same in every process: a function is known by its name, never by its address."""
    if isinstance(value, set | frozenset):
        return sorted(map(str, value))
    if isinstance(value, msgspec.Struct):
        return msgspec.structs.asdict(value)
    if callable(value) or " at 0x" in repr(value):
        return getattr(value, "__qualname__", type(value).__qualname__)
    return repr(value)
