"""Decisions a second on `/v1/calls`, against an empty FastAPI route: python benchmarks/serve.py

Each request asks for a refund after one look-up, under the pack in `refunds/`. The look-up is in the request's
`history`, or in a stored session. The empty route is an `async def` that is sent the same request, under the same
uvicorn. They take turns, with 8 connections. Rates are given by the clock, and for each second of the server's CPU
time, which other work on the machine disturbs less. Exits 1 if that ratio is under a quarter with `history`.
"""

import asyncio
import contextlib
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil
from calls import lookups

LEAST_RATIO = 0.25
CONNECTIONS = 8
ROUNDS = 7
SECONDS = 1
PACK = Path(__file__).with_name("refunds")
LOOK_UP = lookups(1)
REFUND = {"name": "refund", "arguments": {"order_id": "A0", "amount": 0.001}}
EMPTY = """
from fastapi import FastAPI
from rulewright._core.listener import listen

app = FastAPI()

@app.post("/v1/calls")
async def nothing():
    return {"decision": "allow"}

listen(app, "127.0.0.1", 0, lambda url: print(url, flush=True), proxy_headers=False)
"""


@contextlib.contextmanager
def started(*arguments: str) -> Iterator[tuple[psutil.Process, int]]:
    with tempfile.TemporaryDirectory() as home, Path(home, "log").open("w") as log:
        environment = os.environ | {"RULEWRIGHT_HOME": home}
        with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE, stderr=log, env=environment) as run:
            try:
                yield psutil.Process(run.pid), int(run.stdout.readline().rpartition(b":")[2])
            finally:
                run.terminate()


def request(route: str, **body: Any) -> bytes:
    text = json.dumps(body)
    head = f"POST /v1/{route} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"
    return f"{head}Content-Length: {len(text)}\r\n\r\n{text}".encode()


async def client(port: int, until: float, in_session: bool) -> int:
    """An HTTP library would take more time than the servers do."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)

    async def answer_to(sent: bytes) -> bytes:
        writer.write(sent)
        head = await reader.readuntil(b"\r\n\r\n")
        return await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))

    refund = request("calls", **REFUND, history=LOOK_UP)
    if in_session:
        session = os.urandom(8).hex()
        await answer_to(request("messages", session=session, messages=LOOK_UP))
        refund = request("calls", **REFUND, session=session)
    answers = 0
    while time.perf_counter() < until:
        answer = await answer_to(refund)
        assert b'"decision":"allow"' in answer, answer
        answers += 1
    writer.close()
    return answers


async def rates(server: psutil.Process, port: int, in_session: bool = False) -> tuple[float, float]:
    """Answers for each second by the clock, and for each second of CPU time."""
    cpu = sum(server.cpu_times()[:2])
    start = time.perf_counter()
    answers = sum(await asyncio.gather(*(client(port, start + SECONDS, in_session) for _ in range(CONNECTIONS))))
    return answers / (time.perf_counter() - start), answers / (sum(server.cpu_times()[:2]) - cpu)


def main() -> int:
    with started("-c", EMPTY) as empty, started("-m", "rulewright", "serve", str(PACK), "--port", "0") as ours:
        kinds = {"An empty route": empty, "With `history`": ours, "In a session, on SQLite": (*ours, True)}
        rounds = [[asyncio.run(rates(*kind)) for kind in kinds.values()] for _ in range(ROUNDS + 1)][1:]
    medians = [[statistics.median(each) for each in zip(*kind, strict=True)] for kind in zip(*rounds, strict=True)]
    print("| Requests | A second | Ratio | A second of CPU time | Ratio |\n" + "| --- " * 5 + "|")
    for name, (clock, cpu) in zip(kinds, medians, strict=True):
        print(f"| {name} | {clock:,.0f} | {clock / medians[0][0]:.2f} | {cpu:,.0f} | {cpu / medians[0][1]:.2f} |")
    return medians[1][1] / medians[0][1] < LEAST_RATIO


if __name__ == "__main__":
    sys.exit(main())
