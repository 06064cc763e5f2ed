"""Putting a question to the model through the verify loop: for a reply, or for a typed answer."""

import functools
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from rulewright.checks.json.documents import valid_json
from rulewright.core import strictjson
from rulewright.core.agent import AgentRequest, AgentResponse
from rulewright.core.errors import AgentError, RulewrightError
from rulewright.core.finding import Finding
from rulewright.core.rule import Rubric
from rulewright.core.run import Run
from rulewright.core.subject import Subject
from rulewright.core.trace import attempt_steps
from rulewright.dialogue.conversation import Conversation, Scope
from rulewright.dialogue.declaring import combined, invalid
from rulewright.llm.messages import Message
from rulewright.llm.tools import Tool, ToolArgumentError
from rulewright.runtime.build import rubric, rule
from rulewright.runtime.verifying import averify


class UndecidedError(RulewrightError):
    """No answer passed its rules, or a reflex's condition could not be decided. `run` holds the model's attempts."""

    run: Run | None = None


class Form(NamedTuple):
    """The JSON object that the model fills in, and how it becomes a value."""

    schema: dict[str, Any]
    read: Callable[[Any], Any]
    rubric: Rubric


def _has_text(subject: Subject) -> bool:
    """The reply must not be empty."""
    return bool(subject.text.strip())


_NOT_EMPTY = rubric("dialogue", rule("reply.not_empty", _has_text))


def messages_for(conversation: Conversation, instruction: str) -> list[dict[str, Any]]:
    system = "\n\n".join(filter(None, [conversation.plan.instructions, conversation.state.instructions]))
    history = conversation.transcript.history
    messages = [{"role": "system", "content": system}, *history] if system else [*history]
    # Some servers would take a closing assistant message for the start of their own.
    if instruction or not history or history[-1]["role"] == "assistant":
        messages.append({"role": "user", "content": f"(From the application) {instruction or 'Continue.'}"})
    return messages


async def consult(conversation: Conversation, messages: list[dict[str, Any]], **options: Any) -> Message:
    """One call of the model. The trace gets its cost, but not its unchecked text."""
    start = time.time()
    message = await conversation.plan.model.achat(messages, **options)
    conversation.transcript.add(
        "model",
        name=message.model,
        start=start,
        prompt_tokens=message.prompt_tokens,
        completion_tokens=message.completion_tokens,
    )
    return message


async def reply(scope: Scope, instruction: str, rubrics: tuple[Rubric, ...], context: Mapping[str, Any]) -> str:
    """Text that has passed the rules of the state that the conversation is in now."""
    conversation = scope.conversation
    for _ in range(conversation.plan.budget.max_iterations):
        state = conversation.state
        rules = combined(_NOT_EMPTY, *conversation.plan.rubrics, *state.rubrics, *scope.rubrics, *rubrics)
        text = await _verified(conversation, instruction, rules, context)
        if conversation.state is state:
            return text
    raise UndecidedError("Another branch changed the state during every draft.", code="dialogue.undecided")


async def fill(conversation: Conversation, instruction: str, form: Form, rubrics: tuple[Rubric, ...] = ()) -> Any:
    instruction += f"\nAnswer with only a JSON object that fits this schema: {strictjson.dump(form.schema)}"
    wanted = {"type": "json_schema", "json_schema": {"name": "answer", "schema": form.schema}}
    text = await _verified(conversation, instruction, combined(form.rubric, *rubrics), {}, response_format=wanted)
    return form.read(strictjson.parse(text))


@functools.lru_cache(maxsize=256)
def form_of_type(kind: Any) -> Form:
    """A record is asked for as it is, and any other type as the `answer` of an object."""

    def holder(answer: Any) -> None: ...

    holder.__annotations__ = {"answer": kind}
    try:
        tool = Tool(holder, name="answer")
    except RulewrightError as error:
        raise invalid(f"A model cannot create {kind!r}.", "Use a type that JSON can hold.") from error
    definitions, schema = tool.parameters.get("$defs", {}), tool.parameters["properties"]["answer"]
    schema = definitions.get(schema.get("$ref", "").rpartition("/")[2], schema)
    if schema.get("type") != "object":
        return _form(tool.parameters, lambda value: tool.bind(value)["answer"])
    if "$ref" in strictjson.dump(schema):
        schema = schema | {"$defs": definitions}
    return _form(schema, lambda value: tool.bind({"answer": value})["answer"])


@functools.lru_cache(maxsize=256)
def form_of_arguments(tool: Tool) -> Form:
    def read(arguments: Any) -> Any:
        tool.bind(arguments)
        return arguments

    return _form(tool.parameters, read)


def _form(schema: dict[str, Any], read: Callable[[Any], Any]) -> Form:
    def fits(subject: Subject) -> Iterator[Finding]:
        try:
            read(subject.json)
        except ToolArgumentError as error:
            cause = error.message.partition(" are wrong: ")[2]
            yield Finding(cause if "answer" in schema.get("properties", ()) else cause.replace("$.answer", "$"))

    return Form(schema, read, rubric("answer", valid_json("answer.json"), rule("answer.type", fits)))


async def _verified(
    conversation: Conversation, instruction: str, rules: Rubric, context: Mapping[str, Any], **options: Any
) -> str:
    opening, plan = messages_for(conversation, instruction), conversation.plan

    async def agent(request: AgentRequest) -> AgentResponse:
        message = await consult(conversation, [*opening, *request.messages[1:]], **options)
        if (seen := attempt_steps.get()) is not None:
            seen[:] = conversation.transcript.steps  # Rules about the trace read the whole session.
        return AgentResponse(
            message.content,
            message.prompt_tokens,
            message.completion_tokens,
            truncated=message.stop_reason != "stop" or bool(message.tool_calls),
            usage=message.usage,
        )

    known = {**context, **conversation.context()}
    try:
        run = await averify(agent, conversation.message, rules, budget=plan.budget, context=known, judge=plan.judge)
    except AgentError as failure:
        raise failure.__cause__ or failure from None
    if run.passed:
        return run.output
    blocking = ", ".join(result.rule_id for result in run.verdict.results if result.blocks)
    error = UndecidedError(f"No answer passed {blocking} ({run.stop_reason}).", code="dialogue.undecided")
    error.run = run
    raise error
