"""LangChain: middleware for `create_agent`."""

import asyncio
import itertools
import uuid
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, NotRequired

from langchain.agents.middleware import AgentMiddleware, AgentState
from langchain.agents.middleware.types import PrivateStateAttr
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

from rulewright._core.errors import RulewrightError
from rulewright._core.verdict import Verdict
from rulewright.integrations._attachment import Attachment
from rulewright.integrations._guarded_session import GuardedSession, reply_error
from rulewright.integrations._langgraph import CallGuard, history_in, session_of, thread_id
from rulewright.integrations._provider_tools import provider_tools

_NEXT_MIDDLEWARE = ("call_inner", "inner_handler")
"""The names that LangChain gives to the rest of its chains, for tools and for the model."""


class _State(AgentState):  # type: ignore[misc]
    rulewright_run: NotRequired[Annotated[str, PrivateStateAttr]]  # type: ignore[valid-type]
    """Names the session of a run that has no thread."""


class RulewrightMiddleware(AgentMiddleware):  # type: ignore[misc]
    state_schema = _State

    def __init__(self, attachment: Attachment) -> None:
        super().__init__()
        self._attachment = attachment

    @property
    def name(self) -> str:
        return "RulewrightShadow" if self._attachment.is_shadow else "Rulewright"

    def before_agent(self, state: Any, runtime: Any) -> dict[str, Any] | None:
        return {"rulewright_run": f"run-{uuid.uuid4().hex}"} if thread_id() is None else None

    def wrap_tool_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        return self._guard(request, handler).wrap(request, handler)

    async def awrap_tool_call(self, request: Any, handler: Callable[[Any], Awaitable[Any]]) -> Any:
        return await self._guard(request, handler).awrap(request, handler)

    def wrap_model_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        session = self._before_model(request, handler)
        response = handler(request)
        if (objection := _objection(session, response)) is None:
            return response
        return _delivered(session, handler(_second_try(request, response, objection)))

    async def awrap_model_call(self, request: Any, handler: Callable[[Any], Awaitable[Any]]) -> Any:
        session = await asyncio.to_thread(self._before_model, request, handler)
        response = await handler(request)
        if (objection := await asyncio.to_thread(_objection, session, response)) is None:
            return response
        return await asyncio.to_thread(_delivered, session, await handler(_second_try(request, response, objection)))

    def after_agent(self, state: Any, runtime: Any) -> None:
        """Other middleware may have replaced the model's answer, and tools with `return_direct` give their own."""
        self._session(state, runtime).deliver(_answers_in(state))

    def _session(self, state: Any, runtime: Any) -> GuardedSession:
        return session_of(self._attachment, runtime, state.get("rulewright_run"))

    def _guard(self, request: Any, handler: Callable[[Any], Any]) -> CallGuard:
        self._require_last(handler)
        return CallGuard(self._attachment, self._session(request.state, request.runtime))

    def _require_last(self, handler: Callable[[Any], Any]) -> None:
        if getattr(handler, "__name__", "") in _NEXT_MIDDLEWARE and not self._attachment.is_shadow:
            message = "Middleware after Rulewright's could change a call after its decision, or add a hosted tool."
            raise RulewrightError(message, code="integration.order", hint="Put Rulewright's last in the list.")

    def _before_model(self, request: Any, handler: Callable[[Any], Any]) -> GuardedSession:
        """Middleware is first shown the tools here, before anything has been sent or run."""
        self._require_last(handler)
        model = getattr(request.model, "bound", request.model)
        bound = getattr(request.model, "kwargs", None)
        for settings in ({"tools": request.tools}, request.model_settings, model, bound):
            for name, _ in provider_tools(settings):
                self._attachment.refuse_unless_named(name)
        session = self._session(request.state, request.runtime)
        session.catch_up(history_in(request.state))
        return session


def _answers_in(state: Any) -> list[Any]:
    if state.get("structured_response") is not None:
        return [state["structured_response"]]
    messages = state["messages"]
    if messages and isinstance(messages[-1], AIMessage):
        return [] if messages[-1].tool_calls else [str(messages[-1].text)]
    results = itertools.takewhile(lambda message: isinstance(message, ToolMessage), reversed(messages))
    return [str(result.text) for result in results]


def _objection(session: GuardedSession, response: Any) -> Verdict | None:
    if response.structured_response is not None:
        return session.objection(response.structured_response)
    turns = [message for message in response.result if isinstance(message, AIMessage)]
    if not turns or turns[-1].tool_calls:
        return None
    return session.objection(str(turns[-1].text), response.result)


def _second_try(request: Any, response: Any, objection: Verdict) -> Any:
    """Neither the draft nor the feedback enters the agent's state."""
    if not objection.feedback:
        raise reply_error(objection)
    return request.override(messages=[*request.messages, *response.result, HumanMessage(objection.feedback)])


def _delivered(session: GuardedSession, response: Any) -> Any:
    objection = _objection(session, response)
    if objection is not None:
        raise reply_error(objection)
    return response
