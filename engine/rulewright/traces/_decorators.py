"""The decorators that record an agent and its tools."""

import functools
import inspect
from collections.abc import AsyncGenerator, Callable, Generator
from types import AsyncGeneratorType, CoroutineType, GeneratorType
from typing import Any, Literal, TypeVar, overload

from rulewright._core.agent import AgentResponse
from rulewright._core.errors import RulewrightError
from rulewright.traces._recorder import File, place
from rulewright.traces._snapshots import snapshot
from rulewright.traces._threads import follow_threads
from rulewright.traces._traced_calls import Traced, TracedCall, TraceId

F = TypeVar("F", bound=Callable[..., Any])
Begun = Callable[..., tuple[TracedCall | None, Any]]


@overload
def trace(function: F, /) -> F: ...
@overload
def trace(name: str | None = None, *, file: File = None, id: TraceId = None) -> Callable[[F], F]: ...
@overload
def trace(function: F, /, *, file: File = None, id: TraceId = None) -> F: ...
def trace(name: Any = None, *, file: File = None, id: TraceId = None) -> Any:
    """Record each call as a trace, or as a span if a trace is already open. What it returns is the trace's output.

    Args:
        name: The span's name. By default, the function's.
        file: Where traces are appended. By default the file that `RULEWRIGHT_TRACE_FILE` names, or else none.
        id: A function of the arguments that gives the trace's id, by which `compare` matches runs. By default, the id
            is random.

    Example:
        from rulewright import trace

        @trace(file="runs.jsonl", id=lambda question: question)
        def agent(question):
            return "It ships today."
    """
    return _decorator("span", name, file, id)


@overload
def trace_tool(function: F, /) -> F: ...
@overload
def trace_tool(name: str | None = None, *, file: File = None) -> Callable[[F], F]: ...
def trace_tool(name: Any = None, *, file: File = None) -> Any:
    """Record each call as a tool step, with its arguments, result or error, and time.

    Args:
        name: The tool's name. By default, the function's.
        file: Where a call is appended if no trace is open around it.

    Example:
        from rulewright import trace_tool

        @trace_tool
        def get_order(id):
            return {"total": 80}
    """
    return _decorator("tool", name, file, None)


def _decorator(kind: Literal["span", "tool"], target: Any, file: File, id: TraceId) -> Any:
    def decorate(function: Any) -> Any:
        if isinstance(function, staticmethod | classmethod):
            return type(function)(decorate(function.__func__))
        if not callable(function):
            raise RulewrightError(f"Only a function can be traced, not {type(function).__name__}.", code="trace.target")
        follow_threads()
        traced = Traced(function, kind, target if isinstance(target, str) else None, file, id)
        wrapper = functools.wraps(function)(_wrapper(function, traced))
        if kind == "tool":
            vars(wrapper)["rulewright_tool_name"] = traced.name  # A gate around it goes by the same name.
        return wrapper

    return decorate if target is None or isinstance(target, str) else decorate(target)


def _wrapper(function: Callable[..., Any], traced: Traced) -> Callable[..., Any]:
    """A function of the same sort, since frameworks look at that to decide how to call it."""

    def begun(*args: Any, **kwargs: Any) -> tuple[TracedCall | None, Any]:
        if (call := traced.begin(args, kwargs)) is None:
            return None, function(*args, **kwargs)
        token = place.set(call.inside)
        try:
            return call, function(*args, **kwargs)
        except BaseException as error:
            call.finish(error=error)
            raise
        finally:
            place.reset(token)

    def plain(*args: Any, **kwargs: Any) -> Any:
        return _returned(*begun(*args, **kwargs))

    async def coroutine(*args: Any, **kwargs: Any) -> Any:
        return await _awaited(*begun(*args, **kwargs))

    def generator(*args: Any, **kwargs: Any) -> Any:
        return (yield from _returned(*begun(*args, **kwargs)))

    if inspect.isasyncgenfunction(function):
        return _async_generator(begun)
    if inspect.iscoroutinefunction(function):
        return coroutine
    return generator if inspect.isgeneratorfunction(function) else plain


def _returned(call: TracedCall | None, result: Any) -> Any:
    """A call that returns a stream or a coroutine lasts until that ends."""
    if call is None:
        return result
    if isinstance(result, GeneratorType):
        return _iterated(call, result)
    if isinstance(result, AsyncGeneratorType):
        return _async_generator(lambda: (call, result))()
    if isinstance(result, CoroutineType):
        return _awaited(call, result)
    call.finish(result)
    return result


async def _awaited(call: TracedCall | None, awaitable: Any) -> Any:
    if call is None:
        return await awaitable
    outside = place.get()
    place.set(call.inside)
    try:
        result = await awaitable
    except BaseException as error:
        call.finish(error=error)
        raise
    finally:
        place.set(outside)  # Not reset: an abandoned coroutine is closed in whatever context collects it.
    return _returned(call, result)


class _Stream:
    """Keeps a generator's chunks, and makes its call the current place only while its own code runs."""

    def __init__(self, call: TracedCall | None) -> None:
        self._call = call
        self._inside = call.inside if call else None
        self._chunks: list[Any] = []

    def __enter__(self) -> None:
        self._outside = place.get()
        place.set(self._inside or self._outside)

    def __exit__(self, *_: object) -> None:
        self._inside = place.get() if self._call else None
        place.set(self._outside)

    def keep(self, chunk: Any) -> Any:
        if self._call:
            self._chunks.append(snapshot(chunk.content if isinstance(chunk, AgentResponse) else chunk))
        return chunk

    def finish(self, error: BaseException | None = None) -> None:
        if self._call:
            texts = all(isinstance(chunk, str) for chunk in self._chunks)
            self._call.finish(("".join(self._chunks) if texts else self._chunks) if self._chunks else None, error)


def _iterated(call: TracedCall, generator: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
    stream = _Stream(call)
    resume: Callable[[Any], Any] = generator.send
    sent: Any = None
    try:
        while True:
            with stream:
                chunk = resume(sent)
            try:
                resume = generator.send
                sent = yield stream.keep(chunk)
            except BaseException as thrown:
                resume = generator.throw
                sent = thrown
    except StopIteration as stop:
        stream.finish()
        return stop.value
    except BaseException as error:
        stream.finish(error)
        raise


def _async_generator(begun: Begun) -> Callable[..., AsyncGenerator[Any, Any]]:
    async def iterated(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        call, generator = begun(*args, **kwargs)
        stream = _Stream(call)
        resume = generator.asend
        sent = None
        try:
            while True:
                with stream:
                    chunk = await resume(sent)
                try:
                    resume = generator.asend
                    sent = yield stream.keep(chunk)
                except GeneratorExit:
                    with stream:
                        await generator.aclose()
                    raise
                except BaseException as thrown:
                    resume = generator.athrow
                    sent = thrown
        except StopAsyncIteration:
            stream.finish()
        except BaseException as error:
            stream.finish(error)
            raise

    return iterated
