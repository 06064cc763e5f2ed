"""Time whole calls beside rubricloop 0.2.0, in one run.

usage: python benchmarks/speed.py [NAME ...] [--rival PYTHON]

Each tool runs in a process of its own, and their rounds alternate, so that a busy moment slows both. Without --rival,
rubricloop is installed into a temporary environment with uv. It is used only through its public functions.
"""

import argparse
import importlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import sql_speed
import stream_speed
import text_speed

WORKLOADS = {**text_speed.WORKLOADS, **sql_speed.WORKLOADS, **stream_speed.WORKLOADS}
TOOLS = ("rubricloop", "rulewright")
ROUNDS = 9

FIRST_VERIFY = """
from {tool} import rubric, verify
from {tool}.checks import forbidden_terms, pii_free, required_terms, word_count
rules = rubric("reply", word_count("a", minimum=3, maximum=70), required_terms("b", ["timeline"]),
               forbidden_terms("c", ["guaranteed refund"]), pii_free())
assert verify(lambda request: "Here’s the timeline: 3 days.", "task", rules).passed
"""


def serve(tool, name):
    """Time one round of a workload for each line on standard input."""
    calls = WORKLOADS[name].prepare(importlib.import_module(tool))
    for _ in sys.stdin:
        start = time.perf_counter()
        for call in calls:
            call()
        print((time.perf_counter() - start) / len(calls), flush=True)


def warm_round(process):
    print(file=process.stdin, flush=True)
    return float(process.stdout.readline())


def cold_round(python, tool):
    start = time.perf_counter()
    subprocess.run([python, "-c", FIRST_VERIFY.format(tool=tool)], check=True)
    return time.perf_counter() - start


def medians(one_round):
    """Each tool's median over alternating rounds, after one round to warm up."""
    rounds = [[one_round(tool) for tool in TOOLS] for _ in range(ROUNDS + 1)]
    return [statistics.median(times) for times in zip(*rounds[1:], strict=True)]


def measure(name, pythons):
    if name == "start":
        return "New process: import and a first verify", medians(lambda tool: cold_round(pythons[tool], tool))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    servers = {tool: subprocess.Popen([pythons[tool], __file__, name, "--serve", tool], **pipes) for tool in TOOLS}
    try:
        return WORKLOADS[name].title, medians(lambda tool: warm_round(servers[tool]))
    finally:
        for server in servers.values():
            server.communicate()


def milliseconds(seconds):
    return f"{seconds * 1e3:,.0f} ms" if seconds >= 0.1 else f"{seconds * 1e3:.3g} ms"


def install_rival(folder):
    subprocess.run(["uv", "venv", "-q", "-p", sys.executable, folder], check=True)
    subprocess.run(["uv", "pip", "install", "-q", "--compile-bytecode", "-p", folder, "rubricloop==0.2.0"], check=True)
    return str(Path(folder, "bin", "python"))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", default=[*WORKLOADS, "start"], help=f"{', '.join(WORKLOADS)}, start")
    parser.add_argument("--rival", help="the Python of an environment that has rubricloop 0.2.0")
    parser.add_argument("--serve", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.serve:
        serve(args.serve, args.names[0])
        return
    # An installed package has its bytecode, and a checkout gets it in the round that warms up.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory() as folder:
        pythons = {"rubricloop": args.rival or install_rival(folder), "rulewright": sys.executable}
        print("| Work | rubricloop | Rulewright | Times faster |\n| --- | --- | --- | --- |")
        for name in args.names:
            title, (theirs, ours) = measure(name, pythons)
            print(f"| {title} | {milliseconds(theirs)} | {milliseconds(ours)} | {theirs / ours:.1f} |", flush=True)


if __name__ == "__main__":
    main()
