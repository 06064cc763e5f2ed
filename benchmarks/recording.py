"""What recording costs a step, counting the background thread that writes the file.

python benchmarks/recording.py
"""

import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from rulewright import load_traces, trace, trace_tool
from rulewright.traces import flush

RUNS, ROUNDS = 1000, 7


def find_order(order_id: str, fields: list[str]) -> dict:
    return {"id": order_id, "status": "shipped", "items": [{"sku": "K-1", "price": 39.5}], "fields": fields}


def agent_with(tool: Callable, calls: int) -> Callable:
    def agent(question: str) -> str:
        for _ in range(calls):
            tool("A-1042", fields=["status", "items"])
        return "Your order has shipped."

    return agent


def cpu_seconds(agent: Callable) -> float:
    times = []
    for _ in range(ROUNDS):
        start = time.process_time()
        for _ in range(RUNS):
            agent("Where is my order?")
        flush()
        times.append((time.process_time() - start) / RUNS)
    return statistics.median(times)


def main() -> None:
    for calls in (0, 1, 10):
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "traces.jsonl")
            recorded = cpu_seconds(trace(agent_with(trace_tool(find_order), calls), file=file))
            steps = [len(each.steps) for each in load_traces(file)]
        assert len(steps) == RUNS * ROUNDS
        cost = (recorded - cpu_seconds(agent_with(find_order, calls))) * 1e6
        print(f"{calls:>2} tool calls, {steps[0]:>2} steps: {cost:5.1f} µs a run, {cost / steps[0]:4.1f} µs a step")


if __name__ == "__main__":
    main()
