"""Running an agent that is a function of the text and the tools."""

import inspect
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Mapping
from typing import Any

from rulewright._core.agent import AgentRequest, AgentResponse
from rulewright._core.callables import awaited
from rulewright._core.errors import RulewrightError
from rulewright._runtime.draft import Draft
from rulewright.testing._mock_run import MockRun
from rulewright.testing._mocks import Arguments
from rulewright.testing._result import AgentResult
from rulewright.testing._waiting import in_event_loop, wait_for

Agent = Callable[[Any, Any], Any]


class Tools(Mapping[str, Callable[..., Any]]):
    """The mocks by name. Any other name gives a tool too, which fails the run if it is called."""

    def __init__(self, session: MockRun) -> None:
        self.awaitable = False
        self._session = session
        self._coroutines: list[tuple[str, Coroutine[Any, Any, Any]]] = []
        self._begun: set[int] = set()

    def __getitem__(self, name: str) -> Callable[..., Any]:
        def tool(*given: Any, **named: Any) -> Any:
            if len(given) > 1 or (given and not isinstance(given[0], Mapping)):
                kinds = ", ".join(type(each).__name__ for each in given)
                raise self._session.fail(f'"{name}" takes one dict of arguments, and was given: {kinds}.')
            arguments = dict(*given, **named)
            if not self.awaitable:
                return self._session.call(name, arguments)
            coroutine = self._awaited(name, arguments, len(self._coroutines))
            self._coroutines.append((name, coroutine))
            return coroutine

        tool.__name__ = str(name)
        return tool

    def __contains__(self, name: object) -> bool:
        return name in self._session.answers

    def __iter__(self) -> Iterator[str]:
        return iter(self._session.answers)

    def __len__(self) -> int:
        return len(self._session.answers)

    def require_awaited(self) -> None:
        """A call that was never awaited is in no trace, so an assertion that it was not made would pass."""
        for index, (name, coroutine) in enumerate(self._coroutines):
            if index not in self._begun:
                coroutine.close()
                self._session.fail(f'"{name}" was called but not awaited. For plain tools, pass async_tools=False.')

    async def _awaited(self, name: str, arguments: Arguments, index: int) -> Any:
        self._begun.add(index)
        return await self._session.acall(name, arguments)


def run_function(session: MockRun, agent: Agent, async_tools: bool = True) -> AgentResult:
    __tracebackhide__ = True
    with session:
        tools = Tools(session)
        reply = _started(agent, session.input, tools)
        if inspect.iscoroutine(reply) and in_event_loop():
            reply.close()  # It is about to be refused.
        if _is_async(reply):
            reply = wait_for(_finished(reply, tools, async_tools), "Use: await toolkit.arun_callable(agent, text)")
        return session.finish(_whole(reply), reply)


async def arun_function(session: MockRun, agent: Agent, async_tools: bool = True) -> AgentResult:
    __tracebackhide__ = True
    with session:
        tools = Tools(session)
        reply = _started(agent, session.input, tools)
        if _is_async(reply):
            reply = await _finished(reply, tools, async_tools)
        return session.finish(_whole(reply), reply)


def _started(agent: Agent, text: Any, tools: Tools) -> Any:
    if not callable(agent):
        message = f"The agent is a function of the text and the tools, not {type(agent).__name__}."
        raise RulewrightError(message, code="testing.agent", hint="For a framework's agent, use toolkit.run.")
    return agent(text, tools)


def _is_async(reply: Any) -> bool:
    return inspect.isawaitable(reply) or isinstance(reply, AsyncIterator)


async def _finished(reply: Any, tools: Tools, async_tools: bool) -> Any:
    tools.awaitable = async_tools
    try:
        reply = await awaited(reply)
        return iter([chunk async for chunk in reply]) if isinstance(reply, AsyncIterator) else reply
    finally:
        tools.require_awaited()


def _whole(reply: Any) -> Any:
    """A stream as one reply."""
    if not isinstance(reply, Iterator):
        return reply
    draft = Draft(AgentRequest(None))
    text = "".join(draft.add(chunk, whole=False) for chunk in reply)
    tokens = draft.prompt_tokens, draft.completion_tokens
    return AgentResponse(text, *tokens, artifacts=draft.artifacts, truncated=draft.truncated)
