"""Where the value of an argument came from."""

import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, Literal

from rulewright._core.data import to_data
from rulewright._core.finding import Finding
from rulewright._core.history import Call, History
from rulewright._core.jsonspans import pointer
from rulewright._core.parameters import Text, bad_parameter, doc
from rulewright._core.subject import Subject
from rulewright._core.values import as_tuple
from rulewright.checks._trajectory import quotations
from rulewright.checks._trajectory.steps import CallCheck, Tools, call_of, either, shown
from rulewright.traces._results import read_result

Paths = Text | tuple[Text, ...]

_FIELD_NAME = re.compile(r"[@$]?[^\W\d](?:[^\W\d]|[ -])*+\d?")


@dataclass(frozen=True, kw_only=True)
class ArgumentFrom(CallCheck):
    """Require an argument's value to come from the user's words, the context, or a named field of a tool's result.

    A value must stand there whole. One that occurs only in a web page or a free-text note does not pass, and neither
    does a part or a look-alike of a trusted one. Each item of a list is checked.
    """

    kind = "trajectory.argument_from"
    example = {"tool": "send_email", "argument": "$.to", "user": True}
    reads_arguments = True
    tool: Annotated[Tools, doc("The actions.")]
    argument: Annotated[tuple[Text, ...], doc("JSONPaths into the arguments, such as $.to.")]
    user: Annotated[bool, doc("Trust what the user said before the call.")] = False
    context: Annotated[bool | Paths, doc("Trust the context's values, or those at these JSONPaths.")] = False
    results: Annotated[dict[str, Paths], doc("For each tool, JSONPaths of the fields to trust in its results.")] = (
        field(default_factory=dict)
    )
    values: Annotated[tuple[Text, ...], doc("Values that are always trusted.")] = ()
    find: Annotated[Literal["emails", "links"] | None, doc("Check these in the argument's text, not the whole.")] = None
    optional: Annotated[bool, doc("Pass a call that has no such argument.")] = False

    def validate(self) -> None:
        from rulewright._core.paths import compile_path

        if not self.argument:
            raise bad_parameter('"argument" needs a JSONPath, such as $.to.')
        if not (self.user or self.context or self.results or self.values):
            raise bad_parameter(f'{self.kind} needs a source: "user", "context", "results" or "values".')
        for paths in (self.argument, self._context_paths, *self.results.values()):
            for path in as_tuple(paths):
                compile_path(path)

    @property
    def _context_paths(self) -> tuple[str, ...]:
        if isinstance(self.context, bool):
            return ("$",) if self.context else ()
        return as_tuple(self.context)

    @cached_property
    def _fixed(self) -> frozenset[Hashable]:
        return frozenset(map(quotations.identity, self.values))

    def run(self, subject: Subject) -> Iterator[Finding]:
        call = call_of(subject)
        matches = [match for path in self.argument for match in _select(path, subject.json) if match[1] is not None]
        if not matches and not self.optional:
            message = f"{call.step.name} was called without {either(self.argument)}."
            yield Finding(message, "Give that argument.", label="missing")
        for place, value in dict.fromkeys(each for match in matches for each in self._values_in(*match)):
            if not self._is_trusted(value, subject, call):
                call.require("results", "user")
                message = f"{call.step.name} was given {shown(value)}, which does not come from {self._sources()}."
                hint = "Do not take it from any other content. Ask the user if it is missing."
                yield Finding(message, hint, label="untrusted", path=place or None)

    def _values_in(self, place: str, data: Any) -> Iterator[tuple[str, Any]]:
        for inner, leaf in (*_leaves(data), *_addressed_keys(data)):
            found: Any = quotations.recipients(leaf)
            if self.find is not None:
                found = (quotations.links if self.find == "links" else quotations.mailboxes)(str(leaf))
            is_blank = leaf == "" and self.optional
            yield from ((place + pointer(inner), value) for value in found if not is_blank)

    def _is_trusted(self, value: Any, subject: Subject, call: Call) -> bool:
        wanted = quotations.identity(value)
        if wanted in self._fixed or wanted in subject.view(_context_values, self._context_paths):
            return True
        if any(_was_returned(wanted, call, tool, as_tuple(paths)) for tool, paths in self.results.items()):
            return True
        return self.user and any(quotations.is_quoted(value, text) for text in _words_of_user(subject, call))

    def _sources(self) -> str:
        sources = ["the user's words"] if self.user else []
        sources += ["the context"] if self.context else []
        sources += [f"{either(as_tuple(paths))} of {tool}'s result" for tool, paths in self.results.items()]
        return either(sources or ["the allowed values"])


def _words_of_user(subject: Subject, call: Call) -> Iterator[str]:
    """A record with no message of the user, such as an agent's own trace, has the request as its input."""
    said = call.history.of_kind("user")
    if not said and isinstance(subject.input, str):
        yield subject.input
    yield from (call.history.steps[place].text or "" for place in call.earlier(said))


def _was_returned(wanted: Hashable, call: Call, tool: str, paths: tuple[str, ...]) -> bool:
    history = call.history
    returned = (place for place in call.earlier(history.calls((tool,))) if call.saw_answer(history.steps[place]))
    return any(wanted in history.memo(_result_values, place, paths, len(history.revised)) for place in returned)


def _result_values(history: History, place: int, paths: tuple[str, ...], revision: int) -> frozenset[Hashable]:
    step = history.steps[place]
    data, error = read_result(step.result)
    return frozenset() if error or step.error else _values_at(paths, to_data(data, "record"))


def _context_values(subject: Subject, paths: tuple[str, ...]) -> frozenset[Hashable]:
    return _values_at(paths, to_data(subject.context, "record")) if paths else frozenset()


def _values_at(paths: tuple[str, ...], data: Any) -> frozenset[Hashable]:
    leaves = (leaf for path in paths for _, match in _select(path, data) for _, leaf in _leaves(match))
    return frozenset(quotations.identity(value) for leaf in leaves for value in quotations.recipients(leaf))


def _select(path: str, data: Any) -> list[tuple[str, Any]]:
    """`$.to[*]` means the list, which may be empty, or the one value that stands in its place."""
    from rulewright._core.paths import select

    return select(path.removesuffix("[*]") if not path.endswith("..[*]") else path, data)


def _leaves(data: Any, parts: tuple[str | int, ...] = ()) -> Iterator[tuple[tuple[str | int, ...], Any]]:
    if isinstance(data, dict | list):
        for key, item in data.items() if isinstance(data, dict) else enumerate(data):
            yield from _leaves(item, (*parts, key))
    elif data is not None:
        yield parts, data


def _addressed_keys(data: Any, parts: tuple[str | int, ...] = ()) -> Iterator[tuple[tuple[str | int, ...], str]]:
    """In `{"kim@example.com": 20}` the key is a value too. The name of a field, such as `address_2`, is none."""
    if isinstance(data, dict | list):
        for key, item in data.items() if isinstance(data, dict) else enumerate(data):
            if isinstance(key, str) and not _FIELD_NAME.fullmatch(key):
                yield parts, key
            yield from _addressed_keys(item, (*parts, key))
