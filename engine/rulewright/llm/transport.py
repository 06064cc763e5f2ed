"""Carrying an exchange over HTTP, with and without an event loop. The `openai` package does the retries and waits."""

import asyncio
import contextlib
import functools
import os
from collections.abc import AsyncGenerator, Generator, Iterator
from typing import Any

import openai

from rulewright.core.errors import RulewrightError
from rulewright.llm.assembly import Notice
from rulewright.llm.endpoint import Endpoint
from rulewright.llm.exchange import Exchange

_REFUSED = object()
_async_pools: dict[asyncio.AbstractEventLoop, tuple[Any, AsyncGenerator[Any, None]]] = {}


def send(endpoint: Endpoint, exchange: Exchange) -> Generator[list[Notice], None, None]:
    """What each chunk brings. Closing this closes the connection, which stops the model."""
    client = openai.OpenAI(**endpoint.client_options(), http_client=_pool(os.getpid()))
    reply: Any = _REFUSED
    while reply is _REFUSED:
        with _adapting(endpoint, exchange):
            reply = client.post("/chat/completions", **_request(endpoint, exchange), stream_cls=openai.Stream[object])
    with _reading(endpoint, exchange):
        if not exchange.stream:
            yield _whole(endpoint, exchange, reply)
            return
        with reply:
            if _ignored_streaming(reply):
                reply.response.read()
                yield _whole(endpoint, exchange, reply.response.json())
                return
            for chunk in reply:
                yield exchange.assembly.add(chunk, whole=False)
                if exchange.assembly.overflowed:
                    break


async def asend(endpoint: Endpoint, exchange: Exchange) -> AsyncGenerator[list[Notice], None]:
    client = openai.AsyncOpenAI(**endpoint.client_options(), http_client=await _async_pool())
    reply: Any = _REFUSED
    while reply is _REFUSED:
        with _adapting(endpoint, exchange):
            request = _request(endpoint, exchange)
            reply = await client.post("/chat/completions", **request, stream_cls=openai.AsyncStream[object])
    with _reading(endpoint, exchange):
        if not exchange.stream:
            yield _whole(endpoint, exchange, reply)
            return
        async with reply:
            if _ignored_streaming(reply):
                await reply.response.aread()
                yield _whole(endpoint, exchange, reply.response.json())
                return
            async for chunk in reply:
                yield exchange.assembly.add(chunk, whole=False)
                if exchange.assembly.overflowed:
                    break


def _request(endpoint: Endpoint, exchange: Exchange) -> dict[str, Any]:
    # Plain JSON, not the SDK's classes: compatible servers differ from those, and they are slow to build.
    return {"cast_to": object, "body": exchange.body, "stream": exchange.stream, "options": endpoint.request_options()}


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
    """A stream that breaks after it began is a dropped reply. One that never began is an error."""
    try:
        yield
    except RulewrightError:
        raise
    except Exception as cause:  # Older SDKs let their HTTP library's own exceptions through.
        if not exchange.assembly.started:
            raise endpoint.error(cause) from None
    if not exchange.assembly.started:
        raise endpoint.no_reply("the stream was empty")


def _whole(endpoint: Endpoint, exchange: Exchange, body: object) -> list[Notice]:
    with contextlib.suppress(ValueError):
        notices = exchange.assembly.add(body, whole=True)
        if exchange.assembly.started:
            return notices
    raise endpoint.no_reply(body)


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
