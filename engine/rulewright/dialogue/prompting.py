"""Putting a question to the model through the verify loop: for a reply, or for a typed answer."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rulewright.core import strictjson
from rulewright.core.agent import AgentRequest, AgentResponse
from rulewright.core.errors import AgentError, RulewrightError
from rulewright.core.rule import Rubric
from rulewright.core.run import Run
from rulewright.core.subject import Subject
from rulewright.core.trace import Trace
from rulewright.core.verdict import Verdict
from rulewright.dialogue.conversation import MOST_RECHECKS, Conversation, Scope, as_output, with_known
from rulewright.dialogue.declaring import combined
from rulewright.dialogue.forms import Form
from rulewright.llm.messages import Message
from rulewright.runtime.build import rubric, rule
from rulewright.runtime.drivers import AsyncDriver
from rulewright.runtime.loop import Loop
from rulewright.runtime.setting import Setting


class UndecidedError(RulewrightError):
    """No answer passed its rules, or a reflex's condition could not be decided. `run` holds the model's attempts."""

    run: Run | None = None


class _InSession(Setting):
    """Rules about the trace read the whole session, and not only the attempt."""

    def __init__(self, conversation: Conversation, rules: Rubric, context: Mapping[str, Any]) -> None:
        plan, self.known = conversation.plan, conversation.context()
        context = with_known(context, self.known)
        super().__init__(rules, input=conversation.message, context=context, sandbox=plan.sandbox, judge=plan.judge)
        self._transcript = conversation.transcript

    def subject(self, text: str, *, trace: Trace | None = None) -> Subject:
        return super().subject(text, trace=self._transcript.so_far(input=self.input, output=text))


class _Filling(_InSession):
    """The caller's rules check the value that the skill will get. In the model's JSON, "900" is no number, and a
    default is missing."""

    value: Any

    def __init__(self, conversation: Conversation, form: Form, rubrics: tuple[Rubric, ...]) -> None:
        super().__init__(conversation, combined(*rubrics) if rubrics else form.rubric, {})
        self._form = form

    def check(self, text: str, *, faults: tuple[Any, ...] = (), **_: Any) -> Verdict:
        typed = Setting(self._form.rubric).check(text, unwrap=True, faults=faults)
        if not typed.passed:
            return typed
        self.value = self._form.read(strictjson.parse(typed.output))
        if self.rubric is self._form.rubric:
            return typed
        # With the JSON as its output, which the model is shown as its draft.
        return replace(super().check(as_output(self.value)), output=typed.output)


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
    conversation, drafted_in, text = scope.conversation, None, ""
    for _ in range(MOST_RECHECKS):
        state = conversation.state
        rules = combined(_NOT_EMPTY, *conversation.plan.rubrics, *state.rubrics, *scope.rubrics, *rubrics)
        setting = _InSession(conversation, rules, context)
        if state is not drafted_in or not await asyncio.to_thread(setting.check, text):
            drafted_in, text = state, await _verified(conversation, instruction, setting)
        if conversation.context() == setting.known:
            return text
    raise UndecidedError("The session kept changing while the reply was being checked.", code="dialogue.undecided")


async def fill(conversation: Conversation, instruction: str, form: Form, rubrics: tuple[Rubric, ...] = ()) -> Any:
    instruction += f"\nAnswer with only a JSON object that fits this schema: {strictjson.dump(form.schema)}"
    wanted = {"type": "json_schema", "json_schema": {"name": "answer", "schema": form.schema}}
    setting = _Filling(conversation, form, rubrics)
    await _verified(conversation, instruction, setting, response_format=wanted)
    return setting.value


async def _verified(conversation: Conversation, instruction: str, setting: Setting, **options: Any) -> str:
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

    loop = Loop(setting, conversation.plan.budget, unwrap=True, constrain=False, streaming=False)
    try:
        run = await AsyncDriver(loop, agent, None).run()
    except AgentError as failure:
        raise failure.__cause__ or failure from None
    if run.passed:
        return run.output
    blocking = [result for result in run.verdict.results if result.blocks]
    # Only an abstention's reason: it says what the set-up lacks, where the others may quote the draft.
    lacking = dict.fromkeys(str(result.findings[0]) for result in blocking if result.status == "abstain")
    message = f"No answer passed {', '.join(result.rule_id for result in blocking)} ({run.stop_reason})."
    error = UndecidedError(" ".join([message, *lacking]), code="dialogue.undecided")
    error.run = run
    raise error
