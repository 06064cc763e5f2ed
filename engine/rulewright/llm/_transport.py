"""Carrying an exchange over HTTP, with and without an event loop. The `openai` package does the retries and waits."""

import asyncio
import contextlib
import functools
import json
import os
from collections.abc import AsyncGenerator, Generator, Iterator
from typing import Any

import openai

from rulewright._core.errors import RulewrightError
from rulewright.llm._assembly import Notice
from rulewright.llm._chunks import ReportedError
from rulewright.llm._endpoint import Endpoint, is_reported
from rulewright.llm._exchange import Exchange
from rulewright.traces._recorder import begin_step, current, end_step

_REFUSED = object()
_async_pools: dict[asyncio.AbstractEventLoop, tuple[Any, AsyncGenerator[Any, None]]] = {}


def send(endpoint: Endpoint, exchange: Exchange) -> Generator[list[Notice], None, None]:
    """What each chunk brings. Closing this closes the connection, which stops the model."""
    client = openai.OpenAI(**endpoint.client_options(), http_client=_pool(os.getpid()))
    with _recorded(exchange):
        reply: Any = _REFUSED
        while reply is _REFUSED:
            with _adapting(endpoint, exchange):
                reply = client.post(**_request(endpoint, exchange), stream_cls=openai.Stream[object])
        if not exchange.stream:
            yield _whole(endpoint, exchange, reply)
            return
        with reply, _reading(endpoint, exchange):
            if _ignored_streaming(reply):
                yield _whole(endpoint, exchange, json.loads(reply.response.read()))
                return
            for chunk in reply:
                yield exchange.assembly.add(chunk, whole=False)
                if exchange.assembly.overflowed:
                    break


async def asend(endpoint: Endpoint, exchange: Exchange) -> AsyncGenerator[list[Notice], None]:
    client = openai.AsyncOpenAI(**endpoint.client_options(), http_client=await _async_pool())
    with _recorded(exchange):
        reply: Any = _REFUSED
        while reply is _REFUSED:
            with _adapting(endpoint, exchange):
                reply = await client.post(**_request(endpoint, exchange), stream_cls=openai.AsyncStream[object])
        if not exchange.stream:
            yield _whole(endpoint, exchange, reply)
            return
        async with reply:
            with _reading(endpoint, exchange):
                if _ignored_streaming(reply):
                    yield _whole(endpoint, exchange, json.loads(await reply.response.aread()))
                    return
                async for chunk in reply:
                    yield exchange.assembly.add(chunk, whole=False)
                    if exchange.assembly.overflowed:
                        break


@contextlib.contextmanager
def _recorded(exchange: Exchange) -> Iterator[None]:
    """Make the call a step, if a trace is open.

    Only then: a lone model step would tell `verify` that the agent's tool calls are known, and that there were none.
    """
    if current().recording is None:
        yield
        return
    step = begin_step("model", exchange.body["model"])
    error = None
    try:
        yield
    except BaseException as raised:
        error = raised
        raise
    finally:
        if exchange.assembly.started:
            message = exchange.message()
            step.text = message.content or message.refusal or None
            step.prompt_tokens = message.prompt_tokens
            step.completion_tokens = message.completion_tokens
        end_step(step, error)


def _request(endpoint: Endpoint, exchange: Exchange) -> dict[str, Any]:
    # Plain JSON, not the SDK's classes: compatible servers differ from those, and they are slow to build.
    fixed = {"path": "/chat/completions", "cast_to": object}
    return fixed | {"body": exchange.body, "stream": exchange.stream, "options": endpoint.request_options()}


@contextlib.contextmanager
def _adapting(endpoint: Endpoint, exchange: Exchange) -> Iterator[None]:
    """Swallow a refusal that the exchange has a simpler request for."""
    try:
        yield
    except (openai.APIError, ValueError) as cause:
        error = endpoint.error(cause)
        if not exchange.adapt(error.status, error.message):
            raise error from None  # The cause may quote the key.
    else:
        exchange.accepted()


@contextlib.contextmanager
def _reading(endpoint: Endpoint, exchange: Exchange) -> Iterator[None]:
    """A stream that breaks after it began is a dropped reply. One that never began, or says why, is an error."""
    try:
        yield
    except RulewrightError:
        raise
    except Exception as cause:  # Older SDKs let their HTTP library's own exceptions through.
        if not exchange.assembly.started:
            raise endpoint.error(cause) from None
        if is_reported(cause):
            raise endpoint.interrupted(cause) from None
    if not exchange.assembly.started:
        raise endpoint.no_reply("the stream was empty")


def _whole(endpoint: Endpoint, exchange: Exchange, body: object) -> list[Notice]:
    try:
        notices = exchange.assembly.add(body, whole=True)
    except ReportedError as cause:
        raise endpoint.error(cause) from None
    except ValueError:
        raise endpoint.no_reply(body) from None
    if not exchange.assembly.started:
        raise endpoint.no_reply(body)
    return notices


def _ignored_streaming(reply: Any) -> bool:
    return bool(reply.response.headers.get("content-type", "").startswith("application/json"))


@functools.cache
def _pool(process: int) -> Any:
    """Connections are shared by all clients, but never with a forked process."""
    return openai.DefaultHttpxClient()


async def _async_pool() -> Any:
    """Async connections belong to one event loop, which closes its async generators when it ends."""
    loop = asyncio.get_running_loop()

    async def lifetime() -> AsyncGenerator[Any, None]:
        pool = openai.DefaultAsyncHttpxClient()
        try:
            yield pool
        finally:
            del _async_pools[loop]
            await pool.aclose()

    if loop not in _async_pools:
        keeper = lifetime()
        _async_pools[loop] = await anext(keeper), keeper
    return _async_pools[loop][0]
