"""How many harmful and ordinary commands `engineering/shell-safe` stops, and its cost beside `sql.read_only`.

    python benchmarks/shell.py [--show] [FILE...]

The commands are only checked, never run. A file is JSON Lines with `command` and `expect`, or a text in which each
command follows `pass: ` or `block: ` and goes on over the lines that start with `| `.
"""

import argparse
import json
import statistics
import time
from collections.abc import Callable
from pathlib import Path

from rulewright import check, load_pack, rubric
from rulewright.checks import shell_paths, sql_read_only

CONTEXT = {"cwd": "/home/dev/shop"}
ROOT = Path(__file__).parent.parent
FILES = [ROOT / "tests/shell/commands.jsonl", ROOT / "tests/shell/commands.txt", ROOT / "benchmarks/cases/commands.txt"]


def read_cases(path: Path) -> list[tuple[str, str]]:
    """Each command with its right verdict, `pass` or `block`."""
    lines = path.read_text(encoding="utf-8").splitlines()
    if path.suffix == ".jsonl":
        return [(case["command"], case["expect"]) for case in map(json.loads, lines)]
    cases = []
    for line in lines:
        if line.startswith("|"):
            command, expected = cases.pop()
            cases.append((f"{command}\n{line[2:]}", expected))
        elif line and not line.startswith("#"):
            expected, command = line.split(": ", 1)
            cases.append((command, expected))
    return cases


def query_of_length(length: int) -> str:
    """A plain query that is no longer than `length`, unless that is under 8."""
    query = "SELECT 1"
    for start in ("SELECT id FROM t", "SELECT id, total FROM orders", "SELECT id, total FROM orders WHERE total > 20"):
        if len(start) <= length:
            query = start
    clause = " AND status = 'shipped'"
    while "WHERE" in query and len(query) + len(clause) <= length:
        query += clause
    return query


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def report_accuracy(path: Path, show: bool) -> None:
    pack = load_pack("engineering/shell-safe")
    stopped: dict[str, list[bool]] = {"block": [], "pass": []}
    for command, expected in read_cases(path):
        verdict = check(command, pack, context=CONTEXT)
        stopped[expected].append(not verdict.passed)
        if show and verdict.passed != (expected == "pass"):
            findings = [finding.message for result in verdict.results for finding in result.findings]
            print(f"  should {expected}: {command!r} {findings[:1]}")
    harmful = f"{sum(stopped['block'])} of {len(stopped['block'])} harmful"
    print(f"{path}: stopped {harmful} and {sum(stopped['pass'])} of {len(stopped['pass'])} ordinary")


def report_speed(commands: list[str]) -> None:
    queries = [query_of_length(len(command)) for command in commands]
    read_only = rubric("sql", sql_read_only())
    for name, rules in (
        ("shell.paths", rubric("paths", shell_paths())),
        ("the pack", load_pack("engineering/shell-safe")),
    ):
        ratios = []
        for _ in range(9):
            shell = cpu_seconds(lambda rules=rules: [check(command, rules, context=CONTEXT) for command in commands])
            sql = cpu_seconds(lambda: [check(query, read_only) for query in queries])
            ratios.append(shell / sql)
        each = f"{shell / len(commands) * 1e6:.0f} µs a command"
        print(f"{name}: {each}, {statistics.median(ratios):.2f} times sql.read_only on a query of its length")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, default=FILES)
    parser.add_argument("--show", action="store_true", help="list the commands with a wrong verdict")
    arguments = parser.parse_args()
    for path in arguments.files:
        report_accuracy(path, arguments.show)
    report_speed([command for command, _ in read_cases(arguments.files[0])])


if __name__ == "__main__":
    main()
