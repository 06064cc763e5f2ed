"""The JSON object that a model fills in for a typed answer or for a tool's arguments."""

import functools
from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple

from rulewright._core import strictjson
from rulewright._core.errors import RulewrightError
from rulewright._core.finding import Finding
from rulewright._core.rule import Rubric
from rulewright._core.subject import Subject
from rulewright._runtime.build import rubric, rule
from rulewright.checks import valid_json
from rulewright.dialogue._validation import invalid
from rulewright.llm._tools import Tool, ToolArgumentError


class AnswerForm(NamedTuple):
    """Its schema, how it becomes a value, and the rules that say whether it can."""

    schema: dict[str, Any]
    read: Callable[[Any], Any]
    rubric: Rubric


def form_of_type(kind: Any) -> AnswerForm:
    if not isinstance(kind, Hashable) or isinstance(kind, str):
        raise invalid(f"create takes a type first, not a {type(kind).__name__}.", "Write chat.create(int, ...).")
    return _form_of_type(kind)


@functools.lru_cache(maxsize=256)
def _form_of_type(kind: Any) -> AnswerForm:
    """A record is asked for as it is, and any other type as the `answer` of an object."""

    def holder(answer: Any) -> None: ...

    holder.__annotations__ = {"answer": kind}
    try:
        tool = Tool(holder, name="answer")
    except RulewrightError as error:
        raise invalid(f"A model cannot create {kind!r}.", "Use a type that JSON can hold.") from error
    definitions = tool.parameters.get("$defs", {})
    schema = tool.parameters["properties"]["answer"]
    schema = definitions.get(schema.get("$ref", "").rpartition("/")[2], schema)
    if schema.get("type") != "object":
        return _form(tool.parameters, lambda value: tool.bind(value)["answer"])
    if "$ref" in strictjson.dump(schema):
        schema = schema | {"$defs": definitions}
    return _form(schema, lambda value: tool.bind({"answer": value})["answer"])


@functools.lru_cache(maxsize=256)
def form_of_arguments(tool: Tool) -> AnswerForm:
    def read(arguments: Any) -> Any:
        tool.bind(arguments)
        return arguments

    return _form(tool.parameters, read)


def _form(schema: dict[str, Any], read: Callable[[Any], Any]) -> AnswerForm:
    def fits(subject: Subject) -> Iterator[Finding]:
        try:
            read(subject.json)
        except ToolArgumentError as error:
            cause = error.message.partition(" are wrong: ")[2]
            yield Finding(cause if "answer" in schema.get("properties", ()) else cause.replace("$.answer", "$"))

    return AnswerForm(schema, read, rubric("answer", valid_json("answer.json"), rule("answer.type", fits)))
