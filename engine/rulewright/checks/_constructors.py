"""The function that makes a rule from a check's parameters, derived from the check's class."""

import dataclasses
import inspect
from collections.abc import Callable
from typing import Any, get_args

import msgspec

from rulewright._core.check import Check
from rulewright._core.errors import RulewrightError, suggest
from rulewright._core.parameters import InPython, bad_parameter, parameter_types
from rulewright._core.rule import Rule, RuleOptions

_OPTIONS = tuple(RuleOptions.__annotations__)


def python_name(cls: type[Check]) -> str:
    name: str = vars(cls).get("python_name") or cls.kind.rpartition(".")[2]
    return name


def signature_of(cls: type[Check]) -> inspect.Signature:
    """The id comes first. It may be left out, and is then the kind, unless a required parameter follows it."""
    defaults = {field.name: _default(field) for field in dataclasses.fields(cls) if field.init}
    required = [name for name, default in defaults.items() if default is inspect.Parameter.empty]
    positional = vars(cls).get("positional", required)
    id = inspect.Parameter.empty if set(positional) & set(required) else cls.kind
    either = inspect.Parameter.POSITIONAL_OR_KEYWORD
    parameters = [inspect.Parameter("id", either, default=id)]
    parameters += [inspect.Parameter(name, either, default=defaults.pop(name)) for name in positional]
    parameters += [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=defaults[name]) for name in defaults]
    return inspect.Signature([*parameters, inspect.Parameter("options", inspect.Parameter.VAR_KEYWORD)])


def docstring_of(cls: type) -> str:
    lines = [inspect.cleandoc(cls.__doc__ or ""), "", "Args:", "    id: The rule's name in findings and results."]
    for name, annotation in parameter_types(cls).items():
        notes = [each.description for each in get_args(annotation) if isinstance(each, msgspec.Meta)]
        lines.append(f"    {name}: {' '.join(filter(None, notes))}")
    return "\n".join([*lines, "    options: What any rule takes, such as `severity`, `hint`, `at` and `when`."])


def constructor_of(cls: type[Check]) -> Callable[..., Rule]:
    signature = signature_of(cls)

    def construct(*args: Any, **kwargs: Any) -> Rule:
        given = signature.bind(*args, **kwargs).arguments
        id = given.pop("id", cls.kind)
        try:
            return _rule(id, cls, given.pop("options", {}), given)
        except RulewrightError as error:
            error.where = error.where or f'rule "{id}"'
            raise

    construct.__name__ = construct.__qualname__ = python_name(cls)
    construct.__module__ = "rulewright.checks"
    construct.__doc__ = docstring_of(cls)
    vars(construct)["__signature__"] = signature
    return construct


def _rule(id: str, cls: Any, options: dict[str, Any], given: dict[str, Any]) -> Rule:
    types = parameter_types(cls)
    if unknown := sorted(options.keys() - _OPTIONS):
        raise bad_parameter(f'{cls.kind} has no parameter "{unknown[0]}".', suggest(unknown[0], [*_OPTIONS, *types]))
    for field in dataclasses.fields(cls):
        if field.default_factory is dict and given.get(field.name, {}) is None:
            del given[field.name]
    for name in given:
        for marker in get_args(types[name]):
            if isinstance(marker, InPython):
                given[name] = marker.convert(given[name])
    built = Rule(id, cls(**given), **options)
    if not hasattr(built.check, "with_facts") or built.about_calls:
        return built
    from rulewright.checks._expressions.scopes import resolved

    return resolved(built)  # No rubric can give it more facts, so an unknown name is refused now.


def _default(field: "dataclasses.Field[Any]") -> Any:
    if field.default_factory is not dataclasses.MISSING:
        return None if field.default_factory is dict else field.default_factory()
    return inspect.Parameter.empty if field.default is dataclasses.MISSING else field.default
