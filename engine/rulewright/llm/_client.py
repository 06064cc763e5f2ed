"""`LLM`: a model on any OpenAI-compatible server, as an agent and as a chat client."""

import inspect
import os
from collections.abc import AsyncGenerator, Callable, Generator, Iterable, Mapping
from contextlib import aclosing, closing
from typing import Any

from rulewright._core.agent import AgentRequest, AgentResponse
from rulewright._core.errors import RulewrightError
from rulewright.llm._assembly import Notice
from rulewright.llm._endpoint import Endpoint
from rulewright.llm._exchange import Exchange, Tools, check_options
from rulewright.llm._history import Messages, as_chat
from rulewright.llm._messages import Message, ToolCall
from rulewright.llm._tools import Tool

OnText = Callable[[str], object] | None
OnCall = Callable[[ToolCall], object] | None
OnCallText = Callable[[ToolCall, str], object] | None

_CALLBACKS = ("on_token", "on_reasoning", "on_tool_call_start", "on_tool_call_delta", "on_tool_call_end")


class LLM:
    """A model. Pass it to `verify` or `averify` as the agent, or call `chat`. It is safe to share.

    Args:
        model: Its name on the server. The default is `RULEWRIGHT_MODEL`, or else `OPENAI_MODEL`.
        base_url: The server. The default is `OPENAI_BASE_URL`, or else OpenAI.
        api_key_ref: `env:NAME` or `keyring:SERVICE/NAME`. Without `base_url` it defaults to `env:OPENAI_API_KEY`; with
            one, no key is sent unless you name it.
        system: A system message before every conversation.
        timeout: Seconds that the server may stay silent.
        max_retries: How often to repeat a request that failed for a passing reason, such as a rate limit.
        options: Fields of every request, such as `temperature`.

    Example:
        # Needs a model server.
        from rulewright import verify
        from rulewright.checks import word_count
        from rulewright.llm import LLM

        llm = LLM("small", base_url="http://127.0.0.1:8080/v1", temperature=0.2)
        run = verify(llm, "Where is my order?", word_count(maximum=70))
    """

    def __init__(
        self,
        model: str | None = None,
        base_url: str | None = None,
        api_key_ref: str | None = None,
        *,
        system: str | None = None,
        timeout: float = 600,
        max_retries: int = 2,
        **options: Any,
    ) -> None:
        if model is None:
            model = os.environ.get("RULEWRIGHT_MODEL", "").strip() or os.environ.get("OPENAI_MODEL", "").strip()
        if not isinstance(model, str) or not model.strip():
            hint = 'Pass it, as in LLM("NAME"), or set RULEWRIGHT_MODEL.'
            raise RulewrightError("The model's name is missing.", code="model.name", hint=hint)
        check_options(options)
        self.model = model
        self._system = system
        self._options = options
        self._endpoint = Endpoint(base_url, api_key_ref, timeout, max_retries)
        self._refusals: dict[str, str] = {}

    def __repr__(self) -> str:
        return f"LLM({self.model!r}, base_url={self._endpoint.url!r})"

    def __call__(self, request: AgentRequest) -> AgentResponse | Generator[AgentResponse, None, None]:
        """One attempt of `verify`. A stream's chunks carry running totals, so that a cut one is counted too."""
        exchange = self._attempt(request)
        return self._chunks(exchange) if request.streaming else _response(self._complete(exchange, {}))

    async def acall(self, request: AgentRequest) -> AgentResponse | AsyncGenerator[AgentResponse, None]:
        """One attempt of `averify`.

        Args:
            request: The attempt's messages and constraints.
        """
        exchange = self._attempt(request)
        return self._achunks(exchange) if request.streaming else _response(await self._acomplete(exchange, {}))

    def chat(
        self,
        messages: Messages,
        tools: Tools = (),
        *,
        tool_choice: Tool | str | Mapping[str, Any] | None = None,
        on_token: OnText = None,
        on_reasoning: OnText = None,
        on_tool_call_start: OnCall = None,
        on_tool_call_delta: OnCallText = None,
        on_tool_call_end: OnCall = None,
        **options: Any,
    ) -> Message:
        """The model's next turn, unchecked. No tool is run. With a callback, the reply is streamed.

        Args:
            messages: A string, or a list of chat messages and earlier `Message`s.
            tools: The tools that the model may ask for.
            tool_choice: "auto", "none", "required", a tool or its name.
            on_token: Gets each piece of the text, which no rule has checked.
            on_reasoning: Gets each piece of the reasoning.
            on_tool_call_start: Gets a call as it begins, with its `id` and `name`.
            on_tool_call_delta: Gets the call, and a piece of its arguments' JSON.
            on_tool_call_end: Gets the parsed call, once the whole message has arrived.
            options: Fields of this request, such as `max_tokens`.
        """
        heard = _given(on_token, on_reasoning, on_tool_call_start, on_tool_call_delta, on_tool_call_end)
        return self._complete(self._exchange(messages, tools, tool_choice, options, stream=bool(heard)), heard)

    async def achat(
        self,
        messages: Messages,
        tools: Tools = (),
        *,
        tool_choice: Tool | str | Mapping[str, Any] | None = None,
        on_token: OnText = None,
        on_reasoning: OnText = None,
        on_tool_call_start: OnCall = None,
        on_tool_call_delta: OnCallText = None,
        on_tool_call_end: OnCall = None,
        **options: Any,
    ) -> Message:
        """`chat` for an event loop. The callbacks may be async.

        Args:
            messages: A string, or a list of chat messages and earlier `Message`s.
            tools: The tools that the model may ask for.
            tool_choice: "auto", "none", "required", a tool or its name.
            on_token: Gets each piece of the text, which no rule has checked.
            on_reasoning: Gets each piece of the reasoning.
            on_tool_call_start: Gets a call as it begins, with its `id` and `name`.
            on_tool_call_delta: Gets the call, and a piece of its arguments' JSON.
            on_tool_call_end: Gets the parsed call, once the whole message has arrived.
            options: Fields of this request, such as `max_tokens`.
        """
        heard = _given(on_token, on_reasoning, on_tool_call_start, on_tool_call_delta, on_tool_call_end)
        return await self._acomplete(self._exchange(messages, tools, tool_choice, options, stream=bool(heard)), heard)

    def _attempt(self, request: AgentRequest) -> Exchange:
        wanted = (request.constraints or {}).get("response_format")
        options = {"response_format": wanted} if wanted else {}
        return self._exchange(request.messages or request.prompt, (), None, options, stream=request.streaming)

    def _exchange(
        self, messages: Messages, tools: Tools, tool_choice: Any, options: dict[str, Any], *, stream: bool
    ) -> Exchange:
        check_options(options)
        body = {"model": self.model, "messages": as_chat(messages, self._system), **self._options, **options}
        return Exchange(body, tools, tool_choice, stream=stream, refusals=self._refusals)

    def _send(self, exchange: Exchange) -> "closing[Generator[list[Notice], None, None]]":
        from rulewright.llm._transport import send

        return closing(send(self._endpoint, exchange))

    def _asend(self, exchange: Exchange) -> "aclosing[AsyncGenerator[list[Notice], None]]":
        from rulewright.llm._transport import asend

        return aclosing(asend(self._endpoint, exchange))

    def _complete(self, exchange: Exchange, callbacks: Mapping[str, Any]) -> Message:
        with self._send(exchange) as arrivals:
            for notices in arrivals:
                _tell(callbacks, notices)
        message = exchange.message()
        _tell(callbacks, _ends(message))
        return message

    async def _acomplete(self, exchange: Exchange, callbacks: Mapping[str, Any]) -> Message:
        async with self._asend(exchange) as arrivals:
            async for notices in arrivals:
                await _atell(callbacks, notices)
        message = exchange.message()
        await _atell(callbacks, _ends(message))
        return message

    def _chunks(self, exchange: Exchange) -> Generator[AgentResponse, None, None]:
        with self._send(exchange) as arrivals:
            for notices in arrivals:
                yield _chunk(exchange, notices)
        yield _response(exchange.message(), streamed=True)

    async def _achunks(self, exchange: Exchange) -> AsyncGenerator[AgentResponse, None]:
        async with self._asend(exchange) as arrivals:
            async for notices in arrivals:
                yield _chunk(exchange, notices)
        yield _response(exchange.message(), streamed=True)


def _given(*callbacks: Any) -> dict[str, Any]:
    return {name: callback for name, callback in zip(_CALLBACKS, callbacks, strict=True) if callback is not None}


def _ends(message: Message) -> list[Notice]:
    # Parallel calls may be interleaved, so none is known to be whole before the message is.
    return [Notice("on_tool_call_end", (call,)) for call in message.tool_calls]


def _tell(callbacks: Mapping[str, Any], notices: Iterable[Notice]) -> None:
    for name, arguments in notices:
        if name in callbacks and inspect.iscoroutine(pending := callbacks[name](*arguments)):
            pending.close()
            raise RulewrightError(f"{name} is async.", code="model.callback", hint="Use `await llm.achat(...)`.")


async def _atell(callbacks: Mapping[str, Any], notices: Iterable[Notice]) -> None:
    for name, arguments in notices:
        if name in callbacks and inspect.isawaitable(pending := callbacks[name](*arguments)):
            await pending


def _chunk(exchange: Exchange, notices: Iterable[Notice]) -> AgentResponse:
    text = "".join(arguments[0] for name, arguments in notices if name == "on_token")
    prompt_tokens, completion_tokens, usage = exchange.assembly.tokens()
    return AgentResponse(text, prompt_tokens, completion_tokens, usage=usage, constraints=exchange.constraints())


def _response(message: Message, *, streamed: bool = False) -> AgentResponse:
    # A refusal or a tool call is no finished reply, and its empty text would pass every rule that only forbids.
    return AgentResponse(
        message.refusal if streamed else message.content + message.refusal,
        message.prompt_tokens,
        message.completion_tokens,
        truncated=message.stop_reason != "stop",
        usage=message.usage,
        constraints=message.constraints,
    )
