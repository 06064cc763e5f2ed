"""Traces a second and peak memory of `rulewright eval`, on one process and on two.

python benchmarks/evals.py [--traces 10000 100000] [--pack support/reply]
"""

import argparse
import filecmp
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

SENTENCES = [
    "I am sorry that your order {order} arrived late.",
    "Here is the timeline: we inspect the parcel within {days} working days.",
    "Your refund of ${amount} goes back to the card that you paid with.",
    "You can follow each step from the orders page of your account.",
    "Thank you for your patience while we put this right.",
]
FAULTS = ["You have a guaranteed refund.", "Write to dana@example.com for more."]


def write_log(path: Path, count: int) -> None:
    """Distinct support exchanges of about 55 words, each with a source. One in ten has a fault."""
    chance = random.Random(1)
    with path.open("w") as file:
        for number in range(count):
            facts = {"order": f"A-{number:06}", "days": chance.randint(2, 9), "amount": chance.randint(5, 900)}
            reply = " ".join(SENTENCES).format(**facts) + (f" {chance.choice(FAULTS)}" if chance.random() < 0.1 else "")
            question = f"Where is my refund for {facts['order']}?"
            messages = [{"role": "user", "content": question}, {"role": "assistant", "content": reply}]
            file.write(json.dumps({"id": f"chat-{number}", "messages": messages, "context": {"source": facts}}) + "\n")


def measure(pack: str, log: Path, out: Path, workers: int) -> tuple[float, float, float]:
    """The whole command's seconds and CPU seconds, and the most memory that any of its processes held."""
    command = [sys.executable, "-m", "rulewright", "eval", pack, str(log), "--out", str(out), f"--workers={workers}"]
    began, cpu, peak = time.perf_counter(), sum(os.times()[2:4]), 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    while True:
        with suppress(psutil.Error):
            peak = max(peak, *(each.memory_info().rss for each in (process, *process.children(recursive=True))))
        with suppress(psutil.TimeoutExpired):
            if process.wait(1) not in (0, 1):
                sys.exit("The command failed.")
            return time.perf_counter() - began, sum(os.times()[2:4]) - cpu, peak / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--traces", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--pack", default="support/reply")
    options = parser.parse_args()
    print("traces   workers  traces/s  speed-up  traces/CPU s  peak MB of a process")
    with tempfile.TemporaryDirectory() as folder:
        log, outs = Path(folder, "log.jsonl"), [Path(folder, f"{workers}.jsonl") for workers in (1, 2)]
        # An installed package has its bytecode; without it, every worker would compile all that it imports.
        os.environ.update(PYTHONDONTWRITEBYTECODE="", PYTHONPYCACHEPREFIX=folder)
        write_log(log, 600)
        measure(options.pack, log, outs[0], 2)
        for count in options.traces:
            write_log(log, count)
            runs = [measure(options.pack, log, out, workers) for workers, out in enumerate(outs, 1)]
            for workers, (seconds, cpu, peak) in enumerate(runs, 1):
                speeds = f"{count / seconds:<9.0f} {runs[0][0] / seconds:<9.2f} {count / cpu:<13.0f}"
                print(f"{count:<8} {workers:<8} {speeds} {peak:.0f}", flush=True)
            if not filecmp.cmp(*outs, shallow=False) or outs[0].read_bytes().count(b"\n") != count:
                sys.exit("The results differ between one worker and two, or some are missing.")


if __name__ == "__main__":
    main()
