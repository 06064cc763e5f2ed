"""The facts that a caller gives the rules, and which of them are evidence."""

from collections.abc import Mapping
from typing import Any

from rulewright._core.errors import RulewrightError
from rulewright._core.regexes import lazy_regex
from rulewright._core.values import detach

Context = Mapping[str, Any] | str | None

_SETTINGS = frozenset(["cwd", "nonce"])
# A record has these keys too, as an address has a state.
_SETTINGS_OR_FIELDS = frozenset(["project", "parameters", "state"])
_ID_KEY = lazy_regex(r"(?i:(?:^|[\W_])(?:uu|gu)?ids?)$|[a-z](?:Id|ID)s?$")


def as_context(context: Context) -> dict[str, Any]:
    """A copy of a mapping. A string is the source."""
    if context is None:
        return {}
    if isinstance(context, str):
        return {"source": context}
    if isinstance(context, Mapping):
        try:
            return {key: detach(value) for key, value in context.items()}
        except RecursionError:
            raise RulewrightError("The context contains itself, or nests too deep.", code="context.type") from None
    from rulewright._core.data import NotData, to_data

    try:
        fields = to_data(context, "python")
    except NotData:
        fields = None
    if not isinstance(fields, dict):
        raise RulewrightError(f"context is a mapping or a string, not {type(context).__name__}.", code="context.type")
    return fields


def is_given(value: object) -> bool:
    return value is not None and not (isinstance(value, str) and not value)


def evidence_in(context: Mapping[str, Any], settings: frozenset[str]) -> Mapping[str, Any]:
    """The source if there is one, and otherwise the rest. Ids count only beside something that is more than an id."""
    if is_given(context.get("source")):
        return {"source": context["source"]}
    rest = {key: value for key, value in context.items() if key not in _SETTINGS and key not in settings}
    surely_evidence = {key: value for key, value in rest.items() if key not in _SETTINGS_OR_FIELDS}
    return rest if _says_something(surely_evidence) else {}


def _says_something(value: object) -> bool:
    if isinstance(value, Mapping):
        return any(_says_something(item) for key, item in value.items() if not _is_bare_id(key, item))
    return is_given(value)


def _is_bare_id(key: object, value: object) -> bool:
    if isinstance(value, list | tuple):
        return bool(_ID_KEY.search(str(key))) and all(_is_bare_id(key, item) for item in value)
    is_prose = isinstance(value, str) and " " in value.strip()
    return bool(_ID_KEY.search(str(key))) and not is_prose and not isinstance(value, Mapping)
