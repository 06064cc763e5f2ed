"""Pydantic AI: a capability that sits innermost, so that it decides the arguments with which a tool really runs."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pydantic import ValidationError
from pydantic_ai import ApprovalRequired, CallDeferred, ModelRetry, ToolFailed, ToolReturn
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.exceptions import ToolFailedError, ToolRetryError

from rulewright._runtime.decision import Decision
from rulewright.integrations._attachment import Attachment
from rulewright.integrations._backlog import DELEGATED, unseen_calls
from rulewright.integrations._guarded_session import GuardedSession, reply_error, request_for
from rulewright.integrations._provider_tools import provider_tools

_APPROVER = "Pydantic AI's resume"


@dataclass
class _Attempt:
    session: GuardedSession
    decision: Decision | None = None


class Rulewright(AbstractCapability):  # type: ignore[misc]
    def __init__(self, attachment: Attachment) -> None:
        super().__init__()
        self._attachment = attachment
        self._attempts: dict[int, _Attempt] = {}
        """Passes each call from `wrap_tool_execute` to `before_tool_execute`, which runs inside it."""

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    def get_ordering(self) -> Any:
        return CapabilityOrdering(position="innermost")

    async def prepare_model_request(self, ctx: Any, request_context: Any) -> Any:
        """A capability is first shown the provider's tools here, before anything has been sent or run."""
        offered = request_context.model_request_parameters
        names = [tool.kind for tool in offered.native_tools if tool.kind != "tool_search"]
        names += [tool.name for tool in offered.function_tools if tool.kind == "external"]
        for settings in (request_context.model_settings, {"model": request_context.model.model_name}):
            names += [name for name, _ in provider_tools(settings)]
        for name in names:
            self._attachment.refuse_unless_named(name)
        await asyncio.to_thread(_before_model, self._session(ctx), ctx.messages)
        return request_context

    async def wrap_tool_execute(
        self, ctx: Any, *, call: Any, tool_def: Any, args: Any, handler: Callable[[Any], Awaitable[Any]]
    ) -> Any:
        attempt = _Attempt(self._session(ctx))
        self._attempts[id(call)] = attempt
        try:
            with self._attachment.running(attempt.session, call.tool_call_id):
                result = await handler(args)
        except Exception as error:
            if replacement := await asyncio.to_thread(_failed, attempt, error):
                raise ToolFailed(replacement) from error
            raise
        finally:
            del self._attempts[id(call)]
        if attempt.decision is None:
            return result
        result = await asyncio.to_thread(attempt.session.finish, attempt.decision, _shown(result)) or result
        return _marked(result) if attempt.session.has_delegated(call.tool_call_id) else result

    async def before_tool_execute(self, ctx: Any, *, call: Any, tool_def: Any, args: Any) -> Any:
        attempt = self._attempts[id(call)]
        decision = await asyncio.to_thread(_decide, attempt.session, ctx, call, tool_def, _arguments(ctx, call, args))
        if decision:
            attempt.decision = decision
            return args
        if decision.decision == "approval" and decision.held is not None and self._attachment.pauses:
            raise ApprovalRequired(request_for(decision.held))
        raise ToolFailed(decision.feedback)

    async def before_output_process(self, ctx: Any, *, output_context: Any, output: Any) -> Any:
        """An output function runs on the model's arguments, and no hook for tools sees it."""
        if output_context.has_function:
            self._attachment.refuse_unless_named(output_context.function_name or "output_function")
        return output

    async def after_output_process(self, ctx: Any, *, output_context: Any, output: Any) -> Any:
        if ctx.partial_output:
            return output
        said = [message for message in ctx.messages[-1:] if message.kind == "response" and not message.tool_calls]
        objection = await asyncio.to_thread(self._session(ctx).objection, output, said)
        if objection is None:
            return output
        if objection.feedback and ctx.retry < ctx.max_retries:
            raise ModelRetry(objection.feedback)
        raise reply_error(objection)

    def _session(self, ctx: Any) -> GuardedSession:
        return self._attachment.session(ctx, ctx.conversation_id)


def _before_model(session: GuardedSession, messages: Sequence[Any]) -> None:
    """A refused call never reaches a hook, and shows only in the history."""
    session.catch_up(_history(messages))
    turns = [place for place, message in enumerate(messages) if message.kind == "response"]
    if not turns:
        return
    calls = {call.tool_call_id: call for call in messages[turns[-1]].tool_calls}
    for part in (part for message in messages[turns[-1] + 1 :] for part in message.parts):
        if getattr(part, "outcome", None) == "denied" and (call := calls.get(part.tool_call_id)):
            session.settle(call.tool_name, call.args, approve=False, by=_APPROVER, note=str(part.content))


def _decide(session: GuardedSession, ctx: Any, call: Any, tool_def: Any, arguments: Any) -> Decision:
    session.catch_up(_history(ctx.messages))
    if ctx.tool_call_approved:
        session.settle(call.tool_name, arguments, approve=True, by=_APPROVER)
    return session.decide(call.tool_name, arguments, call.tool_call_id, tool_def.parameters_json_schema)


def _failed(attempt: _Attempt, error: Exception) -> str | None:
    """What the model gets in place of an error that it would be shown and must not be."""
    if attempt.decision is None or isinstance(error, CallDeferred):  # That one goes on running elsewhere.
        return None
    if isinstance(error, ApprovalRequired):
        attempt.session.abandon(attempt.decision)
        return None
    if isinstance(error, ToolRetryError | ToolFailedError | ModelRetry | ToolFailed):
        return attempt.session.finish(attempt.decision, error=error)
    attempt.session.fail(attempt.decision, error)
    return None


def _arguments(ctx: Any, call: Any, args: Any) -> Any:
    """The arguments as the model wrote them, which is how a log has them, unless something has changed them since."""
    validator = ctx.tool_manager.tools[call.tool_name].args_validator
    with contextlib.suppress(ValidationError):
        if validator.validate_json(call.args_as_json_str(), context=ctx.validation_context) == args:
            return call.args
    return args


def _shown(result: Any) -> Any:
    """All that the model is shown of a result."""
    if not isinstance(result, ToolReturn):
        return result
    if not result.content:
        return result.return_value
    if isinstance(result.return_value, dict):
        return {**result.return_value, "tool_return_content": result.content}
    return [result.return_value, result.content]


def _marked(result: Any) -> Any:
    whole = result if isinstance(result, ToolReturn) else ToolReturn(result)
    if whole.metadata is None or isinstance(whole.metadata, dict):
        return replace(whole, metadata={**(whole.metadata or {}), DELEGATED: True})
    return replace(whole, metadata={"metadata": whole.metadata, DELEGATED: True})


def _history(messages: Sequence[Any]) -> list[Any]:
    """Each part of a request is a message of its own, and a draft that was sent back is left out."""
    history: list[Any] = []
    for message in messages:
        if message.kind == "response":
            history.append(message)
            continue
        for part in message.parts:
            if part.part_kind.startswith("retry-") and not getattr(part, "tool_name", None):
                if history and getattr(history[-1], "kind", None) == "response" and not history[-1].tool_calls:
                    history.pop()
            elif getattr(part, "outcome", None) != "interrupted":  # That call may have had its effect.
                history.append(replace(message, parts=[part]))
            metadata = getattr(part, "metadata", None)
            if isinstance(metadata, dict) and metadata.get(DELEGATED):
                history.append(unseen_calls(part.tool_call_id))
    return history
