"""What loads from real logs, and how fast and in how much memory short traces load.

python benchmarks/logs.py DATA/logs [--replies]
"""

import argparse
import json
import resource
import tempfile
import time
from pathlib import Path

from rulewright import load_traces
from rulewright.traces._history import read_history


def show_samples(folder: Path, replies: bool) -> None:
    files = sorted(each for each in folder.glob("*/*") if each.is_file())
    errors: list[Exception] = []
    traces = []
    for file in files:
        for trace in load_traces(file, on_error=errors.append):
            traces.append(trace)
            names = [call.name + "?" * (not call.answered) for call in trace.tool_calls]
            print(f"{file.relative_to(folder)}: {', '.join(names) or 'no tools'}")
            if replies:
                print(f"    {str(trace.input)[:70]!r} -> {trace.output and trace.output[:70]!r}")
    print(*errors, "A ? marks a call whose result is not in the log.", sep="\n")
    calls = sum(len(trace.tool_calls) for trace in traces)
    gaps = sum(len(trace.gaps) for trace in traces)
    print(f"{len(files)} files, {len(errors)} errors, {len(traces)} traces, {calls} tool calls, {gaps} gaps\n")


def conversation(number: int) -> list[dict]:
    call = {"id": f"call_{number}", "function": {"name": "find_order", "arguments": json.dumps({"order": number})}}
    return [
        {"role": "user", "content": f"Where is order {number}?"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call["id"], "content": '{"status": "shipped"}'},
        {"role": "assistant", "content": f"Order {number} has shipped and arrives on Monday."},
    ]


def rows(number: int) -> list[dict]:
    return [{"id": number, "input": f"Where is order {number}?", "output": "It has shipped.", "context": "Shipped."}]


def messages(number: int) -> list[dict]:
    return [{"id": number, "messages": conversation(number)}]


def exchanges(number: int) -> list[dict]:
    said = conversation(number)
    return [{"request": {"messages": said[:at]}, "response": {"choices": [{"message": said[at]}]}} for at in (1, 3)]


def measure_loading() -> None:
    for records, sizes in ((rows, [100_000]), (messages, [10_000, 100_000]), (exchanges, [10_000])):
        for size in sizes:
            with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as file:
                file.writelines(json.dumps(record) + "\n" for number in range(size) for record in records(number))
                file.flush()
                start = time.process_time()
                assert sum(1 for _ in load_traces(file.name)) == size
                rate = size / (time.process_time() - start)
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            print(f"{records.__name__:10} {size:>8,} traces {rate:>8,.0f} a CPU second, peak memory {peak:.0f} MB")


def measure_history() -> None:
    history = [message for number in range(100) for message in conversation(number)]
    start = time.process_time()
    for _ in range(500):
        assert len(read_history(history).steps) == 400
    print(f"a live history of {len(history)} messages: {(time.process_time() - start) / 500 * 1e3:.2f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", type=Path, help="a folder with one subfolder of logs for each format")
    parser.add_argument("--replies", action="store_true", help="also show each trace's input and output")
    arguments = parser.parse_args()
    show_samples(arguments.logs, arguments.replies)
    measure_loading()
    measure_history()
