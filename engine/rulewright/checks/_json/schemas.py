"""Compiling a JSON Schema that can reach nothing outside itself, and wording its errors."""

import contextlib
import copy
import graphlib
import re
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from decimal import Decimal, InvalidOperation
from typing import TYPE_CHECKING, Any

import jsonschema_rs

from rulewright._core.errors import RulewrightError
from rulewright._core.finding import Abstain, Finding
from rulewright._core.jsonspans import pointer
from rulewright._core.limits import over_limit
from rulewright._core.strictjson import deeper_than, dump, identity
from rulewright.checks._json.formats import GENERATED
from rulewright.checks._json.keywords import invalid_schema, metaschema_fault, refuse_ignored_keywords, subschemas

if TYPE_CHECKING:
    from rulewright.checks._json.backtracking import Allowance

_LONGEST_MESSAGE = 300
_DEEPEST_EXPLAINED = 6
_BOUNDS = frozenset(["maximum", "minimum", "exclusiveMaximum", "exclusiveMinimum", "multipleOf"])
_NUMERAL = re.compile(r"\s*[$€£]?([+-]?\.?\d[\d,_]{0,99}(?:\.\d{0,99})?(?:[eE][+-]?\d{1,3})?)\s*")
_BACKTRACKS = re.compile(r"\(\?<?[=!]|\\[1-9k]")
# The library makes a keyword's object itself, and passes it nothing but the value.
_allowance: ContextVar["Allowance"] = ContextVar("allowance")


class _UniqueItems:
    """The library compares each pair of numbers that a float cannot tell apart: a minute for 4,000 of them."""

    def __init__(self, schema: Any, required: Any, path: Any) -> None:
        self._required = required

    def validate(self, value: Any) -> None:
        if self._required and isinstance(value, list) and len(set(map(identity, value))) < len(value):
            raise ValueError("The list has the same item twice")


class _Pattern:
    """The keyword, in a schema with a pattern that backtracks."""

    def __init__(self, schema: Any, pattern: Any, path: Any) -> None:
        from rulewright.checks._json.backtracking import searcher

        searcher(pattern)
        self._pattern = pattern

    def validate(self, value: Any) -> None:
        if isinstance(value, str) and not _allowance.get().matches(self._pattern, value):
            raise ValueError(f'The value does not match "{self._pattern}"')


class Schema:
    """A compiled schema. One that cannot be used as it stands is refused here."""

    def __init__(
        self, schema: Any, *, strict: bool = True, formats: bool = True, supplied: Mapping[str, Any] | None = None
    ) -> None:
        self._documents = {"": schema, **(supplied or {})}
        self._strict = strict
        self._formats = formats
        if strict:
            for document in self._documents.values():
                refuse_ignored_keywords(document)
        self._backtracks = any(_backtracking(part.get("pattern")) for part in _parts(self._documents))
        self._key_patterns = {
            pattern for part in _parts(self._documents) for pattern in _key_patterns(part) if _backtracking(pattern)
        }
        self._validator = self._compile(dict.fromkeys(self._key_patterns, ()))
        self._has_bounds = any(not _BOUNDS.isdisjoint(part) for part in _parts(self._documents))
        self._has_recursive_union = _has_recursive_union(schema)

    def findings(self, value: Any) -> Iterator[Finding]:
        """Every error, by path. Strings are never repeated, since they may be long or private."""
        if not (self._backtracks or self._key_patterns):
            return self._errors(self._validator, value)
        from rulewright.checks._json.backtracking import Allowance

        allowance = Allowance()
        previous = _allowance.set(allowance)
        try:
            findings = list(self._errors(self._validator_for(value, allowance), value))
        finally:
            _allowance.reset(previous)
        if allowance.ran_out:  # Under "not", a search that was given up would have passed.
            raise Abstain(over_limit("The time in seconds that the schema's patterns took", "pattern_seconds"))
        return iter(findings)

    def findings_of_arguments(self, value: Any) -> Iterator[Finding]:
        """`findings`, and also each number in quotes that is out of bounds: a tool will take "900" for 900."""
        findings = list(self.findings(value))
        if findings or not self._has_bounds or (unquoted := _unquoted(value)) == value:
            return iter(findings)
        return (each for each in self.findings(unquoted) if each.label in _BOUNDS)

    def _errors(self, validator: jsonschema_rs.Validator, value: Any) -> Iterator[Finding]:
        if validator.is_valid(value):
            return
        found = False
        if not (self._has_recursive_union and deeper_than(value, _DEEPEST_EXPLAINED)):
            for error in validator.iter_errors(value):
                found = True
                yield Finding(_describe(error), label=error.kind.name, path=pointer(error.instance_path))
        if not found:
            yield Finding("The value does not match the schema.", label="schema", path="")

    def _validator_for(self, value: Any, allowance: "Allowance") -> jsonschema_rs.Validator:
        if not self._key_patterns:
            return self._validator
        keys = set(_keys(value))
        matched = {each: [key for key in keys if allowance.matches(each, key)] for each in self._key_patterns}
        try:
            return self._compile(matched)
        except RulewrightError:
            raise Abstain("The value has too many different keys for a patternProperties with look-around.") from None

    def _compile(self, matched_keys: Mapping[str, Any]) -> jsonschema_rs.Validator:
        documents = _with_listed_keys(self._documents, matched_keys) if matched_keys else self._documents

        def retrieve(uri: str) -> Any:
            if uri not in documents:
                raise LookupError("a $ref may lead only to a schema given in `schemas`")
            return documents[uri]

        keywords: dict[str, Any] = {"uniqueItems": _UniqueItems}
        if self._backtracks:
            keywords["pattern"] = _Pattern
        try:
            return jsonschema_rs.validator_for(
                documents[""],
                formats={**GENERATED, **dict.fromkeys(_captions(documents), _any_string)},
                validate_formats=self._formats,
                ignore_unknown_formats=not self._strict,
                retriever=retrieve,
                mask="The value",
                keywords=keywords,
                pattern_options=jsonschema_rs.RegexOptions(),
            )
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            place = tuple(getattr(error, "instance_path", ()))
            raise metaschema_fault(documents[""]) or invalid_schema(
                place, getattr(error, "message", str(error))
            ) from None


def _parts(documents: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [part for document in documents.values() for _, part in subschemas(document)]


def _unquoted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _unquoted(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_unquoted(item) for item in value]
    if isinstance(value, str) and (numeral := _NUMERAL.fullmatch(value)):
        with contextlib.suppress(InvalidOperation):
            return Decimal(numeral[1].replace(",", ""))
    return value


def _backtracking(pattern: Any) -> bool:
    if not isinstance(pattern, str) or not _BACKTRACKS.search(pattern):
        return False
    from rulewright.checks._json.backtracking import linear_validator, searcher

    try:
        searcher(pattern)
    except ValueError as error:
        raise invalid_schema((), f'the pattern "{pattern[:100]}" cannot be used: {error}') from None
    return linear_validator(pattern) is None


def _key_patterns(schema: dict[str, Any]) -> list[str]:
    patterns = schema.get("patternProperties")
    return list(patterns) if isinstance(patterns, dict) else []


def _keys(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _keys(item)


def _with_listed_keys(documents: Mapping[str, Any], matched_keys: Mapping[str, Any]) -> Mapping[str, Any]:
    """Other keywords read patternProperties too, so it cannot be replaced. Its patterns become the keys they match."""
    listed = {}
    for number, (pattern, keys) in enumerate(matched_keys.items(), 1):
        spelt = ["".join(rf"\u{{{ord(character):x}}}" for character in key) for key in keys]
        impossible = f"$x{number}"  # It keeps two patterns apart that match the same keys.
        listed[pattern] = f"^(?:{'|'.join([*spelt, impossible])})$"
    documents = copy.deepcopy(documents)
    for part in _parts(documents):
        if patterns := _key_patterns(part):
            part["patternProperties"] = {listed.get(each, each): part["patternProperties"][each] for each in patterns}
    return documents


def _captions(documents: Mapping[str, Any]) -> set[str]:
    """Formats that are unknown, and only ever name the pattern beside them, as Zod's "ulid" and "starts_with" do."""
    named = [part for part in _parts(documents) if isinstance(part.get("format"), str)]
    alone = {part["format"] for part in named if "pattern" not in part}
    return {name for name in {part["format"] for part in named} - alone if not _is_known_format(name)}


def _is_known_format(name: str) -> bool:
    try:
        jsonschema_rs.validator_for({"format": name}, validate_formats=True, ignore_unknown_formats=False)
    except ValueError:
        return name in GENERATED
    return True


def _any_string(text: str) -> bool:
    return True


def _has_recursive_union(schema: Any) -> bool:
    """Explaining a failure of such a schema takes time that is exponential in the depth of the value."""
    if not isinstance(schema, dict) or not re.search('"(?:one|any)Of"', dump(schema)):
        return False
    parts = {"#": schema}
    for section in ("$defs", "definitions"):
        parts |= {f"#/{section}/{name}": part for name, part in schema.get(section, {}).items()}
    references = {name: re.findall(r'"\$ref": "([^"]*)"', dump(part)) for name, part in parts.items()}
    try:
        graphlib.TopologicalSorter(references).prepare()
    except graphlib.CycleError:
        return True
    return False


def _describe(error: jsonschema_rs.ValidationError) -> str:
    message = error.message
    if options := getattr(error.kind, "options", None):  # The library lists only the first few.
        return f"The value must be one of {dump(options)[1:-1][:1000]}."
    if branches := getattr(error.kind, "context", None):
        depth = len(error.instance_path)
        reasons = (
            f"{pointer(each[0].instance_path[depth:])} {_describe(each[0])}".strip() for each in branches if each
        )
        message = f"{message.partition(' listed')[0]} allowed here: {' Or: '.join(dict.fromkeys(reasons))}"
    elif isinstance(error.instance, int | float) and abs(error.instance) < 1e6:  # A longer one could be an id.
        message = re.sub("^The value", f"The value {str(error.instance).lower()}", message)
    return message[:_LONGEST_MESSAGE].rstrip(".") + "."
