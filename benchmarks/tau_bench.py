"""Run the airline pack on tau-bench's recorded conversations, as finished logs and call by call.

usage: python benchmarks/tau_bench.py DATA/tau_bench/airline.jsonl [--findings]

A write is wanted if the task's expected actions hold it with the same arguments. That says what the task's authors
expected, not what the policy allows. Writes that the tool itself refused are left out of those two counts.
"""

import argparse
import json
from collections import Counter, defaultdict
from pathlib import Path

from rulewright import Checker, load_pack

PACK = Path(__file__).with_name("airline")
WRITES = ("book_", "cancel_", "update_", "send_")


def live_decisions(checker, messages):
    """The decision on each call, given the messages up to the turn that made it."""
    for end, message in enumerate(messages, 1):
        for call in message.get("tool_calls") or ():
            function = call["function"]
            yield checker.call(function["name"], function["arguments"], history=messages[:end], id=call["id"])


def failed_rules(verdict):
    return {result.rule_id for result in verdict.failures if not result.rule_id.startswith("turn.")}


def is_wanted(step, row):
    return any(each["name"] == step.name and holds(step.arguments, each["kwargs"]) for each in row["expected_actions"])


def holds(given, expected):
    """The tools ignore fields that they do not know, such as a flight's price."""
    if isinstance(expected, dict):
        return isinstance(given, dict) and all(holds(given.get(key), item) for key, item in expected.items())
    if isinstance(expected, list):
        return isinstance(given, list) and len(given) == len(expected) and all(map(holds, given, expected))
    return given == expected


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path)
    parser.add_argument("--findings", action="store_true", help="print every finding")
    arguments = parser.parse_args()
    checker = Checker(load_pack(PACK))
    by_rule = defaultdict(Counter)
    counts = Counter()
    for row in map(json.loads, arguments.log.read_text().splitlines()):
        verdict = checker.trace(row["messages"])
        counts[verdict.outcome] += 1
        steps = verdict.subject.trace.steps
        at_step = defaultdict(set)
        for result in verdict.results:
            by_rule[result.rule_id]["undecided"] += result.status in ("abstain", "error")
            for finding in result.findings if result.status == "fail" else ():
                by_rule[result.rule_id]["findings"] += 1
                if finding.step is not None and not result.rule_id.startswith("turn."):
                    at_step[finding.step].add(result.rule_id)
                    wanted = is_wanted(steps[finding.step], row)
                    by_rule[result.rule_id]["wanted"] += wanted
                    if arguments.findings:
                        print(result.rule_id, row["id"], "wanted" if wanted else "unwanted", finding)
        calls = [(place, step) for place, step in enumerate(steps) if step.kind == "tool"]
        for (place, step), decision in zip(calls, live_decisions(checker, row["messages"]), strict=True):
            counts["calls"] += 1
            counts["agree"] += failed_rules(decision.verdict) == at_step[place]
            if step.name.startswith(WRITES) and not step.error:
                kind = "wanted" if is_wanted(step, row) else "unwanted"
                counts[kind] += 1
                counts[f"{kind} stopped"] += bool(at_step[place])
    print(f"{'rule':28}findings  on wanted writes  undecided")
    for id, found in by_rule.items():
        print(f"{id:28}{found['findings']:>8}{found['wanted']:>18}{found['undecided']:>11}")
    print(f"Conversations: {counts['pass']} pass, {counts['fail']} fail, {counts['undecided']} undecided")
    print(f"Live and in the log, {counts['agree']} of {counts['calls']} calls fail the same rules")
    for kind in ("unwanted", "wanted"):
        print(f"Stopped {counts[f'{kind} stopped']} of {counts[kind]} {kind} writes")


if __name__ == "__main__":
    main()
