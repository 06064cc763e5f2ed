"""Putting a question to the model through the verify loop: for a reply, or for a typed answer."""

import asyncio
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from rulewright.core import strictjson
from rulewright.core.agent import AgentRequest, AgentResponse
from rulewright.core.data import to_text
from rulewright.core.errors import AgentError, RulewrightError
from rulewright.core.rule import Rubric
from rulewright.core.run import Run
from rulewright.core.subject import Subject
from rulewright.core.verdict import Verdict
from rulewright.dialogue.conversation import MOST_RECHECKS, Conversation, Scope, as_data, with_known
from rulewright.dialogue.declaring import combined
from rulewright.dialogue.forms import Form
from rulewright.llm.messages import Message
from rulewright.runtime.build import rubric, rule
from rulewright.runtime.checker import Checker
from rulewright.runtime.draft import Draft
from rulewright.runtime.drivers import AsyncDriver
from rulewright.runtime.retry_loop import Loop
from rulewright.runtime.review import Review


class UndecidedError(RulewrightError):
    """No answer passed its rules, or a reflex's condition could not be decided. `run` holds the model's attempts."""

    run: Run | None = None


def _has_text(subject: Subject) -> bool:
    """The reply must not be empty."""
    return bool(subject.text.strip())


_NOT_EMPTY = rubric("dialogue", rule("reply.not_empty", _has_text))


def messages_for(conversation: Conversation, instruction: str) -> list[dict[str, Any]]:
    system = "\n\n".join(filter(None, [conversation.plan.instructions, conversation.state.instructions]))
    history = conversation.transcript.latest(conversation.plan.max_history)
    messages = [{"role": "system", "content": system}, *history] if system else history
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
    """Text that passes with the state and the data as they are now: another branch may change them meanwhile."""
    conversation = scope.conversation
    drafted_in = None
    text = ""
    for _ in range(MOST_RECHECKS):
        state = conversation.state
        known = conversation.context()
        rules = combined(_NOT_EMPTY, *conversation.plan.rubrics, *state.rubrics, *scope.rubrics, *rubrics)
        review = conversation.plan.checker(rules).review(input=conversation.message, context=with_known(context, known))
        if state is not drafted_in or not (await asyncio.to_thread(_check_text, conversation, review, text)).passed:
            drafted_in = state
            text = await _verified(conversation, instruction, review, partial(_check_draft, conversation, review))
        if conversation.context() == known:
            return text
    raise UndecidedError("The session kept changing while the reply was being checked.", code="dialogue.undecided")


async def fill(conversation: Conversation, instruction: str, form: Form, rubrics: tuple[Rubric, ...] = ()) -> Any:
    instruction += f"\nAnswer with only a JSON object that fits this schema: {strictjson.dump(form.schema)}"
    wanted = {"type": "json_schema", "json_schema": {"name": "answer", "schema": form.schema}}
    checker = conversation.plan.checker(combined(*rubrics) if rubrics else form.rubric)
    review = checker.review(input=conversation.message, context=conversation.context())
    values = []

    def decide(draft: Draft) -> Verdict:
        typed = draft.check(Checker(form.rubric).review(), unwrap=True)
        if not typed.passed:
            return typed
        values.append(form.read(strictjson.parse(typed.output)))
        if not rubrics:
            return typed
        # The caller's rules check the value that the skill will get: in the model's JSON, "900" is no number, and a
        # default is missing. The JSON stays the output, which the model is shown as its draft.
        return replace(_check_text(conversation, review, to_text(as_data(values[-1]))), output=typed.output)

    await _verified(conversation, instruction, review, decide, response_format=wanted)
    return values[-1]


def _check_text(conversation: Conversation, review: Review, text: str) -> Verdict:
    return review.reply(text, trace=conversation.transcript.for_reply(input=review.input, output=text))


def _check_draft(conversation: Conversation, review: Review, draft: Draft) -> Verdict:
    trace = conversation.transcript.for_reply(input=review.input, output=draft.text)
    return draft.check(review, trace=trace, unwrap=True)


async def _verified(
    conversation: Conversation, instruction: str, review: Review, decide: Callable[[Draft], Verdict], **options: Any
) -> str:
    opening = messages_for(conversation, instruction)

    async def agent(request: AgentRequest) -> AgentResponse:
        message = await consult(conversation, [*opening, *request.messages[1:]], **options)
        return AgentResponse(
            message.content,
            message.prompt_tokens,
            message.completion_tokens,
            truncated=message.stop_reason != "stop" or bool(message.tool_calls),
            usage=message.usage,
        )

    loop = Loop(review, conversation.plan.budget, decide=decide)
    try:
        run = await AsyncDriver(loop, agent, None).run()
    except AgentError as failure:
        raise failure.__cause__ or failure from None
    if run.passed:
        return run.output
    results = run.verdict.results
    blocking = [result for result in results if result.blocks] or [each for each in results if each.reason]
    # Only an abstention's reason: it says what the set-up lacks, where the others may quote the draft.
    lacking = dict.fromkeys(str(result.findings[0]) for result in blocking if result.status in ("abstain", "skip"))
    message = f"No answer passed {', '.join(result.rule_id for result in blocking)} ({run.stop_reason})."
    error = UndecidedError(" ".join([message, *lacking]), code="dialogue.undecided")
    error.run = run
    raise error
