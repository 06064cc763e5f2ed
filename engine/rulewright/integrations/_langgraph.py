"""LangGraph: a wrapper around each call of a `ToolNode`, which LangChain's agents use too."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from langchain_core.messages import AIMessage, ToolMessage, convert_to_messages
from langchain_core.runnables import RunnableLambda
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.config import get_config
from langgraph.errors import GraphInterrupt, ParentCommand
from langgraph.func import task
from langgraph.prebuilt import ToolNode
from langgraph.runtime import get_runtime
from langgraph.types import Command, interrupt
from pydantic import BaseModel

from rulewright._core.errors import RulewrightError
from rulewright._core.history import NOT_RUN
from rulewright._runtime.decision import Decision
from rulewright._runtime.sessions.approvals import HeldCall
from rulewright.integrations._attachment import Attachment
from rulewright.integrations._backlog import DELEGATED, unseen_calls
from rulewright.integrations._guarded_session import GuardedSession, request_for
from rulewright.integrations._provider_tools import provider_tools

_APPROVER = "LangGraph's resume"


class NodeAnswer(BaseModel):
    """What a paused call is resumed with. LangGraph refuses anything else, and stays paused."""

    type: Literal["approve", "reject"]
    message: str | None = None
    by: str | None = None


def thread_id() -> str | None:
    thread = get_config().get("configurable", {}).get("thread_id")
    return None if thread is None else str(thread)


def session_of(attachment: Attachment, runtime: Any, run: str | None) -> GuardedSession:
    if thread_id() is None:
        attachment.require_name_for_store()
    return attachment.session(runtime, thread_id() or run)


def history_in(state: Any, key: str = "messages") -> list[Any]:
    history: list[Any] = []
    for message in _messages_in(state, key):
        # A summary has the user's role, but a model wrote it.
        is_summary = message.additional_kwargs.get("lc_source") == "summarization"
        history.append({"type": "compaction"} if is_summary else message)
        if message.response_metadata.get(DELEGATED):
            history.append(unseen_calls(message.tool_call_id))
    return history


@dataclass(frozen=True)
class CallGuard:
    attachment: Attachment
    session: GuardedSession
    key: str = "messages"

    def wrap(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        decision = self._admit(request)
        if not isinstance(decision, Decision):
            return decision
        try:
            with self.attachment.running(self.session, request.tool_call["id"]):
                result = handler(request)
        except Exception as error:
            self._failed(decision, error)
            raise
        return self._checked(request, decision, result)

    async def awrap(self, request: Any, handler: Callable[[Any], Awaitable[Any]]) -> Any:
        decision = await asyncio.to_thread(self._admit, request)
        if not isinstance(decision, Decision):
            return decision
        try:
            with self.attachment.running(self.session, request.tool_call["id"]):
                result = await handler(request)
        except Exception as error:
            await asyncio.to_thread(self._failed, decision, error)
            raise
        return await asyncio.to_thread(self._checked, request, decision, result)

    def _admit(self, request: Any) -> Any:
        """The decision that lets a call run, or else the message that answers it."""
        call = request.tool_call
        self.session.catch_up(history_in(request.state, self.key))
        pauses = self.attachment.pauses and thread_id() is not None
        held = self.session.held(call["name"], call["args"]) if pauses else None
        # A resumed task starts again. Its answer is read first, since a "no" stands whatever the rules say now.
        if held is not None and not self._may_go_on(call, held):
            return _refusal(call, self._refused(request))
        decision = self._decide(request)
        if pauses and held is None and decision.decision == "approval" and decision.held is not None:
            # If this returns, it is with an answer to something else, such as the call before its edit.
            _ask(call, decision.held)
        return decision or _refusal(call, self.session.feedback(decision, call["id"]))

    def _may_go_on(self, call: Any, held: HeldCall) -> bool:
        if held.status == "denied":
            return False
        answer: NodeAnswer = _ask(call, held)
        approve = answer.type == "approve"
        self.session.settle(call["name"], call["args"], approve=approve, by=answer.by or _APPROVER, note=answer.message)
        return approve

    def _decide(self, request: Any) -> Decision:
        call = request.tool_call
        described = {} if request.tool is None else convert_to_openai_tool(request.tool).get("function", {})
        return self.session.decide(call["name"], call["args"], call["id"], described.get("parameters"))

    def _refused(self, request: Any) -> str:
        call = request.tool_call
        decision = self._decide(request)
        if decision.decision == "deny":
            return decision.feedback
        if decision:
            self.session.abandon(decision)
        self.session.settle(call["name"], call["args"], approve=False, by=_APPROVER)
        return f"{NOT_RUN.format(name=call['name'])} A person refused it. Do not repeat it; tell the user."

    def _failed(self, decision: Decision, error: Exception) -> None:
        if isinstance(error, GraphInterrupt):
            self.session.abandon(decision)
        elif not isinstance(error, ParentCommand):  # That one hands over to another agent, and is no failure.
            self.session.fail(decision, error)

    def _checked(self, request: Any, decision: Decision, result: Any) -> Any:
        id = request.tool_call["id"]
        answers = [each for each in _messages_from(result, self.key) if getattr(each, "tool_call_id", None) == id]
        if not answers:
            self.session.finish(decision)
            return result
        answer = answers[-1]
        error = (answer.text or "The call failed.") if answer.status == "error" else None
        changes: dict[str, Any] = {}
        if replacement := self.session.finish(decision, answer.content, error=error):
            changes.update(content=replacement, artifact=None)
        if self.session.has_delegated(id):
            changes.update(response_metadata={**answer.response_metadata, DELEGATED: True})
        return _with_message(result, answer.model_copy(update=changes), self.key) if changes else result


def tool_node(tools: Sequence[Any], attachment: Attachment, key: str, settings: Mapping[str, Any]) -> Any:
    """Each call is a task of its own. In a plain `ToolNode`, one that pauses makes all the others run again."""
    for name, _ in provider_tools({"tools": list(tools)}):
        attachment.refuse_unless_named(name)
    local = list(ToolNode([tool for tool in tools if not isinstance(tool, Mapping)]).tools_by_name.values())

    def inputs(state: Any) -> tuple[Any, list[Any]]:
        guard = CallGuard(attachment, session_of(attachment, get_runtime(), None), key)
        node = ToolNode(local, messages_key=key, wrap_tool_call=guard.wrap, awrap_tool_call=guard.awrap, **settings)
        turns = [message for message in _messages_in(state, key) if isinstance(message, AIMessage)]
        if not turns:
            raise RulewrightError(f'The state has no message of the model in "{key}".', code="integration.state")
        calls = turns[-1].tool_calls
        return node, [{"__type": "tool_call_with_context", "tool_call": call, "state": state} for call in calls]

    def run(state: Any) -> Any:
        node, calls = inputs(state)

        def tool_call(call: Any) -> Any:
            return node.invoke(call)

        futures = list(map(task(tool_call), calls))
        return _merged([future.exception() or future.result() for future in futures], key)

    async def arun(state: Any) -> Any:
        node, calls = inputs(state)

        async def tool_call(call: Any) -> Any:
            return await node.ainvoke(call)

        return _merged(await asyncio.gather(*map(task(tool_call), calls), return_exceptions=True), key)

    return RunnableLambda(run, arun, name="tools")


def _ask(call: Any, held: HeldCall) -> Any:
    request = {"type": "tool_approval", "tool_call_id": call["id"], "name": call["name"], "args": call["args"]}
    return interrupt(request | request_for(held), response_schema=NodeAnswer)


def _refusal(call: Any, text: str) -> Any:
    return ToolMessage(text, name=call["name"], tool_call_id=call["id"], status="error")


def _messages_in(state: Any, key: str) -> list[Any]:
    if isinstance(state, Mapping):
        messages = state.get(key, [])
    else:
        messages = state if isinstance(state, list) else getattr(state, key, [])
    return list(convert_to_messages(messages if isinstance(messages, list) else [messages]))


def _messages_from(result: Any, key: str) -> list[Any]:
    """A tool gives a message, a command that updates the state, or a list of those."""
    if isinstance(result, list):
        return [message for each in result for message in _messages_from(each, key)]
    return _messages_in(result.update, key) if isinstance(result, Command) else [result]


def _with_message(result: Any, answer: Any, key: str) -> Any:
    if isinstance(result, list):
        return [_with_message(each, answer, key) for each in result]
    if not isinstance(result, Command):
        return answer if getattr(result, "tool_call_id", None) == answer.tool_call_id else result
    messages = _with_message(_messages_in(result.update, key), answer, key)
    if not messages:
        return result
    return replace(result, update={**result.update, key: messages} if isinstance(result.update, Mapping) else messages)


def _merged(updates: Sequence[Any], key: str) -> Any:
    """The tasks' updates as one. All their pauses are raised together, so that each needs an answer by its own id."""
    for update in updates:
        if isinstance(update, BaseException) and not isinstance(update, GraphInterrupt):
            raise update
    if pauses := [pause for update in updates if isinstance(update, GraphInterrupt) for pause in update.args[0]]:
        raise GraphInterrupt(pauses)
    if all(isinstance(update, dict) for update in updates):
        return {key: [message for update in updates for message in update[key]]}
    return [each for update in updates for each in (update if isinstance(update, list) else [update])]
