"""Messages between a sandbox and its worker process: a length, then a pickle."""

import pickle
from typing import IO, Any

_HEADER = 8


def send(pipe: IO[bytes], message: object) -> None:
    body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    left = memoryview(len(body).to_bytes(_HEADER) + body)
    while left:
        left = left[pipe.write(left) :]


def receive(pipe: IO[bytes]) -> Any:
    return pickle.loads(_exactly(pipe, int.from_bytes(_exactly(pipe, _HEADER))))


def _exactly(pipe: IO[bytes], size: int) -> bytearray:
    data = bytearray()
    while len(data) < size:
        if not (part := pipe.read(min(size - len(data), 1 << 16))):
            raise EOFError
        data += part
    return data
