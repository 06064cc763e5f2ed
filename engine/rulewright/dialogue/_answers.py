"""Putting a question to the model through the verify loop, and reading a typed answer."""

import asyncio
import time
from collections.abc import AsyncGenerator, Callable
from dataclasses import replace
from typing import Any

from rulewright._core import strictjson
from rulewright._core.agent import AgentRequest, AgentResponse, estimate_tokens
from rulewright._core.data import to_text
from rulewright._core.errors import AgentError, RulewrightError
from rulewright._core.rule import Rubric
from rulewright._core.run import Run
from rulewright._core.verdict import Verdict
from rulewright._runtime.checker import Checker
from rulewright._runtime.draft import Draft
from rulewright._runtime.drivers import AsyncDriver, OnEvent
from rulewright._runtime.retry_loop import Loop
from rulewright._runtime.review import Review
from rulewright.dialogue._dialogue import Dialogue, as_data
from rulewright.dialogue._forms import AnswerForm
from rulewright.dialogue._rubrics import combined
from rulewright.llm._messages import Message


class UndecidedError(RulewrightError):
    """No answer passed its rules, or a reflex's condition could not be decided. `run` holds the model's attempts."""

    run: Run | None = None


def messages_for(dialogue: Dialogue, instruction: str) -> list[dict[str, Any]]:
    system = "\n\n".join(filter(None, [dialogue.settings.instructions, dialogue.state.instructions]))
    history = dialogue.log.latest(dialogue.settings.max_history)
    messages = [{"role": "system", "content": system}, *history] if system else history
    # Some servers would take a closing assistant message for the start of their own.
    if instruction or not history or history[-1]["role"] == "assistant":
        messages.append({"role": "user", "content": f"(From the application) {instruction or 'Continue.'}"})
    return messages


async def consult(dialogue: Dialogue, messages: list[dict[str, Any]], **options: Any) -> Message:
    """One call of the model. The trace gets its cost, but not its unchecked text."""
    start = time.time()
    message = await dialogue.settings.model.achat(messages, **options)
    dialogue.log.add(
        "model",
        name=message.model,
        start=start,
        prompt_tokens=message.prompt_tokens,
        completion_tokens=message.completion_tokens,
    )
    return message


async def fill(dialogue: Dialogue, instruction: str, form: AnswerForm, rubrics: tuple[Rubric, ...] = ()) -> Any:
    instruction += f"\nAnswer with only a JSON object that fits this schema: {strictjson.dump(form.schema)}"
    wanted = {"type": "json_schema", "json_schema": {"name": "answer", "schema": form.schema}}
    checker = dialogue.settings.checker(combined(*rubrics) if rubrics else form.rubric)
    review = checker.review(input=dialogue.message, context=dialogue.context())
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
        return replace(check_text(dialogue, review, to_text(as_data(values[-1]))), output=typed.output)

    await verified(dialogue, instruction, review, decide, response_format=wanted)
    return values[-1]


def check_text(dialogue: Dialogue, review: Review, text: str) -> Verdict:
    return review.reply(text, trace=dialogue.log.for_reply(input=review.input, output=text))


async def verified(
    dialogue: Dialogue,
    instruction: str,
    review: Review,
    decide: Callable[[Draft], Verdict],
    on_event: OnEvent = None,
    **options: Any,
) -> str:
    """The first answer that `decide` passes. With `on_event`, the drafts are streamed under the stream guard."""
    *earlier, latest = messages_for(dialogue, instruction)  # The loop copies what it is given for each attempt.

    async def agent(request: AgentRequest) -> AgentResponse | AsyncGenerator[AgentResponse, None]:
        messages = [*earlier, *request.messages]
        if request.streaming:
            return _chunks(dialogue, messages)
        return _as_response(await consult(dialogue, messages, **options))

    loop = Loop(
        review,
        dialogue.settings.budget,
        streaming=on_event is not None,
        resend_draft="response_format" in options,
        opening=[latest],
        decide=decide,
    )
    try:
        run = await AsyncDriver(loop, agent, on_event).run()
    except AgentError as failure:
        raise failure.__cause__ or failure from None
    if not run.passed:
        raise _undecided(run)
    return run.output


async def _chunks(dialogue: Dialogue, messages: list[dict[str, Any]]) -> AsyncGenerator[AgentResponse, None]:
    """The model's text as it arrives. Closing this ends the request."""
    arrivals: asyncio.Queue[str | None] = asyncio.Queue()
    read: list[str] = []
    start = time.time()
    request = asyncio.create_task(consult(dialogue, messages, on_token=arrivals.put_nowait))
    request.add_done_callback(lambda _: arrivals.put_nowait(None))
    try:
        while (text := await arrivals.get()) is not None:
            read.append(text)
            yield AgentResponse(text)
        message = request.result()
        if not message.content.startswith("".join(read)):
            message = replace(message, content="", stop_reason="dropped")  # What was read is not its reply.
        # A model that cannot stream gives all of its text here.
        yield _as_response(replace(message, content=message.content[sum(map(len, read)) :]))
    finally:
        if request.cancel():
            # A server reports no usage for a request that was cut, which was paid for all the same.
            prompt_tokens = estimate_tokens(strictjson.dump(messages))
            completion_tokens = estimate_tokens("".join(read))
            dialogue.log.add("model", start=start, prompt_tokens=prompt_tokens, completion_tokens=completion_tokens)
        await asyncio.gather(request, return_exceptions=True)


def _as_response(message: Message) -> AgentResponse:
    return AgentResponse(
        message.content,
        message.prompt_tokens,
        message.completion_tokens,
        truncated=message.stop_reason != "stop" or bool(message.tool_calls),
        usage=message.usage,
    )


def _undecided(run: Run) -> UndecidedError:
    results = run.verdict.results
    blocking = [result for result in results if result.blocks] or [each for each in results if each.reason]
    # Only an abstention's reason: it says what the set-up lacks, where the others may quote the draft.
    lacking = dict.fromkeys(str(result.findings[0]) for result in blocking if result.status in ("abstain", "skip"))
    message = f"No answer passed {', '.join(result.rule_id for result in blocking)} ({run.stop_reason})."
    error = UndecidedError(" ".join([message, *lacking]), code="dialogue.undecided")
    error.run = run
    return error
