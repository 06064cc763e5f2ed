"""An expression together with the values and facts that its names stand for."""

import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from rulewright._core.data import NotData
from rulewright._core.errors import RulewrightError, suggest
from rulewright._core.parameters import bad_parameter
from rulewright.checks._expressions.exact import to_exact
from rulewright.checks._expressions.program import compile_expression
from rulewright.checks._expressions.rewriter import Origins
from rulewright.checks._expressions.syntax import invalid
from rulewright.checks._expressions.vocabulary import FUNCTIONS, HISTORY, INPUTS, require_free

_DEEPEST_FACT = 32
# A pack sets "ambiguous" on a name that its parents define differently.
_DETAILS = {"values", "ambiguous"}
_SPELLINGS = {"true": "True", "false": "False", "null": "None", "last": 'last("tool", argument=...)'}


class Facts(dict[str, dict[str, Any]]):
    """The facts in a rule's scope, as plain data that does not change: for each name, its `expr` and its `values`."""

    def __init__(self, given: Mapping[str, Any] | None = None) -> None:
        if not isinstance(given, Mapping | None):
            raise RulewrightError("Facts are a mapping of names to expressions.", code="fact.invalid")
        super().__init__({name: _definition(name, each) for name, each in (given or {}).items()})
        self._built: dict[str, Fact] = {}

    def __hash__(self) -> int:  # type: ignore[override]
        return id(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return Facts, (dict(self),)

    def fact(self, name: str, askers: tuple[str, ...] = ()) -> "Fact":
        """The fact of this name. Refuses an unknown name in it, and a circle."""
        if name in askers:
            circle = " -> ".join([*askers[askers.index(name) :], name])
            raise RulewrightError(f"These facts are defined by each other: {circle}.", code="fact.cycle")
        if name not in self._built:
            if len(askers) < _DEEPEST_FACT:
                self._built[name] = self._build(name, askers)
            if name not in self._built or self._built[name].expression.depth >= _DEEPEST_FACT:
                raise RulewrightError(f"Facts may build on each other {_DEEPEST_FACT} deep.", code="fact.invalid")
        return self._built[name]

    def _build(self, name: str, askers: tuple[str, ...]) -> "Fact":
        definition = self[name]
        if definition.get("ambiguous"):
            message = f'The packs that this one extends define the fact "{name}" in different ways.'
            raise RulewrightError(message, code="fact.ambiguous", hint="Define a fact of your own, by another name.")
        try:
            values = fixed_values(definition.get("values", {}))
            expression = Expression(definition["expr"], values, self, is_test=False, askers=(*askers, name))
        except RulewrightError as error:
            if error.code != "fact.cycle" and not error.message.startswith("In the fact"):
                error.message = f'In the fact "{name}": {error.message}'
            raise
        identity = (name, definition["expr"], repr(values), *expression.facts.values())
        return _shared(Fact(identity, name, expression))


class Expression:
    """Refuses, when it is built, a name that is neither an input, a value nor a fact."""

    def __init__(
        self, source: str, values: dict[str, Any], facts: Facts, *, is_test: bool = True, askers: tuple[str, ...] = ()
    ) -> None:
        self.program = compile_expression(source, frozenset(values), is_test=is_test)
        self.values = {name: value for name, value in values.items() if name in self.program.names}
        self.inputs = [(name, keys) for name, keys in self.program.names.items() if name in INPUTS]
        self.facts: dict[str, Fact] = {}
        for name in self.program.names:
            if name in facts and name not in values:
                self.facts[name] = facts.fact(name, askers)
            elif name not in INPUTS | HISTORY and name not in values:
                raise _unknown(name, source, [*INPUTS, *HISTORY, *FUNCTIONS, *values, *facts])
        inner = [fact.expression for fact in self.facts.values()]
        own = (INPUTS | HISTORY).intersection(self.program.names) - values.keys() - self.facts.keys()
        self.reads: frozenset[str] = own.union(*(each.reads for each in inner))
        """The inputs that it needs, itself or through facts."""
        self.depth: int = max((each.depth + 1 for each in inner), default=0)
        self.origins = self.traced(self.program.origins)
        """The inputs that its value is taken from."""

    def traced(self, origins: Origins) -> Origins:
        """`origins`, with each fact replaced by the inputs that it is taken from."""
        traced: set[str] = set()
        for name in origins:
            if name in self.values:
                traced.add("values")
            elif name in self.facts:
                traced |= self.facts[name].expression.origins or {"values"}
            else:
                traced.add(name)
        return frozenset(traced)


@dataclass(frozen=True, eq=False)
class Fact:
    identity: tuple[Any, ...] = field(repr=False)
    name: str
    expression: Expression = field(repr=False)


def fixed_values(values: Mapping[str, Any]) -> dict[str, Any]:
    for name in values:
        require_free(name)
    try:
        return dict(to_exact(dict(values)))
    except NotData as unfit:
        raise bad_parameter(f'The parameter "values" holds {unfit.what}.') from None


def _shared(fact: Fact) -> Fact:
    """One object for equal facts, so that rules which were built apart still compute each once."""
    return _holder(fact.identity).setdefault(None, fact)


@functools.lru_cache(maxsize=1024)
def _holder(identity: tuple[Any, ...]) -> dict[None, Fact]:
    return {}


def _definition(name: object, given: Any) -> dict[str, Any]:
    if not isinstance(name, str) or name in HISTORY or name == "last":
        raise bad_parameter(f'A fact cannot be named "{name}".', "Give it another name.")
    require_free(name)
    match given:
        case str():
            return {"expr": given}
        case {"expr": str(), **rest} if rest.keys() <= _DETAILS and isinstance(rest.get("values", {}), Mapping):
            return dict(given)
    hint = 'Write an expression as text, or {"expr": ..., "values": {...}}.'
    raise RulewrightError(f'The fact "{name}" is not an expression.', code="fact.invalid", hint=hint)


def _unknown(name: str, source: str, known: list[str]) -> RulewrightError:
    hint = f"Write {_SPELLINGS[name]}." if name in _SPELLINGS else suggest(name, known)
    if name not in _SPELLINGS and re.search(rf"(\w\[|\blast\(\s*){name}\s*[],)]", source):
        hint = f'If it is a key or a tool, write "{name}" in quotes.'
    elif hint.startswith("Choose"):
        hint = "Define it under values or facts. In Python, a rule without a tool is given facts= itself."
    return invalid(f'The expression uses the unknown name "{name}".', hint)


NO_FACTS = Facts()
