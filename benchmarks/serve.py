"""Decisions a second on `/v1/calls`, against an empty FastAPI route: python benchmarks/serve.py

Each request asks for a refund after one look-up, which its `history` holds, under the pack in `refunds/`. The empty
route is an `async def` that is sent the same request, under the same uvicorn. The two servers take turns, with 8
connections. Rates are given by the clock, and for each second of the server's CPU time, which other work on the
machine disturbs less. Exits 1 if the second ratio is under a quarter.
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

import psutil
from calls import lookups

LEAST_RATIO = 0.25
CONNECTIONS = 8
ROUNDS = 7
SECONDS = 1
PACK = Path(__file__).with_name("refunds")
BODY = json.dumps({"name": "refund", "arguments": {"order_id": "A0", "amount": 30}, "history": lookups(1)})
REQUEST = (
    "POST /v1/calls HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"
    f"Content-Length: {len(BODY)}\r\n\r\n{BODY}"
).encode()
EMPTY = """
from fastapi import FastAPI
from rulewright.core.listener import listen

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


async def client(port: int, until: float) -> int:
    """An HTTP library would take more time than the servers do."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    answers = 0
    while time.perf_counter() < until:
        writer.write(REQUEST)
        head = await reader.readuntil(b"\r\n\r\n")
        body = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
        assert b'"decision":"allow"' in body, body
        answers += 1
    writer.close()
    return answers


async def rates(server: psutil.Process, port: int) -> tuple[float, float]:
    """Answers for each second by the clock, and for each second of CPU time."""
    cpu = sum(server.cpu_times()[:2])
    start = time.perf_counter()
    answers = sum(await asyncio.gather(*(client(port, start + SECONDS) for _ in range(CONNECTIONS))))
    return answers / (time.perf_counter() - start), answers / (sum(server.cpu_times()[:2]) - cpu)


def main() -> int:
    with started("-c", EMPTY) as empty, started("-m", "rulewright", "serve", str(PACK), "--port", "0") as ours:
        rounds = [(asyncio.run(rates(*empty)), asyncio.run(rates(*ours))) for _ in range(ROUNDS + 1)][1:]
    print("| A second of | Empty route | /v1/calls | Ratio |\n| --- | --- | --- | --- |")
    for column, name in enumerate(("The clock", "CPU time")):
        baseline = statistics.median(each[0][column] for each in rounds)
        decisions = statistics.median(each[1][column] for each in rounds)
        print(f"| {name} | {baseline:,.0f} | {decisions:,.0f} | {decisions / baseline:.2f} |")
    return decisions / baseline < LEAST_RATIO


if __name__ == "__main__":
    sys.exit(main())
