"""Streams that tell how far they were read and whether they were closed."""

import asyncio

from rulewright import guard_stream


class _Recorded:
    def __init__(self, chunks):
        self.chunks, self.read, self.closed = iter(chunks), 0, False

    def take(self, at_end):
        chunk = next(self.chunks, at_end)
        if isinstance(chunk, Exception):
            raise chunk
        self.read += 1
        return chunk


class Source(_Recorded):
    def __iter__(self):
        return self

    def __next__(self):
        return self.take(StopIteration())

    def close(self):
        self.closed = True


class AsyncSource(_Recorded):
    def __aiter__(self):
        return self

    async def __anext__(self):
        return self.take(StopAsyncIteration())

    async def aclose(self):
        self.closed = True


def read_sync(chunks, rules, **options):
    source = Source(chunks)
    stream = guard_stream(source, rules, **options)
    return list(stream), stream, source


def read_async(chunks, rules, **options):
    source = AsyncSource(chunks)
    stream = guard_stream(source, rules, **options)

    async def read():
        return [piece async for piece in stream]

    return asyncio.run(read()), stream, source
